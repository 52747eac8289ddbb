"""Which requests are beyond our own solvers, and so need a Pyomo model and a general solver."""

import numpy as np

from rampsvm.core.errors import InputError
from rampsvm.core.problem import Problem
from rampsvm.core.settings import Settings, Trait
from rampsvm.presolve.restate import is_reducible
from rampsvm.solvers.heuristics.features import must_choose
from rampsvm.solvers.mip import abilities


def check_needs_no_pyomo(solver: str, problem: Problem, settings: Settings) -> None:
    """Refuse what only a general solver takes, and name those that are installed."""
    if need := variant_for_pyomo(problem) or setting_for_pyomo(settings):
        others = " or ".join(abilities.installed())
        raise InputError(f"the {solver} solver cannot take {need}; use {others}")


def setting_for_pyomo(settings: Settings) -> str | None:
    """The name of a setting that means something only to a Pyomo model or a general solver."""
    return next(iter(settings.changed(Trait.NEEDS_PYOMO)), None)


def variant_for_pyomo(problem: Problem) -> str | None:
    """In words, the problem's variant, if our own solvers cannot take it."""
    if not problem.variants:
        return None
    if not problem.loss.capped:
        return f"{problem.variants[0]} under the {problem.loss.name} loss"
    if must_choose(problem):  # then the searches see only so many columns at a time
        problem = problem.with_columns(np.arange(problem.max_features or 0))
    if problem.variants == ["max_features"] or is_reducible(problem):
        return None
    where = "data of this size" if problem.definite else "an indefinite kernel"
    return f"{problem.variants[0]} on {where}"
