"""One column's kind and unit, which are decided in training and demanded of new data."""

from dataclasses import dataclass, replace
from enum import StrEnum

import numpy as np

from rampsvm.core.errors import InputError, check_limit
from rampsvm.core.inputs import fold, label_key
from rampsvm.data import dates
from rampsvm.data.cells import MISSING
from rampsvm.data.dataset import MANY_LEVELS, Dataset, check_numbers, check_usable, common_levels
from rampsvm.data.roles import holds_codes
from rampsvm.data.table import DURATION, FLAG, Column, Table, factorised
from rampsvm.learn.scaling import is_constant, robust_spread
from rampsvm.learn.words import WORDS, count_words, learn_words, runs_of_letters, words_in
from rampsvm.numerics.arrays import Floats, Matrix

DATE_ORDERS = {"day first": True, "month first": False, "any": None}

_LEVELS = 1_000  # each is a dense column; more is likelier free text
_ROWS_FOR_A_CALENDAR = 50  # with fewer, a month's flag would only name a few rows
_MANY_OTHERS, _WORDS_OF_A_REMARK = 8, 300  # beside so many columns, words may not drown the table
_DAYS_A_YEAR = 365.2425


class Kind(StrEnum):
    NUMBER = "number"
    FLAG = FLAG
    CATEGORY = "category"
    DATE = "date"
    DURATION = DURATION
    TEXT = "text"


@dataclass(frozen=True)
class Feature:
    """A number, as ``(value − centre) / scale``; or a column for each of `levels` or `words`."""

    name: str
    centre: float = 0.0
    scale: float = 1.0
    fill: float = 0.0
    """Stands for a missing number. A missing category is a level of its own, ``""``."""
    levels: list[str] | None = None
    dates: str | None = None
    """If the number is a date's days since 1970: ``day first``, ``month first`` or ``any``."""
    words: dict[str, float] | None = None
    """For free text, each word's inverse document frequency."""
    calendar: bool = False
    """Whether a date's number is followed by flags for its month and its weekday."""
    common_only: bool = False
    """Whether `levels` are only the commonest of many, so that other values are to be expected."""
    constant: bool = False
    """Whether the number never varied in training. It is then encoded as 0."""
    kind: str | None = None
    """None in model formats up to 4. Those demand no unit, and take a weekday in UTC."""
    unit: str | None = None
    """A number's currency, or ``%``."""
    since: int | None = None
    """A two-digit year is one of the hundred from this one."""
    exact: bool = False
    """Whether `levels` are as declared, so that case and punctuation tell them apart."""

    @property
    def width(self) -> int:
        return len(self.levels or self.words or [self.name]) + len(dates.CALENDAR) * self.calendar

    @property
    def is_number(self) -> bool:
        return self.levels is None and self.words is None

    @property
    def names(self) -> list[str]:
        if self.levels is not None:
            return [f"{self.name} = {level or '(blank)'}" for level in self.levels]
        if self.words is not None:
            return [f"{self.name}: {word}" for word in self.words]
        if self.calendar:
            return [self.name, *(f"{self.name}: {part}" for part in dates.CALENDAR)]
        return [self.name]

    def encode(
        self, table: Table, column: Column, notes: list[str], day_first: bool | None
    ) -> Matrix:
        check_usable(column)
        if self.words is not None:
            split = words_in if self.kind else runs_of_letters
            return count_words(column.spelling().tolist(), self.words, split)
        if self.levels is not None:
            return self._one_hot(self.levels, column, notes)
        if self.dates is None:
            self._check_numbers(table, column)
            return self._scaled(column.values)
        day_first = DATE_ORDERS[self.dates] if day_first is None else day_first
        days = dates.to_days(table, column, day_first, self.since)
        if not self.calendar:
            return self._scaled(days.universal)
        calendar = dates.calendar(days.local if self.kind else days.universal)
        return np.hstack([self._scaled(days.universal), calendar])

    def _scaled(self, values: Floats) -> Floats:
        if self.constant:
            return np.zeros((len(values), 1))
        return (np.where(np.isnan(values), self.fill, values)[:, None] - self.centre) / self.scale

    def _check_numbers(self, table: Table, column: Column) -> None:
        check_numbers(table, column)
        ours, theirs = _measure(self.unit or self.kind), _measure(column.unit)
        is_other_currency = self.unit and column.unit and self.unit != column.unit
        if column.is_text:
            is_wrong, wanted = ~column.missing, "a number"
        elif self.kind == Kind.FLAG:
            is_wrong, wanted = ~column.missing & ~np.isin(column.values, (0, 1)), "True or False"
        elif self.kind and (ours != theirs or is_other_currency):
            is_wrong = np.abs(column.values) > 0  # 0 is the same in any unit
            wanted = f"an amount in {self.unit}" if ours == theirs else ours
            wanted += ", as the column was in training"
        else:
            return
        if is_wrong.any():
            row = int(is_wrong.argmax())
            raise InputError(
                f"{table.where(row, column)}: {column.spelling()[row]!r} is not {wanted}"
            )

    def _one_hot(self, levels: list[str], column: Column, notes: list[str]) -> Floats:
        """A cell matches by its spelling, so that 01 is not 1; failing that, by its value."""
        by_spelling = {level: k for k, level in enumerate(levels)}
        by_value = {} if self.exact else {_value_of(level): k for k, level in enumerate(levels)}
        distinct, codes = factorised(column.spelling())
        texts = column.texts()[np.unique(codes, return_index=True)[1]]

        def level_of(spelling: str, text: str) -> int:
            spelling = spelling if self.exact else fold(spelling)
            value = "" if text in MISSING else _value_of(_unpunctuated(text))
            return by_spelling.get(spelling, by_value.get(value, -1))

        found = np.array(list(map(level_of, distinct, texts)))
        unseen = sorted(distinct[k] for k in np.flatnonzero(found < 0))
        if unseen and not self.common_only:
            notes.append(
                f"column {self.name!r}: {unseen[:3]} not seen in training, and match no category"
            )
        return (found[codes, None] == np.arange(self.width)).astype(float)


