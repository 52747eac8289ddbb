"""A first model, for a variant that no constant model meets."""

import numpy as np

from rampsvm.core.control import Control
from rampsvm.core.solve_limits import Reason
from rampsvm.numerics.arrays import Ints
from rampsvm.presolve.reduced import NEARLY
from rampsvm.presolve.restate import presolve
from rampsvm.solvers.ceilings import widening_ceilings
from rampsvm.solvers.feasibility.hitting import HittingSets
from rampsvm.solvers.heuristics.primal import PrimalHeuristic

_FIRST_WORK = 1e7
_GROWTH = 3  # of the work, from turn to turn
_WIDENING = 1e3  # of the ceiling, from turn to turn
_WIDENINGS = 4  # beyond, margins are as thin as their rounding


def find_first_model(control: Control) -> None:
    """Or prove that there is none. The heuristic and the search for that proof take turns."""
    problem = control.problem.with_l2_norm()
    hitting = HittingSets(control)
    theta = hitting.meet_constraints()
    if theta is None or control.incumbent.model is not None:
        return
    all_given_up = problem.capped_loss.height * float(problem.costs.sum()) + float(theta @ theta)
    ceilings = widening_ceilings(_WIDENING * all_given_up, _WIDENING, _WIDENINGS)
    work = _FIRST_WORK
    while control.incumbent.model is None and control.bound == 0 and not control.should_stop():
        if (ceiling := next(ceilings, None)) is not None:
            heuristic = PrimalHeuristic(presolve(problem, ceiling), control)
            heuristic.start()
            heuristic.start_again()
        elif not hitting.waiting:
            control.stop(Reason.UNDECIDED)
            return
        heuristic.improve(work / 4)
        hitting.doubted = _rows_beyond_the_kink(heuristic)
        hitting.search(work)
        work *= _GROWTH
        if control.limit_reached():
            return


def _rows_beyond_the_kink(heuristic: PrimalHeuristic) -> Ints:
    """Under the local search's best model, the farthest first."""
    reduced = heuristic.reduced
    of_sides = reduced.margins(heuristic.local.best.point)[: reduced.data_rows]
    margins = of_sides.reshape(-1, reduced.samples).min(axis=0)[reduced.sample_of_row]
    beyond = np.flatnonzero(margins < reduced.loss.kink - NEARLY)
    beyond = np.setdiff1d(beyond, np.flatnonzero(reduced.problem.given_up))
    return beyond[np.argsort(margins[beyond])]
