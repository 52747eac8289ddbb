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
from rampsvm.solvers.search.collaborators import Collaborators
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
_LONGEST_ROUND = (
    3e10  # whose local search is short enough to lose to a kill, or to keep a cluster waiting
)
_LONG_ROUND = 5e8  # from here on the heuristic seldom gains, if a proof is near
_SLICE, _LEAST_SLICE, _LONGEST_SLICE = 0.1, 2e6, 1e8  # between looks at which strategy leads
_SECOND_CHANCE = 20  # times the work so far; the same rounding may well stop both searches
_HOPELESS = 1e14  # over a day, for a solve without a time limit

# Shares of a round.
_HEURISTIC_SHARE = 0.06  # a better incumbent shrinks the tree
_HEURISTIC_SHARE_IN_LONG_ROUNDS = 0.015
_GAINING = 3  # without a proof its share is the gap, and so many times that after a gain


def prove(heuristic: PrimalHeuristic, collaborators: Collaborators) -> None:
    """Raise the control's bound until the gap is closed or a limit is reached."""
    control = heuristic.control
    if effort.DIVE_PER_CELL * heuristic.reduced.X.size > control.limits.work:
        control.statistics.work = control.limits.work  # not even one dive
        return
    rounds = _Rounds(heuristic, collaborators)
    rounds.run()
    rounds.try_the_other_search()


def bound_by_groups(control: Control, collaborators: Collaborators) -> None:
    """For a problem that is too large for any tree. That never ends, so it needs a time limit."""
    settings, resumption = control.settings, collaborators.resumption
    if not (settings.uses("groups") and settings.time_limit) or control.limits.work < math.inf:
        return
    with control.statistics.phase("search"):
        partition = Partition(control, collaborators.evidence, total_work(control, collaborators))
        if saved := resumption.begin(partition.describe):
            partition.restore(saved)
        while not (partition.is_spent or control.proved or control.limit_reached()):
            partition.advance(_LONGEST_SLICE, settings.threads, math.inf)
            resumption.at_rest()


def workers(control: Control, collaborators: Collaborators) -> int:
    cluster = collaborators.cluster
    return cluster.slots if cluster else control.settings.threads


def total_work(control: Control, collaborators: Collaborators) -> float:
    """All the work that the limits allow, counted so that no choice depends on the clock."""
    seconds = control.limits.seconds
    if control.settings.checkpoint:  # more runs may follow
        seconds = math.inf
    in_time = seconds * effort.PER_SECOND * workers(control, collaborators)
    return min(in_time, control.limits.work, _HOPELESS)


