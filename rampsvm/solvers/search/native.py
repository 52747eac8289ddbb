"""Solves a problem of a capped loss: the heuristic, and then the searches.

Under ``max_features`` it first branches on which features are used. Each choice is a problem of few
dimensions that only has to be shown no better than the incumbent, and the least of their bounds is
the bound. Until all have had their turn, that of the problem without the limit stands in.
"""

import itertools
import math
from dataclasses import replace
from typing import Any

from rampsvm.core.control import Control
from rampsvm.core.result import Status
from rampsvm.presolve.restate import is_reducible, used_features
from rampsvm.solvers import effort
from rampsvm.solvers.heuristics.features import FeatureChoice, must_choose, solve_on
from rampsvm.solvers.heuristics.primal import PrimalHeuristic
from rampsvm.solvers.heuristics.start import (
    BRIEF,
    THOROUGH,
    choose_features,
    find_start,
    restate,
)
from rampsvm.solvers.search import driver

_UNFINISHED = "not every choice of features was searched, so the bound is weak"
_FEW_CHOICES = 50  # which are searched sooner than they are improved on by exchanges
_SURELY_IN_TIME = 0.1  # of the work, if each choice took the least that one can
_SHARE_WITHOUT_LIMIT = 0.4


def solve_capped(control: Control, searching: bool = True) -> Status | None:
    """Returns the status of a solve that was not trying for a proof."""
    if searching and must_choose(control.problem):
        _prove_each_choice(choose_features(control))
        tried = True
    else:
        tried = _solve(control, searching)
    if tried and control.limit_reached() is Status.HEURISTIC:
        control.notes.message = "no proof was found within the effort; this is the best model found"
    return None if searching and tried else Status.HEURISTIC


def _solve(control: Control, searching: bool) -> bool:
    """Returns whether the problem is one that the searches take."""
    moves, work = BRIEF if searching else THOROUGH
    heuristic = find_start(control, (moves, min(work, control.work_limit)), resumable=searching)
    if heuristic is None:
        if control.incumbent.model is None or control.statistics.work >= control.work_limit > 0:
            return is_reducible(control.problem)
        if searching and control.problem.definite and not control.should_stop():
            control.notes.message = (
                "the problem is too large for a proof, so the model is the heuristic's"
            )
            driver.bound_by_groups(control)
        return False
    if searching:
        driver.prove(heuristic)
    with control.statistics.phase("polish"):
        heuristic.finish()
    is_stuck = searching and not (control.proved or control.limit_reached())
    if is_stuck and control.problem.norm == "l1":  # the rebate was too large for the optimum's w
        driver.prove(heuristic := PrimalHeuristic(restate(control, least_rebate=True), control))
        heuristic.finish()
    return True


def _prove_each_choice(choice: FeatureChoice) -> None:
    control = choice.control
    if control.incumbent.model is None:
        return
    count = math.comb(len(choice.ranked), choice.size)
    control.notes.details["choices_of_features"] = min(count, 2**53)
    with control.statistics.phase("search"):
        if (
            count > _SURELY_IN_TIME * driver.budget(control) / effort.NEW_GROUP
            and control.settings.time_limit
        ):
            everything = used_features(control.problem)
            whole = solve_on(control, everything, solve_capped, share=_SHARE_WITHOUT_LIMIT)
            control.raise_bound(whole.bound)
        if count > _FEW_CHOICES and not (control.proved or control.resumption.saved):
            choice.swap(control.work_left / effort.NEW_GROUP / 2)
        _enumerate(
            choice,
            {"ranked": choice.ranked, "done": 0, "least": math.inf} | control.resumption.saved,
        )


def _enumerate(choice: FeatureChoice, state: dict[str, Any]) -> None:
    """`state` is all that a checkpoint needs. A choice that a limit cuts short begins again."""
    control, choice.ranked = choice.control, state["ranked"]
    control.resumption.describe = lambda: state
    for columns in itertools.islice(choice.subsets(), state["done"], None):
        if control.proved or control.limit_reached():
            control.notes.message = _UNFINISHED
            return
        side = solve_on(control, columns, _without_groups, control.incumbent.objective)
        if not side.proved and side.limit_reached():
            control.notes.message = _UNFINISHED
            return
        state.update(done=state["done"] + 1, least=min(state["least"], side.bound))
        control.resumption.at_rest()
    control.raise_bound(state["least"])


def _without_groups(side: Control) -> None:
    """They would only raise one choice's bound, at the cost of the others' turns."""
    side.settings = replace(side.settings, disable=(*side.settings.disable, "groups"))
    solve_capped(side)
