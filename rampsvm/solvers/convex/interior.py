"""A primal-dual interior point method in NumPy, for dense data with few features.

It solves ``min ½‖w‖² − linear·θ + Σ terms`` over ``θ = (w, b)``; see `terms`. With
``a = sign·(x, 1)`` the central path is

    Rθ = linear + Σ α a                                   (R is 1 on w, and on a penalised b)
    a·θ − target + allowance(α) + excess − surplus = 0
    α · surplus = μ,    (upper − α) · excess = μ.

Eliminating all but θ leaves one ``(d + 1)``-square system ``R + AᵀDA`` a step, so a step costs
``O(nd²)`` and the number of steps hardly depends on C or on the scale of the features. The steps
are Mehrotra's predictor and corrector (SIAM J. Optimization 2, 1992).
"""

from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np

from rampsvm.core.terms import Terms
from rampsvm.numerics.arrays import Bools, Floats
from rampsvm.solvers.convex.duality import Design

_STEPS = 200  # only a guard: a few tens suffice
_TO_BOUNDARY = 0.995  # of the longest step, which keeps the iterate inside
_NEGLIGIBLE = 0.01  # of the ridge; see `normal_matrix`
_BLOCK_CELLS = 1 << 16  # half a megabyte, which stays in the processor's cache


class Iterate(NamedTuple):
    """A point of the method, or a step between two."""

    theta: Floats
    alpha: Floats
    room: Floats
    """``upper − α``, kept apart because the difference would cancel. 1 if α is unlimited."""
    surplus: Floats
    excess: Floats

    def moved(self, step: "Iterate", length: float) -> "Iterate":
        return Iterate(*(here + length * change for here, change in zip(self, step, strict=True)))

    def complementarity(self) -> float:
        return float(np.vdot(self.alpha, self.surplus) + np.vdot(self.room, self.excess))


def central_path(design: Design, terms: Terms, linear: Floats | None = None) -> Iterator[Iterate]:
    """Yield ever better iterates, until rounding stops the progress.

    Every `upper` must be positive, and all of them finite or all infinite.
    """
    method = _Method(design, terms, np.zeros(design.d + 1) if linear is None else linear)
    point = method.start()
    for _ in range(_STEPS):
        with np.errstate(all="ignore"):
            try:
                point = method.advance(point)
            except np.linalg.LinAlgError:
                return
            if (
                not 1e-200 < point.complementarity() < 1e200
                or not np.abs(point.alpha).max() + np.abs(point.theta).max() < 1e90
            ):
                return
        yield point


def newton_direction(
    design: Design, rows: Bools, weight: Floats, beta: Floats, theta: Floats
) -> Floats:
    """Newton's step for a smooth loss with slopes −β, and with curvature only in some rows."""
    gradient = _Algebra(design).transposed(beta)
    part = _Algebra(design.take(rows))
    return _solver(part.normal_matrix(weight + 1e-100))(gradient - part.ridge * theta)


