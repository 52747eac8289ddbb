"""Bounds for a node of the sample search, from disjoint cores of rows.

Let F be the convex value of the node's decided rows. A *core* is a set of undecided rows whose
convex value, together with the decided rows, is v. If B bounds the objective without the core's
rows, and p is their least price, then ``min(B + p, v)`` bounds it with them: a model either gives
up one of them, or keeps them all. So disjoint cores raise the bound one after another, from F.
"""

import math
from typing import Any, NamedTuple

from rampsvm.arrays import Floats, Ints
from rampsvm.convex.active_set import (
    ActiveSet,
    Rows,
    certified_value,
    fill_margins,
    keep,
    optimise,
    optimise_afresh,
)
from rampsvm.convex.factor import copy, fill
from rampsvm.convex.snapshots import Snapshots, restore
from rampsvm.heuristics.insertion import objective_at
from rampsvm.jit import compiled, inlined
from rampsvm.lanes import NO_KEY, index_of, key
from rampsvm.losses import MET

_NODE_WORK = 3e7  # with very many rows, a node must end before all its cores are found
_OVERSHOOT = 1 + 1e-9  # lets a recomputed value reach the limit that the running one did


class Scratch(NamedTuple):
    margins: Floats
    """Under the node's own model."""
    trial: Floats
    """Under a model with more rows kept."""
    taken: Floats
    """∞ for a row that is decided or in a core, else 0: adding it hides the row."""
    shortlist: Ints
    found: Floats
    """The best point seen."""
    dive: Any


@compiled
def solve_up_to(qp: ActiveSet, rows: Rows, limit: float) -> float:
    """A proved bound on the demands' cost, which need not be tight above the limit."""
    optimise(qp, rows, limit * _OVERSHOOT)
    value = certified_value(qp, rows)
    if value < min(limit, qp.state.value * (1 - 1e-6)) or value < limit <= qp.state.value:
        optimise_afresh(qp, rows, 2 * limit)
        value = max(value, certified_value(qp, rows))
    return value


@compiled
def hide_decided(qp: ActiveSet, taken: Floats) -> None:
    fill(taken, 0.0, len(taken))
    for p in range(qp.state.height):
        taken[qp.demands.row[p]] = math.inf


@inlined
def most_violated(margins: Floats, taken: Floats) -> int:
    """The row with the lowest margin that is not taken, or −1 if all those meet the margin."""
    best = NO_KEY
    for i in range(len(margins)):
        best = max(best, key(MET - margins[i] - taken[i], i))
    row = index_of(best)
    return row if margins[row] + taken[row] < MET else -1


@compiled
def try_model(qp: ActiveSet, rows: Rows, scratch: Scratch, margins: Floats) -> None:
    """Note the solver's model if it beats the best one seen."""
    value = objective_at(qp, rows, margins)
    if value < scratch.dive.wanted:
        scratch.dive.wanted, scratch.dive.improved = value, True
        copy(scratch.found, qp.w, len(qp.w))
        scratch.found[len(qp.w)] = qp.state.b


@compiled
def core_bound(
    qp: ActiveSet,
    rows: Rows,
    saved: Snapshots,
    slot: int,
    scratch: Scratch,
    bound: float,
    room: float,
) -> float:
    """Raise the convex `bound` of the node saved in `slot` by cores, up to `room` at most.

    Leaves the cores' rows taken, and in ``dive.spare`` the room above the bound that they prove.
    """
    first, until = saved.size[slot], qp.state.work + _NODE_WORK
    while bound < room and qp.state.work < until:
        restore(qp, saved, slot)
        target = _grow_core(qp, rows, scratch, bound, room, until)
        price = _take_core(qp, rows, scratch.taken, first)
        raised = (
            max(bound, min(bound + price, certified_value(qp, rows))) if price < math.inf else bound
        )
        if qp.state.value < target or price == math.inf:
            # A last, short core counts for the bound. Its rows may be worth more if fixed.
            scratch.dive.spare = room - (bound if bound + price >= room else raised)
            for p in range(first, qp.state.height if bound + price >= room else first):
                scratch.taken[qp.demands.row[p]] = 0.0
            return raised
        bound = raised
    scratch.dive.spare = room - bound
    return bound


@compiled
def _grow_core(
    qp: ActiveSet, rows: Rows, scratch: Scratch, bound: float, room: float, until: float
) -> float:
    """Keep the most violated rows until the value gains a price. Returns the value aimed at."""
    target = room
    row = most_violated(scratch.margins, scratch.taken)
    while row >= 0 and qp.state.work < until:
        scratch.taken[row] = math.inf
        keep(qp, rows, row)
        target = min(target, bound + rows.prices[row])
        optimise(qp, rows, target * _OVERSHOOT)
        if qp.state.value >= target:
            break
        fill_margins(scratch.trial, rows, qp.w, qp.state.b)
        qp.state.work += 40 + len(scratch.trial) * (1 + 0.12 * len(qp.w))
        row = most_violated(scratch.trial, scratch.taken)
        if row < 0:
            try_model(qp, rows, scratch, scratch.trial)
    return target


@compiled
def _take_core(qp: ActiveSet, rows: Rows, taken: Floats, first: int) -> float:
    """Free the added rows that carry no multiplier. Returns the least price of the others."""
    price = math.inf
    for p in range(first, qp.state.height):
        row = qp.demands.row[p]
        if qp.demands.alpha[p] > 0:
            price = min(price, rows.prices[row])
        else:
            taken[row] = 0.0
    return price
