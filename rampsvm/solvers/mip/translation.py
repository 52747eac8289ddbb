"""A Pyomo model as a `Program`, through Pyomo's public interfaces alone."""

from typing import Any

import numpy as np
import pyomo.environ as pyo
from pyomo.common.collections import ComponentMap, ComponentSet
from pyomo.repn import generate_standard_repn

from rampsvm.core.errors import InputError
from rampsvm.numerics.arrays import Floats, Ints
from rampsvm.runtime.stopping import check_stop
from rampsvm.solvers.mip.backend import Formula, Program
from rampsvm.solvers.mip.changes import row_size
from rampsvm.solvers.mip.formulations import PyomoModel, indicator_rows

_HUGE = 1e20  # the solvers' infinity
_OPERATIONS = {"sum": "sum", "prod": "product", "mon": "product", "div": "quotient", "pow": "power"}
_FUNCTIONS = ("neg", "abs", "exp", "log", "log10", "sqrt", "sin", "cos", "tan", "tanh")


class Translation:
    """The program minimises: the objective of a model that maximises is negated."""

    def __init__(self, model: PyomoModel) -> None:
        self.variables: list[Any] = []
        self._places = ComponentMap()
        for variable in model.component_data_objects(pyo.Var, active=True):
            self._column(variable)
        self.constraints = list(model.component_data_objects(pyo.Constraint, active=True))
        self.row_factors = np.ones(len(self.constraints))
        """Small rows are scaled up, since the solvers' tolerances are absolute."""
        (goal,) = model.component_data_objects(pyo.Objective, active=True)
        self.sense = int(goal.sense)
        rows, sets = self._rows(), self._sets(model)  # these may meet more variables
        lower, upper = _ranges(self.variables)
        for k, variable in enumerate(self.variables):
            if variable.fixed:
                lower[k] = upper[k] = variable.value
        integer = np.array([v.is_integer() and not v.fixed for v in self.variables])
        objective = self._objective(goal.expr)
        parts: Any = (*objective, lower, upper, integer, *rows, *sets)
        self.program = Program(*parts).times(self.sense)

    def values(self) -> Floats:
        """A variable without a value is in no constraint, so any value in its range will do."""
        given = [variable.value or 0.0 for variable in self.variables]
        return np.clip(given, self.program.lower, self.program.upper)

    def hint(self) -> Floats | None:
        """The variables' values with NaN for none, if any has one."""
        given = np.array([variable.value for variable in self.variables], dtype=float)
        return None if np.isnan(given).all() else given

    def load(self, x: Floats) -> None:
        for variable, value in zip(self.variables, x.tolist(), strict=True):
            if not variable.fixed:
                variable.set_value(value, skip_validation=True)

    def _column(self, variable: Any) -> int:
        if variable not in self._places:
            self._places[variable] = len(self.variables)
            self.variables.append(variable)
        return self._places[variable]

    def _objective(self, expression: Any) -> tuple[float, Floats, Floats, Formula | None]:
        terms = generate_standard_repn(expression)
        if any(one is not other for one, other in terms.quadratic_vars):  # it is not only squares
            terms = generate_standard_repn(expression, quadratic=False)
        cost, curvature = np.zeros((2, len(self.variables)))
        cost[[self._column(variable) for variable in terms.linear_vars]] = terms.linear_coefs
        for (variable, _), factor in zip(terms.quadratic_vars, terms.quadratic_coefs, strict=True):
            curvature[self._column(variable)] = 2 * factor
        rest = terms.nonlinear_expr
        return terms.constant, cost, curvature, None if rest is None else self._formula(rest)

    def _rows(self) -> tuple[Ints, Ints, Floats, Floats, Floats, dict[int, Formula]]:
        columns: list[int] = []
        starts, entries, constants, formulas = [0], [], [], {}
        for row, constraint in enumerate(self.constraints):
            check_stop()
            terms = generate_standard_repn(constraint.body, quadratic=False)
            if not all(abs(number) < _HUGE for number in (terms.constant, *terms.linear_coefs)):
                raise InputError(f"{constraint} has a coefficient too large for the solvers")
            if terms.nonlinear_expr is not None:
                formulas[row] = self._formula(terms.nonlinear_expr)
            self.row_factors[row] = factor = 1 / row_size(terms)
            columns += map(self._column, terms.linear_vars)
            entries += [factor * number for number in terms.linear_coefs]
            starts.append(len(columns))
            constants.append(terms.constant)
        lower, upper = ((end - constants) * self.row_factors for end in _ranges(self.constraints))
        matrix = np.array(starts), np.array(columns, np.int64), np.array(entries, dtype=float)
        return *matrix, lower, upper, formulas

    def _sets(self, model: PyomoModel) -> tuple[list[tuple[int, int]], list[Any]]:
        """Our own SOS1 pairs stand for indicators, and are handed over as such."""
        ours = ComponentSet(model.indicator[i] for i in indicator_rows(model))
        indicators, sets = [], []
        for each in model.component_data_objects(pyo.SOSConstraint, active=True):
            columns = [self._column(variable) for variable in each.get_variables()]
            if each in ours:
                indicators.append((columns[1], columns[0]))
            else:
                sets.append((each.level, columns, [weight for _, weight in each.get_items()]))
        return indicators, sets

    def _formula(self, node: Any) -> Formula:
        if pyo.is_fixed(node):
            return float(pyo.value(node))
        if node.is_variable_type():
            return "column", self._column(node)
        if node.is_named_expression_type():
            return self._formula(node.expr)
        name = node.getname()
        if name not in _OPERATIONS and name not in _FUNCTIONS:
            raise InputError(f"the solvers cannot take the function {name} in {node}")
        return _OPERATIONS.get(name, name), *map(self._formula, node.args)


def _ranges(items: list[Any]) -> tuple[Floats, Floats]:
    lower = [-np.inf if item.lb is None else item.lb for item in items]
    upper = [np.inf if item.ub is None else item.ub for item in items]
    return np.array(lower, dtype=float), np.array(upper, dtype=float)
