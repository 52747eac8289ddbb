"""A first model, for a variant that no constant model meets."""

import numpy as np

from rampsvm.core.control import Control
from rampsvm.presolve.reduced import NEARLY
from rampsvm.presolve.restate import presolve
from rampsvm.solvers.feasibility.hitting import Hitting
from rampsvm.solvers.heuristics.primal import PrimalHeuristic

_FIRST_WORK, _GROWTH = 1e7, 3
_WIDENING, _WIDENINGS = 1e3, 4  # of the ceiling; beyond, margins are as thin as their rounding
_UNDECIDED = "found no model, and rounding stands in the way of a proof that there is none"


def find_first_model(control: Control) -> None:
    """Or prove that there is none. The heuristic and the search for that proof take turns."""
    hitting, problem = Hitting(control), control.problem.but(norm="l2")
    if (theta := hitting.meet_constraints()) is None or control.incumbent.model is not None:
        return
    ceiling = problem.capped_loss.height * float(problem.costs.sum()) + float(theta @ theta)
    work, widenings = _FIRST_WORK, 0
    while control.incumbent.model is None and control.bound == 0 and not control.should_stop():
        if widenings < _WIDENINGS:
            ceiling, widenings = ceiling * _WIDENING, widenings + 1
            heuristic = PrimalHeuristic(presolve(problem, ceiling), control)
            heuristic.start()
        elif not hitting.waiting:
            control.notes.message = _UNDECIDED
            return
        heuristic.walk(10**9, work / 4)
        reduced = heuristic.reduced
        margins = reduced.margins(heuristic.local.best.point)[: reduced.data_rows]
        of_rows = margins.reshape(-1, reduced.samples).min(axis=0)[reduced.groups]
        beyond = np.flatnonzero(of_rows < reduced.loss.kink - NEARLY)
        hitting.doubted = beyond[np.argsort(of_rows[beyond])]
        hitting.search(work)
        work *= _GROWTH
        if control.limit_reached():
            return
