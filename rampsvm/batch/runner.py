"""Runs many jobs. Threads each see one job at a time through to the disk.

The threads only wait: the solving is done in their sandboxes, or on a cluster.
"""

import functools
import hashlib
import itertools
import threading
from collections.abc import Callable, Generator, Iterator, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from contextlib import AbstractContextManager, ExitStack, nullcontext
from dataclasses import dataclass
from typing import Any, NamedTuple

from rampsvm.batch.jobs import Job, Record, run_job
from rampsvm.batch.sandbox import Listen, run_sandboxed
from rampsvm.batch.store import Store
from rampsvm.core.errors import InputError
from rampsvm.core.progress import Progress
from rampsvm.data import source
from rampsvm.data.reader import naming_file
from rampsvm.runtime.interrupts import catching_interrupts
from rampsvm.solvers.search.checkpoint import locked

_POLL_SECONDS = 0.5  # how soon a worker that joins a cluster gets a job


@dataclass(frozen=True)
class Placement:
    workers: int = 1
    """At most so many solves at once; 0 for as many as there are cores."""
    out: str | None = None
    scheduler: str | None = None


class Finished(NamedTuple):
    number: int
    """The job's place in the batch."""
    record: Record
    resumed: bool


def local_workers(wanted: int, threads: int) -> int:
    """No more than the cores can run."""
    if wanted == 1:
        return 1
    from joblib import cpu_count

    most = max(1, cpu_count() // threads)
    return min(wanted, most) if wanted > 0 else most


class Batch:
    """Iterate to run it. `watch` is given each running job and each message from it."""

    def __init__(
        self, jobs: Sequence[Job], placement: Placement, watch: Callable[[Job, str, Any], None]
    ) -> None:
        self.jobs, self.placement, self.watch = jobs, placement, watch
        self.interrupted = False
        self._abandoned = False
        self._paths = {job.path for job in jobs}
        self._piped = functools.cache(source.load)
        self._reading = threading.Lock()
        self._turns: dict[tuple[str, str], threading.Lock] = {}
        self._store: Store | None = None
        self._execute: Callable[[Job, bytes, Listen], Record | None] = run_sandboxed

    def __iter__(self) -> Generator[Finished, None, None]:
        placement = self.placement
        workers = local_workers(placement.workers, max(job.settings.threads for job in self.jobs))
        cluster = None
        with ExitStack() as stack:
            if placement.out is not None:
                self._store = Store(placement.out)
                stack.callback(self._store.close)
            for folder in {job.settings.checkpoint for job in self.jobs} - {None}:
                stack.enter_context(locked(str(folder), by_many=True))
            if placement.scheduler is not None:
                from rampsvm.batch.cluster import Cluster

                cluster = Cluster(placement.scheduler)
                stack.callback(cluster.close)
                self._execute = cluster.run
            elif len(self.jobs) == 1 and placement.out is None and not self.jobs[0].method:
                self._execute = _run_here  # no other record is at stake, so spare a second start
            stack.enter_context(
                catching_interrupts(self, any(job.settings.checkpoint for job in self.jobs))
            )
            if cluster is None and min(workers, len(self.jobs)) == 1:
                outcomes: Iterator[Finished | None] = map(self._see_through, range(len(self.jobs)))
            else:
                pool = stack.enter_context(ThreadPoolExecutor(len(self.jobs)))
                outcomes = self._in_threads(
                    pool,
                    lambda: max(2 * cluster.slots, placement.workers, 1) if cluster else workers,
                )
            stack.callback(setattr, self, "_abandoned", True)  # which lets the threads end
            if cluster:
                stack.callback(cluster.abandon)
            yield from filter(None, outcomes)

    def _in_threads(
        self, pool: ThreadPoolExecutor, capacity: Callable[[], int]
    ) -> Iterator[Finished | None]:
        """Keep `capacity` jobs going. It is asked again and again, since a cluster may grow."""
        waiting, running = iter(range(len(self.jobs))), set[Future[Finished | None]]()
        while True:
            for number in itertools.islice(waiting, max(capacity() - len(running), 0)):
                running.add(pool.submit(self._see_through, number))
            if not running:
                return
            done, running = wait(running, _POLL_SECONDS, FIRST_COMPLETED)
            yield from (future.result() for future in done)

    def _see_through(self, number: int) -> Finished | None:
        job = self.jobs[number]
        if self.interrupted or self._abandoned:
            return None

        def listen(kind: str, value: Any) -> bool:
            self.watch(job, kind, value)
            return self.interrupted or self._abandoned

        keys, record = {"job": job.key(), "file_hash": ""}, None
        try:
            data = self._load(job.path)
        except InputError as error:
            record = job.failure(str(error))
        else:
            keys["file_hash"] = hashlib.sha256(data).hexdigest()
            if self._store and (done := self._store.claim(keys["file_hash"], job, self._paths)):
                return Finished(number, done | {"instance": job.path}, True)
            with self._turn(job, keys["file_hash"]):
                record = self._execute(job.placed(len(self.jobs) > 1), data, listen)
        if record is None or self._abandoned:
            return None
        record = job.named_as_given(record) | keys
        if self._store:
            self._store.append(record)
        return Finished(number, record, False)

    def _turn(self, job: Job, file_hash: str) -> AbstractContextManager[Any]:
        """Equal files share a checkpoint, so their jobs take turns."""
        if job.settings.checkpoint is None:
            return nullcontext()
        return self._turns.setdefault((file_hash, job.key()), threading.Lock())

    def _load(self, path: str) -> bytes:
        with naming_file(path):
            if not source.is_stream(path):
                return source.load(path)
            with self._reading:  # a stream can be read only once
                return self._piped(path)


def _run_here(job: Job, data: bytes, listen: Listen) -> Record:
    def progress(now: Progress) -> None:
        if listen("progress", now.without_model()):
            raise KeyboardInterrupt

    return run_job(job, data, progress, lambda text: listen("read", text))
