"""Runs the searches and the heuristic in rounds of growing length, until one search is done.

Neither search wins everywhere, and n and d do not tell which will. So each gets a short try. After
that, both prove rising ceilings, and `sharing` gives the work to the one that shows most progress.
"""

import hashlib
import math
from collections.abc import Callable
from functools import cached_property, partial
from typing import Any

import numpy as np

from rampsvm.core.control import Control
from rampsvm.core.errors import InputError
from rampsvm.solvers import effort
from rampsvm.solvers.heuristics.primal import PrimalHeuristic
from rampsvm.solvers.search.box.cone import ConeSearch
from rampsvm.solvers.search.box.search import BoxSearch
from rampsvm.solvers.search.deepening import Deepening
from rampsvm.solvers.search.dive import Search
from rampsvm.solvers.search.groups.partition import Partition
from rampsvm.solvers.search.sample.search import SampleSearch
from rampsvm.solvers.search.sharing import Sharing
from rampsvm.solvers.search.tree import Tree

_OTHER_COORDINATES = (
    "the checkpoint's rows were rounded otherwise, so only its model and its bound are used"
)

_BOX_FEATURES = 12  # its trees grow exponentially with them
_FEW_FEATURES = 3  # with so few, the box search wins
_FEW_ROWS = 40  # unless the rows are as few as this

_FIRST_TRY = 3e6  # on each full tree, which is enough for most small problems
_FIRST_ROUND = 1e8  # a tenth of a second
_GROWTH = 2.5  # so that the overhead of all rounds is a few times the last one's
_LONGEST_ROUND = 3e10  # whose walk is short enough to lose to a kill, or to keep a cluster waiting
_LONG_ROUND = 5e8  # from here on the heuristic seldom gains, if a proof is near
_SLICE, _LEAST_SLICE, _LONGEST_SLICE = 0.1, 2e6, 1e8  # between looks at which way leads
_SECOND_CHANCE = 20  # times the work so far; the same rounding may well stop both searches
_HOPELESS = 1e14  # over a day, for a solve without a time limit

# Shares of a round.
_HEURISTIC_SHARE = 0.06  # a better incumbent shrinks the tree
_HEURISTIC_SHARE_IN_LONG_ROUNDS = 0.015
_GAINING = 3  # without a proof its share is the gap, and so many times that after a gain


def prove(heuristic: PrimalHeuristic) -> None:
    """Raise the control's bound until the gap is closed or a limit is reached."""
    control = heuristic.control
    if effort.DIVE_PER_CELL * heuristic.reduced.X.size > control.work_limit:
        control.statistics.work = control.work_limit  # not even one dive
    else:
        rounds = _Rounds(heuristic)
        rounds.run()
        _try_the_other_search(heuristic, rounds.trees)


def _try_the_other_search(heuristic: PrimalHeuristic, trees: list[Tree]) -> None:
    """Rounding can exhaust one search short of a proof, where the other has no such trouble."""
    control = heuristic.control
    if control.proved or control.limit_reached() or control.settings.search != "auto":
        return
    others = [tree for tree in trees if not tree.exhausted]
    if [tree.name for tree in trees] == ["box"]:
        others = [_tree(SampleSearch, heuristic)]
    with control.statistics.phase("search"):
        for tree in others:
            control.evidence.search = tree.name
            tree.grow(
                _SECOND_CHANCE * control.statistics.work + _LONG_ROUND, control.settings.threads
            )


def bound_by_groups(control: Control) -> None:
    """For a problem that is too large for any tree. That never ends, so it needs a time limit."""
    settings = control.settings
    if settings.uses("groups") and settings.time_limit and control.work_limit == math.inf:
        with control.statistics.phase("search"):
            partition = Partition(control, budget(control))
            if control.resumption.saved:
                partition.restore(control.resumption.saved)
            control.resumption.describe = partition.describe
            while not (partition.is_spent or control.proved or control.limit_reached()):
                partition.advance(_LONGEST_SLICE, settings.threads, math.inf)
                control.resumption.at_rest()


def workers(control: Control) -> int:
    return int(control.crew.slots if control.crew else control.settings.threads)


def budget(control: Control) -> float:
    """All the work that the limits allow, counted so that no choice depends on the clock."""
    settings = control.settings
    seconds = (
        math.inf if settings.checkpoint else settings.time_limit or math.inf
    )  # runs may follow
    return min(seconds * effort.PER_SECOND * workers(control), control.work_limit, _HOPELESS)


