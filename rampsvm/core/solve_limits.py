"""When a solve has to stop."""

import math
from enum import Enum, auto

from rampsvm.core.result import Status
from rampsvm.core.statistics import Statistics

ALL_NODES = 2**62  # more than any search reaches, and within the solvers' integers


class Reason(Enum):
    """Why a solver gives up before a limit is reached. The verdict words each."""

    OUT_OF_EFFORT = auto()
    TOO_LARGE = auto()
    UNDECIDED = auto()


def is_overrun(seconds: float, limit: float | None) -> bool:
    """Whether a run took longer than one that heeds its time limit needs to stop."""
    return limit is not None and seconds > 1.1 * limit + 0.25


class SolveLimits:
    """Limits on the seconds, nodes and work of one run. Infinity stands for none."""

    def __init__(
        self,
        spent: Statistics,
        seconds: float | None = None,
        nodes: int | None = None,
        work: float = math.inf,
    ) -> None:
        self._spent = spent
        self.seconds = math.inf if seconds is None else seconds
        self.nodes = ALL_NODES if nodes is None else min(nodes, ALL_NODES)
        self.work = work
        self.interrupted = False
        """Set by Ctrl-C, or by the user's callback."""
        self.reason: Reason | None = None
        self.solvers_own: Status | None = None
        """Set when a solver stops at a limit of its own, such as one among its options."""

    @property
    def seconds_left(self) -> float:
        return max(self.seconds - self._spent.seconds, 0.0)

    @property
    def nodes_left(self) -> int:
        if self.nodes == ALL_NODES:
            return ALL_NODES
        in_this_run = self._spent.nodes - self._spent.earlier.nodes
        return max(self.nodes - in_this_run, 0)

    @property
    def work_left(self) -> float:
        return self.work - self._spent.work

    @property
    def is_time_up(self) -> bool:
        return self.interrupted or self.seconds_left == 0

    def reached(self) -> Status | None:
        """The limit that ends a search now, if any."""
        if self.is_time_up:
            return Status.INTERRUPTED if self.interrupted else Status.TIME_LIMIT
        if self.solvers_own:
            return self.solvers_own
        if self.reason is Reason.UNDECIDED:
            return Status.INACCURATE
        if self.reason or self._spent.work >= self.work:
            return Status.HEURISTIC
        if self.nodes_left == 0:
            return Status.NODE_LIMIT
        return None
