"""Which formulation states which problem, and which solver takes it. Imports no Pyomo."""

from collections.abc import Sized

from rampsvm.core.errors import InputError
from rampsvm.core.options import BACKEND, BACKENDS
from rampsvm.core.problem import Problem
from rampsvm.core.settings import BigM
from rampsvm.solvers.mip.backend import Ability


def formulations(problem: Problem) -> tuple[str, ...]:
    """Those that can state the problem, the default first."""
    loss = problem.loss
    if loss.capped:
        return ("big-m", "indicator")
    has_dual = not problem.variants and loss.budget is None and loss.exponent in (1, 2)
    return ("primal", "dual") if has_dual else ("primal",)


def choose_formulation(problem: Problem, wanted: str | None, big_m: BigM | None) -> str:
    possible = formulations(problem)
    chosen = wanted or possible[0]
    if chosen not in possible:
        raise InputError(
            f"this {problem.loss.name} problem has no {chosen} formulation; "
            f"use {' or '.join(possible)}"
        )
    if big_m is not None and chosen != "big-m":
        raise InputError(f"a big-M applies to the big-m formulation, not to {chosen}")
    if isinstance(big_m, Sized) and len(big_m) != problem.n:
        raise InputError(f"big_m must be one number, or one for each of the {problem.n} rows")
    if problem.trusted.any():
        raise InputError("the Pyomo models have no trusted rows; use the native solver")
    if problem.negative_eigenvalue is not None and not problem.repaired:
        raise InputError(
            f"the kernel is indefinite (eigenvalue {problem.negative_eigenvalue:.4g}), so it has "
            "no Pyomo model. Repair it (--repair-kernel), or use the native solver"
        )
    return chosen


def is_quadratic(problem: Problem) -> bool:
    return problem.loss.exponent in (1, 2)


def takes(solver: str) -> str:
    """What the solver's abilities mean in our models, for people."""
    uses = {
        Ability.SQUARES: "convex losses",
        Ability.INTEGERS: "ramp and step under the l1 norm",
        Ability.SQUARES_WITH_INTEGERS: "ramp and step",
        Ability.INDICATORS: "indicators",
        Ability.SPECIAL_SETS: "SOS",
        Ability.NONLINEAR: "any power and nonlinear additions",
    }
    able = BACKENDS[solver].abilities
    able -= {Ability.INTEGERS} if Ability.SQUARES_WITH_INTEGERS in able else set()
    return "; ".join(text for ability, text in uses.items() if ability in able)


def installed(ability: Ability | None = None) -> list[str]:
    """The general solvers that are here, the default first."""
    names = sorted(BACKENDS.names, key=BACKEND.__ne__)
    able = (name for name in names if ability in (None, *BACKENDS[name].abilities))
    return [name for name in able if BACKENDS[name].is_installed()]


def check_solver(solver: str, problem: Problem, formulation: str, relax: bool) -> None:
    backend, loss = BACKENDS[solver], problem.loss
    has_integers = loss.capped and not relax
    if not backend.is_installed():
        raise InputError(f"{backend.title} is not installed; run: {backend.installation()}")
    squares = problem.norm == "l2" or loss.exponent == 2 or problem.terms().is_rounded
    needs = {
        Ability.INDICATORS: formulation == "indicator" and not relax,
        Ability.NONLINEAR: not is_quadratic(problem),
        Ability.INTEGERS: has_integers,
        Ability.SQUARES: squares,
        Ability.SQUARES_WITH_INTEGERS: squares and has_integers,
    }
    for ability in filter(needs.get, needs):
        require(solver, ability, f"the {formulation} formulation of this {loss.name} problem")


def require(solver: str, ability: Ability, user: str) -> None:
    if ability not in BACKENDS[solver].abilities:
        title, able = BACKENDS[solver].title, " or ".join(installed(ability))
        raise InputError(f"{title} has no {ability}, which {user} needs; use {able}")
