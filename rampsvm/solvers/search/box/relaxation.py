"""What a box in θ says about each row, and the convex relaxation that follows.

Over the box, row i's margin ranges over ``[low, high]``. Its loss is then at least:

| range | lower bound | kind |
|---|---|---|
| ``low ≥ 1`` | 0 | settled |
| ``high < kink`` | its price P | settled |
| ``kink ≤ low, high ≤ 1`` | ``C (1 − m)`` | settled |
| ``low < kink ≤ high < 1`` | the chord from ``(low, P)`` to ``(high, C (1 − high))`` | chord |
| otherwise | a hinge at 1, of slope C or ``P / (1 − low)``, whichever is less | hinge |

These are the loss's convex envelopes. A settled row stays settled in every smaller box, so it is
folded into a constant and a linear term for good. The table is kept in the order hinges, chords,
settled rows, so a deep node touches few rows however many there are.

Rounding: every margin is taken `error` higher than computed. The loss falls with the margin, so the
bound stays below the truth as long as all errors, in margins and in sums over rows, are smaller.
"""

import math
from typing import NamedTuple

import numpy as np

from rampsvm.numerics.arrays import Floats
from rampsvm.numerics.jit import Record, compiled, inlined
from rampsvm.numerics.vectors import copy
from rampsvm.presolve.reduced import Reduced
from rampsvm.solvers import effort
from rampsvm.solvers.effort import work_of

_CLEARLY = 1e-3  # of a margin's range: more than an interior point misses an equation by
_HARDER = 100  # times the infeasible cost, over a margin's range


class TableFacts(Record):
    kink: float
    slope_per_price: float
    """These two are the loss's, and hold for all but trusted rows."""
    rounding: float
    features: int
    paid: float  # by contradictory rows, whatever the model
    face: float  # 1 in a cone's coordinates
    scalable: bool  # whether it is the plain step loss, under which θ can be scaled to meet margins
    infeasible_cost: float


class MarginTable(NamedTuple):
    """One column a row. The named lines are views of `lines`, whose columns move together."""

    lines: Floats
    A: Floats
    """``y·(x, 1)``, so that the margins are ``θ @ A``. Without a free bias, ``y·x``."""
    offset: Floats
    """Added to the margins, so that each row's target is 1."""
    price: Floats
    slope: Floats
    kink: Floats
    """A trusted row has an infinite price, and a kink at −∞. A constraint is a step of the
    infeasible cost."""
    counts: Floats
    limits: Floats
    """Only for the rows of `outlier_limit`, whose prices change from box to box."""
    norm: Floats
    number: Floats
    multiplier: Floats
    """The last α of the corner bound."""
    low: Floats
    high: Floats
    error: Floats
    max_outliers: Floats
    """One entry a limit on outliers."""
    facts: TableFacts


class Box(NamedTuple):
    """A node. The named parts are views of `memory`, which is all that a stack has to copy."""

    memory: Floats
    lower: Floats
    upper: Floats
    theta: Floats
    """The latest relaxed solution."""
    linear: Floats
    """The settled rows cost ``constant − linear·θ``."""
    scalars: Floats


# Indices into ``Box.scalars``.
CONSTANT = 0
ROUNDING_LOSS = 1  # how much of the constant was given away to rounding
UNSETTLED = 2
BOUND = 3
TRAIL_END = 4  # for `clusters`
OUTLIERS = 5  # for `outlier_limit`: two places, since each class may have a limit
MULTIPLIERS = 7  # likewise
_SCALARS = 9


class RelaxationState(Record):
    hinges: int
    constant: float
    rounding_loss: float
    work: float


class Relaxation(NamedTuple):
    """``constant − linear·θ + ½ Σ ridge·θ² + Σ slope·max(0, target − θ @ A)``, over the hinges."""

    ridge: Floats
    linear: Floats
    slope: Floats
    target: Floats
    state: RelaxationState


