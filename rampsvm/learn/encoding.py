"""Turns a table's columns into features: imputation, categories, words and scaling."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from rampsvm.core import limits
from rampsvm.core.errors import InputError, check_limit
from rampsvm.core.inputs import fold, label_key
from rampsvm.data.cells import MISSING
from rampsvm.data.dataset import MANY_LEVELS, Dataset, check_numbers, common_levels
from rampsvm.data.dates import CALENDAR, calendar, holds_dates, is_day_first, to_days
from rampsvm.data.roles import has_id_name, holds_codes
from rampsvm.data.table import Column, Table, listing
from rampsvm.learn.scaling import is_constant, robust_spread
from rampsvm.learn.words import count_words, learn_words, looks_like_text
from rampsvm.numerics.arrays import (
    Floats,
    Ints,
    Matrix,
    is_mostly_empty,
    is_sparse,
    take_columns,
    used_columns,
)

_LEVELS = 1_000  # each is a dense column; more is likelier free text
_FEW_LEVELS = 12  # as many as a question has long answers
_ROWS_FOR_A_CALENDAR = 50  # with fewer, a month's flag would only name a few rows
DATE_ORDERS = {"day first": True, "month first": False, "any": None}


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

    @property
    def width(self) -> int:
        return len(self.levels or self.words or [self.name]) + len(CALENDAR) * self.calendar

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
            return [self.name, *(f"{self.name}: {part}" for part in CALENDAR)]
        return [self.name]

    def encode(
        self, table: Table, column: Column, notes: list[str], day_first: bool | None
    ) -> Matrix:
        if self.words is not None:
            return count_words(column.spelling(), self.words)
        if self.levels is not None:
            return self._one_hot(self.levels, column, notes)
        if self.dates is not None:
            values = to_days(
                table, column, DATE_ORDERS[self.dates] if day_first is None else day_first
            )
        else:
            check_numbers(table, column)
            if column.is_text:
                row = int(np.argmax(~column.missing))
                raise InputError(
                    f"{table.where(row, column)}: {column.values[row]!r} is not a number"
                )
            values = column.values
        if self.constant:
            return np.zeros((len(values), 1))
        number = (np.where(column.missing, self.fill, values) - self.centre) / self.scale
        return np.column_stack([number, calendar(values)]) if self.calendar else number[:, None]

    def _one_hot(self, levels: list[str], column: Column, notes: list[str]) -> Floats:
        """A cell matches by its spelling, so that 01 is not 1; failing that, by its value."""
        by_spelling = {level: k for k, level in enumerate(levels)}
        by_value = {label_key(level): k for k, level in enumerate(levels)}
        spelt = column.spelling().astype(str)
        distinct, first, codes = np.unique(spelt, return_index=True, return_inverse=True)

        def level_of(spelling: str, text: str) -> int:
            if fold(spelling) in by_spelling:
                return by_spelling[fold(spelling)]
            value = "" if text in MISSING else label_key(_unpunctuated(text))
            return by_value.get(value, -1)

        found = np.array(list(map(level_of, distinct, column.texts()[first])))
        if not self.common_only and (unseen := distinct[found < 0].tolist()):
            notes.append(
                f"column {self.name!r}: {unseen[:3]} not seen in training, and match no category"
            )
        return (found[codes, None] == np.arange(self.width)).astype(float)


def _unpunctuated(text: str) -> str:
    """``Ash.`` is the category ``Ash``, where there is one."""
    return text.rstrip(".,;") or text


def learn_feature(dataset: Dataset, column: Column, scale: bool) -> Feature:
    table, dates = dataset.table, None
    if column in dataset.texts:
        if not (words := learn_words(column.spelling().tolist())):
            raise InputError(f"--text {column.name}: no word occurs in more than one row")
        return Feature(column.name, words=words)
    categorical = column in dataset.categorical or column.nominal
    if not categorical and holds_dates(column):
        day_first = is_day_first(table, column, dataset.day_first)
        dates = next(name for name, order in DATE_ORDERS.items() if order is day_first)
        column = Column(column.name, to_days(table, column, day_first))
    if not (categorical or holds_codes(column)):
        check_numbers(table, column, ". Mend it, or name the column in --categorical")
    if categorical or column.is_text:
        return _learn_categories(column, keep_all=column in dataset.categorical)
    present = column.values[~column.missing]
    median, spread = float(np.median(present)), robust_spread(present) if scale else 1.0
    if is_constant(present) and (scale or np.ptp(present) > 0):
        return Feature(column.name, fill=median, dates=dates, constant=True)
    has_calendar = dates is not None and len(present) >= _ROWS_FOR_A_CALENDAR
    return Feature(column.name, median * scale, spread, median, dates=dates, calendar=has_calendar)


def _learn_categories(column: Column, keep_all: bool) -> Feature:
    found = {fold(text) for text in set(column.as_shown().texts())}
    if len(found) > MANY_LEVELS and not keep_all:
        return Feature(column.name, levels=common_levels(column) or [""], common_only=True)
    levels = sorted(
        level for level in found if (bare := _unpunctuated(level)) == level or bare not in found
    )
    remedy = "Without --categorical, only its commonest values are used."
    check_limit(len(levels), _LEVELS, f"categories in column {column.name!r}", remedy)
    return Feature(column.name, levels=levels)


@dataclass(frozen=True, eq=False)
class Encoding:
    """Either `features`, for a table's columns, or `scales`, for sparse rows that stay sparse."""

    features: list[Feature]
    scales: Floats | None = None
    used: Ints | None = None
    """If most sparse columns were empty in training, the others. Only they are features."""
    size: int | None = None
    """Then also the number of all columns."""

    @property
    def width(self) -> int:
        return (
            sum(feature.width for feature in self.features)
            if self.scales is None
            else len(self.scales)
        )

    def encode(
        self,
        table: Table,
        data: list[Column] | Matrix,
        notes: list[str],
        day_first: bool | None = None,
    ) -> Matrix:
        """`data` is the features' columns in order, or a matrix of the training data's width."""
        if self.scales is not None:
            X = data.copy() if self.used is None else take_columns(data, self.used)
            X.data /= self.scales[X.indices]  # type: ignore[union-attr]
            return X
        columns = as_columns(data)
        dense = sum(feature.width for feature in self.features if feature.words is None)
        check_limit(len(table.lines) * dense, limits.DENSE_CELLS, "cells after encoding")
        pairs = zip(self.features, columns, strict=True)
        parts = [feature.encode(table, column, notes, day_first) for feature, column in pairs]
        if dense == self.width:
            return np.hstack(parts)
        from scipy.sparse import csr_array, hstack

        return csr_array(hstack(list(map(csr_array, parts))))

    def names(self, index_base: int) -> list[str]:
        """Of the encoded features. A sparse column's is its index."""
        if self.scales is None:
            return [name for feature in self.features for name in feature.names]
        columns = np.arange(self.width) if self.used is None else self.used
        return list(map(str, (columns + index_base).tolist()))

    def affine(self) -> tuple[Floats, Floats] | None:
        """The centres and scales, if that is all there is to the encoding."""
        is_more = any(not feature.is_number or feature.dates for feature in self.features)
        return None if is_more else self.centres_and_scales()

    def centres_and_scales(self) -> tuple[Floats, Floats]:
        if self.scales is not None:
            return np.zeros_like(self.scales), self.scales
        centres, scales = np.zeros(self.width), np.ones(self.width)
        firsts = np.cumsum([0, *(feature.width for feature in self.features)])[:-1]
        centres[firsts] = [feature.centre for feature in self.features]
        scales[firsts] = [feature.scale for feature in self.features]
        return centres, scales


