"""``rampsvm export``."""

from pathlib import Path
from typing import Any

import click

from rampsvm.cli import options
from rampsvm.cli.display import say
from rampsvm.core import options as choices


@click.command()
@click.argument("path", metavar="FILE")
@click.option(
    "-o", "--output", required=True, metavar="FILE", help=".lp, .mps or .nl; - prints LP."
)
@click.option("-C", "C", default=choices.C, help="Weight of the loss.")
@options.problem_options
@options.formulation_options(tighten=False)
@click.option(
    "--implied/--no-implied",
    default=True,
    help="Derive big-Ms from our objective.",
)
@click.option(
    "--time-limit",
    default=choices.TIME_LIMIT,
    metavar="SECONDS",
    help="For heuristic and tightening.",
)
@options.seed_option
@options.reading_options
def export(path: str, output: str, implied: bool, **given: Any) -> None:
    """Write a file's Pyomo model for another solver, with each solver's start file beside it."""
    from rampsvm.api.choice import check_request
    from rampsvm.api.modelling import build_model, export_model
    from rampsvm.batch.jobs import Job, load_problem
    from rampsvm.data import source
    from rampsvm.data.output import check_writable
    from rampsvm.data.reader import blaming
    from rampsvm.solvers.mip.export import files_beside

    reading = options.take_reading(given)
    settings = options.take_settings(given, solver=choices.BACKEND)
    with options.as_usage():
        check_request(given, settings)
        check_writable(output, options.inputs(path))
        for beside in [] if output == "-" else files_beside(Path(output)):
            check_writable(beside, options.inputs(path))
    with blaming(path):
        problem, dataset = load_problem(Job(path, reading, given), source.load(path))
        say(f"{path}: {dataset.describe(problem.classes)}")
        model = build_model(
            problem,
            settings.formulation,
            tighten=settings.tighten,
            big_m=settings.big_m,
            time_limit=settings.time_limit,
            seed=settings.seed,
            implied=implied,
        )
    files = export_model(model, output)
    say(f"wrote {', '.join(map(str, files))}")
