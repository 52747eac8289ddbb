"""Tells whether a user's additions to a model are variants that `Problem` can state."""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import pyomo.environ as pyo
from pyomo.common.collections import ComponentMap
from pyomo.repn import generate_standard_repn

from rampsvm.core.constraints import Constraints
from rampsvm.core.errors import InputError
from rampsvm.core.problem import Problem
from rampsvm.core.restrictions import Restrictions
from rampsvm.solvers.mip.changes import Changes
from rampsvm.solvers.mip.formulations import PyomoModel

_WHOLE = 1e-9  # a limit on a sum of binaries may miss a whole number by so much


class _Addition(NamedTuple):
    """``lower ≤ Σ factor × variable ≤ upper``, where None stands for no limit."""

    variables: Sequence[Any]
    factors: Sequence[float]
    lower: float | None
    upper: float | None


def as_variant(model: PyomoModel, problem: Problem, changes: Changes) -> Problem | str:
    """The problem with the additions, or the name of the first that is of another kind."""
    place_in_theta = _places_in_theta(model, problem)
    row_of_z = ComponentMap((z, row) for row, z in getattr(model, "z", {}).items())
    for part in (*changes.variables, *changes.rows):
        addition, more = _as_addition(part, row_of_z), None
        if addition is None:
            return str(part.name)
        if problem.kernel.linear and all(each in place_in_theta for each in addition.variables):
            more = _on_theta(addition, place_in_theta, problem.d)
        elif addition.variables and all(each in row_of_z for each in addition.variables):
            more = _on_outliers(addition, row_of_z, problem)
        if more is None:
            return str(part.name)
        try:
            problem = problem.with_restrictions(**vars(problem.restrictions.together_with(more)))
            problem.check_rows_given_up()
        except InputError:  # such as a z that is both 0 and 1
            return str(part.name)
    return problem


def _as_addition(part: Any, row_of_z: Any) -> _Addition | None:
    if part.ctype is pyo.Var:
        if not (part.is_continuous() or part in row_of_z):
            return None
        lower, upper = (part.value, part.value) if part.fixed else part.bounds
        return _Addition([part], [1.0], lower, upper)
    if part.ctype is not pyo.Constraint:
        return None
    terms = generate_standard_repn(part.body, quadratic=False)
    if not terms.is_linear():
        return None
    lower, upper = (None if end is None else end - terms.constant for end in (part.lb, part.ub))
    return _Addition(terms.linear_vars, terms.linear_coefs, lower, upper)


def _places_in_theta(model: PyomoModel, problem: Problem) -> Any:
    """For each variable of w and b, its place in ``(w, b)``. A kernel's variables have none."""
    theta = list(model.w.values()) if problem.kernel.linear else []
    if problem.kernel.linear and problem.bias != "none":
        theta.append(model.b)
    return ComponentMap((variable, j) for j, variable in enumerate(theta))


def _on_theta(addition: _Addition, place: Any, d: int) -> Restrictions:
    row = np.zeros(d + 1)
    row[[place[each] for each in addition.variables]] = addition.factors
    stated = {"A": row, "lower": addition.lower, "upper": addition.upper}
    return Restrictions(constraints=Constraints.of([stated], d))


def _on_outliers(addition: _Addition, row_of_z: Any, problem: Problem) -> Restrictions | None:
    """If it says of some rows that none or all of them are outliers, or of a class at most K."""
    if len(set(addition.factors)) != 1:
        return None
    rows = tuple(sorted(row_of_z[z] for z in addition.variables))
    least, most = _range_of_the_sum(addition)
    if most < 0 or least > min(most, len(rows)):
        return None
    if least == len(rows):
        return Restrictions(give_up=rows)
    if least > 0:
        return None
    if most == 0:
        return Restrictions(keep=rows)
    if most >= len(rows):
        return Restrictions()
    return _as_outlier_limit(rows, int(most), problem)


def _range_of_the_sum(addition: _Addition) -> tuple[float, float]:
    """The whole numbers that the sum of its binaries may be."""
    factor = addition.factors[0]
    ends = (addition.lower, addition.upper) if factor > 0 else (addition.upper, addition.lower)
    least = 0 if ends[0] is None else math.ceil(ends[0] / factor - _WHOLE)
    most = math.inf if ends[1] is None else math.floor(ends[1] / factor + _WHOLE)
    return least, most


def _as_outlier_limit(rows: tuple[int, ...], most: int, problem: Problem) -> Restrictions | None:
    """Rows that are kept may be left out of the sum, as Pyomo leaves out a z that is fixed.

    Rows that are given up may be too. They then count beside it.
    """
    is_free = (problem.weights > 0) & ~problem.kept
    is_summed = np.isin(np.arange(problem.n), rows)
    for label in (None,) if problem.loss.regression else (None, -1, 1):
        members = is_free if label is None else is_free & (problem.y == label)
        beside = members & problem.given_up & ~is_summed
        if np.array_equal(members & ~beside, is_summed & is_free):  # it sums just the other members
            limit = most + int(beside.sum())
            if label is None:
                return Restrictions(max_outliers=limit)
            return Restrictions(max_outliers=(limit, None) if label < 0 else (None, limit))
    return None
