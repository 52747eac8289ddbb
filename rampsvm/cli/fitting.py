"""What `fit` and `audit` share: their options, and their progress bar."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any

import click

from rampsvm.cli import options
from rampsvm.cli.display import LiveLine, say
from rampsvm.cli.flags import as_usage, flag, together
from rampsvm.core import options as choices
from rampsvm.core.errors import InputError, check_number
from rampsvm.core.options import LOSSES

if TYPE_CHECKING:
    from rampsvm.data.dataset import Dataset
    from rampsvm.learn.pipeline import Recipe
    from rampsvm.learn.workers import Workers

_SILENCE = 10  # seconds, after which progress is told even if there is no terminal for a bar

fitting_options = together(
    flag("C", default=None, help="Weight of the loss.  [default: by cross-validation]"),
    options.model_options(chooses_kernel=True),
    options.variant_options,
    click.option("--scale/--no-scale", default=True, help="Scale the numeric columns."),
    click.option(
        "--effort", default=choices.EFFORT, help="Search for a proof; 1 is some tenths of a second."
    ),
    flag("time_limit", default=None),
    flag("threads"),
    click.option("--jobs", default=1, type=click.IntRange(1), help="Fits to run at once."),
    flag("seed"),
    options.reading_options,
    options.columns_option("--categorical", "Columns of numbers that stand for categories."),
    options.columns_option("--text", "Columns of free text, whose words become features."),
    options.columns_option("--id", "Columns that name the rows.", "ids"),
    options.columns_option("--feature", "Columns to use, though they look like ids.", "features"),
    click.option("--group", metavar="COLUMN", help="Rows that share it are held out together."),
    click.option("--trusted", metavar="COLUMN", help="Column that marks rows never to give up."),
    options.columns_option("--trust", "File lines never to give up.", metavar="LINES"),
    click.option(
        "--trust-class",
        "trusted_classes",
        metavar="LABEL",
        multiple=True,
        help="Rows with this label are right; wrong labels hide among the others.",
    ),
    click.option(
        "--corrections", metavar="FILE", multiple=True, help="A list from audit, with your answers."
    ),
)


def take_recipe(given: dict[str, Any]) -> "Recipe":
    """From what is left of a command's keywords after the reading options."""
    from rampsvm.learn.pipeline import Recipe, check_options

    settings, effort, scale = options.take_settings(given), given.pop("effort"), given.pop("scale")
    trusted_classes = given.pop("trusted_classes")
    chosen = ["C", "kernel"]
    if LOSSES[given["loss"]].regression:  # these follow the targets' scale
        chosen += ["cap", "epsilon", "sigma"]
    for name in chosen:
        if not options.was_typed(name):
            del given[name]
    with as_usage():
        check_number("--effort", effort, at_least=0)
        check_options(given, settings)
    return Recipe(given, settings, effort, scale, trusted_classes=trusted_classes)


def settle_labels(path: str, dataset: "Dataset", loss: str, lists: tuple[str, ...]) -> "Dataset":
    """Apply the lists of corrections, and say what was read."""
    from rampsvm.core.inputs import encode_labels
    from rampsvm.data.roles import looks_continuous
    from rampsvm.learn.answers.corrections import apply_corrections

    regression = LOSSES[loss].regression
    if looks_continuous(dataset.labels) and not options.was_typed("loss"):
        raise InputError(
            f"{path}: the label {dataset.label.name!r} has {dataset.label.distinct():,} values, "
            "and looks like a measurement. To predict it, use a regression loss such as "
            "--loss ramp-regression. If the values are classes, add --loss ramp"
        )
    for each in lists:
        dataset = apply_corrections(dataset, each, regression)
    classes = None if regression else encode_labels(dataset.labels, len(dataset.labels))[0].tolist()
    say(f"{path}: {dataset.describe(classes)}")
    return dataset


@contextmanager
def working(path: str, jobs: int) -> "Iterator[Workers]":
    from time import monotonic

    from rampsvm.data.reader import naming_file
    from rampsvm.learn.workers import Workers

    told = monotonic()

    def progress(stage: str, done: int, total: int) -> None:
        nonlocal told
        bar.update(stage, completed=done, total=total)
        if not bar.is_shown and monotonic() > told + _SILENCE:
            told = monotonic()
            say(f"  {stage}: {done:,} of {total:,}")

    with LiveLine(2) as bar, naming_file(path):
        yield Workers(jobs, progress)


def tell(steps: list[str], warnings: list[str]) -> None:
    for line in steps:
        say(f"  {line}")
    for remark in warnings:
        say(f"Warning: {remark}")
