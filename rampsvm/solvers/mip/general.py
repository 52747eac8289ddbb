"""A back end, such as SCIP, as a solver: it is handed the problem as a Pyomo model."""

from collections.abc import Collection, Mapping
from importlib import import_module
from typing import Any

from rampsvm.core.control import Control
from rampsvm.core.options import ACCELERATIONS, BACKENDS
from rampsvm.core.problem import Problem
from rampsvm.core.result import Status
from rampsvm.core.settings import Settings
from rampsvm.runtime.clock import CLOCK
from rampsvm.solvers.mip import abilities
from rampsvm.solvers.solver import Solver

_NOT_IN_TIGHTENING = ("ladder", "groups", "cones", "perspective")


class GeneralSolver(Solver):
    has_own_log = True

    def __init__(self, name: str) -> None:
        self.name = name
        self.takes = abilities.takes(name)

    def check(self, problem: Problem, settings: Settings) -> None:
        formulation = abilities.choose_formulation(problem, settings.formulation, settings.big_m)
        abilities.check_solver(self.name, problem, formulation, settings.relax)
        super().check(problem, settings)

    def check_options(self, options: Mapping[str, Any]) -> None:
        if options:
            BACKENDS[self.name]().check_options(options)

    def options_used(self, problem: Problem, settings: Settings) -> Collection[str]:
        """Tightening runs parts of both searches, and the heuristic gives the start."""
        if not problem.loss.capped:
            return ["cold"]  # as a convex model always is
        used = ["cold", "node_limit", "tighten"]
        if not settings.cold:
            used += [name for name in ACCELERATIONS if name not in _NOT_IN_TIGHTENING]
        return used

    def load(self) -> None:
        """Importing Pyomo takes a while, which only its users pay."""
        with CLOCK.paused():
            import_module("rampsvm.solvers.mip.route")

    def run(self, control: Control) -> Status | None:
        self.load()
        from rampsvm.solvers.mip.route import solve_problem

        solve_problem(self.name, control)
        return Status.HEURISTIC if control.settings.relax else None
