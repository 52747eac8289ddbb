"""Solves a built model to which a user has added constraints, bounds or fixings.

What still holds then, given a *feasible* solution of objective U:

- ``‖w‖ ≤ √(2U)``, and the box search's ranges on w, b and the margins. The model's objective is
  never below the true one, so these hold for every feasible solution that is no worse.
- The range of a free b, but only if no addition involves b: its proof moves b. Otherwise the user
  must bound b, or take the indicator formulation, which needs no ranges.

What does not: the heuristic's model, unless it meets the additions; and fixing z, because an
addition may force a row to take its dearer option.
"""

import math
from dataclasses import dataclass
from typing import Any

import pyomo.environ as pyo
from pyomo.common.collections import ComponentMap
from pyomo.core.expr.visitor import identify_variables

from rampsvm.control import Control
from rampsvm.errors import InputError
from rampsvm.heuristics.start import THOROUGH, find_start
from rampsvm.mip.capped import doubt_about_m, find_ranges
from rampsvm.mip.formulations import PyomoModel, state_ranges
from rampsvm.mip.layout import Layout
from rampsvm.mip.ranges import textbook
from rampsvm.mip.session import Session
from rampsvm.mip.values import read_model, write_start
from rampsvm.settings import Settings

_TOLERANCE = 1e-6
_NODES_FOR_A_START = 300
_WIDENINGS = 4


@dataclass(frozen=True, eq=False)
class Origin:
    """A model as it was built, kept on the model so that additions can be told apart."""

    layout: Layout
    settings: Settings
    components: frozenset[str]
    objective: Any
    variables: Any

    @staticmethod
    def of(model: PyomoModel, layout: Layout, settings: Settings) -> "Origin":
        states = ComponentMap((v, _state(v)) for v in model.component_data_objects(pyo.Var))
        names = frozenset(model.component_map())
        return Origin(layout, settings, names, model.objective.expr, states)

    def owns(self, item: Any) -> bool:
        return item.name.partition("[")[0].partition(".")[0] in self.components


def _state(variable: Any) -> tuple[Any, ...]:
    return variable.lb, variable.ub, variable.fixed, variable.is_integer()


def restricted_variables(model: PyomoModel, origin: Origin) -> list[Any]:
    """The variables that the user's additions involve. Refuses changes that are not additions."""
    objectives = list(model.component_data_objects(pyo.Objective, active=True))
    if len(objectives) != 1 or objectives[0].expr is not origin.objective:
        raise InputError("the objective has been changed; solve such a model with Pyomo itself")
    touched = [
        variable for variable, state in origin.variables.items() if _state(variable) != state
    ]
    for kind in model.collect_ctypes(active=True) - {pyo.Constraint, pyo.SOSConstraint, pyo.Block}:
        if kind.__name__ in ("Disjunct", "Disjunction", "LogicalConstraint", "Complementarity"):
            raise InputError(f"the solvers would ignore a {kind.__name__}; transform it first")
    for constraint in model.component_data_objects((pyo.Constraint, pyo.SOSConstraint)):
        if origin.owns(constraint):
            if not constraint.active and constraint.parent_block() is model:
                raise InputError(f"{constraint.name} is deactivated; constraints can only be added")
        elif constraint.active and constraint.ctype is pyo.SOSConstraint:
            touched += constraint.get_variables()
        elif constraint.active:
            touched += identify_variables(constraint.expr)
    return touched


class _Incumbent:
    """The best values of the model's variables that meet all its constraints."""

    def __init__(self, model: PyomoModel, layout: Layout, control: Control) -> None:
        self.model, self.layout, self.control = model, layout, control
        self.variables = list(model.component_data_objects(pyo.Var))
        self.values: list[float | None] | None = None

    def consider(self) -> None:
        for variable in self.variables:
            if variable.is_integer() and variable.value is not None:
                variable.set_value(round(variable.value), skip_validation=True)
        constraints = self.model.component_data_objects(pyo.Constraint, active=True)
        given = (row for row in constraints if row.parent_block() is not self.model.implied)
        feasible = all(_holds(row, pyo.value(row.body, exception=False)) for row in given)
        if feasible and all(_holds(v, v.value) for v in self.variables if v.value is not None):
            found = read_model(self.model, self.layout)
            if self.control.offer(found, at_least=pyo.value(self.model.objective)):
                self.values = [variable.value for variable in self.variables]

    def load(self) -> None:
        for variable, value in zip(self.variables, self.values or (), strict=False):
            variable.set_value(value, skip_validation=True)


