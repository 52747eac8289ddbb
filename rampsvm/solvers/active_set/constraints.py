"""A reduced problem's rows, and a stack of soft constraints on them, as the solver reads them.

A *constraint* on row i asks that ``g = sign·(w·x_i + b)`` reach a `level`. Each unit of shortfall
costs its `slope`, which may be infinite, and g may not fall below its `wall`. Its multiplier α ≥ 0
is optimal when

    α = 0: g ≥ level       0 < α < slope: g = level
    α = slope: wall ≤ g ≤ level       α > slope: g = wall.
"""

import math
from typing import NamedTuple

import numpy as np

from rampsvm.numerics.arrays import Floats, Ints
from rampsvm.numerics.jit import Record, inlined, vectorised
from rampsvm.numerics.simd import (
    DOUBLES,
    find_peak,
    larger,
    load,
    padded,
    spread,
    store,
    track_peak,
)
from rampsvm.numerics.vectors import combine, fill_scores
from rampsvm.presolve.features import kernel_remainder
from rampsvm.presolve.reduced import Reduced


class RowFacts(Record):
    kink: float
    free_bias: bool
    radius: float  # the longest row's length
    rounding: float
    remainder: float  # see `kernel_remainder`


class PaddedRows(NamedTuple):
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
    facts: RowFacts


class Constraints(NamedTuple):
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
    """The constraints' features, one column each."""


def rows_of(reduced: Reduced) -> PaddedRows:
    loss, d = reduced.loss, reduced.X.shape[1]
    facts = RowFacts.zeros()
    facts.kink, facts.free_bias, facts.radius = loss.kink, reduced.free_bias, reduced.norms.max()
    facts.rounding, facts.remainder = reduced.rounding, kernel_remainder(reduced.problem)
    slopes = np.where(reduced.trusted, 1.0, loss.slope) * reduced.costs
    prices = np.where(reduced.trusted, np.inf, loss.height * reduced.costs)
    X = np.pad(reduced.X, ((0, 1), (0, padded(d) - d)))
    return PaddedRows(
        X, np.ascontiguousarray(reduced.X.T), reduced.y, slopes, prices, reduced.norms, facts
    )


def new_constraints(rows: PaddedRows) -> Constraints:
    d, size = len(rows.columns), padded(len(rows.y))
    return Constraints._make([np.zeros(size, np.int64), *np.zeros((7, size)), np.zeros((d, size))])


@vectorised
def fill_margins(margins: Floats, rows: PaddedRows, w: Floats, b: float) -> None:
    fill_scores(margins, rows.columns, w, b, len(margins))
    for i in range(len(margins)):
        margins[i] *= rows.y[i]


@inlined
def write_constraint(
    constraints: Constraints,
    p: int,
    rows: PaddedRows,
    row: int,
    sign: float,
    level: float,
    slope: float,
) -> None:
    """Start a constraint with α = 0, at the top of the stack."""
    if p % DOUBLES == 0:
        store(constraints.least, p, spread(-math.inf))
        store(constraints.most, p, spread(math.inf))
    constraints.row[p], constraints.sign[p], constraints.level[p], constraints.slope[p] = (
        row,
        sign,
        level,
        slope,
    )
    for j in range(len(constraints.columns)):
        constraints.columns[j, p] = rows.X[row, j]
    fix_alpha(constraints, p, 0.0)


@inlined
def fix_alpha(constraints: Constraints, p: int, alpha: float) -> None:
    """Set the α of a constraint that is not active."""
    slope, level, wall = constraints.slope[p], constraints.level[p], constraints.wall[p]
    least = level if alpha < slope else wall
    most = math.inf if alpha == 0 else level if alpha <= slope else wall
    constraints.alpha[p] = alpha
    constraints.least[p], constraints.most[p] = (
        (least, most) if constraints.sign[p] > 0 else (-most, -least)
    )


@inlined
def stretch(constraints: Constraints, p: int, g: float) -> tuple[float, float, float]:
    """Where a violated constraint's g must move to, and the range of α that holds it there."""
    alpha, slope, level = constraints.alpha[p], constraints.slope[p], constraints.level[p]
    if alpha < slope or (alpha == slope and g > level):
        return level, 0.0, slope
    return constraints.wall[p], slope, math.inf


@inlined
def most_violated(
    constraints: Constraints, height: int, w: Floats, b: float, tolerance: float
) -> int:
    """The position of the constraint that is furthest out of its range, or −1."""
    peaks, starts = spread(tolerance), spread(0.0)
    for start in range(0, height, DOUBLES):
        scores = combine(spread(b), w, constraints.columns, start)
        outside = larger(
            load(constraints.least, start) - scores, scores - load(constraints.most, start)
        )
        peaks, starts = track_peak(peaks, starts, outside, spread(float(start)))
    violation, p = find_peak(peaks, starts)
    return p if violation > tolerance else -1
