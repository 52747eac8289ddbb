"""What `solve` and `bench` share: running a batch, and showing it."""

import json
import threading
from collections import Counter
from collections.abc import Sequence
from contextlib import closing
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from rampsvm.cli.display import LiveLine, print_table, say
from rampsvm.cli.flags import flag, together
from rampsvm.data.printing import shown

if TYPE_CHECKING:
    from rampsvm.batch.jobs import Job, Record
    from rampsvm.batch.runner import Finished, Placement

INTERRUPTED = 130  # the exit code

placement_options = together(
    click.option("--jobs", "workers", default=1, help="Solves at once; 0 for one a core."),
    click.option("--out", metavar="DIR", help="Keep the records here; run again to resume."),
    flag("scheduler"),
)


def run_batch(
    jobs: "Sequence[Job]", placement: "Placement", show: str, warnings: Sequence[str] = ()
) -> int:
    """Show the records as ``json``, a ``table`` or a ``count``. Returns the exit code.

    `warnings` hold for all jobs, and are given once.
    """
    from rampsvm.batch.runner import Batch, local_workers

    workers = local_workers(placement.workers, max(job.settings.threads for job in jobs))
    if workers < placement.workers and placement.scheduler is None:
        say(f"running {workers} jobs at once, which is all that the cores can take")
    if any(job.settings.proof for job in jobs):
        say("a proof holds the whole data set, so share it only as you would the data")
    for warning in warnings:
        say(f"Warning: {warning}")
    with _Display(len(jobs), show, warnings) as display:
        batch = Batch(jobs, placement, display.watch)
        with closing(iter(batch)) as outcomes:
            for finished in outcomes:
                display.finish(finished)
    return INTERRUPTED if batch.interrupted else int(display.statuses["error"] > 0)


class _Display(LiveLine):
    def __init__(self, total: int, show: str, warned: Sequence[str]) -> None:
        super().__init__(total)
        self.show, self.total, self._warned = show, total, warned
        self.statuses: Counter[str] = Counter()
        self._resumed, self._compiling = 0, False
        self._rows: dict[int, dict[str, str]] = {}
        self._diagnoses: dict[int, dict[str, str]] = {}
        self._regrets: dict[int, list[dict[str, str]]] = {}
        self._said: set[int] = set()
        self._mutex = threading.Lock()

    def _say_once(self, line: str) -> None:
        with self._mutex:
            if hash(line) not in self._said:
                self._said.add(hash(line))
                say(line)

    def watch(self, job: "Job", kind: str, value: Any) -> None:
        name = Path(job.path).name
        if kind == "notice":
            if not self._compiling:  # each worker tells of its own compiling
                self._compiling = True
                say(value)
        elif kind == "read":
            self.update(name)
            if self.show != "count" and value:
                self._say_once(f"{job.path}: {value}")
        elif kind == "progress":
            self.update(
                f"{name}  incumbent {shown(value.objective, pattern='.6g')}  "
                f"bound {value.bound:.6g}  gap {shown(value.gap, pattern='.2%')}  "
                f"{value.nodes:,} nodes  {value.seconds:.0f} s"
            )

    def finish(self, finished: "Finished") -> None:
        place, record, resumed = finished
        self.statuses[record["status"]] += 1
        self._resumed += resumed
        self.update(advance=1)
        name = record["instance"]
        if record["status"] == "error":
            self._say_once(f"Error: {record['message']}")
        elif record["data_hash"] is None and not resumed:  # it hung
            self._say_once(f"Warning: {record['message']}")
        elif self.show != "count" and not resumed:
            if record["decided"]:
                self._say_once(f"{name}: {record['decided']}")
            for remark in (record["message"], *record["warnings"]):
                if remark and remark not in self._warned:
                    say(f"Warning: {name}, C = {record['C']:g}: {remark}")
        if self.show == "json":
            print(json.dumps(record), flush=True)
        elif self.show == "table":
            self._rows[place] = _table_row(record)
            if "diagnostics" in record:
                self._diagnoses[place] = _diagnostics_row(record)
            if "sensitivity" in record:
                self._regrets[place] = _regret_rows(record)

    def __exit__(self, *error: object) -> None:
        super().__exit__(*error)
        for rows in filter(None, (self._rows, self._diagnoses)):
            print_table([rows[place] for place in sorted(rows)], left=("instance", "status"))
        if regrets := [row for place in sorted(self._regrets) for row in self._regrets[place]]:
            print_table(regrets, left=("instance", "status"))
        if self._regrets:
            say("rows count from 0. Every row that is not listed is an inlier of every optimum")
        counts = [f"{count} {status}" for status, count in self.statuses.items()]
        if left := self.total - self.statuses.total():
            counts.append(f"{left} not started")
        if self.statuses and (self.total > 1 or self._resumed):
            earlier = f" ({self._resumed} from an earlier run)" if self._resumed else ""
            say(", ".join(counts) + earlier)


def _table_row(record: "Record") -> dict[str, str]:
    return {
        "instance": record["instance"],
        "n": shown(record["n"], pattern="d"),
        "d": shown(record["d"], pattern="d"),
        "C": shown(record["C"], pattern="g"),
        "status": record["status"],
        "objective": shown(record["objective"], pattern=".7g"),
        "bound": shown(record["bound"], pattern=".7g"),
        "gap": shown(record["gap"], pattern=".3%"),
        "outliers": str(len(record["outliers"])),
        "nodes": str(record["nodes"]),
        "seconds": shown(record["seconds"], pattern=".3f"),
    }


def _diagnostics_row(record: "Record") -> dict[str, str]:
    found = record["diagnostics"]
    return {
        "instance": record["instance"],
        "C": shown(record["C"], pattern="g"),
        "free SVs": str(len(found["free_support"])),
        "bounded SVs": str(len(found["bounded_support"])),
        "margin": shown(found["margin"], pattern=".4g"),
        "error bound": shown(found["error_bound"], pattern=".4g"),
        "VC bound": shown(found["vc_bound"], pattern="d"),
        "KKT residual": shown(found["kkt"] and max(found["kkt"].values()), pattern=".1e"),
    }


def _regret_rows(record: "Record") -> list[dict[str, str]]:
    """The outliers, and any other row that is not proved to be an inlier of every optimum."""
    found = record["sensitivity"]
    names = ("row", "outlier", "regret_lower", "regret_upper")
    rows = []
    for row, is_outlier, lower, upper in zip(*(found[name] for name in names), strict=True):
        if not is_outlier and lower != 0:
            continue
        certainty = "proved" if lower != 0 else "tied" if row in found["tied_rows"] else "unsettled"
        rows.append(
            {
                "instance": record["instance"],
                "C": shown(record["C"], pattern="g"),
                "row": str(row),
                "status": f"{'outlier' if is_outlier else 'inlier'}, {certainty}",
                "regret from": shown(lower, pattern=".4g"),
                "to": shown(upper, pattern=".4g"),
            }
        )
    return rows
