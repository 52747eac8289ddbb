"""Makes the command line's flags from the options' declarations."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import click

from rampsvm.core import option as kinds
from rampsvm.core.errors import InputError
from rampsvm.core.option import Option
from rampsvm.core.options import PROBLEM_OPTIONS, split_assignments
from rampsvm.core.settings import SETTINGS
from rampsvm.core.variant import variants

Decorator = Callable[[Any], Any]

_DECLARED = PROBLEM_OPTIONS | SETTINGS | {name: each.option for name, each in variants().items()}


def together(*decorators: Decorator) -> Decorator:
    def apply(command: Any) -> Any:
        for decorator in reversed(decorators):
            command = decorator(command)
        return command

    return apply


def flags(*names: str) -> Decorator:
    """The flags of these settings, or options of `Problem`."""
    return together(*map(flag, names))


def flag(name: str, **changes: Any) -> Decorator:
    """`changes` are keywords of ``click.option``, where one command differs from the others."""
    option = _DECLARED[name]
    return click.option(_spelling(name, option), name, **(_keywords(name, option) | changes))


def _spelling(name: str, option: Option) -> str:
    words = name.replace("_", "-")
    if isinstance(option.kind, kinds.Switch) and option.default:
        return f"--{words}/--no-{words}"
    return option.flag or f"--{words}"


def _keywords(name: str, option: Option) -> dict[str, Any]:
    keywords = {"default": option.default, "help": option.help, "metavar": option.metavar}
    match option.kind:
        case kinds.Switch():
            keywords["is_flag"] = True
        case kinds.Number():
            keywords["type"] = float
        case kinds.Count():
            keywords["type"] = int
        case kinds.OneOf(choices):
            keywords["type"] = click.Choice(choices)
        case kinds.SomeOf(choices):
            keywords |= {"type": click.Choice(choices), "multiple": True}
        case kinds.Directory():
            keywords["metavar"] = "DIR"
        case kinds.NumberOrWord():
            keywords["type"] = number_or_word
        case kinds.Words():
            keywords |= {"multiple": True, "callback": _joined}
        case kinds.Pairs():
            keywords |= {"default": None, "multiple": True, "callback": _pairs}
        case kinds.CountsByClass():
            keywords |= {"multiple": True, "callback": _counts_by_class}
        case kinds.RowNumbers():
            keywords |= {"multiple": True, "callback": _row_numbers}
        case kinds.ClassWeights():
            keywords["callback"] = _class_weights
        case kinds.ConstraintTable():
            keywords["callback"] = _constraint_table
    return keywords


@contextmanager
def as_usage() -> Iterator[None]:
    """An error in here is the options' fault, and exits with 2."""
    try:
        yield
    except InputError as error:
        raise click.UsageError(str(error)) from None


def number_or_word(text: str) -> Any:
    """The value that a word on the command line stands for."""
    for kind in (int, float):
        try:
            return kind(text)
        except ValueError:
            continue
    return {"true": True, "false": False}.get(text.lower(), text)


def _joined(_context: Any, _parameter: Any, texts: tuple[str, ...]) -> str | None:
    return ",".join(texts) or None


def _pairs(_context: Any, parameter: click.Parameter, texts: Any) -> dict[str, Any]:
    pairs = [text.rpartition("=") for text in texts]
    if not all(name for name, _, _ in pairs):
        raise click.UsageError(f"{parameter.opts[0]} takes NAME=VALUE")
    return {name.strip(): number_or_word(value) for name, _, value in pairs}


def _class_weights(context: Any, parameter: click.Parameter, text: str | None) -> Any:
    if text is None or text == "balanced":
        return text
    return _pairs(context, parameter, split_assignments(text))


def _counts_by_class(context: Any, parameter: click.Parameter, texts: tuple[str, ...]) -> Any:
    if not any("=" in text for text in texts):
        return number_or_word(texts[-1]) if texts else None
    items = [item for text in texts for item in split_assignments(text)]
    if not all("=" in item for item in items):
        raise click.BadParameter("limit the total or the classes, but not both")
    if len(counts := _pairs(context, parameter, items)) < len(items):
        raise click.BadParameter("a class is named twice")
    return counts


def _row_numbers(_context: Any, _parameter: Any, texts: tuple[str, ...]) -> list[int] | None:
    try:
        return [int(number) for number in " ".join(texts).replace(",", " ").split()] or None
    except ValueError:
        raise click.BadParameter("give row numbers from 0, such as 3,17") from None


def _constraint_table(context: Any, _parameter: Any, path: str | None) -> Any:
    if path is None:
        return None
    from rampsvm.data.constraints import read_constraints

    context.meta["inputs"] = [path]
    with as_usage():
        return read_constraints(path)
