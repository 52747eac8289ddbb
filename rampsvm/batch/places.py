"""Finds the files that a record names, also after the folder that holds them all has moved."""

import hashlib
from collections.abc import Iterator
from pathlib import Path

from rampsvm.batch.jobs import Record
from rampsvm.core.errors import InputError
from rampsvm.data import source

_LEVELS = 4  # of folders above the results, in which the command may have been run


def candidates(named: str, results: str) -> Iterator[Path]:
    """The path as it is, and then ever shorter ends of it, in and above the results' folder."""
    given, folder = Path(named), Path(results).absolute()
    bases = [folder, *folder.parents][: 1 + _LEVELS]
    parts = given.parts[given.is_absolute() :]
    ends = (Path(*parts[k:]) for k in range(len(parts)))
    return filter(Path.is_file, [given, *(base / end for end in ends for base in bases)])


def find_data(record: Record, results: str, data_folder: str | None = None) -> str | None:
    """The record's data file: one with the same contents, or else the likeliest by its name."""
    named = str(record["instance"])
    if data_folder is not None:
        path = Path(data_folder) / Path(named).name
        return str(path) if path.is_file() else None
    found = list(map(str, candidates(named, results)))
    return next((path for path in found if is_unchanged(record, path)), found[0] if found else None)


def is_unchanged(record: Record, path: str) -> bool:
    try:
        return hashlib.sha256(source.load(path)).hexdigest() == record.get("file_hash")
    except InputError:
        return False
