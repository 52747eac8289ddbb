"""The two ways in which the local search builds a model, on the active-set solver."""

import math

from rampsvm.numerics.arrays import Bools, Floats, Ints
from rampsvm.numerics.jit import compiled, vectorised
from rampsvm.numerics.vectors import block_dot
from rampsvm.presolve.reduced import NEARLY
from rampsvm.solvers import effort
from rampsvm.solvers.active_set.constraints import PaddedRows, score_of
from rampsvm.solvers.active_set.snapshots import Snapshots, restore, save
from rampsvm.solvers.active_set.solver import ActiveSet, clear, keep, optimise, push
from rampsvm.solvers.effort import work_of


@vectorised
def objective_at(qp: ActiveSet, rows: PaddedRows, margins: Floats) -> float:
    """As `Reduced.value`, for the solver's present model, whose margins are given."""
    total, infeasible_cost = block_dot(qp.w, qp.w) / 2, rows.facts.infeasible_cost
    for i in range(len(margins)):
        charge = min(min(rows.prices[i], infeasible_cost), rows.slopes[i] * (1 - margins[i]))
        total += charge if margins[i] < (1 - NEARLY if rows.slopes[i] == math.inf else 1) else 0.0
    excess = excess_outliers(rows, margins)
    return total + infeasible_cost * excess if excess > 0 else total


@vectorised
def excess_outliers(rows: PaddedRows, margins: Floats) -> float:
    """By how many rows the limits on outliers are exceeded."""
    excess = 0.0
    for limit in range(len(rows.max_outliers)):
        outliers = 0.0
        for i in range(len(margins)):
            if rows.limits[i] == limit and margins[i] < rows.facts.kink - NEARLY:
                outliers += rows.counts[i]
        excess += max(outliers - rows.max_outliers[limit], 0.0)
    return excess


@compiled
def insert_in_order(
    qp: ActiveSet,
    rows: PaddedRows,
    saved: Snapshots,
    order: Ints,
    surcharge: float,
    hopeless: float,
    at_risk: Floats,
) -> bool:
    """Insert the rows one by one, keeping each that costs less than its price.

    A row's price rises by `surcharge` while the rows to come could exceed its limit on outliers.
    Returns False as soon as the cost so far passes `hopeless`.
    """
    clear(qp)
    for limit in range(len(rows.max_outliers)):
        at_risk[limit] = -rows.max_outliers[limit]
    for row in order:
        at_risk[rows.limits[row]] += rows.counts[row]
    paid = 0.0
    for row in order:
        limit, count = rows.limits[row], rows.counts[row]
        price = rows.prices[row] + (surcharge * count if at_risk[limit] > 0 else 0.0)
        if _insert(qp, rows, saved, row, min(price, 2 * rows.facts.infeasible_cost)):
            at_risk[limit] -= count
        else:
            paid += rows.prices[row]
        if paid + qp.state.value > hopeless or paid == math.inf:
            return False
    return True


@compiled
def _insert(qp: ActiveSet, rows: PaddedRows, saved: Snapshots, row: int, price: float) -> bool:
    """Keep the row if that costs less than the price. Returns whether it does."""
    qp.state.work += work_of(effort.INSERTION, 0, len(qp.w))
    if rows.y[row] * score_of(rows, row, qp.w, qp.state.b) >= rows.targets[row]:
        keep(qp, rows, row)
        return True
    save(qp, saved, 0)
    too_high = qp.state.value + price
    keep(qp, rows, row)
    optimise(qp, rows, too_high)
    if qp.state.value < too_high:
        return True
    restore(qp, saved, 0)
    return False


@compiled
def fit_kept(qp: ActiveSet, rows: PaddedRows, kept: Bools, hopeless: float) -> None:
    """Solve the convex problem on the kept rows, unless its value passes `hopeless`."""
    clear(qp)
    for row in range(len(kept)):
        if kept[row]:
            keep(qp, rows, row)
    optimise(qp, rows, hopeless)


@compiled
def fit_hinge(qp: ActiveSet, rows: PaddedRows, hopeless: float) -> None:
    """Solve the problem without its caps. A step becomes a hinge whose slope is its price."""
    clear(qp)
    was_walled, qp.state.walled = qp.state.walled, False
    for row in range(len(rows.y)):
        slope = rows.slopes[row] if rows.slopes[row] < math.inf else rows.prices[row]
        push(qp, rows, row, rows.y[row], rows.targets[row], slope)
        if slope < math.inf:  # what the row costs the zero model is not yet hopeless
            hopeless += slope * max(rows.targets[row], 0.0)
    qp.state.walled = was_walled
    optimise(qp, rows, hopeless)
