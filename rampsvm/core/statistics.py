"""What a solve has spent, and how its objective and bound moved meanwhile."""

import math
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import NamedTuple

from rampsvm.runtime.clock import CLOCK, timestamp

TracePoint = tuple[float, float, float]
"""Seconds, objective and bound."""

_TRACE_GROWTH = 1.1  # times are spaced by this factor, which keeps a long trace short


class EarlierRuns(NamedTuple):
    """What a solve had spent before it was resumed from a checkpoint."""

    runs: int = 0
    nodes: int = 0
    seconds: float = 0.0
    cpu_seconds: float = 0.0
    trace: Sequence[TracePoint] = ()


class Statistics:
    def __init__(self) -> None:
        self.earlier = EarlierRuns()
        self.nodes = 0
        """With those of the earlier runs."""
        self.open_nodes = 0
        self.work = 0.0
        """Estimated nanoseconds of search, counted in operations and so the same in every run."""
        self.search: str | None = None
        """The name of the search that ran last."""
        self.phases: dict[str, float] = {}
        """The seconds spent in each."""
        self.timestamp = timestamp()
        self._trace: list[TracePoint] = []
        self._started = CLOCK.now()
        self._cpu_before = CLOCK.cpu()

    @property
    def seconds(self) -> float:
        """Of this run alone, to which the time limit applies."""
        return CLOCK.now() - self._started

    @property
    def total_seconds(self) -> float:
        return self.earlier.seconds + self.seconds

    @property
    def total_cpu_seconds(self) -> float:
        return self.earlier.cpu_seconds + CLOCK.cpu() - self._cpu_before

    @property
    def trace(self) -> list[TracePoint]:
        """That of the earlier runs, and then this run's, which began with their incumbent."""
        trace = [(seconds, objective, bound) for seconds, objective, bound in self.earlier.trace]
        best_before = trace[-1][1] if trace else math.inf
        for seconds, objective, bound in self._trace:
            trace.append((self.earlier.seconds + seconds, min(objective, best_before), bound))
        return trace

    @property
    def is_trace_due(self) -> bool:
        return not self._trace or self.seconds > self._trace[-1][0] * _TRACE_GROWTH

    def add_to_trace(self, objective: float, bound: float) -> None:
        self._trace.append((self.seconds, objective, min(bound, objective)))

    def lower_traced_bounds(self, to: float) -> None:
        self._trace = [
            (seconds, objective, min(bound, to)) for seconds, objective, bound in self._trace
        ]

    @contextmanager
    def phase(self, name: str) -> Iterator[None]:
        started = CLOCK.now()
        try:
            yield
        finally:
            self.phases[name] = self.phases.get(name, 0.0) + CLOCK.now() - started
