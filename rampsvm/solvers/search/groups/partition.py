"""Raises a bound by solving small groups of rows, and then fewer and larger ones.

The groups are always disjoint, so their bounds add up; see `group`. First every row is put in a
tiny group, which gives most of the bound at once. Then each *merge* pools the groups that were the
cheapest to prove, splits their rows into fewer groups, and keeps those if they prove more. So the
bound rises in small steps for as long as there is time, and no step depends on the time limit.
"""

import math
import threading
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from rampsvm.core.control import Control
from rampsvm.core.problem import Problem
from rampsvm.numerics.arrays import EPSILON, Ints
from rampsvm.solvers import effort
from rampsvm.solvers.search.collaborators import BoundedGroup, Evidence
from rampsvm.solvers.search.dive import Dive
from rampsvm.solvers.search.groups.balance import Profiles, deal
from rampsvm.solvers.search.groups.group import GAP, Group
from rampsvm.solvers.search.strategy import FORECASTS_FROM, Situation, Strategy
from rampsvm.solvers.search.trees import prices_paid

_FIRST_PRICES = 8  # a group that pays for so many rows is proved in about what it takes to set up
_NARROW = 100  # features, up to which pivots are cheap
_MOST_ROWS = 1_000  # of a pool or a group: more would slow each node, and add little
_MOST_WIDE_ROWS = 200  # with more features, since a pivot costs the square of the rank
_MOST_CELLS = 2e6  # of a group's dense copy, whose factoring cannot be interrupted
_MERGES = ((2e6, 5, 3), (6e6, 4, 3), (math.inf, 6, 5))
"""Up to what work a group, so many groups become so many. Each step is about four times as hard."""
_MERGES_A_SWEEP = 8  # with many groups a merge pools more of them, which balances them better
_ALLOWANCE, _LEAST_ALLOWANCE = 20, 2e8  # for a new group: times the pooled ones' mean work
_CHOOSING = 0.5  # of the pooled groups' work goes into trying several splits
_IN_HAND = 4  # groups for each further thread, since most need far less than a slice
_SLICE = 5e7  # after which other strategies may have their turn


class _Attempt(NamedTuple):
    """New groups that are being proved."""

    groups: list[Group]
    pooled: list[Group]
    """The groups that they would replace."""
    allowance: float


