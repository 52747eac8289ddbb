"""The one way into a data file. Formats are told apart by their contents, not by file names."""

from collections.abc import Iterator
from contextlib import contextmanager
from importlib import import_module
from typing import Any

from rampsvm.data import instances, source
from rampsvm.data.dataset import Dataset, assign_roles
from rampsvm.data.table import ReadOptions, Table
from rampsvm.errors import InputError

_HEAD = 1 << 20


@contextmanager
def blaming(path: str) -> Iterator[None]:
    """Put the file's name before the message of an error."""
    try:
        yield
    except InputError as error:
        raise InputError(f"{'standard input' if path == '-' else path}: {error}") from None


def read(path: str, options: ReadOptions, regression: bool = False) -> Dataset:
    with blaming(path):
        return assign_roles(parse(source.load(path), options), options, regression)


def parse(data: bytes, options: ReadOptions) -> Table:
    kind = options.format or _binary_format(data)
    if kind == "xlsx":
        return _containers().read_xlsx(data, options)
    if kind == "parquet":
        return _containers().read_parquet(data)
    if kind == "npz":
        return _containers().read_npz(data)
    text = source.decode(data, options.encoding)
    if not text.strip():
        raise InputError("is empty")
    kind = kind or _text_format(text[:_HEAD])
    if kind == "brooks":
        return instances.read_brooks(text)
    if kind == "libsvm":
        return instances.read_libsvm(text)
    if kind == "arff":
        return _containers().read_arff(text)
    from rampsvm.data.delimited import read_delimited

    return read_delimited(text, options)


def _containers() -> Any:
    """These need pandas, which takes longer to import than a small instance takes to solve."""
    return import_module("rampsvm.data.containers")


def _binary_format(data: bytes) -> str | None:
    if data.startswith(b"PAR1"):
        return "parquet"
    if data.startswith(b"PK\x03\x04"):
        members = _containers().archive_members(data)
        if all(name.endswith(".npy") for name in members):
            return "npz"
        if any(name.startswith("xl/") for name in members):
            return "xlsx"
        raise InputError("is a zip archive, but neither xlsx nor NPZ; unpack it first")
    if data.startswith(b"\xd0\xcf\x11\xe0"):
        raise InputError("is an old or encrypted Excel file; save it as xlsx or CSV")
    return None


def _text_format(head: str) -> str:
    _, lines = instances.content_lines(head)
    if (
        next((line for line in lines if not line.startswith("%")), "")
        .lower()
        .startswith("@relation")
    ):
        return "arff"
    if instances.has_size_lines(lines):
        return "brooks"
    return "libsvm" if instances.looks_like_libsvm(lines) else "delimited"
