"""What the box search does with a `minorant`: bound a box, cut slabs off it, and choose a side."""

from typing import NamedTuple

import numpy as np

from rampsvm.numerics.arrays import EPSILON, Floats, Singles
from rampsvm.numerics.jit import compiled, inlined, vectorised
from rampsvm.numerics.simd import SINGLES, load, store
from rampsvm.numerics.vectors import single_dot
from rampsvm.solvers.search.box.corners.ascent import Ascent, climb, new_ascent
from rampsvm.solvers.search.box.corners.minorant import (
    Minorant,
    new_minorant,
    scan,
    state_minorant,
)
from rampsvm.solvers.search.box.relaxation import UNSETTLED, Box, MarginTable, Relaxation

_MOST_ROWS = 1 << 17  # beyond, the rounding of their sum grows too large
_MOST_TERMS = 1 << 26  # corners times rows, which makes a scan of a few milliseconds
_LEAST_BENT = 3  # with fewer rows across their kinks, the convex envelopes lose next to nothing
_WIDE = 1e-3  # of a margin's terms. In a narrower range, only exact multipliers close a box
_LEAST_ERROR = np.float32(0.4)  # in prices over the row's spread, so that every bent row counts
_LEANING = 0.3  # a side counts less if the low corners are all at one of its ends
_PENALTY_ERROR = 0.5  # the most by which a tangent at the centre is below ½ z²


class Corners(NamedTuple):
    minorant: Minorant
    ascent: Ascent
    stacked: Singles
    """The rows' multipliers, for each box that is still to come. Empty if corners are not used."""


def new_corners(table: MarginTable, depth: int, wanted: bool) -> Corners:
    size, count = table.A.shape
    if not (wanted and size >= 2 and count <= _MOST_ROWS and count << size <= _MOST_TERMS):
        size, count, depth = 2, 1, 0
    stacked = np.zeros((depth, count), np.float32)
    return Corners(new_minorant(size, count), new_ascent(size), stacked)


@inlined
def suits(corners: Corners, table: MarginTable, box: Box) -> bool:
    """Whether the box is large enough for this bound to be the better one."""
    bent, wide = 0, _WIDE / table.facts.rounding
    for i in range(int(box.scalars[UNSETTLED]) if len(corners.stacked) else 0):
        is_wide = table.high[i] - table.low[i] > wide * table.error[i]
        bent += _is_bent(table, i) & is_wide & (table.counts[i] == 0)
    return bent >= _LEAST_BENT


@inlined
def _is_bent(table: MarginTable, i: int) -> bool:
    """Whether the row's loss is not convex over the box, as a constraint's in effect is."""
    return (table.low[i] < table.kink[i]) & (table.price[i] < table.facts.infeasible_cost)


@vectorised
def bound_by_corners(
    corners: Corners, table: MarginTable, box: Box, rest: Relaxation, cutoff: float, steps: int
) -> float:
    """A bound on the box, after at most so many steps. Leaves a low θ in it."""
    minorant = corners.minorant
    minorant.state.work = 0.0
    state_minorant(minorant, table, box, rest, cutoff)
    scan(minorant)
    for step in range(steps):
        if minorant.state.lowest >= 1:
            break
        if climb(minorant, corners.ascent) or step + 1 < steps:
            scan(minorant)
    for i in range(int(box.scalars[UNSETTLED])):
        table.multiplier[i] = minorant.rows.beta[i] * cutoff / minorant.reach[i]
    for j in range(len(box.theta)):
        box.theta[j] = box.lower[j] + (box.upper[j] - box.lower[j]) * (1 + minorant.tangent[j]) / 2
    rest.state.work += minorant.state.work
    return minorant.state.lowest * cutoff  # the allowance has room for this rounding


@vectorised
def measure_sides(corners: Corners, table: MarginTable, box: Box, errors: Floats) -> None:
    """How much of the minorant's error each side's width causes, as a share of the cut-off."""
    minorant, rows, width = corners.minorant, corners.minorant.rows, corners.minorant.state.rows
    for i in range(int(box.scalars[UNSETTLED])):  # the padding's weights are already 0
        least = _LEAST_ERROR * min(rows.top[i], rows.price[i] / rows.spread[i])
        is_bent = _is_bent(table, i)
        rows.weight[i] = (rows.beta[i] + least) / rows.spread[i] if is_bent else np.float32(0)
    for j in range(len(errors)):
        edge = minorant.edges[j]
        for at in range(0, width, SINGLES):
            store(rows.scratch, at, load(rows.weight, at) * load(edge, at))
        errors[j] = single_dot(rows.scratch, edge, width)
        errors[j] *= 1 - _LEANING * corners.ascent.mean[j] ** 2
        errors[j] += _PENALTY_ERROR * minorant.curvature[j]


@compiled
def cut_slabs(values: Floats, box: Box, errors: Floats) -> float:
    """Cut away what the corners' values put above the cut-off. Returns the share of volume left.

    A concave function lies above its chord along each edge. So a slab next to a face can go if
    all the chords that cross it stay above the cut-off: they hold the slab's own corners.
    """
    volume = 1.0
    for j in range(len(box.lower)):
        lower, upper = box.lower[j], box.upper[j]
        slip = 4 * EPSILON * max(abs(lower), abs(upper))
        box.lower[j] = max(lower, lower + (upper - lower) * _slab(values, 1 << j, 0) - slip)
        box.upper[j] = min(upper, upper - (upper - lower) * _slab(values, 1 << j, 1 << j) + slip)
        left = (box.upper[j] - box.lower[j]) / (upper - lower)
        volume, errors[j] = volume * left, errors[j] * left * left
    return volume


@compiled
def _slab(values: Floats, bit: int, face: int) -> float:
    """Its thickness, as a share of the side."""
    share = 1.0
    for v in range(len(values)):
        if v & bit == face:
            near, far = values[v], values[v ^ bit]
            if not near > 1:
                return 0.0
            if far < 1:
                share = min(share, (near - 1) / (near - far))
    return share * (1 - 1e-9)


@inlined
def push_multipliers(corners: Corners, table: MarginTable, box: Box, depth: int) -> None:
    """Keep the multipliers for the box that goes on the stack at this depth."""
    for i in range(int(box.scalars[UNSETTLED]) if len(corners.stacked) else 0):
        corners.stacked[depth, int(table.number[i])] = table.multiplier[i]


@inlined
def pop_multipliers(corners: Corners, table: MarginTable, box: Box, depth: int) -> None:
    for i in range(int(box.scalars[UNSETTLED]) if len(corners.stacked) else 0):
        table.multiplier[i] = corners.stacked[depth, int(table.number[i])]