class _Rounds:
    def __init__(self, heuristic: PrimalHeuristic) -> None:
        self.heuristic, self.control = heuristic, heuristic.control
        self.trees = _plant(heuristic)
        self.sharing = Sharing([])
        self.budget = budget(self.control)
        self.may_add_groups = self.control.settings.uses("groups")
        self.round, self.share = _FIRST_ROUND, _HEURISTIC_SHARE
        self.until = 0.0
        """The work at which this round's search ends."""

    def describe(self) -> dict[str, Any]:
        reduced = self.heuristic.reduced
        return {
            "coordinates": self.coordinates,
            "ceiling": reduced.ceiling,
            "rebate": reduced.rebate,
            "round": [self.round, self.share, self.until],
            "trees": [tree.describe() for tree in self.trees],
            "ways": [[way.describe(), history] for way, history in self.sharing.history.items()],
        }

    @cached_property
    def coordinates(self) -> str:
        """Another machine or library may round presolve's rows differently."""
        reduced, digest = self.heuristic.reduced, hashlib.sha256()
        for part in (reduced.X, reduced.y, reduced.targets, reduced.costs, reduced.groups):
            digest.update(np.ascontiguousarray(part).data)
        return digest.hexdigest()

    def _resume(self, saved: dict[str, Any]) -> bool:
        if saved["coordinates"] != self.coordinates:
            self.control.notes.warnings.append(_OTHER_COORDINATES)
            return False
        self.round, self.share, self.until = saved["round"]
        for tree, nodes in zip(self.trees, saved["trees"], strict=True):
            tree.restore(nodes)
        if saved["ways"]:
            self._add_deepenings()
        if len(saved["ways"]) > len(self.trees):
            self._add_groups()
        for way, (state, history) in zip(list(self.sharing.history), saved["ways"], strict=True):
            way.restore(state)
            self.sharing.history[way] = [(work, proved) for work, proved in history]
        return True

    @property
    def finished(self) -> bool:
        exhausted = any(tree.exhausted for tree in self.trees)
        return exhausted or self.control.proved or bool(self.control.limit_reached())

    @property
    def work_left(self) -> float:
        """A machine may be quicker than the budget assumes, so some is always left."""
        return max(self.budget - self.control.statistics.work, self.budget / 4)

    def run(self) -> None:
        control = self.control
        saved = control.resumption.begin(self.describe)
        if control.log:
            rows, columns = self.heuristic.reduced.X.shape
            searches = " and ".join(tree.name for tree in self.trees)
            control.log.say(
                f"after presolve: {rows:,} rows and {columns:,} columns; {searches} search"
            )
        for tree in () if saved and self._resume(saved) else self.trees:
            if not self.finished:
                control.evidence.search = tree.name
                with control.statistics.phase("search"):
                    tree.grow(_FIRST_TRY)
        while not self.finished:
            before = self.heuristic.value
            if control.statistics.work >= self.until:  # or else an earlier run began this round
                self.round = min(self.round, control.work_left)
                with control.statistics.phase("heuristic"):
                    self._walk(self.share * self.round)
                self.until = control.statistics.work + self.round
                if not self.sharing.history:
                    self._add_deepenings()
                elif self.may_add_groups and not self.sharing.is_sure(self.work_left):
                    self._add_groups()
            with control.statistics.phase("search"):
                self._search()
            if not self.finished:
                self.share = self._heuristic_share(
                    self.round, self.heuristic.value < before * (1 - 1e-6)
                )
                self.round = min(self.round * _GROWTH, _LONGEST_ROUND * workers(control))
                self.until = 0.0

    def _walk(self, work: float) -> None:
        self.heuristic.walk(moves=10**9, work=work / self.control.settings.threads)
        self.control.resumption.at_rest()

    def _add_deepenings(self) -> None:
        is_easy = len(self.trees) == 1 and self.heuristic.reduced.X.shape[1] <= _FEW_FEATURES
        for tree in self.trees:
            self.sharing.add(Deepening(tree, self.control.settings.uses("ladder") and not is_easy))

    def _add_groups(self) -> None:
        self.sharing.add(Partition(self.control, self.budget))
        self.may_add_groups = False

    def _search(self) -> None:
        control, threads = self.control, self.control.settings.threads
        while control.statistics.work < self.until and not self.finished:
            piece = min(
                max(_SLICE * control.statistics.work, _LEAST_SLICE), _LONGEST_SLICE * threads
            )
            if not self.sharing.advance(piece, threads, self.work_left):
                break
            control.resumption.at_rest()

    def _heuristic_share(self, work: float, gained: bool) -> float:
        """For the round after one of so much work."""
        if self.sharing.expects_proof(self.work_left):
            share = _HEURISTIC_SHARE_IN_LONG_ROUNDS if work >= _LONG_ROUND else _HEURISTIC_SHARE
            return share / (self.control.crew.slots if self.control.crew else 1)  # which waits
        if self.heuristic.sampled:  # a walk on a sample soon has nothing more to give
            return _HEURISTIC_SHARE
        return min(max(self.control.gap * (_GAINING if gained else 1), _HEURISTIC_SHARE), 1.0)


def _plant(heuristic: PrimalHeuristic) -> list[Tree]:
    reduced, settings = heuristic.reduced, heuristic.control.settings
    d, linear = reduced.X.shape[1], reduced.problem.kernel.linear
    if settings.search == "box" and not linear:
        raise InputError("the box search takes no kernels; use search auto or sample")
    box = linear and d <= _BOX_FEATURES
    sample = not box or d > _FEW_FEATURES or reduced.samples <= _FEW_ROWS
    if settings.search != "auto":
        box, sample = settings.search == "box", settings.search == "sample"
    is_homogeneous = reduced.loss.jumps and reduced.is_plain and not reduced.trusted.any()
    cones = is_homogeneous and settings.uses("cones")
    kinds: list[Callable[..., Search]] = [SampleSearch] * sample
    if box:
        kinds.insert(0 if d <= _FEW_FEATURES else 1, ConeSearch if cones else BoxSearch)
    return [_tree(kind, heuristic) for kind in kinds]


def _tree(kind: Callable[..., Search], heuristic: PrimalHeuristic) -> Tree:
    reduced = heuristic.reduced
    return Tree(partial(kind, reduced, heuristic.control.settings), heuristic, reduced.most_proved)
