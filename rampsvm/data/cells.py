"""Turns parsed cells into columns of numbers or of text, whichever way numbers are written."""

import re
from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd

from rampsvm.data.table import Column
from rampsvm.errors import InputError

MISSING = ("", "?", "NA", "N/A", "n/a", "na", "#N/A", "NaN", "nan", "NAN", "null", "NULL")

_SPACES = " '\u00a0\u202f\u2019"


def _number(decimal: str, group: str) -> str:
    whole = rf"(?:[1-9][0-9]{{0,2}}(?:[{group}{_SPACES}][0-9]{{3}})+|[0-9]+)"
    return rf"[-+\u2212]?(?:{whole}(?:[{decimal}][0-9]*)?|[{decimal}][0-9]+)(?:[eE][-+]?[0-9]+)?"


_NUMBER = {".": re.compile(_number(".", ",")), ",": re.compile(_number(",", "."))}
_PLAIN = {
    ".": str.maketrans("\u2212", "-", "," + _SPACES),
    ",": str.maketrans("\u2212,", "-.", "." + _SPACES),
}
_WITH_UNIT = re.compile(r"[-(]?[$€£¥] ?-?[0-9.,]+\)?|-?[0-9.,]+ ?[%$€£¥]|-?[0-9]+[.,][0-9]+ ?\w+")


def is_number(cell: str) -> bool:
    return any(pattern.fullmatch(cell) for pattern in _NUMBER.values())


def to_columns(
    frame: pd.DataFrame,
    names: list[str],
    as_text: Callable[[], pd.DataFrame],
    decimal: str | None,
    semicolons: bool = False,
) -> list[Column]:
    """`frame` has the parser's own types, and `as_text` gives the same cells unconverted."""
    texts = {j: _Texts(cells) for j, cells in frame.items() if cells.dtype.kind not in "iuf"}
    if decimal is None:
        decimal = _decimal_mark(list(texts.values()), frame, semicolons)
        if decimal == "." and semicolons:
            _check_points(as_text())
    if decimal == ",":  # then the parser has misread 1.234
        texts = {j: _Texts(cells) for j, cells in as_text().items()}
    return [
        texts[j].column(name, decimal)
        if j in texts
        else Column(name, cells.to_numpy(float, na_value=np.nan))
        for name, (j, cells) in zip(names, frame.items(), strict=True)
    ]


class _Texts:
    """A column's distinct strings, stripped, so that each is looked at once."""

    def __init__(self, cells: Any) -> None:
        self.codes, distinct = pd.factorize(cells)
        stripped = (str(cell).strip() for cell in distinct.tolist())
        self.distinct = ["" if cell in MISSING else cell for cell in stripped] + [""]  # code −1

    def matching(self, pattern: re.Pattern[str]) -> np.ndarray:
        return np.array([pattern.fullmatch(cell) is not None for cell in self.distinct])

    def column(self, name: str, decimal: str) -> Column:
        texts = np.array(self.distinct, dtype=object)
        present, numeric = texts != "", self.matching(_NUMBER[decimal])
        if (numeric == present).all():
            plain = [cell.translate(_PLAIN[decimal]) or "nan" for cell in self.distinct]
            return Column(name, np.array(plain, dtype=float)[self.codes], texts[self.codes])
        meant = (numeric | self.matching(_WITH_UNIT) | [is_number(cell) for cell in texts])[
            self.codes
        ]
        flawed = (present & ~numeric)[self.codes] & (2 * meant.sum() >= present[self.codes].sum())
        return Column(name, texts[self.codes], flawed=flawed if flawed.any() else None)


def _check_points(cells: pd.DataFrame) -> None:
    """Between semicolons, ``1.200`` may well be twelve hundred, unless another number says not."""
    unclear = None
    for cell in (str(cell).strip() for _, column in cells.items() for cell in column):
        if "." in cell and _NUMBER["."].fullmatch(cell):
            if not _NUMBER[","].fullmatch(cell):
                return
            unclear = unclear or cell
    if unclear:
        raise _ambiguous(unclear)


def _ambiguous(cell: str) -> InputError:
    return InputError(
        f"the mark in {cell!r} may be a decimal mark or may group thousands. "
        "Name the decimal mark with --decimal , or --decimal ."
    )


def _decimal_mark(texts: list[_Texts], frame: pd.DataFrame, semicolons: bool) -> str:
    """The mark that the file's unambiguous numbers use. ``1,234`` alone could mean either."""
    fractions = np.abs(np.modf(frame.select_dtypes("float").to_numpy())[0])
    votes, unclear = {".": int((fractions > 0).sum()), ",": 0}, None
    grouped = int(
        (np.abs(fractions * 1000 - np.round(fractions * 1000)) < 1e-6)[fractions > 0].sum()
    )
    for each in texts:
        point, comma = (each.matching(_NUMBER[mark]) for mark in ".,")
        if (
            2 * (point | comma)[each.codes].sum()
            < (np.array(each.distinct) != "")[each.codes].sum()
        ):
            continue
        votes["."] += int((point & ~comma)[each.codes].sum())
        votes[","] += int((comma & ~point)[each.codes].sum())
        both = (cell for cell, fits in zip(each.distinct, point & comma, strict=True) if fits)
        unclear = unclear or next((cell for cell in both if "," in cell), None)
    if votes[","] > votes["."] - grouped * semicolons and votes[","]:
        return ","
    if unclear and not votes["."]:
        if semicolons:  # spreadsheets use semicolons because the comma is taken
            return ","
        raise _ambiguous(unclear)
    return "."
