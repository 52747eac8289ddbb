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
from typing import Any

import pyomo.environ as pyo

from rampsvm.core.control import Control
from rampsvm.core.errors import InputError
from rampsvm.runtime.stopping import Stopped
from rampsvm.solvers.ceilings import no_solution_below, widening_ceilings
from rampsvm.solvers.heuristics.start import THOROUGH, find_start
from rampsvm.solvers.mip.capped import find_ranges, objection_to_m
from rampsvm.solvers.mip.changes import is_feasible
from rampsvm.solvers.mip.formulations import PyomoModel, state_ranges
from rampsvm.solvers.mip.layout import Layout
from rampsvm.solvers.mip.ranges import Ranges, textbook
from rampsvm.solvers.mip.session import Session
from rampsvm.solvers.mip.values import read_model, write_start

_NODES_FOR_A_START = 300  # any solution lets the ranges be tightened, so stop early
_SLIP = 3e-6  # what a feasible row may lack; inflating by more could break the user's additions


class _Incumbent:
    """The best values of the model's variables that meet all its constraints."""

    def __init__(self, model: PyomoModel, layout: Layout, control: Control) -> None:
        self.model, self.layout, self.control = model, layout, control
        self.variables = list(model.component_data_objects(pyo.Var))
        self.values: list[float | None] | None = None

    def consider(self) -> None:
        for variable in self.variables:
            if variable.is_integer() and variable.value is not None and not variable.fixed:
                variable.set_value(round(variable.value), skip_validation=True)
        if is_feasible(self.model, but_for=self.model.component("implied")):
            found = read_model(self.model, self.layout, slip=_SLIP)
            if self.control.offer(found, at_least=pyo.value(self.model.objective)):
                self.values = [variable.value for variable in self.variables]

    def load(self) -> None:
        for variable, value in zip(self.variables, self.values or (), strict=False):
            variable.set_value(value, skip_validation=True)


def solve_restricted(
    session: Session, model: PyomoModel, layout: Layout, touched: list[Any]
) -> None:
    control = session.control
    if layout.formulation == "dual":
        raise InputError("a constraint on the dual does not restrict the model; use the primal")
    incumbent = _Incumbent(model, layout, control)
    try:
        if control.start is not None:
            write_start(model, layout, control.start)
            incumbent.consider()
        if layout.formulation == "big-m":
            search = _BigMSearch(session, incumbent, touched)
            if _is_unaided(control):
                search.solve_unaided()
            elif search.find_a_solution() and not control.proved and not control.limit_reached():
                search.attempt(control.incumbent.objective)
            return
        if layout.problem.loss.capped:
            if not _is_unaided(control):
                _try_heuristic(incumbent)
            state_ranges(model, layout, None)
        session.run(model, incumbent.consider, warm=bool(incumbent.values), ceiling=math.inf)
    finally:
        incumbent.load()


def _is_unaided(control: Control) -> bool:
    """A relaxation gives no solution that meets the additions, from which we could tighten."""
    return control.settings.cold or control.settings.relax


def restate_big_m(session: Session, model: PyomoModel, layout: Layout, touched: list[Any]) -> bool:
    """Derive the big-Ms again from a solution, which stays in the variables. False without one."""
    incumbent = _Incumbent(model, layout, session.control)
    incumbent.consider()
    search = _BigMSearch(session, incumbent, touched)
    if found := search.find_a_solution():
        search.state(session.control.incumbent.objective)
    return found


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
    trial = control.side_solve(control.problem, control.settings)
    trial.offer_constants()
    with control.statistics.phase("heuristic"):
        find_start(trial, THOROUGH)
    if trial.incumbent.model is None:
        control.raise_bound(trial.bound)
        raise Stopped
    write_start(incumbent.model, incumbent.layout, trial.incumbent.model)
    incumbent.consider()
    return trial.incumbent.objective


class _BigMSearch:
    """Without a feasible solution, *assume* a limit on the objective, and widen it if need be.

    The ranges then hold for all solutions within the limit, so the solver's bound counts up to it.
    """

    def __init__(self, session: Session, incumbent: _Incumbent, touched: list[Any]) -> None:
        self.session, self.incumbent, self.control = session, incumbent, session.control
        self.model, self.layout = incumbent.model, incumbent.layout
        self.b_limit = _limit_on_b(self.model, self.layout, touched)

    def find_a_solution(self) -> bool:
        control, incumbent = self.control, self.incumbent
        unrestricted = _try_heuristic(incumbent)
        for assumed in widening_ceilings(4 * unrestricted):
            if incumbent.values is not None or control.limit_reached():
                break
            if self.attempt(assumed, _NODES_FOR_A_START) < math.inf and incumbent.values is None:
                self.attempt(assumed)
        if incumbent.values is None:
            control.notes.message = no_solution_below(control.bound)
        return incumbent.values is not None

    def solve_unaided(self) -> None:
        """With the textbook big-Ms of the best constant model, widened if additions need it."""
        control, problem = self.control, self.layout.problem
        all_given_up = problem.capped_loss.height * float(problem.costs.sum())
        first = min(all_given_up, *map(problem.objective, problem.constant_models()))
        for assumed in widening_ceilings(first):
            bound = self.attempt(assumed)
            if (
                bound <= assumed
                or control.incumbent.objective <= assumed
                or control.limit_reached()
            ):
                return
        if self.incumbent.values is None:
            control.notes.message = no_solution_below(control.bound)

    def state(self, assumed: float) -> Ranges:
        ranges = textbook(self.layout, assumed, self.b_limit)
        may_tighten = self.b_limit is None and not _is_unaided(self.control)
        if self.incumbent.values is not None and may_tighten:
            ranges, _ = find_ranges(self.layout, self.control, assumed, may_fix=False)
        state_ranges(self.model, self.layout, ranges, self.control.settings.big_m)
        self.incumbent.load()
        return ranges

    def attempt(self, assumed: float, nodes: int | None = None) -> float:
        """Solve under the assumption. Returns the solver's bound."""
        control, incumbent = self.control, self.incumbent
        objection = objection_to_m(self.layout, self.state(assumed), control.settings.big_m)
        control.notes.message, ceiling = objection, 0.0 if objection else assumed
        warm = incumbent.values is not None and not _is_unaided(control)
        return self.session.run(
            self.model, incumbent.consider, warm=warm, ceiling=ceiling, nodes=nodes
        ).bound