def _measure(unit: str | None) -> str:
    """What numbers of this unit are. A bare amount is taken to be in its column's currency."""
    return {"%": "a percentage", DURATION: "a duration"}.get(unit or "", "a plain number")


def _value_of(text: str) -> float | str:
    return {"true": 1.0, "false": 0.0}.get(fold(text), label_key(text))


def _unpunctuated(text: str) -> str:
    """``Ash.`` is the category ``Ash``, where there is one."""
    return text.rstrip(".,;") or text


def kind_of(dataset: Dataset, column: Column) -> Kind:
    if column in dataset.texts:
        return Kind.TEXT
    if column in dataset.categorical or column.nominal or holds_codes(column):
        return Kind.CATEGORY
    if dates.holds_dates(column):
        return Kind.DATE
    check_numbers(dataset.table, column, ". Mend it, or name the column in --categorical")
    if column.is_text:
        return Kind.CATEGORY
    return Kind(column.unit) if column.unit in (FLAG, DURATION) else Kind.NUMBER


def learn_feature(dataset: Dataset, column: Column, scale: bool) -> Feature:
    kind = kind_of(dataset, column)
    if kind == Kind.TEXT:
        is_a_remark = len(dataset.features) - len(dataset.texts) >= _MANY_OTHERS
        most = _WORDS_OF_A_REMARK // len(dataset.texts) if is_a_remark else WORDS
        if not (words := learn_words(column.spelling().tolist(), most)):
            raise InputError(f"--text {column.name}: no word occurs in more than one row")
        return Feature(column.name, kind=kind, words=words)
    if kind == Kind.CATEGORY:
        return _learn_categories(column, keep_all=column in dataset.categorical)
    if kind == Kind.DATE:
        return _learn_dates(dataset, column, scale)
    unit = column.unit if kind == Kind.NUMBER else None
    return replace(_learn_numbers(column.name, column.values, scale), kind=kind, unit=unit or None)


def _learn_numbers(name: str, values: Floats, scale: bool) -> Feature:
    present = values[~np.isnan(values)]
    median = float(np.median(present))
    if is_constant(present) and (scale or np.ptp(present) > 0):
        return Feature(name, fill=median, constant=True)
    return Feature(name, median * scale, robust_spread(present) if scale else 1.0, median)


def _learn_dates(dataset: Dataset, column: Column, scale: bool) -> Feature:
    table = dataset.table
    day_first = dates.is_day_first(table, column, dataset.day_first)
    first = dates.first_short_year(table, column)
    days = dates.to_days(table, column, day_first, first).universal
    number = _learn_numbers(column.name, days, scale)
    middle = np.nanmean([np.nanmin(days), np.nanmax(days)]) if first else number.fill
    return replace(
        number,
        kind=Kind.DATE,
        dates=next(name for name, order in DATE_ORDERS.items() if order is day_first),
        calendar=bool(not number.constant and (~column.missing).sum() >= _ROWS_FOR_A_CALENDAR),
        since=1970 + int(middle // _DAYS_A_YEAR) - 50,
    )


def _learn_categories(column: Column, keep_all: bool) -> Feature:
    """Values that differ only in case or in a final stop are one, unless they were declared."""
    spelt = set(column.as_shown().texts())
    found = {fold(text) for text in spelt}
    feature = Feature(column.name, kind=Kind.CATEGORY)
    if len(found) > MANY_LEVELS and not keep_all:
        return replace(feature, levels=common_levels(column) or [""], common_only=True)
    levels = sorted(
        level for level in found if (bare := _unpunctuated(level)) == level or bare not in found
    )
    if len(levels) < len(spelt) and (keep_all or column.nominal):
        feature, levels = replace(feature, exact=True), sorted(set(column.spelling()))
    remedy = "Without --categorical, only its commonest values are used."
    check_limit(len(levels), _LEVELS, f"categories in column {column.name!r}", remedy)
    return replace(feature, levels=levels)
