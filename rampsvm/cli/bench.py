"""``rampsvm bench``."""

from pathlib import Path

import click

from rampsvm.cli.batches import placement_options, run_batch
from rampsvm.cli.display import say


@click.command()
@click.argument("path", metavar="PLAN")
@click.option("--data", metavar="DIR", help="Where the instances are, if not beside the plan.")
@placement_options
def bench(
    path: str, data: str | None, workers: int, out: str | None, scheduler: str | None
) -> None:
    """Run the experiment in a TOML plan. Its records go to results/PLAN, unless --out is given."""
    from rampsvm.batch.plan import read_plan
    from rampsvm.batch.runner import Placement
    from rampsvm.data.output import write_text

    plan = read_plan(path, data)
    out = out or str(Path("results") / Path(path).stem)
    for reason in plan.skipped:
        say(f"left out some combinations: {reason}")
    say(f"{len(plan.jobs)} runs")
    code = run_batch(plan.jobs, Placement(workers, out, scheduler), "count")
    write_text(Path(out) / "plan.toml", plan.text)
    say(f"for the report, run: rampsvm report {out}")
    click.get_current_context().exit(code)
