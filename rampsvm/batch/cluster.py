"""Runs jobs on a Dask cluster. A file's bytes travel with its job, so no disk need be shared."""

import logging
import secrets
import tempfile
import threading
import time
from dataclasses import replace
from pathlib import Path
from typing import Any

from rampsvm.batch.jobs import Job, Record
from rampsvm.batch.sandbox import Listen, run_sandboxed
from rampsvm.core.errors import InputError
from rampsvm.data.output import replacing
from rampsvm.runtime import cluster

_POLL_SECONDS = 0.5  # each poll is a message to the scheduler


class Cluster:
    def __init__(self, address: str) -> None:
        self.address, self._is_abandoned = address, False
        try:
            self.client = cluster.connect(address)
        except cluster.Unreachable as error:
            raise InputError(str(error)) from None
        import distributed

        for name in ("distributed", "distributed.client"):  # we say what failed, with no traceback
            logging.getLogger(name).setLevel(logging.CRITICAL)
        self._stop = distributed.Event(f"rampsvm-stop-{secrets.token_hex(8)}", self.client)

    @property
    def slots(self) -> int:
        """0 if the scheduler is gone."""
        return cluster.slots(self.client)

    def run(self, job: Job, data: bytes, listen: Listen) -> Record | None:
        """Dask itself sends the job elsewhere if its worker dies."""
        try:
            future = self.client.submit(_run_remotely, job, data, self._stop.name, pure=False)
            if not self._wait(future, listen):
                return None
            record, proof = future.result()
        except Exception as error:
            if cluster.is_lost(self.client):
                raise InputError(
                    f"lost the Dask scheduler at {self.address}. Finished records are kept, and "
                    "with --out the same command goes on from them"
                ) from None
            return job.failure(f"{job.path}: the cluster failed the job: {error!r}")
        return _with_proof(job, record, proof) if proof else record

    def _wait(self, future: Any, listen: Listen) -> bool:
        """False if the answer is no longer wanted, or was asked to stop and cannot come."""
        finished = threading.Event()
        future.add_done_callback(lambda _: finished.set())
        while not finished.wait(_POLL_SECONDS):
            if self._is_abandoned:
                return False
            if cluster.is_lost(self.client):
                raise ConnectionError
            if listen("waiting", None):
                self._stop.set()
                if not self.slots:
                    return False
        return True

    def abandon(self) -> None:
        self._is_abandoned = True

    def close(self) -> None:
        self.client.close()


def _with_proof(job: Job, record: Record, proof: bytes) -> Record:
    folder = Path(str(job.settings.proof))
    try:
        folder.mkdir(parents=True, exist_ok=True)
        with replacing(folder / Path(record["proof"]).name) as scratch:
            scratch.write_bytes(proof)
    except (OSError, InputError) as error:
        warning = f"no proof was written, and the model is kept: {error}"
        return record | {"proof": None, "warnings": [*record["warnings"], warning]}
    return record


def _run_remotely(job: Job, data: bytes, stop_name: str) -> tuple[Record | None, bytes | None]:
    """The record, and the contents of any proof file."""
    import distributed

    stop, asked = distributed.Event(stop_name), time.monotonic()

    def listen(_kind: str, _value: Any) -> bool:
        nonlocal asked
        if time.monotonic() < asked + _POLL_SECONDS:
            return False
        asked = time.monotonic()
        return bool(stop.is_set())

    if stop.is_set():
        return None, None
    with tempfile.TemporaryDirectory() as folder:
        if job.settings.proof is not None:
            job = replace(job, settings=replace(job.settings, proof=folder))
        record = run_sandboxed(job, data, listen)
        return record, Path(record["proof"]).read_bytes() if record and record["proof"] else None
