"""An interior point method for a box's relaxation, which stops as soon as the box's fate is clear.

The relaxation is a weighted hinge SVM on a box; see `relaxation`. Its central path is

    θ·a + excess − surplus = target,    α·surplus = μ,    (slope − α)·excess = μ,
    ridge·θ − linear − Σ α a = from_lower − from_upper,
    from_lower·(θ − lower) = μ,    from_upper·(upper − θ) = μ.

The start satisfies the linear equations, and every step keeps them. Nothing here is trusted: the
box search recomputes the bound from α.
"""

import math
from typing import NamedTuple

import numpy as np

from rampsvm.numerics.arrays import Floats
from rampsvm.numerics.jit import vectorised
from rampsvm.numerics.vectors import dot, fill_scores, solve_in_place
from rampsvm.solvers import effort
from rampsvm.solvers.effort import work_of
from rampsvm.solvers.search.box.relaxation import Box, MarginTable, Relaxation

_STEPS = 60  # only a guard: a box's fate is clear much sooner
_TO_BOUNDARY = 0.99  # of the longest step, which keeps the iterate inside
_WARMTH = 0.85  # how far from the box's middle towards its parent's θ to start
_FIRST_MU = 0.015  # of the objective's swing over the box, for each product
_CENTRING = 0.15  # μ falls by this in a step; faster makes the steps short
_EARLY_STOP = 4.0  # a gap within so many times the room to the cut-off is small enough


class Path(NamedTuple):
    """The iterate and the workspace. The first ten have one entry a row."""

    alpha: Floats
    surplus: Floats
    excess: Floats
    weight: Floats
    drive: Floats
    change: Floats
    scratch: Floats
    to_alpha: Floats
    to_surplus: Floats
    to_excess: Floats
    from_lower: Floats
    from_upper: Floats
    step: Floats
    matrix: Floats


def new_path(table: MarginTable) -> Path:
    size, n = table.A.shape
    return Path._make([*np.zeros((10, n)), *np.zeros((3, size)), np.zeros((size, size))])


@vectorised
def solve(table: MarginTable, box: Box, relaxation: Relaxation, path: Path, cutoff: float) -> None:
    """Leave a good θ in the box and good multipliers in ``path.alpha``."""
    k, size = relaxation.state.hinges, len(box.theta)
    _start(table, box, relaxation, path)
    for _ in range(_STEPS):
        relaxation.state.work += work_of(effort.NEWTON_MATRIX, k, k * size * (size + 5))
        relaxation.state.work += work_of(effort.NEWTON_SOLVE, 0, size * size)
        primal, dual, products = _values(box, relaxation, path)
        # Past the cut-off the box is closed. Well short of it, more steps would not close it.
        if dual >= cutoff * (1 + 1e-11) or not primal - dual > 1e-12 * cutoff:
            return
        if primal - dual < _EARLY_STOP * (cutoff - primal):
            return
        mu = _CENTRING * products / (2 * (k + size))
        if not _find_step(table, box, relaxation, path, mu):
            return
        _take_step(box, relaxation, path, mu)


@vectorised
def _start(table: MarginTable, box: Box, relaxation: Relaxation, path: Path) -> None:
    """A central point near the last solution."""
    k, theta = relaxation.state.hinges, box.theta
    swing = 0.0
    for j in range(len(theta)):
        lower, upper = box.lower[j], box.upper[j]
        middle = (lower + upper) / 2
        last = min(theta[j], upper) if theta[j] > lower else lower  # also if it is not a number
        theta[j] = middle + _WARMTH * (last - middle)
        swing += (upper - lower) * abs(relaxation.ridge[j] * theta[j] - relaxation.linear[j])
    for i in range(k):
        swing += relaxation.slope[i] * (table.high[i] - table.low[i])
    mu = _FIRST_MU * swing / (k + len(theta)) + 1e-300
    fill_scores(path.scratch, table.A, theta, 0.0, k)
    for i in range(k):
        half, nu = (relaxation.target[i] - path.scratch[i]) / 2, mu / relaxation.slope[i]
        root = nu + math.sqrt(nu * nu + half * half)
        path.surplus[i], path.excess[i] = root - half, root + half
        path.alpha[i] = mu / path.surplus[i]
    for j in range(len(theta)):
        gradient = relaxation.ridge[j] * theta[j] - relaxation.linear[j]
        gradient -= dot(table.A[j], path.alpha, k)
        base = mu / (box.upper[j] - box.lower[j]) + 0.1 * abs(gradient)
        path.from_lower[j] = base + max(gradient, 0.0)
        path.from_upper[j] = base + max(-gradient, 0.0)


