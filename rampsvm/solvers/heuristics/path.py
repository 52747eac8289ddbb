"""The local search at several values of C, without a solve's overhead.

Cross-validation needs thousands of small models, and only their decision values.
"""

from collections.abc import Iterable, Iterator
from dataclasses import replace

from rampsvm.core.model import Model
from rampsvm.core.problem import Problem
from rampsvm.presolve.restate import presolve
from rampsvm.solvers.heuristics.local import MOST_RANK, MOST_ROWS, LocalSearch, Run, useful_moves

_FEW_SAMPLES = 40  # among which the restarts along a path soon find a clean start
_SHARED = 4  # a model profits from the moves at about so many earlier values of C


def suits_a_path(problem: Problem) -> bool:
    is_small = problem.n <= MOST_ROWS and problem.d <= MOST_RANK
    return is_small and problem.loss.capped and problem.kernel.linear and not problem.variants


def models_along(problem: Problem, Cs: Iterable[float], seed: int, work: float) -> Iterator[Model]:
    """A good model for each C, each time from the last one too. `work` limits each one's moves."""
    reduced, last = presolve(problem), None
    moves = useful_moves(reduced, shared_among=_SHARED)
    for C in Cs:
        local = LocalSearch(replace(reduced, costs=reduced.costs * (C / problem.C)), seed)
        if last is not None:
            local.start_from(last)
        if last is None or reduced.samples > _FEW_SAMPLES:
            local.add_robust_starts(should_stop=lambda: False)
        local.start_from_hinge(Run(restarts=2, moves=moves, work=work))
        last = local.best.point
        yield reduced.restore(last)
