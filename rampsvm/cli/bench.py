"""``rampsvm bench``."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

import click

from rampsvm.cli.batches import INTERRUPTED, placement_options, run_batch
from rampsvm.cli.display import say
from rampsvm.cli.report import report_on

if TYPE_CHECKING:
    from rampsvm.batch.jobs import Job
    from rampsvm.batch.own_method import Method
    from rampsvm.batch.plan import Plan
    from rampsvm.batch.runner import Placement


@click.command()
@click.argument("path", metavar="PLAN")
@click.option("--data", metavar="DIR", help="Where the instances are, if not beside the plan.")
@click.option(
    "--method",
    "method_texts",
    multiple=True,
    metavar="NAME=FILE.py:FUNCTION",
    help="Run your own function too, as one more solver; repeatable.",
)
@click.option(
    "--again",
    multiple=True,
    metavar="NAME",
    help="Run this solver or method again, whatever is stored; repeatable.",
)
@click.option("--report", is_flag=True, help="Write the report as well.")
@placement_options
def bench(
    path: str,
    data: str | None,
    method_texts: Sequence[str],
    again: Sequence[str],
    report: bool,
    workers: int,
    out: str | None,
    scheduler: str | None,
) -> None:
    """Run the experiment in a TOML plan. Its records go to results/PLAN, unless --out is given."""
    from rampsvm.batch.own_method import Method
    from rampsvm.batch.plan import read_plan
    from rampsvm.batch.runner import Placement
    from rampsvm.data.ownership import users_files, write_own

    plan = read_plan(path, data)
    methods = [Method.named(text) for text in method_texts]
    if len({method.name for method in methods}) < len(methods):
        raise click.UsageError("two methods have the same name")
    names = [*dict.fromkeys(job.settings.solver for job in plan.jobs), *(m.name for m in methods)]
    if "auto" in names:  # which the tables show as the solver that it chose
        again = [*again, "auto"] if "native" in again else again
        names.append("native")
    if unknown := [name for name in again if name not in names]:
        raise click.UsageError(f"--again {unknown[0]}: that is none of {', '.join(names)}")
    out = out or str(Path("results") / Path(path).stem)
    for reason in plan.skipped:
        say(f"left out some combinations: {reason}")
    code = _run(plan, methods, again, Placement(workers, out, scheduler))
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


def _run(
    plan: "Plan", methods: "Sequence[Method]", again: Sequence[str], placement: "Placement"
) -> int:
    """Only a method's first runs show whether it returns a model for the other solvers too."""
    from rampsvm.batch.own_method import PYOMO_MODEL
    from rampsvm.batch.plan import method_jobs
    from rampsvm.batch.store import read_results

    def run(jobs: "Sequence[Job]") -> int:
        return run_batch(
            [replace(job, again=job.name in again) for job in jobs], placement, "count"
        )

    jobs, for_models = list(plan.jobs), {}
    for method in methods:
        first, for_models[method.name] = method_jobs(plan, method)
        jobs += first
    say(f"{len(jobs)} runs")
    code = run(jobs)
    if code == INTERRUPTED or not any(for_models.values()):
        return code
    records = read_results(str(placement.out))
    builders = {r["method"] for r in records if r["details"].get("returned") == PYOMO_MODEL}
    if further := [job for name in for_models if name in builders for job in for_models[name]]:
        say(f"further runs of your Pyomo models, relaxed or on other solvers: {len(further)}")
        code = max(code, run(further))
    return code
