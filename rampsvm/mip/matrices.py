"""A linear or quadratic Pyomo model as arrays."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pyomo.environ as pyo
from pyomo.common.collections import ComponentMap
from pyomo.repn import generate_standard_repn
from scipy.sparse import csr_array

from rampsvm.arrays import Bools, Floats
from rampsvm.errors import InputError
from rampsvm.mip.formulations import PyomoModel


@dataclass(frozen=True, eq=False)
class Matrices:
    """Minimise ``offset + cost·x + ½ Σ curvature·x²`` with x and Ax in their ranges."""

    variables: list[Any]
    constraints: list[Any]
    sense: int
    """−1 if the model maximises, and its objective was negated."""
    offset: float
    cost: Floats
    curvature: Floats
    lower: Floats
    upper: Floats
    integer: Bools
    A: Any
    row_lower: Floats
    row_upper: Floats

    def values(self) -> Floats:
        return np.array([variable.value for variable in self.variables], dtype=float)

    def objective(self, x: Floats) -> float:
        return self.offset + float(self.cost @ x + self.curvature @ x**2 / 2)

    def load(self, x: Floats) -> None:
        for variable, value in zip(self.variables, x.tolist(), strict=False):
            variable.set_value(value, skip_validation=True)


def to_matrices(model: PyomoModel) -> Matrices:
    if any(model.component_data_objects(pyo.SOSConstraint, active=True)):
        raise InputError("HiGHS cannot take SOS constraints; use scip")
    variables = [v for v in model.component_data_objects(pyo.Var, active=True) if not v.fixed]
    column = ComponentMap((variable, k) for k, variable in enumerate(variables))
    constraints = list(model.component_data_objects(pyo.Constraint, active=True))
    starts, columns, entries, constants = [0], [], [], []
    for constraint in constraints:
        body = generate_standard_repn(constraint.body, quadratic=False)
        if not body.is_linear():
            raise InputError(f"HiGHS cannot take the nonlinear constraint {constraint}; use scip")
        columns += [column[variable] for variable in body.linear_vars]
        entries += body.linear_coefs
        starts.append(len(columns))
        constants.append(body.constant)
    sense = int(model.objective.sense)
    objective = generate_standard_repn(model.objective.expr)
    cost, curvature = np.zeros((2, len(variables)))
    cost[[column[variable] for variable in objective.linear_vars]] = objective.linear_coefs
    for (variable, _), factor in zip(
        objective.quadratic_vars, objective.quadratic_coefs, strict=True
    ):
        curvature[column[variable]] = 2 * factor  # our objectives hold squares only
    row_lower, row_upper = _ranges(constraints)
    return Matrices(
        variables,
        constraints,
        sense,
        sense * objective.constant,
        sense * cost,
        sense * curvature,
        *_ranges(variables),
        np.array([variable.is_integer() for variable in variables]),
        csr_array((entries, columns, starts), (len(constraints), len(variables)), dtype=float),
        row_lower - constants,
        row_upper - constants,
    )


def _ranges(items: list[Any]) -> tuple[Floats, Floats]:
    lower = [-np.inf if item.lb is None else item.lb for item in items]
    upper = [np.inf if item.ub is None else item.ub for item in items]
    return np.array(lower, dtype=float), np.array(upper, dtype=float)
