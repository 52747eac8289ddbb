"""Raises the bound in rounds of growing length, and gives the local search a turn in each.

Each of `STRATEGIES` joins when it suits the solve, and `sharing` gives the work to whichever
promises most.
"""

from contextlib import nullcontext
from typing import Any, NamedTuple

from rampsvm.core.control import Control
from rampsvm.runtime.blas import blas_threads
from rampsvm.solvers.heuristics.primal import PrimalHeuristic
from rampsvm.solvers.search.collaborators import Collaborators
from rampsvm.solvers.search.deepening import Deepening
from rampsvm.solvers.search.groups.near import NearPartition
from rampsvm.solvers.search.groups.partition import Partition
from rampsvm.solvers.search.perspective.search import PerspectiveSearch
from rampsvm.solvers.search.sharing import Sharing
from rampsvm.solvers.search.strategy import FORECASTS_FROM, Situation, Strategy, total_work, workers
from rampsvm.solvers.search.trees import Trees

STRATEGIES: tuple[type[Strategy], ...] = (Deepening, PerspectiveSearch, Partition, NearPartition)

_OTHER_COORDINATES = (
    "the checkpoint's rows were rounded otherwise, so only its model and its bound are used"
)
_FIRST_ROUND = 1e7  # a hundredth of a second
_GROWTH = 2.0  # of the work, from round to round
_LONGEST_ROUND = 3e9  # a few seconds, so that the local search has regular turns
_SLICE = 0.4  # of the work so far, between looks at which strategy leads
_LEAST_SLICE, _LONGEST_SLICE = 4e6, 1e8


class _Shares(NamedTuple):
    after_a_gain: float
    decay: float
    least: float
    patience: int
    """Times the square of the rank: the moves without a gain before the share decays."""


# The local search's share of a round decays with each round in which it finds no better model.
# Near a proof it is small, since a tree finds models too.
_FIRST_SHARE = 0.2
_MOST_PATIENT_RANK = 12  # with more, so many moves would take the whole solve
_LEAST_GAIN = 1e-4  # of the objective; a smaller one is only a polish
_NEAR_A_PROOF = _Shares(after_a_gain=0.3, decay=0.5, least=0.02, patience=0)
_FAR_FROM_A_PROOF = _Shares(after_a_gain=1.0, decay=0.5, least=0.05, patience=5)


def prove(
    control: Control, heuristic: PrimalHeuristic | None, collaborators: Collaborators
) -> None:
    """Until the gap is closed, a limit is reached or all strategies are spent.

    Without a `heuristic` there is no presolved problem, and so there are no trees on it.
    """
    trees = Trees(heuristic, collaborators.cluster) if heuristic else None
    with blas_threads(1) if control.settings.threads > 1 else nullcontext():
        _Rounds(control, trees, collaborators).run()
        if trees:
            trees.try_the_other_search()


