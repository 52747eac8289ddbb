"""Columns of dates, and their values as days since 1970."""

import re
import warnings

import numpy as np

from rampsvm.core.errors import InputError
from rampsvm.data.table import Column, Table
from rampsvm.numerics.arrays import Floats

_MONTH = r"(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\.?"
_TWO_FIELDS = re.compile(  # with dots, a short year is more likely a version number
    r"(?P<first>\d\d?)(?:[/-]|(?P<dot>\.))(?P<second>\d\d?)[/.-](?(dot)\d{4}|(\d\d){1,2})\b",
    re.ASCII,
)
_DATE = re.compile(
    rf"(\d{{4}}[-/.]\d\d?[-/.]\d\d?|\d{{4}}-\d\d|{_TWO_FIELDS.pattern}"
    rf"|\d\d?[ -]{_MONTH},?[ -](\d\d){{1,2}}|{_MONTH} (\d\d?,? )?\d{{4}})"
    r"(,?[ T]\d\d?:[\d:.]+ ?([ap]m|z|utc|[-+][\d:]+)?)?",
    re.IGNORECASE | re.ASCII,
)
CALENDAR = (
    *("January", "February", "March", "April", "May", "June", "July", "August", "September"),
    *("October", "November", "December"),
    *("Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday", "Sunday"),
)
_SAMPLE = 50  # cells that tell whether a column holds dates
_MOSTLY = 0.8  # so that one mistyped date is reported, and does not turn the rest into names


def holds_dates(column: Column) -> bool:
    if not column.is_text or column.nominal:
        return False
    present = column.values[~column.missing]
    sample = present[:: 1 + len(present) // _SAMPLE].tolist()
    shaped = [text for text in sample if _DATE.fullmatch(text)]
    enough = max(_MOSTLY * len(sample), 1)
    return len(shaped) >= enough and np.isfinite(_parse(shaped, False)).sum() >= enough


def is_day_first(table: Table, column: Column, given: bool | None) -> bool | None:
    """How ``01/02/2024`` is meant; None if no date has that form. `given` settles a doubt."""
    votes: dict[bool, int] = {}
    unclear = None
    for row, text in enumerate(column.texts()):
        if found := _TWO_FIELDS.match(text):
            first, second = int(found["first"]), int(found["second"])
            if first > 12 or second > 12 or found["dot"]:
                votes.setdefault(second <= 12, row)
            elif first != second and unclear is None:
                unclear = row
    if len(votes) == 2:
        one, other = sorted(votes.values())
        raise InputError(
            f"{table.where(other, column)}: {column.values[other]!r} and {column.values[one]!r} "
            "put the day and the month in different orders"
        )
    if unclear is not None and not votes and given is None:
        raise InputError(
            f"{table.where(unclear, column)}: the date {column.values[unclear]!r} may have the day "
            "or the month first. Say which with --day-first or --month-first"
        )
    return next(iter(votes), given)


def to_days(table: Table, column: Column, day_first: bool | None) -> Floats:
    """NaN where the date is missing."""
    texts, codes = np.unique(column.texts().astype(str), return_inverse=True)
    shaped = [text if _DATE.fullmatch(text) else "" for text in texts.tolist()]
    days = _parse(shaped, bool(is_day_first(table, column, day_first)))[codes]
    if (bad := np.isnan(days) & ~column.missing).any():
        row = int(bad.argmax())
        raise InputError(f"{table.where(row, column)}: {str(texts[codes[row]])!r} is not a date")
    return days


def calendar(days: Floats) -> Floats:
    """For each date, 12 flags for its month and then 7 for its weekday. All 0 if it is missing."""
    whole = np.floor(np.nan_to_num(days)).astype(np.int64)
    months = whole.astype("datetime64[D]").astype("datetime64[M]").astype(np.int64) % 12
    weekdays = (whole + 3) % 7  # the first day of 1970 was a Thursday
    return np.hstack([np.eye(12)[months], np.eye(7)[weekdays]]) * ~np.isnan(days)[:, None]


def _parse(texts: list[str], day_first: bool) -> Floats:
    import pandas as pd

    dates = pd.to_datetime(texts, format="ISO8601", errors="coerce", utc=True)
    days = np.array((dates - pd.Timestamp(0, tz="UTC")) / pd.Timedelta(days=1), dtype=float)
    if rest := [k for k in np.flatnonzero(np.isnan(days)) if not texts[k][:4].isdigit()]:
        with warnings.catch_warnings(action="ignore"):
            others = [texts[k] for k in rest]
            dates = pd.to_datetime(others, "coerce", day_first, utc=True, format="mixed")
        days[rest] = (dates - pd.Timestamp(0, tz="UTC")) / pd.Timedelta(days=1)
    return days
