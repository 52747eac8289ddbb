"""Restates a ramp or step problem as a small, dense, linear one, and maps its models back.

- Rows of weight zero go, and identical rows merge into one that has their total cost.
- A kernel becomes explicit features, by a factor of its Gram matrix.
- A penalised bias becomes the weight of a column of ones. A free bias lets the data be centred.
- The data is rotated, which leaves ``‖w‖`` unchanged: to its principal axes if it has few
  columns, and into the span of its rows if it has more columns than rows.
"""

import math
from dataclasses import dataclass

import numpy as np

from rampsvm.arrays import (
    EPSILON,
    Bools,
    Floats,
    Ints,
    is_sparse,
    squared_norms,
    take_columns,
    used_columns,
)
from rampsvm.kernels import Kernel, eigenvalue_noise
from rampsvm.limits import densify
from rampsvm.problem import Model, Problem

_ROTATED_COLUMNS = 16
_GRAM_ROWS = 1_000
_CELLS = 50_000_000
_RANK = 1_000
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
        b = 1 + norm * math.sqrt(squared_norms(self.X).max()) if self.free_bias else 0.0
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
        return problem.meet_margins(model) if meet and problem.loss.name == "step" else model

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
    first, merged = _merge(compared[kept], (problem.y * (1 + problem.trusted))[kept])
    groups = np.full(problem.n, -1)
    groups[kept] = merged
    sites = _merge(compared[kept[first]], np.zeros(len(first)))[1]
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


def contradicts(problem: Problem) -> bool:
    """Whether two rows of positive weight have the same features and opposite labels."""
    live = problem.weights > 0
    X, y = densify(problem.X[live]), problem.y[live]
    return len(_merge(X, y)[0]) > len(_merge(X, np.zeros_like(y))[0])


def can_be_inseparable(problem: Problem) -> bool:
    """Whether a finding that the features allow no separation also holds for the kernel.

    The RBF kernel separates any distinct points, though by margins that rounding may hide. Another
    kernel's features are believed if their rank is clear, and no row dwarfs the others.
    """
    if problem.kernel.linear or contradicts(problem):
        return True
    if problem.kernel.name == "rbf":
        return False
    diagonal, values = problem.diagonal, _positive_spectrum(problem)[0]
    if problem.kernel.name == "poly" and _rank_when_scaled(problem) > len(values):
        return False  # a column dwarfs another, whose features rounding has hidden
    even = diagonal.max() <= 1e6 * np.min(diagonal, where=diagonal > 0, initial=np.inf)
    return bool(even and values.min() >= 1e6 * eigenvalue_noise(problem.spectrum[0]))


def _rank_when_scaled(problem: Problem) -> int:
    """A polynomial kernel spans the same functions however the columns are scaled."""
    X, kernel = densify(problem.X), problem.kernel
    X = X - X.mean(axis=0) if kernel.coef0 else X
    X = X / np.where(X.any(axis=0), np.abs(X).max(axis=0), 1.0)
    tame = Kernel("poly", 1 / problem.d, kernel.degree, float(kernel.coef0 != 0))
    values = np.linalg.eigvalsh(tame.matrix(X, X)).astype(float)
    return int((values > eigenvalue_noise(values)).sum())


def _merge(X: Floats, y: Floats) -> tuple[Ints, Ints]:
    """The first row of each group of identical ones, and every row's group."""
    keys = np.einsum("ij,j->i", X, np.random.default_rng(0).random(X.shape[1]) + 1)
    order = np.lexsort((keys, y))  # equal rows are now neighbours, whatever order they came in
    tied = np.flatnonzero((np.diff(keys[order]) == 0) & (np.diff(y[order]) == 0))
    new = np.ones(len(y), dtype=bool)
    new[tied + 1] = (X[order[tied]] != X[order[tied + 1]]).any(axis=1)
    groups = np.empty(len(y), dtype=np.int64)
    groups[order] = np.cumsum(new) - 1
    return order[new], groups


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


def kernel_features(problem: Problem) -> Floats:
    """Rows whose inner products are the Gram matrix, up to the rounding of its entries."""
    values, vectors = _positive_spectrum(problem)
    return vectors * np.sqrt(values)


def kernel_coefficients(problem: Problem, w: Floats) -> Floats:
    """The coefficients whose kernel expansion equals ``kernel_features(problem) @ w``."""
    values, vectors = _positive_spectrum(problem)
    return vectors @ (w / np.sqrt(values))


def kernel_weights(problem: Problem, model: Model) -> Floats:
    """The inverse of `kernel_coefficients`."""
    assert model.coef is not None
    return kernel_features(problem).T @ model.coef


def kernel_remainder(problem: Problem) -> float:
    """A δ with ``K ⪯ FFᵀ + δI`` for the Gram matrix K and the features F; 0 if linear.

    So with K in place of FFᵀ, the dual value of multipliers α is lower by ``½δ‖α‖²`` at most.
    One part of δ is the decomposition's rounding, and the other that of K's entries.
    """
    if problem.kernel.linear:
        return 0.0
    entries = problem.kernel.rounding(problem.X, by_matrix=True)
    return eigenvalue_noise(problem.spectrum[0]) / 4 + float(entries @ entries)


def _positive_spectrum(problem: Problem) -> tuple[Floats, Floats]:
    values, vectors = problem.spectrum
    kept = values > eigenvalue_noise(values) / 8
    if not kept.any():  # the zero kernel: one feature, which is 0 in every row
        return np.ones(1), np.zeros((problem.n, 1))
    return values[kept], vectors[:, kept]
