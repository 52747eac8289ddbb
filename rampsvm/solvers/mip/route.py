"""Solves a problem by SCIP or HiGHS."""

from rampsvm.core.control import Control
from rampsvm.solvers.heuristics.start import THOROUGH, find_start
from rampsvm.solvers.mip.abilities import choose_formulation
from rampsvm.solvers.mip.capped import solve_capped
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
    control.details["formulation"] = layout.formulation
    if control.problem.loss.capped:
        heuristic = find_start(control, THOROUGH)
        if not control.limit_reached():
            solve_capped(session, layout, model)
        if heuristic and control.problem.norm == "l2" and control.model is not None:
            with control.phase("polish"):
                heuristic.submit(heuristic.reduced.locate(control.model))
    elif not control.limit_reached():
        solve_convex(session, layout, model)
