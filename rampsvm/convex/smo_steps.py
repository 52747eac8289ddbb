"""The compiled loop of sequential minimal optimisation, over a working set of rows.

Each step raises the β with the steepest gain and lowers the one that, with it, promises most by a
second-order estimate (Fan, Chen and Lin, JMLR 6, 2005). The loop computes no kernel values. It
chooses among the rows whose columns are cached, and stops for more once the best pair of those is
far less steep than the best pair of all. So columns are fetched in batches, which BLAS needs.
"""

import math
from typing import Any, NamedTuple

from rampsvm.arrays import Floats, Ints
from rampsvm.convex.coordinates import Coordinates, best_length, move, next_stop, rise_and_fall
from rampsvm.jit import entry_point, vectorised
from rampsvm.lanes import NO_KEY, index_of, key

DONE, PAUSED, UNBOUNDED, HUNGRY = range(4)

_FLAT = 1e-12
_STEEP_ENOUGH = 0.3


class WorkingSet(NamedTuple):
    at: Coordinates
    scores: Floats
    """``Kβ``, the decision values without b."""
    rise: Floats
    fall: Floats
    diagonal: Floats
    columns: Floats
    """The cache, one column of K a slot."""
    slot: Ints
    """Each row's slot, or −1."""
    hidden: Floats
    """0 for a cached row, else ∞."""
    state: Any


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
    scores, rise, hidden = work.scores, work.rise, work.hidden
    if raised != 0 or lowered != 0:
        for i in range(len(scores)):
            scores[i] += raised * first[i] + lowered * second[i]
    level = work.state.highest  # measured from this, the keys' few digits suffice
    level = level if abs(level) < math.inf else 0.0
    best = best_cached = NO_KEY
    for i in range(len(scores)):
        slope = rise[i] - (scores[i] + level)
        best, best_cached = max(best, key(slope, i)), max(best_cached, key(slope - hidden[i], i))
    work.state.highest = rise[index_of(best)] - scores[index_of(best)]
    return index_of(best_cached)


@vectorised
def _best_partner(work: WorkingSet, up: int, column: Floats, steepest: float) -> tuple[int, float]:
    """The cached row to lower, and the slope of the steepest cached pair. Sets ``state.lowest``."""
    scores, fall, diagonal, softness = work.scores, work.fall, work.diagonal, work.at.softness
    own, hidden = diagonal[up] + softness[up], work.hidden
    level = steepest if steepest > -math.inf else 0.0
    floor = _FLAT * abs(own) + 1e-100
    best = lowest = lowest_cached = NO_KEY
    for i in range(len(scores)):
        slope = level + scores[i] - fall[i]
        lowest = max(lowest, key(slope, i))
        slope = slope if slope > hidden[i] else 0.0
        curvature = own + diagonal[i] + softness[i] - 2 * column[i]
        curvature = curvature if curvature > floor else floor
        best = max(best, key(slope * slope / curvature, i))
        lowest_cached = max(lowest_cached, key(slope, i))
    work.state.lowest = fall[index_of(lowest)] - scores[index_of(lowest)]
    i = index_of(lowest_cached)
    return index_of(best), steepest + scores[i] - fall[i] - hidden[i]
