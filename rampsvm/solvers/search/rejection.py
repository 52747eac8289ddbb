"""Shows that no model on some of the columns is below a cut-off, without a solve's overhead.

There is no heuristic and no `Control`, only a depth-first tree. A choice of columns that is far
worse than the cut-off is closed by the sample search at its root. So that search has the first try,
in a workspace that is used again and again. A choice that survives gets the search that suits it.
"""

import math
import threading
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from rampsvm.core.problem import Problem
from rampsvm.core.settings import Settings
from rampsvm.core.solve_limits import ALL_NODES
from rampsvm.numerics.arrays import Ints
from rampsvm.presolve.reduced import Reduced
from rampsvm.presolve.restate import is_reducible, presolve
from rampsvm.solvers import effort
from rampsvm.solvers.search.dive import DepthFirst, Limits, Search
from rampsvm.solvers.search.kinds import searches_for
from rampsvm.solvers.search.sample.columns import ColumnSearch
from rampsvm.solvers.search.sample.search import SampleSearch

LONGEST_TRY = 5e7  # during which nothing can stop it
_FIRST_TRY = 2e6  # about what the second try takes
_FEW_PRICES = 40  # in the cut-off. With more, the sample search seldom closes a root


class Rejection(NamedTuple):
    bound: float
    """The cut-off if the columns are rejected. In any case it is a lower bound for them."""
    nodes: int = 0
    work: float = 0.0


class Rejector:
    """Threads may share it."""

    def __init__(
        self, problem: Problem, settings: Settings, ceiling: float, is_time_up: Callable[[], bool]
    ) -> None:
        """No cut-off may be above the ceiling."""
        self.problem = problem
        self.settings = settings
        self.ceiling = ceiling
        self.is_time_up = is_time_up
        self._whole: Reduced | None = None
        if is_reducible(problem) and settings.search != "box":
            self._whole = self._presolve(problem, may_rotate=False)
        self._searches: dict[int, ColumnSearch] = {}
        """For each thread."""

    def _presolve(self, problem: Problem, may_rotate: bool = True) -> Reduced:
        ceiling = self.ceiling if problem.variants else math.inf
        return presolve(problem, ceiling, self.settings.gap / 20, may_rotate)

    def try_family(self, columns: Ints, cutoff: float, work: float) -> Rejection:
        """Many columns at once, for which only the sample search may be quick."""
        if (whole := self._whole_below(cutoff)) is None:
            return Rejection(0.0)
        reduced = whole.on_columns(_places(whole, columns[None])[0])
        return _exhaust(SampleSearch(reduced, self.settings), reduced, cutoff, work)

    def try_each(self, choices: Ints, cutoff: float) -> list[Rejection]:
        """Each line of `choices` has as many columns, in every call."""
        first_tries = self._first_tries(choices, cutoff)
        return [
            first if first.bound >= cutoff else self._second_try(columns, cutoff, first)
            for columns, first in zip(choices, first_tries, strict=True)
        ]

    def _whole_below(self, cutoff: float) -> Reduced | None:
        """The problem on all columns, if the sample search is worth a try at this cut-off."""
        whole = self._whole
        return whole if whole is not None and cutoff <= _FEW_PRICES * whole.typical_price else None

    def _first_tries(self, choices: Ints, cutoff: float) -> list[Rejection]:
        whole = self._whole_below(cutoff)
        if whole is None or not choices.size:
            return [Rejection(0.0)] * len(choices)
        places, thread = _places(whole, choices), threading.get_ident()
        if thread not in self._searches:
            self._searches[thread] = ColumnSearch(whole, self.settings, places[0])
        outcomes = self._searches[thread].dive_for_each(places, cutoff, _FIRST_TRY)
        most = min(cutoff, whole.most_proved)
        return [Rejection(min(bound, most), int(nodes), work) for bound, nodes, work in outcomes]

    def _second_try(self, columns: Ints, cutoff: float, first: Rejection) -> Rejection:
        part = self.problem.with_columns(columns)
        if self.is_time_up() or not is_reducible(part):
            return first
        reduced = self._presolve(part)
        search = searches_for(reduced, self.settings)[0](reduced, self.settings)
        second = _exhaust(search, reduced, cutoff, LONGEST_TRY)
        return Rejection(second.bound, first.nodes + second.nodes, first.work + second.work)


def _places(whole: Reduced, choices: Ints) -> Ints:
    """Where presolve has put these columns. A penalised b is one more, in every choice."""
    places = np.searchsorted(whole.columns, choices)
    if whole.problem.bias == "penalized":
        return np.column_stack([places, np.full(len(places), len(whole.columns))])
    return places


def _exhaust(search: Search, reduced: Reduced, cutoff: float, work: float) -> Rejection:
    """Gives up after so much work, or at a model below the cut-off."""
    tree = DepthFirst(search, search.roots(cutoff))
    while tree.waiting and tree.work < work:
        if tree.dive(Limits(cutoff, cutoff, ALL_NODES, work - tree.work)).found is not None:
            break
    # The roots hold only the models below the cut-off, so no more than that is shown.
    bound = min(tree.bound, cutoff, reduced.most_proved)
    return Rejection(bound, tree.nodes, tree.work + effort.SMALL_SOLVE)
