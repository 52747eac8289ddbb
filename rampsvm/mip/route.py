"""Solves a problem by SCIP or HiGHS."""

from rampsvm.control import Control
from rampsvm.heuristics.start import THOROUGH, find_start
from rampsvm.mip.abilities import choose_formulation
from rampsvm.mip.capped import solve_capped
from rampsvm.mip.convex import solve_convex
from rampsvm.mip.formulations import PyomoModel
from rampsvm.mip.layout import Layout, lay_out
from rampsvm.mip.session import Session


def solve_problem(solver: str, control: Control) -> None:
    problem, settings = control.problem, control.settings
    formulation = choose_formulation(problem, settings.formulation, settings.big_m)
    layout = lay_out(problem, formulation, centred=True)
    solve_laid_out(Session(solver, control, layout), layout)


def solve_laid_out(session: Session, layout: Layout, model: PyomoModel | None = None) -> None:
    """Solve the layout's model, which is built here unless it is given."""
    control = session.control
    control.details["formulation"] = layout.formulation
    if control.problem.loss.capped:
        improver = find_start(control, THOROUGH)
        if not control.limit_reached():
            solve_capped(session, layout, model)
        if improver and control.problem.norm == "l2" and control.model is not None:
            with control.phase("polish"):
                improver.submit(improver.reduced.locate(control.model))
    elif not control.limit_reached():
        solve_convex(session, layout, model)
