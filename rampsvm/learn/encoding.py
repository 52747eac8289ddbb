"""Turns a table's columns into features: imputation, one-hot categories and scaling."""

from collections import Counter
from collections.abc import Collection
from dataclasses import dataclass
from typing import Any

import numpy as np

from rampsvm import limits
from rampsvm.arrays import Floats, Matrix, is_sparse
from rampsvm.data.dataset import check_numbers
from rampsvm.data.table import Column, Table
from rampsvm.errors import InputError
from rampsvm.inputs import fold

_LEVELS = 1_000


@dataclass(frozen=True)
class Feature:
    """A number, as ``(value − centre) / scale``; or one 0/1 column for each of `levels`."""

    name: str
    centre: float = 0.0
    scale: float = 1.0
    fill: float = 0.0
    """Stands for a missing number. A missing category is a level of its own, ``""``."""
    levels: list[str] | None = None

    @property
    def width(self) -> int:
        return 1 if self.levels is None else len(self.levels)

    def encode(self, table: Table, column: Column, notes: list[str]) -> Floats:
        if self.levels is None:
            check_numbers(table, column)
            if column.is_text:
                row = int(np.argmax(~column.missing))
                raise InputError(
                    f"{table.where(row, column)}: {column.values[row]!r} is not a number"
                )
            values = np.where(column.missing, self.fill, column.values)
            return ((values - self.centre) / self.scale)[:, None]
        place = {level: k for k, level in enumerate(self.levels)}
        texts, codes = np.unique(column.texts().astype(str), return_inverse=True)
        found = np.array([place.get(fold(text), -1) for text in texts])
        if unseen := texts[found < 0].tolist():
            notes.append(
                f"column {self.name!r}: {unseen[:3]} not seen in training, and match no category"
            )
        return (found[codes, None] == np.arange(self.width)).astype(float)


def learn_feature(table: Table, column: Column, categorical: bool, scale: bool) -> Feature:
    if not (categorical or column.nominal):
        check_numbers(table, column, ". Mend it, or name the column in --categorical")
    if categorical or column.nominal or column.is_text:
        levels = sorted({fold(text) for text in set(column.texts())})
        remedy = "Leave it out with --ignore."
        limits.check_limit(len(levels), _LEVELS, f"categories in column {column.name!r}", remedy)
        return Feature(column.name, levels=levels)
    present = column.values[~column.missing]
    median = float(np.median(present))
    return Feature(column.name, median * scale, robust_spread(present) if scale else 1.0, median)


def robust_spread(values: Floats) -> float:
    """The standard deviation that the quartiles imply.

    In a skewed or mostly constant column the quartiles nearly coincide, so half the deviation
    without the outermost 1% at each end is a floor.
    """
    ordered = np.sort(values)
    trimmed = min(1 + len(ordered) // 100, (len(ordered) - 1) // 4)
    drawn_in = np.clip(ordered, ordered[trimmed], ordered[-1 - trimmed])
    low, high = np.quantile(ordered, [0.25, 0.75])
    spread = max((high - low) / 1.349, 0.5 * drawn_in.std() * (np.ptp(drawn_in) > 0))
    return float(spread or ordered.std() * (np.ptp(ordered) > 0) or 1.0)


@dataclass(frozen=True, eq=False)
class Encoding:
    """Either `features`, for a table's columns, or `scales`, for sparse rows that stay sparse."""

    features: list[Feature]
    scales: Floats | None = None

    @property
    def width(self) -> int:
        return (
            sum(feature.width for feature in self.features)
            if self.scales is None
            else len(self.scales)
        )

    def encode(self, table: Table, data: list[Column] | Matrix, notes: list[str]) -> Matrix:
        """`data` is the features' columns in order, or a matrix of the training data's width."""
        if self.scales is not None:
            X = data.copy()
            X.data /= self.scales[X.indices]  # type: ignore[union-attr]
            return X
        columns = as_columns(data)
        limits.check_limit(
            len(table.lines) * self.width, limits.DENSE_CELLS, "cells after encoding"
        )
        return np.hstack(
            [f.encode(table, c, notes) for f, c in zip(self.features, columns, strict=True)]
        )

    def affine(self) -> tuple[Floats, Floats] | None:
        """The centres and scales, if that is all there is to the encoding."""
        if self.scales is not None:
            return np.zeros_like(self.scales), self.scales
        if any(feature.levels is not None for feature in self.features):
            return None
        centres, scales = np.array([(f.centre, f.scale) for f in self.features]).T
        return centres, scales


def as_columns(data: list[Column] | Matrix) -> list[Column]:
    if isinstance(data, list):
        return data
    return [Column(str(j + 1), values) for j, values in enumerate(limits.densify(data).T)]


def learn_encoding(
    table: Table, data: list[Column] | Matrix, categorical: Collection[Any], scale: bool
) -> tuple[Encoding, list[str]]:
    """The encoding, and what it does in words. `categorical` holds columns."""
    if is_sparse(data):
        return _learn_sparse(data, scale)
    columns = as_columns(data)
    features = [learn_feature(table, column, column in categorical, scale) for column in columns]
    kinds = Counter(feature.levels is None for feature in features)
    filled = sum(
        int(c.missing.sum()) for f, c in zip(features, columns, strict=True) if f.levels is None
    )
    encoding = Encoding(features)
    done = {
        f"scaled {kinds[True]} numeric columns by their medians and quartiles": scale
        and kinds[True],
        f"one-hot encoded {kinds[False]} columns as {encoding.width - kinds[True]} features": kinds[
            False
        ],
        f"filled {filled} missing numbers with their columns' medians": filled,
    }
    return encoding, [words for words, happened in done.items() if happened]


def _learn_sparse(X: Matrix, scale: bool) -> tuple[Encoding, list[str]]:
    scales = np.ones(X.shape[1])
    if not scale:
        return Encoding([], scales), []
    size, columns = np.abs(X.data[X.data != 0]), X.indices[X.data != 0]
    counts = np.bincount(columns, minlength=len(scales))
    ranks = np.cumsum(counts) - counts + (0.9 * (counts - 1)).astype(int)
    scales[counts > 0] = size[np.lexsort((size, columns))][ranks[counts > 0]]
    return Encoding([], scales), [
        "scaled each sparse column by the 90th percentile of its non-zeros"
    ]
