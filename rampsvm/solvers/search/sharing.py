"""Shares work among the strategies that raise a bound, by the progress that each has shown.

Each strategy gains about as much with every doubling of its work. So its last doublings tell how
much work a proof would take, and where it would end without one. The quickest proof that the limits
allow goes on, or else the best outlook. The others keep a small share, since both are guesses.
"""

import math

from rampsvm.solvers.search.strategy import Strategy

_SPAN = 4  # two doublings, over which the steps of a bound even out
_RUNNER_UP_SHARE = 0.05  # which costs the leader a tenth of a doubling
_SURE = 0.3  # of the work that is left: forecasts are often too low
_HOPE = 1.5  # times the work that is left: a missed proof costs more than a weaker bound


class Sharing:
    def __init__(self, strategies: list[Strategy]) -> None:
        self.history: dict[Strategy, list[tuple[float, float]]] = {}
        """What each had proved after so much work."""
        for strategy in strategies:
            self.add(strategy)

    def add(self, strategy: Strategy) -> None:
        self.history[strategy] = [(0.0, 0.0)]

    def expects_proof(self, work_left: float) -> bool:
        """A proof that is more than half done goes on, since the limit's work is a guess too."""
        return any(
            strategy.forecast <= max(_HOPE * work_left, strategy.work) for strategy in self.history
        )

    def is_sure(self, work_left: float) -> bool:
        return any(strategy.forecast <= _SURE * work_left for strategy in self.history)

    def advance(self, work: float, threads: int, work_left: float) -> bool:
        """Give one strategy so much work. False if none can use it."""
        strategies = [strategy for strategy in self.history if not strategy.is_spent]
        if not strategies:
            return False
        if self.expects_proof(work_left):
            leader = min(strategies, key=lambda strategy: strategy.forecast)
        else:
            leader = max(strategies, key=lambda strategy: self._outlook(strategy, work_left))
        strategy = next((w for w in strategies if w.work < _RUNNER_UP_SHARE * leader.work), leader)
        strategy.advance(
            work if strategy is leader else work * _RUNNER_UP_SHARE, threads, _HOPE * work_left
        )
        self.history[strategy].append((strategy.work, strategy.proved))
        return True

    def _outlook(self, strategy: Strategy, work_left: float) -> float:
        if not strategy.work:
            return math.inf
        earlier = max(
            proved for work, proved in self.history[strategy] if work <= strategy.work / _SPAN
        )
        return strategy.proved + (strategy.proved - earlier) * math.log(
            1 + work_left / strategy.work, _SPAN
        )
