"""Options that several commands share, and their conversion to the library's types."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import fields
from typing import TYPE_CHECKING, Any

import click

from rampsvm.cli.display import say
from rampsvm.core import options as choices
from rampsvm.core.errors import InputError

if TYPE_CHECKING:
    from rampsvm.core.settings import Settings
    from rampsvm.data.table import ReadOptions

Decorator = Callable[[Any], Any]


def together(*decorators: Decorator) -> Decorator:
    def apply(command: Any) -> Any:
        for decorator in reversed(decorators):
            command = decorator(command)
        return command

    return apply


def choice(name: str, values: tuple[str, ...], help: str, **more: Any) -> Decorator:
    more.setdefault("default", values[0])
    return click.option(name, type=click.Choice(values), help=help, **more)


def number_or_word(text: str) -> Any:
    """The value that a word on the command line stands for."""
    for kind in (int, float):
        try:
            return kind(text)
        except ValueError:
            continue
    return {"true": True, "false": False}.get(text.lower(), text)


def _pairs(texts: list[str], option: str) -> dict[str, Any]:
    pairs = [text.rpartition("=") for text in texts]
    if not all(name for name, _, _ in pairs):
        raise click.UsageError(f"{option} takes NAME=VALUE")
    return {name.strip(): number_or_word(value) for name, _, value in pairs}


def csv_path(_context: Any, _parameter: Any, path: str | None) -> str | None:
    if path and path.lower().endswith((".xlsx", ".xls", ".parquet")):
        raise click.BadParameter("the output is CSV, which spreadsheets open; name it .csv")
    return path


def _delimiter(_context: Any, _parameter: Any, text: str | None) -> str | None:
    text = {"tab": "\t", "\\t": "\t", "space": " "}.get(str(text), text)
    if text is not None and (len(text) != 1 or not text.isascii() or text in '"\r\n'):
        raise click.BadParameter("give one character, tab or space")
    return text


def _class_weight(_context: Any, _parameter: Any, text: str | None) -> Any:
    if text is None or text == "balanced":
        return text
    return _pairs(choices.split_assignments(text), "--class-weight")


def _constraints(context: Any, _parameter: Any, path: str | None) -> Any:
    if path is None:
        return None
    from rampsvm.data.constraints import read_constraints

    context.meta["inputs"] = [path]
    with as_usage():
        return read_constraints(path)


def _signs(_context: Any, _parameter: Any, texts: tuple[str, ...]) -> str | None:
    return ",".join(texts) or None


def inputs(*paths: str | None) -> list[str]:
    """These files and those that options have read, none of which may be overwritten."""
    return [*filter(None, paths), *click.get_current_context().meta.get("inputs", [])]


def columns_option(name: str, help: str, *more: str, metavar: str = "COLUMNS") -> Decorator:
    """Repeatable, and each time a list with commas, which only the table can split."""
    return click.option(name, *more, metavar=metavar, multiple=True, help=help)


table_options = together(
    click.option("--encoding", default="utf-8", help="Encoding of a text file."),
    choice("--decimal", (".", ","), "Decimal mark, if not to be detected.", default=None),
    click.option("--delimiter", callback=_delimiter, help="Between cells, if not to be detected."),
    click.option("--sheet", help="Sheet of an xlsx file."),
)

file_options = together(
    choice("--format", choices.FORMATS, "File format, if not to be detected.", default=None),
    click.option("--header/--no-header", default=None, help="Whether the columns have names."),
    table_options,
    click.option("--day-first/--month-first", default=None, help="How 01/02/2024 is meant."),
    click.option("--label", metavar="COLUMN", help="Label column: name, number, first or last."),
    columns_option("--ignore", "Columns to leave out."),
)

reading_options = together(
    file_options, click.option("--weight", metavar="COLUMN", help="Column of sample weights.")
)


def model_options(chooses_kernel: bool = False) -> Decorator:
    kernel = choice("--kernel", choices.KERNELS, "Kernel.")
    if chooses_kernel:
        words = "By default linear with -C, a variant, a convex loss, or wide and sparse data."
        kernel = choice("--kernel", (choices.AUTO, *choices.KERNELS), words)
    return together(
        choice("--loss", choices.LOSSES.names, "What a row costs.", default=choices.LOSS),
        click.option(
            "--cap", default=choices.CAP, help="Height of the ramp; in a regression, in y's units."
        ),
        click.option("--power", default=choices.POWER, help="Power of the hinge loss."),
        click.option(
            "--epsilon", default=choices.EPSILON, help="Half-width of the regression tube."
        ),
        click.option("--sigma", default=choices.SIGMA, help="Where the Huber loss turns linear."),
        choice("--bias", choices.BIASES, "Whether b is free, 0, or penalised like w."),
        kernel,
        click.option(
            "--gamma",
            default=choices.GAMMA,
            type=number_or_word,
            metavar="FLOAT",
            help="Its gamma.",
        ),
        click.option("--degree", default=choices.DEGREE, help="Degree of the poly kernel."),
        click.option(
            "--coef0", default=choices.COEF0, help="Offset of the poly and sigmoid kernels."
        ),
        click.option(
            "--repair-kernel", is_flag=True, help="Clip an indefinite kernel's eigenvalues."
        ),
        click.option(
            "--class-weight",
            metavar="balanced|LABEL=W,...",
            callback=_class_weight,
            help="A weight for each class.",
        ),
    )


variant_options = together(
    choice("--norm", choices.NORMS, "Penalty on w."),
    click.option(
        "--constraints", metavar="FILE", callback=_constraints, help="Table of limits on w and b."
    ),
    click.option(
        "--sign",
        metavar="COLUMN=+|-,...",
        multiple=True,
        callback=_signs,
        help="Signs of some weights.",
    ),
    click.option("--max-outliers", type=int, metavar="K", help="Give up at most so many rows."),
    click.option("--max-features", type=int, metavar="K", help="Use at most so many features."),
)

problem_options = together(
    model_options(),
    click.option("--budget", type=float, help="With hinge: a limit on the sum of the slacks."),
    variant_options,
)


def formulation_options(tighten: bool) -> Decorator:
    return together(
        choice("--formulation", choices.FORMULATIONS, "Pyomo model.", default=None),
        click.option(
            "--tighten/--no-tighten", default=tighten, help="Narrow its ranges and big-Ms first."
        ),
        click.option("--big-m", type=float, metavar="M", help="One M for all rows."),
    )


seed_option = click.option("--seed", default=choices.SEED, help="Seed of the random choices.")
threads_option = click.option(
    "--threads", default=choices.THREADS, help="Threads inside one solve."
)

settings_options = together(
    choice("--solver", choices.SOLVERS, "Solver."),
    click.option(
        "--time-limit", default=choices.TIME_LIMIT, metavar="SECONDS", help="For each solve."
    ),
    click.option("--gap", default=choices.GAP, help="Relative gap that counts as optimal."),
    click.option("--node-limit", type=int, help="Search nodes for each solve."),
    threads_option,
    seed_option,
    choice("--search", choices.SEARCHES, "Native search."),
    choice("--disable", choices.ACCELERATIONS, "Switch off.", multiple=True, default=()),
    click.option("--cache-mb", default=choices.CACHE_MB, help="Memory for kernel columns."),
    formulation_options(tighten=True),
    click.option("--cold", is_flag=True, help="Give a general solver the textbook model alone."),
    click.option(
        "--option",
        "solver_options",
        metavar="NAME=VALUE",
        multiple=True,
        callback=lambda _context, _parameter, texts: _pairs(texts, "--option"),
        help="Passed to a general solver.",
    ),
    click.option("--proof", metavar="DIR", help="Write a proof file here, for rampsvm check."),
    click.option("--checkpoint", metavar="DIR", help="Save the search here, and go on from it."),
    click.option("--log", is_flag=True, help="Print the solver's log on stderr."),
)


@contextmanager
def as_usage() -> Iterator[None]:
    """An error in here is the options' fault, and exits with 2."""
    try:
        yield
    except InputError as error:
        raise click.UsageError(str(error)) from None


