"""The dual with one signed multiplier β a row, as SMO and coordinate descent move it.

Row i gains ``above·β`` for ``0 ≤ β ≤ high`` and ``below·β`` for ``low ≤ β ≤ 0``, less the
curvature term of `terms`. The dual is the sum of the gains, less ``½ βᵀKβ``.
"""

import math
from typing import NamedTuple

import numpy as np

from rampsvm.core.terms import Terms
from rampsvm.numerics.arrays import Floats, Ints
from rampsvm.numerics.jit import compiled


class Coordinates(NamedTuple):
    beta: Floats
    low: Floats
    high: Floats
    above: Floats
    below: Floats
    softness: Floats
    """The reciprocal of `Terms.knee`, or 0."""
    bend: Floats
    """The power of the allowance, ``q − 1``."""

    def take(self, rows: Ints) -> "Coordinates":
        return Coordinates(*(part[rows] for part in self))


def coordinates_of(terms: Terms, alpha: Floats | None) -> Coordinates:
    """At the given multipliers, clipped to their ranges; or at 0."""
    up, n = terms.sign > 0, terms.sign.shape[1]
    high, low = (np.where(side, terms.upper, 0.0).sum(axis=0) for side in (up, ~up))
    above, below = (
        np.where(side, terms.sign * terms.target, 0.0).sum(axis=0) for side in (up, ~up)
    )
    beta = np.zeros(n) if alpha is None else np.clip(terms.signed(alpha), -low, high)
    softness = np.zeros(n) if terms.knee is None else 1 / terms.knee[0]
    return Coordinates(beta, -low, high, above, below, softness, np.full(n, terms.q - 1))


def multipliers(terms: Terms, beta: Floats) -> Floats:
    return np.maximum(terms.sign * beta, 0.0)


@compiled
def slope_at(at: Coordinates, i: int, beta: float, positive: bool) -> float:
    """The slope of row i's gain at β, on its positive or its negative side."""
    allowance = abs(beta) * at.softness[i]
    if at.bend[i] != 1:
        allowance **= at.bend[i]
    return at.above[i] - allowance if positive else at.below[i] + allowance


@compiled
def rise_and_fall(at: Coordinates, i: int) -> tuple[float, float]:
    """The gain's slope just above and just below row i's β; −∞ and ∞ at the ends of its range."""
    beta = at.beta[i]
    rise = slope_at(at, i, beta, beta >= 0) if beta < at.high[i] else -math.inf
    fall = slope_at(at, i, beta, beta > 0) if beta > at.low[i] else math.inf
    return rise, fall


@compiled
def next_stop(at: Coordinates, i: int, direction: float) -> float:
    """Where β meets the kink at 0 or the end of its range, going up (+1) or down (−1)."""
    if direction * at.beta[i] < 0:
        return 0.0
    return at.high[i] if direction > 0 else at.low[i]


@compiled
def _lost_slope(at: Coordinates, i: int, direction: float, length: float) -> float:
    """How much less the gain rises after row i has moved so far. A row of −1 loses nothing."""
    if i < 0:
        return 0.0
    beta = at.beta[i]
    positive = beta > 0 or (beta == 0 and direction > 0)
    return direction * (
        slope_at(at, i, beta, positive) - slope_at(at, i, beta + direction * length, positive)
    )


@compiled
def best_length(
    at: Coordinates, up: int, down: int, slope: float, curvature: float, longest: float
) -> float:
    """The best step that raises row `up` and lowers row `down`, either of which may be −1.

    `slope` is the dual's at the start, and `curvature` that of ``½ βᵀKβ`` alone.
    """
    softness, quadratic = 0.0, True
    for i in (up, down):
        if i >= 0:
            softness += at.softness[i]
            quadratic &= at.bend[i] == 1
    if quadratic:
        return min(longest, slope / (curvature + softness))
    short, long = 0.0, min(longest, slope / curvature)
    for _ in range(60):  # the slope only falls along the step, so halving finds its zero
        length = long if short == 0 and _ == 0 else (short + long) / 2
        lost = _lost_slope(at, up, 1.0, length) + _lost_slope(at, down, -1.0, length)
        if slope - curvature * length - lost >= 0:
            short = length
        else:
            long = length
        if long - short <= 1e-3 * short:
            break
    return short if short > 0 else long


@compiled
def move(at: Coordinates, i: int, direction: float, length: float) -> float:
    """Move row i's β, landing exactly on a stop that it reaches. Returns the change."""
    before, stop = at.beta[i], next_stop(at, i, direction)
    at.beta[i] = stop if length >= direction * (stop - before) else before + direction * length
    return at.beta[i] - before
