"""HiGHS: QPs and MILPs directly, and MIQPs, which it refuses, by outer approximation.

Outer approximation (Duran and Grossmann, Math. Programming 36, 1986) replaces each ``½x²`` by a
variable above some of its tangents. That MILP's bound is valid. Its solution's integers are fixed
and the QP is solved, for an incumbent; tangents at both points cut the choice off unless it is
optimal.
"""

import math
import time
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import highspy
import numpy as np

from rampsvm.core.errors import InputError
from rampsvm.numerics.arrays import Floats
from rampsvm.runtime.child import PARENT
from rampsvm.solvers.mip.backend import Ability, Backend, NamedStart, Outcome, Program, Request

_Status = highspy.HighsModelStatus
_INFEASIBLE = (_Status.kInfeasible, _Status.kUnboundedOrInfeasible)
_LIMITS = {
    _Status.kTimeLimit: "time",
    **dict.fromkeys((_Status.kSolutionLimit, _Status.kIterationLimit), "other"),
    **dict.fromkeys((_Status.kMemoryLimit, _Status.kObjectiveTarget), "other"),
}
_FIRST_TANGENTS = np.append(0.0, np.outer([-1, 1], 2.0 ** np.arange(-8, 3)))  # dense at the start


class _Altered(Exception):
    """HiGHS would not take the program as it is."""


class Highs(Backend):
    name, title, package, start_suffix = "highs", "HiGHS", "highspy", "highs.sol"
    objective_options = ("objectivebound", "objectivetarget", "mipabsgap")
    harmless_options = (
        *("*limit", "mipmax*", "mip*gap", "objectivebound", "objectivetarget", "log*"),
        *("outputflag", "threads", "parallel", "randomseed", "presolve", "simplex*strategy"),
        *("mipheuristic*", "mipdetectsymmetry", "mipallowrestart", "mippscostminreliable"),
        *("mipfeasibilitytolerance", "primalfeasibilitytolerance"),
    )
    abilities = frozenset({Ability.INTEGERS, Ability.SQUARES, Ability.SQUARES_WITH_INTEGERS})

    def version(self) -> str:
        return highspy.Highs().version()

    def check_options(self, options: Mapping[str, Any]) -> None:
        highs = highspy.Highs()
        highs.silent()
        _set_options(highs, options)

    def run(self, program: Program, request: Request) -> Outcome:
        highspy.Highs.resetGlobalScheduler(True)  # or the process keeps its first thread count
        try:
            if program.integer.any():
                return _OuterApproximation(program, _Runner(request)).run()
            return _solve_continuous(program, _Runner(request))
        except _Altered as error:
            return Outcome("not loaded", objection=str(error))

    def start_text(self, start: NamedStart) -> str:
        lines = [
            "Model status",
            "Unknown",
            "",
            "# Primal solution values",
            "Feasible",
            "Objective 0",
        ]
        lines.append(f"# Columns {len(start.values)}")
        return "\n".join([*lines, *(f"{name} {v!r}" for name, v in start.values.items()), ""])


def _set_options(highs: Any, options: Mapping[str, Any]) -> None:
    for name, value in options.items():
        if highs.getOptionType(name)[0] != highspy.HighsStatus.kOk:
            raise InputError(f"HiGHS has no option {name!r}")
        text = str(value).lower() if isinstance(value, bool) else str(value)
        if highs.setOptionValue(name, text) != highspy.HighsStatus.kOk:
            raise InputError(f"HiGHS's option {name!r} cannot be {value!r}")


