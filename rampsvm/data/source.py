"""Gets a file's bytes within the limits on size, and lists the data files in a folder."""

import bz2
import gzip
import io
import lzma
import os
import re
import sys
import zlib
from collections.abc import Callable, Iterable
from pathlib import Path, PurePath
from typing import Any

from rampsvm.core import limits
from rampsvm.core.errors import InputError, check_limit
from rampsvm.data.ownership import written_in

_CHUNK = 1 << 24  # unpacked at a time, and so the most by which a limit is passed
_NOT_DATA = re.compile(
    r"^([.~]|(readme|licen[cs]e|copying|notice)(\W|$)|results\.jsonl$|checkpoint\.npz$)"
    r"|^[0-9a-f]{16}\.jsonl\.gz$"  # a proof
    r"|\.(md|json|solu|toml|html|tex|trc|png|svg|pdf|lp|mps|nl|sol|mst|row|col|lock|names)$",
    re.IGNORECASE,
)
REPORT_TABLES = ("summary", "comparison", "setups", "left-out", "runs", "accuracy")


def _open_zstandard(file: io.BytesIO) -> Any:
    import pyarrow

    return pyarrow.input_stream(file, compression="zstd")


_OPENERS: dict[str, Callable[..., Any]] = {
    ".bz2": bz2.open,
    ".xz": lzma.open,
    ".lzma": lzma.open,
    ".zst": _open_zstandard,
}


def load(path: str) -> bytes:
    """The contents of a file, or of standard input for ``-``, unpacked if it is compressed."""
    try:
        if path == "-":
            data = sys.stdin.buffer.read(limits.FILE_BYTES + 1)
        else:
            check_limit(Path(path).stat().st_size, limits.FILE_BYTES, "bytes in the file")
            with open(path, "rb") as file:  # a pipe has no size beforehand
                data = file.read() if file.seekable() else file.read(limits.FILE_BYTES + 1)
    except OSError as error:
        raise InputError(f"cannot be read: {error.strerror}") from None
    check_limit(len(data), limits.FILE_BYTES, "bytes in the file")
    opener = gzip.open if data.startswith(b"\x1f\x8b") else _OPENERS.get(Path(path).suffix.lower())
    return data if opener is None else _unpack(data, opener)


def suffix(name: str) -> str:
    """The suffix that tells a file's format, which is the one before a compression's."""
    last, inner = PurePath(name).suffix.lower(), PurePath(PurePath(name).stem).suffix.lower()
    return ".tar" if last == ".tgz" else inner if last in (".gz", *_OPENERS) else last


def is_stream(path: str) -> bool:
    """Whether reading uses the contents up, as with standard input or a pipe."""
    return path == "-" or (os.path.exists(path) and not os.path.isfile(path))


def check_expansion(expanded: int, packed: int) -> None:
    allowed = min(limits.FILE_BYTES, 64_000_000 + limits.EXPANSION * packed)
    check_limit(expanded, allowed, "bytes when unpacked", "If that is right, unpack it first.")


def _unpack(data: bytes, opener: Callable[..., Any]) -> bytes:
    try:
        size, packed = 0, io.BytesIO(data)
        with opener(packed) as stream:  # measure before keeping any of it
            while chunk := stream.read(_CHUNK):
                size += len(chunk)
                check_expansion(size, packed.tell())
        with opener(io.BytesIO(data)) as stream:
            return stream.read()
    except (OSError, EOFError, zlib.error, lzma.LZMAError) as error:
        raise InputError(f"is a damaged compressed file: {error}") from None


def only_data_file(names: list[str]) -> str:
    """The one member of an archive that is not a README, a licence or hidden."""
    shown = [name for name in names if not PurePath(name).name.startswith(".")]
    data = (
        shown if len(shown) == 1 else [n for n in shown if not _NOT_DATA.search(PurePath(n).name)]
    )
    if len(data) != 1:
        raise InputError(f"is an archive of {len(data)} data files, {data[:4]}; unpack it first")
    return data[0]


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
        found = [str(f) for f in inside if not (_NOT_DATA.search(f.name) or _is_our_output(f))]
        if not found:
            raise InputError(f"{path}: the folder holds no data files")
        files += found
    return list(dict.fromkeys(files))


def _is_our_output(path: Path) -> bool:
    if path.suffix == ".csv" and path.stem in REPORT_TABLES:
        return path.name in written_in(path.parent) or path.with_suffix(".tex").exists()
    return _holds_records(path)


def _holds_records(path: Path) -> bool:
    """Whether a file is the output of ``solve --json``, perhaps still to be written."""
    if path.suffix.lower() != ".jsonl" or not os.access(path, os.R_OK):
        return False
    with open(path, "rb") as file:
        return bool(re.match(rb'\{"format": \d+, "instance": |\Z', file.read(64)))
