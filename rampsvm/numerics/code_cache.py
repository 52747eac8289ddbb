"""Where machine code is kept from one process to the next.

Numba's own cache misses an edit to a callee in another file, cannot read a folder that it cannot
write, and fails on a full disk. Here a file is named after a hash of all that its code depends on,
and a file that cannot be read or written costs only a compilation.
"""

import functools
import hashlib
import logging
import os
import pickle
import secrets
import sys
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from types import ModuleType
from typing import Any

import numba
from numba.core.caching import NullCache
from numba.core.compiler import CompileResult
from numba.core.serialize import dumps

_CHECKSUM_BYTES = hashlib.sha256().digest_size


class CodeCache(NullCache):
    """Of one entry point. Numba calls `load_overload`, and after a miss `save_overload`."""

    def __init__(self, function: Callable[..., Any]) -> None:
        self.function = function

    def load_overload(self, signature: Any, context: Any) -> Any:
        for folder in folders():
            with suppress(OSError):
                content = (folder / self._file_name(signature, context)).read_bytes()
                checksum, code = content[:_CHECKSUM_BYTES], content[_CHECKSUM_BYTES:]
                if checksum == hashlib.sha256(code).digest():
                    return CompileResult._rebuild(context, *pickle.loads(code))
        _announce()
        return None

    def save_overload(self, signature: Any, result: Any) -> None:
        if (folder := writable_folder()) is None:
            return
        code = dumps(result._reduce())
        scratch = folder / f".{secrets.token_hex(8)}"
        with suppress(OSError):
            try:
                scratch.write_bytes(hashlib.sha256(code).digest() + code)
                scratch.replace(folder / self._file_name(signature, result.target_context))
            finally:
                scratch.unlink(missing_ok=True)

    def _file_name(self, signature: Any, context: Any) -> str:
        processor = context.codegen().magic_tuple()
        return f"{_stem(self.function)}-{_short_hash(f'{signature}{processor}'.encode())}.code"


def is_cached(function: Any) -> bool:
    return bool(function.signatures) or any(
        any(folder.glob(f"{_stem(function)}-*.code")) for folder in folders()
    )


@functools.cache
def folders() -> list[Path]:
    """Code is read from any of these, and written to the first that allows it."""
    if chosen := os.environ.get("NUMBA_CACHE_DIR"):
        return [Path(chosen) / "rampsvm"]
    users = Path(os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache"))
    return [Path(__file__).parents[1] / "__pycache__" / "compiled", users / "rampsvm"]


@functools.cache
def writable_folder() -> Path | None:
    for folder in folders():
        with suppress(OSError):
            folder.mkdir(parents=True, exist_ok=True)
            if os.access(folder, os.W_OK):
                return folder
    return None


@functools.cache
def _announce() -> None:
    has_others = any(any(folder.glob("*.code")) for folder in folders())
    logging.getLogger("rampsvm").warning(
        "rampsvm is building one more of its solvers, for its first use."
        if has_others
        else "rampsvm is compiling its solvers. This takes up to a minute."
    )


def _stem(function: Callable[..., Any]) -> str:
    config: Any = numba.config
    tools = f"{numba.__version__}{sys.version}{config.OPT!r}{config.BOUNDSCHECK}"
    sources = _hash_of_sources(function.__module__)
    return f"{function.__qualname__}-{_short_hash((tools + sources).encode())}"


@functools.cache
def _hash_of_sources(name: str) -> str:
    """Of a module, and of our modules that it imports from."""
    module = sys.modules[name]
    homes = {
        value.__name__ if isinstance(value, ModuleType) else str(getattr(value, "__module__", ""))
        for value in vars(module).values()
    }
    ours = sorted(home for home in homes - {name} if home.startswith("rampsvm."))
    imported = "".join(map(_hash_of_sources, ours)).encode()
    return _short_hash(Path(str(module.__file__)).read_bytes() + imported)


def _short_hash(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()[:16]
