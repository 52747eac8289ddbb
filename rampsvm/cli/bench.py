"""``rampsvm bench``."""

from pathlib import Path

import click

from rampsvm.cli.batches import INTERRUPTED, placement_options, run_batch
from rampsvm.cli.display import say
from rampsvm.cli.report import report_on


@click.command()
@click.argument("path", metavar="PLAN")
@click.option("--data", metavar="DIR", help="Where the instances are, if not beside the plan.")
@click.option("--report", is_flag=True, help="Write the report as well.")
@placement_options
def bench(
    path: str, data: str | None, report: bool, workers: int, out: str | None, scheduler: str | None
) -> None:
    """Run the experiment in a TOML plan. Its records go to results/PLAN, unless --out is given."""
    from rampsvm.batch.plan import read_plan
    from rampsvm.batch.runner import Placement
    from rampsvm.data.ownership import users_files, write_own

    plan = read_plan(path, data)
    out = out or str(Path("results") / Path(path).stem)
    for reason in plan.skipped:
        say(f"left out some combinations: {reason}")
    say(f"{len(plan.jobs)} runs")
    code = run_batch(plan.jobs, Placement(workers, out, scheduler), "count")
    copy = {"plan.toml": plan.text.encode()}
    if users_files(Path(out), copy):
        say(f"left {Path(out) / 'plan.toml'} as it is, so the records have no copy of their plan")
    else:
        write_own(Path(out), copy)
    if report and code != INTERRUPTED:
        code = max(code, report_on(out))
    else:
        say(f"for the report, run: rampsvm report {out}")
    click.get_current_context().exit(code)
