"""Ignores a library's warnings on this thread alone.

``warnings.catch_warnings`` swaps the whole process's filters. It hides other threads' warnings,
and two threads that overlap leave its filter in place for good.
"""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from typing import Any

_is_quiet = ContextVar("is_quiet", default=False)


class _WhileQuiet(type):
    def __subclasscheck__(cls, _category: type) -> bool:
        return _is_quiet.get()


class _AnyWarningWhileQuiet(Warning, metaclass=_WhileQuiet):
    """A filter for this category does nothing outside `ignoring_warnings`."""


@contextmanager
def ignoring_warnings() -> Iterator[None]:
    filters: Any = warnings.filters
    ours = ("ignore", None, _AnyWarningWhileQuiet, None, 0)
    token = _is_quiet.set(True)
    filters.insert(0, ours)
    try:
        yield
    finally:
        _is_quiet.reset(token)
        with suppress(ValueError):
            filters.remove(ours)
