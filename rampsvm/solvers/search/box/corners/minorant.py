"""A concave function below the objective, and its values at all the corners of a box.

With the shortfall ``s = 1 − margin``, and for any ``0 ≤ α ≤ slope`` and any u,

    loss ≥ min(price, α s)    and    ½θ² ≥ uθ − ½u².

The right-hand sides are concave in θ, so their sum is least at a corner, which all the rows must
share. The convex envelopes of `relaxation` let each row choose its own worst corner.

Units: the box is the cube ``z ∈ [−1, 1]^D``, and bit j of a corner's number is set if z_j = 1.
Values are shares of the cut-off. A row's shortfall is ``t × reach``, with ``|t| ≤ 1`` on the cube,
and its multiplier is ``β = α × reach / cut-off``. So single precision cannot overflow.

Rounding: t is taken at margins that are `error` too high, as in `relaxation`. Each row's term has
parts of at most 2β in all. It goes through fewer than 2D + 20 single roundings, and then through
one for each block of its sum. `scan` takes that allowance off every corner.
"""

import math
from typing import NamedTuple

import numpy as np

from rampsvm.numerics.arrays import Floats, Singles
from rampsvm.numerics.jit import Record, inlined, vectorised
from rampsvm.numerics.simd import SINGLES, load, padded, smaller, spread, store, total
from rampsvm.solvers import effort
from rampsvm.solvers.effort import work_of
from rampsvm.solvers.search.box.relaxation import UNSETTLED, Box, MarginTable, Relaxation, is_hard

_TWO_ROUNDINGS = 1.01 * 2.0**-23  # in single precision, with room for their products
_UNDERFLOW = 1e-30  # far more than all of it
_HIGHEST_PRICE = 1e6  # a lower price is valid too, and this one stands in for a trusted row's
_STEEPEST = 2.5  # prices over a row's spread: a steeper minorant loses more than it gains
_STEEPENING = 1.1  # of a multiplier, from a box to its half
_HARD_STRIDE = 0.005  # with longer steps, the two ends of an equation throw each other off
_HARD_FADING = 0.97  # and their multipliers cancel, so nothing else would keep them small
_TILE = 4  # corners that are summed at once, which is what the registers hold


class CornerState(Record):
    rows: int
    """The unsettled rows, padded to whole blocks with rows that cost nothing."""
    constant: float
    allowance: float
    lowest: float
    work: float


class CornerRows(NamedTuple):
    price: Singles
    stride: Singles
    """What sets the length of β's steps: the price, unless that is only forbidding."""
    beta: Singles
    top: Singles
    """The largest β."""
    spread: Singles
    """t's standard deviation over the corners."""
    scratch: Singles
    gradient: Singles
    share: Singles
    weight: Singles


class Minorant(NamedTuple):
    """What is not a row is ``constant + Σ slope·z + ½ curvature·z²``, taken at its `tangent`."""

    rows: CornerRows
    reach: Floats
    edges: Singles
    """t's derivative in each z_j."""
    coarse: Singles
    fine: Singles
    """t at corner v is ``coarse[v // len(fine)] + fine[v % len(fine)]``."""
    scaled: Singles
    slope: Floats
    curvature: Floats
    tangent: Floats
    values: Floats
    state: CornerState


