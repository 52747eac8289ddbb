"""Solves a ramp or step problem's textbook model, with no start, tightening or bound of ours.

A big-M is valid for the models whose objective is at most some U; see `ranges.textbook`. Here U is
that of the best constant model, which takes no search. If the variants allow none, U is assumed,
and the solver's bound then counts only up to U. It is raised until the solver has a solution.
"""

import math
from collections.abc import Callable

from rampsvm.core.control import Control
from rampsvm.core.model import Model
from rampsvm.solvers.ceilings import no_solution_below, widening_ceilings
from rampsvm.solvers.heuristics.start import THOROUGH, find_start
from rampsvm.solvers.mip.capped import objection_to_m
from rampsvm.solvers.mip.formulations import build, state_big_m
from rampsvm.solvers.mip.layout import Layout
from rampsvm.solvers.mip.ranges import textbook
from rampsvm.solvers.mip.refutation import try_to_refute
from rampsvm.solvers.mip.session import Session
from rampsvm.solvers.mip.values import read_model


def solve_cold(session: Session, layout: Layout, take: Callable[[Model], None]) -> None:
    """`take` is given each of the solver's solutions."""
    control, problem = session.control, layout.problem
    with control.statistics.phase("build"):
        model = build(layout)

    def solve_below(assumed: float) -> bool:
        """Solve with the big-Ms for this objective. Returns whether no higher one need be tried."""
        ceiling = assumed if assumed < control.incumbent.objective else math.inf
        if layout.formulation == "big-m":
            ranges = textbook(layout, assumed)
            with control.statistics.phase("build"):
                state_big_m(model, layout, ranges, control.settings.big_m)
            control.notes.message = objection_to_m(layout, ranges, control.settings.big_m)
            if control.notes.message:
                ceiling = 0.0
        session.run(model, lambda: take(read_model(model, layout)), ceiling=ceiling)
        is_valid = control.incumbent.objective <= assumed
        is_futile = ceiling == 0 or control.settings.relax
        return is_valid or is_futile or control.limit_reached() is not None

    is_done = False
    if control.incumbent.model is None and layout.formulation == "big-m":
        for assumed in widening_ceilings(problem.capped_loss.height * float(problem.costs.sum())):
            is_done = solve_below(assumed)
            if is_done or control.incumbent.model is not None:
                break
        is_done = is_done or control.incumbent.model is None
    if not is_done:
        solve_below(control.incumbent.objective)

    is_undecided = control.incumbent.model is None and 0 < control.bound < math.inf
    if is_undecided and not control.limit_reached():
        control.notes.message = no_solution_below(control.bound)
    if control.bound and not control.should_stop():
        try_to_refute(control, problem, _heuristic)


def _heuristic(trial: Control) -> None:
    trial.offer_constants()
    find_start(trial, THOROUGH)