class _Runner:
    """Runs HiGHS instances that share one allowance: the lower of the user's limits and ours."""

    def __init__(self, request: Request) -> None:
        self.request, options = request, request.options
        seconds = min(request.seconds, float(options.get("time_limit", math.inf)))
        self.deadline = time.monotonic() + seconds
        self.node_limit = min(request.nodes, int(options.get("mip_max_nodes", 2**31 - 1)))
        self.nodes = 0
        self.cutoff = float(options.get("objective_bound", math.inf))
        ours = {
            "threads": request.threads,
            "random_seed": request.seed % 2**31,
            "mip_rel_gap": request.gap / 2,
            "mip_abs_gap": 0.0,
            "mip_feasibility_tolerance": request.tolerance,
            "primal_feasibility_tolerance": request.tolerance / 10,
            "qp_regularization_value": 0.0,  # the default makes an unbounded dual look optimal
        }
        self.settings = ours | options | {"time_limit": seconds, "mip_max_nodes": self.node_limit}
        PARENT.send("settings", self.settings)

    def load(self, program: Program) -> Any:
        """A HiGHS instance with the linear part of the program."""
        request = self.request
        highs: Any = highspy.Highs()
        highs.setOptionValue("log_to_console", False)
        highs.setOptionValue("output_flag", request.log)
        if request.log:
            highs.cbLogging.subscribe(lambda event: PARENT.send("log", event.message))
        _set_options(highs, self.settings)
        _check_sizes(highs, program)
        count, rows = len(program.cost), (program.row_lower, program.row_upper)
        matrix = len(program.entries), program.starts[:-1], program.columns, program.entries
        _check(highs.addVars(count, program.lower, program.upper), "variables' bounds")
        _check(highs.changeColsCost(count, np.arange(count), program.cost), "costs")
        _check(highs.changeObjectiveOffset(program.offset), "objective")
        _check(highs.addRows(len(program.row_lower), *rows, *matrix), "constraints")
        return highs

    def run(self, highs: Any) -> Any:
        highs.setOptionValue("time_limit", max(self.deadline - time.monotonic(), 0.0))
        highs.setOptionValue("mip_max_nodes", max(self.node_limit - self.nodes, 0))
        highs.run()
        self.nodes += max(highs.getInfo().mip_node_count, 0)
        return highs.getModelStatus()

    def outcome(self, highs: Any, bound: float = -math.inf, duals: Any = None) -> Outcome:
        status = highs.getModelStatus()
        limit = _LIMITS.get(status)
        if status == _Status.kSolutionLimit and self.nodes >= self.node_limit:
            limit = "nodes"
        elif status == _Status.kOptimal and {"mip_rel_gap", "mip_abs_gap"} & {
            *self.request.options
        }:
            limit = "other"
        bound = math.inf if status in _INFEASIBLE else bound
        outcome = Outcome(highs.modelStatusToString(status), bound, self.nodes, limit, duals)
        return outcome.under(self.cutoff)


def _check(status: Any, what: str) -> None:
    if status == highspy.HighsStatus.kError:
        raise _Altered(f"HiGHS refused the model's {what}, as too large for its tolerances")


def _check_sizes(highs: Any, program: Program) -> None:
    """HiGHS reads a huge cost as infinite, and a tiny coefficient as 0.

    That is within its tolerances only in a row that has a coefficient of ordinary size too.
    """
    if np.abs(program.cost).max() >= highs.getOptionValue("infinite_cost")[1]:
        raise _Altered("a cost is too large for HiGHS")
    sizes, count = np.abs(program.entries), len(program.row_lower)
    rows = np.repeat(np.arange(count), np.diff(program.starts))
    dropped = (sizes > 0) & (sizes <= highs.getOptionValue("small_matrix_value")[1])
    if not np.isin(rows[dropped], rows[sizes >= 0.5]).all():
        raise _Altered("a constraint's coefficients are so small that HiGHS would drop them")


def _solve_qp(program: Program, runner: _Runner) -> tuple[Any, Any]:
    highs, curved = runner.load(program), np.flatnonzero(program.curvature)
    if curved.size:
        count, kind = len(program.cost), highspy.HessianFormat.kTriangular
        diagonal = np.searchsorted(curved, np.arange(count)), curved, program.curvature[curved]
        _check(highs.passHessian(count, curved.size, kind, *diagonal), "quadratic terms")
    status = runner.run(highs)
    if status not in (_Status.kOptimal, *_LIMITS, *_INFEASIBLE):
        highs.setOptionValue("qp_regularization_value", 1e-7)  # a singular reduced Hessian
        status = runner.run(highs)
    return highs, status


def _solve_continuous(program: Program, runner: _Runner) -> Outcome:
    highs, status = _solve_qp(program, runner)
    solution = highs.getSolution()
    x = np.array(solution.col_value)
    if solution.value_valid and status in (_Status.kOptimal, *_LIMITS):
        PARENT.send("solution", x)
    if status != _Status.kOptimal:
        return runner.outcome(highs)
    bound = runner.request.below(program.objective(x))
    return runner.outcome(highs, bound, np.array(solution.row_dual))


