"""A wall clock and a processor clock, which stand still while code is compiled or loaded."""

import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import UTC, datetime


class _Clock:
    def __init__(self) -> None:
        self._lock = threading.RLock()
        self._pauses = 0
        self._paused_at = 0.0
        self._lost = 0.0
        self._cpu_paused_at = 0.0
        self._cpu_lost = 0.0
        self.tell: Callable[[bool], object] = lambda is_stopped: None
        """Is called whenever the clock stops or goes on."""

    def now(self) -> float:
        with self._lock:
            return (self._paused_at if self._pauses else time.perf_counter()) - self._lost

    def cpu(self) -> float:
        """Of all threads of this process, and of the work that children have done for it."""
        with self._lock:
            return (self._cpu_paused_at if self._pauses else time.process_time()) - self._cpu_lost

    def add_cpu(self, seconds: float) -> None:
        with self._lock:
            self._cpu_lost -= 0.0 if self._pauses else seconds

    def pause(self) -> None:
        with self._lock:
            if not self._pauses:
                self._paused_at, self._cpu_paused_at = time.perf_counter(), time.process_time()
                self.tell(True)
            self._pauses += 1

    def resume(self) -> None:
        with self._lock:
            self._pauses -= 1
            if not self._pauses:
                self._lost += time.perf_counter() - self._paused_at
                self._cpu_lost += time.process_time() - self._cpu_paused_at
                self.tell(False)

    @contextmanager
    def paused(self) -> Iterator[None]:
        self.pause()
        try:
            yield
        finally:
            self.resume()


CLOCK = _Clock()


def timestamp() -> str:
    return datetime.now(UTC).isoformat(timespec="seconds")
