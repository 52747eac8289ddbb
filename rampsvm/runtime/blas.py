"""The number of threads that linear algebra may use, which is one setting for the whole process.

Solves on several threads may overlap. So their requests are counted: the lowest holds, and the
last to leave gives each library the threads that it had.
"""

import functools
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from threadpoolctl import ThreadpoolController

_lock = threading.Lock()
_requests: list[int] = []
_usual: dict[str, int] = {}
"""The threads of each library before the first request, by its path."""


@contextmanager
def blas_threads(count: int) -> Iterator[None]:
    """Threads of our own need a count of 1, since idle BLAS threads spin and take their cores."""
    with _lock:
        _requests.append(count)
        _apply()
    try:
        yield
    finally:
        with _lock:
            _requests.remove(count)
            _apply()


def _apply() -> None:
    for library in _libraries(len(sys.modules)):
        usual = _usual.setdefault(library.filepath, library.num_threads)
        library.set_num_threads(min(_requests, default=usual))
    if not _requests:
        _usual.clear()


@functools.lru_cache(maxsize=1)
def _libraries(_modules: int) -> list[Any]:
    """Looking takes milliseconds, and only an import can have loaded one more."""
    return list(ThreadpoolController().select(user_api="blas").lib_controllers)
