"""One solve of one file. Whatever goes wrong with it becomes an ``error`` record."""

import hashlib
import json
import sys
from collections.abc import Callable, Mapping
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from typing import Any

from rampsvm.api import dispatch
from rampsvm.api.choice import choose_solver, for_any_rows, tiny_problem
from rampsvm.api.diagnostics import diagnose
from rampsvm.api.reading import problem_of
from rampsvm.api.sensitivity import find_regrets
from rampsvm.batch.held_out import HeldOut, accuracy
from rampsvm.batch.own_method import Method, run_method
from rampsvm.core.errors import InputError
from rampsvm.core.options import LOSS, LOSSES, PROBLEM_OPTIONS, VARIANT_KEYWORDS, C
from rampsvm.core.problem import Problem
from rampsvm.core.progress import Progress
from rampsvm.core.records import plain
from rampsvm.core.result import Result, Status
from rampsvm.core.settings import Settings, Trait, settings_with
from rampsvm.data.dataset import Dataset, assign_roles
from rampsvm.data.reader import naming_file, parse
from rampsvm.data.table import ReadOptions
from rampsvm.runtime.clock import timestamp
from rampsvm.solvers.search.checkpoint import place_of

Record = dict[str, Any]


_NO_TRACES: dict[str, Any] = {"log": False, **dict.fromkeys(settings_with(Trait.NAMES_A_PLACE))}
PROBLEM_DEFAULTS = {
    **{name: option.default for name, option in PROBLEM_OPTIONS.items()},
    **dict.fromkeys(VARIANT_KEYWORDS),
}
_DEFAULTS = plain(
    {**PROBLEM_DEFAULTS, **asdict(ReadOptions()), **asdict(Settings()), "diagnostics": False}
)


@dataclass(frozen=True)
class Job:
    path: str
    reading: ReadOptions = field(default_factory=ReadOptions)
    options: Mapping[str, Any] = field(default_factory=dict)
    """Keywords of `Problem`."""
    settings: Settings = field(default_factory=Settings)
    start: tuple[Any, float] | None = None
    diagnostics: bool = False
    is_timed: bool = False
    """Whether it is a benchmark's. A tiny problem is then solved first, to warm up."""
    again: bool = False
    """Whether to run it even if it has a record."""
    among_others: bool = False
    """Whether other jobs share its checkpoint folder."""
    sensitivity: bool = False
    method: Method | None = None
    """A user's function, which takes the place of the solver."""
    held_out: tuple[HeldOut, ...] = ()

    @property
    def attachments(self) -> str | None:
        """A hash of its method's file and its held-out files. If they change, it runs again."""
        files = [(each.role, each.data) for each in self.held_out]
        files += [(self.method.function, self.method.code)] if self.method else []
        digests = [role + hashlib.sha256(data).hexdigest() for role, data in files]
        return hashlib.sha256("".join(digests).encode()).hexdigest()[:20] if files else None

    def key(self) -> str:
        """A hash of all that is asked, but for the file.

        Defaults are left out, so that the key survives a release that adds an option.
        """
        asked = {**asdict(self.reading), **asdict(self.settings), **self.options}
        asked |= {
            "ignore": [name.strip() for each in self.reading.ignore for name in each.split(",")],
            "start": self.start,
            "diagnostics": self.diagnostics,
            "sensitivity": self.sensitivity or None,
            "method": self.method and self.method.name,
            "log": False,
            "scheduler": None,
        }
        changed = {
            name: float(min(value, sys.float_info.max)) if isinstance(value, int) else value
            for name, value in plain(asked).items()
            if value != _DEFAULTS.get(name)
        }
        return hashlib.sha256(json.dumps(changed, sort_keys=True).encode()).hexdigest()[:20]

    def placed(self, among_others: bool) -> "Job":
        """With folders that mean the same in any process."""
        given = {name: getattr(self.settings, name) for name in ("proof", "checkpoint")}
        folders: dict[str, Any] = {k: Path(v).absolute() for k, v in given.items() if v is not None}
        return replace(self, settings=replace(self.settings, **folders), among_others=among_others)

    def named_as_given(self, record: Record) -> Record:
        """The record of its `placed` form, without this machine's absolute folders."""
        folders = {name: getattr(self.settings, name) for name in ("proof", "checkpoint")}
        record = record | {"settings": record["settings"] | folders}
        if record["proof"] is not None:
            record["proof"] = str(Path(folders["proof"]) / Path(record["proof"]).name)
        return record

    @property
    def name(self) -> str:
        return self.method.name if self.method else self.settings.solver

    @property
    def subject(self) -> str:
        return f"the method {self.method.name}" if self.method else "the solver"

    def failure(self, message: str, status: Status = Status.ERROR, seconds: float = 0.0) -> Record:
        """The record of a run that gave no result."""
        result = Result(
            loss=self.options.get("loss", LOSS),
            C=float(self.options.get("C", C)),
            solver=self.name,
            status=status,
            seconds=seconds,
            message=message,
            problem=dict(self.options),
            settings=asdict(self.settings),
            timestamp=timestamp(),
        )
        return self.record(result)

    def record(self, result: Result, decided: str | None = None) -> Record:
        """The result, with what it takes to read the file the same way again."""
        reading = {**asdict(self.reading), "class_weight": self.options.get("class_weight")}
        record = result.to_record(self.path) | {"reading": plain(reading), "decided": decided}
        if self.is_timed:
            record["timed"] = True
        if self.method:
            record["method"] = self.method.name
        if self.attachments:
            record["attachments"] = self.attachments
        return record


