"""Proposes the multipliers β and the curvatures d of the perspective bound. No bound rests on this.

The best bound is the value of a semidefinite program, in which the model is random. A row's score
then has a mean and a variance, and the row pays the least expected loss that these two allow. That
is a gamble between two scores: one at which it is kept, and one at which it is given up.

As in Burer and Monteiro's method, the covariance has a few columns Γ. The scores have the means
``middle + K'β`` and the deviations ``K'Γ``, where ``K' = K + τ``. A *sweep* gives each row in turn
its best β, d and Γ, which have a closed form. At a fixed point ``Γ = diag(d) K'Γ``, so the top
eigenvalue of ``diag(d) K'`` is 1.

A row's *shortfall* u is what its score lacks without its own multiplier, and k is its entry of K'.
Kept, it pulls with ``min(u / k, slope)``. Under a curvature d that pull is at most
``√(2 price d)``, and falls to 0 with the slope ``e = d / (1 − d k)`` as u grows.
"""

import math
from typing import NamedTuple

import numpy as np

from rampsvm.numerics.arrays import Floats, Singles
from rampsvm.numerics.jit import Record, compiled, entry_point, vectorised
from rampsvm.numerics.vectors import add_multiple
from rampsvm.solvers.search.perspective.rows import ABOVE, BELOW, KEPT, Pieces, Rows

_MOST_CURVATURE = 0.999  # times 1 / k, at which a row alone would use up the eigenvalue


class Centre(Record):
    """The centre's score lies within `radius` of `middle`. It counts as a weight of variance τ."""

    middle: float
    radius: float
    tau: float
    most_tau: float
    """A larger τ would gain next to nothing, and take curvature from the rows."""
    total: float
    """The sum of β."""
    change: float
    """How much the last sweep moved the rows' costs."""
    updates: int


class State(NamedTuple):
    pieces: Pieces
    beta: Floats
    products: Floats
    """``Kβ``."""
    curvatures: Floats
    columns: Singles
    """Γ transposed. The number of its lines is a multiple of 4."""
    totals: Floats
    """The sum of each of those."""
    deviations: Floats
    """Scratch: one row of ``K'Γ``."""
    variances: Floats
    centre: Centre

    @property
    def centre_score(self) -> float:
        return self.centre.middle + self.centre.tau * self.centre.total

    @property
    def scores(self) -> Floats:
        """Their means."""
        return self.products + self.centre_score


@entry_point
def sweep(rows: Rows, state: State, count: int, tolerance: float, tunes: bool) -> None:
    """Sweep so many times, or until the change is within the tolerance. `tunes` lets d move."""
    centre = state.centre
    for _ in range(count):
        centre.change = 0.0
        for i in range(len(state.beta)):
            _update_row(rows, state, i, tunes)
        if tunes and centre.radius > 0:
            _update_tau(state)
        if centre.change <= tolerance:
            break


@compiled
def _update_row(rows: Rows, state: State, i: int, tunes: bool) -> None:
    centre, pieces = state.centre, state.pieces[i]
    k = rows.gram[i, i] + centre.tau
    score = centre.middle + state.products[i] + centre.tau * centre.total - k * state.beta[i]
    is_below = rows.low[i] - score > score - rows.high[i]
    if not pieces & KEPT:
        is_below = pieces & BELOW > 0 and (is_below or not pieces & ABOVE)
    shortfall = rows.low[i] - score if is_below else score - rows.high[i]
    slope, price = rows.slope[i], rows.price[i]
    is_open = pieces & KEPT > 0 and pieces & (BELOW if is_below else ABOVE) > 0
    if tunes:
        _tune_row(rows, state, i, k, shortfall if is_open else 0.0)
    if is_open:
        pull = _pull(shortfall, k, slope, price, state.curvatures[i])
    elif pieces & KEPT:  # and it may not pass the kink
        pull = max(min(shortfall / k, slope), (shortfall - rows.width[i]) / k, 0.0)
    else:  # it must stay beyond the kink
        pull = min((shortfall - rows.width[i]) / k, 0.0)
    step = (pull if is_below else -pull) - state.beta[i]
    if step != 0:
        state.beta[i] += step
        centre.total += step
        centre.change += abs(step) * (k * abs(pull) + math.sqrt(state.variances[i]))
        centre.updates += 1
        add_multiple(state.products, step, rows.gram[i], len(state.beta))


