"""Chooses the solver for a request, and refuses a request that it cannot take."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from rampsvm.core import options as defaults
from rampsvm.core.options import BACKENDS, METHODS
from rampsvm.core.problem import Problem
from rampsvm.core.settings import Settings, Trait
from rampsvm.core.variant import with_stand_ins
from rampsvm.solvers.mip.abilities import is_quadratic
from rampsvm.solvers.mip.general import GeneralSolver
from rampsvm.solvers.needs import setting_for_pyomo, variant_for_pyomo
from rampsvm.solvers.solver import Solver


def choose_solver(problem: Problem, settings: Settings) -> Solver:
    """The solver that will run. Refuses one that cannot take the problem, naming one that can."""
    name = settings.solver
    if name == "auto":
        name = _best_suited(problem, settings)
    solver = solver_named(name)
    solver.check(problem, settings)
    return solver.for_problem(problem)


def solver_named(name: str) -> Solver:
    if name in BACKENDS.names:
        return GeneralSolver(name)
    solver: Solver = METHODS[name]()
    return solver


def _best_suited(problem: Problem, settings: Settings) -> str:
    if setting_for_pyomo(settings):
        return defaults.BACKEND
    if not variant_for_pyomo(problem):
        return "native"
    if problem.norm == "l1" and is_quadratic(problem):
        return defaults.LINEAR_BACKEND
    return defaults.BACKEND


def ignored_options(problem: Problem, settings: Settings, solver: Solver) -> list[str]:
    """A warning for each setting that was given, and that this solver has no use for."""
    used = solver.options_used(problem, settings)
    ignored = [name for name in settings.changed(Trait.FOR_SOME_SOLVERS) if name not in used]
    ignored += [f"disable={name}" for name in settings.disable if name not in used]
    return [
        f"the {solver.name} solver ignores the option {option} under the {problem.loss.name} loss"
        for option in ignored
    ]


def check_request(options: Mapping[str, Any], settings: Settings) -> list[str]:
    """Refuse, before any file is read, what no data could make valid. Returns the warnings."""
    problem = tiny_problem(options)
    solver = choose_solver(problem, for_any_rows(settings))
    solver.check_options(settings.solver_options)
    return ignored_options(problem, settings, solver)


def for_any_rows(settings: Settings) -> Settings:
    """With one M in place of one for each row."""
    return replace(settings, big_m=1.0) if isinstance(settings.big_m, tuple) else settings


def tiny_problem(options: Mapping[str, Any]) -> Problem:
    """A problem with these options, on data that suits every loss and kernel."""
    for_any_data: dict[str, Any] = with_stand_ins(options) | {
        "class_weight": None,
        "repair_kernel": True,
    }
    return Problem(np.eye(4) / 2, [-1, 1, -1, 1], **for_any_data)
