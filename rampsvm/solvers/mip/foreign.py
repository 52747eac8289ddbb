"""Solves a user's own Pyomo model of a problem as it stands, from its variables' values.

The model needs ``w``, ``b`` and one objective, which is the problem's. Each solution is valued on
the data, and the solver's bound is the user's claim.
"""

import math

import pyomo.environ as pyo

from rampsvm.core.control import Control
from rampsvm.core.errors import InputError
from rampsvm.solvers.mip.changes import Origin, check_can_be_stated
from rampsvm.solvers.mip.formulations import PyomoModel
from rampsvm.solvers.mip.layout import Layout, lay_out
from rampsvm.solvers.mip.session import Session
from rampsvm.solvers.mip.values import read_model

_ROOM = 10  # times the gap, for the solver's tolerances
_TINY = 1e-5  # an objective within reach of those tolerances


def solve_foreign(control: Control, model: PyomoModel) -> None:
    layout = lay_out(control.problem, "own", centred=False)
    _check(model, layout)
    session = Session(control.settings.solver, control, layout)

    def on_solution() -> None:
        control.offer(read_model(model, layout))

    theta = [*model.w.values(), *([] if layout.problem.bias == "none" else [model.b])]
    has_start = all(variable.value is not None for variable in theta)
    if has_start and not control.settings.relax:
        on_solution()
    outcome = session.run(model, on_solution, ceiling=math.inf)
    origin = getattr(model, "rampsvm", None)
    if isinstance(origin, Origin) and origin.implied and origin.settings.tighten:
        control.notes.given |= {"tightening": True, "start": "heuristic"}
    is_believed = session.tame and not session.backend.doubtful_options(
        control.settings.solver_options
    )
    is_solved = is_believed and not (outcome.limit or outcome.objection or control.limit_reached())
    objective = control.incumbent.objective
    if is_solved and objective < math.inf and not control.settings.relax:
        _check_agreement(outcome.bound, objective, control.settings.gap)


def _check_agreement(optimum: float, objective: float, gap: float) -> None:
    if not math.isclose(optimum, objective, rel_tol=_ROOM * gap, abs_tol=_TINY):
        raise InputError(
            f"its optimum is {optimum:.6g}, but the problem's objective at its best (w, b) is "
            f"{objective:.6g}. Check its objective, and whether a big-M or a cut excludes too much"
        )


def _check(model: PyomoModel, layout: Layout) -> None:
    check_can_be_stated(model)
    w, d = model.component("w"), layout.X.shape[1]
    if not isinstance(w, pyo.Var) or len(w) != d:
        raise InputError(f"it needs a variable named w, with {d} entries")
    if layout.problem.bias != "none" and not isinstance(model.component("b"), pyo.Var):
        raise InputError("it needs a variable named b")
    objectives = list(model.component_data_objects(pyo.Objective, active=True))
    if len(objectives) != 1 or not objectives[0].is_minimizing():
        raise InputError("it needs one objective, which is minimised")
