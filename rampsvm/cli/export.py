"""``rampsvm export``."""

from pathlib import Path
from typing import Any

import click

from rampsvm.cli import options
from rampsvm.cli.display import say
from rampsvm.cli.flags import as_usage, flag, flags
from rampsvm.core import options as choices


@click.command()
@click.argument("path", metavar="FILE")
@click.option(
    "-o", "--output", required=True, metavar="FILE", help=".lp, .mps or .nl; - prints LP."
)
@flag("C")
@options.problem_options
@flags("formulation", "big_m")
@click.option("--tighten/--no-tighten", default=False, help="Narrow the ranges and big-Ms first.")
@click.option("--implied/--no-implied", default=True, help="Derive big-Ms from our objective.")
@flag("time_limit", help="For heuristic and tightening.")
@flag("seed")
@options.reading_options
def export(path: str, output: str, implied: bool, **given: Any) -> None:
    """Write a file's Pyomo model for another solver, with each solver's start file beside it."""
    from rampsvm.api.choice import check_request
    from rampsvm.api.modelling import build_model, export_model
    from rampsvm.batch.jobs import Job, load_problem
    from rampsvm.data import source
    from rampsvm.data.output import check_writable
    from rampsvm.data.reader import naming_file
    from rampsvm.solvers.mip.export import files_beside

    reading = options.take_reading(given)
    settings = options.take_settings(given, solver=choices.BACKEND)
    with as_usage():
        check_request(given, settings)
        check_writable(output, options.inputs(path))
        for beside in [] if output == "-" else files_beside(Path(output)):
            check_writable(beside, options.inputs(path))
    with naming_file(path):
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
