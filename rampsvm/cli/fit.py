"""``rampsvm fit``."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import click

from rampsvm.cli.display import say
from rampsvm.cli.fitting import fit_and_report, fitting_options, read_for_fit
from rampsvm.core.options import LOSSES


@click.command()
@click.argument("path", metavar="FILE")
@click.option("-o", "--output", required=True, metavar="MODEL", help="The model file to write.")
@click.option("--libsvm-model", metavar="FILE", help="Write it in LIBSVM's format too.")
@fitting_options
def fit(path: str, output: str, libsvm_model: str | None, **given: Any) -> None:
    """Train on a table: fill gaps, encode categories, scale, choose C, and save the model."""
    from rampsvm.data.output import check_writable, write_text
    from rampsvm.learn import libsvm_model as libsvm
    from rampsvm.learn.model_file import save

    if libsvm_model and Path(libsvm_model).resolve() == Path(output).resolve():
        raise click.UsageError("-o and --libsvm-model must be different files")
    for target in filter(None, (output, libsvm_model)):
        check_writable(target, [path])
    dataset, recipe = read_for_fit(path, given)
    if libsvm_model:
        libsvm.check_fits(dataset, recipe, LOSSES[recipe.options["loss"]].regression)
        recipe = replace(recipe, libsvm_ties=True)
    fitted = fit_and_report(path, dataset, recipe)
    save(fitted.predictor, output)
    if libsvm_model:
        write_text(libsvm_model, libsvm.libsvm_text(fitted))
    say(f"wrote {' and '.join(filter(None, (output, libsvm_model)))}")
