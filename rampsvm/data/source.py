"""Gets a file's bytes within the limits on size, and lists the data files in a folder."""

import gzip
import io
import os
import re
import sys
import zlib
from collections.abc import Iterable
from pathlib import Path

from rampsvm import limits
from rampsvm.errors import InputError

_CHUNK = 1 << 24
_NOT_DATA = re.compile(
    r"^([.~]|(readme|licen[cs]e|copying|notice)(\W|$)|(runs|summary)\.csv$)"
    r"|\.(md|json|jsonl|solu|toml|html|tex|trc|png|svg|pdf|lp|mps|nl|sol|row|col|lock|names)$",
    re.IGNORECASE,
)


def load(path: str) -> bytes:
    """The contents of a file, or of standard input for ``-``, unpacked if it is gzip."""
    try:
        if path == "-":
            data = sys.stdin.buffer.read(limits.FILE_BYTES + 1)
        else:
            limits.check_limit(Path(path).stat().st_size, limits.FILE_BYTES, "bytes in the file")
            with open(path, "rb") as file:  # a pipe has no size beforehand
                data = file.read() if file.seekable() else file.read(limits.FILE_BYTES + 1)
    except OSError as error:
        raise InputError(f"cannot be read: {error.strerror}") from None
    limits.check_limit(len(data), limits.FILE_BYTES, "bytes in the file")
    return _gunzip(data) if data.startswith(b"\x1f\x8b") else data


def is_stream(path: str) -> bool:
    """Whether reading uses the contents up, as with standard input or a pipe."""
    return path == "-" or (os.path.exists(path) and not os.path.isfile(path))


def check_expansion(expanded: int, packed: int) -> None:
    allowed = min(limits.FILE_BYTES, 64_000_000 + limits.EXPANSION * packed)
    limits.check_limit(
        expanded, allowed, "bytes when unpacked", "If that is right, unpack it first."
    )


def _gunzip(data: bytes) -> bytes:
    try:
        size, packed = 0, io.BytesIO(data)
        with gzip.open(packed) as stream:  # measure before keeping any of it
            while chunk := stream.read(_CHUNK):
                size += len(chunk)
                check_expansion(size, packed.tell())
        return gzip.decompress(data)
    except (OSError, EOFError, zlib.error) as error:
        raise InputError(f"is a damaged gzip file: {error}") from None


def decode(data: bytes, encoding: str) -> str:
    """The text, without a byte-order mark and with every line ending as ``\\n``."""
    try:
        return io.TextIOWrapper(io.BytesIO(data), encoding).read().removeprefix("\ufeff")
    except LookupError:
        raise InputError(f"--encoding {encoding}: there is no such text encoding") from None
    except UnicodeError as error:
        raise InputError(
            f"is not {encoding} text ({error}). Name its encoding, as in --encoding cp1252 or "
            "--encoding utf-16"
        ) from None


def expand(paths: Iterable[str]) -> list[str]:
    """The paths, each folder replaced by the data files in it."""
    files: list[str] = []
    for path in paths:
        if not Path(path).is_dir():
            files.append(path)
            continue
        inside = [f for f in sorted(Path(path).iterdir()) if f.is_file()]
        found = [str(Path(path) / f.name) for f in inside if not _NOT_DATA.search(f.name)]
        if not found:
            raise InputError(f"{path}: the folder holds no data files")
        files += found
    return list(dict.fromkeys(files))
