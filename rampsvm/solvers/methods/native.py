"""Our own exact solver: the heuristic and then branch-and-bound, or a convex solver."""

from collections.abc import Collection

from rampsvm.core.control import Control
from rampsvm.core.options import ACCELERATIONS
from rampsvm.core.problem import Problem
from rampsvm.core.result import Status
from rampsvm.core.settings import Settings
from rampsvm.solvers.convex.native import Convex
from rampsvm.solvers.needs import check_needs_no_pyomo
from rampsvm.solvers.proofs.writing import check_covered
from rampsvm.solvers.search.native import solve_capped
from rampsvm.solvers.solver import Solver


class Native(Solver):
    name = "native"
    takes = "every loss and kernel; variants of ramp and step; proofs, checkpoints, clusters"

    def check(self, problem: Problem, settings: Settings) -> None:
        check_needs_no_pyomo(self.name, problem, settings)
        if settings.proof is not None:
            check_covered(problem)

    def for_problem(self, problem: Problem) -> Solver:
        return self if problem.loss.capped else Convex()

    def options_used(self, problem: Problem, settings: Settings) -> Collection[str]:
        return ("search", "node_limit", "scheduler", *ACCELERATIONS)

    def run(self, control: Control) -> Status | None:
        return solve_capped(control)
