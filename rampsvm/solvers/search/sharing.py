"""Shares work among the ways to raise a bound, by the progress that each has shown.

Each way gains about as much with every doubling of its work. So its last doublings tell where it
would end with all the work that is left, and the way with the best such outlook goes on. The others
keep a small share, since an outlook is only a guess.
"""

import math
from typing import Protocol

_SPAN = 4  # two doublings, over which the steps of a bound even out
_RUNNER_UP_SHARE = 0.05  # which costs the leader a tenth of a doubling


class Way(Protocol):
    work: float

    @property
    def proved(self) -> float: ...

    @property
    def is_spent(self) -> bool: ...

    def advance(self, work: float, threads: int) -> None: ...


class Sharing:
    def __init__(self, ways: list[Way]) -> None:
        self.history = {way: [(0.0, 0.0)] for way in ways}
        """What each had proved after so much work."""

    def advance(self, work: float, threads: int, work_left: float, incumbent: float) -> bool:
        """Give one way so much work. False if none can use it."""
        ways = [way for way in self.history if not way.is_spent]
        if not ways:
            return False
        leader = max(ways, key=lambda w: (min(self._outlook(w, work_left), incumbent), w.proved))
        way = next((w for w in ways if w.work <= _RUNNER_UP_SHARE * leader.work), leader)
        way.advance(work, threads)
        self.history[way].append((way.work, way.proved))
        return True

    def _outlook(self, way: Way, work_left: float) -> float:
        if not way.work:
            return math.inf
        earlier = max(proved for work, proved in self.history[way] if work <= way.work / _SPAN)
        return way.proved + (way.proved - earlier) * math.log(1 + work_left / way.work, _SPAN)
