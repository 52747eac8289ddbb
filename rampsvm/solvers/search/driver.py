"""Runs the searches and the heuristic in rounds of growing length, until one search is done.

Neither search wins everywhere, and n and d do not tell which will. So each gets a short try. After
that, every round estimates the size of both trees and spends most of its work on the smaller. If
neither can be finished in time, the work goes into raising the bound; see `sharing`.
"""

import math
from collections.abc import Callable
from functools import partial

from rampsvm.core.control import Control
from rampsvm.core.errors import InputError
from rampsvm.core.options import ACCELERATIONS
from rampsvm.solvers import effort
from rampsvm.solvers.heuristics.primal import PrimalHeuristic
from rampsvm.solvers.search.box.cone import ConeSearch
from rampsvm.solvers.search.box.search import BoxSearch
from rampsvm.solvers.search.deepening import Deepening
from rampsvm.solvers.search.dive import Search
from rampsvm.solvers.search.estimate import estimate_work
from rampsvm.solvers.search.groups.partition import Partition
from rampsvm.solvers.search.sample.search import SampleSearch
from rampsvm.solvers.search.sharing import Sharing
from rampsvm.solvers.search.tree import Tree

OPTIONS = ("search", "node_limit", *ACCELERATIONS)

_BOX_FEATURES = 12  # its trees grow exponentially with them
_FEW_FEATURES = 3  # with so few, the box search wins
_FEW_ROWS = 40  # unless the rows are as few as this

_FIRST_TRY = 5e6  # enough for most small problems, which then need no estimate
_FIRST_ROUND = 1e8  # a tenth of a second
_GROWTH = 2.5  # so that the overhead of all rounds is a few times the last one's
_LONG_ROUND = 5e8  # from here on a solve may time out, so the bound gets a share
_STALE_ROUND = 3e9  # seconds without a gain, after which the heuristic gets less
_SLICE = 1e8  # between looks at which search leads

# Shares of a round.
_HEURISTIC_SHARE = 0.1  # a better incumbent shrinks the tree
_HEURISTIC_SHARE_IN_LONG_ROUNDS = 0.015  # by then it seldom gains
_HEURISTIC_SHARE_WITHOUT_PROOF = 1.0  # the model then matters as much as the bound
_ESTIMATE_SHARE = 0.04  # overhead, so small
_BOUND_SHARE = 0.025  # insurance against an estimate that is too low

_LEAST_ESTIMATE, _MOST_ESTIMATE = 2e7, 2e8  # less is noise, and more gains little
_PATIENCE = 4  # estimates are rough, and a missed proof costs more than a weaker bound
_HOPELESS = 1e14  # over a day, for a solve without a time limit
_FRESH_START = 0.98  # an incumbent that falls by this factor voids the estimates


def prove(heuristic: PrimalHeuristic) -> None:
    """Raise the control's bound until the gap is closed or a limit is reached."""
    control = heuristic.control
    if effort.DIVE_PER_CELL * heuristic.reduced.X.size > control.work_limit:
        control.work = control.work_limit  # not even one dive
    else:
        _Rounds(heuristic).run()


def bound_by_groups(control: Control) -> None:
    """For a problem that is too large for any tree. That never ends, so it needs a time limit."""
    settings = control.settings
    if settings.uses("groups") and settings.time_limit and control.work_limit == math.inf:
        with control.phase("search"):
            Partition(control, _budget(control)).advance(math.inf, settings.threads)


def _budget(control: Control) -> float:
    """All the work that the limits allow, counted so that no choice depends on the clock."""
    seconds, threads = control.settings.time_limit or math.inf, control.settings.threads
    return min(seconds * effort.PER_SECOND * threads, control.work_limit, _HOPELESS)