class _Rounds:
    def __init__(self, heuristic: PrimalHeuristic, collaborators: Collaborators) -> None:
        self.heuristic = heuristic
        self.control = heuristic.control
        self.collaborators = collaborators
        self.trees = [self._tree(kind) for kind in _searches(heuristic)]
        self.sharing = Sharing([])
        self.total_work = total_work(self.control, collaborators)
        self.may_add_groups = self.control.settings.uses("groups")
        self.round = _FIRST_ROUND
        """The work of this round's search."""
        self.share = _HEURISTIC_SHARE
        """The work of this round's local search, as a share of that."""
        self.until = 0.0
        """The work at which this round's search ends."""

    def _tree(self, kind: Callable[..., Search]) -> Tree:
        reduced = self.heuristic.reduced
        new_search = partial(kind, reduced, self.control.settings)
        return Tree(new_search, self.heuristic, reduced.most_proved, self.collaborators.cluster)

    def describe(self) -> dict[str, Any]:
        reduced = self.heuristic.reduced
        return {
            "coordinates": self.coordinates,
            "ceiling": reduced.ceiling,
            "rebate": reduced.l1_reduction,
            "round": [self.round, self.share, self.until],
            "trees": [tree.describe() for tree in self.trees],
            "ways": [
                [strategy.describe(), history] for strategy, history in self.sharing.history.items()
            ],
        }

    @cached_property
    def coordinates(self) -> str:
        """Another machine or library may round presolve's rows differently."""
        reduced, digest = self.heuristic.reduced, hashlib.sha256()
        for part in (reduced.X, reduced.y, reduced.targets, reduced.costs, reduced.sample_of_row):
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
        for strategy, (state, history) in zip(
            list(self.sharing.history), saved["ways"], strict=True
        ):
            strategy.restore(state)
            self.sharing.history[strategy] = [(work, proved) for work, proved in history]
        return True

    @property
    def finished(self) -> bool:
        exhausted = any(tree.exhausted for tree in self.trees)
        return exhausted or self.control.proved or bool(self.control.limit_reached())

    @property
    def work_left(self) -> float:
        """A machine may be quicker than the work assumes, so some is always left."""
        return max(self.total_work - self.control.statistics.work, self.total_work / 4)

    def run(self) -> None:
        saved = self.collaborators.resumption.begin(self.describe)
        self._announce()
        is_resumed = bool(saved) and self._resume(saved)
        if not is_resumed:
            self._try_each_tree()
        while not self.finished:
            self._run_round()

    def _announce(self) -> None:
        if self.control.log:
            rows, columns = self.heuristic.reduced.X.shape
            searches = " and ".join(tree.name for tree in self.trees)
            self.control.log.say(
                f"after presolve: {rows:,} rows and {columns:,} columns; {searches} search"
            )

    def _try_each_tree(self) -> None:
        statistics = self.control.statistics
        for tree in self.trees:
            if not self.finished:
                statistics.search = tree.name
                with statistics.phase("search"):
                    tree.grow(_FIRST_TRY)

    def _run_round(self) -> None:
        before = self.heuristic.value
        if self.control.statistics.work >= self.until:  # or else an earlier run began this round
            self._begin_round()
        with self.control.statistics.phase("search"):
            self._search()
        if self.finished:
            return
        has_gained = self.heuristic.value < before * (1 - 1e-6)
        self.share = self._heuristic_share(self.round, has_gained)
        longest = _LONGEST_ROUND * workers(self.control, self.collaborators)
        self.round = min(self.round * _GROWTH, longest)
        self.until = 0.0

    def _begin_round(self) -> None:
        """Run the local search, and add the strategies whose time has come."""
        control = self.control
        self.round = min(self.round, control.limits.work_left)
        with control.statistics.phase("heuristic"):
            work = self.share * self.round / control.settings.threads
            self.heuristic.improve(moves=10**9, work=work)
            self.collaborators.resumption.at_rest()
        self.until = control.statistics.work + self.round
        if not self.sharing.history:
            self._add_deepenings()
        elif self.may_add_groups and not self.sharing.is_sure(self.work_left):
            self._add_groups()

    def _add_deepenings(self) -> None:
        is_easy = len(self.trees) == 1 and self.heuristic.reduced.X.shape[1] <= _FEW_FEATURES
        for tree in self.trees:
            self.sharing.add(Deepening(tree, self.control.settings.uses("ladder") and not is_easy))

    def _add_groups(self) -> None:
        self.sharing.add(Partition(self.control, self.collaborators.evidence, self.total_work))
        self.may_add_groups = False

    def _search(self) -> None:
        control, threads = self.control, self.control.settings.threads
        while control.statistics.work < self.until and not self.finished:
            piece = min(
                max(_SLICE * control.statistics.work, _LEAST_SLICE), _LONGEST_SLICE * threads
            )
            if not self.sharing.advance(piece, threads, self.work_left):
                break
            self.collaborators.resumption.at_rest()

    def _heuristic_share(self, work: float, gained: bool) -> float:
        """For the round after one of so much work."""
        if self.sharing.expects_proof(self.work_left):
            share = _HEURISTIC_SHARE_IN_LONG_ROUNDS if work >= _LONG_ROUND else _HEURISTIC_SHARE
            cluster = self.collaborators.cluster
            return share / cluster.slots if cluster else share  # a cluster waits for it
        if self.heuristic.sampled:  # a local search on a sample soon has nothing more to give
            return _HEURISTIC_SHARE
        return min(max(self.control.gap * (_GAINING if gained else 1), _HEURISTIC_SHARE), 1.0)

    def try_the_other_search(self) -> None:
        """Rounding can exhaust one search short of a proof, where the other has no trouble."""
        control = self.control
        if control.proved or control.limit_reached() or control.settings.search != "auto":
            return
        others = [tree for tree in self.trees if not tree.exhausted]
        if [tree.name for tree in self.trees] == ["box"]:
            others = [self._tree(SampleSearch)]
        with control.statistics.phase("search"):
            for tree in others:
                control.statistics.search = tree.name
                work = _SECOND_CHANCE * control.statistics.work + _LONG_ROUND
                tree.grow(work, control.settings.threads)


def _searches(heuristic: PrimalHeuristic) -> list[Callable[..., Search]]:
    """Those that may suit the problem, the likelier one first."""
    reduced, settings = heuristic.reduced, heuristic.control.settings
    d, is_linear = reduced.X.shape[1], reduced.problem.kernel.linear
    suits_cones = reduced.loss.jumps and reduced.is_plain and not reduced.trusted.any()
    box = ConeSearch if suits_cones and settings.uses("cones") else BoxSearch
    if settings.search == "box":
        if not is_linear:
            raise InputError("the box search takes no kernels; use search auto or sample")
        return [box]
    if settings.search == "sample" or not is_linear or d > _BOX_FEATURES:
        return [SampleSearch]
    if d > _FEW_FEATURES:
        return [SampleSearch, box]
    return [box, SampleSearch] if reduced.samples <= _FEW_ROWS else [box]
