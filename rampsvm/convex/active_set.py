"""A dual active-set solver for small SVMs that gain one row at a time.

It minimises ``½‖w‖²`` plus the cost of a stack of *demands*. A demand on row i asks that
``g = sign·(w·x_i + b)`` reach a `level`. Each unit of shortfall costs its `slope`, which may be
infinite, and g may not fall below the `wall`. Its multiplier α ≥ 0 is optimal when

    α = 0: g ≥ level       0 < α < slope: g = level
    α = slope: wall ≤ g ≤ level       α > slope: g = wall.

The method is Goldfarb and Idnani's (Math. Programming 27, 1983), with bounded multipliers. The
*active* demands hold their g fixed while a violated one moves its α. The dual value only rises, so
a solve resumes after a new demand, and can stop as soon as that value passes a limit.

A free bias is eliminated: the first active demand, the *anchor*, determines b, and the factor holds
the other active rows minus the anchor's. Without a bias it holds the active rows themselves.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from rampsvm.arrays import Floats, Ints, squared_norms
from rampsvm.convex.factor import (
    Factor,
    add_multiple,
    append,
    copy,
    dot,
    fill,
    new_factor,
    project,
    remove,
    subtract_first,
)
from rampsvm.jit import compiled, inlined, record, vectorised
from rampsvm.lanes import index_of, key
from rampsvm.presolve import Reduced, kernel_remainder

_TOLERANCE = 1e-10
_LOOSE_TOLERANCE = 5e-8
_NOISE = 1e-11


class Rows(NamedTuple):
    """The reduced problem, as compiled code reads it."""

    X: Floats
    columns: Floats
    """X transposed, so that the margins of all rows vectorise."""
    y: Floats
    slopes: Floats
    """What a unit of shortfall costs a row that is kept: C_i, or ∞ under the step loss."""
    prices: Floats
    """What giving the row up costs: ∞ if it is trusted."""
    norms: Floats
    facts: Any


class Demands(NamedTuple):
    """A stack, of which the first ``state.height`` entries count."""

    row: Ints
    sign: Floats
    level: Floats
    slope: Floats
    wall: Floats
    alpha: Floats
    columns: Floats
    """The demands' features, one column each."""
    violation: Floats
    position: Ints
    """Where each row last stood in the stack."""


class ActiveSet(NamedTuple):
    w: Floats
    active: Ints
    """Positions in the stack, the anchor first."""
    low: Floats
    high: Floats
    """The range within which each active α keeps its g."""
    sums: Floats
    factor: Factor
    demands: Demands
    state: Any


def rows_of(reduced: Reduced) -> Rows:
    loss, X = reduced.problem.loss, reduced.X
    norms = np.sqrt(squared_norms(X))
    facts = record(kink=float, anchors=int, radius=float, rounding=float, remainder=float)
    facts.kink, facts.anchors, facts.radius = loss.kink, reduced.free_bias, norms.max()
    facts.rounding, facts.remainder = reduced.rounding, kernel_remainder(reduced.problem)
    slopes = np.where(reduced.trusted | (loss.name == "ramp"), reduced.costs, np.inf)
    prices = np.where(reduced.trusted, np.inf, loss.height * reduced.costs)
    columns = np.ascontiguousarray(X.T)
    return Rows(X, columns, reduced.y, slopes, prices, norms, facts)


def new_active_set(rows: Rows, wall: float) -> ActiveSet:
    n, d = rows.X.shape
    rank = min(n, d)
    demands = Demands(
        np.zeros(n, dtype=np.int64),
        np.zeros(n),
        np.zeros(n),
        np.zeros(n),
        np.zeros(n),
        np.zeros(n),
        np.zeros((d, n)),
        np.zeros(n),
        np.zeros(n, dtype=np.int64),
    )
    state = record(height=int, active=int, b=float, value=float, wall=float, work=float)
    state.wall = wall
    active, low, high = np.zeros(rank + 1, dtype=np.int64), np.zeros(rank + 1), np.zeros(rank + 1)
    return ActiveSet(
        np.zeros(d), active, low, high, np.zeros(d), new_factor(rank, d), demands, state
    )