class _OuterApproximation:
    """With nothing curved in the objective, this is one run of the MILP."""

    def __init__(self, program: Program, runner: _Runner) -> None:
        self.program, self.runner = program, runner
        self.curved = np.flatnonzero(program.curvature)
        self.best, self.bound = runner.request.start, -math.inf
        self.highs = highs = runner.load(program)
        integers, k = np.flatnonzero(program.integer), len(self.curved)
        highs.changeColsIntegrality(len(integers), integers, np.ones(len(integers), np.uint8))
        highs.addVars(k, np.zeros(k), np.full(k, np.inf))
        self.epigraph = len(program.cost) + np.arange(k)
        _check(highs.changeColsCost(k, self.epigraph, program.curvature[self.curved]), "costs")
        highs.cbMipInterrupt.subscribe(self._poll)
        highs.cbMipImprovingSolution.subscribe(self._send_improvement)
        centre = np.zeros(k) if self.best is None else self.best[self.curved]
        for offset in _FIRST_TANGENTS:
            self._add_tangents(centre + offset * (np.abs(centre).max(initial=0) or 1.0))

    @property
    def value(self) -> float:
        return math.inf if self.best is None else self.program.objective(self.best)

    def run(self) -> Outcome:
        previous = None
        while True:
            status, x = self._solve_master()
            outcome = self.runner.outcome(self.highs, self.bound)
            if x is not None:
                self._learn_from(x)
            closed = self.bound >= self.value * (1 - self.runner.request.gap)
            stuck = x is None or (previous is not None and np.allclose(x, previous, 1e-12, 0))
            if closed or stuck or status != _Status.kOptimal or PARENT.wants_to_stop:
                return outcome
            previous = x

    def _solve_master(self) -> tuple[Any, Floats | None]:
        highs = self.highs
        if self.best is not None:
            start = np.append(self.best, self.best[self.curved] ** 2 / 2)
            highs.setSolution(len(start), np.arange(len(start)), start)
        elif (hint := self.runner.request.hint) is not None:  # HiGHS completes the integers
            known = np.flatnonzero(self.program.integer & ~np.isnan(hint))
            highs.setSolution(len(known), known, hint[known])
        status, info = self.runner.run(highs), highs.getInfo()
        if status != _Status.kSolveError:
            self._raise_bound(info.mip_dual_bound, 0)
        if info.primal_solution_status != highspy.kSolutionStatusFeasible:
            return status, None
        return status, np.array(highs.getSolution().col_value)[: len(self.program.cost)]

    def _learn_from(self, x: Floats) -> None:
        program, points = self.program, [x]
        lower, upper = (
            np.where(program.integer, x.round(), end) for end in (program.lower, program.upper)
        )
        highs, status = _solve_qp(replace(program, lower=lower, upper=upper), self.runner)
        if status == _Status.kOptimal:
            points.append(np.array(highs.getSolution().col_value))
        for point in points:
            self._add_tangents(point[self.curved])
            PARENT.send("solution", point)
        if program.objective(points[-1]) < self.value:
            self.best = points[-1]

    def _add_tangents(self, at: Floats) -> None:
        """``t − a·x ≥ −½a²`` for each curved x. If HiGHS refuses them, the bound is only weaker."""
        k = len(at)
        columns = np.column_stack([self.curved, self.epigraph]).ravel()
        entries = np.column_stack([-at, np.ones(k)]).ravel()
        self.highs.addRows(
            k, -(at**2) / 2, np.full(k, np.inf), 2 * k, 2 * np.arange(k), columns, entries
        )

    def _raise_bound(self, bound: float, running_nodes: int) -> None:
        if self.bound < bound < math.inf:
            self.bound = bound = min(bound, self.runner.cutoff)
            PARENT.send("bound", (bound, self.runner.nodes + running_nodes))

    def _poll(self, event: Any) -> None:
        self._raise_bound(event.data_out.mip_dual_bound, event.data_out.mip_node_count)
        event.interrupt(PARENT.wants_to_stop)

    def _send_improvement(self, event: Any) -> None:
        PARENT.send("solution", np.array(event.data_out.mip_solution)[: len(self.program.cost)])
