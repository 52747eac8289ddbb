"""The trees of the box search and of the sample search, on a problem that presolve has taken.

Neither search wins everywhere, and n and d do not tell which will. So each gets a short try, which
ends most small solves.
"""

import hashlib
from functools import cached_property, partial
from typing import Any

import numpy as np

from rampsvm.core.control import Control
from rampsvm.solvers.heuristics.primal import PrimalHeuristic
from rampsvm.solvers.search.kinds import FEW_FEATURES, SearchKind, searches_for
from rampsvm.solvers.search.remote import Cluster
from rampsvm.solvers.search.sample.search import SampleSearch
from rampsvm.solvers.search.tree import Tree

# The incumbent's objective, in prices of a typical row, tells roughly how large the trees are.
FEW_PRICES = 12  # up to which a tree is small with any number of features
_MANY_PRICES = 50  # beyond which it is huge, with more than `_SOME_FEATURES`
_SOME_FEATURES = 5

_FIRST_TRY = 4e6  # on each full tree, which is enough for most small problems
_FIRST_TRY_IN_STARTS = 3  # or so many times the work of the start, where that is more
_SECOND_CHANCE = 20  # times the work so far; the same rounding may well stop both searches
_LEAST_SECOND_CHANCE = 5e8


def prices_paid(control: Control) -> float:
    """The incumbent's objective over the mean price. Trusted rows count once at most."""
    problem = control.problem
    rows = np.count_nonzero(problem.costs)
    mean_price = problem.capped_loss.height * problem.costs.sum() / rows
    return float(min(control.incumbent.objective / mean_price, rows))


class Trees:
    def __init__(self, heuristic: PrimalHeuristic, cluster: Cluster | None) -> None:
        self.heuristic, self.cluster = heuristic, cluster
        self.control = control = heuristic.control
        self.kinds = searches_for(heuristic.reduced, control.settings)
        self.features = heuristic.reduced.X.shape[1]
        paid = prices_paid(control)
        self.may_be_small = self.features <= FEW_FEATURES or paid <= FEW_PRICES
        self.are_huge = self.features > _SOME_FEATURES and paid > _MANY_PRICES
        self._made: list[Tree] = []
        if control.log:
            rows, searches = len(heuristic.reduced.X), " and ".join(k.name for k in self.kinds)
            control.log.say(
                f"after presolve: {rows:,} rows and {self.features:,} columns; {searches} search"
            )

    def _tree(self, kind: SearchKind) -> Tree:
        reduced = self.heuristic.reduced
        new_search = partial(kind, reduced, self.control.settings)
        return Tree(new_search, self.heuristic, reduced.most_proved, self.cluster)

    def all(self) -> list[Tree]:
        """One for each kind. Until now, each was made only once the earlier had had their try."""
        self._made += [self._tree(kind) for kind in self.kinds[len(self._made) :]]
        return self._made

    @property
    def is_any_exhausted(self) -> bool:
        return any(tree.exhausted for tree in self._made)

    def try_each(self) -> None:
        control = self.control
        for kind in self.kinds:
            if self.is_any_exhausted or control.proved or control.limit_reached():
                return
            control.statistics.search = kind.name
            with control.statistics.phase("search"):
                self._made.append(tree := self._tree(kind))
                tree.grow(max(_FIRST_TRY, _FIRST_TRY_IN_STARTS * self.heuristic.local.work))

    def try_the_other_search(self) -> None:
        """Rounding can exhaust one search short of a proof, where the other has no trouble."""
        control = self.control
        if control.proved or control.limit_reached() or control.settings.search != "auto":
            return
        others = [tree for tree in self.all() if not tree.exhausted]
        if [tree.name for tree in self._made] == ["box"]:
            others = [self._tree(SampleSearch)]
        with control.statistics.phase("search"):
            for tree in others:
                control.statistics.search = tree.name
                work = _SECOND_CHANCE * control.statistics.work + _LEAST_SECOND_CHANCE
                tree.grow(work, control.settings.threads)

    def describe(self) -> dict[str, Any]:
        reduced = self.heuristic.reduced
        return {
            "coordinates": self.coordinates,
            "ceiling": reduced.ceiling,
            "rebate": reduced.l1_reduction,
            "trees": [tree.describe() for tree in self.all()],
        }

    def restore(self, saved: dict[str, Any]) -> None:
        for tree, nodes in zip(self.all(), saved["trees"], strict=True):
            tree.restore(nodes)

    @cached_property
    def coordinates(self) -> str:
        """Another machine or library may round presolve's rows differently."""
        reduced, digest = self.heuristic.reduced, hashlib.sha256()
        for part in (reduced.X, reduced.y, reduced.targets, reduced.costs, reduced.sample_of_row):
            digest.update(np.ascontiguousarray(part).data)
        return digest.hexdigest()
