"""What a node of the sample search has paid already, and what its other rows still cost.

Under the step loss, two rows that are equal but for their label cannot both meet their margins. So
such a *pair* costs every model the lower of its two prices. Until one of the two is given up, that
much counts as paid and is taken off both prices. The bound stays valid: if one row misses its
margin it pays exactly its full price, and if both do they pay more than is counted.
"""

import math
from typing import NamedTuple

import numpy as np

from rampsvm.core.loss import MET
from rampsvm.numerics.arrays import Bools, Floats, Ints
from rampsvm.numerics.jit import compiled
from rampsvm.numerics.vectors import fill
from rampsvm.presolve.reduced import Reduced
from rampsvm.solvers.active_set.constraints import PaddedRows
from rampsvm.solvers.active_set.solver import ActiveSet


class Ledger(NamedTuple):
    prices: Floats
    """What each row would add by being given up."""
    pairs: Ints
    """Of shape (pairs, 2)."""
    is_given_up: Bools
    outliers: Floats
    """The count under each limit on outliers."""


def new_ledger(reduced: Reduced) -> Ledger:
    """That of the root."""
    pairs = reduced.contradictions if reduced.loss.jumps else np.empty((0, 2), np.int64)
    pairs = pairs[~reduced.counts[pairs].any(axis=1)]  # a limit must see which of the two goes
    prices = reduced.prices.copy()
    if len(pairs):
        prices[pairs] -= prices[pairs].min(axis=1, keepdims=True)
    return Ledger(prices, pairs, np.zeros(len(prices), bool), np.zeros(len(reduced.max_outliers)))


@compiled
def settle(ledger: Ledger, qp: ActiveSet, rows: PaddedRows) -> float:
    """What the solver's node has paid. It is infinite if the node exceeds a limit on outliers."""
    pairs = ledger.pairs
    for k in range(len(pairs)):
        ledger.is_given_up[pairs[k, 0]] = ledger.is_given_up[pairs[k, 1]] = False
    fill(ledger.outliers, 0.0, len(ledger.outliers))
    paid = 0.0
    for p in range(qp.state.height):
        row = qp.constraints.row[p]
        if qp.constraints.sign[p] == rows.y[row]:  # it is kept
            continue
        paid += rows.prices[row]
        ledger.is_given_up[row] = True
        if rows.counts[row]:
            limit = rows.limits[row]
            ledger.outliers[limit] += rows.counts[row]
            if ledger.outliers[limit] > rows.max_outliers[limit]:
                return math.inf
    for k in range(len(pairs)):
        one, other = pairs[k, 0], pairs[k, 1]
        shared = min(rows.prices[one], rows.prices[other])
        if ledger.is_given_up[one] or ledger.is_given_up[other]:
            shared = 0.0
        paid += shared
        ledger.prices[one] = rows.prices[one] - shared
        ledger.prices[other] = rows.prices[other] - shared
    return paid


@compiled
def skip_paid_rows(ledger: Ledger, margins: Floats, weights: Floats) -> None:
    """Rule out branching on a row that is paid for, while the other of its pair is met."""
    for k in range(len(ledger.pairs)):
        for side in range(2):
            row, other = ledger.pairs[k, side], ledger.pairs[k, 1 - side]
            if ledger.prices[row] == 0 and margins[other] >= MET:
                weights[row] = 0.0
