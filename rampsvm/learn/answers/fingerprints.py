"""A short name for a row's contents, which is the same in any format and at any place."""

import hashlib
from collections import Counter

import numpy as np

from rampsvm.core.inputs import fold
from rampsvm.data.dataset import Dataset
from rampsvm.data.table import Column, factorised
from rampsvm.numerics.arrays import Floats

_BYTES = 6  # a million rows and a thousand answers then meet by chance once in 300,000 lists


def contents_of(dataset: Dataset, columns: list[Column]) -> list[str]:
    """For each row, a hash of its cells in these columns, or of its sparse entries.

    It begins with a letter, so that no spreadsheet takes it for a number.
    """
    if (X := dataset.table.sparse) is not None:
        spans = map(slice, X.indptr[:-1], X.indptr[1:])
        entries = (np.array([X.indices[span], X.data[span]]) for span in spans)
        rows = [_rounded(each[:, each[1] != 0]) for each in entries]
    else:
        by_name = sorted(columns, key=lambda column: column.name)
        rows = list(np.column_stack([_cell_numbers(column) for column in by_name]))
    return ["r" + hashlib.blake2b(row.tobytes(), digest_size=_BYTES).hexdigest() for row in rows]


def fingerprints(dataset: Dataset) -> list[str]:
    """The contents and, after an x, how many rows have them under the same label, if several."""
    keys = list(zip(contents_of(dataset, dataset.features), dataset.labels.tolist(), strict=True))
    counts = Counter(keys)
    return [key[0] + (f"x{counts[key]}" if counts[key] > 1 else "") for key in keys]


def read_fingerprint(text: str) -> tuple[str, int]:
    contents, _, copies = fold(text).partition("x")
    return contents, int(copies) if copies.isdecimal() else 1


def _cell_numbers(column: Column) -> np.ndarray:
    if not column.is_text:
        return _rounded(column.values)
    texts, codes = factorised(column.values)
    encoded = (text.encode(errors="replace") for text in texts)
    digests = b"".join(hashlib.blake2b(each, digest_size=8).digest() for each in encoded)
    return np.frombuffer(digests, "<i8")[codes]


def _rounded(values: Floats) -> np.ndarray:
    """The bits of each number but its last 12, which programs that save it may not keep."""
    bits = (np.nan_to_num(values, nan=np.inf) + 0.0).astype("<f8").view("<i8")
    return (bits + 2**11) >> 12
