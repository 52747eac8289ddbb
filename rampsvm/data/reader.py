"""The one way into a data file. A few formats go by its suffix, and the rest by its contents."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from importlib import import_module
from typing import Any

from rampsvm.core.errors import InputError
from rampsvm.data import instances, source
from rampsvm.data.dataset import Dataset, assign_roles
from rampsvm.data.table import ReadOptions, Table

_HEAD = 1 << 20  # characters that tell the format; a sparse row may be long
_ZIP = b"PK\x03\x04"
_BY_SUFFIX = {
    **{".jsonl": "jsonl", ".ndjson": "jsonl", ".json": "json", ".mat": "mat", ".npy": "npy"},
    **{".dta": "stata", ".sav": "spss", ".zsav": "spss"},
}
_APPLIES_TO = {
    "sheet": ("xlsx",),
    "delimiter": ("delimited",),
    "decimal": ("delimited", "xlsx"),
    "header": ("delimited", "xlsx"),
}


@contextmanager
def naming_file(path: str) -> Iterator[None]:
    """Put the file's name before the message of an error."""
    try:
        yield
    except InputError as error:
        raise InputError(f"{'standard input' if path == '-' else path}: {error}") from None


def read(
    path: str, options: ReadOptions, regression: bool = False, learning: bool = False
) -> Dataset:
    with naming_file(path):
        table = parse(source.load(path), options, path)
        return assign_roles(table, options, regression, learning)


def parse(data: bytes, options: ReadOptions, name: str = "") -> Table:
    """`data` is what `source.load` gave for a file of this name."""
    if source.suffix(name) == ".tar":
        data, name = _containers().untar(data)
    elif data.startswith(_ZIP) and not _binary_format(data):
        data, name = _containers().unzip(data)
    kind = options.format or _binary_format(data) or _BY_SUFFIX.get(source.suffix(name))
    table = _parse_as(kind, data, options)
    idle = [
        f"--{option} does nothing for a file of the format {table.format}"
        for option, formats in _APPLIES_TO.items()
        if getattr(options, option) is not None and table.format not in formats
    ]
    return replace(table, notes=[*table.notes, *idle])


def _parse_as(kind: str | None, data: bytes, options: ReadOptions) -> Table:
    if kind not in (None, "brooks", "libsvm", "arff", "delimited"):
        return getattr(_containers(), f"read_{kind}")(data, options)
    text = source.decode(data, options.encoding)
    if not text.strip():
        raise InputError("is empty")
    kind = kind or _text_format(text[:_HEAD])
    if kind == "brooks":
        return instances.read_brooks(text)
    if kind == "libsvm":
        return instances.read_libsvm(text)
    return getattr(import_module(f"rampsvm.data.{kind}"), f"read_{kind}")(text, options)


def _containers() -> Any:
    """These need pandas, which takes longer to import than a small instance takes to solve."""
    return import_module("rampsvm.data.containers")


def _binary_format(data: bytes) -> str | None:
    if data.startswith(b"PAR1"):
        return "parquet"
    if data.startswith(_ZIP):
        members = _containers().archive_members(data)
        if all(name.endswith(".npy") for name in members):
            return "npz"
        if any(name.startswith("xl/") for name in members):
            return "xlsx"
    if data.startswith(b"\xd0\xcf\x11\xe0"):
        raise InputError("is an old or encrypted Excel file; save it as xlsx or CSV")
    return None


def _text_format(head: str) -> str:
    _, lines = instances.content_lines(head)
    if (
        next((line for line in lines if not line.startswith("%")), "")
        .lower()
        .startswith(("@relation", "@attribute"))
    ):
        return "arff"
    if instances.has_size_lines(lines):
        return "brooks"
    return "libsvm" if instances.looks_like_libsvm(lines) else "delimited"
