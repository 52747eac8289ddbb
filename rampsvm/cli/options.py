"""Options that several commands share, and their conversion to the library's types."""

from dataclasses import fields
from typing import TYPE_CHECKING, Any

import click

from rampsvm.cli.display import say
from rampsvm.cli.flags import Decorator, as_usage, flag, flags, together
from rampsvm.core import options as choices
from rampsvm.core.settings import SETTINGS, Settings
from rampsvm.core.variant import of_rows, variants

if TYPE_CHECKING:
    from rampsvm.data.table import ReadOptions

_ONLY_FOR_SOME_COMMANDS = ("C", "budget", "norm")


def choice(name: str, values: tuple[str, ...], help: str, **more: Any) -> Decorator:
    more.setdefault("default", values[0])
    return click.option(name, type=click.Choice(values), help=help, **more)


def csv_path(_context: Any, _parameter: Any, path: str | None) -> str | None:
    if path and path.lower().endswith((".xlsx", ".xls", ".parquet")):
        raise click.BadParameter("the output is CSV, which spreadsheets open; name it .csv")
    return path


def _delimiter(_context: Any, _parameter: Any, text: str | None) -> str | None:
    text = {"tab": "\t", "\\t": "\t", "space": " "}.get(str(text), text)
    if text is not None and (len(text) != 1 or not text.isascii() or text in '"\r\n'):
        raise click.BadParameter("give one character, tab or space")
    return text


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
    """The options of `Problem` that every command takes."""
    chosen = {
        name: flag(name) for name in choices.PROBLEM_OPTIONS if name not in _ONLY_FOR_SOME_COMMANDS
    }
    if chooses_kernel:
        words = "By default linear with -C, a variant, a convex loss, or wide and sparse data."
        chosen["kernel"] = choice("--kernel", (choices.AUTO, *choices.KERNELS), words)
    return together(*chosen.values())


variant_options = flags("norm", *(name for name in variants() if name not in of_rows()))
problem_options = together(model_options(), flag("budget"), variant_options, flags(*of_rows()))

# The scheduler's flag is among those that place a batch.
settings_options = flags(*(name for name in SETTINGS if name != "scheduler"))


def _take(given: dict[str, Any], kind: Any) -> dict[str, Any]:
    return {each.name: given.pop(each.name) for each in fields(kind) if each.name in given}


def take_reading(given: dict[str, Any]) -> "ReadOptions":
    """Remove the reading options from a command's keywords."""
    from rampsvm.data.table import ReadOptions

    return ReadOptions(**_take(given, ReadOptions))


def take_settings(given: dict[str, Any], **fixed: Any) -> Settings:
    """Remove the settings from a command's keywords."""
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
