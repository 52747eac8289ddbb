"""``rampsvm plot``."""

from contextlib import nullcontext
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from rampsvm.cli import options
from rampsvm.cli.display import say
from rampsvm.cli.flags import as_usage, flag, flags
from rampsvm.core import options as choices

if TYPE_CHECKING:
    from rampsvm.data.table import ReadOptions


@click.command()
@click.argument("path", metavar="FILE")
@click.option("-o", "--output", default="plot.png", metavar="IMAGE", help="PNG, SVG or PDF.")
@options.choice("--kind", ("fit", "margins", "progress"), "What to draw.")
@flag("C")
@options.model_options()
@click.option("--model", metavar="MODEL", help="Draw this model file, and solve nothing.")
@click.option("--scale", is_flag=True, help="Scale the numeric columns first, as fit does.")
@click.option("--sensitivity", is_flag=True, help="Box the rows that every optimum gives up.")
@flag("time_limit", default=5.0)
@flags("threads", "seed")
@options.reading_options
def plot(path: str, output: str, kind: str, scale: bool, model: str | None, **given: Any) -> None:
    """Solve a file, and draw the fit beside the hinge SVM's, its margins or its progress."""
    from rampsvm.data.output import check_writable, replacing
    from rampsvm.data.ownership import check_own, owning
    from rampsvm.plots.style import styled

    image_format = "png" if output == "-" else Path(output).suffix.lower().removeprefix(".")
    if image_format not in ("png", "svg", "pdf"):
        raise click.UsageError("the output must end in .png, .svg or .pdf")
    reading = options.take_reading(given)
    check_writable(output, filter(None, [path, model]))
    is_named = options.was_typed("output")
    if not is_named:
        check_own(output)
    if model is None:
        figure = _solved(path, reading, kind, scale, given)
    elif kind == "progress" or any(map(options.was_typed, ["scale", *given])):
        raise click.UsageError("with --model nothing is solved: it has no progress and no options")
    else:
        figure = _saved(path, reading, kind, model)
    with nullcontext() if is_named else owning(output), replacing(output) as scratch, styled():
        figure.savefig(scratch, format=image_format)
    say(f"wrote {output}")


def _solved(
    path: str, reading: "ReadOptions", kind: str, scale: bool, given: dict[str, Any]
) -> Any:
    from rampsvm.api import dispatch
    from rampsvm.api.choice import check_request
    from rampsvm.api.sensitivity import find_regrets
    from rampsvm.core.problem import Problem
    from rampsvm.data.reader import naming_file, read
    from rampsvm.learn.pipeline import prepare
    from rampsvm.plots import fits

    marks_outliers, settings = given.pop("sensitivity"), options.take_settings(given)
    with as_usage():
        check_request(given, settings)
    dataset = read(path, reading, choices.LOSSES[given["loss"]].regression)
    with naming_file(path):
        X, encoding, done = prepare(dataset, scale)
        problem = Problem(X, dataset.labels, sample_weight=dataset.weights, **given)
        say("; ".join([f"{path}: {dataset.describe(problem.classes)}", *done]))
        result = dispatch.run(problem, settings)
        if kind == "fit":
            names = [name for feature in encoding.features for name in feature.names]
            regrets = find_regrets(problem, result, settings).columns() if marks_outliers else None
            return fits.plot_fit(problem, result, names, regrets)
        return (
            fits.plot_margins(problem, result) if kind == "margins" else fits.plot_progress(result)
        )


def _saved(path: str, reading: "ReadOptions", kind: str, model: str) -> Any:
    from rampsvm.data.reader import naming_file
    from rampsvm.learn.model_file import load
    from rampsvm.plots import classifiers

    predictor = load(model)
    dataset, function = predictor.read(path, reading), predictor.function
    with naming_file(path):
        codes, (X, _, notes) = (
            predictor.codes(dataset),
            predictor.encode(dataset.table, reading.day_first),
        )
        assert function.classes is not None
        classes, said = function.classes.tolist(), function.judge(X)
        say("; ".join([f"{path}: {dataset.describe(classes)}", *notes]))
        if kind == "margins":
            return classifiers.histogram(
                said.margins_of(codes), codes, classes, f"Margins under {model}"
            )
        normals = function.coef[: 2 * function.kernel.linear]
        names = [f"{n}, as encoded" for f in predictor.encoding.features for n in f.names]
        return classifiers.regions(
            X, codes, classes, lambda rows: function.judge(rows).codes, normals, names, model
        )
