"""Tries a box's relaxed solution as a model. The heuristic values what is noted here afresh."""

import math

from rampsvm.numerics.arrays import Floats
from rampsvm.numerics.jit import vectorised
from rampsvm.numerics.vectors import copy, dot
from rampsvm.solvers.search.box.clusters import (
    loss_at,
)
from rampsvm.solvers.search.box.cone_penalty import (
    true_penalty,
)
from rampsvm.solvers.search.box.outlier_limit import is_exceeded
from rampsvm.solvers.search.box.relaxation import (
    CONSTANT,
    UNSETTLED,
    Box,
    MarginTable,
    is_clearly_short,
    is_hard,
)
from rampsvm.solvers.search.box.workspace import Workspace


@vectorised
def try_point(space: Workspace, margins: Floats) -> None:
    """Note the relaxed θ if it beats the best model seen."""
    table, box, dive = space.table, space.box, space.dive
    theta, count = box.theta, int(box.scalars[UNSETTLED])
    penalty = dot(theta, theta, table.facts.features) / 2
    settled = box.scalars[CONSTANT] - dot(box.linear, theta, len(theta))
    scale, loss = 1.0, 0.0
    for i in range(count):  # the rows whose loss does not jump
        short = 1 - table.offset[i] - margins[i]
        if table.kink[i] < 1 and short > 0:
            settled += min(table.slope[i] * short, table.price[i])
    if table.facts.scalable:
        scale, loss = _meet_near_margins(table, margins, count, penalty, dive.wanted - settled)
    elif table.facts.infeasible_cost < math.inf and penalty + settled < dive.wanted:
        loss = _jumps(space, margins)
    value = penalty * scale * scale + settled + loss
    if scale > 1 and value < dive.wanted:  # trusted rows on the wrong side pay more for it
        value += (scale - 1) * _trusted_excess(table, box, margins)
    if value < dive.wanted and len(space.clusters.rows):  # the clusters' centres only estimate it
        value = penalty + loss_at(space.clusters, table, theta)
    if value < dive.wanted:
        dive.wanted, dive.improved = value, True
        for j in range(len(theta)):
            space.found[j] = theta[j] * scale


@vectorised
def _jumps(space: Workspace, products: Floats) -> float:
    """What a variant's steps cost. A constraint pays its envelope, as polishing will meet it."""
    table, loss = space.table, 0.0
    for i in range(int(space.box.scalars[UNSETTLED])):
        short = 1 - table.offset[i] - products[i]
        if table.kink[i] == 1 and short > 0:
            if is_hard(table, i):
                is_near = not is_clearly_short(table, i, products[i])
                loss += space.relaxation.slope[i] * short if is_near else math.inf
            elif not table.counts[i]:
                loss += table.price[i]
    for limit in range(len(table.max_outliers)):
        if is_exceeded(table, space.box, products, limit):
            return math.inf
    return loss


@vectorised
def try_ray(space: Workspace, products: Floats) -> None:
    """As `try_point`, in a cone's coordinates."""
    table, box, dive = space.table, space.box, space.dive
    theta, count, margins = box.theta, int(box.scalars[UNSETTLED]), space.margins
    last, settled = len(theta) - 1, box.scalars[CONSTANT]
    for i in range(count):
        margins[i] = 1 + (products[i] + table.offset[i] - 1) / theta[last]
    penalty = true_penalty(theta, space.stiffness)
    scale, loss = _meet_near_margins(table, margins, count, penalty, dive.wanted - settled)
    if loss < math.inf:
        dive.wanted, dive.improved = penalty * scale * scale + settled + loss, True
        copy(space.found, theta, last)
        space.found[last] = theta[last] / scale


@vectorised
def _meet_near_margins(
    table: MarginTable, margins: Floats, count: int, penalty: float, wanted: float
) -> tuple[float, float]:
    """A factor for θ that meets the margins it nearly meets, and the step loss that remains."""
    for threshold in (0.0, 0.5, 0.9, 0.99):
        loss, least = 0.0, 1.0
        for i in range(count):
            loss += table.price[i] if margins[i] <= threshold and table.kink[i] == 1 else 0.0
        if penalty + loss >= wanted:
            break
        for i in range(count):
            if threshold < margins[i] < least and table.kink[i] == 1:
                least = margins[i]
        if penalty / (least * least) + loss < wanted:
            return (1 + 1e-13) / least, loss
    return 1.0, math.inf


@vectorised
def _trusted_excess(table: MarginTable, box: Box, margins: Floats) -> float:
    """At most how fast the hinge losses grow as θ is scaled up."""
    growth = -dot(box.linear, box.theta, len(box.theta))
    for i in range(int(box.scalars[UNSETTLED])):
        growth += table.slope[i] * max(-margins[i], 0.0) if table.kink[i] < 1 else 0.0
    return max(growth, 0.0)