class _Rounds:
    def __init__(self, heuristic: PrimalHeuristic) -> None:
        self.heuristic, self.control = heuristic, heuristic.control
        self.threads = self.control.settings.threads
        self.trees = _plant(heuristic)
        self.deepenings: list[Deepening] = []
        self.sharing: Sharing | None = None
        self.budget = _budget(self.control)
        self.sizes: dict[Tree, float] = {}
        """A running mean of each tree's estimates."""
        self.estimated_at = math.inf

    @property
    def finished(self) -> bool:
        exhausted = any(t.exhausted for t in self.trees) or any(x.is_spent for x in self.deepenings)
        return exhausted or self.control.proved or bool(self.control.limit_reached())

    def run(self) -> None:
        for tree in self.trees:
            self._grow(tree, _FIRST_TRY, 1)
        work, share = _FIRST_ROUND, _HEURISTIC_SHARE
        while not self.finished:
            before = self.heuristic.value
            with self.control.phase("heuristic"):
                self.heuristic.walk(moves=10**9, work=share * work)
            share = self._search(work, before)
            work *= _GROWTH

    def _search(self, work: float, before: float) -> float:
        """Search for a round that began at the objective `before`.

        Returns the heuristic's share of the next.
        """
        is_long = work >= _LONG_ROUND
        if len(self.trees) == 1 and self.heuristic.reduced.X.shape[1] <= _FEW_FEATURES:
            chosen: Tree | None = self.trees[0]
        else:
            with self.control.phase("estimate"):
                chosen = self._choose(work)
            if is_long or not chosen:  # estimates err, and an unfinished tree's own bound is weak
                self._raise_bound(work * self.threads * (_BOUND_SHARE if chosen else 1))
        if not chosen:
            is_stale = work >= _STALE_ROUND and self.heuristic.value > before * (1 - 1e-6)
            is_stale |= self.heuristic.sampled  # a walk on a sample soon has nothing more to give
            return _HEURISTIC_SHARE if is_stale else _HEURISTIC_SHARE_WITHOUT_PROOF
        self._grow(chosen, work * self.threads, self.threads)
        share = _HEURISTIC_SHARE_IN_LONG_ROUNDS if is_long else _HEURISTIC_SHARE
        return share / self.threads  # the other threads wait for it

    def _grow(self, tree: Tree, work: float, threads: int) -> None:
        if not self.finished:
            self.control.details["search"] = tree.name
            with self.control.phase("search"):
                tree.grow(work, threads)

    def _choose(self, work: float) -> Tree | None:
        """The tree with the least work left, or None if none is likely to be finished in time.

        The time limit is read as an amount of work, so that the choice never depends on the clock.
        """
        limit = self.control.settings.time_limit or math.inf
        least = min(_PATIENCE * limit * effort.PER_SECOND * self.threads, _HOPELESS)
        if self.heuristic.value < _FRESH_START * self.estimated_at:
            self.sizes, self.estimated_at = dict.fromkeys(self.trees, 0.0), self.heuristic.value
        chosen, share = None, min(max(_ESTIMATE_SHARE * work, _LEAST_ESTIMATE), _MOST_ESTIMATE)
        for tree in sorted(self.trees, key=self.sizes.__getitem__):
            if self.sizes[tree] - tree.work > 2 * least:
                continue  # which takes more than one high estimate, since each is capped
            size = estimate_work(tree, share, 3.5 * least + tree.work, self.heuristic.rng)
            self.sizes[tree] = (self.sizes[tree] + size) / 2
            size = max(size, self.sizes[tree])  # estimates are far more often low than high
            left = max(size - tree.work, tree.work / 2)  # a tree that outlives its estimate
            if left < least:
                least, chosen = left, tree
        if chosen or self.control.settings.uses("ladder"):
            return chosen
        return max(self.trees, key=lambda tree: tree.bound)

    def _raise_bound(self, work: float) -> None:
        """By deepening either tree, or by groups of rows."""
        control, until = self.control, self.control.work + work
        if self.sharing is None:
            self.deepenings = [Deepening(t) for t in self.trees if control.settings.uses("ladder")]
            groups = [Partition(control, self.budget)] if control.settings.uses("groups") else []
            self.sharing = Sharing([*groups, *self.deepenings])
        with control.phase("search"):
            while control.work < until and not self.finished:
                left = max(self.budget - control.work, control.work)
                if not self.sharing.advance(
                    min(_SLICE, work / 8), self.threads, left, self.heuristic.value
                ):
                    break


def _plant(heuristic: PrimalHeuristic) -> list[Tree]:
    reduced, settings = heuristic.reduced, heuristic.control.settings
    d, linear = reduced.X.shape[1], reduced.problem.kernel.linear
    if settings.search == "box" and not linear:
        raise InputError("the box search takes no kernels; use search auto or sample")
    box = linear and d <= _BOX_FEATURES
    sample = not box or d > _FEW_FEATURES or len(reduced.y) <= _FEW_ROWS
    if settings.search != "auto":
        box, sample = settings.search == "box", settings.search == "sample"
    cones = reduced.loss.jumps and settings.uses("cones") and not reduced.trusted.any()
    kinds: list[Callable[..., Search]] = [SampleSearch] * sample
    if box:
        kinds.insert(0 if d <= _FEW_FEATURES else 1, ConeSearch if cones else BoxSearch)
    return [Tree(partial(kind, reduced, settings), heuristic) for kind in kinds]
