"""What every solver reports to: the incumbent, the bound, the limits and Ctrl-C."""

import math
import signal
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any, NamedTuple

import numpy as np

from rampsvm.core.log import Log
from rampsvm.core.model import Model
from rampsvm.core.problem import Problem
from rampsvm.core.result import Status, relative_gap
from rampsvm.core.settings import Settings
from rampsvm.numerics.arrays import Floats
from rampsvm.runtime.clock import CLOCK, timestamp

ALL_NODES = 2**62  # more than any search reaches, and within the solvers' integers
_REPORT_SECONDS = 0.1  # smooth to the eye
_TRACE_GROWTH = 1.1  # times are spaced by this factor, which keeps a long trace short
_FORGIVEN = 1e-7  # a model may miss a step margin by 1e-9, and a budget by 1e-8 a row


class _Figures(NamedTuple):
    seconds: float
    objective: float
    bound: float
    gap: float
    nodes: int


class Progress(_Figures):
    """A running solve, as the ``progress`` callback sees it: five figures, and the incumbent."""

    w: Floats | None = None
    b: float | None = None
    coef: Floats | None = None

    def stop(self) -> None:
        """End the solve, as Ctrl-C does."""
        raise KeyboardInterrupt

    def __reduce__(self) -> tuple[Any, ...]:
        return Progress, tuple(self)  # another process needs only the figures


class EarlierRuns(NamedTuple):
    """What a solve had spent before it was resumed from a checkpoint."""

    nodes: int = 0
    seconds: float = 0.0
    cpu_seconds: float = 0.0
    trace: Sequence[tuple[float, float, float]] = ()


