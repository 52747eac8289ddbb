"""The number of threads that NumPy's linear algebra may use."""

import functools
from contextlib import AbstractContextManager
from typing import Any

from threadpoolctl import ThreadpoolController


def blas_threads(count: int) -> AbstractContextManager[Any]:
    """Threads of our own need a count of 1, since idle BLAS threads spin and take their cores."""
    limiter: AbstractContextManager[Any] = _pools().limit(limits=count)
    return limiter


@functools.cache
def _pools() -> ThreadpoolController:
    return ThreadpoolController()
