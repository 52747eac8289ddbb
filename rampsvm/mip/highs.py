"""HiGHS: QPs and MILPs directly, and MIQPs, which it refuses, by outer approximation.

Outer approximation (Duran and Grossmann, Math. Programming 36, 1986) replaces each ``½x²`` by a
variable above some of its tangents. That MILP's bound is valid. Its solution's integers are fixed
and the QP is solved, for an incumbent; tangents at both points cut the choice off unless it is
optimal.
"""

import math
import sys
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import highspy
import numpy as np
from pyomo.common.collections import ComponentMap

from rampsvm.arrays import Floats
from rampsvm.errors import InputError
from rampsvm.mip.adapter import Outcome, Request
from rampsvm.mip.formulations import PyomoModel
from rampsvm.mip.matrices import Matrices, to_matrices

_Status = highspy.HighsModelStatus
_INFEASIBLE = (_Status.kInfeasible, _Status.kUnboundedOrInfeasible)
_FIRST_TANGENTS = np.append(0.0, np.outer([-1, 1], 2.0 ** np.arange(-8, 3)))


def version() -> str:
    return f"HiGHS {highspy.Highs().version()}"


def check_options(options: Mapping[str, Any]) -> None:
    highs = highspy.Highs()
    highs.silent()
    _set_options(highs, options)


def _set_options(highs: Any, options: Mapping[str, Any]) -> None:
    for name, value in options.items():
        if highs.getOptionType(name)[0] != highspy.HighsStatus.kOk:
            raise InputError(f"HiGHS has no option {name!r}")
        text = str(value).lower() if isinstance(value, bool) else str(value)
        if highs.setOptionValue(name, text) != highspy.HighsStatus.kOk:
            raise InputError(f"HiGHS's option {name!r} cannot be {value!r}")


def run(model: PyomoModel, request: Request) -> Outcome:
    with request.control.phase("transfer"):
        matrices = to_matrices(model)
    highspy.Highs.resetGlobalScheduler(True)  # or the process keeps its first thread count
    with request.control.phase("solver"):
        if matrices.integer.any():
            return _OuterApproximation(matrices, request).run()
        return _solve_continuous(matrices, request)


def _load(matrices: Matrices, request: Request) -> Any:
    """A HiGHS instance with the linear part of the model."""
    settings, A = request.control.settings, matrices.A
    highs = highspy.Highs()
    highs.setOptionValue("log_to_console", False)
    highs.setOptionValue("output_flag", settings.log)
    if settings.log:
        highs.cbLogging.subscribe(lambda event: print(event.message, end="", file=sys.stderr))
    defaults = {
        "threads": settings.threads,
        "random_seed": settings.seed % 2**31,
        "mip_rel_gap": request.gap / 2,
        "mip_abs_gap": 0.0,
        "mip_feasibility_tolerance": request.tolerance,
        "primal_feasibility_tolerance": request.tolerance / 10,
        "qp_regularization_value": 0.0,  # the default makes an unbounded dual look optimal
    }
    _set_options(highs, defaults | dict(settings.solver_options))
    count = len(matrices.cost)
    highs.addVars(count, matrices.lower, matrices.upper)
    highs.changeColsCost(count, np.arange(count), matrices.cost)
    highs.changeObjectiveOffset(matrices.offset)
    highs.addRows(
        A.shape[0], matrices.row_lower, matrices.row_upper, A.nnz, A.indptr[:-1], A.indices, A.data
    )
    return highs


def _run(highs: Any, request: Request) -> Any:
    highs.setOptionValue("time_limit", request.control.seconds_left)
    highs.run()
    return highs.getModelStatus()


def _solve_qp(matrices: Matrices, request: Request) -> tuple[Any, Any]:
    highs, curved = _load(matrices, request), np.flatnonzero(matrices.curvature)
    if curved.size:
        count, kind = len(matrices.cost), highspy.HessianFormat.kTriangular
        starts = np.searchsorted(curved, np.arange(count))
        highs.passHessian(count, curved.size, kind, starts, curved, matrices.curvature[curved])
    status = _run(highs, request)
    if status not in (_Status.kOptimal, _Status.kTimeLimit, *_INFEASIBLE):
        highs.setOptionValue("qp_regularization_value", 1e-7)  # a singular reduced Hessian
        status = _run(highs, request)
    return highs, status