@compiled
def clear(qp: ActiveSet) -> None:
    fill(qp.w, 0.0, len(qp.w))
    qp.state.height = qp.state.active = 0
    qp.state.b = qp.state.value = 0.0


@compiled
def has_demand(qp: ActiveSet, row: int) -> bool:
    position = qp.demands.position[row]
    return position < qp.state.height and qp.demands.row[position] == row


@compiled
def keep(qp: ActiveSet, rows: Rows, row: int) -> None:
    """Demand a margin of 1."""
    _push(qp, rows, row, rows.y[row], 1.0, rows.slopes[row])


@compiled
def give_up(qp: ActiveSet, rows: Rows, row: int) -> None:
    """Demand a margin no higher than the kink. The caller accounts for the row's price."""
    _push(qp, rows, row, -rows.y[row], -rows.facts.kink, math.inf)


@compiled
def _push(qp: ActiveSet, rows: Rows, row: int, sign: float, level: float, slope: float) -> None:
    demands, p = qp.demands, qp.state.height
    demands.row[p], demands.position[row] = row, p
    demands.sign[p], demands.level[p], demands.slope[p], demands.alpha[p] = sign, level, slope, 0.0
    demands.wall[p] = qp.state.wall if rows.prices[row] < math.inf else -math.inf
    for j in range(len(qp.w)):
        demands.columns[j, p] = rows.X[row, j]
    qp.state.height = p + 1


@vectorised
def fill_scores(scores: Floats, columns: Floats, w: Floats, b: float, count: int) -> None:
    fill(scores, b, count)
    whole = len(w) - len(w) % 4
    for j in range(0, whole, 4):  # four columns a pass, to load and store the scores less often
        c0, c1, c2, c3 = columns[j], columns[j + 1], columns[j + 2], columns[j + 3]
        w0, w1, w2, w3 = w[j], w[j + 1], w[j + 2], w[j + 3]
        for i in range(count):
            scores[i] += w0 * c0[i] + w1 * c1[i] + w2 * c2[i] + w3 * c3[i]
    for j in range(whole, len(w)):
        add_multiple(scores, w[j], columns[j], count)


@vectorised
def fill_margins(margins: Floats, rows: Rows, w: Floats, b: float) -> None:
    fill_scores(margins, rows.columns, w, b, len(margins))
    for i in range(len(margins)):
        margins[i] *= rows.y[i]


@vectorised
def optimise(qp: ActiveSet, rows: Rows, limit: float) -> None:
    """Raise ``state.value`` to the optimum, or until it reaches a finite limit."""
    _pivot(qp, rows, limit, _TOLERANCE)


@vectorised
def optimise_afresh(qp: ActiveSet, rows: Rows, limit: float) -> None:
    """Start again from α = 0 with a looser tolerance, after rounding has misled a solve."""
    height = qp.state.height
    clear(qp)
    fill(qp.demands.alpha, 0.0, height)
    qp.state.height = height
    _pivot(qp, rows, limit, _LOOSE_TOLERANCE)


@vectorised
def _pivot(qp: ActiveSet, rows: Rows, limit: float, tolerance: float) -> None:
    # A solve that cycles on degenerate data is cut short. Its multipliers are still feasible.
    for _ in range(50 + 20 * qp.state.height):
        entering = _most_violated(qp, tolerance)
        if entering < 0 or qp.state.value >= limit:
            return
        _enter(qp, rows, entering, limit)


