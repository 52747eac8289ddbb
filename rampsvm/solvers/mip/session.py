"""One Pyomo model in the hands of one solver, and how far its claims are believed."""

import math
import sys
from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np
from pyomo.common.collections import ComponentMap

from rampsvm.core.control import Control
from rampsvm.core.options import BACKENDS
from rampsvm.core.result import Status
from rampsvm.presolve.features import kernel_remainder
from rampsvm.runtime.child import Died
from rampsvm.runtime.clock import CLOCK
from rampsvm.runtime.stopping import Stopped, run_apart
from rampsvm.solvers.mip.abilities import require
from rampsvm.solvers.mip.backend import Ability, Backend, Outcome, Request
from rampsvm.solvers.mip.formulations import PyomoModel
from rampsvm.solvers.mip.layout import Layout
from rampsvm.solvers.mip.translation import Translation

_TAME_FEATURES = (1e-4, 1e5)  # where absolute tolerances near 1e-6 still mean something
_TAME_OBJECTIVE = 1e-3  # a smaller one is within reach of those tolerances
_SLIP = 0.1  # of the gap: ten times the feasibility tolerance, which follows it
_LONGEST = 1e20  # SCIP's infinity, in seconds
_STATUSES = {"time": Status.TIME_LIMIT, "nodes": Status.NODE_LIMIT, "other": Status.HEURISTIC}
_REMEDY = "Scale the features, or use the native solver"


class Session:
    def __init__(self, solver: str, control: Control, layout: Layout) -> None:
        self.solver, self.control, self.formulation = solver, control, layout.formulation
        with CLOCK.paused():  # loading the solver, here and in its own process, is not solving
            self.backend: Backend = BACKENDS[solver]()
            if control.settings.solver_options:
                self.backend.check_options(control.settings.solver_options)
            version = run_apart(self.backend.version)
        control.notes.solver_version = f"{self.backend.title} {version}"
        control.notes.given = {
            "formulation": layout.formulation,
            "start": None,
            "tightening": False,
        }
        sizes = np.abs(layout.X).max(
            axis=0 if layout.problem.kernel.linear else None, keepdims=True
        )
        self.tame = bool(((sizes == 0) | (sizes == sizes.clip(*_TAME_FEATURES))).all())
        self.is_relied_on = False
        """Whether the control's bound rests on the solver's word."""
        self._remainder = kernel_remainder(layout.problem)

    def _for_the_kernel(self, bound: float) -> float:
        """A bound for a kernel's features, less what their rounding can hide: ``½δ‖α‖²``.

        A classifier has ``Σα ≤ max(2, p) × objective``. A regression has ``α ≤ C``, or else
        ``‖α‖² ≤ 2 max C × objective``. A ramp's rows that a variant holds on the kink can
        have more; then this is an estimate, as the solver's own tolerances are.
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
        with control.statistics.phase("transfer"):
            translation = Translation(model)
        if control.settings.relax:
            translation.program, warm = translation.program.relaxed(), False
            control.notes.message = control.notes.message or "only the relaxation was solved"
        self._check_abilities(translation)
        if ceiling and not self.tame:
            ceiling = 0.0
            control.notes.message = (
                "the numbers are too badly scaled for the solver's tolerances, so its bound is not "
                f"used. {_REMEDY}"
            )
        if ceiling and (doubtful := self.backend.doubtful_options(control.settings.solver_options)):
            ceiling = 0.0
            control.notes.message = (
                f"the option {doubtful[0]} is not known to leave {self.backend.title}'s bound "
                "valid, so that bound is not used"
            )
        before, request = control.bound, self._request(gap, nodes, translation if warm else None)
        if self.formulation == "own" and not control.settings.relax:
            request = replace(request, hint=translation.hint())
        self._note_what_is_given(model, warm)
        call = _Call(self, translation, request, on_solution, ceiling)
        with control.statistics.phase("solver"):
            outcome = call.run()
        control.notes.details |= {"solver_status": outcome.status, "solver_bound": outcome.bound}
        claimed = min(outcome.bound, ceiling)
        if ceiling and 0 < control.incumbent.objective * call.scale < _TAME_OBJECTIVE:
            control.retract_bound(before)  # the objective has fallen to the tolerances: rescale
            return self.run(model, on_solution, ceiling=ceiling, gap=gap, nodes=nodes)
        if (
            self._for_the_kernel(claimed)
            > control.incumbent.objective * (1 + 2 * request.tolerance) + 1e-9 / call.scale
        ):
            control.retract_bound(before)
            control.notes.message = (
                f"the solver's bound, {claimed:g}, is above a model that we checked, so it is "
                f"not used. {_REMEDY}"
            )
        elif ceiling:
            control.raise_bound(last := self.believed(outcome.bound, ceiling))
            if control.bound > max(before, last):  # its last word replaces those on the way
                control.retract_bound(max(before, last))
        self.is_relied_on = bool(ceiling) and control.bound > before
        if outcome.objection:
            control.notes.message = f"{outcome.objection}. {_REMEDY}"
        self._note_own_limit(outcome, request)
        return outcome

    def believed(self, bound: float, ceiling: float) -> float:
        """The solver's bound, less what its tolerances may have added."""
        bound = max(bound, 0.0) * (1 - _SLIP * self.control.settings.gap)
        return min(self._for_the_kernel(bound), ceiling, self.control.incumbent.objective)

    def _request(self, gap: float | None, nodes: int | None, start: Translation | None) -> Request:
        control, settings = self.control, self.control.settings
        return Request(
            gap or control.target_gap - _SLIP * settings.gap,
            min(control.limits.seconds_left, _LONGEST),
            min(control.limits.nodes_left, nodes or control.limits.nodes_left),
            settings.threads,
            settings.seed,
            settings.log,
            dict(settings.solver_options),
            None if start is None else start.values(),
        )

    def _note_what_is_given(self, model: PyomoModel, warm: bool) -> None:
        control = self.control
        source = "heuristic" if control.start is None else "yours, or the heuristic's if better"
        control.notes.given |= {
            "start": source if warm else None,
            "start_objective": control.incumbent.objective if warm else None,
            "ranges": hasattr(model, "implied") and hasattr(model.implied, "w_range"),
            "largest_big_m": max(model.M.values()) if self.formulation == "big-m" else None,
        }

    def _check_abilities(self, translation: Translation) -> None:
        program = translation.program
        if program.integer.any():
            require(self.solver, Ability.INTEGERS, "the model")
        if program.integer.any() and program.curvature.any():
            require(self.solver, Ability.SQUARES_WITH_INTEGERS, "the model")
        if program.more_cost is not None:
            require(self.solver, Ability.NONLINEAR, "the objective")
        if program.special_sets:
            require(self.solver, Ability.SPECIAL_SETS, "the model")
        for row in program.more_in_rows:
            require(
                self.solver, Ability.NONLINEAR, f"the constraint {translation.constraints[row]}"
            )

    def _note_own_limit(self, outcome: Outcome, request: Request) -> None:
        """Say so if the solver stopped at a limit that is not one of ours."""
        control = self.control
        is_ours = outcome.limit == "nodes" and outcome.nodes >= request.nodes
        if outcome.limit and not (is_ours or control.proved or control.limit_reached()):
            control.limits.solvers_own = _STATUSES[outcome.limit]
            given = ", ".join(f"{name}={value}" for name, value in request.options.items())
            control.notes.message = f"the solver stopped at a limit of its own ({outcome.status})"
            control.notes.message += f", under the options {given}" if given else ""


