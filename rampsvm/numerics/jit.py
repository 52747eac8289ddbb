"""How loops are compiled, and where the machine code is cached.

Compiled functions release the GIL and run without Numba's runtime, so they can neither allocate
nor count references: Python hands them all their memory, grouped in named tuples.

Numba's own cache misses an edit to a callee in another file, and would run stale code after an
upgrade. So each module's cache folder is named after a hash of its source and of the sources that
it imports from.
"""

import functools
import hashlib
import logging
import os
import sys
from collections.abc import Callable
from pathlib import Path
from types import ModuleType
from typing import Any, Self, TypeVar, cast, get_type_hints

import numba
import numpy as np
from numba.core import event

from rampsvm.numerics.linking import ONLY_LINKED, WITHOUT_RUNTIME
from rampsvm.runtime.clock import CLOCK

Function = TypeVar("Function", bound=Callable[..., Any])

IS_INTERPRETED = bool(getattr(numba.config, "DISABLE_JIT", False))
_CACHE_LINES = 128  # bytes: processors fetch them in pairs
_REORDERED = {"reassoc", "contract", "nsz"}
_cached: set[Callable[..., Any]] = set()
_folders: set[Path] = set()
"""Where the entry points that are loaded keep their code."""


def entry_point(function: Function) -> Function:
    """Compile as `compiled` does, and let Python call the function.

    The others are for compiled callers only, and become machine code only as parts of these.
    """
    if IS_INTERPRETED:  # compiled arithmetic overflows and divides by 0 in silence
        return np.errstate(all="ignore")(function)
    dispatcher = _compile(function, fastmath=False, callable_from_python=True)
    _folders.add(folder := _cache_folder(function))

    @functools.wraps(function)
    def call(*arguments: Any) -> Any:
        try:
            return dispatcher(*arguments)
        except Exception:  # compiled code raises nothing, so a cache file may be damaged
            damaged = list(folder.glob(f"*/*.{function.__qualname__}-*"))
            if not damaged:
                raise
        for file in damaged:
            file.unlink(missing_ok=True)
        return dispatcher(*arguments)

    return cast(Function, call)


def is_cached(entry: Callable[..., Any]) -> bool:
    """Whether this entry point needs no compiling."""
    if entry not in _cached:
        index = f"*/*.{entry.__qualname__}-*.nbi"
        if not (IS_INTERPRETED or any(_cache_folder(entry).glob(index))):
            return False
        _cached.add(entry)
    return True


def can_cache() -> bool:
    return _is_writable(cache_root())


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
    options |= {"cache": can_cache()} if callable_from_python else ONLY_LINKED
    config: Any = numba.config
    shared = config.CACHE_DIR
    config.CACHE_DIR = str(_cache_folder(function))
    try:
        return numba.njit(**options)(function)
    finally:
        config.CACHE_DIR = shared


def _cache_folder(function: Callable[..., Any]) -> Path:
    return cache_root() / _fingerprint(function.__module__)


@functools.cache
def cache_root() -> Path:
    package = Path(__file__).parents[1]
    if chosen := os.environ.get("NUMBA_CACHE_DIR"):
        return Path(chosen) / "rampsvm"
    inside = package / "__pycache__" / "compiled"
    if package.stat().st_mode & 0o222 and _is_writable(inside):  # root can write anywhere
        return inside
    return Path(os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache")) / "rampsvm"


@functools.cache
def _is_writable(folder: Path) -> bool:
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError:
        return False
    return os.access(folder, os.W_OK)


@functools.cache
def _fingerprint(name: str) -> str:
    module = sys.modules[name]
    digest = hashlib.sha256(Path(str(module.__file__)).read_bytes())
    homes = {
        value.__name__ if isinstance(value, ModuleType) else str(getattr(value, "__module__", ""))
        for value in vars(module).values()
    }
    for home in sorted(homes - {name}):
        if home.startswith("rampsvm."):
            digest.update(_fingerprint(home).encode())
    return digest.hexdigest()[:16]


class _StopTheClock(event.Listener):
    def on_start(self, _: event.Event) -> None:
        CLOCK.pause()

    def on_end(self, _: event.Event) -> None:
        CLOCK.resume()


class _Announce(event.Listener):
    announced = False

    def on_start(self, started: event.Event) -> None:
        if not self.announced and started.data["dispatcher"].__module__.startswith("rampsvm."):
            self.announced = True
            logging.getLogger("rampsvm").warning(
                "rampsvm is building one more of its solvers, for its first use."
                if any(any(folder.glob("*/*.nbi")) for folder in _folders)
                else "rampsvm is compiling its solvers. This takes up to a minute."
            )

    def on_end(self, _: event.Event) -> None:
        """Only the start is news."""


event.register("numba:compiler_lock", _StopTheClock())
event.register("numba:compile", _Announce())
