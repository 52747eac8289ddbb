"""Compiled moves of the local search, on the active-set solver."""

import math

from rampsvm.numerics.arrays import Bools, Floats, Ints
from rampsvm.numerics.jit import entry_point, vectorised
from rampsvm.numerics.vectors import block_dot
from rampsvm.presolve.reduced import NEARLY
from rampsvm.solvers import effort
from rampsvm.solvers.active_set.constraints import PaddedRows, fill_margins, score_of
from rampsvm.solvers.active_set.snapshots import Snapshots, restore, save
from rampsvm.solvers.active_set.solver import ActiveSet, clear, keep, optimise
from rampsvm.solvers.effort import work_of


@vectorised
def objective_at(qp: ActiveSet, rows: PaddedRows, margins: Floats) -> float:
    """As `Reduced.value`, for the solver's present model, whose margins are given."""
    total, facts, excess = block_dot(qp.w, qp.w) / 2, rows.facts, -rows.facts.max_outliers
    for i in range(len(margins)):
        charge = min(min(rows.prices[i], facts.infeasible_cost), rows.slopes[i] * (1 - margins[i]))
        total += charge if margins[i] < (1 - NEARLY if rows.slopes[i] == math.inf else 1) else 0.0
    for i in range(len(margins) if facts.max_outliers < math.inf else 0):
        excess += rows.counts[i] if margins[i] < facts.kink - NEARLY else 0.0
    return total + facts.infeasible_cost * excess if excess > 0 else total


@entry_point
def insert_in_order(
    qp: ActiveSet,
    rows: PaddedRows,
    saved: Snapshots,
    order: Ints,
    rate: float,
    hopeless: float,
    margins: Floats,
) -> float:
    """Insert the rows one by one, keeping each that costs less than its price.

    `rate` is added to the price for each row counted, while the rows to come could exceed
    ``max_outliers``. Fills `margins` and returns the objective, or ∞ once the cost so far passes
    `hopeless`.
    """
    clear(qp)
    paid, at_risk = 0.0, -rows.facts.max_outliers
    for row in order:
        at_risk += rows.counts[row]
    for row in order:
        is_met = rows.y[row] * score_of(rows, row, qp.w, qp.state.b) >= rows.targets[row]
        surcharge = rate * rows.counts[row] if at_risk > 0 else 0.0
        at_risk -= rows.counts[row]
        qp.state.work += work_of(effort.INSERTION, 0, len(qp.w))
        if is_met:
            keep(qp, rows, row)
            continue
        save(qp, saved, 0)
        limit = qp.state.value + min(rows.prices[row] + surcharge, 2 * rows.facts.infeasible_cost)
        keep(qp, rows, row)
        optimise(qp, rows, limit)
        if qp.state.value >= limit:
            restore(qp, saved, 0)
            paid, at_risk = paid + rows.prices[row], at_risk + rows.counts[row]
        if paid + qp.state.value > hopeless or paid == math.inf:
            return math.inf
    fill_margins(margins, rows, qp.w, qp.state.b)
    return objective_at(qp, rows, margins)


@entry_point
def fit_kept(qp: ActiveSet, rows: PaddedRows, kept: Bools, limit: float, margins: Floats) -> float:
    """Solve the convex problem on the kept rows. Fills `margins` and returns the objective."""
    clear(qp)
    for row in range(len(kept)):
        if kept[row]:
            keep(qp, rows, row)
    optimise(qp, rows, limit)
    fill_margins(margins, rows, qp.w, qp.state.b)
    return objective_at(qp, rows, margins)
