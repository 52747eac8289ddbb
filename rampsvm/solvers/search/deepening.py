"""Proves ever higher ceilings, which raises the bound and measures how hard the whole proof is.

A search that cuts off at a ceiling below the incumbent has a far smaller tree, and exhausting it
proves the ceiling. Each pass is set to cost a few times the last, so the repeated work is a
fraction of the whole, and no memory goes on open nodes (Korf, Artificial Intelligence 27, 1985).

The logarithm of a pass's work is nearly linear in its ceiling. So the last passes forecast the work
of the full tree, and once that is near and within the limits, the passes between are skipped.
"""

import math
from typing import Any, NamedTuple

from rampsvm.solvers.effort import NEW_TREE
from rampsvm.solvers.search.kinds import FEW_FEATURES
from rampsvm.solvers.search.strategy import Situation, Strategy
from rampsvm.solvers.search.tree import Tree

_GROWTH = 2.2  # of the work from pass to pass, which keeps the waste near a half
_FIRST_STEP = 0.04  # of the incumbent: small, as steps grow quickly
_OVERRUN = 12  # times the last pass's work, at which a pass is given up
_LEAST_OVERRUN = 1e9  # but never within a second
_SPAN = 3  # a forecast looks back to a pass that was so much cheaper, which evens out the noise
_LEAP = 50  # times the last pass's work: all the passes then cost a twentieth of the proof
_OVERDUE = 0.5  # of its work so far is still expected of a tree that has outlived its forecast
_FORECAST_FROM = 0.3  # of the incumbent; lower passes promise a proof to almost any problem
_LEAP_FROM = 0.6  # of the incumbent; lower passes say too little about the full tree


class Pass(NamedTuple):
    ceiling: float
    work: float


class Deepening(Strategy):
    name = "deepening"

    @classmethod
    def joining(cls, situation: Situation) -> list[Strategy]:
        """One for each tree. With very few features the full tree is small enough."""
        if (trees := situation.trees) is None:
            return []
        is_easy = len(trees.kinds) == 1 and trees.features <= FEW_FEATURES
        in_steps = situation.control.settings.uses("ladder") and not is_easy
        return [cls(tree, in_steps) for tree in trees.all()]

    def __init__(self, full: Tree, in_steps: bool = True) -> None:
        self.full, self._in_steps = full, in_steps
        self.work = 0.0
        self._passes = [Pass(0.0, NEW_TREE)]
        self._step = _FIRST_STEP * full.heuristic.value
        self._overrun = _LEAST_OVERRUN
        self.tree = full.below(max(full.bound, 0.0) + self._step) if in_steps else full

    def describe(self) -> dict[str, Any]:
        """But for the full tree."""
        tree = None if self.tree is self.full else self.tree.describe()
        steps = {"passes": self._passes, "step": self._step, "overrun": self._overrun}
        return {"work": self.work, "tree": tree, **steps}

    def restore(self, saved: dict[str, Any]) -> None:
        self.work, self._step, self._overrun = saved["work"], saved["step"], saved["overrun"]
        self._passes = [Pass(*each) for each in saved["passes"]]
        self.tree = self.full.below(0.0).restore(saved["tree"]) if saved["tree"] else self.full

    @property
    def proved(self) -> float:
        return max(self._passes[-1].ceiling, self.full.bound)

    @property
    def is_spent(self) -> bool:
        return self.full.exhausted

    @property
    def forecast(self) -> float:
        """The work that is left until the full tree is exhausted."""
        if self._in_steps and self.proved < _FORECAST_FROM * self.full.heuristic.value:
            return math.inf
        whole = self._extrapolate(self._passes)
        if self.tree is not self.full and self.tree.work > self._passes[-1].work:
            so_far = Pass(self.tree.ceiling, self.tree.work)  # a pass that is dearer than forecast
            whole = max(whole, self._extrapolate([*self._passes, so_far]))
        return max(whole - self.full.work, _OVERDUE * self.full.work)

    def _extrapolate(self, passes: list[Pass]) -> float:
        last, target = passes[-1], self.full.heuristic.value
        earlier = next((p for p in passes[::-1] if p.work * _SPAN <= last.work), passes[0])
        if not earlier.ceiling < last.ceiling < target:
            return last.work
        spans = (target - last.ceiling) / (last.ceiling - earlier.ceiling)
        return last.work * math.exp(min(spans * math.log(last.work / earlier.work), 200))

    def advance(self, work: float, threads: int, work_left: float) -> None:
        """Spend so much work, or as much as finishes the present pass."""
        tree, before = self.tree, self.tree.work
        self.full.control.statistics.search = tree.name
        tree.grow(work, threads)
        self.work += tree.work - before + NEW_TREE
        if tree is self.full:
            if self._in_steps and tree.work > _LEAP * self._passes[-1].work:
                self._start_pass(0.0)  # the forecast was too low, and one more pass mends it
        elif tree.exhausted:
            self._passes.append(Pass(tree.ceiling, tree.work + NEW_TREE))
            ratio = self._passes[-1].work / self._passes[-2].work
            self._step *= min(max(math.log(_GROWTH) / math.log(max(ratio, 1.01)), 0.6), 1.5)
            self._overrun = max(_OVERRUN * tree.work, _LEAST_OVERRUN)
            self._start_pass(work_left)
        elif tree.work > self._overrun:  # after many easy passes, one can be far too high
            self._step, self._overrun = self._step / 3, self._overrun * _GROWTH
            self._start_pass(0.0)

    def _start_pass(self, work_left: float) -> None:
        last, target = self._passes[-1], self.full.heuristic.value
        whole = max(self._extrapolate(self._passes), self.full.work)
        is_near = whole <= min(_LEAP * last.work, self.full.work + work_left) and work_left > 0
        if last.ceiling + self._step >= target or (is_near and last.ceiling >= _LEAP_FROM * target):
            self.tree = self.full
        else:
            self.tree = self.full.below(last.ceiling + self._step)
