"""Our own exact solver: the heuristic and then branch-and-bound, or a convex solver."""

from collections.abc import Collection
from contextlib import suppress

from rampsvm.core.control import Control
from rampsvm.core.options import ACCELERATIONS
from rampsvm.core.problem import Problem
from rampsvm.core.result import Status
from rampsvm.core.settings import Settings
from rampsvm.runtime.stopping import Stopped
from rampsvm.solvers.compiling import compile_for
from rampsvm.solvers.convex.native import solve_convex
from rampsvm.solvers.needs import check_needs_no_pyomo
from rampsvm.solvers.proofs.writing import check_covered, proving
from rampsvm.solvers.search.capped import solve_capped
from rampsvm.solvers.search.checkpoint import checkpointing
from rampsvm.solvers.search.collaborators import Collaborators
from rampsvm.solvers.search.remote import sharing_the_tree
from rampsvm.solvers.solver import Solver


class Native(Solver):
    name = "native"
    takes = "every loss and kernel; variants of ramp and step; proofs, checkpoints, clusters"

    def check(self, problem: Problem, settings: Settings) -> None:
        check_needs_no_pyomo(self.name, problem, settings)
        if settings.proof is not None:
            check_covered(problem)

    def options_used(self, problem: Problem, settings: Settings) -> Collection[str]:
        if not problem.loss.capped:
            return ("shrinking",)
        return ("search", "node_limit", "scheduler", *ACCELERATIONS)

    def run(self, control: Control) -> Status | None:
        with (
            proving(control) as evidence,
            checkpointing(control) as resumption,
            sharing_the_tree(control) as cluster,
            suppress(Stopped),  # so that the proof and the checkpoint are still written
        ):
            if control.problem.loss.capped:
                compile_for(control.problem, control.settings)
                return solve_capped(control, Collaborators(evidence, resumption, cluster))
            with control.statistics.phase("solver"):
                evidence.multipliers = solve_convex(control)
        return None
