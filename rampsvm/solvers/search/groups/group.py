"""One group of rows, and the bound that it proves.

Give each group a share λ of the penalty, with ``Σλ ≤ 1``. Any model's objective is then at least

    Σ_g  λ_g (½‖w‖² + Σ_{i in g} (C_i / λ_g) loss_i),

and each bracket is at least the optimum of a small problem of its own, with C / λ for C. So the sum
of ``λ_g`` times any bounds on those is a bound. A group's λ is its share of the rows. That holds
under the l1 norm too. A group keeps the constraints, and drops the limits on outliers and features.
"""

import math
from collections.abc import Callable

import numpy as np

from rampsvm.core.control import Control
from rampsvm.core.settings import Settings
from rampsvm.numerics.arrays import EPSILON, Ints
from rampsvm.presolve.restate import is_reducible, presolve
from rampsvm.solvers import effort
from rampsvm.solvers.heuristics.local import LocalSearch, Run
from rampsvm.solvers.search.dive import DepthFirst, Dive, Limits
from rampsvm.solvers.search.sample.search import SampleSearch

GAP = 0.005  # a group is proved within this; a wider gap loses more than it saves
_FIRST_RUN = Run(restarts=1, moves=15, work=2e7)  # the search finds what that misses more cheaply
_DIVE_WORK = 1e7  # between looks at the clock
_SAFE = 1 - 8 * EPSILON  # for rounding λ, C / λ, the products with the weights and with λ


class Group:
    def __init__(self, control: Control, rows: Ints, share: float, seed: int) -> None:
        """Finds a good model of the group, from the control's model of the whole problem."""
        self.rows, self.share = rows, share
        self.bound, self.work = 0.0, effort.SMALL_SOLVE
        self._local: LocalSearch | None = None
        self._tree: DepthFirst | None = None
        whole, start = control.problem, control.incumbent.model
        if len(set(whole.y[rows].tolist())) < 2:
            return  # with a free bias one class costs nothing, and 0 is a bound in any case
        problem = whole.with_rows(rows, whole.C / share)
        problem = problem.with_restrictions(max_outliers=None, max_features=None)
        if not is_reducible(problem):
            return
        ceiling = math.inf
        if problem.variants:  # a kernel model is of the whole problem's rows
            ceiling = control.incumbent.objective / share
            if start and start.w is not None:
                ceiling = problem.objective(start)
            if math.isinf(ceiling := max(ceiling, 1e-100)):
                return
        reduced = presolve(problem, ceiling, GAP / 10)
        self._local = local = LocalSearch(reduced, seed)
        if start and start.w is not None:
            local.start_from(reduced.locate(start))
        local.run(_FIRST_RUN)
        self.work += local.work

    @staticmethod
    def closed(rows: list[int], share: float, bound: float, work: float) -> "Group":
        group = object.__new__(Group)
        group.rows, group.share, group.bound, group.work = np.array(rows), share, bound, work
        group.close()
        return group

    @property
    def value(self) -> float:
        """What the bound may reach."""
        local = self._local
        return self.bound if local is None else self.share * local.best.value

    @property
    def is_open(self) -> bool:
        return self._local is not None

    def search(self, settings: Settings, work: float, report: Callable[[Dive], int]) -> None:
        """Go on depth first, until the group has had so much work in all, or is proved and closed.

        `report` is told of each dive, and returns how many nodes the next may take.
        """
        if (local := self._local) is None:
            return
        if self._tree is None:
            search = SampleSearch(local.reduced, settings)
            self._tree = DepthFirst(search, search.roots(local.best.value))
        tree = self._tree
        nodes = report(Dive([], math.inf, 0, 0.0, None))
        while tree.waiting and nodes and self.work < work:
            cutoff = local.best.value * (1 - GAP)
            dive = tree.dive(Limits(cutoff, cutoff, nodes, _DIVE_WORK))
            nodes = report(dive)
            self.work += dive.work
            if dive.found is not None:
                local.adopt(local.polish(dive.found))
        self.bound = self.share * min(tree.bound, local.reduced.most_proved) * _SAFE
        if not tree.waiting:
            self.close()

    def close(self) -> None:
        """Keep only the bound."""
        self._local = None
        self._tree = None