def new_table(reduced: Reduced) -> MarginTable:
    loss, d = reduced.loss, reduced.X.shape[1]
    left, paid = _cancel_contradictions(reduced)
    priced, counted = left.nonzero()[0], reduced.counts.nonzero()[0]
    rows, size = np.concatenate([priced, counted]), d + reduced.free_bias
    facts = TableFacts.zeros()
    facts.kink, facts.rounding, facts.features = loss.kink, 2 * reduced.rounding, d
    facts.slope_per_price, facts.paid = loss.slope / loss.height, paid
    facts.scalable = loss.jumps and reduced.is_plain
    facts.infeasible_cost = reduced.infeasible_cost
    lines = np.zeros((size + 12, len(rows)))
    table = MarginTable._make([lines, lines[:size], *lines[size:], reduced.max_outliers, facts])
    lines[:d], lines[d:size] = reduced.X[rows].T, reduced.units[rows]
    lines[:size] *= reduced.y[rows]
    table.offset[:] = 1 - reduced.targets[rows]
    table.norm[:], table.number[:] = reduced.norms[rows], np.arange(len(rows))
    table.slope[:], table.kink[:], count = np.inf, 1.0, len(priced)
    trusted, costs = reduced.trusted[priced], left[priced]
    table.price[:count] = np.where(trusted, np.inf, loss.height * costs)
    table.slope[:count] = np.where(trusted, 1.0, loss.slope) * costs
    table.kink[:count] = np.where(trusted, -np.inf, loss.kink)
    is_hard = np.isinf(costs).nonzero()[0]
    table.price[is_hard], table.kink[is_hard] = reduced.infeasible_cost, 1.0
    table.offset[count:] += 1 - loss.kink
    table.counts[count:] = reduced.counts[counted]
    table.limits[count:] = reduced.limits[counted]
    return table


def _cancel_contradictions(reduced: Reduced) -> tuple[Floats, float]:
    """The costs that are left, and the constant taken out of them.

    With cap 2, ``loss(m) + loss(−m) = 2``, which the two rows' separate envelopes would not see.
    """
    pairs = reduced.contradictions
    if reduced.loss.kink != -1 or not len(pairs):
        return reduced.costs, 0.0
    left = reduced.costs.copy()
    shared = left[pairs].min(axis=1, keepdims=True)
    left[pairs] -= shared
    return left, 2 * float(shared.sum())


def new_box(size: int) -> Box:
    memory = np.zeros(4 * size + _SCALARS)
    lower, upper, theta, linear = memory[: 4 * size].reshape(4, size)
    return Box(memory, lower, upper, theta, linear, memory[4 * size :])


def new_relaxation(table: MarginTable) -> Relaxation:
    size, n = table.A.shape
    ridge = (np.arange(size) < table.facts.features).astype(float)
    state = RelaxationState.zeros()
    return Relaxation(ridge, np.zeros(size), np.zeros(n), np.zeros(n), state)


@inlined
def is_hard(table: MarginTable, i: int) -> bool:
    """Whether the row stands for something that no model may do."""
    return table.kink[i] == 1 and table.price[i] == table.facts.infeasible_cost


@inlined
def is_clearly_short(table: MarginTable, i: int, product: float) -> bool:
    return 1 - table.offset[i] - product > _CLEARLY * (table.high[i] - table.low[i])


@compiled
def start_relaxation(box: Box, relaxation: Relaxation) -> None:
    """With the settled rows alone."""
    relaxation.state.constant = box.scalars[CONSTANT]
    relaxation.state.rounding_loss = box.scalars[ROUNDING_LOSS]
    copy(relaxation.linear, box.linear, len(box.linear))