class Control:
    """The state of one solve.

    A model becomes the incumbent only through `offer`, which values it on the caller's own data.
    So no solver's opinion of its objective reaches a result.
    """

    def __init__(
        self,
        problem: Problem,
        settings: Settings,
        progress: Callable[[Progress], None] | None = None,
        work_limit: float = math.inf,
    ) -> None:
        self.problem, self.settings = problem, settings
        self.start: Model | None = None
        self.model: Model | None = None
        self.scores: Floats = np.zeros(problem.n)
        self.objective = math.inf
        self.bound = 0.0
        self.nodes = self.open_nodes = 0
        self.earlier = EarlierRuns()
        self.work = 0.0
        """Estimated nanoseconds of search, counted in operations and so the same in every run."""
        self.work_limit = work_limit
        self.interrupted = False
        self.solver_limit: Status | None = None
        """Set when a solver stops at a limit that is its own, such as one among its options."""
        self.trace: list[tuple[float, float, float]] = []
        self.phases: dict[str, float] = {}
        self.details: dict[str, Any] = {}
        self.given: dict[str, Any] = {}
        """What a general solver was given."""
        self.message: str | None = None
        self.warnings: list[str] = []
        self.multipliers: Floats | None = None
        self.groups: Sequence[Any] = ()
        """These two are a convex solver's α, and the groups of rows, from which a proof is made."""
        self.proof: str | None = None
        self.resumed: dict[str, Any] = {}
        self.describe_search: Callable[[], dict[str, Any]] | None = None
        self.at_rest: Callable[[], None] = lambda: None
        """For checkpoints: what an earlier run's search said of itself, how to ask this one's, and
        what a search calls whenever it could answer."""
        self.crew: Any = None
        self.log: Log | None = None
        self._progress = progress
        self._reported = 0.0
        self.timestamp = timestamp()
        self._started, self._cpu_before = CLOCK.now(), CLOCK.cpu()

    @property
    def seconds(self) -> float:
        return CLOCK.now() - self._started

    @property
    def total_seconds(self) -> float:
        return self.earlier.seconds + self.seconds

    @property
    def total_cpu_seconds(self) -> float:
        return self.earlier.cpu_seconds + CLOCK.cpu() - self._cpu_before

    @property
    def whole_trace(self) -> list[tuple[float, float, float]]:
        """After that of the earlier runs, whose incumbent and bound this run began with."""
        trace = [(seconds, objective, bound) for seconds, objective, bound in self.earlier.trace]
        least = trace[-1][1] if trace else math.inf
        for seconds, objective, bound in self.trace:
            trace.append((self.earlier.seconds + seconds, min(objective, least), bound))
        return trace

    @property
    def seconds_left(self) -> float:
        limit = self.settings.time_limit
        return math.inf if limit is None else max(limit - self.seconds, 0.0)

    @property
    def nodes_left(self) -> int:
        limit = self.settings.node_limit
        return (
            ALL_NODES
            if limit is None
            else min(max(limit + self.earlier.nodes - self.nodes, 0), ALL_NODES)
        )

    @property
    def gap(self) -> float:
        return relative_gap(self.objective, min(self.bound, self.objective))

    @property
    def proved(self) -> bool:
        return self.gap <= self.settings.gap and self.problem.definite

    @property
    def contradicted(self) -> bool:
        """Whether the bound is above the incumbent by more than the margins' tolerances explain."""
        return self.bound > self.objective * (1 + _FORGIVEN)

    @property
    def target_gap(self) -> float:
        """The gap that solvers aim for: a little tighter than asked, to leave room for rounding."""
        return 0.9 * self.settings.gap

    def should_stop(self) -> bool:
        """Whether time is up or Ctrl-C was pressed. Solvers ask many times a second."""
        if self.log:
            self.log.update(self)
        if self._progress and (now := self.seconds) > self._reported + _REPORT_SECONDS:
            self._reported = now
            try:
                self._progress(self._snapshot(now))
            except KeyboardInterrupt:
                self.interrupted = True
        return self.interrupted or self.seconds_left == 0

    def _snapshot(self, seconds: float) -> Progress:
        now = Progress(seconds, self.objective, self.bound, self.gap, self.nodes)
        if self.model is not None:
            for name, part in vars(self.model).items():
                setattr(now, name, part.copy() if isinstance(part, np.ndarray) else part)
        return now

    def limit_reached(self) -> Status | None:
        """The limit that ends a search now, if any."""
        if self.should_stop():
            return Status.INTERRUPTED if self.interrupted else Status.TIME_LIMIT
        if self.solver_limit:
            return self.solver_limit
        if self.work >= self.work_limit:
            return Status.HEURISTIC
        return Status.NODE_LIMIT if self.nodes_left == 0 else None

    def offer(self, model: Model, tolerance: float = 0.0, at_least: float = -math.inf) -> bool:
        """Keep the model if it beats the incumbent, or is within a relative tolerance of it.

        `at_least` is for a user's own constraints, which can make a model dearer than its loss.
        """
        model = self.problem.mended(model)
        scores = self.problem.scores(model)
        if not self._beats_incumbent(self.problem.objective(model, scores), tolerance):
            return False
        valued = self.problem.value(model, scores)
        if not valued.is_sharp and not self.problem.loss.regression:
            # At a large C, rounding on the margin can cost more than stepping clear of it.
            clear = self.problem.meet_margins(model, within=0.0, scores=scores)
            other = self.problem.value(clear, clear_scores := self.problem.scores(clear))
            if other.reported < valued.reported:
                model, scores, valued = clear, clear_scores, other
        if not self._beats_incumbent(value := max(valued.reported, at_least), tolerance):
            return False
        self.model, self.scores, self.objective = model, scores, value
        self.mark()
        return True

    def offer_constants(self) -> None:
        """So that there is an answer however early the solve is stopped, if one is allowed."""
        for model in self.problem.constant_models():
            self.offer(model)

    def _beats_incumbent(self, value: float, tolerance: float) -> bool:
        return value - tolerance * abs(value) < self.objective

    def raise_bound(self, bound: float) -> None:
        if bound > self.bound and self.problem.definite:
            self.bound = float(bound)
            if not self.trace or self.seconds > self.trace[-1][0] * _TRACE_GROWTH:
                self.mark()

    def retract_bound(self, bound: float) -> None:
        """Go back to an earlier bound, because a later one has been contradicted."""
        self.bound = bound
        self.trace = [(seconds, value, min(old, bound)) for seconds, value, old in self.trace]

    def side_solve(self, problem: Problem, settings: Settings) -> "Control":
        """The control of a solve on the side, which stops when this one must."""

        def pass_on_stop(_: Progress) -> None:
            if self.should_stop():
                raise KeyboardInterrupt

        return Control(problem, settings, pass_on_stop)

    def mark(self) -> None:
        """Add the present state to the trace."""
        self.trace.append((self.seconds, self.objective, min(self.bound, self.objective)))

    @contextmanager
    def phase(self, name: str) -> Iterator[None]:
        started = CLOCK.now()
        try:
            yield
        finally:
            self.phases[name] = self.phases.get(name, 0.0) + CLOCK.now() - started


@contextmanager
def catching_interrupts(work: Any, termination: bool = False) -> Iterator[None]:
    """Let the first Ctrl-C only set ``work.interrupted``. A second one raises as usual.

    With `termination` SIGTERM sets it too, however often that comes.
    """
    usual: dict[int, Any] = {signal.SIGINT: signal.default_int_handler}
    usual |= {signal.SIGTERM: signal.SIG_DFL} if termination else {}
    in_main_thread = threading.current_thread() is threading.main_thread()
    ours = [kind for kind in usual if in_main_thread and signal.getsignal(kind) is usual[kind]]

    def interrupt(kind: int, _frame: object) -> None:
        if work.interrupted and kind == signal.SIGINT:
            raise KeyboardInterrupt
        work.interrupted = True

    for kind in ours:
        signal.signal(kind, interrupt)
    try:
        yield
    finally:
        for kind in ours:
            signal.signal(kind, usual[kind])
