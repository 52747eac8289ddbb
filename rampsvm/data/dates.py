"""Columns of dates, and their values as days since 1970."""

import re
from contextlib import suppress
from datetime import date, datetime, timedelta
from typing import NamedTuple

import numpy as np

from rampsvm.core.errors import InputError
from rampsvm.data.table import Column, Table, factorised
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
_SHORT_YEAR = re.compile(rf"(\d\d?[/-]\d\d?[/.-]|\d\d?[ -]{_MONTH},?[ -])(?P<year>\d\d)\b", re.I)
_EPOCH, _DAY = datetime(1970, 1, 1), timedelta(days=1)
_YEARS_AHEAD = 20  # a two-digit year is taken to be no further in the future
_CLEAR_GAP = 10  # years that no date has, which show where the dates begin
CALENDAR = (
    *("January", "February", "March", "April", "May", "June", "July", "August", "September"),
    *("October", "November", "December"),
    *("Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday", "Sunday"),
)
_SAMPLE = 50  # cells that tell whether a column holds dates
_MOSTLY = 0.8  # so that one mistyped date is reported, and does not turn the rest into names


class Days(NamedTuple):
    """Since 1970, with NaN for a missing date."""

    universal: Floats
    local: Floats
    """By the clock of the date's own time zone."""


def holds_dates(column: Column) -> bool:
    if not column.is_text or column.nominal:
        return False
    present = column.values[~column.missing]
    sample = present[:: 1 + len(present) // _SAMPLE].tolist()
    shaped = [text for text in sample if _DATE.fullmatch(text)]
    enough = max(_MOSTLY * len(sample), 1)
    return len(shaped) >= enough and sum(parse_date(text) is not None for text in shaped) >= enough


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


def first_short_year(table: Table, column: Column) -> int | None:
    """The earliest of the years that have two digits; None if there is none.

    The dates begin after the longest run of years that none of them has. So their order is right
    whatever the century, which is taken to be the latest that is not far in the future.
    """
    found = map(_SHORT_YEAR.match, set(column.texts().tolist()))
    years = np.unique([int(each["year"]) for each in found if each])
    if not len(years):
        return None
    gaps = np.diff(years, prepend=years[-1] - 100)
    if gaps.max() < _CLEAR_GAP:
        raise InputError(
            f"column {column.name!r}: its two-digit years may be of any century. Write all four"
        )
    first, span = int(years[gaps.argmax()]), 100 - int(gaps.max())
    return first + (date.today().year + _YEARS_AHEAD - span - first) // 100 * 100


def to_days(table: Table, column: Column, day_first: bool | None, since: int | None) -> Days:
    """A two-digit year is one of the hundred from `since`; by default, of those around today."""
    texts, codes = factorised(column.texts())
    day_first = bool(is_day_first(table, column, day_first))
    days = np.full((2, len(texts)), np.nan)
    for k, text in enumerate(texts):
        if moment := parse_date(text, day_first, since):
            local = moment.replace(tzinfo=None) - _EPOCH
            days[:, k] = (local - (moment.utcoffset() or timedelta())) / _DAY, local / _DAY
        elif text:
            row = int(np.argmax(codes == k))
            raise InputError(f"{table.where(row, column)}: {text!r} is not a date")
    return Days(*days[:, codes])


def calendar(days: Floats) -> Floats:
    """For each date, 12 flags for its month and then 7 for its weekday. All 0 if it is missing."""
    whole = np.floor(np.nan_to_num(days)).astype(np.int64)
    months = whole.astype("datetime64[D]").astype("datetime64[M]").astype(np.int64) % 12
    weekdays = (whole + 3) % 7  # the first day of 1970 was a Thursday
    return np.hstack([np.eye(12)[months], np.eye(7)[weekdays]]) * ~np.isnan(days)[:, None]


def parse_date(text: str, day_first: bool = False, since: int | None = None) -> datetime | None:
    if not _DATE.fullmatch(text):
        return None
    with suppress(ValueError):
        return datetime.fromisoformat(text)
    from dateutil import parser

    if since is not None and (short := _SHORT_YEAR.match(text)):
        year = since + (int(short["year"]) - since) % 100
        text = f"{text[: short.start('year')]}{year:04}{text[short.end('year') :]}"
    with suppress(ValueError, OverflowError):
        return parser.parse(text, default=_EPOCH, dayfirst=day_first and not text[:4].isdigit())
    return None