@compiled
def relax(table: MarginTable, box: Box, relaxation: Relaxation) -> None:
    """Add the unsettled rows, whose ranges have been found."""
    state, count = relaxation.state, int(box.scalars[UNSETTLED])
    state.hinges = hinges = _hinges_first(table, count)
    for i in range(hinges):
        relaxation.slope[i] = min(table.slope[i], table.price[i] / (1 - table.low[i]))
        if is_hard(table, i):  # any slope is valid, and the envelope's may be too steep to solve
            relaxation.slope[i] = _HARDER * table.price[i] / (table.high[i] - table.low[i])
        relaxation.target[i] = 1 - table.offset[i] - table.error[i]
    for i in range(hinges, count):
        price, low, high = table.price[i], table.low[i], table.high[i]
        slope = max(price - table.slope[i] * (1 - high), 0.0) / (high - low)
        relaxation.slope[i], relaxation.target[i] = slope, low - table.offset[i] - table.error[i]
        state.constant += price + slope * relaxation.target[i]
        state.rounding_loss += slope * table.error[i]
        for j in range(len(box.linear)):
            relaxation.linear[j] += slope * table.A[j, i]
    state.work += work_of(effort.RELAXATION, count, (count - hinges) * (3 + len(box.linear)))


@compiled
def settle(table: MarginTable, box: Box) -> float:
    """Find the ranges of the rows left by a larger box, and settle more. Returns the work done."""
    before = count = int(box.scalars[UNSETTLED])
    _find_ranges(table, box, count)
    i = 0
    while i < count:
        counts, high = table.counts[i], table.high[i]
        loss = 0.0 if counts else table.price[i], table.slope[i], table.kink[i], table.offset[i]
        if settle_row(box, table.A[:, i], loss, table.low[i], high, table.error[i]):
            box.scalars[OUTLIERS + int(table.limits[i])] += counts if high < 1 else 0.0
            count -= 1
            _swap(table.lines, i, count)
        else:
            i += 1
    box.scalars[UNSETTLED] = count
    swaps = work_of(effort.SWAPS, 0, (before - count) * len(table.lines))
    return work_of(effort.RANGES, before, before * len(box.linear)) + swaps


@compiled
def _find_ranges(table: MarginTable, box: Box, count: int) -> None:
    low, high = table.low, table.high
    copy(low, table.offset, count)
    copy(high, table.offset, count)
    for j in range(len(box.lower)):
        line, lower, upper = table.A[j], box.lower[j], box.upper[j]
        for i in range(count):
            a, b = line[i] * lower, line[i] * upper
            low[i] += a if a < b else b
            high[i] += b if a < b else a
    (length, offset), rounding = margin_sizes(table, box), table.facts.rounding
    for i in range(count):
        table.error[i] = rounding * (table.norm[i] * length + offset + abs(table.offset[i]))
        high[i] += 2 * table.error[i]  # once for the shift, once for this sum's own error


@compiled
def margin_sizes(table: MarginTable, box: Box) -> tuple[float, float]:
    """Over the box, a margin's terms sum to at most ``‖x‖`` times the first, plus the second."""
    squares, offset = table.facts.face, 2.0  # a cone has one more coordinate, fixed at ±1
    for j in range(len(box.lower)):
        size = max(abs(box.lower[j]), abs(box.upper[j]))
        if j < table.facts.features:
            squares += size * size
        else:
            offset += size
    return math.sqrt(squares), offset


@inlined
def settle_row(
    box: Box, row: Floats, loss: tuple[float, ...], low: float, high: float, error: float
) -> bool:
    """Fold the row into the box's constant and linear term, if its loss is linear on its range."""
    price, slope, kink, offset = loss
    if high < kink:
        box.scalars[CONSTANT] += price
    elif low >= kink and high <= 1 and kink < 1:
        box.scalars[CONSTANT] += slope * (1 - offset - error)
        box.scalars[ROUNDING_LOSS] += slope * error
        for j in range(len(box.linear)):
            box.linear[j] += slope * row[j]
    else:
        return low >= 1
    return True


@compiled
def _hinges_first(table: MarginTable, count: int) -> int:
    first, last = 0, count - 1
    while True:
        while first <= last and table.high[first] >= 1:
            first += 1
        while first <= last and not table.high[last] >= 1:
            last -= 1
        if first > last:
            return first
        _swap(table.lines, first, last)


@compiled
def _swap(lines: Floats, i: int, k: int) -> None:
    for j in range(len(lines)):
        lines[j, i], lines[j, k] = lines[j, k], lines[j, i]