class _Call:
    """One run of the solver, whose messages go to the control as they come."""

    def __init__(
        self,
        session: Session,
        translation: Translation,
        request: Request,
        on_solution: Callable[[], None],
        ceiling: float,
    ) -> None:
        self.session, self.control, self.request = session, session.control, request
        self.translation, self.on_solution, self.ceiling = translation, on_solution, ceiling
        objective = self.control.incumbent.objective
        self.scale = 1 / objective if 0 < objective < 1 else 1.0  # the tolerances are absolute
        self.nodes_before = self.control.statistics.nodes
        self.so_far = Outcome("stopped")
        self.has_enough = False

    def run(self) -> Outcome:
        """The outcome in the model's own sense and units, with the duals by constraint."""
        program, run = self.translation.program.times(self.scale), self.session.backend.solve
        options = self.session.backend.scaled_options(self.request.options, self.scale)
        request = replace(self.request, options=options)
        try:
            outcome = run_apart(run, program, request, listen=self._listen)
        except Stopped:
            outcome = self.so_far
        except Died as death:
            outcome = self.so_far._replace(status="died", objection=f"the solver {death}")
        if self.has_enough and outcome.duals is None:
            outcome = self.so_far  # how much further the solver got is a matter of timing
        self.control.statistics.nodes = self.nodes_before + outcome.nodes
        if outcome.duals is not None:
            values = outcome.duals * self.translation.row_factors / self.scale
            duals = zip(self.translation.constraints, values, strict=True)
            outcome = outcome._replace(duals=ComponentMap(duals))
        if math.isinf(outcome.bound):
            return outcome._replace(bound=max(outcome.bound, 0.0))
        return outcome._replace(bound=self.translation.sense * outcome.bound / self.scale)

    def _listen(self, kind: str, value: Any) -> bool:
        control = self.control
        if kind == "log":
            print(value, end="", file=sys.stderr)
        elif kind == "settings":
            options = self.request.options  # as the user gave them, before any scaling
            scaled = self.session.backend.scaled_options(options, self.scale)
            control.notes.given["settings"] = value | {
                k: v for k, v in options.items() if v != scaled[k]
            }
        elif kind == "solution" and not self.has_enough:
            self.translation.load(value)
            self.on_solution()
        elif kind == "bound" and not self.has_enough:
            self.so_far = Outcome("stopped", *value)
            control.statistics.nodes = self.nodes_before + self.so_far.nodes
            control.raise_bound(self.session.believed(self.so_far.bound / self.scale, self.ceiling))
        # A gap tighter than the user's is only a means to theirs.
        self.has_enough = control.proved and self.request.gap < control.target_gap / 2
        return self.has_enough