@inlined
def _most_violated(qp: ActiveSet, tolerance: float) -> int:
    demands, size = qp.demands, qp.state.height
    violation = demands.violation
    fill_scores(violation, demands.columns, qp.w, qp.state.b, size)
    for p in range(size):
        g, alpha, slope = demands.sign[p] * violation[p], demands.alpha[p], demands.slope[p]
        level, wall = demands.level[p], demands.wall[p]
        least = level if alpha < slope else wall
        most = math.inf if alpha == 0 else level if alpha <= slope else wall
        violation[p] = max(least - g, g - most)
    for slot in range(qp.state.active):
        violation[qp.active[slot]] = 0.0
    best = key(0.0, 0)
    for p in range(size):
        best = max(best, key(violation[p], p))
    worst = index_of(best) if size and violation[index_of(best)] > tolerance else -1
    qp.state.work += 60 + size * (1.5 + 0.12 * len(qp.w))
    return worst


@inlined
def _enter(qp: ActiveSet, rows: Rows, p: int, limit: float) -> None:
    """Move the α of demand p until it is met or at the end of its range."""
    demands, state, d = qp.demands, qp.state, len(qp.w)
    x, sign = rows.X[demands.row[p]], demands.sign[p]
    g = sign * (dot(x, qp.w, d) + state.b)
    level, low, high = _stretch(qp, p, g)
    up = 1.0 if g < level else -1.0
    missing = up * (level - g)
    while state.active >= rows.facts.anchors:
        curvature = _find_direction(qp, rows, x)
        to_level = missing / curvature if curvature > 0 else math.inf
        to_end = high - demands.alpha[p] if up > 0 else demands.alpha[p] - low
        to_block, blocker = _ratio_test(qp, rows, up * sign)
        length = min(to_level, to_end, to_block)
        if length * missing > 2.002 * (limit - state.value) or length == math.inf:
            # Half of length × missing is gained at least, so this shorter step passes the limit.
            length = 2.002 * (limit - state.value) / missing if missing > 0 else 0.0
        _step(qp, rows, up * sign * length, curvature)
        demands.alpha[p] = min(max(demands.alpha[p] + up * length, low), high)
        state.value += length * (missing - length * curvature / 2)
        missing -= length * curvature
        if length == to_end:
            demands.alpha[p] = high if up > 0 else low
            return
        if length == to_level:
            append(qp.factor, state.active - rows.facts.anchors, curvature)
            _activate(qp, p, low, high)
            return
        if length != to_block or state.value >= limit:
            return
        _release(qp, rows, blocker, up * sign)
    state.b += up * sign * missing  # with no anchor, b alone meets the demand
    _activate(qp, p, low, high)


@inlined
def _stretch(qp: ActiveSet, p: int, g: float) -> tuple[float, float, float]:
    """The value that demand p's g must move to, and the range of α that holds it there."""
    alpha, slope, level = qp.demands.alpha[p], qp.demands.slope[p], qp.demands.level[p]
    if alpha < slope or (alpha == slope and g > level):
        return level, 0.0, slope
    return qp.demands.wall[p], slope, math.inf


@inlined
def _find_direction(qp: ActiveSet, rows: Rows, x: Floats) -> float:
    """Project the entering row off the active ones. Returns the dual's curvature along it."""
    d, k = len(x), qp.state.active - rows.facts.anchors
    copy(qp.factor.remainder, x, d)
    if rows.facts.anchors:
        add_multiple(qp.factor.remainder, -1.0, rows.X[qp.demands.row[qp.active[0]]], d)
    qp.state.work += 120 + k * (25 + 0.5 * d)
    return project(qp.factor, k)


@inlined
def _rate(qp: ActiveSet, rows: Rows, slot: int) -> float:
    """How fast an active α changes with the entering row's signed multiplier."""
    mix, anchors = qp.factor.mix, rows.facts.anchors
    if slot >= anchors:
        share = mix[slot - anchors]
    else:
        share = 1.0  # the anchor takes what keeps the signed multipliers' sum at 0
        for j in range(qp.state.active - 1):
            share -= mix[j]
    return -share * qp.demands.sign[qp.active[slot]]


