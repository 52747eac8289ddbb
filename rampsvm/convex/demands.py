"""A reduced problem's rows, and a stack of demands on them, as the active-set solver reads them.

A *demand* on row i asks that ``g = sign·(w·x_i + b)`` reach a `level`. Each unit of shortfall costs
its `slope`, which may be infinite, and g may not fall below its `wall`. Its multiplier α ≥ 0 is
optimal when

    α = 0: g ≥ level       0 < α < slope: g = level
    α = slope: wall ≤ g ≤ level       α > slope: g = wall.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from rampsvm.arrays import Floats, Ints, squared_norms
from rampsvm.blocks import DOUBLES, find_peak, larger, load, padded, spread, store, track_peak
from rampsvm.jit import inlined, record, vectorised
from rampsvm.presolve import Reduced, kernel_remainder
from rampsvm.vectors import combine, fill_scores


class Rows(NamedTuple):
    X: Floats
    """Padded to whole blocks, and followed by a row of zeros."""
    columns: Floats
    """The features, transposed so that the margins of all rows vectorise."""
    y: Floats
    slopes: Floats
    """What a unit of shortfall costs a row that is kept: C_i, or ∞ under the step loss."""
    prices: Floats
    """What giving the row up costs: ∞ if it is trusted."""
    norms: Floats
    facts: Any


class Demands(NamedTuple):
    """One entry a position in the stack."""

    row: Ints
    sign: Floats
    level: Floats
    slope: Floats
    wall: Floats
    alpha: Floats
    least: Floats
    most: Floats
    """The range of ``w·x + b`` in which α is optimal. It is unbounded above the stack's top."""
    columns: Floats
    """The demands' features, one column each."""


def rows_of(reduced: Reduced) -> Rows:
    loss, d = reduced.problem.loss, reduced.X.shape[1]
    norms = np.sqrt(squared_norms(reduced.X))
    facts = record(kink=float, free_bias=bool, radius=float, rounding=float, remainder=float)
    facts.kink, facts.free_bias, facts.radius = loss.kink, reduced.free_bias, norms.max()
    facts.rounding, facts.remainder = reduced.rounding, kernel_remainder(reduced.problem)
    slopes = np.where(reduced.trusted | (loss.name == "ramp"), reduced.costs, np.inf)
    prices = np.where(reduced.trusted, np.inf, loss.height * reduced.costs)
    X = np.pad(reduced.X, ((0, 1), (0, padded(d) - d)))
    return Rows(X, np.ascontiguousarray(reduced.X.T), reduced.y, slopes, prices, norms, facts)


def new_demands(rows: Rows) -> Demands:
    d, size = len(rows.columns), padded(len(rows.y))
    return Demands._make([np.zeros(size, np.int64), *np.zeros((7, size)), np.zeros((d, size))])


@vectorised
def fill_margins(margins: Floats, rows: Rows, w: Floats, b: float) -> None:
    fill_scores(margins, rows.columns, w, b, len(margins))
    for i in range(len(margins)):
        margins[i] *= rows.y[i]


@inlined
def write_demand(
    demands: Demands, p: int, rows: Rows, row: int, sign: float, level: float, slope: float
) -> None:
    """Start a demand with α = 0, at the top of the stack."""
    if p % DOUBLES == 0:
        store(demands.least, p, spread(-math.inf))
        store(demands.most, p, spread(math.inf))
    demands.row[p], demands.sign[p], demands.level[p], demands.slope[p] = row, sign, level, slope
    for j in range(len(demands.columns)):
        demands.columns[j, p] = rows.X[row, j]
    fix_alpha(demands, p, 0.0)


@inlined
def fix_alpha(demands: Demands, p: int, alpha: float) -> None:
    """Set the α of a demand that is not active."""
    slope, level, wall = demands.slope[p], demands.level[p], demands.wall[p]
    least = level if alpha < slope else wall
    most = math.inf if alpha == 0 else level if alpha <= slope else wall
    demands.alpha[p] = alpha
    demands.least[p], demands.most[p] = (least, most) if demands.sign[p] > 0 else (-most, -least)


@inlined
def stretch(demands: Demands, p: int, g: float) -> tuple[float, float, float]:
    """The value that a violated demand's g must move to, and the range of α that holds it there."""
    alpha, slope, level = demands.alpha[p], demands.slope[p], demands.level[p]
    if alpha < slope or (alpha == slope and g > level):
        return level, 0.0, slope
    return demands.wall[p], slope, math.inf


@inlined
def most_violated(demands: Demands, height: int, w: Floats, b: float, tolerance: float) -> int:
    """The position of the demand that is furthest out of its range, or −1."""
    peaks, starts = spread(tolerance), spread(0.0)
    for start in range(0, height, DOUBLES):
        scores = combine(spread(b), w, demands.columns, start)
        outside = larger(load(demands.least, start) - scores, scores - load(demands.most, start))
        peaks, starts = track_peak(peaks, starts, outside, spread(float(start)))
    violation, p = find_peak(peaks, starts)
    return p if violation > tolerance else -1
