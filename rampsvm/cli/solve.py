"""``rampsvm solve``."""

import json
from collections import Counter
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from rampsvm.cli import options
from rampsvm.cli.display import LiveLine, number, print_table, say

if TYPE_CHECKING:
    from rampsvm.batch.jobs import Job, Record
    from rampsvm.control import Progress


@click.command()
@click.argument("paths", nargs=-1, required=True, metavar="PATH...")
@click.option("-C", "costs", multiple=True, default=[1.0], help="Weight of the loss; repeatable.")
@options.problem_options
@options.settings_options
@click.option("--start", metavar="MODEL", help="JSON with w and b to start from, such as a record.")
@options.reading_options
@click.option("--diagnostics", is_flag=True, help="Add support vectors, KKT residuals and bounds.")
@click.option("--json", "as_json", is_flag=True, help="Print one JSON record a line, not a table.")
def solve(
    paths: tuple[str, ...],
    costs: tuple[float, ...],
    start: str | None,
    diagnostics: bool,
    as_json: bool,
    **given: Any,
) -> None:
    """Solve files or folders of instances, exactly as they are, and prove the optima.

    Exits with 0 if every file got an answer, 1 if one failed, 2 on wrong usage and 130 on Ctrl-C.
    """
    from rampsvm.batch.jobs import Job, run_job
    from rampsvm.data import source
    from rampsvm.dispatch import check_request

    reading, settings = options.take_reading(given), options.take_settings(given)
    with options.as_usage():
        for C in costs:
            check_request({**given, "C": C}, settings)
        first = None if start is None else _read_start(start)
        files = source.expand(paths)
    jobs = [
        Job(path, reading, {**given, "C": C}, settings, first, diagnostics)
        for path in files
        for C in costs
    ]
    piped = source.load("-") if "-" in files else None
    with Listener(len(jobs), as_json) as listener:
        for job in jobs:
            listener.begin(job)
            data = piped if job.path == "-" else None
            listener.finish(run_job(job, data, listener.progress, listener.announce))
            if listener.statuses["interrupted"]:
                break
    listener.exit()


def _read_start(path: str) -> tuple[list[float], float]:
    from rampsvm.data import source
    from rampsvm.data.reader import blaming
    from rampsvm.errors import InputError

    with blaming(path):
        try:
            model = json.loads(source.load(path))
            return [float(value) for value in model["w"]], float(model["b"])
        except (json.JSONDecodeError, UnicodeError, KeyError, TypeError):
            raise InputError('a start must be one JSON object with "w" and "b"') from None


class Listener(LiveLine):
    """Shows a batch as it runs, and its table at the end."""

    def __init__(self, total: int, as_json: bool) -> None:
        super().__init__(total)
        self.as_json = as_json
        self.statuses: Counter[str] = Counter()
        self._rows: list[dict[str, str]] = []
        self._diagnoses: list[dict[str, str]] = []
        self._path = self._announced = ""

    def begin(self, job: "Job") -> None:
        self._path = job.path
        self.update(Path(job.path).name)

    def announce(self, decided: str, path: str | None = None) -> None:
        if (line := f"{path or self._path}: {decided}") != self._announced:
            self._announced = line
            say(line)

    def progress(self, now: "Progress") -> None:
        self.update(
            f"{Path(self._path).name}  incumbent {number(now.objective, '.6g')}  "
            f"bound {now.bound:.6g}  gap {number(now.gap, '.2%')}  {now.nodes:,} nodes  "
            f"{now.seconds:.0f} s"
        )

    def finish(self, record: "Record") -> None:
        self.statuses[record["status"]] += 1
        self.update(advance=1)
        name = record["instance"]
        if record["status"] == "error":
            say(f"Error: {record['message']}")
        else:
            self.announce(record["decided"], name)
            for remark in filter(None, [record["message"], *record["warnings"]]):
                say(f"Warning: {name}, C = {record['C']:g}: {remark}")
        if self.as_json:
            print(json.dumps(record), flush=True)
        else:
            self._rows.append(_table_row(record))
            if "diagnostics" in record:
                self._diagnoses.append(_diagnostics_row(record))

    def __exit__(self, *error: object) -> None:
        super().__exit__(*error)
        if self._rows:
            print_table(self._rows, left=("instance", "status"))
        if len(self._rows) > 1:
            click.echo(", ".join(f"{count} {status}" for status, count in self.statuses.items()))
        if self._diagnoses:
            click.echo()
            print_table(self._diagnoses, left=("instance",))

    def exit(self) -> None:
        code = 130 if self.statuses["interrupted"] else int(self.statuses["error"] > 0)
        click.get_current_context().exit(code)


def _table_row(record: "Record") -> dict[str, str]:
    return {
        "instance": record["instance"],
        "n": number(record["n"], "d"),
        "d": number(record["d"], "d"),
        "C": number(record["C"], "g"),
        "status": record["status"],
        "objective": number(record["objective"]),
        "bound": number(record["bound"]),
        "gap": number(record["gap"], ".3%"),
        "outliers": str(len(record["outliers"])),
        "nodes": str(record["nodes"]),
        "seconds": number(record["seconds"], ".3f"),
    }


def _diagnostics_row(record: "Record") -> dict[str, str]:
    found = record["diagnostics"]
    return {
        "instance": record["instance"],
        "C": number(record["C"], "g"),
        "free SVs": str(len(found["free_support"])),
        "bounded SVs": str(len(found["bounded_support"])),
        "margin": number(found["margin"], ".4g"),
        "error bound": number(found["error_bound"], ".4g"),
        "VC bound": number(found["vc_bound"], "d"),
        "KKT residual": number(found["kkt"] and max(found["kkt"].values()), ".1e"),
    }