def as_columns(data: list[Column] | Matrix) -> list[Column]:
    if isinstance(data, list):
        return data
    return [Column(str(j + 1), values) for j, values in enumerate(limits.densify(data).T)]


def learn_encoding(
    dataset: Dataset, data: list[Column] | Matrix, scale: bool
) -> tuple[Encoding, list[str]]:
    """The encoding, and what it does in words."""
    if is_sparse(data):
        return _learn_sparse(data, scale)
    columns = as_columns(data)
    features = [learn_feature(dataset, column, scale) for column in columns]
    pairs = list(zip(features, columns, strict=True))
    numbers = [column for feature, column in pairs if feature.is_number]
    dated = [column for feature, column in pairs if feature.dates]
    coded = {column: feature.width for feature, column in pairs if feature.levels is not None}
    pooled = [column for feature, column in pairs if feature.common_only]
    constant = [column for feature, column in pairs if feature.constant]
    with_calendar = [column for feature, column in pairs if feature.calendar]
    filled = sum(int(column.missing.sum()) for column in numbers)
    steps = {
        f"counted the dates in {listing(dated)} as days": dated,
        f"added the month and the weekday of {listing(with_calendar)}": with_calendar,
        f"made no use of the constant column {listing(constant)}": constant,
        f"kept only the commonest values of {listing(pooled)}": pooled,
        f"scaled {len(numbers)} numeric columns by their medians and quartiles": scale and numbers,
        f"one-hot encoded {len(coded)} columns as {sum(coded.values())} features: "
        f"{listing([*coded])}": coded,
        f"filled {filled} missing numbers with their columns' medians": filled,
    }
    done = [words for words, happened in steps.items() if happened]
    done += [f"turned {f.name!r} into {f.width:,} TF-IDF features" for f in features if f.words]
    return Encoding(features), [*done, *_hints(dataset, coded)]


def _hints(dataset: Dataset, coded: dict[Column, int]) -> Iterator[str]:
    """For columns that may have a better use than the one that they were put to."""
    for column in (*dataset.features, *dataset.ids):
        name, count = column.name, column.distinct() if column in coded else 0
        if column in (*dataset.texts, *dataset.categorical):
            continue
        if looks_like_text(column) and (count > _FEW_LEVELS or column in dataset.ids):
            yield f"column {name!r} looks like free text; --text uses its words"
        elif column in dataset.features and has_id_name(name):
            yield (
                f"column {name!r} is a feature with {column.distinct():,} values. If it names "
                "people or things with several rows, give it to --group or --ignore"
            )


def _learn_sparse(X: Matrix, scale: bool) -> tuple[Encoding, list[str]]:
    encoding, done = Encoding([]), []
    if is_mostly_empty(X.shape[1], len(used := used_columns(X))):
        done.append(f"left out {X.shape[1] - len(used):,} columns without entries")
        encoding, X = Encoding([], None, used, X.shape[1]), take_columns(X, used)
    scales = np.ones(X.shape[1])
    if scale:
        size, columns = np.abs(X.data[X.data != 0]), X.indices[X.data != 0]
        counts = np.bincount(columns, minlength=len(scales))
        ranks = np.cumsum(counts) - counts + (0.9 * (counts - 1)).astype(int)
        scales[counts > 0] = size[np.lexsort((size, columns))][ranks[counts > 0]]
        done.append("scaled each sparse column by the 90th percentile of its non-zeros")
    return replace(encoding, scales=scales), done
