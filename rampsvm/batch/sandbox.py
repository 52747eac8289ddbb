"""Runs a job in a process of its own, so that a crash or a hang costs one record."""

import functools
import logging
import math
import time
from collections.abc import Callable
from typing import Any

from rampsvm.batch.jobs import Job, Record, run_job
from rampsvm.batch.own_method import IMPORTS
from rampsvm.core.progress import Progress
from rampsvm.core.result import Status
from rampsvm.runtime.child import PARENT, RETURNED, Child, Died
from rampsvm.runtime.clock import CLOCK

Listen = Callable[[str, Any], bool]
"""Is given each message from a solve, and returns True to stop it."""

GRACE_SECONDS = 15.0
"""How long a solve may overrun its time limit, beyond half of the limit itself."""
_SETUP_SECONDS = 900.0  # for reading a file, or compiling
_POLL_SECONDS = 0.1  # how soon Ctrl-C reaches a silent child


def run_sandboxed(job: Job, data: bytes, listen: Listen) -> Record | None:
    """None if the job was stopped before its solve began.

    A user's method gets a fresh process for each run, so that no run can affect another.
    """
    threads, imports = job.settings.threads, dict[str, str]()
    child = Child(threads) if job.method else Child.of_this_thread(threads)

    def note_imports(kind: str, value: Any) -> bool:
        imports.update(value if kind == IMPORTS else {})
        return listen(kind, value)

    try:
        record = _supervise(child, job, data, note_imports)
    finally:
        if job.method:
            child.kill()
    if record and imports:
        record["details"][IMPORTS] = imports
    return record


def _supervise(child: Child, job: Job, data: bytes, listen: Listen) -> Record | None:
    limit = job.settings.time_limit
    solving = math.inf if limit is None else 1.5 * limit + GRACE_SECONDS
    deadline, has_begun, is_busy = time.monotonic() + _SETUP_SECONDS, False, True
    seconds_left = _SETUP_SECONDS  # when the child's clock last stopped, as it does to compile
    try:
        child.start(_work, job, data)
        while time.monotonic() < deadline:
            kind, value = child.receive(_POLL_SECONDS)
            if kind == RETURNED:
                is_busy = False
                return value
            if kind == "read":
                deadline, has_begun = time.monotonic() + solving, True
            elif kind == "clock stopped":
                seconds_left, deadline = deadline - time.monotonic(), deadline + _SETUP_SECONDS
            elif kind == "clock running":
                deadline = time.monotonic() + seconds_left
            if listen(kind, value):
                if not has_begun:
                    return None
                child.ask_to_stop()
        hang = f"{job.path}: {job.subject} hung past its time limit, and was killed"
        return job.failure(hang, Status.TIME_LIMIT, solving) if has_begun else job.failure(hang)
    except Died as death:
        return job.failure(f"{job.path}: {job.subject} {death}")
    finally:
        if is_busy:
            child.kill()


def _work(job: Job, data: bytes) -> Record:
    """The child's side."""

    def progress(now: Progress) -> None:
        if PARENT.wants_to_stop:
            raise KeyboardInterrupt
        PARENT.send("progress", now.without_model())

    _keep_the_parent_informed()
    return run_job(job, data, progress, lambda text: PARENT.send("read", text))


@functools.cache
def _keep_the_parent_informed() -> None:
    CLOCK.tell = lambda stopped: PARENT.send("clock stopped" if stopped else "clock running", None)
    logging.getLogger("rampsvm").addHandler(_Notices())


class _Notices(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        PARENT.send("notice", record.getMessage())
