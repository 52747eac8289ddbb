"""Raises the bound on a problem that is too hard to prove, by proving ever higher ceilings.

A search that cuts off at a ceiling below the incumbent has a far smaller tree, and exhausting it
proves the ceiling. Each pass is set to cost a few times the last, so the repeated work is a
fraction of the whole, and no memory goes on open nodes (Korf, Artificial Intelligence 27, 1985).
"""

import math

from rampsvm.solvers.effort import NEW_TREE
from rampsvm.solvers.search.tree import Tree

_GROWTH = 2.2  # of the work from pass to pass, which keeps the waste near a half
_FIRST_STEP = 0.04  # of the incumbent: small, as steps grow quickly
_OVERRUN = 12  # times the last pass's work, at which a pass is given up
_LEAST_OVERRUN = 2e9  # but never within a few seconds


class Deepening:
    def __init__(self, full: Tree) -> None:
        self.full = full
        self.proved = 0.0
        """The highest ceiling proved."""
        self.work = 0.0
        self._last_work = 0.0
        self._step = _FIRST_STEP * full.heuristic.value
        self.tree = full.below(max(full.bound, 0.0) + self._step)

    def advance(self, work: float, threads: int) -> None:
        """Spend so much work, or as much as finishes the present pass."""
        before, self.full.control.details["search"] = self.tree.work, self.tree.name
        self.tree.grow(work, threads)
        self.work += self.tree.work - before + NEW_TREE
        if self.tree.exhausted and not self.is_spent:
            ratio = (self.tree.work + NEW_TREE) / (self._last_work + NEW_TREE)
            self._step *= min(max(math.log(_GROWTH) / math.log(max(ratio, 1.01)), 0.6), 1.5)
            self.proved, self._last_work = self.tree.ceiling, self.tree.work
            self.tree = self.full.below(self.proved + self._step)
        elif not self.tree.exhausted and self.tree.work > self._overrun:
            self._step /= 3  # after many easy passes, one can be far too high
            self.tree = self.full.below(self.proved + self._step)
            self._last_work = self._overrun / _OVERRUN * _GROWTH

    @property
    def _overrun(self) -> float:
        return max(_OVERRUN * self._last_work, _LEAST_OVERRUN)

    @property
    def is_spent(self) -> bool:
        """Whether the last pass was the whole problem."""
        return self.tree.exhausted and self.tree.ceiling >= self.full.heuristic.value
