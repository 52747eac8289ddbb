"""``max_outliers`` in the box search, by Lagrangian relaxation.

Each row that counts towards the limit has a *counter* in the table: a step at the row's kink. A
counter that is short all over the box is an outlier there. For the other counters, and any
multiplier λ ≥ 0, a model within the limit has

    0 ≥ λ (Σ counts of the short counters − (max_outliers − outliers)).

So a counter's price is λ times its count, and the bound loses λ times what is left of the limit. A
counter whose count is more than that may not be short at all, and gets the infeasible cost.

The best λ is the one at which the relaxation uses just what is left. Each box takes one step
towards it from its parent's.
"""

import math

from rampsvm.numerics.arrays import Floats
from rampsvm.numerics.jit import inlined
from rampsvm.solvers.search.box.corners.minorant import CornerRows
from rampsvm.solvers.search.box.relaxation import (
    MULTIPLIER,
    OUTLIERS,
    UNSETTLED,
    Box,
    MarginTable,
    Relaxation,
)

_NO_MULTIPLIER = 1e-13  # of the cut-off, as the solvers need a price above 0
_LEAST_MULTIPLIER = (
    0.02  # of the cut-off over the limit; a multiplier that falls below it becomes none
)
_STEP = 1.3


@inlined
def charge(table: MarginTable, box: Box, relaxation: Relaxation, cutoff: float) -> bool:
    """Price the unsettled counters. False if the box holds no model within the limit."""
    left = table.facts.max_outliers - box.scalars[OUTLIERS]
    if left == math.inf or left < 0:
        return left >= 0
    multiplier = max(box.scalars[MULTIPLIER], _NO_MULTIPLIER * cutoff)
    for i in range(int(box.scalars[UNSETTLED])):
        if table.counts[i]:
            table.price[i] = (
                table.facts.infeasible_cost
                if table.counts[i] > left
                else multiplier * table.counts[i]
            )
    # This may cancel terms whose sizes the other allowances for rounding rest on.
    relaxation.state.constant -= multiplier * left * (1 + 4 * table.facts.rounding)
    return True


@inlined
def adapt_to_envelopes(table: MarginTable, box: Box, products: Floats, cutoff: float) -> None:
    used = 0.0
    for i in range(_rows_to_count(table, box)):
        if table.counts[i]:
            used += (
                table.counts[i] * max(1 - table.offset[i] - products[i], 0.0) / (1 - table.low[i])
            )
    _step(table, box, used, cutoff)


@inlined
def adapt_to_corners(table: MarginTable, box: Box, rows: CornerRows, cutoff: float) -> None:
    used = 0.0
    for i in range(_rows_to_count(table, box)):
        if table.counts[i]:
            below_price = rows.beta[i] * rows.gradient[i] / rows.price[i]
            used += table.counts[i] * (1 - rows.share[i] + below_price)
    _step(table, box, used, cutoff)


@inlined
def _rows_to_count(table: MarginTable, box: Box) -> int:
    return int(box.scalars[UNSETTLED]) if table.facts.max_outliers < math.inf else 0


@inlined
def _step(table: MarginTable, box: Box, used: float, cutoff: float) -> None:
    multiplier, max_outliers = box.scalars[MULTIPLIER], table.facts.max_outliers
    least = _LEAST_MULTIPLIER * cutoff / (max_outliers + 1)
    if used > max_outliers - box.scalars[OUTLIERS]:
        box.scalars[MULTIPLIER] = min(max(multiplier * _STEP, least), cutoff)
    else:
        box.scalars[MULTIPLIER] = multiplier / _STEP if multiplier > least else 0.0
