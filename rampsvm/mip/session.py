"""One Pyomo model in the hands of one solver, and how far its claims are believed."""

import math
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from importlib import import_module
from typing import Any

import numpy as np

from rampsvm.clock import CLOCK
from rampsvm.control import Control
from rampsvm.mip.adapter import Outcome, Request
from rampsvm.mip.formulations import PyomoModel
from rampsvm.mip.layout import Layout
from rampsvm.presolve import kernel_remainder

_CONTRADICTION = 1e-5
_TAME_FEATURES = (1e-4, 1e5)
_TAME_OBJECTIVE = 1e-3
_ILL_SCALED = (
    "the numbers are too badly scaled for the solver's tolerances, so its bound is not used. "
    "Scale the features, or use the native solver"
)


class Session:
    def __init__(self, solver: str, control: Control, layout: Layout) -> None:
        with CLOCK.paused():
            self.adapter: Any = import_module(f"rampsvm.mip.{solver}")
        self.adapter.check_options(control.settings.solver_options)
        self.control = control
        control.details["solver_version"] = self.adapter.version()
        sizes = np.abs(layout.X).max(
            axis=0 if layout.problem.kernel.linear else None, keepdims=True
        )
        self.tame = bool(((sizes == 0) | (sizes == sizes.clip(*_TAME_FEATURES))).all())
        self._remainder = kernel_remainder(layout.problem)

    def _for_the_kernel(self, bound: float) -> float:
        """A bound for a kernel's features, less what their rounding can hide: ``½δ‖α‖²``.

        A classifier has ``Σα ≤ max(2, p) × objective``. A regression has ``α ≤ C``, or else
        ``‖α‖² ≤ 2 max C × objective``.
        """
        problem = self.control.problem
        if not self._remainder or math.isinf(bound):
            return bound
        squares = (max(2, problem.loss.exponent) * bound) ** 2
        if problem.loss.regression:
            squares = float(max(problem.costs @ problem.costs, 2 * problem.costs.max() * bound))
        return bound - self._remainder * squares / 2

    def run(
        self,
        model: PyomoModel,
        on_solution: Callable[[], None],
        *,
        warm: bool = False,
        ceiling: float = 0.0,
        gap: float | None = None,
        nodes: int | None = None,
    ) -> Outcome:
        """Solve the model. The solver's bound counts for the problem up to `ceiling`."""
        control = self.control
        if control.limit_reached():
            return Outcome("not started")
        # The solvers' tolerances are absolute, so a small objective is scaled up.
        scale = 1 / control.objective if 0 < control.objective < 1 else 1.0
        before = control.bound
        if ceiling and not self.tame:
            ceiling, control.message = 0.0, _ILL_SCALED

        def on_bound(bound: float) -> None:
            control.raise_bound(
                min(self._for_the_kernel(bound / scale), ceiling, control.objective)
            )

        def unscaled_solution() -> None:
            with _objective_times(model, 1 / scale):
                on_solution()

        nodes = min(control.nodes_left, nodes or control.nodes_left)
        request = Request(
            control, gap or control.target_gap, nodes, warm, unscaled_solution, on_bound
        )
        with _objective_times(model, scale):
            outcome = self.adapter.run(model, request)
        duals = outcome.duals
        for constraint in duals or ():
            duals[constraint] /= scale
        outcome = Outcome(outcome.status, outcome.bound / scale, duals)
        control.details |= {"solver_status": outcome.status, "solver_bound": outcome.bound}
        claimed = min(self._for_the_kernel(outcome.bound), ceiling)
        if ceiling and 0 < control.objective * scale < _TAME_OBJECTIVE:
            control.retract_bound(before)  # the objective has fallen to the tolerances: rescale
            return self.run(model, on_solution, ceiling=ceiling, gap=gap, nodes=nodes)
        if claimed > control.objective * (1 + _CONTRADICTION) + 1e-9 / scale:
            control.retract_bound(before)
            control.message = (
                f"the solver's bound, {claimed:g}, is above a model that we checked, so it is "
                "not used. Scale the features, or use the native solver"
            )
        elif math.isinf(claimed):
            control.raise_bound(math.inf)
        else:
            control.raise_bound(min(claimed, control.objective))
        return outcome


@contextmanager
def _objective_times(model: PyomoModel, factor: float) -> Iterator[None]:
    expression = model.objective.expr
    if factor != 1:
        model.objective.expr = factor * expression
    try:
        yield
    finally:
        model.objective.expr = expression