def _holds(item: Any, value: float | None) -> bool:
    if value is None:
        return False
    slack = _TOLERANCE * (1 + abs(value))
    return (item.lb is None or value >= item.lb - slack) and (
        item.ub is None or value <= item.ub + slack
    )


def solve_restricted(
    session: Session, model: PyomoModel, layout: Layout, touched: list[Any]
) -> None:
    control = session.control
    if layout.formulation == "dual":
        raise InputError("a constraint on the dual does not restrict the model; use the primal")
    incumbent = _Incumbent(model, layout, control)
    if layout.problem.loss.capped:
        b_limit = _limit_on_b(model, layout, touched)
        unrestricted = _try_heuristic(incumbent)
    if layout.formulation == "big-m":
        _solve_with_big_m(session, incumbent, unrestricted, b_limit)
    else:
        state_ranges(model, layout, None)
        session.run(model, incumbent.consider, warm=bool(incumbent.values), ceiling=math.inf)
    incumbent.load()


def _limit_on_b(model: PyomoModel, layout: Layout, touched: list[Any]) -> float | None:
    """The user's limit on ``|b|``, where one is needed in place of ours."""
    needed = layout.problem.bias == "free" and layout.formulation == "big-m"
    if not needed or not any(variable is model.b for variable in touched):
        return None
    ends = [model.b.value] if model.b.fixed else model.b.bounds
    if None in ends:
        raise InputError(
            "an added constraint involves b, so no big-M can be proved. Give b bounds "
            "(model.b.bounds = (-10, 10)), or use the indicator formulation on scip"
        )
    return max(abs(end) for end in ends)


def _try_heuristic(incumbent: _Incumbent) -> float:
    """Consider the heuristic's model, which ignores the additions. Returns its objective."""
    control = incumbent.control
    trial = Control(control.problem, control.settings)
    trial.offer(control.problem.constant_model(0.0))
    with control.phase("heuristic"):
        find_start(trial, THOROUGH)
    assert trial.model is not None
    write_start(incumbent.model, incumbent.layout, trial.model)
    incumbent.consider()
    return trial.objective


def _solve_with_big_m(
    session: Session, incumbent: _Incumbent, unrestricted: float, b_limit: float | None
) -> None:
    """Without a feasible solution, *assume* a limit on the objective, and widen it if need be.

    The ranges then hold for all solutions within the limit, so the solver's bound counts up to it.
    """
    control, model, layout = session.control, incumbent.model, incumbent.layout
    big_m = control.settings.big_m

    def attempt(assumed: float, nodes: int | None = None) -> float:
        warm = incumbent.values is not None
        ranges = textbook(layout, assumed, b_limit)
        if warm and b_limit is None:
            ranges, _ = find_ranges(layout, control, assumed, may_fix=False)
        state_ranges(model, layout, ranges, big_m)
        incumbent.load()
        control.message = doubt = doubt_about_m(layout, ranges, big_m)
        ceiling = 0.0 if doubt else assumed
        return session.run(model, incumbent.consider, warm=warm, ceiling=ceiling, nodes=nodes).bound

    for widening in range(_WIDENINGS):
        if incumbent.values is not None or control.limit_reached():
            break
        assumed = 4 * unrestricted * 30**widening
        if attempt(assumed, _NODES_FOR_A_START) < math.inf and incumbent.values is None:
            attempt(assumed)
    if incumbent.values is None:
        control.message = (
            f"no solution has an objective below {control.bound:g}. Only the indicator "
            "formulation can prove that there is none"
        )
    elif not control.proved and not control.limit_reached():
        attempt(control.objective)
