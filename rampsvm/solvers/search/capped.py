"""Solves a problem of a capped loss: a first model, presolve, the start, the bound, the polish."""

import math

from rampsvm.core.control import Control
from rampsvm.core.result import Status
from rampsvm.core.solve_limits import ALL_NODES, Reason
from rampsvm.presolve.reduced import Reduced
from rampsvm.presolve.restate import is_reducible
from rampsvm.solvers import effort
from rampsvm.solvers.heuristics import start
from rampsvm.solvers.heuristics.features import must_choose
from rampsvm.solvers.heuristics.primal import PrimalHeuristic
from rampsvm.solvers.search import driver
from rampsvm.solvers.search.collaborators import Collaborators
from rampsvm.solvers.search.perspective.search import PerspectiveSearch
from rampsvm.solvers.search.strategy import total_work
from rampsvm.solvers.search.subsets import prove_each_subset
from rampsvm.solvers.search.trees import FEW_PRICES, prices_paid

_FEWEST_NODES = 1_000  # that the limits must allow, for a large tree to be worth presolve


def solve_without_search(control: Control) -> Status:
    work = min(start.THOROUGH, max(control.limits.work, 1.0))
    _polish(control, start.find_start(control, work))
    return Status.HEURISTIC


def solve_capped(control: Control, collaborators: Collaborators) -> Status | None:
    """Returns `Status.HEURISTIC` if the problem is too large for a proof."""
    if must_choose(control.problem):
        prove_each_subset(start.choose_features(control), collaborators, solve_capped)
    elif not control.should_stop():
        start.find_first(control)
        reduced = _presolve(control, collaborators)
        heuristic = start.start_on(reduced, control, start.QUICK) if reduced else None
        _bound(control, heuristic, collaborators)
        _polish(control, heuristic)
        if heuristic and control.problem.norm == "l1" and not control.limit_reached():
            _search_with_the_least_reduction(control, collaborators)
    if control.limit_reached() is Status.HEURISTIC:
        control.stop(Reason.OUT_OF_EFFORT)
    return Status.HEURISTIC if control.limits.reason is Reason.TOO_LARGE else None


def _presolve(control: Control, collaborators: Collaborators) -> Reduced | None:
    """None if the trees on the presolved problem would be of no use."""
    problem, saved = control.problem, collaborators.resumption.saved
    if not is_reducible(problem) or control.incumbent.objective == math.inf:
        return None
    if control.should_stop():
        return None
    node = start.cost_of_a_node(control)
    if node > control.limits.work:
        control.stop(Reason.OUT_OF_EFFORT)
        return None
    is_slow = _FEWEST_NODES * node > total_work(control, collaborators)
    is_plain_and_large = not problem.variants and prices_paid(control) > FEW_PRICES
    if is_slow and is_plain_and_large and PerspectiveSearch.suits(control):
        return None
    with control.statistics.phase("presolve"):
        return start.restate(control, saved)


def _bound(
    control: Control, heuristic: PrimalHeuristic | None, collaborators: Collaborators
) -> None:
    limits = control.limits
    if heuristic and effort.DIVE_PER_CELL * heuristic.reduced.X.size > limits.work:
        control.stop(Reason.OUT_OF_EFFORT)  # not even one dive
    elif heuristic:
        driver.prove(control, heuristic, collaborators)
    elif control.incumbent.model is None:
        if not is_reducible(control.problem):
            control.stop(Reason.TOO_LARGE)
    elif control.problem.definite and not control.limit_reached():
        will_end = control.settings.time_limit is not None or limits.nodes < ALL_NODES
        if will_end and limits.work == math.inf:
            driver.prove(control, None, collaborators)
        if not control.limit_reached():
            control.stop(Reason.TOO_LARGE)


def _polish(control: Control, heuristic: PrimalHeuristic | None) -> None:
    if heuristic:
        with control.statistics.phase("polish"):
            heuristic.finish()


def _search_with_the_least_reduction(control: Control, collaborators: Collaborators) -> None:
    """If no tree closed the gap, the l1 norm's weight was reduced too much for the optimum's w."""
    if not control.proved:
        heuristic = PrimalHeuristic(start.restate(control, least_reduction=True), control)
        driver.prove(control, heuristic, collaborators)
        _polish(control, heuristic)
