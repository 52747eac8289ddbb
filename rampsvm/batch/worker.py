"""The process that solves a batch's jobs: ``python -m rampsvm.batch.worker``.

It reads pickled ``(job, data)`` pairs from stdin, and answers each with pickled ``(kind, value)``
messages on stdout, the last of kind ``record``. None on stdin asks it to stop the present solve.
It ends the moment stdin closes, so it never outlives its batch.
"""

import logging
import os
import pickle
import queue
import sys
import threading
from typing import Any

from rampsvm.batch.jobs import run_job
from rampsvm.control import Progress


class _Worker(logging.Handler):
    def __init__(self) -> None:
        super().__init__()
        self.out = os.fdopen(os.dup(sys.stdout.fileno()), "wb")
        os.dup2(sys.stderr.fileno(), sys.stdout.fileno())  # whatever a solver prints is no message
        self.tasks: queue.SimpleQueue[Any] = queue.SimpleQueue()
        self.stopping = False

    def send(self, kind: str, value: Any) -> None:
        try:
            self.out.write(pickle.dumps((kind, value)))
            self.out.flush()
        except OSError:
            os._exit(0)

    def emit(self, record: logging.LogRecord) -> None:
        self.send("notice", record.getMessage())

    def listen(self) -> None:
        try:
            while True:
                task = pickle.load(sys.stdin.buffer)
                self.stopping = task is None
                if task is not None:
                    self.tasks.put(task)
        finally:
            os._exit(0)

    def progress(self, now: Progress) -> None:
        if self.stopping:
            raise KeyboardInterrupt
        self.send("progress", tuple(now))

    def serve(self) -> None:
        logging.getLogger("rampsvm").addHandler(self)
        threading.Thread(target=self.listen, daemon=True).start()
        while True:
            job, data = self.tasks.get()
            self.send(
                "record", run_job(job, data, self.progress, lambda text: self.send("read", text))
            )


if __name__ == "__main__":
    _Worker().serve()
