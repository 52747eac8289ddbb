"""One run at a time in a folder."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from filelock import FileLock, Timeout

from rampsvm.core.errors import InputError


@contextmanager
def holding(lock_file: Path, what: str) -> Iterator[None]:
    """The system frees the lock when this process ends, if the file system has ``flock``."""
    lock = FileLock(lock_file, blocking=False, thread_local=False)
    try:
        lock_file.parent.mkdir(parents=True, exist_ok=True)
        lock.acquire()
    except Timeout:
        raise InputError(f"another run is using {what}. If none is, remove {lock_file}") from None
    except OSError as error:
        raise InputError(f"cannot write in {what}: {error.strerror}") from None
    try:
        yield
    finally:
        lock.release()
