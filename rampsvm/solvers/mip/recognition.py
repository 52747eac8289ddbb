"""Tells whether a user's additions to a model are variants that `Problem` can state."""

import math
from typing import Any

import numpy as np
import pyomo.environ as pyo
from pyomo.common.collections import ComponentMap
from pyomo.repn import generate_standard_repn

from rampsvm.core.constraints import Constraints
from rampsvm.core.problem import Problem
from rampsvm.solvers.mip.changes import Changes
from rampsvm.solvers.mip.formulations import PyomoModel


def as_variant(model: PyomoModel, problem: Problem, changes: Changes) -> Problem | str:
    """The problem with the additions, or the name of the first that is of another kind."""
    place = _places_in_theta(model, problem)
    parts: list[Any] = [problem.constraints] if problem.constraints else []
    limits = [problem.max_outliers]

    def add(variables: Any, factors: Any, lower: float | None, upper: float | None) -> None:
        row = np.zeros(problem.d + 1)
        row[[place[each] for each in variables]] = factors
        parts.append({"A": row, "lower": lower, "upper": upper})

    for variable in changes.variables:
        if variable not in place or not variable.is_continuous():
            return str(variable.name)
        add([variable], 1.0, *([variable.value] * 2 if variable.fixed else variable.bounds))
    for row in changes.rows:
        terms = row.ctype is pyo.Constraint and generate_standard_repn(row.body, quadratic=False)
        if not terms or not terms.is_linear():
            return str(row.name)
        ends = [None if end is None else end - terms.constant for end in (row.lb, row.ub)]
        if all(each in place for each in terms.linear_vars) and problem.kernel.linear:
            add(terms.linear_vars, terms.linear_coefs, *ends)
        elif (limit := _outlier_limit(model, terms, *ends)) is not None:
            limits.append(limit)
        else:
            return str(row.name)
    least = min((each for each in limits if each is not None), default=None)
    constraints = Constraints.of(parts, problem.d)
    return problem.with_restrictions(constraints=constraints, max_outliers=least)


def _places_in_theta(model: PyomoModel, problem: Problem) -> Any:
    """For each variable of w and b, its place in ``(w, b)``. A kernel's variables have none."""
    theta = list(model.w.values()) if problem.kernel.linear else []
    if problem.kernel.linear and problem.bias != "none":
        theta.append(model.b)
    return ComponentMap((variable, j) for j, variable in enumerate(theta))


def _outlier_limit(
    model: PyomoModel, terms: Any, lower: float | None, upper: float | None
) -> int | None:
    """K, if the row says ``Σ z ≤ K``."""
    z, factors = getattr(model, "z", {}), set(terms.linear_coefs)
    if len(factors) != 1 or {*map(id, terms.linear_vars)} != {*map(id, z.values())}:
        return None
    least, most = (lower, upper)[:: 1 if (factor := factors.pop()) > 0 else -1]
    if most is None or most / factor < 0 or (least is not None and least / factor > 0):
        return None
    return math.floor(most / factor + 1e-9)
