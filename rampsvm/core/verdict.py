"""Turns the state of a finished solve into its result. The only place that says "optimal"."""

import math
from typing import Any

import numpy as np

from rampsvm.core.control import Control
from rampsvm.core.notes import Advice
from rampsvm.core.problem import Problem
from rampsvm.core.result import Result, Status
from rampsvm.core.separability import can_be_inseparable
from rampsvm.core.solve_limits import Reason
from rampsvm.core.version import VERSION
from rampsvm.runtime.stopping import Stopped

_REASONS: dict[Reason | None, str] = {
    Reason.OUT_OF_EFFORT: "no proof was found within the effort; this is the best model found",
    Reason.TOO_LARGE: "the problem is too large for a proof, so the model is the heuristic's",
    Reason.UNDECIDED: "found no model, and rounding prevents a proof that there is none",
}
_HIDDEN = (
    "the classes cannot be told apart within rounding. Scale the features, or soften the margin"
)
_UNCHECKED = "the solve ended before the Gram matrix was checked, so nothing is proved"


def conclude(control: Control, solver: str, unproved_status: Status | None = None) -> Result:
    """`unproved_status` is given by a solver that did not try to close the gap."""
    problem, settings = control.problem, control.settings
    _retract_if_refuted(control)
    try:
        definite, warnings = problem.definite, _kernel_warnings(problem)
    except Stopped:
        definite, warnings = False, [_UNCHECKED]
    status = _status(control, definite, unproved_status if definite else Status.HEURISTIC)
    message = control.notes.message or _REASONS.get(control.limits.reason)
    message = None if status in (Status.OPTIMAL, Status.INFEASIBLE) else message
    bounded = definite and status is not Status.INFEASIBLE
    control.add_to_trace()
    if status is Status.OPTIMAL or (
        "heuristic" in control.statistics.phases and _is_trained(control)
    ):
        warnings += map(Advice, _advice(control))
    return Result(
        n=problem.n,
        d=problem.d,
        loss=problem.loss.name,
        C=problem.C,
        solver=solver,
        status=status,
        message=message or (_unproved(problem) if status is Status.INACCURATE else None),
        bound=max(min(control.bound, control.incumbent.objective), 0.0) if bounded else None,
        gap=control.gap if bounded and control.incumbent.model is not None else None,
        nodes=control.statistics.nodes,
        classes=problem.classes,
        warnings=control.notes.warnings + warnings,
        details=_details(control),
        phases=control.statistics.phases,
        trace=control.statistics.trace,
        problem=problem.options(),
        settings=settings.to_record(),
        data_hash=problem.data_hash(),
        proof=control.notes.proof,
        solver_version=control.notes.solver_version or f"rampsvm {VERSION}",
        given=control.notes.given or None,
        timestamp=control.statistics.timestamp,
        **_describe_model(control),
        seconds=control.statistics.total_seconds,
        cpu_seconds=control.statistics.total_cpu_seconds,
    )


def _unproved(problem: Problem) -> str:
    remedy = "Scale the features"
    if problem.kernel.name == "poly":
        remedy = "This kernel's values span many orders of size. Lower its degree or gamma"
    return f"the gap could not be closed within rounding. {remedy}, lower C or ask for a wider gap"


def _retract_if_refuted(control: Control) -> None:
    """A bound above a model that we have valued is wrong, and so may be all that led to it."""
    if math.isinf(control.bound):
        # Or else by constraints, whether the problem's or a user's additions.
        by_the_data = control.problem.loss.constrained and not control.problem.constraints
        if control.incumbent.model is not None or (
            by_the_data and not can_be_inseparable(control.problem)
        ):
            control.retract_bound(0.0)
            control.notes.message = _HIDDEN
    elif control.contradicted:
        control.notes.message = (
            f"the bound {control.bound:.9g} contradicts a model of objective "
            f"{control.incumbent.objective:.9g}, so it is withdrawn. Please report this"
        )
        control.retract_bound(0.0)


def _status(control: Control, definite: bool, unproved_status: Status | None) -> Status:
    if control.incumbent.model is None and math.isinf(control.bound):
        return Status.INFEASIBLE
    if definite and control.proved:
        return Status.OPTIMAL
    if control.limits.interrupted:
        return Status.INTERRUPTED
    if unproved_status and not control.should_stop():
        return unproved_status
    return control.limit_reached() or Status.INACCURATE


def _details(control: Control) -> dict[str, Any]:
    details = dict(control.notes.details)
    if control.statistics.search is not None:
        details["search"] = control.statistics.search
    if control.statistics.earlier.runs:
        details["runs"] = control.statistics.earlier.runs + 1
    return details


def _describe_model(control: Control) -> dict[str, Any]:
    model, problem = control.incumbent.model, control.problem
    if model is None:
        return {}
    coef = np.zeros(problem.n) if model.coef is None else model.coef
    if (
        coef.any() and problem.repaired
    ):  # these coefficients give the same scores with the kernel as it was given
        values, vectors = problem.spectrum
        coef = vectors @ ((values > 0) * (coef @ vectors))
    support = np.flatnonzero(coef)
    return {
        "objective": control.incumbent.objective,
        "w": model.w,
        "b": float(model.b),
        "support": support,
        "dual_coef": coef[support],
        "outliers": problem.outliers(control.incumbent.scores),
    }


def _kernel_warnings(problem: Problem) -> list[str]:
    if problem.negative_eigenvalue is None:
        unchecked = "the Gram matrix is too large to check for definiteness, so nothing is proved"
        return [] if problem.definite else [unchecked]
    found = f"the kernel is indefinite (an eigenvalue is {problem.negative_eigenvalue:.4g} or less)"
    if problem.repaired:
        return [f"{found}. Its negative eigenvalues were set to 0"]
    return [f"{found}, so no optimum exists. --repair-kernel (repair_kernel=True) clips them"]


def _is_trained(control: Control) -> bool:
    """Whether there is a model, and not just the constant one that a stopped solve began with."""
    model = control.incumbent.model
    return model is not None and not (model.is_constant and control.should_stop())


def _advice(control: Control) -> list[str]:
    """An optimum can be useless as a classifier. Say so, with the remedy."""
    problem = control.problem
    if problem.classes is None:
        return []
    scores = control.incumbent.scores[problem.weights > 0]
    remedy = "Try a larger C, or balanced class weights"
    if np.ptp(scores) < 1e-6:
        return [f"the model is constant: it ignores the features. {remedy}"]
    if (scores > 0).all() or (scores <= 0).all():
        lost = problem.classes[int(scores[0] <= 0)]
        return [f"the model gives up the class {lost!r}, and never predicts it. {remedy}"]
    return []
