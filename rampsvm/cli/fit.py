"""``rampsvm fit``."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import click

from rampsvm.cli import options
from rampsvm.cli.display import say
from rampsvm.cli.fitting import fitting_options, settle_labels, take_recipe, tell, working
from rampsvm.cli.flags import as_usage
from rampsvm.core.options import LOSSES


@click.command()
@click.argument("path", metavar="FILE")
@click.option("-o", "--output", required=True, metavar="MODEL", help="The model file to write.")
@click.option("--libsvm-model", metavar="FILE", help="Write it in LIBSVM's format too.")
@click.option("--probability", is_flag=True, help="Give probabilities, as --kernel auto does.")
@click.option("--scoring", metavar="NAME", help="One of scikit-learn's, by which to choose C.")
@click.option("--report/--no-report", default=True, help="End with held-out scores.")
@fitting_options
def fit(path: str, output: str, libsvm_model: str | None, jobs: int, **given: Any) -> None:
    """Train on a table: fill gaps, encode categories, choose a kernel and C, and save the model."""
    from rampsvm.data.output import check_writable, write_text
    from rampsvm.data.reader import read
    from rampsvm.learn import libsvm_model as libsvm
    from rampsvm.learn.fit.held_out import check_scoring
    from rampsvm.learn.model_file import save
    from rampsvm.learn.pipeline import fit_dataset

    if libsvm_model and Path(libsvm_model).resolve() == Path(output).resolve():
        raise click.UsageError("-o and --libsvm-model must be different files")
    reading, lists = options.take_reading(given), given.pop("corrections")
    for target in filter(None, (output, libsvm_model)):
        check_writable(target, options.inputs(path, *lists))
    wishes = {name: given.pop(name) for name in ("probability", "scoring", "report")}
    recipe, regression = replace(take_recipe(given), **wishes), LOSSES[given["loss"]].regression
    if regression and (recipe.probability or recipe.scoring):
        raise click.UsageError("--probability and --scoring are for a classifier")
    with as_usage():
        check_scoring(recipe.scoring)
    dataset = read(path, reading, regression, learning=True)
    dataset = settle_labels(path, dataset, given["loss"], lists)
    if libsvm_model:
        recipe = recipe.with_options(kernel=recipe.options.get("kernel", "linear"))
        libsvm.check_fits(dataset, recipe, regression)
        recipe = replace(recipe, libsvm_ties=True)
    with working(path, jobs) as workers:
        fitted = fit_dataset(dataset, recipe, workers)
    tell([*fitted.done, *fitted.report], fitted.tuned.training.warnings)
    save(fitted.predictor, output)
    if libsvm_model:
        write_text(libsvm_model, libsvm.libsvm_text(fitted))
    say(f"wrote {' and '.join(filter(None, (output, libsvm_model)))}")
