"""Chooses the row that the sample search branches on.

Keeping the row should hurt the models that the cores could not rule out. So a row scores by its
violation, its activity, the smallness of its core, and the prices that its fate settles. The best
few are then tried.
"""

import math

import numpy as np

from rampsvm.core.loss import MET
from rampsvm.numerics.arrays import Floats, median
from rampsvm.numerics.jit import compiled, vectorised
from rampsvm.solvers import effort
from rampsvm.solvers.active_set.constraints import PaddedRows
from rampsvm.solvers.active_set.snapshots import Snapshots, restore
from rampsvm.solvers.active_set.solver import ActiveSet, keep, optimise
from rampsvm.solvers.effort import work_of
from rampsvm.solvers.search.sample.cores import Cores
from rampsvm.solvers.search.sample.ledger import skip_paid_rows

_PER_ACTIVITY = 20.0  # activities are mostly small, so they are magnified
_PER_CORE_SHARE = 4.0  # deciding a row of a small core changes the packing most
_RISE_POWER = 0.3  # below 1, as the rise is only a part of the child's bound
_PRICE_POWER = 0.7  # below 1, so that price does not outweigh violation
_NEAR = 0.2  # of the median distance
_TYPICAL_ROWS = 20  # whose distances to all others give the median
_PAIRED_ROWS = 1_000  # all their distances take 8 MB


def price_weights(rows: PaddedRows, cores: Cores) -> Floats:
    """Each row's weight by its price, and by those of near rows, which will share its fate."""
    prices = np.where(np.isfinite(rows.prices), cores.ledger.prices / cores.state.unit, 1.0)
    if len(prices) <= _PAIRED_ROWS:
        squares = (-2 * rows.columns.T) @ rows.columns
        squares += rows.norms[:, None] ** 2
        squares += rows.norms**2
        typical = median(squares[:: 1 + len(squares) // _TYPICAL_ROWS].ravel())
        is_near = (squares < _NEAR**2 * typical) & (rows.y[:, None] == rows.y)
        prices = np.maximum(is_near @ prices, prices)
    return np.clip(prices, 1e-9, 1e9) ** _PRICE_POWER


@vectorised
def weigh_rows(
    qp: ActiveSet, cores: Cores, margins: Floats, priorities: Floats, weights: Floats
) -> None:
    """What each row's violation is worth; 0 if the row is decided."""
    for i in range(len(weights)):
        weights[i] = priorities[i] * (1 + _PER_ACTIVITY * cores.chooser.activity[i])
    for k in range(cores.state.count):
        first, end = cores.first[k], cores.first[k + 1]
        for member in range(first, end):
            weights[cores.members[member]] *= 1 + _PER_CORE_SHARE / (end - first)
    for p in range(qp.state.height):
        weights[qp.constraints.row[p]] = 0.0
    skip_paid_rows(cores.ledger, margins, weights)


@compiled
def best_row(margins: Floats, weights: Floats) -> int:
    """The row with the highest weighted violation, or −1 if none is violated."""
    row, best = -1, 0.0
    for i in range(len(margins)):
        score = (MET - margins[i]) * weights[i]
        if score > best:
            row, best = i, score
    return row


@compiled
def strong_branch(
    qp: ActiveSet,
    rows: PaddedRows,
    saved: Snapshots,
    slot: int,
    margins: Floats,
    weights: Floats,
    tries: int,
    room: float,
) -> int:
    """Of the best few rows, the one that costs most to keep, for its weight."""
    chosen, highest, convex = -1, -math.inf, qp.state.value
    for _ in range(tries):
        row = best_row(margins, weights)
        if row < 0:
            break
        keep(qp, rows, row)
        optimise(qp, rows, room)
        value = qp.state.value
        restore(qp, saved, slot)
        qp.state.work += work_of(effort.BRANCHING, len(margins), 0)
        if value >= room:
            return row
        score = weights[row] * max(value - convex, 0.0) ** _RISE_POWER
        if chosen < 0 or score > highest:
            chosen, highest = row, score
        weights[row] = 0.0
    return chosen
