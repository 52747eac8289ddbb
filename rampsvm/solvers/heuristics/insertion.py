"""Compiled moves of the local search, on the active-set solver."""

import math

from rampsvm.numerics.arrays import Bools, Floats, Ints
from rampsvm.numerics.jit import entry_point, vectorised
from rampsvm.numerics.vectors import block_dot
from rampsvm.solvers import effort
from rampsvm.solvers.active_set.constraints import PaddedRows, fill_margins
from rampsvm.solvers.active_set.snapshots import Snapshots, restore, save
from rampsvm.solvers.active_set.solver import ActiveSet, clear, keep, optimise
from rampsvm.solvers.effort import work_of

_NEARLY_MET = 1 - 1e-7  # within the solver's tolerance; restoring a model scales it to meet these


@vectorised
def objective_at(qp: ActiveSet, rows: PaddedRows, margins: Floats) -> float:
    """The ramp or step objective of the solver's present model, whose margins are given."""
    total = block_dot(qp.w, qp.w) / 2
    for i in range(len(margins)):
        charge = min(rows.prices[i], rows.slopes[i] * (1 - margins[i]))
        total += charge if margins[i] < (_NEARLY_MET if rows.facts.kink == 1 else 1) else 0.0
    return total


@entry_point
def insert_in_order(
    qp: ActiveSet, rows: PaddedRows, saved: Snapshots, order: Ints, hopeless: float, margins: Floats
) -> float:
    """Insert the rows one by one, keeping each that costs less than its price.

    Fills `margins` and returns the objective, or ∞ once the cost so far passes `hopeless`.
    """
    clear(qp)
    paid = 0.0
    for row in order:
        margin = rows.y[row] * (block_dot(rows.X[row], qp.w) + qp.state.b)
        qp.state.work += work_of(effort.INSERTION, 0, len(qp.w))
        if margin >= 1:
            keep(qp, rows, row)
            continue
        save(qp, saved, 0)
        limit = qp.state.value + rows.prices[row]
        keep(qp, rows, row)
        optimise(qp, rows, limit)
        if qp.state.value >= limit:
            restore(qp, saved, 0)
            paid += rows.prices[row]
        if paid + qp.state.value > hopeless:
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
