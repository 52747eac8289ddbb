"""The heuristic that every exact solver starts from."""

from itertools import chain

import numpy as np

from rampsvm.core.control import Control
from rampsvm.core.terms import Terms, hinge_terms
from rampsvm.presolve.reduced import is_reducible, presolve
from rampsvm.solvers.convex.engines import choose_engine
from rampsvm.solvers.convex.fit import Fit
from rampsvm.solvers.convex.native import warm_start
from rampsvm.solvers.heuristics.cccp import best_scale, descend
from rampsvm.solvers.heuristics.primal import PrimalHeuristic

OPTIONS = ("insertion", "shrinking")

BRIEF = (20, 5e6)
"""Moves and work of the insertion search, before a search that goes on with it."""
THOROUGH = (400, 3e8)  # before a general solver, which will not improve it

_NARROW = 100  # the rank up to which insertion is affordable
_ROUNDS = 9  # each is a convex fit of large data, and the first few gain most
_PROGRESS = 1e-3  # a round that gains less is not worth another fit


def find_start(
    control: Control, effort: tuple[int, float], resumable: bool = False
) -> PrimalHeuristic | None:
    """Improve the incumbent. Returns the means to go on, if the problem is small enough.

    Insertion costs the square of the rank, so a problem of high rank gets CCCP alone, and is
    reduced only if `resumable` asks for that.
    """
    problem = control.problem
    if control.should_stop():
        return None
    reducible = is_reducible(problem)
    narrow = (
        reducible and min(problem.n, problem.d if problem.kernel.linear else problem.n) <= _NARROW
    )
    if not narrow:
        with control.phase("heuristic"):
            _descend_from_hinge(control)
    if not (narrow or (reducible and resumable)) or control.should_stop():
        return None
    with control.phase("presolve"):
        # The l2 problem's models are good starts under the l1 norm too, and are valued under it.
        reduced = presolve(problem.with_l2_norm(problem.C) if problem.norm == "l1" else problem)
    with control.phase("heuristic"):
        heuristic = PrimalHeuristic(reduced, control)
        if narrow:
            heuristic.start()
            heuristic.walk(*effort)
    return heuristic


def _descend_from_hinge(control: Control) -> None:
    """CCCP over the warm-started convex solver that suits the data, at any size."""
    problem, engine = control.problem, choose_engine(control)
    y, hinge = problem.y, hinge_terms(problem.y, problem.costs)

    def refit(terms: Terms, start: Fit | None) -> Fit:
        return engine.fit(terms, control.target_gap, start)

    first = warm_start(control, hinge) or refit(hinge, None)
    best, least = None, np.inf
    for fit in chain(
        [first], descend(refit, problem, problem.capped_loss, first, _ROUNDS, _PROGRESS)
    ):
        model, scale = engine.model(hinge, fit), 1.0
        if problem.loss.jumps:
            penalty = problem.squared_norm(model, fit.scores) / 2
            scale = best_scale(y * fit.scores, problem.costs, penalty)
        value = problem.objective(model.scaled(scale), fit.scores * scale)
        if value < least:
            best, least = model.scaled(scale), value
        if control.should_stop():
            break
    if best is not None:  # only now valued on the data, which takes as long as a warm fit
        control.offer(problem.meet_margins(best) if problem.loss.jumps else best)
