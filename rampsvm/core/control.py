"""What every solver reports to. It takes models and bounds, and says when to stop."""

import math
import time
from collections.abc import Callable
from copy import deepcopy
from dataclasses import replace

from rampsvm.core.incumbent import Incumbent
from rampsvm.core.log import Log
from rampsvm.core.model import Model
from rampsvm.core.notes import Notes
from rampsvm.core.problem import Problem
from rampsvm.core.progress import Progress
from rampsvm.core.result import Status, relative_gap
from rampsvm.core.settings import Settings
from rampsvm.core.solve_limits import Reason, SolveLimits
from rampsvm.core.statistics import Statistics

_CALLBACK_SECONDS = 0.1  # smooth to the eye
_TOLERATED = 1e-7  # a model may miss a step margin by 1e-9, and a slack budget by 1e-8 a row


class Control:
    """The shared state of one solve: its lower bound, incumbent, statistics, limits and notes."""

    def __init__(
        self,
        problem: Problem,
        settings: Settings,
        progress: Callable[[Progress], None] | None = None,
        work_limit: float = math.inf,
    ) -> None:
        self.problem = problem
        self.settings = settings
        self.start: Model | None = None
        """The model that the user gave to start from."""

        self.incumbent = Incumbent(problem, settings.gap)
        self.statistics = Statistics()
        self.limits = SolveLimits(
            self.statistics, settings.time_limit, settings.node_limit, work_limit
        )
        self.notes = Notes()
        self.log: Log | None = None

        self._bound = 0.0
        self._progress = progress
        self._called_back_at = time.monotonic()  # which also runs while code is compiled

    # Models and bounds

    def offer(self, model: Model, tolerance: float = 0.0, at_least: float = -math.inf) -> bool:
        """Returns whether the model is the new incumbent.

        It may be worse than the last by the relative `tolerance`. The objective recorded is at
        least `at_least`: a constraint added to a Pyomo model can force a row to pay its cap.
        """
        is_kept = self.incumbent.offer(model, tolerance, at_least)
        if is_kept:
            self.add_to_trace()
        return is_kept

    def offer_constants(self) -> None:
        """Offer the models with w = 0, so that an early stop still has an answer."""
        self.offer(min(self.problem.constant_models(), key=self.problem.objective))

    @property
    def bound(self) -> float:
        """No model has a lower objective. It is infinite if there is no model at all."""
        return self._bound

    def raise_bound(self, bound: float) -> None:
        """Under an indefinite kernel there is no optimum, so no bound is taken."""
        if bound > self._bound and self.problem.definite:
            self._bound = float(bound)
            if self.statistics.is_trace_due:
                self.add_to_trace()

    def retract_bound(self, bound: float) -> None:
        """Go back to an earlier bound, because a later one has been contradicted."""
        self._bound = bound
        self.statistics.lower_traced_bounds(to=bound)

    def add_to_trace(self) -> None:
        self.statistics.add_to_trace(self.incumbent.objective, self.bound)

    @property
    def gap(self) -> float:
        objective = self.incumbent.objective
        return relative_gap(objective, min(self.bound, objective))

    @property
    def target_gap(self) -> float:
        """The gap that solvers aim for: a little tighter than asked, to leave room for rounding."""
        return 0.9 * self.settings.gap

    @property
    def proved(self) -> bool:
        return self.gap <= self.settings.gap and self.problem.definite

    @property
    def contradicted(self) -> bool:
        """Whether the bound is above the incumbent by more than the margins' tolerances explain."""
        return self.bound > self.incumbent.objective * (1 + _TOLERATED)

    # Spending and stopping

    def spend(self, work: float, nodes: int = 0) -> None:
        self.statistics.work += work
        self.statistics.nodes += nodes

    def stop(self, reason: Reason) -> None:
        """From now on a limit counts as reached. The first reason stands."""
        self.limits.reason = self.limits.reason or reason

    def should_stop(self) -> bool:
        """Whether time is up or Ctrl-C was pressed.

        Solvers ask many times a second, so this also updates the log and calls the callback.
        """
        self._report_progress()
        return self.limits.is_time_up

    def limit_reached(self) -> Status | None:
        """The status for the limit that is reached, if any: time, Ctrl-C, nodes or work."""
        self._report_progress()
        return self.limits.reached()

    def side_solve(self, problem: Problem, settings: Settings) -> "Control":
        """A control for a subproblem. It stops when this solve stops."""

        def pass_on_stop(now: Progress) -> None:
            if self.should_stop():
                now.stop()

        return Control(problem, settings, pass_on_stop)

    # Progress

    def figures(self) -> Progress:
        return Progress(
            seconds=self.statistics.seconds,
            objective=self.incumbent.objective,
            bound=self.bound,
            gap=self.gap,
            nodes=self.statistics.nodes,
            open_nodes=self.statistics.open_nodes,
        )

    def _report_progress(self) -> None:
        if self.log:
            self.log.update(self.figures())
        if self._progress and time.monotonic() > self._called_back_at + _CALLBACK_SECONDS:
            self._call_back(self._progress)

    def _call_back(self, progress: Callable[[Progress], None]) -> None:
        now = self.figures()
        self._called_back_at = time.monotonic()
        model = deepcopy(self.incumbent.model)  # the callback may change what it is given
        if model is not None:
            now = replace(now, w=model.w, b=model.b, coef=model.coef)
        try:
            progress(now)
        except KeyboardInterrupt:
            self.limits.interrupted = True
