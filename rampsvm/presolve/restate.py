"""Restates a problem of a capped loss as a small, dense, linear one.

- Rows of weight zero go, and identical rows merge into one that has their total cost.
- A kernel becomes explicit features, by a factor of its Gram matrix.
- A penalised bias becomes the weight of a column of ones. A free bias lets the data be centred.
- A regression, the l1 norm and constraints become more `rows`.
- The data is rotated, which leaves ``‖w‖`` unchanged; see `coordinates`.
"""

import math
from dataclasses import replace

import numpy as np

from rampsvm.core.limits import densify
from rampsvm.core.losses.ramp import Ramp
from rampsvm.core.problem import Problem
from rampsvm.numerics.arrays import (
    Ints,
    identical_rows,
    is_sparse,
    squared_norms,
    take_columns,
    used_columns,
)
from rampsvm.presolve.coordinates import Coordinates, choose_axes, power_of_two
from rampsvm.presolve.features import kernel_features
from rampsvm.presolve.reduced import Reduced, one_side_is_too_dear
from rampsvm.presolve.rows import Rows, constraint_rows, l1_rows, l1_stretch, sides_of

_GRAM_ROWS = 1_000  # decomposed in a fifth of a second
_CELLS = 50_000_000  # 400 MB for each dense copy of sparse data
_RANK = 1_000  # a pivot costs the square of this
_L1_RANK = 100  # every weight is then a pivot, and one solve would outlast a time limit
_ROWS = 16_000_000  # the sample search counts rows in single precision


def is_reducible(problem: Problem) -> bool:
    """Whether the problem is small enough to restate densely, which the searches need."""
    if not problem.kernel.linear:
        return problem.n <= _GRAM_ROWS and problem.definite
    d, rows = len(used_features(problem)), problem.n * (1 + problem.loss.regression)
    rows += 2 * d * (problem.norm == "l1") + 2 * len(
        problem.constraints.A if problem.constraints else ()
    )
    fits = rows * d <= _CELLS or not is_sparse(problem.X)
    return fits and min(rows, d) <= (_L1_RANK if problem.norm == "l1" else _RANK) and rows <= _ROWS


def used_features(problem: Problem) -> Ints:
    """An empty column's weight is best left at 0, unless a constraint has a use for it."""
    if not is_sparse(problem.X):
        return np.arange(problem.d)
    used, limits = used_columns(problem.X), problem.constraints
    return np.union1d(used, np.flatnonzero(limits.A[:, :-1].any(axis=0))) if limits else used


def presolve(problem: Problem, ceiling: float = math.inf, rebate: float = 0.0) -> Reduced:
    """A variant needs a finite ceiling, and the l1 norm a rebate too; see `rows`."""
    samples, groups, sites, columns = _merge(problem)
    X, loss, is_free = samples.X, problem.capped_loss, problem.bias == "free"
    centre = np.median(X[:: max(1, len(X) // 10_000)], axis=0) if is_free else np.zeros(X.shape[1])
    X -= centre
    frame, sides, others = Coordinates(centre), [samples], list[Rows]()
    if loss.regression:
        level, gain = float(np.median(samples.y)) * is_free, 2 / power_of_two(problem.unit)
        frame, sides = replace(frame, level=level, gain=gain), sides_of(samples, problem, level)
        loss = Ramp(cap=loss.height * gain)
    if problem.norm == "l1":
        frame, others = replace(frame, stretch=l1_stretch(ceiling, rebate)), l1_rows(X, 1 - rebate)
    if problem.constraints:
        others.append(_constraints(problem, columns, frame, sides, ceiling))
    frame = replace(frame, axes=choose_axes(X, np.vstack([X[:0], *(each.X for each in others)])))
    rows = Rows.joined(sides + others)
    rows = rows._replace(
        X=frame.rows(rows.X), targets=rows.targets * frame.gain, costs=rows.costs / frame.gain
    )
    return Reduced(*rows, problem, loss, len(X), groups, sites, columns, frame, ceiling, rebate)


def _merge(problem: Problem) -> tuple[Rows, Ints, Ints, Ints]:
    """The distinct samples, and the `groups`, `sites` and `columns` of `Reduced`."""
    kept, columns = np.flatnonzero(problem.costs > 0), used_features(problem)
    if not problem.kernel.linear:
        X = kernel_features(problem)
    else:
        X = densify(take_columns(problem.X, columns)) if is_sparse(problem.X) else problem.X
    # A kernel's features of equal rows differ by rounding, so compare the rows as given.
    compared = X if problem.kernel.linear or is_sparse(problem.X) else problem.X
    codes = (
        np.unique(problem.y, return_inverse=True)[1] + 0.5
        if problem.loss.regression
        else problem.y + 2
    )
    first, merged = identical_rows(compared[kept], (codes * (1 - 2.0 * problem.trusted))[kept])
    groups, first = np.full(problem.n, -1), kept[first]
    groups[kept] = merged
    sites = identical_rows(compared[first], np.zeros(len(first)))[1]
    X, ones, trusted = X[first], np.ones(len(first)), problem.trusted[first]
    X = np.column_stack([X, ones]) if problem.bias == "penalized" else X
    costs = np.bincount(merged, problem.costs[kept]).astype(float)
    tallies = np.bincount(merged) * (~trusted & (problem.max_outliers is not None)) * 1.0
    return (
        Rows(X, problem.y[first], ones, ones, costs, trusted, tallies, ones),
        groups,
        sites,
        columns,
    )


def _constraints(
    problem: Problem, columns: Ints, frame: Coordinates, sides: list[Rows], ceiling: float
) -> Rows:
    """Centred, as the samples are. The limit on b is that of `Reduced.bias_limit`, with room."""
    longest_w = ceiling if problem.norm == "l1" else math.sqrt(2 * ceiling)
    radius = math.sqrt(squared_norms(sides[0].X).max()) + float(np.linalg.norm(frame.centre))
    far = max(np.abs(each.targets).max() for each in sides) + abs(frame.level)
    largest_b = 2 * (far + problem.capped_loss.height + 1 + radius * longest_w)
    largest_b = largest_b if one_side_is_too_dear(problem, ceiling) else math.inf
    rows = constraint_rows(problem, longest_w, largest_b, frame.level)
    X = rows.X[:, np.append(columns, -1) if problem.bias == "penalized" else columns]
    return rows._replace(X=X - np.outer(rows.units, frame.centre))
