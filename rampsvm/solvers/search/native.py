"""Solves a problem of a capped loss: the heuristic, and then the searches."""

from rampsvm.core.control import Control
from rampsvm.core.result import Status
from rampsvm.presolve.restate import is_reducible
from rampsvm.solvers.heuristics.features import must_choose
from rampsvm.solvers.heuristics.primal import PrimalHeuristic
from rampsvm.solvers.heuristics.start import QUICK, THOROUGH, choose_features, find_start, restate
from rampsvm.solvers.search import driver
from rampsvm.solvers.search.collaborators import Collaborators
from rampsvm.solvers.search.subsets import prove_each_subset

_OUT_OF_EFFORT = "no proof was found within the effort; this is the best model found"
_TOO_LARGE = "the problem is too large for a proof, so the model is the heuristic's"


def solve_without_search(control: Control) -> Status:
    heuristic = find_start(control, min(THOROUGH, max(control.limits.work, 1.0)))
    if heuristic is not None:
        with control.statistics.phase("polish"):
            heuristic.finish()
    return Status.HEURISTIC


def solve_capped(control: Control, collaborators: Collaborators) -> Status | None:
    """Returns `Status.HEURISTIC` if the problem is too large for the searches."""
    if must_choose(control.problem):
        prove_each_subset(choose_features(control), collaborators, solve_capped)
    elif not _start_and_search(control, collaborators):
        return Status.HEURISTIC
    if control.limit_reached() is Status.HEURISTIC:
        control.notes.message = _OUT_OF_EFFORT
    return None


def _start_and_search(control: Control, collaborators: Collaborators) -> bool:
    """Returns whether the problem is one that the searches take."""
    heuristic = find_start(control, QUICK, resumable=True, earlier=collaborators.resumption.saved)
    if heuristic is not None:
        _search(heuristic, collaborators)
        return True
    is_out_of_work = control.limits.work > 0 >= control.limits.work_left
    if control.incumbent.model is None or is_out_of_work:
        return is_reducible(control.problem)
    if control.problem.definite and not control.should_stop():
        control.notes.message = _TOO_LARGE
        driver.bound_by_groups(control, collaborators)
    return False


def _search(heuristic: PrimalHeuristic, collaborators: Collaborators) -> None:
    control = heuristic.control
    driver.prove(heuristic, collaborators)
    with control.statistics.phase("polish"):
        heuristic.finish()
    is_stuck = not (control.proved or control.limit_reached())
    if (
        is_stuck and control.problem.norm == "l1"
    ):  # the l1 weight was reduced too much for the optimum's w
        heuristic = PrimalHeuristic(restate(control, least_reduction=True), control)
        driver.prove(heuristic, collaborators)
        heuristic.finish()
