"""Limits on outliers in the box search, by Lagrangian relaxation.

Each row that counts towards a limit has a *counter* in the table: a step at the row's kink. A
counter that is short all over the box is an outlier there. For the limit's other counters, and any
multiplier λ ≥ 0, a model within the limit has

    0 ≥ λ (Σ counts of the short counters − (max_outliers − outliers)).

So a counter's price is λ times its count, and the bound loses λ times what is left of the limit. A
counter whose count is more than that may not be short at all, and gets the infeasible cost.

The best λ is the one at which the relaxation uses just what is left. Each box takes one step
towards it from its parent's.
"""

from rampsvm.numerics.arrays import Floats
from rampsvm.numerics.jit import compiled, inlined
from rampsvm.solvers.search.box.corners.minorant import CornerRows
from rampsvm.solvers.search.box.relaxation import (
    MULTIPLIERS,
    OUTLIERS,
    UNSETTLED,
    Box,
    MarginTable,
    Relaxation,
)

_NO_MULTIPLIER = 1e-13  # of the cut-off, as the solvers need a price above 0
_LEAST_MULTIPLIER = 0.02  # of the cut-off over the limit. One that falls below it becomes 0
_STEP = 1.3


@inlined
def charge(table: MarginTable, box: Box, relaxation: Relaxation, cutoff: float) -> bool:
    """Price the unsettled counters. False if the box holds no model within the limits."""
    for limit in range(len(table.max_outliers)):
        left = _left(table, box, limit)
        if left < 0:
            return False
        multiplier = max(box.scalars[MULTIPLIERS + limit], _NO_MULTIPLIER * cutoff)
        for i in range(int(box.scalars[UNSETTLED])):
            if _counts_for(table, i, limit):
                fits = table.counts[i] <= left
                price = multiplier * table.counts[i] if fits else table.facts.infeasible_cost
                table.price[i] = price
        # This may cancel terms whose sizes the other allowances for rounding rest on.
        relaxation.state.constant -= multiplier * left * (1 + 4 * table.facts.rounding)
    return True


@compiled
def is_exceeded(table: MarginTable, box: Box, products: Floats, limit: int) -> bool:
    """Whether the model with these products has too many outliers under the limit."""
    short = 0.0
    for i in range(int(box.scalars[UNSETTLED])):
        if _counts_for(table, i, limit) and products[i] + table.offset[i] < 1:
            short += table.counts[i]
    return short > _left(table, box, limit)


@inlined
def adapt_to_envelopes(table: MarginTable, box: Box, products: Floats, cutoff: float) -> None:
    for limit in range(len(table.max_outliers)):
        used = 0.0
        for i in range(int(box.scalars[UNSETTLED])):
            if _counts_for(table, i, limit):
                shortfall = max(1 - table.offset[i] - products[i], 0.0)
                used += table.counts[i] * shortfall / (1 - table.low[i])
        _step(table, box, limit, used, cutoff)


@inlined
def adapt_to_corners(table: MarginTable, box: Box, rows: CornerRows, cutoff: float) -> None:
    for limit in range(len(table.max_outliers)):
        used = 0.0
        for i in range(int(box.scalars[UNSETTLED])):
            if _counts_for(table, i, limit):
                below_price = rows.beta[i] * rows.gradient[i] / rows.price[i]
                used += table.counts[i] * (1 - rows.share[i] + below_price)
        _step(table, box, limit, used, cutoff)


@inlined
def _counts_for(table: MarginTable, i: int, limit: int) -> bool:
    return table.counts[i] > 0 and table.limits[i] == limit


@inlined
def _left(table: MarginTable, box: Box, limit: int) -> float:
    return table.max_outliers[limit] - box.scalars[OUTLIERS + limit]


@inlined
def _step(table: MarginTable, box: Box, limit: int, used: float, cutoff: float) -> None:
    multiplier = box.scalars[MULTIPLIERS + limit]
    least = _LEAST_MULTIPLIER * cutoff / (table.max_outliers[limit] + 1)
    if used > _left(table, box, limit):
        multiplier = min(max(multiplier * _STEP, least), cutoff)
    else:
        multiplier = multiplier / _STEP if multiplier > least else 0.0
    box.scalars[MULTIPLIERS + limit] = multiplier
