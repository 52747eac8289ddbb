"""How large a feature's values are, and how a skewed feature is evened out."""

from typing import NamedTuple

import numpy as np

from rampsvm.numerics.arrays import Bools, Floats, Matrix, is_sparse

_ROUNDING = 1e-12  # of a value: what thousands of operations in double precision can add
_SINGLE_ROUNDING = 2.4e-7  # two steps of single precision
_UNEVEN = 5  # times a low spread, from which the features may be in different units
_MANY_COLUMNS = 100  # a table of measurements seldom has so many of one range
_SKEWED = 0.93  # a feature's correlation with its ranks; 0.98 if normal, 0.87 if exponential
_KNOTS = 17
_MOST_DEVIATIONS = 4


def is_constant(values: Floats) -> bool:
    """Whether the values differ by rounding at most, as 0.3 and 0.1 + 0.2 do."""
    size, width = np.abs(values).max(), np.ptp(values)
    if width <= _ROUNDING * size:
        return True
    if size < _ROUNDING:  # what is left of a 0 by cancellation has only a few binary digits
        return bool((values == values.astype(np.float32)).all())
    if width > _SINGLE_ROUNDING * size or (values == np.round(values)).all():
        return False
    return len(np.unique(values)) <= 3


def robust_spread(values: Floats) -> float:
    """The standard deviation that the quartiles imply.

    In a skewed or mostly constant column the quartiles nearly coincide, so half the deviation
    without the outermost 1% at each end is a floor.
    """
    ordered = np.sort(values)
    trimmed = min(1 + len(ordered) // 100, (len(ordered) - 1) // 4)
    drawn_in = np.clip(ordered, ordered[trimmed], ordered[-1 - trimmed])
    if is_constant(drawn_in):
        return 1.0 if is_constant(ordered) else float(ordered.std())
    low, high = np.quantile(ordered, [0.25, 0.75])
    return float(max((high - low) / 1.349, 0.5 * drawn_in.std()))


def are_flags(X: Floats) -> Bools:
    """For each column, whether it takes at most two values."""
    return (np.equal(X, X.min(axis=0)) | np.equal(X, X.max(axis=0))).all(axis=0)


def are_in_one_unit(X: Floats) -> bool:
    """Whether the columns are many and of like ranges, as pixels and embeddings are."""
    if X.shape[1] < _MANY_COLUMNS:
        return False
    return are_alike(np.ptp(X, axis=0)) and bool(are_flags(X[:1_000]).mean() < 0.5)


def are_alike(sizes: Floats) -> bool:
    """Of the columns. A size of 0 says nothing."""
    sizes = sizes[sizes > 0]
    return len(sizes) >= _MANY_COLUMNS and bool(sizes.max() <= _UNEVEN * np.median(sizes))


def standard_scales(X: Matrix) -> Floats:
    """Factors that standardise the columns, if their units differ. A constant column gets 0.

    Columns in like units, such as pixels or flags, keep their distances better as they are.
    """
    if is_sparse(X):
        return np.ones(X.shape[1])
    if are_in_one_unit(X):
        return np.ones(X.shape[1])
    varies = np.array([not is_constant(column) for column in X.T])
    spreads = np.where(are_flags(X), np.ptp(X, axis=0), X.std(axis=0))
    if varies.any() and spreads[varies].max() > _UNEVEN * np.quantile(spreads[varies], 0.3):
        return 1 / np.where(varies, spreads, np.inf)
    return varies.astype(float)


def distances(X: Matrix) -> Floats:
    """Euclidean, between all pairs of rows."""
    from sklearn.metrics import pairwise_distances

    return pairwise_distances(X if is_sparse(X) else X - X.mean(axis=0))


class Warp(NamedTuple):
    """A rising, piecewise linear map of one column, which is flat beyond its knots."""

    column: int
    knots: Floats
    values: Floats


def learn_warps(X: Floats) -> list[Warp]:
    """Moves each skewed column halfway to its ranks, and keeps its spread.

    Under a kernel, a few huge values would otherwise make all the others look alike.
    """
    warps = []
    for j, column in enumerate(X.T):
        distinct, code, counts = np.unique(column, return_inverse=True, return_counts=True)
        if len(distinct) <= 2 or is_constant(column):
            continue
        ranks = np.cumsum(counts) - counts / 2
        if np.corrcoef(column, ranks[code])[0, 1] >= _SKEWED:
            continue
        drawn_in = np.clip(column, *np.quantile(column, [0.005, 0.995]))
        typical = column if is_constant(drawn_in) else drawn_in
        reach = _MOST_DEVIATIONS * typical.std()
        clipped = np.clip(distinct, typical.mean() - reach, typical.mean() + reach)
        blend = clipped / clipped[code].std() + ranks / ranks[code].std()
        values = (blend - blend[code].mean()) * typical.std() / blend[code].std()
        shares = np.linspace(0, 1, _KNOTS)
        by_rows = np.quantile(code, shares, method="nearest")
        by_values = np.quantile(np.arange(len(distinct)), shares, method="nearest")
        knots = np.union1d(by_rows, by_values).astype(int)
        warps.append(Warp(j, distinct[knots], values[knots]))
    return warps


def warped(X: Matrix, warps: list[Warp]) -> Matrix:
    if not warps:
        return X
    X = X.toarray() if is_sparse(X) else X.copy()
    for column, knots, values in warps:
        X[:, column] = np.interp(X[:, column], knots, values)
    return X
