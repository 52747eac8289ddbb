"""Runs jobs in a process of their own, so that a crash or a hang costs one record.

Each thread keeps one such process. It is spawned and not forked: HiGHS hangs after a fork.
"""

import contextlib
import os
import pickle
import subprocess
import sys
import threading
from collections.abc import Callable
from pathlib import Path
from typing import Any

from rampsvm.batch.jobs import Job, Record

Listen = Callable[[str, Any], bool]
"""Is given each message from a solve, and returns True to stop it."""

GRACE_SECONDS = 15.0
"""How long a solve may overrun its time limit, beyond half of the limit itself."""
_SETUP_SECONDS = 900.0  # for reading a file, or compiling
_THREAD_VARIABLES = ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS")

_local = threading.local()


def run_sandboxed(job: Job, data: bytes, listen: Listen) -> Record:
    sandbox: Sandbox | None = getattr(_local, "sandbox", None)
    if (
        sandbox is None
        or sandbox.process.poll() is not None
        or sandbox.threads != job.settings.threads
    ):
        sandbox = _local.sandbox = Sandbox(job.settings.threads)
    return sandbox.run(job, data, listen)


class Sandbox:
    def __init__(self, threads: int) -> None:
        self.threads, self._timed_out = threads, False
        self._timer: threading.Timer | None = None
        path = [str(Path(__file__).parents[2]), *filter(None, [os.environ.get("PYTHONPATH")])]
        variables = {
            "PYTHONPATH": os.pathsep.join(path),
            **dict.fromkeys(_THREAD_VARIABLES, str(threads)),
        }
        self.process: Any = subprocess.Popen(
            [sys.executable, "-P", "-m", "rampsvm.batch.worker"],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            env=os.environ | variables,
            start_new_session=True,  # Ctrl-C goes to the batch, which passes it on in good order
        )

    def __del__(self) -> None:
        self.close()

    def close(self) -> None:
        self.process.kill()
        with contextlib.suppress(OSError), self.process:
            pass  # leaving the block closes the pipes, and waits

    def run(self, job: Job, data: bytes, listen: Listen) -> Record:
        limit = job.settings.time_limit
        solving = None if limit is None else 1.5 * limit + GRACE_SECONDS
        try:
            self._allow(_SETUP_SECONDS)
            self._send((job, data))
            while (message := pickle.load(self.process.stdout))[0] != "record":
                if message[0] == "read":
                    self._allow(solving)
                elif message[0] == "notice":
                    self._allow(solving and solving + _SETUP_SECONDS)
                if listen(*message):
                    self._send(None)
            return message[1]
        except (EOFError, OSError, pickle.UnpicklingError):
            self.close()
            return job.failure(f"{job.path}: {self._cause_of_death()}")
        finally:
            self._allow(None)

    def _send(self, message: Any) -> None:
        pickle.dump(message, self.process.stdin)
        self.process.stdin.flush()

    def _allow(self, seconds: float | None) -> None:
        """Kill the process after so long, in place of any earlier deadline."""
        if self._timer:
            self._timer.cancel()
        self._timer = (
            None if seconds is None else threading.Timer(min(seconds, 1e9), self._time_out)
        )
        if self._timer:
            self._timer.daemon = True
            self._timer.start()

    def _time_out(self) -> None:
        self._timed_out = True
        self.process.kill()

    def _cause_of_death(self) -> str:
        if self._timed_out:
            return "the solver hung past its time limit, and was killed"
        if self.process.returncode == -9:
            return "the solver was killed, most likely for want of memory"
        return f"the solver crashed with exit code {self.process.returncode}"
