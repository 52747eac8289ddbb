"""Runs the searches and the local search in rounds of growing length, until one search is done.

Neither search wins everywhere, and n and d do not tell which will. So each gets a short try, which
ends most small solves. After that both prove rising ceilings. If no proof is near, groups of rows
raise the bound too. `sharing` gives the work to whichever of these strategies promises most.
"""

import hashlib
import math
from contextlib import nullcontext
from functools import cached_property, partial
from typing import Any, NamedTuple

import numpy as np

from rampsvm.core.control import Control
from rampsvm.runtime.blas import blas_threads
from rampsvm.solvers import effort
from rampsvm.solvers.heuristics.primal import PrimalHeuristic
from rampsvm.solvers.search.collaborators import Collaborators
from rampsvm.solvers.search.deepening import Deepening
from rampsvm.solvers.search.groups.partition import Partition, prices_paid
from rampsvm.solvers.search.kinds import FEW_FEATURES, SearchKind, searches_for
from rampsvm.solvers.search.sample.search import SampleSearch
from rampsvm.solvers.search.sharing import Sharing
from rampsvm.solvers.search.tree import Tree

_OTHER_COORDINATES = (
    "the checkpoint's rows were rounded otherwise, so only its model and its bound are used"
)

# The incumbent's objective, in prices of a typical row, tells roughly how large the trees are.
_FEW_PRICES = 12  # up to which a tree is small with any number of features
_MANY_PRICES = 50  # beyond which it is huge, with more than `_SOME_FEATURES`
_SOME_FEATURES = 5

_FIRST_TRY = 4e6  # on each full tree, which is enough for most small problems
_FIRST_TRY_IN_STARTS = 3  # or so many times the work of the start, where that is more
_FIRST_ROUND = 1e7  # a hundredth of a second
_GROWTH = 2.0  # of the work, from round to round
_LONGEST_ROUND = 3e9  # a few seconds, so that the local search has regular turns
_GROUPS_FROM = 1e8  # before so much work, a forecast says too little about whether they are needed
_SLICE = 0.4  # of the work so far, between looks at which strategy leads
_LEAST_SLICE = 4e6
_LONGEST_SLICE = 1e8
_SECOND_CHANCE = 20  # times the work so far; the same rounding may well stop both searches
_HOPELESS = 1e14  # over a day, for a solve without a time limit


class _Shares(NamedTuple):
    after_a_gain: float
    decay: float
    least: float
    patience: int
    """Times the square of the rank: the moves without a gain before the share decays."""


# The local search's share of a round decays with each round in which it finds no better model.
_FIRST_SHARE = 0.2
_LEAST_GAIN = 1e-4  # of the objective; a smaller one is only a polish
_NEAR_A_PROOF = _Shares(
    after_a_gain=0.3, decay=0.5, least=0.02, patience=0
)  # a tree finds models too
_FAR_FROM_A_PROOF = _Shares(after_a_gain=1.0, decay=0.5, least=0.05, patience=5)


def prove(heuristic: PrimalHeuristic, collaborators: Collaborators) -> None:
    """Raise the control's bound until the gap is closed or a limit is reached."""
    control = heuristic.control
    if effort.DIVE_PER_CELL * heuristic.reduced.X.size > control.limits.work:
        control.statistics.work = control.limits.work  # not even one dive
        return
    rounds = _Rounds(heuristic, collaborators)
    with blas_threads(1) if control.settings.threads > 1 else nullcontext():
        rounds.run()
        rounds.try_the_other_search()