def _solve_continuous(matrices: Matrices, request: Request) -> Outcome:
    highs, status = _solve_qp(matrices, request)
    words = highs.modelStatusToString(status)
    if status != _Status.kOptimal:
        return Outcome(words, math.inf if status in _INFEASIBLE else 0.0)
    solution = highs.getSolution()
    x = np.array(solution.col_value)
    matrices.load(x)
    request.on_solution()
    duals = ComponentMap(zip(matrices.constraints, solution.row_dual, strict=True))
    bound = matrices.objective(x) - abs(matrices.objective(x)) * request.tolerance / 10
    return Outcome(words, matrices.sense * bound, duals)


class _OuterApproximation:
    """With nothing curved in the objective, this is one run of the MILP."""

    def __init__(self, matrices: Matrices, request: Request) -> None:
        self.matrices, self.request, self.control = matrices, request, request.control
        self.curved = np.flatnonzero(matrices.curvature)
        self.best = matrices.values() if request.warm else None
        self.bound = 0.0
        self.nodes_before = self.control.nodes
        self.highs = highs = _load(matrices, request)
        integers, k = np.flatnonzero(matrices.integer), len(self.curved)
        highs.changeColsIntegrality(len(integers), integers, np.ones(len(integers), np.uint8))
        highs.addVars(k, np.zeros(k), np.full(k, np.inf))
        self.epigraph = len(matrices.cost) + np.arange(k)
        highs.changeColsCost(k, self.epigraph, matrices.curvature[self.curved])
        highs.cbMipInterrupt.subscribe(self._poll)
        centre = np.zeros(k) if self.best is None else self.best[self.curved]
        for offset in _FIRST_TANGENTS:
            self._add_tangents(centre + offset * (np.abs(centre).max(initial=0) or 1.0))

    @property
    def value(self) -> float:
        return math.inf if self.best is None else self.matrices.objective(self.best)

    def run(self) -> Outcome:
        previous = None
        while True:
            status, x = self._solve_master()
            words = self.highs.modelStatusToString(status)
            if status in _INFEASIBLE:
                return Outcome(words, math.inf)
            if x is not None:
                self._learn_from(x)
            closed = self.bound >= self.value * (1 - self.request.gap)
            stuck = x is None or (previous is not None and np.allclose(x, previous, 1e-12, 0))
            if closed or stuck or status != _Status.kOptimal or self.control.limit_reached():
                if self.best is not None:
                    self.matrices.load(self.best)
                return Outcome(words, self.bound)
            previous = x

    def _solve_master(self) -> tuple[Any, Floats | None]:
        highs, before = self.highs, self.control.nodes
        if self.best is not None:
            start = np.append(self.best, self.best[self.curved] ** 2 / 2)
            highs.setSolution(len(start), np.arange(len(start)), start)
        left = self.request.nodes - (before - self.nodes_before)
        highs.setOptionValue("mip_max_nodes", min(max(left, 0), 2**31 - 1))
        status = _run(highs, self.request)
        info = highs.getInfo()
        self.control.nodes = before + max(info.mip_node_count, 0)
        if status != _Status.kSolveError:
            self._raise_bound(info.mip_dual_bound)
        if info.primal_solution_status != highspy.kSolutionStatusFeasible:
            return status, None
        return status, np.array(highs.getSolution().col_value)[: len(self.matrices.cost)]

    def _learn_from(self, x: Floats) -> None:
        matrices, points = self.matrices, [x]
        lower, upper = (
            np.where(matrices.integer, x.round(), v) for v in (matrices.lower, matrices.upper)
        )
        highs, status = _solve_qp(replace(matrices, lower=lower, upper=upper), self.request)
        if status == _Status.kOptimal:
            points.append(np.array(highs.getSolution().col_value))
        for point in points:
            self._add_tangents(point[self.curved])
            matrices.load(point)
            self.request.on_solution()
        if matrices.objective(points[-1]) < self.value:
            self.best = points[-1]

    def _add_tangents(self, at: Floats) -> None:
        """``t − a·x ≥ −½a²`` for each curved x."""
        k = len(at)
        columns = np.column_stack([self.curved, self.epigraph]).ravel()
        entries = np.column_stack([-at, np.ones(k)]).ravel()
        self.highs.addRows(
            k, -(at**2) / 2, np.full(k, np.inf), 2 * k, 2 * np.arange(k), columns, entries
        )

    def _raise_bound(self, bound: float) -> None:
        if self.bound < bound < math.inf:
            self.bound = bound
            self.request.on_bound(bound)

    def _poll(self, event: Any) -> None:
        self._raise_bound(event.data_out.mip_dual_bound)
        event.interrupt(self.control.should_stop())
