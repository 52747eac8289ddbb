"""The heuristic alone: a good model quickly, with no search for a proof."""

from collections.abc import Collection

from rampsvm.core.control import Control
from rampsvm.core.problem import Problem
from rampsvm.core.result import Status
from rampsvm.core.settings import Settings
from rampsvm.solvers.methods.native import Native
from rampsvm.solvers.needs import check_needs_no_pyomo
from rampsvm.solvers.search.capped import solve_without_search
from rampsvm.solvers.solver import Solver


class Heuristic(Solver):
    name = "heuristic"
    takes = "what the native solver takes, with no bound on a ramp or step problem"

    def check(self, problem: Problem, settings: Settings) -> None:
        check_needs_no_pyomo(self.name, problem, settings)
        super().check(problem, settings)

    def for_problem(self, problem: Problem) -> Solver:
        """A convex problem is quick to solve exactly."""
        return self if problem.loss.capped else Native()

    def options_used(self, problem: Problem, settings: Settings) -> Collection[str]:
        return ("insertion", "shrinking")

    def run(self, control: Control) -> Status | None:
        return solve_without_search(control)
