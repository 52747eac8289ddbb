"""Closes a node of the sample search with cores of undecided rows, level by level.

Let g be what a model pays for ``‖w‖`` and for the node's kept rows, and the *room* be the cut-off
less what its `ledger` has paid. The node is closed if the undecided rows cost every model
``room − g`` or more. As in `certificate`, only models with a bounded b count.

**A core** is a few undecided rows that cannot all be met while g is low. It buys the same *price* p
from each of them, and with it the share ``p / P_i`` of that row's loss. No row sells more than its
P_i, so the cores' losses add up. Require the core's rows on top of the node's, and let the solver's
multipliers prove the *value* D. Let α be the largest on the core's rows, up to its slope, and ξ be
their shortfalls. Then either one of them is given up, or ``g + α Σξ ≥ D``. With the *width*
``W = cap·α``, the core therefore costs at least

    p · min(1, (D − g) / W).

Under the step loss W is 0, and the core costs p wherever g < D. Any α will do, so the rows are
required with a slope far above their own C, which makes for much smaller cores.

**A level** is a value of g below which every model costs the cut-off or more. It rises from a to c
with cores whose prices sum to ``room − a``, up to rounding, and which each have

    D ≥ a + W    and    D ≥ c + W (room − c) / (room − a).

These say that they cost enough at g = a and just below g = c, and their bound is concave in
between. Low levels take many small cores, and high levels a few large ones. Since g only grows as
rows are kept, a node's children start from its level. The search counts each cut-off in its closed
bound, so a level holds for the rest of its tree, and for no other.
"""

import math
from typing import NamedTuple

import numpy as np

from rampsvm.numerics.arrays import Floats, Ints, median
from rampsvm.numerics.jit import Record, compiled, inlined
from rampsvm.numerics.vectors import copy
from rampsvm.solvers import effort
from rampsvm.solvers.active_set.certificate import certified_value
from rampsvm.solvers.active_set.constraints import PaddedRows
from rampsvm.solvers.active_set.snapshots import Snapshots, restore
from rampsvm.solvers.active_set.solver import ActiveSet, optimise, optimise_roughly, push
from rampsvm.solvers.effort import work_of
from rampsvm.solvers.search.journal import (
    CORE,
    STEP,
    Journal,
    has_room,
    is_kept,
    note,
    note_multipliers,
)
from rampsvm.solvers.search.sample.activity import Chooser, new_chooser, next_row, set_on_offer
from rampsvm.solvers.search.sample.ledger import Ledger

_NODE_WORK = 3e7  # with very many rows, a node must end before all its cores are found
_EASY_STEPS = 3  # levels in a row, after which the node is likely to close
_FORESIGHT = 0.7  # of a price for each core: nearly the one level that it must outlast
_MOST_LEVELS = 100  # with tiny prices, a level for each would never end
_MEMBERS_PER_ROW = 4  # a row is on offer with a quarter of its price unsold
_WORTH_SELLING = 0.25  # of a row's price


class CoreState(Record):
    count: int
    unit: float  # a typical price
    level: float
    top: float  # where the present step raises the level to
    room: float
    slack: float  # what rounding may cost
    convex: float  # the node's least g
    until: float  # the work at which to give up


class Cores(NamedTuple):
    price: Floats
    value: Floats
    width: Floats
    name: Floats
    """In the journal."""
    first: Ints
    """Core k's rows are ``members[first[k]:first[k + 1]]``."""
    members: Ints
    unsold: Floats
    """What is left of each row's price."""
    ledger: Ledger
    chooser: Chooser
    journal: Journal
    state: CoreState


def new_cores(rows: PaddedRows, ledger: Ledger, journal: Journal) -> Cores:
    n, prices = len(rows.y), ledger.prices[np.isfinite(ledger.prices) & (ledger.prices > 0)]
    state = CoreState.zeros()
    state.unit = median(prices) if prices.size else 1.0
    price, value, width, name, unsold = np.zeros((5, n))
    first, members = np.zeros(n + 1, np.int64), np.zeros((_MEMBERS_PER_ROW + 1) * n, np.int64)
    return Cores(
        price, value, width, name, first, members, unsold, ledger, new_chooser(rows), journal, state
    )