@inlined
def _ratio_test(qp: ActiveSet, rows: Rows, way: float) -> tuple[float, int]:
    """The step at which the first active α leaves its range, and that one's slot."""
    shortest, blocker = math.inf, -1
    for slot in range(qp.state.active):
        rate = way * _rate(qp, rows, slot)
        if abs(rate) > _NOISE:
            end = qp.high[slot] if rate > 0 else qp.low[slot]
            length = (end - qp.demands.alpha[qp.active[slot]]) / rate
            if length < shortest:
                shortest, blocker = length, slot
    return shortest, blocker


@inlined
def _step(qp: ActiveSet, rows: Rows, change: float, curvature: float) -> None:
    """Follow a change of the entering row's signed multiplier with the active ones, w and b."""
    alpha, d = qp.demands.alpha, len(qp.w)
    for slot in range(qp.state.active):
        p = qp.active[slot]
        moved = alpha[p] + change * _rate(qp, rows, slot)
        alpha[p] = min(max(moved, qp.low[slot]), qp.high[slot])
    if curvature > 0:
        add_multiple(qp.w, change, qp.factor.remainder, d)
        if rows.facts.anchors:
            anchor = rows.X[qp.demands.row[qp.active[0]]]
            qp.state.b -= change * dot(qp.factor.remainder, anchor, d)


@inlined
def _activate(qp: ActiveSet, p: int, low: float, high: float) -> None:
    slot = qp.state.active
    qp.active[slot], qp.low[slot], qp.high[slot] = p, low, high
    qp.state.active = slot + 1


@inlined
def _release(qp: ActiveSet, rows: Rows, slot: int, way: float) -> None:
    """Fix an active α at the end of its range. If it is the anchor's, the next takes over."""
    rising = way * _rate(qp, rows, slot) > 0
    qp.demands.alpha[qp.active[slot]] = qp.high[slot] if rising else qp.low[slot]
    anchors = rows.facts.anchors
    k = qp.state.active - anchors
    if slot < anchors:
        subtract_first(qp.factor, k)
    remove(qp.factor, k, max(slot - anchors, 0))
    qp.state.active -= 1
    for later in range(slot, qp.state.active):
        qp.active[later] = qp.active[later + 1]
        qp.low[later], qp.high[later] = qp.low[later + 1], qp.high[later + 1]


@compiled
def certified_value(qp: ActiveSet, rows: Rows) -> float:
    """A lower bound on the cost of the demands, recomputed from the multipliers alone.

    For α ≥ 0 a demand costs at least ``gain(α) − α·g``. Summing, with ``G = Σ α·sign·x`` and
    ``s = Σ α·sign``, the cost is at least ``Σ gain + ½‖w‖² − G·w − s·b``. Some optimum has
    ``|b| ≤ 1 + radius·‖w‖``, so that is at least ``Σ gain − |s| − ½(‖G‖ + radius·|s|)²``.
    Rounding is added to ``|s|`` and ``‖G‖``, and taken from the gains.
    """
    demands, facts, G = qp.demands, rows.facts, qp.sums
    fill(G, 0.0, len(G))
    gain = gain_size = s = total = squares = reach = 0.0
    for p in range(qp.state.height):
        alpha = demands.alpha[p]
        if alpha > 0:
            row, soft = demands.row[p], min(alpha, demands.slope[p])
            hard = (alpha - soft) * demands.wall[p] if alpha > soft else 0.0
            gain += soft * demands.level[p] + hard
            gain_size += abs(soft * demands.level[p]) + abs(hard)
            s += alpha * demands.sign[p]
            total += alpha
            squares += alpha * alpha
            reach += alpha * rows.norms[row]
            for j in range(len(G)):
                G[j] += alpha * demands.sign[p] * rows.X[row, j]
        elif alpha != 0:
            return 0.0  # not a number
    s = (abs(s) + facts.rounding * total) * facts.anchors
    norm = math.sqrt(dot(G, G, len(G))) + facts.rounding * reach + facts.radius * s
    quadratic = (norm * norm + facts.remainder * squares) / 2 * (1 + facts.rounding)
    qp.state.work += 40 + qp.state.height + 2 * len(G) * qp.state.active
    value = gain - facts.rounding * gain_size - s - quadratic
    return value if value > 0 else 0.0
