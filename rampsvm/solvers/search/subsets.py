"""``max_features``: branches on which features are used.

Each subset of the features is a problem of few dimensions, which only has to be shown no better
than the incumbent. The least of their bounds is the bound. Until all have had their turn, the bound
of the problem without the limit stands in.
"""

import itertools
import math
from collections.abc import Callable
from dataclasses import replace

from rampsvm.core.control import Control
from rampsvm.presolve.restate import used_features
from rampsvm.solvers import effort
from rampsvm.solvers.heuristics.features import FeatureChoice, solve_on
from rampsvm.solvers.search import driver
from rampsvm.solvers.search.collaborators import Collaborators, SearchState

Solve = Callable[[Control, Collaborators], object]

_UNFINISHED = "not every choice of features was searched, so the bound is weak"
_FEW_SUBSETS = 50  # which are searched sooner than they are improved on by exchanges
_SURELY_IN_TIME = 0.1  # of the work, if each subset took the least that one can
_SHARE_WITHOUT_LIMIT = 0.4


def prove_each_subset(choice: FeatureChoice, collaborators: Collaborators, solve: Solve) -> None:
    """`solve` is the exact solver of a problem without a limit on features."""
    control = choice.control
    if control.incumbent.model is None:
        return
    count = math.comb(len(choice.ranked), choice.size)
    control.notes.details["choices_of_features"] = min(count, 2**53)
    affordable = _SURELY_IN_TIME * driver.total_work(control, collaborators) / effort.NEW_GROUP

    def solve_alone(side: Control) -> None:
        solve(side, Collaborators(cluster=collaborators.cluster))

    def solve_without_groups(side: Control) -> None:
        """They would only raise one subset's bound, at the cost of the others' turns."""
        side.settings = replace(side.settings, disable=(*side.settings.disable, "groups"))
        solve_alone(side)

    with control.statistics.phase("search"):
        if count > affordable and control.settings.time_limit:
            everything = used_features(control.problem)
            whole = solve_on(control, everything, solve_alone, share=_SHARE_WITHOUT_LIMIT)
            control.raise_bound(whole.bound)
        if count > _FEW_SUBSETS and not (control.proved or collaborators.resumption.saved):
            choice.swap(control.limits.work_left / effort.NEW_GROUP / 2)
        _enumerate(choice, collaborators, solve_without_groups)


def _enumerate(
    choice: FeatureChoice, collaborators: Collaborators, solve: Callable[[Control], None]
) -> None:
    """A subset that a limit cuts short begins again in the next run."""
    control = choice.control
    state: SearchState = {"ranked": choice.ranked, "done": 0, "least": math.inf}
    state |= collaborators.resumption.begin(lambda: state)
    choice.ranked = state["ranked"]
    for columns in itertools.islice(choice.subsets(), state["done"], None):
        if control.proved or control.limit_reached():
            control.notes.message = _UNFINISHED
            return
        side = solve_on(control, columns, solve, control.incumbent.objective)
        if not side.proved and side.limit_reached():
            control.notes.message = _UNFINISHED
            return
        state["done"] += 1
        state["least"] = min(state["least"], side.bound)
        collaborators.resumption.at_rest()
    control.raise_bound(state["least"])
