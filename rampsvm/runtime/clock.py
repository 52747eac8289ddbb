"""A wall clock that stands still while code is compiled or loaded."""

import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager


class _Clock:
    def __init__(self) -> None:
        self._lock = threading.RLock()
        self._pauses = 0
        self._paused_at = 0.0
        self._lost = 0.0

    def now(self) -> float:
        with self._lock:
            return (self._paused_at if self._pauses else time.perf_counter()) - self._lost

    def pause(self) -> None:
        with self._lock:
            if not self._pauses:
                self._paused_at = time.perf_counter()
            self._pauses += 1

    def resume(self) -> None:
        with self._lock:
            self._pauses -= 1
            if not self._pauses:
                self._lost += time.perf_counter() - self._paused_at

    @contextmanager
    def paused(self) -> Iterator[None]:
        self.pause()
        try:
            yield
        finally:
            self.resume()


CLOCK = _Clock()
