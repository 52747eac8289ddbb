"""Which side of a box to halve, after the envelopes have bounded it. Only speed rests on this."""

import math

from rampsvm.numerics.arrays import Floats
from rampsvm.numerics.jit import inlined, vectorised
from rampsvm.solvers import effort
from rampsvm.solvers.effort import work_of
from rampsvm.solvers.search.box.outlier_limit import is_exceeded
from rampsvm.solvers.search.box.relaxation import (
    UNSETTLED,
    Box,
    MarginTable,
    is_clearly_short,
    is_hard,
)
from rampsvm.solvers.search.box.workspace import Workspace

TAU_WEIGHT = 0.3  # τ's error falls faster with its width than the rows' does
_LEAST_ERROR = 0.1  # of a row's price, so that rows without error here still count


@vectorised
def widest_by_error(space: Workspace, margins: Floats, error_in_last: float) -> int:
    """The coordinate whose width causes most of the relaxation's error at the relaxed θ."""
    table, box, relaxation, errors = space.table, space.box, space.relaxation, space.errors
    hinges, count = relaxation.state.hinges, int(box.scalars[UNSETTLED])
    for i in range(count):
        price, short = table.price[i], relaxation.target[i] - margins[i]
        envelope = relaxation.slope[i] * max(short, 0.0)
        if i >= hinges:
            envelope = price + relaxation.slope[i] * short
        missing = 1 - table.offset[i] - margins[i]
        loss = min(missing * table.slope[i], price) if missing > 0 else 0.0
        error = max(loss - envelope, 0.0) + (_LEAST_ERROR * price if price < math.inf else 0.0)
        errors[i] = 0.0 if is_hard(table, i) else error
    if table.facts.infeasible_cost < math.inf:
        _add_violations(table, box, margins, errors)
    for i in range(count):
        errors[i] /= table.high[i] - table.low[i]
    widest, highest = 0, -1.0
    for j in range(len(box.theta)):
        line, score = table.A[j], 1e-300
        for i in range(count):
            score += errors[i] * abs(line[i])
        score *= box.upper[j] - box.lower[j]
        score += TAU_WEIGHT * error_in_last if j == len(box.theta) - 1 else 0.0
        if score > highest:
            widest, highest = j, score
    relaxation.state.work += work_of(effort.SPLIT, count, count * len(box.theta))
    return widest


@inlined
def _add_violations(table: MarginTable, box: Box, products: Floats, errors: Floats) -> None:
    """A row that makes the relaxed θ infeasible counts as much as all the errors together."""
    count, total = int(box.scalars[UNSETTLED]), 1e-100
    for i in range(count):
        total += errors[i]
    for i in range(count):
        if is_hard(table, i) and is_clearly_short(table, i, products[i]):
            errors[i] += total
    for limit in range(len(table.max_outliers)):
        if is_exceeded(table, box, products, limit):
            for i in range(count):
                counts = table.counts[i] > 0 and table.limits[i] == limit and not is_hard(table, i)
                if counts and is_clearly_short(table, i, products[i]):
                    errors[i] += total
