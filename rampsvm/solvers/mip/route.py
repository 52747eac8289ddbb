"""Solves a problem by a general solver."""

import math
from dataclasses import replace
from functools import partial

import numpy as np

from rampsvm.core.control import Control
from rampsvm.core.model import Model
from rampsvm.numerics.arrays import Floats
from rampsvm.presolve.restate import is_reducible
from rampsvm.solvers.heuristics.features import solve_on
from rampsvm.solvers.heuristics.primal import PrimalHeuristic
from rampsvm.solvers.heuristics.start import THOROUGH, find_start, restate
from rampsvm.solvers.mip.abilities import choose_formulation
from rampsvm.solvers.mip.capped import solve_capped
from rampsvm.solvers.mip.cold import solve_cold
from rampsvm.solvers.mip.convex import solve_convex
from rampsvm.solvers.mip.formulations import PyomoModel
from rampsvm.solvers.mip.layout import Layout, lay_out
from rampsvm.solvers.mip.session import Session


def solve_problem(solver: str, control: Control) -> None:
    problem, settings = control.problem, control.settings
    formulation = choose_formulation(problem, settings.formulation, settings.big_m)
    layout = lay_out(problem, formulation, centred=True)
    solve_laid_out(Session(solver, control, layout), layout)


def solve_laid_out(session: Session, layout: Layout, model: PyomoModel | None = None) -> None:
    """Solve the layout's model, which is built here unless it is given."""
    control = session.control
    control.notes.details["formulation"] = layout.formulation
    if control.problem.loss.capped and control.settings.cold:
        solve_cold(session, layout, partial(_take, control))
    elif control.problem.loss.capped:
        heuristic = find_start(control, THOROUGH)
        if control.incumbent.model is not None and not control.limit_reached():
            solve_capped(session, layout, model, partial(_take, control))
        elif model is None and control.bound == 0 and not control.limit_reached():
            solve_cold(session, layout, partial(_take, control))  # we found no start to give it
        if heuristic and control.incumbent.model is not None:
            with control.statistics.phase("polish"):
                heuristic.submit(heuristic.reduced.locate(control.incumbent.model))
    elif not control.limit_reached():
        solve_convex(session, layout, model)


def _take(control: Control, found: Model) -> None:
    """A solver's tolerances are wider than a variant's, so such a solution is polished first."""
    problem = control.problem
    if control.offer(found) or not problem.variants or not is_reducible(problem):
        return

    ceiling = control.incumbent.objective
    if control.incumbent.model is None:
        ceiling = 2 * problem.with_restrictions(max_outliers=None, keep=None).objective(found)
    if ceiling == math.inf:
        return

    def polish(side: Control, w: Floats | None) -> None:
        heuristic = PrimalHeuristic(restate(side, ceiling=ceiling), side)
        heuristic.submit(heuristic.reduced.locate(replace(found, w=w)))

    if problem.max_features is None:
        polish(control, found.w)
    elif len(columns := np.flatnonzero(w := np.asarray(found.w))):
        solve_on(control, columns, partial(polish, w=w[columns]), control.incumbent.objective)