@compiled
def raise_level(qp: ActiveSet, rows: PaddedRows, saved: Snapshots, slot: int, cores: Cores) -> bool:
    """Raise the level of the node saved in `slot`. Returns whether it reaches the room.

    If not, the solver is left at the last model that it tried.
    """
    state, height = cores.state, qp.state.height
    step, steps = max(state.unit, state.room / _MOST_LEVELS), 0
    state.count, state.convex, state.until = 0, qp.state.value, qp.state.work + _NODE_WORK
    _take_stock(qp, rows, cores, height)
    while state.level + state.slack < state.room:
        # Levels lie whole prices below the room, so that each needs one core fewer than the last.
        needed = state.room - state.level - state.slack
        state.top = state.room - (math.ceil(needed / step) - 1) * step
        state.top = state.top if state.top > state.level else min(state.level + step, state.room)
        if _drop_weak_cores(cores):
            _take_stock(qp, rows, cores, height)
        # After a few steps in a row the node is likely to close, so cores are built to last.
        foresight = _FORESIGHT * state.unit if steps >= _EASY_STEPS else 0.0
        if _buy(qp, rows, saved, slot, cores, needed, foresight) and _note_step(cores):
            state.level, steps = state.top, steps + 1
        elif foresight > 0 and qp.state.work < state.until:
            state.count = steps = 0
            _take_stock(qp, rows, cores, height)
        else:
            return False
    return True


@compiled
def _buy(
    qp: ActiveSet,
    rows: PaddedRows,
    saved: Snapshots,
    slot: int,
    cores: Cores,
    needed: float,
    foresight: float,
) -> bool:
    """Add cores until their prices sum to `needed`. Each aims `foresight` higher than the last."""
    state, bought = cores.state, 0.0
    for k in range(state.count):
        bought += cores.price[k]
    while bought < needed:
        restore(qp, saved, slot)
        height = qp.state.height
        _grow_core(qp, rows, cores, min(foresight * state.count, state.room - state.top))
        if not _record_core(qp, rows, cores, height):
            return False
        bought += cores.price[state.count - 1]
    return True


@compiled
def bound_from_cores(cores: Cores) -> float:
    """A lower bound on g and the undecided rows' loss, over the models above the level.

    A core costs its price unless ``g ≥ D − W``, so each raises the bound that holds without it.
    """
    bound = cores.state.level
    for k in range(cores.state.count):
        bound = max(bound, min(bound + cores.price[k], cores.value[k] - cores.width[k]))
    return bound


@compiled
def _is_strong(state: CoreState, value: float, width: float) -> bool:
    """Whether a core serves for the step from the level to the top."""
    share = (state.room - state.top) / (state.room - state.level)
    return value >= state.level + width and value >= state.top + share * width


@compiled
def _drop_weak_cores(cores: Cores) -> bool:
    """Returns whether there were any."""
    before, kept, size = cores.state.count, 0, 0
    for k in range(before):
        if _is_strong(cores.state, cores.value[k], cores.width[k]):
            first, end = cores.first[k], cores.first[k + 1]
            cores.price[kept], cores.value[kept] = cores.price[k], cores.value[k]
            cores.width[kept], cores.first[kept] = cores.width[k], size
            cores.name[kept] = cores.name[k]
            for member in range(first, end):
                cores.members[size + member - first] = cores.members[member]
            kept, size = kept + 1, size + end - first
    cores.state.count, cores.first[kept] = kept, size
    return kept < before


