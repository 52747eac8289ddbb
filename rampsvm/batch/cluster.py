"""Runs jobs on a Dask cluster. A file's bytes travel with its job, so no disk need be shared."""

import secrets
import threading
import time
from typing import Any

from rampsvm.batch.jobs import Job, Record
from rampsvm.batch.sandbox import Listen, run_sandboxed
from rampsvm.core.errors import InputError
from rampsvm.runtime import cluster

_POLL_SECONDS = 0.5  # each poll is a message to the scheduler


class Cluster:
    def __init__(self, address: str) -> None:
        try:
            self.client = cluster.connect(address)
        except cluster.Unreachable as error:
            raise InputError(str(error)) from None
        import distributed

        self._stop = distributed.Event(f"rampsvm-stop-{secrets.token_hex(8)}", self.client)

    @property
    def slots(self) -> int:
        """0 if the scheduler is gone, which fails the jobs."""
        return cluster.slots(self.client)

    def run(self, job: Job, data: bytes, listen: Listen) -> Record | None:
        """Dask itself sends the job elsewhere if its worker dies."""
        try:
            future = self.client.submit(_run_remotely, job, data, self._stop.name, pure=False)
            finished = threading.Event()
            future.add_done_callback(lambda _: finished.set())
            while not finished.wait(_POLL_SECONDS):
                if listen("waiting", None):
                    self._stop.set()
            return future.result()
        except Exception as error:
            return job.failure(f"{job.path}: the cluster failed the job: {error!r}")

    def close(self) -> None:
        self.client.close()


def _run_remotely(job: Job, data: bytes, stop_name: str) -> Record | None:
    import distributed

    stop, asked = distributed.Event(stop_name), time.monotonic()

    def listen(_kind: str, _value: Any) -> bool:
        nonlocal asked
        if time.monotonic() < asked + _POLL_SECONDS:
            return False
        asked = time.monotonic()
        return bool(stop.is_set())

    return None if stop.is_set() else run_sandboxed(job, data, listen)