class _Rounds:
    def __init__(self, control: Control, trees: Trees | None, collaborators: Collaborators) -> None:
        self.control, self.trees, self.collaborators = control, trees, collaborators
        self.sharing = Sharing([])
        self.waiting = list(STRATEGIES)
        """The kinds that have not joined."""
        self.total_work = total_work(control, collaborators)
        self.round = _FIRST_ROUND
        """The work of this round's search."""
        self.share = _FIRST_SHARE
        """The work of this round's local search, as a share of that."""
        self.moves_at_the_last_gain = 0
        self.until = 0.0
        """The work at which this round's search ends."""

    @property
    def finished(self) -> bool:
        is_exhausted = bool(self.trees and self.trees.is_any_exhausted)
        return is_exhausted or self.control.proved or bool(self.control.limit_reached())

    @property
    def work_left(self) -> float:
        """A machine may be quicker than the work assumes, so some is always left."""
        return max(self.total_work - self.control.statistics.work, self.total_work / 4)

    def run(self) -> None:
        saved = self.collaborators.resumption.begin(self.describe)
        if not (saved and self._resume(saved)):
            self._begin()
        while not self.finished and self._run_round():
            pass

    def describe(self) -> dict[str, Any]:
        strategies = self.sharing.history
        return {
            **(self.trees.describe() if self.trees else {}),
            "round": [self.round, self.share, self.until],
            "names": [strategy.name for strategy in strategies],
            "ways": [[strategy.describe(), history] for strategy, history in strategies.items()],
        }

    def _resume(self, saved: dict[str, Any]) -> bool:
        if saved.get("coordinates") != (self.trees and self.trees.coordinates):
            self.control.notes.warnings.append(_OTHER_COORDINATES)
            return False
        self.round, self.share, self.until = saved["round"]
        if self.trees:
            self.trees.restore(saved)
        situation = Situation(self.control, self.collaborators, self.trees, False, is_resumed=True)
        kinds = {kind.name: kind for kind in STRATEGIES}
        for name in dict.fromkeys(saved["names"]):
            self._join(kinds[name], situation)
        for strategy, (state, history) in zip(self.sharing.history, saved["ways"], strict=True):
            strategy.restore(state)
            self.sharing.history[strategy] = [(work, proved) for work, proved in history]
        return True

    def _begin(self) -> None:
        """Trees that may be small are tried at once, and huge ones not at all."""
        trees = self.trees
        if trees and trees.may_be_small:
            trees.try_each()
        if trees and not self.finished:
            with self.control.statistics.phase("heuristic"):
                trees.heuristic.start_again()
        if trees is None or (trees.are_huge and not trees.may_be_small):
            self._admit()
        elif not trees.may_be_small:
            trees.try_each()

    def _admit(self) -> None:
        """Let those strategies join whose time has come, and give their first bounds."""
        for kind in list(self.waiting):
            is_sure = self.sharing.is_sure(self.work_left)
            if not self.finished:
                self._join(kind, Situation(self.control, self.collaborators, self.trees, is_sure))
            with self.control.statistics.phase("search"):
                for strategy in self.sharing.history:
                    while strategy.is_opening and not self.finished:
                        strategy.advance(
                            _LEAST_SLICE, self.control.settings.threads, self.work_left
                        )
                        self.collaborators.resumption.at_rest()

    def _join(self, kind: type[Strategy], situation: Situation) -> None:
        if strategies := kind.joining(situation):
            self.waiting.remove(kind)
        for strategy in strategies:
            self.sharing.add(strategy)

    def _run_round(self) -> bool:
        """False if no strategy can use more work."""
        control = self.control
        before = self.trees.heuristic.value if self.trees else 0.0
        if control.statistics.work >= self.until:  # or else an earlier run began this round
            self._begin_round()
        with control.statistics.phase("search"):
            if not self._search():
                return False
        if self.trees and not self.finished:
            self.share = self._next_share(self.trees, before)
        longest = _LONGEST_ROUND * workers(control, self.collaborators)
        self.round, self.until = min(self.round * _GROWTH, longest), 0.0
        return True

    def _begin_round(self) -> None:
        control = self.control
        self.round = min(self.round, control.limits.work_left)
        if self.trees:
            with control.statistics.phase("heuristic"):
                self.trees.heuristic.improve(self.share * self.round / control.settings.threads)
                self.collaborators.resumption.at_rest()
        self._admit()
        self.until = control.statistics.work + self.round

    def _search(self) -> bool:
        control, threads = self.control, self.control.settings.threads
        while control.statistics.work < self.until and not self.finished:
            piece = max(_SLICE * control.statistics.work, _LEAST_SLICE)
            piece = min(piece, _LONGEST_SLICE * threads)
            if not self.sharing.advance(piece, threads, self.work_left):
                return False
            self.collaborators.resumption.at_rest()
        return True

    def _next_share(self, trees: Trees, before: float) -> float:
        is_alone = len({strategy.name for strategy in self.sharing.history}) == 1
        is_early = is_alone and self.control.statistics.work < FORECASTS_FROM
        is_near = is_early or self.sharing.expects_proof(self.work_left)
        shares = _NEAR_A_PROOF if is_near else _FAR_FROM_A_PROOF
        moves, has_gained = (
            trees.heuristic.local.moves,
            trees.heuristic.value < before * (1 - _LEAST_GAIN),
        )
        if has_gained:
            self.moves_at_the_last_gain = moves
        patience = shares.patience * min(trees.features, _MOST_PATIENT_RANK) ** 2
        if has_gained or 0 < moves < self.moves_at_the_last_gain + patience:
            return shares.after_a_gain
        cluster = self.collaborators.cluster  # which waits for the local search
        return max(self.share * shares.decay, shares.least / (cluster.slots if cluster else 1))