class Partition(Strategy):
    name = "groups"

    @classmethod
    def joining(cls, situation: Situation) -> list[Strategy]:
        """At once if the trees are hopeless, and otherwise when they promise no proof."""
        control, trees = situation.control, situation.trees
        is_hopeless = trees is None or (trees.are_huge and not trees.may_be_small)
        is_due = is_hopeless or control.statistics.work >= FORECASTS_FROM
        is_wanted = is_due and not situation.is_proof_sure and control.settings.uses("groups")
        if not (is_wanted or situation.is_resumed):
            return []
        return [cls(control, situation.collaborators.evidence)]

    def __init__(self, control: Control, evidence: Evidence) -> None:
        self.evidence = evidence
        problem = self.problem = control.problem
        self.control, self.rng = control, np.random.default_rng(control.settings.seed)
        self.groups: list[Group] = []
        self.work = self._credit = 0.0
        self._attempt: _Attempt | None = None
        self._lock = threading.Lock()
        live = np.flatnonzero(problem.costs > 0)
        self.rows, self.is_narrow = len(live), is_narrow(problem)
        self.most_rows = _MOST_ROWS if self.is_narrow else _most_wide_rows(problem)
        self._pools = self._dealt(live, math.ceil(self.rows / self.most_rows))
        """The rows that are in no group yet."""
        self._per_pool = max(prices_paid(control) / _FIRST_PRICES, 2) / len(self._pools)

    def describe(self) -> dict[str, Any]:
        """An attempt that is under way is left out, and begins again."""
        attempt, pools = self._attempt, self._pools
        if attempt and attempt.groups and not attempt.pooled:
            pools = [*pools, np.concatenate([group.rows for group in attempt.groups])]
        groups = [[g.rows.tolist(), g.share, g.bound, g.work] for g in self.groups]
        return {
            "work": self.work,
            "groups": groups,
            "pools": [p.tolist() for p in pools],
            "per pool": self._per_pool,
        }

    def restore(self, saved: dict[str, Any]) -> None:
        self.work, self._per_pool = saved["work"], saved["per pool"]
        self._pools = [np.array(pool) for pool in saved["pools"]]
        self.groups = [Group.closed(*each) for each in saved["groups"]]
        self._give_evidence()
        self.rng = np.random.default_rng([self.control.settings.seed, int(self.work)])

    @property
    def proved(self) -> float:
        return _sum_of_bounds(self.groups) * (1 - EPSILON)

    @property
    def is_spent(self) -> bool:
        """Whether a merge would give the whole problem, or groups that are too large."""
        too_few = len(self.groups) <= max(2, 1.2 * self.rows / self.most_rows)
        return too_few and not self._pools and self._attempt is None

    @property
    def is_opening(self) -> bool:
        """Until every row is in a group, unless another strategy has a bound to show meanwhile."""
        is_covering = self._attempt is not None and not self._attempt.pooled
        is_outdone = self.control.bound > 2 * self.proved * self.rows / self._covered
        return (bool(self._pools) or is_covering) and not (self.groups and is_outdone)

    @property
    def _covered(self) -> int:
        return max(sum(len(group.rows) for group in self.groups), 1)

    def advance(self, work: float, threads: int, work_left: float) -> None:
        """Spend so much work, on average."""
        control, self._credit = self.control, self._credit + work
        while self._credit > 0 and not (self.is_spent or control.proved or control.limit_reached()):
            self._attempt = attempt = self._attempt or self._next_attempt()
            self._search(attempt, threads)
            if control.limit_reached() or not any(group.is_open for group in attempt.groups):
                self._conclude(attempt)
                control.raise_bound(self.proved)
                self._give_evidence()
                control.notes.details["groups"] = len(self.groups)

    def _give_evidence(self) -> None:
        if _sum_of_bounds(self.groups) >= _sum_of_bounds(self.evidence.groups):
            self.evidence.groups = list(self.groups)

    def _dealt(self, rows: Ints, count: int) -> list[Ints]:
        return [rows[part] for part in deal(self._margins(rows), self._sides(rows), count)]

    def _sort_groups(self) -> None:
        """The first ones are pooled next."""
        self.groups.sort(key=lambda group: group.work)

    def _next_attempt(self) -> _Attempt:
        if self._pools:
            groups = self._choose(self._pools[-1], math.ceil(self._per_pool), 0.0)
            del self._pools[len(self._pools) - bool(groups) :]  # a stop may have left none
            return _Attempt(groups, [], _LEAST_ALLOWANCE)
        self._sort_groups()
        before, after = next((b, a) for most, b, a in _MERGES if self.groups[0].work <= most)
        in_a_pool = len(self.groups) * min(1 / _MERGES_A_SWEEP, self.most_rows / self.rows)
        pooled = self.groups[: before * max(int(in_a_pool / before), 1)]
        work, rows = sum(g.work for g in pooled), np.concatenate([g.rows for g in pooled])
        count = max(len(pooled) * after // before, 2, math.ceil(len(rows) / self.most_rows))
        allowance = max(_ALLOWANCE * work / len(pooled), _LEAST_ALLOWANCE)
        return _Attempt(self._choose(rows, count, _CHOOSING * work), pooled, allowance)

    def _search(self, attempt: _Attempt, threads: int) -> None:
        """Give the first open groups a slice of work, and close those that should get no more."""

        def search(group: Group) -> None:
            until = min(group.work + _SLICE, attempt.allowance)
            group.search(self.control.settings, until, self._report)

        first = [group for group in attempt.groups if group.is_open][
            : _IN_HAND * threads - _IN_HAND + 1
        ]
        self._map(search, first)
        at_most = sum(group.value for group in attempt.groups) * (1 - GAP / 2)
        for group in attempt.groups:
            if group.work >= attempt.allowance or at_most <= _sum_of_bounds(attempt.pooled):
                group.close()

    def _conclude(self, attempt: _Attempt) -> None:
        self._attempt = None
        if not attempt.pooled:
            self.groups += attempt.groups
        elif _sum_of_bounds(attempt.groups) > _sum_of_bounds(attempt.pooled):
            self.groups[: len(attempt.pooled)] = attempt.groups
        else:  # others go first, and then these get more work
            for group in attempt.pooled:
                group.work *= 2

    def _choose(self, rows: Ints, count: int, work: float) -> list[Group]:
        """Of the splits that so much work can try, the one whose groups' models cost most."""
        problem, until = self.problem, self.work + work
        margins, best = self._margins(rows), list[Group]()
        pool = problem.with_rows(rows, problem.C).plain()
        profiles = Profiles(pool, margins, self._sides(rows)) if self.is_narrow else None
        while not best or (profiles and self.work < until):
            if profiles:
                split = [rows[part] for part in profiles.split(count, self.rng)]
            else:
                split = self._dealt(rows, count)
            begin = partial(self._begin, int(self.rng.integers(2**31)))
            groups = [*filter(None, self._map(begin, split))]
            if len(groups) < len(split):
                return best
            self._spend(effort.BALANCING * len(rows) + sum(group.work for group in groups))
            best = max(groups, best, key=lambda each: sum(group.value for group in each))
        return best

    def _begin(self, seed: int, rows: Ints) -> Group | None:
        with self._lock:
            if self.control.should_stop():
                return None
        return Group(self.control, rows, len(rows) / self.rows, seed)

    def _map(self, function: Callable[[Any], Any], items: list[Any]) -> list[Any]:
        if (threads := self.control.settings.threads) == 1:
            return list(map(function, items))
        with ThreadPoolExecutor(threads) as pool:
            return list(pool.map(function, items))

    def _report(self, dive: Dive) -> int:
        control = self.control
        with self._lock:
            self._spend(dive.work, dive.nodes)
            return 0 if control.limit_reached() else 1 + control.limits.nodes_left // 64

    def _spend(self, work: float, nodes: int = 0) -> None:
        self.work, self._credit = self.work + work, self._credit - work
        self.control.spend(work, nodes)

    def _margins(self, rows: Ints) -> np.ndarray:
        """In a regression, how far each row is from being given up."""
        y = self.problem.y[rows]
        scores = self.control.incumbent.scores[rows]
        loss = self.problem.capped_loss
        return loss.height / 2 - loss.shortfall(y, scores) if loss.regression else y * scores

    def _sides(self, rows: Ints) -> np.ndarray:
        y = self.problem.y[rows]
        return (
            np.where(y > self.control.incumbent.scores[rows], 1, -1)
            if self.problem.loss.regression
            else y
        )


def is_narrow(problem: Problem) -> bool:
    return problem.kernel.linear and problem.d <= _NARROW


def _sum_of_bounds(groups: Sequence[BoundedGroup]) -> float:
    return math.fsum(group.bound for group in groups)


def _most_wide_rows(problem: Problem) -> int:
    if not problem.kernel.linear:
        return _MOST_WIDE_ROWS
    per_row = max(problem.X.size / problem.n, 1)  # the size of a sparse matrix is what it stores
    fitting = max(_MOST_CELLS / problem.d, math.sqrt(_MOST_CELLS / per_row), 4)
    return int(min(fitting, _MOST_WIDE_ROWS))
