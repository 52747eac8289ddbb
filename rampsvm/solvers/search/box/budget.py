"""``max_outliers`` in the box search.

Each row that counts has a twin in the table: a step at the row's kink, with a *tally*. A twin that
is short all over the box is spent. For the others, and any *rate* λ ≥ 0, a model within the budget
has

    0 ≥ λ (Σ tallies of the short twins − (budget − spent)).

So a twin's price is λ times its tally, and the bound loses λ times what is left of the budget. A
twin whose tally is more than that may not be short at all, and gets the forbidding price.

The best λ is the one at which the relaxation uses just what is left. Each box takes one step
towards it from its parent's.
"""

import math

from rampsvm.numerics.arrays import Floats
from rampsvm.numerics.jit import inlined
from rampsvm.solvers.search.box.corners.minorant import CornerRows
from rampsvm.solvers.search.box.relaxation import (
    RATE,
    SPENT,
    UNSETTLED,
    Box,
    MarginTable,
    Relaxation,
)

_NO_RATE = 1e-13  # of the cut-off, as the solvers need a price above 0
_LEAST_RATE = 0.02  # of the cut-off over the budget; a rate that falls below it becomes none
_STEP = 1.3


@inlined
def charge(table: MarginTable, box: Box, relaxation: Relaxation, cutoff: float) -> bool:
    """Price the unsettled twins. False if the box holds no model within the budget."""
    left = table.facts.budget - box.scalars[SPENT]
    if left == math.inf or left < 0:
        return left >= 0
    rate = max(box.scalars[RATE], _NO_RATE * cutoff)
    for i in range(int(box.scalars[UNSETTLED])):
        if table.tally[i]:
            table.price[i] = (
                table.facts.forbidding if table.tally[i] > left else rate * table.tally[i]
            )
    # This may cancel terms whose sizes the other allowances for rounding rest on.
    relaxation.state.constant -= rate * left * (1 + 4 * table.facts.rounding)
    return True


@inlined
def adapt_to_envelopes(table: MarginTable, box: Box, products: Floats, cutoff: float) -> None:
    used = 0.0
    for i in range(_twins_among(table, box)):
        if table.tally[i]:
            used += (
                table.tally[i] * max(1 - table.offset[i] - products[i], 0.0) / (1 - table.low[i])
            )
    _step(table, box, used, cutoff)


@inlined
def adapt_to_corners(table: MarginTable, box: Box, rows: CornerRows, cutoff: float) -> None:
    used = 0.0
    for i in range(_twins_among(table, box)):
        if table.tally[i]:
            below_price = rows.beta[i] * rows.gradient[i] / rows.price[i]
            used += table.tally[i] * (1 - rows.share[i] + below_price)
    _step(table, box, used, cutoff)


@inlined
def _twins_among(table: MarginTable, box: Box) -> int:
    return int(box.scalars[UNSETTLED]) if table.facts.budget < math.inf else 0


@inlined
def _step(table: MarginTable, box: Box, used: float, cutoff: float) -> None:
    rate, budget = box.scalars[RATE], table.facts.budget
    least = _LEAST_RATE * cutoff / (budget + 1)
    if used > budget - box.scalars[SPENT]:
        box.scalars[RATE] = min(max(rate * _STEP, least), cutoff)
    else:
        box.scalars[RATE] = rate / _STEP if rate > least else 0.0