def new_minorant(size: int, count: int) -> Minorant:
    """For boxes of at least two coordinates."""
    width, fine = padded(count, SINGLES), max(_TILE, 1 << (size + 1) // 2)
    heights = len(CornerRows._fields), size, max((1 << size) // fine, 1), fine, fine
    rows, *tables = (np.zeros((height, width), np.float32) for height in heights)
    parts = [CornerRows(*rows), np.zeros(count), *tables, *np.zeros((3, size))]
    return Minorant._make([*parts, np.zeros(1 << size), CornerState.zeros()])


@inlined
def state_minorant(
    minorant: Minorant, table: MarginTable, box: Box, relaxation: Relaxation, cutoff: float
) -> None:
    """From the table's unsettled rows and last multipliers, and a relaxation of all the rest."""
    count, size = int(box.scalars[UNSETTLED]), len(box.theta)
    minorant.state.rows = width = -(-count // SINGLES) * SINGLES
    _state_rest(minorant, box, relaxation, table.facts.rounding, cutoff)
    _state_rows(minorant, table, count, cutoff)
    _find_edges(minorant, table, box, count)
    _tabulate(minorant)
    rows = minorant.rows
    for i in range(width):
        rows.top[i] = min(rows.top[i], np.float32(_STEEPEST) * rows.price[i] / rows.spread[i])
    for i in range(count):  # a row that is short of its margin all over the box gains from any β
        is_usual = table.high[i] >= 1 and rows.beta[i] < rows.top[i]
        rows.beta[i] = rows.beta[i] if is_usual else rows.top[i]
    cells = width * (16 * size + len(minorant.coarse) + len(minorant.fine))
    minorant.state.work += work_of(effort.CORNER_TABLES, width, cells)


@inlined
def _state_rest(
    minorant: Minorant, box: Box, relaxation: Relaxation, rounding: float, cutoff: float
) -> None:
    constant, size = relaxation.state.constant, abs(relaxation.state.constant)
    for j in range(len(box.theta)):
        middle, half = (box.lower[j] + box.upper[j]) / 2, (box.upper[j] - box.lower[j]) / 2
        ridge, linear, far = relaxation.ridge[j], relaxation.linear[j], abs(middle) + half
        constant += (ridge * middle / 2 - linear) * middle
        size += (2 * ridge * far + abs(linear)) * far
        minorant.slope[j] = (ridge * middle - linear) * half / cutoff
        minorant.curvature[j] = ridge * half * half / cutoff
        minorant.tangent[j] = within_cube((box.theta[j] - middle) / half)
    minorant.state.constant, minorant.state.allowance = constant / cutoff, rounding * size / cutoff


@inlined
def within_cube(z: float) -> float:
    """NaN gives −1."""
    return min(z, 1.0) if z > -1 else -1.0


@inlined
def _state_rows(minorant: Minorant, table: MarginTable, count: int, cutoff: float) -> None:
    rows, centre, unit = minorant.rows, minorant.coarse[0], 1 / cutoff
    for i in range(count):
        low, high = table.low[i], table.high[i]
        minorant.reach[i] = reach = max(1 - low, high - 1)
        centre[i] = ((1 - low) - (high - 1)) / (2 * reach)
        rows.price[i] = min(table.price[i] * unit, _HIGHEST_PRICE)
        rows.stride[i] = _HARD_STRIDE if is_hard(table, i) else rows.price[i]
    for i in range(count):
        rows.top[i] = table.slope[i] * minorant.reach[i] * unit
        rows.beta[i] = table.multiplier[i] * minorant.reach[i] * unit
        rows.beta[i] *= _HARD_FADING if is_hard(table, i) else _STEEPENING
    for i in range(count, minorant.state.rows):
        centre[i] = rows.price[i] = rows.stride[i] = rows.top[i] = rows.beta[i] = 0


@inlined
def _find_edges(minorant: Minorant, table: MarginTable, box: Box, count: int) -> None:
    rows, width = minorant.rows, minorant.state.rows
    for i in range(width):
        rows.spread[i] = 1e-20
    for j in range(len(box.theta)):
        edge, line, half = minorant.edges[j], table.A[j], (box.upper[j] - box.lower[j]) / 2
        for i in range(count):
            edge[i] = -line[i] * half / minorant.reach[i]
        for i in range(count, width):
            edge[i] = 0
        for at in range(0, width, SINGLES):
            store(rows.spread, at, load(rows.spread, at) + load(edge, at) * load(edge, at))
    for i in range(width):
        rows.spread[i] = math.sqrt(rows.spread[i])


@inlined
def _tabulate(minorant: Minorant) -> None:
    """`coarse` starts with t at the centre. Each coordinate doubles one of the tables."""
    width, table, filled = minorant.state.rows, minorant.fine, 1
    for i in range(width):
        table[0, i] = 0
    for j in range(len(minorant.edges)):
        if 1 << j == len(minorant.fine):
            table, filled = minorant.coarse, 1
        for k in range(filled):
            for at in range(0, width, SINGLES):
                before, edge = load(table[k], at), load(minorant.edges[j], at)
                store(table[k], at, before - edge)
                store(table[k + filled], at, before + edge)
        filled *= 2


@vectorised
def scan(minorant: Minorant) -> None:
    """Fill in the values at the corners, less their rounding, and the lowest of them."""
    rows, state, values, fine = minorant.rows, minorant.state, minorant.values, len(minorant.fine)
    _start_values(minorant)
    for k in range(fine):
        for at in range(0, state.rows, SINGLES):
            store(minorant.scaled[k], at, load(minorant.fine[k], at) * load(rows.beta, at))
    for k in range(len(minorant.coarse)):
        # min(price, x + y) = x + min(price − x, y), which leaves two operations for each corner.
        common = spread(np.float32(0))
        for at in range(0, state.rows, SINGLES):
            x = load(minorant.coarse[k], at) * load(rows.beta, at)
            common = common + x
            store(rows.scratch, at, load(rows.price, at) - x)
        for first in range(0, fine, _TILE):
            _add_tile(minorant, first, k * fine + first, total(common))
    lowest = values[0]  # NaN, from an infinite range, is in all corners or in none
    for v in range(len(values)):
        lowest = values[v] if values[v] < lowest else lowest
    state.lowest = lowest
    state.work += work_of(effort.CORNER_SCAN, len(values), len(values) * state.rows)


@inlined
def _start_values(minorant: Minorant) -> None:
    state, values, betas = minorant.state, minorant.values, spread(np.float32(0))
    for at in range(0, state.rows, SINGLES):
        betas = betas + load(minorant.rows.beta, at)
    roundings = len(minorant.slope) + 10 + state.rows // SINGLES
    values[0] = state.constant - state.allowance
    values[0] -= _TWO_ROUNDINGS * roundings * total(betas) + _UNDERFLOW
    for j in range(len(minorant.slope)):
        bent = minorant.curvature[j] * minorant.tangent[j]
        slope, below = minorant.slope[j] + bent, bent * minorant.tangent[j] / 2
        for v in range(1 << j):
            values[v + (1 << j)] = values[v] + (slope - below)
        for v in range(1 << j):
            values[v] -= slope + below


@inlined
def _add_tile(minorant: Minorant, first: int, corner: int, common: float) -> None:
    scaled, values = minorant.scaled, minorant.values
    line0 = scaled[first]
    line1 = scaled[first + 1]
    line2 = scaled[first + 2]
    line3 = scaled[first + 3]
    sum0 = sum1 = sum2 = sum3 = spread(np.float32(0))
    for at in range(0, minorant.state.rows, SINGLES):
        room = load(minorant.rows.scratch, at)
        sum0, sum1 = sum0 + smaller(load(line0, at), room), sum1 + smaller(load(line1, at), room)
        sum2, sum3 = sum2 + smaller(load(line2, at), room), sum3 + smaller(load(line3, at), room)
    values[corner] += common + total(sum0)
    values[corner + 1] += common + total(sum1)
    values[corner + 2] += common + total(sum2)
    values[corner + 3] += common + total(sum3)
