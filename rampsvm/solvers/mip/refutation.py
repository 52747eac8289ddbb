"""Tolerances can fool a solver without any sign of it, so a model of our own may refute it."""

from collections.abc import Callable

from rampsvm.core.control import Control
from rampsvm.core.problem import Problem
from rampsvm.core.settings import Settings

_LEAST_SECONDS = 0.5  # otherwise the check may take as long as the solve did


def try_to_refute(control: Control, problem: Problem, solve: Callable[[Control], object]) -> None:
    """Withdraw the bound if `solve` finds a model below it. That model is not kept."""
    seconds = max(control.statistics.seconds, _LEAST_SECONDS)
    trial = control.side_solve(problem, Settings(time_limit=seconds, gap=control.settings.gap / 10))
    with control.statistics.phase("check"):
        solve(trial)
    if trial.incumbent.model is not None:
        value = control.problem.value(trial.incumbent.model, trial.incumbent.scores).reported
        if control.bound > value * (1 + 1e-7):
            control.notes.message = (
                f"the solver's bound, {control.bound:g}, is above a model of objective {value:g}, "
                "so it is not used. Scale the features, or use the native solver"
            )
            control.retract_bound(0.0)
