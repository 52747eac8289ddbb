"""What `fit` and `audit` share: their options, and the fit itself with its progress bar."""

from typing import TYPE_CHECKING, Any

import click

from rampsvm.cli import options
from rampsvm.cli.display import LiveLine, say
from rampsvm.core import options as choices
from rampsvm.core.errors import check_number
from rampsvm.core.options import LOSSES

if TYPE_CHECKING:
    from rampsvm.data.dataset import Dataset
    from rampsvm.learn.pipeline import Fitted, Recipe

fitting_options = options.together(
    click.option("-C", "C", type=float, help="Weight of the loss.  [default: by cross-validation]"),
    options.model_options,
    click.option("--scale/--no-scale", default=True, help="Scale the numeric columns."),
    click.option(
        "--effort", default=choices.EFFORT, help="Search for a proof; 1 is some tenths of a second."
    ),
    click.option("--time-limit", type=float, metavar="SECONDS", help="For each solve."),
    options.threads_option,
    options.seed_option,
    options.reading_options,
    options.columns_option("--categorical", "Columns of numbers that stand for categories."),
    options.columns_option("--id", "Columns that name the rows.", "ids"),
    click.option("--trusted", metavar="COLUMN", help="Column that marks rows never to give up."),
    options.columns_option("--trust", "File lines never to give up.", metavar="LINES"),
)


def read_for_fit(path: str, given: dict[str, Any]) -> "tuple[Dataset, Recipe]":
    from rampsvm.api.dispatch import check_request
    from rampsvm.data.reader import read
    from rampsvm.learn.pipeline import Recipe

    reading, settings = options.take_reading(given), options.take_settings(given)
    effort, scale = given.pop("effort"), given.pop("scale")
    if given["C"] is None:
        del given["C"]
    with options.as_usage():
        check_number("--effort", effort, at_least=0)
        check_request(given, settings)
    return read(path, reading, LOSSES[given["loss"]].regression), Recipe(
        given, settings, effort, scale
    )


def fit_and_report(path: str, dataset: "Dataset", recipe: "Recipe") -> "Fitted":
    from rampsvm.core.inputs import encode_labels
    from rampsvm.data.reader import blaming
    from rampsvm.learn.pipeline import fit_dataset

    regression = LOSSES[recipe.options["loss"]].regression
    classes = None if regression else encode_labels(dataset.labels, len(dataset.labels))[0].tolist()
    say(f"{path}: {dataset.describe(classes)}")
    with LiveLine(2) as bar, blaming(path):
        bar.update("fitting")
        fitted = fit_dataset(dataset, recipe, lambda total: bar.update(total=total, advance=1))
    for step in fitted.done:
        say(f"  {step}")
    statuses = " and ".join(sorted(set(fitted.predictor.about["statuses"])))
    given_up = len(fitted.training.outliers)
    say(f"  fitted the {recipe.options['loss']} loss ({statuses}); gave up {given_up} rows")
    for remark in fitted.training.warnings:
        say(f"Warning: {remark}")
    return fitted