class _Algebra:
    """Products with the rows ``(x, 1)``, or ``(x, 0)`` without a bias."""

    def __init__(self, design: Design) -> None:
        self.X, self.has_bias = design.X, design.bias != "none"
        self.squared_norms = design.norms**2
        self.ridge = np.append(np.ones(design.d), float(design.bias != "free"))

    def scores(self, theta: Floats) -> Floats:
        return self.X @ theta[:-1] + theta[-1]

    def transposed(self, beta: Floats) -> Floats:
        return np.append(beta @ self.X, beta.sum() * self.has_bias)

    def normal_matrix(self, weight: Floats) -> Floats:
        """Rows that together add less than a hundredth of the ridge are left out of ``AᵀDA``.

        Late on the path that is most rows. The next step corrects the small error.
        """
        n, d = self.X.shape
        matrix = np.diag(self.ridge)
        rows = np.flatnonzero(weight * self.squared_norms * n > _NEGLIGIBLE)
        block = max(4 * d, _BLOCK_CELLS // d)  # rows that stay in the cache while they are scaled
        for first in range(0, len(rows), block):
            scaled = self.X.take(part := rows[first : first + block], axis=0)
            scaled *= np.sqrt(weight[part])[:, None]
            matrix[:d, :d] += scaled.T @ scaled
        if self.has_bias:
            matrix[d] += self.transposed(weight)
            matrix[:d, d] = matrix[d, :d]
        return matrix


class _Method(_Algebra):
    def __init__(self, design: Design, terms: Terms, linear: Floats) -> None:
        super().__init__(design)
        self.terms, self.linear = terms, linear
        self.limited = bool(np.isfinite(terms.upper).all())
        self.pairs = terms.upper.size * (1 + self.limited)

    def start(self) -> Iterate:
        terms = self.terms
        size = np.full(terms.target.shape, max(float(np.abs(terms.target).mean()), 1e-9))
        if self.limited:
            alpha, room = 0.1 * terms.upper, 0.9 * terms.upper  # most rows end at 0
        else:
            alpha = np.ones_like(size) if terms.knee is None else terms.knee / 2
            room = np.ones_like(size)
        surplus = size + np.maximum(-terms.target, 0)
        excess = (size + np.maximum(terms.target, 0)) * self.limited
        return Iterate(np.zeros_like(self.linear), alpha, room, surplus, excess)

    def advance(self, point: Iterate) -> Iterate:
        direction = self._linearise(point)
        predictor = direction(0.0, 0.0)
        now = point.complementarity()
        reachable = point.moved(predictor, min(1.0, self._longest(point, predictor)))
        mu = (reachable.complementarity() / now) ** 3 * now / self.pairs
        corrector = direction(
            mu - predictor.alpha * predictor.surplus, mu - predictor.room * predictor.excess
        )
        return point.moved(corrector, min(1.0, _TO_BOUNDARY * self._longest(point, corrector)))

    def _linearise(self, point: Iterate) -> Callable[[Floats | float, Floats | float], Iterate]:
        """The Newton step as a function of the two products' targets."""
        terms = self.terms
        allowance = terms.allowance(point.alpha)
        low, high = point.surplus / point.alpha, point.excess / point.room
        weight = 1 / (low + high + (terms.q - 1) * allowance / point.alpha)
        shortfall = terms.shortfall(self.scores(point.theta)) - allowance
        solve = _solver(self.normal_matrix(weight.sum(axis=0)))
        residual = self.linear - self.ridge * point.theta

        def direction(low_target: Floats | float, high_target: Floats | float) -> Iterate:
            push_up = low_target / point.alpha
            push_down = high_target / point.room if self.limited else 0.0
            drive = weight * (shortfall + push_up - push_down)
            theta = solve(residual + self.transposed(terms.signed(point.alpha + drive)))
            alpha = drive - weight * terms.sign * self.scores(theta)
            surplus = push_up - point.surplus - low * alpha
            if not self.limited:
                return Iterate(theta, alpha, point.excess, surplus, point.excess)  # both are 0
            return Iterate(theta, alpha, -alpha, surplus, push_down - point.excess + high * alpha)

        return direction

    def _longest(self, point: Iterate, step: Iterate) -> float:
        """The step length at which the first positive variable reaches 0."""
        parts = (1, 2, 3, 4) if self.limited else (1, 3)
        fastest = min(float((step[part] / point[part]).min()) for part in parts)
        return -1 / fastest if fastest < 0 else np.inf


def _solver(matrix: Floats) -> Callable[[Floats], Floats]:
    """Solve with a positive definite matrix whose rows may differ wildly in scale."""
    scale = 1 / np.sqrt(matrix.diagonal())
    balanced = matrix * scale * scale[:, None]
    balanced.flat[:: len(scale) + 1] += 1e-15  # dependent columns would make it singular
    return lambda right: scale * np.linalg.solve(balanced, scale * right)
