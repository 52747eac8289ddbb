"""Shares work among the ways to raise a bound, by the progress that each has shown.

Each way gains about as much with every doubling of its work. So its last doublings tell how much
work a proof would take, and where the way would end without one. The quickest proof that the limits
allow goes on, or else the best outlook. The others keep a small share, since both are guesses.
"""

import math
from typing import Any, Protocol

_SPAN = 4  # two doublings, over which the steps of a bound even out
_RUNNER_UP_SHARE = 0.05  # which costs the leader a tenth of a doubling
_SURE = 0.3  # of the work that is left: forecasts are often too low
_HOPE = 1.5  # times the work that is left: a missed proof costs more than a weaker bound


class Way(Protocol):
    work: float

    @property
    def proved(self) -> float: ...

    @property
    def is_spent(self) -> bool: ...

    @property
    def forecast(self) -> float:
        """The work that is left until a proof; infinite if this way gives none."""

    def advance(self, work: float, threads: int, work_left: float) -> None: ...

    def describe(self) -> dict[str, Any]:
        """Numbers and arrays for a checkpoint, from which `restore` lets a new one go on."""

    def restore(self, saved: dict[str, Any]) -> None: ...


class Sharing:
    def __init__(self, ways: list[Way]) -> None:
        self.history: dict[Way, list[tuple[float, float]]] = {}
        """What each had proved after so much work."""
        for way in ways:
            self.add(way)

    def add(self, way: Way) -> None:
        self.history[way] = [(0.0, 0.0)]

    def expects_proof(self, work_left: float) -> bool:
        """A proof that is more than half done goes on, since the limit's work is a guess too."""
        return any(way.forecast <= max(_HOPE * work_left, way.work) for way in self.history)

    def is_sure(self, work_left: float) -> bool:
        return any(way.forecast <= _SURE * work_left for way in self.history)

    def advance(self, work: float, threads: int, work_left: float) -> bool:
        """Give one way so much work. False if none can use it."""
        ways = [way for way in self.history if not way.is_spent]
        if not ways:
            return False
        if self.expects_proof(work_left):
            leader = min(ways, key=lambda way: way.forecast)
        else:
            leader = max(ways, key=lambda way: self._outlook(way, work_left))
        way = next((w for w in ways if w.work < _RUNNER_UP_SHARE * leader.work), leader)
        way.advance(work if way is leader else work * _RUNNER_UP_SHARE, threads, _HOPE * work_left)
        self.history[way].append((way.work, way.proved))
        return True

    def _outlook(self, way: Way, work_left: float) -> float:
        if not way.work:
            return math.inf
        earlier = max(proved for work, proved in self.history[way] if work <= way.work / _SPAN)
        return way.proved + (way.proved - earlier) * math.log(1 + work_left / way.work, _SPAN)
