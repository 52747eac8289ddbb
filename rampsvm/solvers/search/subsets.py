"""``max_features``: branches on which features are used.

Each subset of the features is a problem of few dimensions, which only has to be shown no better
than the incumbent. Most are rejected at once, on all threads, and the others are solved. The least
of their bounds is the bound. Until all have had their turn, the bound of the problem without the
limit stands in.

The features are ranked, the most useful first, and the subsets come in lexicographic order. A
*family* is all the subsets that begin alike and take the rest from some rank on. If the problem on
all of a family's features is rejected, so is each of its subsets.
"""

import math
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np

from rampsvm.core.control import Control
from rampsvm.numerics.arrays import Ints
from rampsvm.presolve.restate import used_features
from rampsvm.runtime.blas import blas_threads
from rampsvm.solvers import effort
from rampsvm.solvers.heuristics.features import FeatureChoice, solve_on
from rampsvm.solvers.search.collaborators import Collaborators, SearchState
from rampsvm.solvers.search.rejection import LONGEST_TRY, Rejection, Rejector
from rampsvm.solvers.search.strategy import total_work

Solve = Callable[[Control, Collaborators], object]

_UNFINISHED = "not every choice of features was searched, so the bound is weak"
_FEW_SUBSETS = 50  # which are searched sooner than they are improved on by exchanges
_MANY_SUBSETS = 100_000  # which take minutes, so that a good model should come first
_SURELY_IN_TIME = 0.1  # of the work, if each subset took the least that one can
_SHARE_WITHOUT_LIMIT = 0.4
_NEARLY_ALL = (
    0.75  # of the features; the problem without a limit is then hardly harder than a subset
)
_BATCH_WORK = 5e7  # for each thread, between looks at the clock
_NODES_A_SUBSET = 1_000  # under a node limit, a batch is planned for so many
_LEAST_FAMILY = 100  # subsets; fewer are rejected sooner one by one
_FAMILY_SHARE = 0.03  # of the work that its subsets would take, for a try at a family
_MEMORY = 0.05  # the weight of the latest subset in their mean work


def prove_each_subset(choice: FeatureChoice, collaborators: Collaborators, solve: Solve) -> None:
    """`solve` is the exact solver of a problem without a limit on features."""
    control = choice.control
    if control.incumbent.model is None:
        return
    count = math.comb(len(choice.ranked), choice.size)
    control.notes.details["choices_of_features"] = min(count, 2**53)
    affordable = min(
        _SURELY_IN_TIME * total_work(control, collaborators) / effort.SMALL_SOLVE,
        _MANY_SUBSETS,
    )

    def solve_alone(side: Control) -> None:
        solve(side, Collaborators(cluster=collaborators.cluster))

    def solve_without_groups(side: Control) -> None:
        """They would only raise one subset's bound, at the cost of the others' turns."""
        side.settings = replace(side.settings, disable=(*side.settings.disable, "groups"))
        solve_alone(side)

    with control.statistics.phase("search"):
        is_hopeless = count > affordable and control.settings.time_limit
        is_nearly_all = choice.size >= _NEARLY_ALL * len(choice.ranked) and count > _FEW_SUBSETS
        if is_hopeless or is_nearly_all or choice.is_limit_idle:
            share = 1.0 if choice.is_limit_idle else _SHARE_WITHOUT_LIMIT
            whole = solve_on(control, used_features(control.problem), solve_alone, share=share)
            control.raise_bound(whole.bound)
        if count > max(affordable, _FEW_SUBSETS) and not (
            control.proved or collaborators.resumption.saved
        ):
            choice.swap(control.limits.work_left / effort.SMALL_SOLVE / 2)
        with ThreadPoolExecutor(control.settings.threads) as pool, blas_threads(1):
            _Enumeration(choice, collaborators, solve_without_groups, pool).run()


