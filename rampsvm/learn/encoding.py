"""Turns a table's columns into features: imputation, categories, words and scaling."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from rampsvm.core import limits
from rampsvm.core.errors import check_limit
from rampsvm.data.dataset import Dataset
from rampsvm.data.dates import first_short_year
from rampsvm.data.roles import has_id_name
from rampsvm.data.table import Column, Table, listing
from rampsvm.learn.features import Feature, Kind, learn_feature
from rampsvm.learn.scaling import are_alike, are_in_one_unit
from rampsvm.numerics.arrays import (
    Floats,
    Ints,
    Matrix,
    is_mostly_empty,
    is_sparse,
    take_columns,
    used_columns,
)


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

    @cached_property
    def for_plain_numbers(self) -> tuple[Floats, Floats] | None:
        """The centres and the scales, if every column is a number without a unit."""
        features = self.features
        if not features or any(f.kind != Kind.NUMBER or f.unit for f in features):
            return None
        centres, scales = self.centres_and_scales()
        return centres, np.where([feature.constant for feature in features], np.inf, scales)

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
    if spread := scale and _common_spread(features, columns):
        features = [replace(feature, scale=spread) for feature in features]
    pairs = list(zip(features, columns, strict=True))
    numbers = [column for feature, column in pairs if feature.is_number]
    dated = [column for feature, column in pairs if feature.dates]
    coded = {column: feature.width for feature, column in pairs if feature.levels is not None}
    with_calendar = [column for feature, column in pairs if feature.calendar]
    filled = sum(int(column.missing.sum()) for column in numbers)
    steps = {
        f"counted the dates in {listing(dated)} as days": dated,
        f"added the month and the weekday of {listing(with_calendar)}": with_calendar,
        f"scaled {len(numbers)} numeric columns by their medians and quartiles": scale
        and not spread
        and numbers,
        f"scaled all {len(numbers)} columns alike, since they are in one unit": spread,
        f"one-hot encoded {len(coded)} columns as {sum(coded.values())} features: "
        f"{listing([*coded])}": coded,
        f"filled {filled} missing numbers with their columns' medians": filled,
    }
    done = [words for words, happened in steps.items() if happened]
    done += [f"turned {f.name!r} into {f.width:,} TF-IDF features" for f in features if f.words]
    return Encoding(features), [*done, *remarks_on(dataset, features)]


def _common_spread(features: list[Feature], columns: list[Column]) -> float:
    """For pixels and embeddings, which keep their proportions. Otherwise 0."""
    if any(feature.kind != Kind.NUMBER for feature in features):
        return 0.0
    X = np.column_stack([column.values for column in columns])
    return float(np.sqrt(X.var(axis=0).mean())) if are_in_one_unit(X) else 0.0


def remarks_on(dataset: Dataset, features: list[Feature]) -> Iterator[str]:
    """What was lost or guessed of a column, and where it may have a better use."""
    pairs = list(zip(features, dataset.features, strict=False))  # sparse data has none
    if constant := [column for feature, column in pairs if feature.constant]:
        yield f"made no use of the constant column {listing(constant)}"
    for feature, column in pairs:
        name, is_named = repr(column.name), column in (*dataset.texts, *dataset.categorical)
        if feature.common_only:
            yield f"kept only the commonest values of {name}"
        elif feature.levels and len(feature.levels) < len(set(column.as_shown().texts())):
            yield f"merged the values of {name} that differ only in case, spaces or a final stop"
        if feature.dates and (first := first_short_year(dataset.table, column)):
            yield f"column {name} has two-digit years; guessed the century, and began at {first}"
        if has_id_name(column.name) and not is_named:
            yield (
                f"column {name} is a feature with {column.distinct():,} values. If it names "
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
        if are_alike(scales[counts > 0]):
            scales[:] = np.median(scales[counts > 0])
            done.append("scaled all sparse columns alike, since they are in one unit")
        else:
            done.append("scaled each sparse column by the 90th percentile of its non-zeros")
    return replace(encoding, scales=scales), done
