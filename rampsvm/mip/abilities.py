"""Which formulation states which problem, and which solver takes it. Imports no solver."""

from rampsvm.errors import InputError
from rampsvm.problem import Problem


def formulations(problem: Problem) -> tuple[str, ...]:
    """Those that can state the problem, the default first."""
    loss = problem.loss
    if loss.capped:
        return ("big-m", "indicator")
    has_dual = problem.norm == "l2" and loss.budget is None and loss.exponent in (1, 2)
    return ("primal", "dual") if has_dual else ("primal",)


def choose_formulation(problem: Problem, wanted: str | None, big_m: float | None) -> str:
    possible = formulations(problem)
    chosen = wanted or possible[0]
    if chosen not in possible:
        raise InputError(
            f"this {problem.loss.name} problem has no {chosen} formulation; "
            f"use {' or '.join(possible)}"
        )
    if big_m is not None and chosen != "big-m":
        raise InputError(f"a big-M applies to the big-m formulation, not to {chosen}")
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


def check_solver(solver: str, problem: Problem, formulation: str) -> None:
    if solver == "highs" and formulation == "indicator":
        raise InputError("HiGHS has no indicator constraints; use scip, or the big-m formulation")
    if solver == "highs" and not is_quadratic(problem):
        raise InputError(f"HiGHS cannot take the power {problem.loss.power:g}; use scip")
