"""Turns parsed cells into columns of numbers or of text, whichever way numbers are written."""

import functools
import re
from collections import Counter
from collections.abc import Callable, Collection, Sequence
from dataclasses import replace
from decimal import Decimal
from typing import Any

import numpy as np
import pandas as pd

from rampsvm.core.errors import InputError
from rampsvm.data.table import DURATION, FLAG, Column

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
_WITH_OTHER_UNIT = re.compile(r"-?[0-9]+[.,][0-9]+ ?\w+")
_UNIT = re.compile(r"%|[A-Z]{0,2}\$|[£¥\u20a0-\u20bf]|USD|EUR|GBP|CHF|JPY|CNY|INR|CAD|AUD")
_SHOWN = re.compile(r"([^0-9.,]{0,8})([0-9.,](?:.{0,40}[0-9.,])?)([^0-9]{0,8})")
_SIGNS = {("", ""): "", ("+", ""): "", ("-", ""): "-", ("", "-"): "-", ("(", ")"): "-"}
_NIL = re.compile(rf"({_UNIT.pattern})\s*-\s*|-\s+({_UNIT.pattern})")
_FLAGS = {"true": 1.0, "false": 0.0, "1": 1.0, "0": 0.0, "": np.nan}
_DURATION = re.compile(  # as pandas, Python and ISO 8601 write one
    r"(-?\d+ days?,? )?[-+]?\d+:[0-5]\d:[0-5]\d(\.\d+)?|-?\d+ days?|-?P-?\d+DT[\d.HMS]+|", re.ASCII
)


def _bare(cell: str) -> tuple[str, str | None]:
    """A number without what a spreadsheet shows around it, and its unit; None if it shows nothing.

    >>> [_bare(cell) for cell in ("$1,200", "(12.5)", "7%", "3-", "$ -", "4", "4+")]
    [('1,200', '$'), ('-12.5', ''), ('7', '%'), ('-3', ''), ('0', '$'), ('4', None), ('4+', None)]
    """
    if nil := _NIL.fullmatch(cell):
        return "0", nil[1] or nil[2]
    found = _SHOWN.fullmatch(cell.replace("\u2212", "-"))
    if not found or (found[1] in ("", "-", "+") and not found[3]):
        return cell, None
    units = _UNIT.findall(f"{found[1]} {found[3]}")
    before, after = ("".join(_UNIT.sub("", part).split()) for part in (found[1], found[3]))
    if len(units) > 1 or (before, after) not in _SIGNS:
        return cell, None
    return _SIGNS[before, after] + found[2], "".join(units)


def unquoted(cell: str) -> str:
    """Weka, MATLAB and SQL tools put single quotes around text."""
    return cell[1:-1].strip() if len(cell) > 1 and cell[0] == cell[-1] == "'" else cell


def unit_of(cell: str) -> str | None:
    """A number's unit, which may be ``""``; None if the cell is not a number."""
    bare, unit = _bare(unquoted(cell))
    return unit or "" if any(pattern.fullmatch(bare) for pattern in _NUMBER.values()) else None


def is_number(cell: str) -> bool:
    return unit_of(cell) is not None


def is_long_integer(text: str) -> bool:
    """Whether a float would round it."""
    return len(text) > 15 and text.lstrip("-").isdigit()


def to_columns(
    frame: pd.DataFrame,
    names: list[str],
    as_text: Callable[[], pd.DataFrame] | None,
    decimal: str | None,
    semicolons: bool = False,
    unread: Collection[int] = (),
    missing: Sequence[str] = MISSING,
) -> list[Column]:
    """`frame` has the parser's own types. If it came from text, `as_text` gives it unconverted.

    The columns at the positions `unread` have no say in how numbers are written.
    """
    texts = {
        j: _Texts(cells, missing) for j, cells in frame.items() if cells.dtype.kind not in "iuf"
    }
    unconverted = functools.cache(as_text or (lambda: frame))
    if decimal is None:
        voters = [each for j, each in texts.items() if j not in unread]
        decimal = _decimal_mark(voters, frame.drop(columns=list(unread)), semicolons)
        if decimal == "." and semicolons:
            _check_points(unconverted().drop(columns=list(unread)))
    if decimal == ",":  # then the parser has misread 1.234
        texts = {j: _Texts(cells) for j, cells in unconverted().items()}

    def parsed(name: str, j: Any, cells: Any) -> Column:
        is_spelt = as_text is not None or cells.dtype.kind in "iu"  # a float would round an id
        spelt = (lambda: _spelling(unconverted()[j])) if is_spelt else None
        return Column(name, cells.to_numpy(float, na_value=np.nan), spelt)

    return [
        texts[j].column(name, decimal) if j in texts else parsed(name, j, cells)
        for name, (j, cells) in zip(names, frame.items(), strict=True)
    ]


