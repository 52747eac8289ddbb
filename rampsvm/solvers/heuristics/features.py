"""``max_features``: problems on some of the features, and a good choice of them."""

import itertools
import math
from collections.abc import Callable, Iterator
from dataclasses import replace

import numpy as np

from rampsvm.core.control import Control
from rampsvm.core.problem import Problem
from rampsvm.core.solve_limits import Reason
from rampsvm.numerics.arrays import Ints, is_sparse, squared_norms
from rampsvm.presolve.restate import used_features
from rampsvm.solvers import effort

Solver = Callable[[Control], object]


def must_choose(problem: Problem) -> bool:
    return problem.max_features is not None and problem.max_features < len(used_features(problem))


def solve_on(
    control: Control, columns: Ints, solver: Solver, ceiling: float = math.inf, share: float = 1.0
) -> Control:
    """Solve with the other weights at 0, for models below the ceiling, in a share of the limits.

    The control is offered the model. The bound that comes back is for these columns.
    """
    problem, limits = control.problem, control.limits
    part = problem.with_columns(columns).with_restrictions(max_features=None)
    side = control.side_solve(part, control.settings)
    side.limits.seconds = limits.seconds_left * share
    side.limits.nodes = limits.nodes_left
    side.limits.work = limits.work_left * share
    side.incumbent.objective = ceiling
    side.offer_constants()
    try:
        solver(side)
    finally:
        control.spend(side.statistics.work + effort.SMALL_SOLVE, side.statistics.nodes)
        if side.limits.reason is Reason.OUT_OF_EFFORT and share == 1:
            control.stop(Reason.OUT_OF_EFFORT)
        if (model := side.incumbent.model) is not None:
            control.offer(replace(model, coef=None).widened(columns, problem.d))
    is_refuted = side.incumbent.model is not None and side.contradicted
    side.retract_bound(0.0 if is_refuted else min(side.bound, side.incumbent.objective))
    return side


class FeatureChoice:
    def __init__(self, control: Control, heuristic: Solver) -> None:
        self.control, self.heuristic = control, heuristic
        self.size = control.problem.max_features or 0
        self.ranked = used_features(control.problem)
        """The most useful first."""
        self.is_limit_idle = False
        """Whether the best model known of the problem without the limit meets it anyway."""
        X = control.problem.X
        self._spreads = np.sqrt(squared_norms(X.T)) if is_sparse(X) else X.std(axis=0)

    def subsets(self) -> Iterator[Ints]:
        return (np.sort(np.array(c, int)) for c in itertools.combinations(self.ranked, self.size))

    def eliminate(self) -> None:
        """Fit, and drop the half of the surplus features that the model leans on least."""
        control, count = self.control, len(self.ranked)
        while not control.should_stop():
            side = solve_on(control, columns := np.sort(self.ranked[:count]), self.heuristic)
            if count == len(self.ranked):
                control.raise_bound(side.bound)
            if side.incumbent.model is None or count == 0:
                break
            use = np.abs(np.asarray(side.incumbent.model.w)) * self._spreads[columns]
            if count == len(self.ranked):
                self.is_limit_idle = 0 < int(np.count_nonzero(use)) <= self.size
            self.ranked[:count] = columns[np.argsort(-use, kind="stable")]
            if count == self.size:
                break
            count = (count + self.size) // 2
        if control.incumbent.model is None and control.bound == 0:
            self._find_any()

    def _find_any(self) -> None:
        control, least = self.control, math.inf
        for columns in self.subsets():
            least = min(least, solve_on(control, columns, self.heuristic).bound)
            if control.incumbent.model is not None or control.limit_reached():
                return
        control.raise_bound(least)

    def swap(self, tries: float) -> None:
        """Exchange a chosen feature for another while that gains, the likeliest pairs first."""
        control, ranked, size = self.control, self.ranked, self.size
        pairs = itertools.product(range(size, len(ranked)), reversed(range(size)))
        while tries > 0 and not control.should_stop() and (pair := next(pairs, None)):
            before, trial, tries = control.incumbent.objective, ranked.copy(), tries - 1
            trial[[*pair]] = trial[[*pair[::-1]]]
            solve_on(control, np.sort(trial[:size]), self.heuristic)
            if control.incumbent.objective < before * (1 - 1e-6):
                ranked[:] = trial
                pairs = itertools.product(range(size, len(ranked)), reversed(range(size)))
