"""A dual active-set solver for small SVMs that gain one row at a time.

It minimises ``½‖w‖²`` plus the cost of a stack of `constraints`, by Goldfarb and Idnani's method
(Math. Programming 27, 1983) with bounded multipliers. The *active* constraints hold their g fixed
while a violated one moves its α. The dual value only rises, so a solve resumes after a new
constraint, and can stop as soon as that value passes a limit.

With ``w = Σ u_i x_i`` for the signed multipliers ``u = sign·α``, raising the entering u by t and
lowering the active ones by t times its row's mix (see `basis`) moves w along the remainder, which
changes no active g. With a free bias the mix keeps ``Σ unit·u`` at 0.

Nothing here is trusted: `certificate` recomputes the value from α.
"""

import math
from typing import NamedTuple

import numpy as np

from rampsvm.numerics.arrays import Floats, Ints
from rampsvm.numerics.jit import Record, inlined, vectorised
from rampsvm.numerics.simd import (
    DOUBLES,
    find_peak,
    if_above,
    larger,
    load,
    spread,
    store,
    track_peak,
)
from rampsvm.numerics.vectors import block_add, block_dot, fill
from rampsvm.solvers import effort
from rampsvm.solvers.active_set.basis import (
    EMPTY,
    Basis,
    append,
    free_slot,
    new_basis,
    origin_row,
    project,
    project_again,
    refresh,
    remove,
    would_anchor,
)
from rampsvm.solvers.active_set.constraints import (
    Constraints,
    PaddedRows,
    fix_alpha,
    most_violated,
    new_constraints,
    score_of,
    stretch,
    write_constraint,
)
from rampsvm.solvers.effort import work_of

_TOLERANCE = 1e-10  # of a margin: a tenth of the smallest gap
_LOOSE_TOLERANCE = 5e-8  # above the rounding that can make a solve cycle
_ROUGH_TOLERANCE = 0.6  # a core needs a high value, not the exact one
_NOISE = 1e-11  # a smaller mix is rounding, and must not block a step


class SolverState(Record):
    height: int  # so many constraints count
    b: float
    value: float
    walled: bool  # whether a kept row must stay above its kink
    tolerance: float
    work: float


class ActiveSet(NamedTuple):
    w: Floats
    """Padded with zeros."""
    position: Ints
    """For each slot of the basis, its constraint."""
    signed: Floats
    """Its u."""
    low: Floats
    high: Floats
    """The range within which that u keeps its g."""
    basis: Basis
    constraints: Constraints
    state: SolverState
    combination: Floats
    """Where `certificate` sums the rows."""


def new_active_set(rows: PaddedRows, walled: bool) -> ActiveSet:
    basis = new_basis(len(rows.columns), bool(rows.facts.free_bias), rows.units)
    state = SolverState.zeros()
    state.walled, state.tolerance = walled, _TOLERANCE
    position, (signed, low, high) = np.zeros_like(basis.row), np.zeros((3, len(basis.row)))
    w, combination = np.zeros((2, rows.X.shape[1]))
    return ActiveSet(
        w, position, signed, low, high, basis, new_constraints(rows), state, combination
    )


@vectorised
def clear(qp: ActiveSet) -> None:
    fill(qp.w, 0.0, len(qp.w))
    qp.state.height = qp.basis.state.slots = qp.basis.state.count = qp.basis.state.age = 0
    qp.state.b = qp.state.value = qp.basis.state.norm = 0.0
    qp.basis.state.anchor = EMPTY


@inlined
def keep(qp: ActiveSet, rows: PaddedRows, row: int) -> None:
    """Require a margin of 1."""
    push(qp, rows, row, rows.y[row], rows.targets[row], rows.slopes[row])


@inlined
def give_up(qp: ActiveSet, rows: PaddedRows, row: int) -> None:
    """Require a margin no higher than the kink. The caller accounts for the row's price."""
    push(qp, rows, row, -rows.y[row], -rows.kinks[row], math.inf)


@vectorised
def push(
    qp: ActiveSet, rows: PaddedRows, row: int, sign: float, target: float, slope: float
) -> None:
    p = qp.state.height
    has_wall = qp.state.walled and rows.prices[row] < math.inf
    qp.constraints.wall[p] = rows.kinks[row] if has_wall else -math.inf
    write_constraint(qp.constraints, p, rows, row, sign, target, slope)
    qp.state.height = p + 1


@vectorised
def optimise(qp: ActiveSet, rows: PaddedRows, limit: float) -> None:
    """Raise ``state.value`` to the optimum, or until it reaches a finite limit."""
    _pivot(qp, rows, limit, qp.state.tolerance, False)
    if qp.state.value < limit:
        refresh(qp.basis, rows.X)


@inlined
def optimise_roughly(qp: ActiveSet, rows: PaddedRows, limit: float) -> None:
    """As `optimise`, for a short run from a snapshot.

    Of the older constraints it meets only those far out of range, which raise the value most.
    """
    _pivot(qp, rows, limit, _ROUGH_TOLERANCE, True)


@vectorised
def optimise_afresh(qp: ActiveSet, rows: PaddedRows, limit: float) -> None:
    """Start again from α = 0 with a looser tolerance, after rounding has misled a solve."""
    height = qp.state.height
    clear(qp)
    for p in range(height):
        fix_alpha(qp.constraints, p, 0.0)
    qp.state.height, qp.state.tolerance = height, _LOOSE_TOLERANCE
    optimise(qp, rows, limit)
    qp.state.tolerance = _TOLERANCE