def _take(given: dict[str, Any], kind: Any) -> dict[str, Any]:
    return {each.name: given.pop(each.name) for each in fields(kind) if each.name in given}


def take_reading(given: dict[str, Any]) -> "ReadOptions":
    """Remove the reading options from a command's keywords."""
    from rampsvm.data.table import ReadOptions

    return ReadOptions(**_take(given, ReadOptions))


def take_settings(given: dict[str, Any], **fixed: Any) -> "Settings":
    """Remove the settings from a command's keywords."""
    from rampsvm.core.settings import Settings

    _warn_of_idle_options(given)
    with as_usage():
        return Settings(**_take(given, Settings), **fixed)


def was_typed(name: str) -> bool:
    source = click.get_current_context().get_parameter_source(name)
    return source is click.core.ParameterSource.COMMANDLINE


def _warn_of_idle_options(given: dict[str, Any]) -> None:
    """Of those that were typed, and that the chosen loss or kernel does not have."""
    losses = choices.LOSSES
    for name in ("cap", "epsilon", "sigma", "gamma", "degree", "coef0"):
        if not was_typed(name):
            continue
        owner = "kernel" if name in choices.KERNELS_WITH else "loss"
        users = choices.KERNELS_WITH.get(name) or [
            loss for loss in losses.names if name in losses[loss].parameters
        ]
        if given[owner] not in users:
            say(
                f"Warning: --{name} does nothing with the {given[owner]} {owner}; "
                f"it is for --{owner} {' or '.join(users)}"
            )