@vectorised
def _values(box: Box, relaxation: Relaxation, path: Path) -> tuple[float, float, float]:
    """The primal and dual values, and the sum of the complementary products."""
    primal = dual = relaxation.state.constant
    products = 0.0
    for i in range(relaxation.state.hinges):
        alpha, slope = path.alpha[i], relaxation.slope[i]
        shortfall = path.excess[i] - path.surplus[i]
        primal += slope * (shortfall if shortfall > 0 else 0.0)
        dual += alpha * relaxation.target[i]
        products += alpha * path.surplus[i] + (slope - alpha) * path.excess[i]
    for j in range(len(box.theta)):
        theta, ridge, lower, upper = box.theta[j], relaxation.ridge[j], box.lower[j], box.upper[j]
        primal += (ridge * theta / 2 - relaxation.linear[j]) * theta
        G = ridge * theta - path.from_lower[j] + path.from_upper[j]
        best = lowest_point(ridge, G, lower, upper)
        dual += (ridge * best / 2 - G) * best
        products += path.from_lower[j] * (theta - lower) + path.from_upper[j] * (upper - theta)
    return primal, dual, products


@vectorised
def lowest_point(ridge: float, G: float, lower: float, upper: float) -> float:
    """Where ``½ ridge·θ² − G·θ`` is least on an interval, for a ridge ≥ 0."""
    if ridge > 0:
        return min(max(G / ridge, lower), upper)
    return upper if G > 0 else lower


@vectorised
def _find_step(table: MarginTable, box: Box, relaxation: Relaxation, path: Path, mu: float) -> bool:
    """Newton's step in θ, and its change to each margin. False if rounding has taken over."""
    k, A = relaxation.state.hinges, table.A
    for i in range(k):
        alpha, surplus, excess = path.alpha[i], path.surplus[i], path.excess[i]
        room = relaxation.slope[i] - alpha
        inverse = 1 / (surplus * room + excess * alpha)
        path.weight[i] = alpha * room * inverse
        path.drive[i] = path.weight[i] * (excess - surplus) + mu * (room - alpha) * inverse
    for j in range(len(box.theta)):
        line = A[j]
        for i in range(k):
            path.scratch[i] = path.weight[i] * line[i]
        for other in range(j + 1):
            path.matrix[j, other] = dot(path.scratch, A[other], k)
        below, above = box.theta[j] - box.lower[j], box.upper[j] - box.theta[j]
        from_lower, from_upper = path.from_lower[j], path.from_upper[j]
        path.matrix[j, j] += relaxation.ridge[j] + from_lower / below + from_upper / above
        path.step[j] = dot(line, path.drive, k) + mu / below - from_lower - mu / above + from_upper
    if not solve_in_place(path.matrix, path.step):
        return False
    fill_scores(path.change, A, path.step, 0.0, k)
    return True


@vectorised
def _take_step(box: Box, relaxation: Relaxation, path: Path, mu: float) -> None:
    k = relaxation.state.hinges
    for i in range(k):
        alpha, surplus, excess = path.alpha[i], path.surplus[i], path.excess[i]
        to_alpha = path.drive[i] - path.weight[i] * path.change[i]
        per_alpha, per_room = 1 / alpha, 1 / (relaxation.slope[i] - alpha)
        to_surplus = (mu - surplus * to_alpha) * per_alpha - surplus
        to_excess = (mu + excess * to_alpha) * per_room - excess
        path.to_alpha[i], path.to_surplus[i], path.to_excess[i] = to_alpha, to_surplus, to_excess
        dual = max(-to_alpha * per_alpha, to_alpha * per_room)
        path.scratch[i] = max(dual, max(-to_surplus / surplus, -to_excess / excess))
    fastest = _TO_BOUNDARY  # the largest share of any positive variable that a full step uses up
    for i in range(k):
        if path.scratch[i] > fastest:
            fastest = path.scratch[i]
    for j in range(len(box.theta)):
        to_lower, to_upper = _bound_steps(box, path, j, mu)
        fastest = max(fastest, -to_lower / path.from_lower[j], -to_upper / path.from_upper[j])
        edge = box.upper[j] if path.step[j] > 0 else box.lower[j]
        fastest = max(fastest, path.step[j] / (edge - box.theta[j]))
    length = _TO_BOUNDARY / fastest
    for i in range(k):
        path.alpha[i] += length * path.to_alpha[i]
        path.surplus[i] += length * path.to_surplus[i]
        path.excess[i] += length * path.to_excess[i]
    for j in range(len(box.theta)):
        to_lower, to_upper = _bound_steps(box, path, j, mu)
        path.from_lower[j] += length * to_lower
        path.from_upper[j] += length * to_upper
        box.theta[j] += length * path.step[j]


@vectorised
def _bound_steps(box: Box, path: Path, j: int, mu: float) -> tuple[float, float]:
    lower, upper, step = path.from_lower[j], path.from_upper[j], path.step[j]
    below, above = box.theta[j] - box.lower[j], box.upper[j] - box.theta[j]
    return (mu - lower * step) / below - lower, (mu + upper * step) / above - upper
