"""Writing files so that a failure loses nothing, and users' text so that it stays text."""

import csv
import os
import re
import secrets
import shutil
import sys
import tempfile
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from types import SimpleNamespace
from typing import Any

from rampsvm.core.errors import InputError

STANDARD_OUTPUT = "-"

_FORMULA = re.compile(r"\s*[=+\-@]|[\t\r]")
_NUMBER = re.compile(r"[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?")


def check_writable(path: str | Path, inputs: Iterable[str] = ()) -> None:
    """Refuse, before any work is done, an output that cannot be written or is an input."""
    target = Path(path)
    if path == STANDARD_OUTPUT:
        return
    if target.is_dir():
        raise InputError(f"cannot write {path}: it is a folder")
    if not target.parent.is_dir():
        raise InputError(f"cannot write {path}: there is no folder {target.parent}")
    if not os.access(target if target.exists() else target.parent, os.W_OK):
        raise InputError(f"cannot write {path}: permission denied")
    if target.exists() and any(Path(each).exists() and target.samefile(each) for each in inputs):
        raise InputError(f"will not write {path}: it is an input")


@contextmanager
def replacing(path: str | Path) -> Iterator[Path]:
    """Yield a scratch path that takes the place of `path` once it is written in full.

    A replaced file keeps its mode, and ``-`` is standard output.
    """
    target = Path(path)
    try:
        if path == STANDARD_OUTPUT:
            yield from _printed()
        elif target.exists() and not target.is_file():  # such as /dev/stdout
            yield target
        else:
            yield from _renamed(target.resolve())
    except BrokenPipeError:
        raise
    except OSError as error:
        raise InputError(f"cannot write {path}: {error.strerror}") from None


def _printed() -> Iterator[Path]:
    with tempfile.TemporaryDirectory() as folder:
        scratch = Path(folder) / "output"
        yield scratch
        sys.stdout.flush()
        sys.stdout.buffer.write(scratch.read_bytes())
        sys.stdout.buffer.flush()


def _renamed(target: Path) -> Iterator[Path]:
    scratch = target.with_name(f".{secrets.token_hex(4)}{target.suffix}")
    try:
        if target.exists():
            scratch.touch(0o600)  # nobody else may read it on the way
        yield scratch
        with open(scratch, "rb+") as file:
            os.fsync(file.fileno())
        if target.exists():
            shutil.copymode(target, scratch)
        scratch.replace(target)
    finally:
        scratch.unlink(missing_ok=True)


def write_text(path: str | Path, text: str) -> None:
    with replacing(path) as scratch:
        scratch.write_text(text, encoding="utf-8", errors="backslashreplace", newline="")


def csv_text(header: Sequence[str], rows: Iterable[Sequence[Any]]) -> str:
    """CSV in which no cell is a formula: one that would be gets a leading apostrophe."""
    lines: list[str] = []
    writer = csv.writer(SimpleNamespace(write=lines.append))  # whose \r\n makes it quote a lone \r
    writer.writerow(map(_inert, header))
    writer.writerows([_inert(cell) for cell in row] for row in rows)
    return "".join(line.removesuffix("\r\n") + "\n" for line in lines)


def _inert(cell: Any) -> Any:
    risky = isinstance(cell, str) and _FORMULA.match(cell) and not _NUMBER.fullmatch(cell)
    return f"'{cell}" if risky else cell


def as_typed(cell: str) -> str:
    """The text that `csv_text` was given for a cell."""
    return cell[1:] if cell.startswith("'") and _FORMULA.match(cell[1:]) else cell


def write_xlsx(path: str, header: Sequence[str], rows: Iterable[Sequence[Any]]) -> None:
    """A workbook in which all text is text, whatever it looks like."""
    from openpyxl import Workbook
    from openpyxl.cell.cell import ILLEGAL_CHARACTERS_RE, WriteOnlyCell

    def cell(value: Any) -> Any:
        if not isinstance(value, str) or not value:
            return None if value == "" else value
        text = WriteOnlyCell(sheet, ILLEGAL_CHARACTERS_RE.sub("\ufffd", value))
        text.data_type = "s"
        return text

    book = Workbook(write_only=True)
    sheet = book.create_sheet()
    sheet.freeze_panes = "A2"
    for row in (header, *rows):
        sheet.append([cell(value) for value in row])
    with replacing(path) as scratch:
        book.save(scratch)
