"""One damped Newton step on the multipliers, which raises the low corners of a `minorant`.

It climbs a soft minimum: a mean over the corners, whose weights fall with their height above the
lowest. Let m be the mean z, and q_i the share of the weight where row i is below its price. Then

    gradient_i = mean of t_i where it is below its price,    ∂ slope_j / ∂β_i = q_i edge_ji = J_ji.

The Hessian is taken as ``−W⁻¹ − Jᵀ V J / temperature``, with V the variances of z. The diagonal W
keeps each β within its limits. Only a D × D system is left to solve, by Woodbury's identity.

A box starts from its parent's multipliers, so one step is enough: more save fewer nodes than they
cost. Nothing here is trusted, since any β within its limits gives a bound.
"""

from typing import NamedTuple

import numpy as np

from rampsvm.numerics.arrays import Floats
from rampsvm.numerics.jit import inlined, vectorised
from rampsvm.numerics.simd import SINGLES, if_above, larger, load, smaller, spread, store
from rampsvm.numerics.vectors import fill, single_dot, solve_in_place
from rampsvm.solvers import effort
from rampsvm.solvers.effort import work_of
from rampsvm.solvers.search.box.corners.minorant import Minorant, within_cube

# These were chosen by a coordinate search on the work of a dozen trees, of 5 to 10 features.
_TEMPERATURE, _LEAST_TEMPERATURE = 0.6, 1e-3  # of the way from the lowest corner to the cut-off
_HOTTEST = 3.2  # temperatures above the lowest corner, beyond which one has no weight
_LEAST_VARIANCE = 0.03
_RISE, _LEAST_BETA = np.float32(0.3), np.float32(0.1)  # in prices over the row's spread
_BEND, _LEAST_BEND = np.float32(2.2), np.float32(0.1)  # of the loss, for each share at its price
_REALISED = 0.2  # of the gain that the gradient promises


class Ascent(NamedTuple):
    mean: Floats
    correction: Floats
    matrix: Floats


def new_ascent(size: int) -> Ascent:
    return Ascent(np.zeros(size), np.zeros(size), np.zeros((size, size)))


@vectorised
def climb(minorant: Minorant, ascent: Ascent) -> bool:
    """Change β and the tangent. Returns whether that may lift all corners to the cut-off."""
    state, size = minorant.state, len(ascent.mean)
    temperature = max(_TEMPERATURE * (1 - state.lowest), _LEAST_TEMPERATURE)
    level = _average(minorant, ascent.mean, temperature)
    promise = _damp(minorant)
    for j in range(size):
        promise += minorant.curvature[j] * (ascent.mean[j] - minorant.tangent[j]) ** 2 / 2
    state.work += work_of(effort.CORNER_STEP, state.rows, state.rows * size * size)
    _state_system(minorant, ascent, temperature)
    if not solve_in_place(ascent.matrix, ascent.correction):
        return False
    _step(minorant, ascent)
    return level + _REALISED * promise >= 1


@inlined
def _average(minorant: Minorant, mean: Floats, temperature: float) -> float:
    """Fill in the mean z, the gradient and the shares. Returns the mean value."""
    rows, state, fine = minorant.rows, minorant.state, len(minorant.fine)
    for i in range(state.rows):
        rows.gradient[i] = rows.share[i] = 0
    fill(mean, 0.0, len(mean))
    mass, level, coldness = 1e-300, 0.0, 1 / temperature
    for v in range(len(minorant.values)):
        heat = (minorant.values[v] - state.lowest) * coldness
        if heat < _HOTTEST:
            weight = (1 - heat / 8) ** 8  # near exp(−heat), and far cheaper
            mass, level = mass + weight, level + weight * minorant.values[v]
            _add_corner(minorant, v // fine, v & (fine - 1), weight)
            for j in range(len(mean)):
                mean[j] += weight * (2 * (v >> j & 1) - 1)
    per_mass = np.float32(1 / mass)
    for i in range(state.rows):
        rows.gradient[i], rows.share[i] = rows.gradient[i] * per_mass, rows.share[i] * per_mass
    for j in range(len(mean)):
        mean[j] /= mass
    return level / mass


@inlined
def _add_corner(minorant: Minorant, coarse: int, fine: int, weight: float) -> None:
    rows, weights, zero = minorant.rows, spread(np.float32(weight)), spread(np.float32(0))
    for at in range(0, minorant.state.rows, SINGLES):
        t = load(minorant.coarse[coarse], at) + load(minorant.fine[fine], at)
        counted = if_above(load(rows.price, at), load(rows.beta, at) * t, weights, zero)
        store(rows.gradient, at, load(rows.gradient, at) + counted * t)
        store(rows.share, at, load(rows.share, at) + counted)
    minorant.state.work += work_of(effort.CORNER_WEIGHT, minorant.state.rows, 0)


@inlined
def _damp(minorant: Minorant) -> float:
    """Fill in W. Returns the first-order gain, if each β moved as far as it should."""
    rows, promise = minorant.rows, np.float32(0)
    for i in range(minorant.state.rows):
        beta, top, share = rows.beta[i], rows.top[i], rows.share[i]
        natural, linear = rows.stride[i] / rows.spread[i], abs(rows.gradient[i])
        room = min(top - beta, beta + _RISE * natural) if rows.gradient[i] > 0 else beta
        scale = beta + _LEAST_BETA * min(top, natural)
        bend = rows.spread[i] * (_BEND * min(share, np.float32(1) - share) + _LEAST_BEND)
        rows.weight[i] = room * scale / (linear * scale + bend * room + np.float32(1e-30))
        promise += room * linear
    return float(promise)


@inlined
def _state_system(minorant: Minorant, ascent: Ascent, temperature: float) -> None:
    rows, width, line = minorant.rows, minorant.state.rows, minorant.rows.scratch
    for j in range(len(ascent.mean)):
        mean, curvature = ascent.mean[j], minorant.curvature[j]
        for at in range(0, width, SINGLES):
            weights = load(rows.share, at) * load(rows.weight, at)
            store(line, at, load(minorant.edges[j], at) * weights)
        ascent.correction[j] = single_dot(line, rows.gradient, width)
        ascent.correction[j] += curvature * (mean - minorant.tangent[j])
        for at in range(0, width, SINGLES):
            store(line, at, load(line, at) * load(rows.share, at))
        for other in range(j + 1):
            ascent.matrix[j, other] = single_dot(line, minorant.edges[other], width)
        ascent.matrix[j, j] += curvature + temperature / (1 - mean * mean + _LEAST_VARIANCE)


@inlined
def _step(minorant: Minorant, ascent: Ascent) -> None:
    rows, zero = minorant.rows, spread(np.float32(0))
    for at in range(0, minorant.state.rows, SINGLES):
        tilt = zero
        for j in range(len(ascent.mean)):
            tilt = tilt + spread(np.float32(ascent.correction[j])) * load(minorant.edges[j], at)
        direction = load(rows.gradient, at) - load(rows.share, at) * tilt
        beta = load(rows.beta, at) + load(rows.weight, at) * direction
        store(rows.beta, at, smaller(larger(beta, zero), load(rows.top, at)))  # NaN gives 0
    for j in range(len(ascent.mean)):
        minorant.tangent[j] = within_cube(ascent.mean[j] - ascent.correction[j])
