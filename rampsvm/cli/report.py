"""``rampsvm report``."""

from pathlib import Path

import click

from rampsvm.cli.display import print_table, say


@click.command()
@click.argument("results", metavar="DIR")
@click.option("-o", "--output", metavar="DIR", help="Where to write, if not beside the records.")
@click.option("--solu", metavar="FILE", help="Known values to look for contradictions with.")
@click.option("--check/--no-check", default=True, help="Check the proofs that the records name.")
def report(results: str, output: str | None, solu: str | None, check: bool) -> None:
    """Write an HTML page, tables, a .solu file and a trace. Exits with 1 on a contradiction."""
    from rampsvm.batch.metrics import summarise
    from rampsvm.batch.report import write_report
    from rampsvm.batch.runs import to_runs
    from rampsvm.batch.store import read_results
    from rampsvm.batch.verify import proof_state
    from rampsvm.data.output import check_writable
    from rampsvm.data.solu import read_solu

    runs = to_runs(read_results(results))
    states = [proof_state(record, results, check) for record in read_results(results)]
    if set(states) != {"none"}:
        runs["proof"] = states
    folder = Path(output or (results if Path(results).is_dir() else Path(results).parent))
    if not folder.is_dir():
        check_writable(folder)
        folder.mkdir()
    check_writable(folder / "results.solu", [solu] if solu else [])
    wrong = write_report(runs, read_solu(solu) if solu else {}, folder)
    for line in wrong:
        say(f"Contradiction: {line}")
    print_table(summarise(runs).to_dict("records"), left=("configuration",))
    say(f"wrote {folder / 'report.html'}, and tables beside it")
    click.get_current_context().exit(int(bool(wrong)))
