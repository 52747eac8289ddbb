"""``rampsvm plot``."""

from pathlib import Path
from typing import Any

import click

from rampsvm.cli import options
from rampsvm.cli.display import say
from rampsvm.core import options as choices


@click.command()
@click.argument("path", metavar="FILE")
@click.option("-o", "--output", default="plot.png", metavar="IMAGE", help="PNG, SVG or PDF.")
@options.choice("--kind", ("fit", "margins", "progress"), "What to draw.")
@click.option("-C", "C", default=choices.C, help="Weight of the loss.")
@options.model_options
@click.option("--scale", is_flag=True, help="Scale the numeric columns first, as fit does.")
@click.option("--time-limit", default=5.0, metavar="SECONDS", help="For the solve.")
@options.threads_option
@options.seed_option
@options.reading_options
def plot(path: str, output: str, kind: str, scale: bool, **given: Any) -> None:
    """Solve a file, and draw the fit beside the hinge SVM's, its margins or its progress."""
    from rampsvm.api import dispatch
    from rampsvm.core.options import LOSSES
    from rampsvm.core.problem import Problem
    from rampsvm.data.output import check_writable, replacing
    from rampsvm.data.reader import blaming, read
    from rampsvm.learn.pipeline import prepare
    from rampsvm.plots import fits
    from rampsvm.plots.style import styled

    if Path(output).suffix.lower() not in (".png", ".svg", ".pdf"):
        raise click.UsageError("the output must end in .png, .svg or .pdf")
    reading, settings = options.take_reading(given), options.take_settings(given)
    with options.as_usage():
        dispatch.check_request(given, settings)
    check_writable(output, [path])
    dataset = read(path, reading, LOSSES[given["loss"]].regression)
    with blaming(path):
        X, encoding, done = prepare(dataset, scale)
        problem = Problem(X, dataset.labels, sample_weight=dataset.weights, **given)
        say("; ".join([f"{path}: {dataset.describe(problem.classes)}", *done]))
        result = dispatch.run(problem, settings)
        if kind == "fit":
            names = [
                f"{f.name} {level}".strip() for f in encoding.features for level in f.levels or [""]
            ]
            figure = fits.plot_fit(problem, result, names)
        else:
            figure = (
                fits.plot_margins(problem, result)
                if kind == "margins"
                else fits.plot_progress(result)
            )
    with replacing(output) as scratch, styled():
        figure.savefig(scratch)
    say(f"wrote {output}")
