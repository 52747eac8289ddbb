"""What every solver reports to. It takes models and bounds, and says when to stop."""

import math
from collections.abc import Callable
from copy import deepcopy
from dataclasses import replace

from rampsvm.core.handover import Evidence, Notes, Resumption, Workers
from rampsvm.core.incumbent import Incumbent
from rampsvm.core.log import Log
from rampsvm.core.model import Model
from rampsvm.core.problem import Problem
from rampsvm.core.progress import Progress
from rampsvm.core.result import Status, relative_gap
from rampsvm.core.settings import Settings
from rampsvm.core.statistics import Statistics

ALL_NODES = 2**62  # more than any search reaches, and within the solvers' integers
_REPORT_SECONDS = 0.1  # smooth to the eye
_FORGIVEN = 1e-7  # a model may miss a step margin by 1e-9, and a budget by 1e-8 a row


class Control:
    """One solve: its bound and its limits, and the parts that keep the rest of its state."""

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

        self.incumbent = Incumbent(problem)
        self.bound = 0.0
        self.statistics = Statistics()
        self.notes = Notes()
        self.evidence = Evidence()
        self.resumption = Resumption()
        self.crew: Workers | None = None

        self.work_limit = work_limit
        self.interrupted = False
        self.solver_limit: Status | None = None
        """Set when a solver stops at a limit that is its own, such as one among its options."""

        self.log: Log | None = None
        self._progress = progress
        self._reported_at = 0.0

    # Models and bounds

    def offer(self, model: Model, tolerance: float = 0.0, at_least: float = -math.inf) -> bool:
        """Returns whether the model is the new incumbent. See `Incumbent.offer`."""
        is_kept = self.incumbent.offer(model, tolerance, at_least)
        if is_kept:
            self.add_to_trace()
        return is_kept

    def offer_constants(self) -> None:
        """So that there is an answer however early the solve is stopped, if one is allowed."""
        for model in self.problem.constant_models():
            self.offer(model)

    def raise_bound(self, bound: float) -> None:
        if bound > self.bound and self.problem.definite:
            self.bound = float(bound)
            if self.statistics.is_trace_due:
                self.add_to_trace()

    def retract_bound(self, bound: float) -> None:
        """Go back to an earlier bound, because a later one has been contradicted."""
        self.bound = bound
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
        return self.bound > self.incumbent.objective * (1 + _FORGIVEN)

    # Limits

    @property
    def seconds_left(self) -> float:
        limit = self.settings.time_limit
        if limit is None:
            return math.inf
        return max(limit - self.statistics.seconds, 0.0)

    @property
    def nodes_left(self) -> int:
        limit = self.settings.node_limit
        if limit is None:
            return ALL_NODES
        in_this_run = self.statistics.nodes - self.statistics.earlier.nodes
        return min(max(limit - in_this_run, 0), ALL_NODES)

    @property
    def work_left(self) -> float:
        return self.work_limit - self.statistics.work

    def should_stop(self) -> bool:
        """Whether time is up or Ctrl-C was pressed. Solvers ask many times a second."""
        if self.log:
            self.log.update(self.figures())
        self._call_back_if_due()
        return self.interrupted or self.seconds_left == 0

    def limit_reached(self) -> Status | None:
        """The limit that ends a search now, if any."""
        if self.should_stop():
            return Status.INTERRUPTED if self.interrupted else Status.TIME_LIMIT
        if self.solver_limit:
            return self.solver_limit
        if self.statistics.work >= self.work_limit:
            return Status.HEURISTIC
        if self.nodes_left == 0:
            return Status.NODE_LIMIT
        return None

    def side_solve(self, problem: Problem, settings: Settings) -> "Control":
        """The control of a solve on the side, which stops when this one must."""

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

    def _call_back_if_due(self) -> None:
        if self._progress is None or self.statistics.seconds <= self._reported_at + _REPORT_SECONDS:
            return
        now = self.figures()
        self._reported_at = now.seconds
        model = deepcopy(self.incumbent.model)  # the callback may change what it is given
        if model is not None:
            now = replace(now, w=model.w, b=model.b, coef=model.coef)
        try:
            self._progress(now)
        except KeyboardInterrupt:
            self.interrupted = True