@inlined
def _pivot(qp: ActiveSet, rows: PaddedRows, limit: float, tolerance: float, rough: bool) -> None:
    constraints, state = qp.constraints, qp.state
    entering = state.height - 1  # the newest constraint is the likeliest, which spares a search
    # A solve that cycles on degenerate data is cut short. Its multipliers are still feasible.
    for _ in range(50 + 20 * state.height):
        if entering < 0 or state.value >= limit:
            break
        score = score_of(rows, constraints.row[entering], qp.w, state.b)
        violation = max(constraints.least[entering] - score, score - constraints.most[entering])
        if violation > state.tolerance / 2:
            _enter(qp, rows, entering, constraints.sign[entering] * score, limit, rough)
        entering = most_violated(constraints, state.height, qp.w, state.b, tolerance)
        state.work += work_of(effort.PRICING, state.height, state.height * len(constraints.columns))
    for slot in range(qp.basis.state.slots):
        if qp.basis.row[slot] != EMPTY:
            constraints.alpha[qp.position[slot]] = abs(qp.signed[slot])


@inlined
def _enter(qp: ActiveSet, rows: PaddedRows, p: int, g: float, limit: float, rough: bool) -> None:
    """Move the α of constraint p until it is met or at the end of its range."""
    constraints, basis, state = qp.constraints, qp.basis, qp.state
    target, low, high = stretch(constraints, p, g)
    up = 1.0 if g < target else -1.0
    alpha, end, direction = constraints.alpha[p], high if up > 0 else low, up * constraints.sign[p]
    missing, curvature, is_projected = up * (target - g), 0.0, False
    while not would_anchor(basis, constraints.row[p]):
        if not is_projected:
            curvature = project(basis, rows.X, constraints.row[p])
        state.work += work_of(effort.PIVOT, 0, basis.state.slots * len(qp.w))
        to_level, to_end = missing / curvature if curvature > 0 else math.inf, up * (end - alpha)
        to_block, blocker = _ratio_test(qp, direction)
        length = min(to_level, to_end, to_block)
        if length * missing > 2.002 * (limit - state.value) or length == math.inf:
            # Half of length × missing is gained at least, so this shorter step passes the limit.
            length = 2.002 * (limit - state.value) / missing if missing > 0 else 0.0
        _step(qp, rows, direction * length, curvature)
        alpha = end if length == to_end else min(max(alpha + up * length, low), high)
        state.value += length * (missing - length * curvature / 2)
        missing -= length * curvature
        if length == to_level and length != to_end:
            break
        if length == to_end or length != to_block or state.value >= limit:
            fix_alpha(constraints, p, alpha)
            return
        squared_normal = _release(qp, rows, blocker, direction, rough)
        is_projected = rough and basis.state.is_accurate
        if is_projected:
            curvature = project_again(basis, blocker, curvature, squared_normal)
    else:
        state.b += direction * missing  # no active constraint holds b, so it alone meets this one
    _activate(qp, p, alpha, low, high, curvature)


@inlined
def _ratio_test(qp: ActiveSet, direction: float) -> tuple[float, int]:
    """The step at which the first active u leaves its range, and that one's slot."""
    zero, never = spread(0.0), spread(-math.inf)
    peaks, starts = never, zero
    for start in range(0, qp.basis.state.slots, DOUBLES):
        fall, signed = spread(direction) * load(qp.basis.mix, start), load(qp.signed, start)
        used = if_above(fall, zero, load(qp.low, start) - signed, signed - load(qp.high, start))
        speed = larger(fall, zero - fall)
        minus_lengths = if_above(speed, spread(_NOISE), used / speed, never)
        peaks, starts = track_peak(peaks, starts, minus_lengths, spread(float(start)))
    peak, slot = find_peak(peaks, starts)
    return -peak, slot


@inlined
def _step(qp: ActiveSet, rows: PaddedRows, change: float, curvature: float) -> None:
    """Follow a change of the entering u with the active ones, w and b."""
    basis = qp.basis
    for start in range(0, basis.state.slots, DOUBLES):
        moved = load(qp.signed, start) - spread(change) * load(basis.mix, start)
        moved, high = larger(moved, load(qp.low, start)), load(qp.high, start)
        store(qp.signed, start, if_above(moved, high, high, moved))
    if curvature > 0:
        block_add(qp.w, change, basis.remainder)
        qp.state.b -= change * block_dot(basis.remainder, rows.X[origin_row(basis)])


@inlined
def _activate(qp: ActiveSet, p: int, alpha: float, low: float, high: float, length: float) -> None:
    constraints, slot = qp.constraints, free_slot(qp.basis)
    append(qp.basis, slot, constraints.row[p], length)
    qp.position[slot], qp.signed[slot] = p, constraints.sign[p] * alpha
    qp.low[slot], qp.high[slot] = (low, high) if constraints.sign[p] > 0 else (-high, -low)
    constraints.least[p], constraints.most[p] = -math.inf, math.inf


@inlined
def _release(qp: ActiveSet, rows: PaddedRows, slot: int, direction: float, rough: bool) -> float:
    """Fix an active u at the end of its range."""
    end = qp.low[slot] if direction * qp.basis.mix[slot] > 0 else qp.high[slot]
    fix_alpha(qp.constraints, qp.position[slot], abs(end))
    return remove(qp.basis, rows.X, slot, rough)