@compiled
def _take_stock(qp: ActiveSet, rows: PaddedRows, cores: Cores, height: int) -> None:
    """Work out afresh what the undecided rows have left to sell."""
    n = len(rows.y)
    copy(cores.unsold, cores.ledger.prices, n)
    for p in range(height):
        cores.unsold[qp.constraints.row[p]] = 0.0
    for k in range(cores.state.count):
        for member in range(cores.first[k], cores.first[k + 1]):
            cores.unsold[cores.members[member]] -= cores.price[k]
    for row in range(n):
        _offer_if_unsold(cores, row)
    qp.state.work += work_of(effort.STOCKTAKING, n, 0)


@inlined
def _offer_if_unsold(cores: Cores, row: int) -> None:
    set_on_offer(cores.chooser, row, cores.unsold[row] > _WORTH_SELLING * cores.ledger.prices[row])


@inlined
def _grow_core(qp: ActiveSet, rows: PaddedRows, cores: Cores, ahead: float) -> None:
    """Require violated rows until they are a strong core with `ahead` to spare, or none is left.

    Each solve runs on beyond the top, so that the core may serve at higher levels too.
    """
    state, height, cap = cores.state, qp.state.height, 1 - rows.facts.kink
    most_width = 2 * state.unit + max(state.top + ahead - state.convex, 0.0)
    slope, limit = most_width / cap, 1.01 * state.room + (most_width if cap > 0 else 0.0)
    is_exact = False
    while qp.state.work < state.until:
        row = next_row(cores.chooser, qp, rows, qp.state.height == height)
        if row >= 0:
            set_on_offer(cores.chooser, row, False)
            push(qp, rows, row, rows.y[row], rows.targets[row], slope)
            optimise_roughly(qp, rows, limit)
        elif is_exact:
            return
        else:
            optimise(qp, rows, limit)
        is_exact, value = row < 0, qp.state.value * (1 - 1e-9) - ahead
        if value >= state.top and _is_strong(state, value, _width(qp, rows, height)):
            return


@compiled
def _width(qp: ActiveSet, rows: PaddedRows, height: int) -> float:
    """What an α has beyond its slope is the wall's, which holds unless the row is given up."""
    largest = 0.0
    for p in range(height, qp.state.height):
        largest = max(largest, min(qp.constraints.alpha[p], qp.constraints.slope[p]))
    return (1 - rows.facts.kink) * largest * (1 + 1e-12)


@compiled
def _record_core(qp: ActiveSet, rows: PaddedRows, cores: Cores, height: int) -> bool:
    """Make a core of the rows above `height` that carry a multiplier, if it is proved strong."""
    k, value, width = cores.state.count, certified_value(qp, rows), _width(qp, rows, height)
    first = end = cores.first[k]
    is_full = k == len(cores.price) or first > _MEMBERS_PER_ROW * len(rows.y)
    if is_full or not has_room(cores.journal) or not _is_strong(cores.state, value, width):
        return False
    price = math.inf
    for p in range(height, qp.state.height):
        if qp.constraints.alpha[p] > 0:
            cores.members[end], end = qp.constraints.row[p], end + 1
            price = min(price, cores.unsold[qp.constraints.row[p]])
    if end == first:
        return False
    for member in range(first, end):
        cores.unsold[cores.members[member]] -= price
    for p in range(height, qp.state.height):
        _offer_if_unsold(cores, qp.constraints.row[p])
    cores.price[k], cores.value[k], cores.width[k], cores.first[k + 1] = price, value, width, end
    cores.state.count = k + 1
    journal = cores.journal
    if is_kept(journal):
        cores.name[k] = journal.state.used
        for number in (float(CORE), price, qp.constraints.slope[height]):
            note(journal, number)
        note_multipliers(journal, qp.constraints.row, qp.constraints.alpha, qp.state.height)
    return True


@compiled
def _note_step(cores: Cores) -> bool:
    """False if the journal has no room for it."""
    journal, state = cores.journal, cores.state
    if not (is_kept(journal) and has_room(journal)):
        return not is_kept(journal)
    for number in (float(STEP), state.top, float(state.count)):
        note(journal, number)
    for k in range(state.count):
        note(journal, cores.name[k])
    return True