class _Enumeration:
    def __init__(
        self,
        choice: FeatureChoice,
        collaborators: Collaborators,
        solve: Callable[[Control], None],
        pool: ThreadPoolExecutor,
    ) -> None:
        self.control = choice.control
        self.solve = solve
        self.map = pool.map if self.control.settings.threads > 1 else map
        self.size = choice.size
        unlimited = self.control.problem.with_restrictions(max_features=None)
        ceiling = max(self.control.incumbent.objective, 1e-100)
        limits = self.control.limits
        self.rejector = Rejector(
            unlimited, self.control.settings, ceiling, lambda: limits.is_time_up
        )
        self.at_rest = collaborators.resumption.at_rest
        saved = collaborators.resumption.begin(self.describe)
        self.ranked: Ints = saved.get("ranked", choice.ranked)
        self.done: int = saved.get("done", 0)
        """So many subsets have had their turn. One that a limit cuts short begins again."""
        self.least: float = saved.get("least", math.inf)
        """The least of their bounds."""
        self.total = math.comb(len(self.ranked), self.size)
        self.usual_work = effort.SMALL_SOLVE
        """A running mean of what a subset takes."""

    def describe(self) -> SearchState:
        return {"ranked": self.ranked, "done": self.done, "least": self.least}

    def run(self) -> None:
        while self.done < self.total:
            if self.control.proved or self.control.limit_reached():
                self.control.notes.message = _UNFINISHED
                return
            if not self._skip_a_family():
                self._take_a_batch()
            self.at_rest()
        self.control.raise_bound(self.least)

    def _skip_a_family(self) -> bool:
        """Returns whether one begins at the next subset, and is rejected."""
        family = _family_at(self._subset(self.done), len(self.ranked))
        if family is None:
            return False
        cutoff = self._cutoff
        work = min(_FAMILY_SHARE * min(family.subsets, 10**9) * self.usual_work, LONGEST_TRY)
        rejection = self.rejector.try_family(self._columns(family.ranks), cutoff, work)
        self.control.spend(rejection.work, rejection.nodes)
        if rejection.bound < cutoff:
            return False
        self.done += family.subsets
        self.least = min(self.least, rejection.bound)
        return True

    def _take_a_batch(self) -> None:
        """The next subsets, up to where a family begins."""
        most = 1 + int(_BATCH_WORK * self.control.settings.threads / self.usual_work)
        most = min(most, 1 + self.control.limits.nodes_left // _NODES_A_SUBSET)
        batch = [self._subset(self.done)]
        for number in range(self.done + 1, min(self.done + most, self.total)):
            subset = self._subset(number)
            if _family_at(subset, len(self.ranked)):
                break
            batch.append(subset)
        cutoff = self._cutoff
        for subset, rejection in zip(batch, self._try_each(batch, cutoff), strict=True):
            self.control.spend(rejection.work, rejection.nodes)
            self.usual_work += _MEMORY * (max(rejection.work, effort.NEW_TREE) - self.usual_work)
            bound = rejection.bound if rejection.bound >= cutoff else self._solve(subset)
            if bound is None:
                return
            self.done += 1
            self.least = min(self.least, bound)

    def _try_each(self, batch: list[list[int]], cutoff: float) -> list[Rejection]:
        """The threads take turns through the batch, since neighbours cost about the same."""
        choices = np.sort(self.ranked[np.array(batch, dtype=np.int64)], axis=1)
        threads = min(self.control.settings.threads, len(batch))
        shares = [choices[thread::threads] for thread in range(threads)]
        found = list(self.map(partial(self.rejector.try_each, cutoff=cutoff), shares))
        return [found[k % threads][k // threads] for k in range(len(batch))]

    def _solve(self, subset: list[int]) -> float | None:
        """The subset's bound, or None if a limit cut its solve short."""
        control = self.control
        side = solve_on(control, self._columns(subset), self.solve, control.incumbent.objective)
        return None if not side.proved and side.limit_reached() else side.bound

    @property
    def _cutoff(self) -> float:
        return self.control.incumbent.objective * (1 - self.control.target_gap)

    def _columns(self, ranks: list[int]) -> Ints:
        return np.sort(self.ranked[ranks])

    def _subset(self, number: int) -> list[int]:
        return nth_subset(number, len(self.ranked), self.size)


def nth_subset(number: int, items: int, size: int) -> list[int]:
    """In lexicographic order, counted from 0.

    >>> [nth_subset(number, 4, 2) for number in range(6)]
    [[0, 1], [0, 2], [0, 3], [1, 2], [1, 3], [2, 3]]
    """
    subset: list[int] = []
    item = 0
    while len(subset) < size:
        with_this_item = math.comb(items - item - 1, size - len(subset) - 1)
        if number < with_this_item:
            subset.append(item)
        else:
            number -= with_this_item
        item += 1
    return subset


class _Family(NamedTuple):
    ranks: list[int]
    """Of all the features that its subsets use."""
    subsets: int


def _family_at(subset: list[int], items: int) -> _Family | None:
    """The family that begins with this subset, if it is worth a try.

    Its last ranks must be consecutive. Tries come only where 1, 2, 4 and so on ranks have been
    passed over before those, so that the failed ones cost little.
    """
    shared = len(subset) - 1
    while shared > 0 and subset[shared - 1] + 1 == subset[shared]:
        shared -= 1
    if shared < 0:
        return None
    first = subset[shared]
    passed_over = first - (subset[shared - 1] + 1 if shared else 0)
    count = math.comb(items - first, len(subset) - shared)
    if passed_over.bit_count() != 1 or count < _LEAST_FAMILY:
        return None
    return _Family([*subset[:shared], *range(first, items)], count)
