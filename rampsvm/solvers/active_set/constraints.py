"""A reduced problem's rows, and a stack of soft constraints on them, as the solver reads them.

A *constraint* on row i asks that ``g = sign·(w·x_i + unit·b)`` reach a `target`. Its shortfall
costs its `slope`, which may be infinite, and g may not fall below its `wall`. Its multiplier α ≥ 0
is optimal when

    α = 0: g ≥ target       0 < α < slope: g = target
    α = slope: wall ≤ g ≤ target       α > slope: g = wall.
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
from rampsvm.numerics.vectors import block_dot, combine, fill_scores
from rampsvm.presolve.features import kernel_remainder
from rampsvm.presolve.reduced import Reduced


class RowFacts(Record):
    kink: float
    free_bias: bool
    least_b: float
    radius: float  # these two are `Reduced.bias_limit`
    infeasible_cost: float
    rounding: float
    remainder: float  # see `kernel_remainder`


class PaddedRows(NamedTuple):
    X: Floats
    """Padded to whole blocks, and followed by a row of zeros."""
    columns: Floats
    """The features, transposed so that the margins of all rows vectorise."""
    y: Floats
    units: Floats
    """Followed by a 0, for X's last row."""
    targets: Floats
    kinks: Floats
    """As the targets, these are values of ``y·(w·x + unit·b)``."""
    counts: Floats
    limits: Ints
    max_outliers: Floats
    """These three are those of `Reduced`."""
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
    unit: Floats
    target: Floats
    slope: Floats
    wall: Floats
    alpha: Floats
    least: Floats
    most: Floats
    """The range of ``w·x + b`` in which α is optimal. It is unbounded above the stack's top."""
    columns: Floats
    """The constraints' features, one column each."""


def rows_of(reduced: Reduced) -> PaddedRows:
    n, d = reduced.X.shape
    facts = RowFacts.zeros()
    facts.kink = reduced.loss.kink
    facts.free_bias = reduced.free_bias
    facts.least_b, facts.radius = reduced.bias_limit
    facts.infeasible_cost = reduced.infeasible_cost
    facts.rounding = reduced.rounding
    facts.remainder = kernel_remainder(reduced.problem) * reduced.coordinates.gain**2
    units = np.zeros(n + 1)
    units[:n] = reduced.units
    X = np.zeros((n + 1, padded(d)))
    X[:n, :d] = reduced.X
    return PaddedRows(
        X=X,
        columns=reduced.X.T.copy(),
        y=reduced.y,
        units=units,
        targets=reduced.targets,
        kinks=reduced.loss.kink + (reduced.targets - 1),
        counts=reduced.counts,
        limits=reduced.limits,
        max_outliers=reduced.max_outliers,
        slopes=reduced.slopes,
        prices=reduced.prices,
        norms=reduced.norms,
        facts=facts,
    )


def new_constraints(rows: PaddedRows) -> Constraints:
    d, size = len(rows.columns), padded(len(rows.y))
    return Constraints._make([np.zeros(size, np.int64), *np.zeros((8, size)), np.zeros((d, size))])


@vectorised
def fill_margins(margins: Floats, rows: PaddedRows, w: Floats, b: float) -> None:
    fill_scores(margins, rows.columns, w, 0.0, len(margins))
    for i in range(len(margins)):
        margins[i] = rows.y[i] * (margins[i] + rows.units[i] * b) + (1 - rows.targets[i])


@inlined
def score_of(rows: PaddedRows, row: int, w: Floats, b: float) -> float:
    return block_dot(rows.X[row], w) + rows.units[row] * b


@inlined
def write_constraint(
    constraints: Constraints,
    p: int,
    rows: PaddedRows,
    row: int,
    sign: float,
    target: float,
    slope: float,
) -> None:
    """Start a constraint with α = 0, at the top of the stack."""
    if p % DOUBLES == 0:
        store(constraints.least, p, spread(-math.inf))
        store(constraints.most, p, spread(math.inf))
    constraints.row[p] = row
    constraints.sign[p] = sign
    constraints.target[p] = target
    constraints.slope[p] = slope
    constraints.unit[p] = rows.units[row]
    for j in range(len(constraints.columns)):
        constraints.columns[j, p] = rows.X[row, j]
    fix_alpha(constraints, p, 0.0)


@inlined
def fix_alpha(constraints: Constraints, p: int, alpha: float) -> None:
    """Set the α of a constraint that is not active."""
    slope, target, wall = constraints.slope[p], constraints.target[p], constraints.wall[p]
    least = target if alpha < slope else wall
    most = math.inf if alpha == 0 else target if alpha <= slope else wall
    constraints.alpha[p] = alpha
    constraints.least[p], constraints.most[p] = (
        (least, most) if constraints.sign[p] > 0 else (-most, -least)
    )


@inlined
def stretch(constraints: Constraints, p: int, g: float) -> tuple[float, float, float]:
    """Where a violated constraint's g must move to, and the range of α that holds it there."""
    alpha, slope, target = constraints.alpha[p], constraints.slope[p], constraints.target[p]
    if alpha < slope or (alpha == slope and g > target):
        return target, 0.0, slope
    return constraints.wall[p], slope, math.inf


@inlined
def most_violated(
    constraints: Constraints, height: int, w: Floats, b: float, tolerance: float
) -> int:
    """The position of the constraint that is furthest out of its range, or −1."""
    peaks, starts = spread(tolerance), spread(0.0)
    for start in range(0, height, DOUBLES):
        scores = combine(spread(b) * load(constraints.unit, start), w, constraints.columns, start)
        outside = larger(
            load(constraints.least, start) - scores, scores - load(constraints.most, start)
        )
        peaks, starts = track_peak(peaks, starts, outside, spread(float(start)))
    violation, p = find_peak(peaks, starts)
    return p if violation > tolerance else -1