def _spelling(cells: Any) -> np.ndarray:
    return cells.astype("string").fillna("").str.strip().to_numpy(object)


class _Texts:
    """A column's distinct strings, stripped, so that each is looked at once."""

    def __init__(self, cells: Any, missing: Sequence[str] = MISSING) -> None:
        self.codes, distinct = pd.factorize(cells)
        spelt = [str(cell).strip() for cell in distinct.tolist()] + [""]  # for the code −1
        self.spelt = ["" if unquoted(cell) in missing else cell for cell in spelt]
        self.distinct = list(map(unquoted, self.spelt))
        self.bare, self.units = zip(*map(_bare, self.distinct), strict=True)

    def matching(self, pattern: re.Pattern[str]) -> np.ndarray:
        return np.array([pattern.fullmatch(cell) is not None for cell in self.bare])

    def column(self, name: str, decimal: str) -> Column:
        texts, codes, spelt = np.array(self.distinct, dtype=object), self.codes, self.spelt
        present, numeric = texts != "", self.matching(_NUMBER[decimal])
        meant = numeric.copy()
        unit = self._keep_one_unit(numeric)
        column = Column(name, texts[codes], lambda: np.array(spelt, dtype=object)[codes])
        if (numeric == present).all():
            plain = [cell.translate(_PLAIN[decimal]) or "nan" for cell in self.bare]
            # Moving the point, unlike dividing, gives the float that 0.105 would.
            values = [float(Decimal(c).scaleb(-2)) for c in plain] if unit == "%" else plain
            return replace(column, values=np.array(values, dtype=float)[codes], unit=unit)
        if all(cell.casefold() in _FLAGS for cell in self.distinct):
            flags = np.array([_FLAGS[cell.casefold()] for cell in self.distinct])
            return replace(column, values=flags[codes], unit=FLAG)
        if all(map(_DURATION.fullmatch, self.distinct)):
            seconds = pd.to_timedelta(self.distinct, errors="coerce").total_seconds().to_numpy()
            if (np.isnan(seconds) != present).all():
                return replace(column, values=seconds[codes], unit=DURATION)
        meant |= self.matching(_WITH_OTHER_UNIT) | self.matching(_NUMBER[".,"[decimal == "."]])
        flawed = (present & ~numeric)[codes] & (2 * meant[codes].sum() >= present[codes].sum())

        def retyped(rows: np.ndarray) -> Column:
            return _Texts(column.spelling()[rows], missing=()).column(name, decimal)

        return replace(column, flawed=flawed if flawed.any() else None, retyped=retyped)

    def _keep_one_unit(self, numeric: np.ndarray) -> str | None:
        """Returns the commonest unit, and strikes out of `numeric` the cells that disagree."""
        if all(self.units[k] is None for k in np.flatnonzero(numeric)):
            return None
        units = np.array([unit or "" for unit in self.units])
        counts = Counter(units[self.codes][numeric[self.codes]].tolist())
        shown = [unit for unit, _ in counts.most_common() if unit]
        unit = "" if not shown or (shown[0] == "%" and counts[""] > counts["%"]) else shown[0]
        # A bare amount is in the column's currency, but 5 among percentages could be 5% or 500%.
        bare_fits = (np.array(self.bare) == "0") | (unit != "%")
        numeric &= (units == unit) | ((units == "") & bare_fits)
        return unit


def _check_points(cells: pd.DataFrame) -> None:
    """Between semicolons, ``1.200`` may well be twelve hundred, unless another number says not."""
    unclear = None
    for cell in (_bare(str(cell).strip())[0] for _, column in cells.items() for cell in column):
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
        both = (cell for cell, fits in zip(each.bare, point & comma, strict=True) if fits)
        unclear = unclear or next((cell for cell in both if "," in cell), None)
    if votes[","] > votes["."] - grouped * semicolons and votes[","]:
        return ","
    if unclear and not votes["."]:
        if semicolons:  # spreadsheets use semicolons because the comma is taken
            return ","
        raise _ambiguous(unclear)
    return "."