def bound_by_groups(control: Control, collaborators: Collaborators) -> None:
    """For a problem that is too large for any tree. That never ends, so it needs a time limit."""
    settings, resumption = control.settings, collaborators.resumption
    if not (settings.uses("groups") and settings.time_limit) or control.limits.work < math.inf:
        return
    with control.statistics.phase("search"), blas_threads(1):
        partition = Partition(control, collaborators.evidence)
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
        self.kinds = searches_for(heuristic.reduced, self.control.settings)
        self.trees: list[Tree] = []
        """One for each kind, made only once the earlier ones have had their try."""
        self.sharing = Sharing([])
        self.total_work = total_work(self.control, collaborators)
        self.may_add_groups = self.control.settings.uses("groups")
        self.round = _FIRST_ROUND
        """The work of this round's search."""
        self.share = _FIRST_SHARE
        """The work of this round's local search, as a share of that."""
        self.moves_at_the_last_gain = 0
        self.until = 0.0
        """The work at which this round's search ends."""

    def _tree(self, kind: SearchKind) -> Tree:
        reduced = self.heuristic.reduced
        new_search = partial(kind, reduced, self.control.settings)
        return Tree(new_search, self.heuristic, reduced.most_proved, self.collaborators.cluster)

    def _make_all_trees(self) -> None:
        self.trees += [self._tree(kind) for kind in self.kinds[len(self.trees) :]]

    def describe(self) -> dict[str, Any]:
        self._make_all_trees()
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
        self._make_all_trees()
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
            self._begin()
        while not self.finished:
            self._run_round()

    def _begin(self) -> None:
        """Try the trees at once if they may be small. If they surely are not, cover the rows."""
        d, paid = self.heuristic.reduced.X.shape[1], prices_paid(self.control)
        if d <= FEW_FEATURES or paid <= _FEW_PRICES:
            self._try_each_tree()
            self._improve_the_start()
            return
        self._improve_the_start()
        if d <= _SOME_FEATURES or paid <= _MANY_PRICES or not self.may_add_groups:
            self._try_each_tree()
        elif not self.finished:
            self._cover_with_groups()

    def _improve_the_start(self) -> None:
        if not self.finished:
            with self.control.statistics.phase("heuristic"):
                self.heuristic.start_again()

    def _cover_with_groups(self) -> None:
        self._add_deepenings()
        partition = self._add_groups()
        with self.control.statistics.phase("search"):
            while not (partition.covers_all_rows or self.finished):
                partition.advance(_LEAST_SLICE, self.control.settings.threads, self.work_left)
                self.collaborators.resumption.at_rest()

    def _announce(self) -> None:
        if self.control.log:
            rows, columns = self.heuristic.reduced.X.shape
            searches = " and ".join(kind.name for kind in self.kinds)
            self.control.log.say(
                f"after presolve: {rows:,} rows and {columns:,} columns; {searches} search"
            )

    def _try_each_tree(self) -> None:
        statistics = self.control.statistics
        for kind in self.kinds:
            if self.finished:
                return
            statistics.search = kind.name
            with statistics.phase("search"):
                self.trees.append(self._tree(kind))
                self.trees[-1].grow(
                    max(_FIRST_TRY, _FIRST_TRY_IN_STARTS * self.heuristic.local.work)
                )

    def _run_round(self) -> None:
        before = self.heuristic.value
        if self.control.statistics.work >= self.until:  # or else an earlier run began this round
            self._begin_round()
        with self.control.statistics.phase("search"):
            self._search()
        if self.finished:
            return
        has_gained = self.heuristic.value < before * (1 - _LEAST_GAIN)
        self.share = self._next_share(has_gained)
        longest = _LONGEST_ROUND * workers(self.control, self.collaborators)
        self.round = min(self.round * _GROWTH, longest)
        self.until = 0.0

    def _begin_round(self) -> None:
        """Run the local search, and add the strategies whose time has come."""
        control = self.control
        self.round = min(self.round, control.limits.work_left)
        with control.statistics.phase("heuristic"):
            work = self.share * self.round / control.settings.threads
            self.heuristic.improve(work)
            self.collaborators.resumption.at_rest()
        self.until = control.statistics.work + self.round
        if not self.sharing.history:
            self._add_deepenings()
        elif self._needs_groups:
            self._add_groups()

    def _add_deepenings(self) -> None:
        self._make_all_trees()
        is_easy = len(self.trees) == 1 and self.heuristic.reduced.X.shape[1] <= FEW_FEATURES
        for tree in self.trees:
            self.sharing.add(Deepening(tree, self.control.settings.uses("ladder") and not is_easy))

    @property
    def _needs_groups(self) -> bool:
        is_time = self.may_add_groups and self.control.statistics.work >= _GROUPS_FROM
        return is_time and not self.sharing.is_sure(self.work_left)

    def _add_groups(self) -> Partition:
        partition = Partition(self.control, self.collaborators.evidence)
        self.sharing.add(partition)
        self.may_add_groups = False
        return partition

    def _search(self) -> None:
        control, threads = self.control, self.control.settings.threads
        while control.statistics.work < self.until and not self.finished:
            piece = min(
                max(_SLICE * control.statistics.work, _LEAST_SLICE), _LONGEST_SLICE * threads
            )
            if not self.sharing.advance(piece, threads, self.work_left):
                break
            self.collaborators.resumption.at_rest()

    def _next_share(self, has_gained: bool) -> float:
        is_near = self.sharing.expects_proof(self.work_left)
        is_early = self.control.statistics.work < _GROUPS_FROM and self.may_add_groups
        shares = _NEAR_A_PROOF if is_near or is_early else _FAR_FROM_A_PROOF
        moves, rank = self.heuristic.local.moves, self.heuristic.reduced.X.shape[1]
        if has_gained:
            self.moves_at_the_last_gain = moves
        if has_gained or 0 < moves < self.moves_at_the_last_gain + shares.patience * rank**2:
            return shares.after_a_gain
        cluster = self.collaborators.cluster  # which waits for the local search
        return max(self.share * shares.decay, shares.least / (cluster.slots if cluster else 1))

    def try_the_other_search(self) -> None:
        """Rounding can exhaust one search short of a proof, where the other has no trouble."""
        control = self.control
        if control.proved or control.limit_reached() or control.settings.search != "auto":
            return
        self._make_all_trees()
        others = [tree for tree in self.trees if not tree.exhausted]
        if [tree.name for tree in self.trees] == ["box"]:
            others = [self._tree(SampleSearch)]
        with control.statistics.phase("search"):
            for tree in others:
                control.statistics.search = tree.name
                work = _SECOND_CHANCE * control.statistics.work + _LONGEST_SLICE * 5
                tree.grow(work, control.settings.threads)
