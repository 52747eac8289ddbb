"""How loops are compiled.

Compiled functions release the GIL and run without Numba's runtime, so they can neither allocate
nor count references: Python hands them all their memory, grouped in named tuples.
"""

import functools
from collections.abc import Callable
from typing import Any, Self, TypeVar, cast, get_type_hints

import numba
import numpy as np

from rampsvm.numerics.code_cache import CodeCache
from rampsvm.numerics.linking import ONLY_LINKED, WITHOUT_RUNTIME
from rampsvm.runtime.clock import CLOCK

Function = TypeVar("Function", bound=Callable[..., Any])

IS_INTERPRETED = bool(getattr(numba.config, "DISABLE_JIT", False))
_CACHE_LINES = 128  # bytes: processors fetch them in pairs
_REORDERED = {"reassoc", "contract", "nsz"}


def entry_point(function: Function) -> Function:
    """Compile as `compiled` does, and let Python call the function.

    The others are for compiled callers only, and become machine code only as parts of these.
    """
    if IS_INTERPRETED:  # compiled arithmetic overflows and divides by 0 in silence
        return np.errstate(all="ignore")(function)
    dispatcher: Any = _compile(function, fastmath=False, callable_from_python=True)
    dispatcher._cache = CodeCache(function)
    dispatcher.compile = CLOCK.paused()(dispatcher.compile)  # which loads, or else compiles
    return cast(Function, dispatcher)


def compiled(function: Function) -> Function:
    """Compile with the arithmetic in the order written. Bounds are computed in these."""
    return _compile(function, fastmath=False)


def vectorised(function: Function) -> Function:
    """Compile with sums reordered and products fused, so that loops use vector instructions.

    A bound may call these for its sums: its allowance for rounding holds in any order.
    """
    return _compile(function, fastmath=_REORDERED)


def inlined(function: Function) -> Function:
    """As `vectorised`, and pasted into its callers.

    For hot helpers with few callers: passing a tuple of many arrays costs more than their work.
    """
    return _compile(function, fastmath=_REORDERED, inline=True)


class Record:
    """Named scalars that compiled code can change in place. A subclass only annotates them."""

    @classmethod
    def zeros(cls) -> Self:
        """Amid padding, so that no other thread's state shares its cache lines."""
        layout = _layout(cast(type, cls))
        padding = 1 + _CACHE_LINES // layout.itemsize
        return np.zeros(2 * padding + 1, layout)[padding]


class _Scalars(np.void):  # type: ignore[misc]
    """As ``np.record``, whose attributes take twenty times as long to reach."""

    def __getattr__(self, name: str) -> Any:
        if name not in (self.dtype.names or ()):
            raise AttributeError(name)
        return self[name]

    def __setattr__(self, name: str, value: Any) -> None:
        self[name] = value


@functools.cache
def _layout(kind: type) -> np.dtype:
    fields = get_type_hints(kind)
    if hidden := [name for name in fields if hasattr(np.void, name)]:
        raise ValueError(f"NumPy's own attributes would hide the fields {hidden}")
    return np.dtype((_Scalars, np.dtype(list(fields.items()), align=True)))


def _compile(
    function: Function,
    fastmath: bool | set[str],
    callable_from_python: bool = False,
    inline: bool = False,
) -> Function:
    options: Any = {
        "nogil": True,
        "forceinline": inline,
        "fastmath": fastmath,
        "error_model": "numpy",
    }
    options |= {"no_cfunc_wrapper": True, **WITHOUT_RUNTIME}
    options |= {} if callable_from_python else ONLY_LINKED
    return numba.njit(**options)(function)