@compiled
def _pull(shortfall: float, k: float, slope: float, price: float, curvature: float) -> float:
    if shortfall <= 0 or curvature == 0:
        return 0.0
    most = min(math.sqrt(2 * price * curvature), slope)
    last = price / most + most / (2 * curvature)  # the shortfall at which it is given up
    fall = curvature / max(1 - curvature * k, 1 - _MOST_CURVATURE)
    return max(min(shortfall / k, most, fall * (last - shortfall)), 0.0)


@compiled
def _tune_row(rows: Rows, state: State, i: int, k: float, shortfall: float) -> None:
    """Set the row's d and Γ. A row that lacks nothing, or is decided, needs neither."""
    columns, deviations = state.columns, state.deviations
    if shortfall <= 0 and state.curvatures[i] == 0:
        return
    variance = curvature = 0.0
    if shortfall > 0:
        _fill_products(deviations, columns, rows.rough_gram[i])
        for c in range(len(columns)):
            deviations[c] += state.centre.tau * state.totals[c] - k * columns[c, i]
            variance += deviations[c] ** 2
        curvature = _best_curvature(shortfall, variance, k, rows.slope[i], rows.price[i])
        state.centre.updates += len(columns) // 4
    gain = 1 / (1 - curvature * k)
    for c in range(len(columns)):
        new = np.float32(curvature * gain * deviations[c])
        state.totals[c] += new - columns[c, i]
        columns[c, i] = new
    state.centre.change += abs(curvature - state.curvatures[i]) * variance / 2
    state.curvatures[i] = curvature
    state.variances[i] = variance * gain**2


@compiled
def _best_curvature(u: float, variance: float, k: float, slope: float, price: float) -> float:
    """The d under which the row's gamble between two shortfalls has this variance."""
    kink = price / slope + k * slope / 2
    apart = math.sqrt(variance + (u - kink) ** 2)
    if slope < math.inf and kink - apart >= k * slope:  # kept, it pulls with its whole slope
        curvature = slope / (2 * apart + k * slope)
    else:
        total = 2 * price * k + u * u + variance
        pull = 4 * price * u / (total + math.sqrt(max(total**2 - 8 * price * k * u * u, 0.0)))
        curvature = pull**2 / (2 * price)
    return min(curvature, _MOST_CURVATURE / k)


@compiled
def _update_tau(state: State) -> None:
    """At the best τ, the centre's mean and deviations lie on the sphere of its radius."""
    centre = state.centre
    squares, curvature = centre.total**2, 0.0
    for total in state.totals:
        squares += total**2
    for each in state.curvatures:
        curvature += each
    wanted = centre.radius / math.sqrt(squares + 1e-300)
    factor = min(max(math.sqrt(wanted / centre.tau), 0.7), 1.4)
    centre.tau = min(centre.tau * factor, centre.most_tau, 0.9 / (curvature + 1e-6))


@vectorised
def _fill_products(products: Floats, columns: Singles, line: Singles) -> None:
    for c in range(0, len(columns), 4):  # four at once, to load the line less often
        c0, c1, c2, c3 = columns[c], columns[c + 1], columns[c + 2], columns[c + 3]
        p0 = p1 = p2 = p3 = np.float32(0)
        for j in range(len(line)):
            p0 += c0[j] * line[j]
            p1 += c1[j] * line[j]
            p2 += c2[j] * line[j]
            p3 += c3[j] * line[j]
        products[c], products[c + 1], products[c + 2], products[c + 3] = p0, p1, p2, p3
