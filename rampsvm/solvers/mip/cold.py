"""Solves a ramp or step problem's textbook model, with no start, tightening or bound of ours.

A big-M is valid for the models whose objective is at most some U; see `ranges.textbook`. Here U is
that of the best constant model, which takes no search. If the variants allow none, U is assumed,
and the solver's bound then counts only up to U. It is raised until the solver has a solution.
"""

import math
from collections.abc import Callable

from rampsvm.core.control import Control
from rampsvm.core.model import Model
from rampsvm.solvers.heuristics.start import THOROUGH, find_start
from rampsvm.solvers.mip.capped import objection_to_m
from rampsvm.solvers.mip.formulations import build, state_big_m
from rampsvm.solvers.mip.layout import Layout
from rampsvm.solvers.mip.ranges import textbook
from rampsvm.solvers.mip.refutation import try_to_refute
from rampsvm.solvers.mip.session import Session
from rampsvm.solvers.mip.values import read_model

_WIDENING, _TRIES = 30, 5  # beyond, M is too large to be trusted


def solve_cold(session: Session, layout: Layout, take: Callable[[Model], None]) -> None:
    """`take` is given each of the solver's solutions."""
    control, problem, big_m = session.control, layout.problem, session.control.settings.big_m
    with control.statistics.phase("build"):
        model = build(layout)
    assumed = control.incumbent.objective
    if control.incumbent.model is None and layout.formulation == "big-m":
        assumed = problem.capped_loss.height * float(problem.costs.sum())
    for _ in range(_TRIES):
        ceiling = assumed if assumed < control.incumbent.objective else math.inf
        if layout.formulation == "big-m":
            with control.statistics.phase("build"):
                state_big_m(model, layout, ranges := textbook(layout, assumed), big_m)
            objection = objection_to_m(layout, ranges, big_m)
            control.notes.message = objection
            ceiling = 0.0 if objection else ceiling
        session.run(model, lambda: take(read_model(model, layout)), ceiling=ceiling)
        if control.incumbent.objective <= assumed or not ceiling or control.limit_reached():
            break
        assumed = (
            control.incumbent.objective
            if control.incumbent.model is not None
            else _WIDENING * assumed
        )
    if (
        control.incumbent.model is None
        and 0 < control.bound < math.inf
        and not control.limit_reached()
    ):
        control.notes.message = (
            f"no solution has an objective below {control.bound:g}. Only the indicator "
            "formulation can prove that there is none"
        )
    if control.bound and not control.should_stop():
        try_to_refute(control, problem, _heuristic)


def _heuristic(trial: Control) -> None:
    trial.offer_constants()
    find_start(trial, THOROUGH)
