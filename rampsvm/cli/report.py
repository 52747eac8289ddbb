"""``rampsvm report``."""

from collections.abc import Sequence
from itertools import compress
from pathlib import Path
from typing import Any

import click

from rampsvm.cli.display import print_table, say
from rampsvm.cli.options import table_options
from rampsvm.core.errors import InputError


@click.command()
@click.argument("results", metavar="DIR")
@click.option("-o", "--output", metavar="DIR", help="Where to write, if not beside the records.")
@click.option(
    "--by",
    multiple=True,
    metavar="KEYS",
    help="One row a group: by n, d, C, loss, instance, or patterns of names such as 'n100*'.",
)
@click.option(
    "--with", "others", multiple=True, metavar="FILE", help="A table of results from elsewhere."
)
@table_options
@click.option("--only", multiple=True, metavar="NAME", help="Show this configuration, or 'scip*'.")
@click.option(
    "--rename", "renames", multiple=True, metavar="OLD=NEW", help="Rename a configuration."
)
@click.option("--solu", metavar="FILE", help="Known values to look for contradictions with.")
@click.option("--check/--no-check", default=True, help="Check the proofs that the records name.")
def report(
    results: str,
    output: str | None,
    by: Sequence[str],
    others: Sequence[str],
    solu: str | None,
    check: bool,
    only: Sequence[str],
    renames: Sequence[str],
    **reading: Any,
) -> None:
    """Compare the solvers in HTML, LaTeX, Markdown and CSV. Exits with 1 on a contradiction."""
    keys = [key.strip() for each in by for key in each.split(",") if key.strip()]
    click.get_current_context().exit(
        report_on(results, output, keys, others, solu, check, only, renames, **reading)
    )


def report_on(
    results: str,
    output: str | None = None,
    by: Sequence[str] = (),
    others: Sequence[str] = (),
    solu: str | None = None,
    check: bool = True,
    only: Sequence[str] = (),
    renames: Sequence[str] = (),
    **reading: Any,
) -> int:
    """Returns the exit code. `reading` has the `ReadOptions` of the tables in `others`."""
    from rampsvm.batch.elsewhere import joined
    from rampsvm.batch.metrics import summarise
    from rampsvm.batch.references import selected, with_gaps_to_the_best
    from rampsvm.batch.report import CSV_FILES, faults, write_report
    from rampsvm.batch.runs import to_runs
    from rampsvm.batch.store import read_results
    from rampsvm.batch.tables import coverage, left_out
    from rampsvm.batch.verify import has_been_edited, proof_state
    from rampsvm.data.output import check_writable
    from rampsvm.data.solu import read_solu
    from rampsvm.data.table import ReadOptions

    if output == "-":
        raise click.UsageError("a report is many files, so -o must name a folder")
    is_current = [not has_been_edited(record, results) for record in read_results(results)]
    if not any(is_current):
        raise InputError("the data has been edited since every record; run the solves again")
    if not all(is_current):
        say(f"left out {is_current.count(False):,} records, whose data has been edited since")
    runs = to_runs(compress(read_results(results), is_current))
    for path in others:
        runs = joined(runs, path, ReadOptions(header=True, **reading))
    records = compress(read_results(results), is_current)
    states = [proof_state(record, results, check) for record in records]
    if set(states) != {"none"}:
        runs["proof"] = states + ["none"] * (len(runs) - len(states))
    known = read_solu(solu) if solu else {}
    wrong = faults(runs, known)
    runs = selected(with_gaps_to_the_best(runs, known), only, renames)
    folder = Path(output or (results if Path(results).is_dir() else Path(results).parent))
    if not folder.is_dir():
        check_writable(folder)
        folder.mkdir()
    for name in ("results.solu", *CSV_FILES):
        check_writable(folder / name, [*others, solu] if solu else others)
    write_report(runs, wrong, folder, by)
    for line in wrong:
        say(f"Contradiction: {line}")
    print_table(summarise(runs).to_dict("records"), left=("configuration",))
    pointer = f" See {folder / 'left-out.md'}." if left_out(runs).height else ""
    say(coverage(runs) + pointer)
    say(f"wrote {folder / 'report.html'} and report.tex, with tables and figures beside them")
    return int(bool(wrong))
