"""``rampsvm solve``."""

import json
from pathlib import Path
from typing import Any

import click

from rampsvm.cli import options
from rampsvm.cli.batches import placement_options, run_batch
from rampsvm.cli.flags import as_usage, flag
from rampsvm.core import options as choices
from rampsvm.runtime.child import Child

_FOR_SOLVING = ("rampsvm.batch.sandbox", "rampsvm.solvers.methods.native")


@click.command()
@click.argument("paths", nargs=-1, required=True, metavar="PATH...")
@flag("C", multiple=True, default=[choices.C], help="Weight of the loss; repeatable.")
@options.problem_options
@options.settings_options
@click.option("--start", metavar="MODEL", help="JSON with w and b to start from, such as a record.")
@options.reading_options
@click.option("--diagnostics", is_flag=True, help="Add support vectors, KKT residuals and bounds.")
@click.option("--sensitivity", is_flag=True, help="Add each row's regret, as a proved interval.")
@placement_options
@click.option("--share-tree", is_flag=True, help="With --scheduler: all workers search one tree.")
@click.option("--json", "as_json", is_flag=True, help="Print one JSON record a line, not a table.")
def solve(
    paths: tuple[str, ...],
    start: str | None,
    diagnostics: bool,
    sensitivity: bool,
    as_json: bool,
    share_tree: bool,
    **given: Any,
) -> None:
    """Solve files or folders of instances, exactly as they are, and prove the optima.

    Exits with 0 if every file got an answer, 1 if one failed, 2 on wrong usage and 130 on Ctrl-C.
    """
    is_batch = len(paths) > 1 or Path(paths[0]).is_dir()
    if is_batch and given["workers"] == 1 and given["scheduler"] is None and given["threads"] == 1:
        Child.of_this_thread(1, _FOR_SOLVING)  # which loads its libraries while we load ours

    from rampsvm.api.choice import check_request
    from rampsvm.batch.jobs import Job
    from rampsvm.batch.runner import Placement
    from rampsvm.data import source

    if share_tree and given["scheduler"] is None:
        raise click.UsageError("--share-tree needs --scheduler")
    if sensitivity and not choices.LOSSES[given["loss"]].capped:
        raise click.UsageError("--sensitivity needs a loss that can give rows up")
    costs = given.pop("C")
    for_jobs = None if share_tree else given.pop("scheduler")
    reading, settings = options.take_reading(given), options.take_settings(given)
    placement = Placement(given.pop("workers"), given.pop("out"), for_jobs)
    with as_usage():
        ignored = {line for C in costs for line in check_request({**given, "C": C}, settings)}
        first = None if start is None else _read_start(start)
        files = source.expand(paths)
    jobs = [
        Job(path, reading, {**given, "C": C}, settings, first, diagnostics, sensitivity=sensitivity)
        for path in files
        for C in dict.fromkeys(costs)
    ]
    code = run_batch(jobs, placement, "json" if as_json else "table", sorted(ignored))
    click.get_current_context().exit(code)


def _read_start(path: str) -> tuple[Any, float]:
    import numpy as np

    from rampsvm.core.errors import InputError
    from rampsvm.core.records import pack_vector, plain, unpack_vector
    from rampsvm.data import source
    from rampsvm.data.reader import naming_file

    with naming_file(path):
        data = source.load(path)
        try:
            model = json.loads(data)
            w = np.array(unpack_vector(model["w"]), dtype=float, ndmin=1, copy=None)
            return plain(pack_vector(w)), float(model["b"])
        except (ValueError, LookupError, TypeError, RecursionError):
            raise InputError('a start must be one JSON object with "w" and "b"') from None
