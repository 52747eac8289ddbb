"""Solves a user's own Pyomo model of a problem as it stands: no start, tightening or bound of ours.

The model needs ``w``, ``b`` and one objective, which is the problem's. Each solution is valued on
the data, and the solver's bound is the user's claim.
"""

import math

import pyomo.environ as pyo

from rampsvm.core.control import Control
from rampsvm.core.errors import InputError
from rampsvm.solvers.mip.changes import check_can_be_stated
from rampsvm.solvers.mip.formulations import PyomoModel
from rampsvm.solvers.mip.layout import Layout, lay_out
from rampsvm.solvers.mip.session import Session
from rampsvm.solvers.mip.values import read_model


def solve_foreign(control: Control, model: PyomoModel) -> None:
    layout = lay_out(control.problem, "own", centred=False)
    _check(model, layout)
    session = Session(control.settings.solver, control, layout)

    def on_solution() -> None:
        control.offer(read_model(model, layout))

    session.run(model, on_solution, ceiling=math.inf)


def _check(model: PyomoModel, layout: Layout) -> None:
    check_can_be_stated(model)
    w, d = model.component("w"), layout.X.shape[1]
    if not isinstance(w, pyo.Var) or len(w) != d:
        raise InputError(f"a method's Pyomo model needs a variable w with {d} entries")
    if layout.problem.bias != "none" and not isinstance(model.component("b"), pyo.Var):
        raise InputError("a method's Pyomo model needs a variable b")
    objectives = list(model.component_data_objects(pyo.Objective, active=True))
    if len(objectives) != 1 or not objectives[0].is_minimizing():
        raise InputError("a method's Pyomo model needs one objective, which is minimised")