_latest: dict[tuple[Any, ...], Dataset] = {}
_warm: set[str] = set()


def load_problem(job: Job, data: bytes) -> tuple[Problem, Dataset]:
    """The latest dataset is kept, since a file is often solved at several C."""
    regression = LOSSES[job.options.get("loss", LOSS)].regression
    key = (hashlib.sha256(data).digest(), job.reading, regression, job.path)
    if (dataset := _latest.get(key)) is None:
        _latest.clear()
        table = parse(data, job.reading, job.path)
        dataset = _latest[key] = assign_roles(table, job.reading, regression).without_dates()
    return problem_of(dataset, job.options), dataset


def _warm_up(job: Job) -> None:
    """A method is never given a problem that its user did not ask for, so our solver stands in."""
    if job.key() not in _warm:
        _warm.add(job.key())
        settings = Settings() if job.method else replace(for_any_rows(job.settings), **_NO_TRACES)
        dispatch.run(tiny_problem(job.options), settings)


def run_job(
    job: Job, data: bytes, progress: Callable[[Progress], None], announce: Callable[[str], object]
) -> Record:
    """`data` is the file's contents. `announce` is told how they were read, before the solve."""
    try:
        with naming_file(job.path):
            if job.is_timed:
                _warm_up(job)
            problem, dataset = load_problem(job, data)
            (job.method or choose_solver(problem, job.settings)).load()  # before the announcement
            announce(decided := "" if dataset.is_routine else dataset.describe(problem.classes))
            result = _solve(job, problem, progress)
            record = job.record(result, decided)
            for files in job.held_out:
                score = accuracy(files, job.reading, dataset, problem, result)
                record[f"{files.role}_accuracy"] = score
                record[f"{files.role}_hash"] = hashlib.sha256(files.data).hexdigest()[:20]
            if job.diagnostics and result.b is not None:
                record["diagnostics"] = diagnose(problem, result).to_record()
            if job.sensitivity and result.b is not None and result.status != Status.INTERRUPTED:
                announce("")  # it has the time limit once more
                _add_regrets(record, job, problem, result, progress)
            return record
    except InputError as error:
        return job.failure(str(error))
    except MemoryError:
        return job.failure(f"{job.path}: out of memory")
    except Exception as error:
        return job.failure(f"{job.path}: internal error, {error!r}. Please report it")


def _solve(job: Job, problem: Problem, progress: Callable[[Progress], None]) -> Result:
    settings = job.settings
    if job.method:
        return run_method(job.method, problem, settings, progress)
    if settings.checkpoint is not None:
        settings = replace(settings, checkpoint=str(place_of(problem, settings, job.among_others)))
    return dispatch.run(problem, settings, job.start, progress)


def _add_regrets(
    record: Record, job: Job, problem: Problem, result: Result, progress: Callable[[Progress], None]
) -> None:
    """The solve's record is kept, whatever becomes of them."""
    try:
        regrets = find_regrets(problem, result, job.settings, progress=progress)
    except InputError as error:
        record["warnings"].append(str(error))
    except KeyboardInterrupt:
        record["status"] = Status.INTERRUPTED.value  # so that the job is run again
    else:
        record["sensitivity"] = regrets.to_record()
        record["warnings"] += regrets.remarks
