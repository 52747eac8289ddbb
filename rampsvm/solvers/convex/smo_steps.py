"""The compiled loop of sequential minimal optimisation, over a working set of rows.

Each step raises the β with the steepest gain and lowers the one that, with it, promises most by a
second-order estimate (Fan, Chen and Lin, JMLR 6, 2005). The loop computes no kernel values. It
chooses among the rows whose columns are cached, and stops for more once the best pair of those is
far less steep than the best pair of all. So columns are fetched in batches, which BLAS needs.
"""

import math
from typing import NamedTuple

from rampsvm.numerics.arrays import Floats, Ints
from rampsvm.numerics.jit import Record, entry_point, vectorised
from rampsvm.numerics.simd import (
    DOUBLES,
    find_peak,
    highest,
    if_above,
    larger,
    load,
    spread,
    track_peak,
)
from rampsvm.solvers.convex.coordinates import (
    Coordinates,
    best_length,
    move,
    next_stop,
    rise_and_fall,
)

DONE, PAUSED, UNBOUNDED, HUNGRY = range(4)

_FLAT = 1e-12  # the least relative curvature, as LIBSVM's τ
_STEEP_ENOUGH = 0.3  # of the steepest pair; below it, fetching columns pays


class SmoState(Record):
    steps: int
    gained: float
    highest: float
    lowest: float


class WorkingSet(NamedTuple):
    """Its arrays are followed by padding to a whole block, which no search for a peak picks."""

    at: Coordinates
    scores: Floats
    """``Kβ``, the decision values without b."""
    rise: Floats
    fall: Floats
    diagonal: Floats
    stiffness: Floats
    """The diagonal, plus the loss's own curvature."""
    columns: Floats
    """The cache, one column of K a slot."""
    slot: Ints
    """Each row's slot, or −1."""
    hidden: Floats
    """0 for a cached row, else ∞."""
    state: SmoState


@entry_point
def fill_slopes(at: Coordinates, rise: Floats, fall: Floats) -> None:
    for i in range(len(rise)):
        rise[i], fall[i] = rise_and_fall(at, i)


@entry_point
def take_steps(work: WorkingSet, tolerance: float, steps: int) -> int:
    """Step until no pair's slope exceeds the tolerance. Changes β, the scores and the slopes."""
    at, state = work.at, work.state
    up = _update_and_find_steepest(work, work.scores, 0.0, work.scores, 0.0)
    for _ in range(steps):
        if work.slot[up] < 0:
            return HUNGRY
        steepest, first = work.rise[up] - work.scores[up], work.columns[work.slot[up]]
        down, widest = _best_partner(work, up, first, steepest)
        if not state.highest - state.lowest > tolerance:
            return DONE
        if not widest > _STEEP_ENOUGH * (state.highest - state.lowest) or work.slot[down] < 0:
            return HUNGRY
        slope = steepest - (work.fall[down] - work.scores[down])
        size = abs(work.diagonal[up]) + abs(work.diagonal[down])
        curvature = work.diagonal[up] + work.diagonal[down] - 2 * first[down]
        room = min(next_stop(at, up, 1.0) - at.beta[up], at.beta[down] - next_stop(at, down, -1.0))
        if (
            curvature <= 1e-14 * size
            and room == math.inf
            and at.softness[up] + at.softness[down] == 0
        ):
            return UNBOUNDED
        length = best_length(at, up, down, slope, max(curvature, _FLAT * size + 1e-300), room)
        raised, lowered = move(at, up, 1.0, length), move(at, down, -1.0, length)
        if raised == 0 and lowered == 0:
            return DONE  # the step is lost in rounding
        state.gained += length * slope / 2  # at least, since the dual is concave
        for row in (up, down):
            work.rise[row], work.fall[row] = rise_and_fall(at, row)
        state.steps += 1
        up = _update_and_find_steepest(work, first, raised, work.columns[work.slot[down]], lowered)
    return PAUSED


@vectorised
def _update_and_find_steepest(
    work: WorkingSet, first: Floats, raised: float, second: Floats, lowered: float
) -> int:
    """The cached row with the steepest rise. Sets ``state.highest``, that of any row."""
    if raised != 0 or lowered != 0:
        for i in range(len(work.slot)):
            work.scores[i] += raised * first[i] + lowered * second[i]
    steepest, peaks, starts = spread(-math.inf), spread(-math.inf), spread(0.0)
    for start in range(0, len(work.slot), DOUBLES):
        slopes = load(work.rise, start) - load(work.scores, start)
        steepest, cached = larger(slopes, steepest), slopes - load(work.hidden, start)
        peaks, starts = track_peak(peaks, starts, cached, spread(float(start)))
    work.state.highest = highest(steepest)
    return min(find_peak(peaks, starts)[1], len(work.slot) - 1)


@vectorised
def _best_partner(work: WorkingSet, up: int, column: Floats, steepest: float) -> tuple[int, float]:
    """The cached row to lower, and the slope of the steepest cached pair. Sets ``state.lowest``."""
    own = work.diagonal[up] + work.at.softness[up]
    floor, zero = spread(_FLAT * abs(own) + 1e-100), spread(0.0)
    least, widest, peaks, starts = spread(-math.inf), zero, zero, zero
    for start in range(0, len(work.slot), DOUBLES):
        falls = load(work.scores, start) - load(work.fall, start)
        least, slopes = larger(falls, least), spread(steepest) + falls
        slopes = if_above(slopes, load(work.hidden, start), slopes, zero)
        curvatures = spread(own) + load(work.stiffness, start) - spread(2.0) * load(column, start)
        gains, widest = slopes * slopes / larger(curvatures, floor), larger(slopes, widest)
        peaks, starts = track_peak(peaks, starts, gains, spread(float(start)))
    work.state.lowest = -highest(least)
    return min(find_peak(peaks, starts)[1], len(work.slot) - 1), highest(widest)
