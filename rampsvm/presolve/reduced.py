"""Restates a ramp or step problem as a small, dense, linear one, and maps its models back.

- Rows of weight zero go, and identical rows merge into one that has their total cost.
- A kernel becomes explicit features, by a factor of its Gram matrix.
- A penalised bias becomes the weight of a column of ones. A free bias lets the data be centred.
- The data is rotated, which leaves ``‖w‖`` unchanged: to its principal axes if it has few
  columns, and into the span of its rows if it has more columns than rows.
"""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from rampsvm.core.limits import densify
from rampsvm.core.loss import CappedLoss
from rampsvm.core.model import Model
from rampsvm.core.problem import Problem
from rampsvm.numerics.arrays import (
    EPSILON,
    Bools,
    Floats,
    Ints,
    identical_rows,
    is_sparse,
    squared_norms,
    take_columns,
    used_columns,
)
from rampsvm.presolve.features import kernel_coefficients, kernel_features, kernel_weights

_ROTATED_COLUMNS = 16  # only the box search gains, and it takes fewer
_GRAM_ROWS = 1_000  # decomposed in a fifth of a second
_CELLS = 50_000_000  # 400 MB for each dense copy of sparse data
_RANK = 1_000  # a pivot costs the square of this
_ROWS = 16_000_000  # the sample search counts rows in single precision


def is_reducible(problem: Problem) -> bool:
    """Whether the problem is small enough to restate densely, which the searches need."""
    if not problem.kernel.linear:
        return problem.n <= _GRAM_ROWS and problem.definite
    d = len(used_columns(problem.X)) if is_sparse(problem.X) else problem.d
    fits = problem.n * d <= _CELLS or not is_sparse(problem.X)
    return fits and min(problem.n, d) <= _RANK and problem.n <= _ROWS


@dataclass(frozen=True, eq=False)
class Reduced:
    """Minimise ``½‖w‖² + Σ costs_i loss(y_i (x_i·w + b))``, with b free or else 0.

    A *point* is the vector ``(w, b)`` in these coordinates.
    """

    problem: Problem
    X: Floats
    y: Floats
    costs: Floats
    trusted: Bools
    groups: Ints
    """For each of the problem's rows, its row here, or −1."""
    sites: Ints
    """Two rows here share a site if they have the same features, and so opposite labels."""
    columns: Ints
    """The problem's columns that are kept."""
    centre: Floats
    axes: Floats | None
    """The new axes as columns, or None if the data is not rotated."""

    @property
    def loss(self) -> CappedLoss:
        return self.problem.capped_loss

    @cached_property
    def norms(self) -> Floats:
        return np.sqrt(squared_norms(self.X))

    @property
    def free_bias(self) -> bool:
        return self.problem.bias == "free"

    @property
    def rounding(self) -> float:
        """Bounds the relative error of the restatement and of any one sum over rows or columns."""
        return EPSILON * (len(self.y) + 8 * len(self.centre) + 16)

    def margins(self, point: Floats) -> Floats:
        return self.y * (self.X @ point[:-1] + point[-1])

    def value(self, point: Floats) -> float:
        losses = self.problem.loss.values(self.y, self.X @ point[:-1] + point[-1], self.trusted)
        return float(point[:-1] @ point[:-1] / 2 + self.costs @ losses)

    def reach(self, objective: float) -> Floats:
        """Bounds on ``|w_j|`` and ``|b|`` that some optimum obeys, given any model's objective.

        ``½‖w‖²`` alone is at most the objective. And if ``|b| > 1 + ‖w‖ max‖x‖``, all decision
        values lie beyond one margin, so b can move towards it without raising any row's loss.
        """
        norm = math.sqrt(2 * objective) * (1 + 1e-9)
        b = 1 + norm * float(self.norms.max()) if self.free_bias else 0.0
        return np.append(np.full(self.X.shape[1], norm), b)

    def restore(self, point: Floats, multipliers: Floats | None = None, meet: bool = True) -> Model:
        """The problem's model for a point, and for the signed multipliers of the rows here.

        The map is linear, but for `meet_margins` under the step loss.
        """
        problem = self.problem
        w = point[:-1] if self.axes is None else self.axes @ point[:-1]
        b = float(point[-1] - w @ self.centre)
        if problem.bias == "penalized":
            w, b = w[:-1], float(w[-1])
        coef = None if multipliers is None else self._share_out(multipliers)
        if problem.kernel.linear:
            full = np.zeros(problem.d)
            full[self.columns] = w
            model = Model(full, b, coef)
        else:
            model = Model(None, b, kernel_coefficients(problem, w) if coef is None else coef)
        return problem.meet_margins(model) if meet and problem.loss.jumps else model

    def locate(self, model: Model) -> Floats:
        """The point for one of the problem's models."""
        w = kernel_weights(self.problem, model) if model.w is None else model.w[self.columns]
        if self.problem.bias == "penalized":
            w = np.append(w, model.b)
        b = model.b + w @ self.centre if self.free_bias else 0.0
        return np.append(w if self.axes is None else w @ self.axes, b)

    def _share_out(self, multipliers: Floats) -> Floats:
        per_cost = (multipliers / self.costs)[self.groups]
        return np.where(self.groups >= 0, per_cost * self.problem.costs, 0.0)


def presolve(problem: Problem) -> Reduced:
    kept = np.flatnonzero(problem.costs > 0)
    columns = np.arange(problem.d)
    if not problem.kernel.linear:
        X = kernel_features(problem)
    elif is_sparse(problem.X):
        columns = used_columns(problem.X)
        X = densify(take_columns(problem.X, columns))
    else:
        X = problem.X
    # A kernel's features of equal rows differ by rounding, so compare the rows as given.
    compared = X if problem.kernel.linear or is_sparse(problem.X) else problem.X
    first, merged = identical_rows(compared[kept], (problem.y * (1 + problem.trusted))[kept])
    groups = np.full(problem.n, -1)
    groups[kept] = merged
    sites = identical_rows(compared[kept[first]], np.zeros(len(first)))[1]
    X, y = X[kept[first]], problem.y[kept[first]]
    if problem.bias == "penalized":
        X = np.column_stack([X, np.ones(len(y))])
    sample = X[:: max(1, len(y) // 10_000)]
    centre = np.median(sample, axis=0) if problem.bias == "free" else np.zeros(X.shape[1])
    X -= centre
    axes = _axes(X)
    X = np.ascontiguousarray(X if axes is None else X @ axes)
    costs = np.bincount(merged, problem.costs[kept]).astype(float)
    return Reduced(
        problem, X, y, costs, problem.trusted[kept[first]], groups, sites, columns, centre, axes
    )


def _axes(X: Floats) -> Floats | None:
    n, d = X.shape
    if d > n:
        return np.linalg.qr(X.T)[0]
    if d > _ROTATED_COLUMNS:
        return None
    # Far rows are drawn in first, so that a few outliers do not choose the axes.
    norms = np.sqrt(squared_norms(X))
    typical = max(float(np.median(norms)), 1e-300)
    drawn = X * (typical / np.maximum(norms, typical))[:, None]
    return np.linalg.eigh(drawn.T @ drawn)[1]
