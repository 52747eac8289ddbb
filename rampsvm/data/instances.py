"""The two instance formats: Brooks' and LIBSVM's. In both, the label comes first."""

import io
import re
from collections.abc import Callable
from typing import Any

import numpy as np

from rampsvm.core import limits
from rampsvm.core.errors import InputError, check_limit
from rampsvm.data.table import Column, Table
from rampsvm.numerics.arrays import Floats

_SIZE = re.compile(r"\s*(\d{1,18})\s*", re.ASCII)
_UNLABELLED = re.compile(r"\d+:[-+.\deE]+(\s+\d+:[-+.\deE]+)+", re.ASCII)
_PAIR = re.compile(
    r"\s*([-+]?(?=[\w.])\w*(\.\w*)?([eE][-+]\d+)?|\d+(,\d+)+)\s+(qid:\S+\s+)?\d+:\S*(\s+\S+:\S*)*\s*",
    re.ASCII,
)
_SEVERAL_LABELS = re.compile(r"\d+(,\d+)+(\s|$)", re.ASCII)


def content_lines(text: str, comment: str = "#") -> tuple[list[int], list[str]]:
    """The lines that hold more than a comment, and their numbers."""
    stripped = (line.partition(comment)[0].strip() for line in text.split("\n"))
    numbered = [(number, line) for number, line in enumerate(stripped, 1) if line]
    return [number for number, _ in numbered], [line for _, line in numbered]


def has_size_lines(lines: list[str]) -> bool:
    sizes = len(lines) >= 2 and all(_SIZE.fullmatch(line) for line in lines[:2])
    return sizes and (len(lines) == 2 or len(lines[2].split()) > 1)


def looks_like_libsvm(lines: list[str]) -> bool:
    """A row may be a bare label, so this judges by the first that is more. A date is no label."""
    line = next((line for line in lines if len(line.split()) > 1), "")
    return bool(_PAIR.fullmatch(line) or _UNLABELLED.fullmatch(line))


def read_brooks(text: str) -> Table:
    numbers, lines = content_lines(text)
    sizes = None
    if has_size_lines(lines):
        sizes, numbers, lines = (int(lines[0]), int(lines[1])), numbers[2:], lines[2:]
    if not lines:
        raise InputError("has no data rows")
    width = len(lines[0].split()) if sizes is None else sizes[1] + 1
    check_limit(width, limits.COLUMNS, "columns")

    def parse(part: list[str]) -> Floats:
        cells = np.loadtxt(part, ndmin=2, comments=None)
        if cells.shape[1] != width:
            raise ValueError(
                f"expected a label and {width - 1} features, found {cells.shape[1] - 1}"
            )
        return cells

    cells = _parse_or_name_the_line(parse, numbers, lines)
    if sizes is not None and sizes[0] != len(cells):
        raise InputError(f"its first line announces {sizes[0]} rows, but it has {len(cells)}")
    columns = [Column(str(j + 1), values) for j, values in enumerate(cells.T)]
    return Table("brooks", columns, np.array(numbers), label=0)


def read_libsvm(text: str) -> Table:
    from sklearn.datasets import load_svmlight_file

    def parse(part: list[str]) -> Any:
        if _SEVERAL_LABELS.match(part[0]):
            raise ValueError("the row has several labels, and multi-label data is not supported")
        try:
            X, y = load_svmlight_file(_as_file(part), zero_based=True)
        except OverflowError:
            raise ValueError(f"an index is past the limit of {limits.FEATURES:,}") from None
        if X.shape[1] > limits.FEATURES + 1:
            raise ValueError(f"an index is past the limit of {limits.FEATURES:,}")
        if not (np.isfinite(X.data).all() and np.isfinite(y).all()):
            raise ValueError("a value is not a finite number")
        return X, y

    numbers, lines = content_lines(text)
    if not lines:
        raise InputError("has no data rows")
    if ":" in lines[0].split()[0]:
        raise InputError(f"line {numbers[0]}: a LIBSVM row starts with a label; use 0 if unknown")
    X, y = _parse_or_name_the_line(parse, numbers, lines)
    return Table("libsvm", [Column("label", y)], np.array(numbers), label=0, sparse=X)


def _as_file(lines: list[str]) -> io.BytesIO:
    file = io.BytesIO()
    file.writelines(f"{line}\n".encode() for line in lines)
    file.seek(0)
    return file


def _parse_or_name_the_line(
    parse: Callable[[list[str]], Any], numbers: list[int], lines: list[str]
) -> Any:
    """The parsed lines. The libraries name no line when they fail, so halving finds the first."""
    first, last = 0, len(lines)
    cause = None
    while True:
        middle = last if cause is None else max((first + last) // 2, first + 1)
        try:
            parsed = parse(lines[first:middle])
        except (ValueError, IndexError) as error:
            cause, last = re.sub(r" at row \d+| b(?=['\"])", _tidy, str(error)), middle
            if last - first == 1:
                raise InputError(f"line {numbers[first]}: {cause}") from None
        else:
            if cause is None:
                return parsed
            if middle == last:
                raise InputError(cause)
            first = middle


def _tidy(match: re.Match[str]) -> str:
    return " " if match[0] == " b" else ""
