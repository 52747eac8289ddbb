"""Tells what a user has done to a built model.

An *addition* only takes solutions away: a new constraint, a tighter bound, a fixing. The model's
objective then stays at or above the true one, which `extended` relies on. All else is an *edit*.
"""

import math
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import pyomo.environ as pyo
from pyomo.common.collections import ComponentMap
from pyomo.common.errors import PyomoException
from pyomo.core.expr.visitor import identify_variables
from pyomo.repn import generate_standard_repn

from rampsvm.core.errors import InputError
from rampsvm.core.settings import Settings
from rampsvm.solvers.mip.formulations import PyomoModel
from rampsvm.solvers.mip.layout import Layout

_ROWS = (pyo.Constraint, pyo.SOSConstraint)
_IGNORED_BY_SOLVERS = ("Disjunct", "Disjunction", "LogicalConstraint", "Complementarity")
_DROPPED = 1e-9  # the solvers read a smaller coefficient as 0
_TOLERANCE = 1e-6  # the solvers' own, for feasibility


class Changes(NamedTuple):
    restricted: bool
    """Whether there are additions."""
    touched: list[Any]
    """The variables that they involve."""
    edits: list[str]
    variables: list[Any]
    """Those that are new, or have new bounds."""
    rows: list[Any]


@dataclass(frozen=True, eq=False)
class Origin:
    """A model as we left it, kept on the model so that changes can be told apart."""

    layout: Layout
    settings: Settings
    implied: bool
    """Whether the model holds what we derive from our objective."""
    parts: Any
    """Each of our own parts, with its name and its state."""
    restated: bool = False
    """Whether that was derived for additions, which may since have changed."""

    @staticmethod
    def of(model: PyomoModel, layout: Layout, settings: Settings, implied: bool) -> "Origin":
        return Origin(layout, settings, implied, _note(model.component_objects()))

    def after_stating_ranges(self, model: PyomoModel, restated: bool) -> "Origin":
        """`state_ranges` replaces some components, and the new ones are ours too."""
        parts = ComponentMap(item for item in self.parts.items() if _is_in(model, item[0]))
        derived = [model.component(name) for name in self._rewritten]
        derived += getattr(model.component("implied"), "component_objects", list)()
        parts.update(_note(each for each in derived if each is not None))
        return replace(self, parts=parts, restated=restated)

    @property
    def _rewritten(self) -> list[str]:
        """The components that `state_ranges` writes."""
        if self.layout.formulation != "big-m":
            return ["implied"]
        if self.layout.problem.max_features is None:
            return ["implied", "M", "margin"]
        return ["implied", "M", "margin", "zero"]

    def changes(self, model: PyomoModel) -> Changes:
        """Refuses what no solver and no file could honour."""
        check_can_be_stated(model)
        edits = [edit for part in self.parts if (edit := self._edit_of(model, part))]
        objectives = model.component_data_objects(pyo.Objective, active=True)
        edits += [
            f"the objective {each} has been added" for each in objectives if self._is_new(each)
        ]
        variables = model.component_data_objects(pyo.Var)
        changed = [v for v in variables if self._is_new(v) or _state(v) != self.parts[v][1]]
        touched = changed.copy()
        rows = [
            row for row in model.component_data_objects(_ROWS, active=True) if self._is_new(row)
        ]
        for row in rows:
            _check_row(row, self._is_new)
            if row.name.startswith(
                ("implied.", "margin[", *(f"{name}[" for name in self._rewritten))
            ):
                edits.append(f"{row.name} has been put into a component that we rewrite")
            is_set = row.ctype is pyo.SOSConstraint
            touched += row.get_variables() if is_set else identify_variables(row.expr)
        return Changes(bool(touched or rows), touched, edits, changed, rows)

    def derived_rows(self, model: PyomoModel) -> Iterator[Any]:
        """The rows of the block `implied` that are as we wrote them."""
        for part, (name, state) in self.parts.items():
            is_derived = name.startswith("implied.") and _is_in(model, part)
            if is_derived and _is_same(_state(part), state):
                yield part

    def _is_new(self, part: Any) -> bool:
        return part not in self.parts

    def _edit_of(self, model: PyomoModel, part: Any) -> str | None:
        name, before = self.parts[part]
        may_go = name.startswith("implied")  # which only makes a model slower to solve
        if not _is_in(model, part):
            return None if may_go else f"{name} has been removed or replaced"
        if part.ctype in (*_ROWS, pyo.Objective) and not part.active:
            return None if may_go else f"{name} is deactivated"
        if part.ctype is pyo.Var:
            return f"{name} has been relaxed" if _is_relaxed(part, *before) else None
        if _is_same(_state(part), before):
            return None
        if part.ctype is pyo.Objective:
            return f"the {name} has been changed"
        return f"{name} has been changed"


def _note(components: Any) -> Any:
    """A set or a parameter is one part, and any other component has one for each index."""
    parts = ComponentMap()
    for component in components:
        is_whole = component.ctype in (pyo.Set, pyo.RangeSet, pyo.Param, pyo.Block)
        for part in [component] if is_whole else component.values():
            parts[part] = part.name, _state(part)
    return parts


def _is_in(model: PyomoModel, part: Any) -> bool:
    return part.parent_component() is not None and part.model() is model


def _state(part: Any) -> tuple[Any, ...]:
    if part.ctype is pyo.Var:
        ends = (part.value, part.value) if part.fixed else part.bounds
        return *ends, part.is_integer(), part.fixed
    if part.ctype is pyo.SOSConstraint:
        return part.level, *part.get_variables()
    if part.ctype is pyo.Objective:
        return part.expr, part.sense
    if part.ctype in (pyo.Constraint, pyo.Expression):
        return (part.expr,)
    return (len(part),)


def _is_same(state: tuple[Any, ...], other: tuple[Any, ...]) -> bool:
    """Pyomo's expressions are immutable, so one that was edited is another object."""
    pairs = zip(state, other, strict=False)
    return len(state) == len(other) and all(
        a == b if isinstance(a, int) else a is b for a, b in pairs
    )


def _is_relaxed(variable: Any, lower: Any, upper: Any, was_integer: bool, _: bool) -> bool:
    """Whether a slack may now be negative, or a binary something else. A larger slack only pays."""
    low, high, is_integer, fixed = _state(variable)
    if lower is not None and (low is None or low < lower):
        return True
    is_whole = low == round(low) if fixed else is_integer
    return was_integer and not (is_whole and high is not None and high <= upper)


def check_can_be_stated(model: PyomoModel) -> None:
    if not model.active:
        raise InputError("the model is deactivated")
    for kind in model.collect_ctypes(active=True):
        if kind.__name__ in _IGNORED_BY_SOLVERS:
            raise InputError(f"the solvers would ignore a {kind.__name__}; transform it first")
    for variable in model.component_data_objects(pyo.Var):
        with _naming(variable):
            if not (variable.is_continuous() or variable.is_integer() or variable.fixed):
                raise InputError("its domain has gaps; state them with integer variables")
            if variable.fixed and not _holds(variable, variable.value):
                raise InputError(f"it is fixed at {variable.value}, outside its bounds")
            if variable.has_lb() and variable.has_ub() and variable.lb > variable.ub:
                raise InputError("its lower bound is above its upper bound")


def _check_row(row: Any, is_new: Callable[[Any], bool]) -> None:
    with _naming(row):
        if row.ctype is pyo.SOSConstraint:
            if row.level not in (1, 2):
                raise InputError("a special ordered set must be of type 1 or 2")
            return
        terms, _ = generate_standard_repn(row.body, quadratic=False), (row.lb, row.ub)
        if not pyo.is_potentially_variable(row.body) and not _holds(row, terms.constant):
            raise InputError("it can never hold, so the model has no solution")
        for variable, factor in zip(terms.linear_vars, terms.linear_coefs, strict=True):
            # The objective keeps our own variables small, but a new one may be of any size.
            if is_new(variable) and 0 < abs(factor) <= _DROPPED * row_size(terms):
                raise InputError(f"the solvers would drop its tiny coefficient of {variable}")


@contextmanager
def _naming(part: Any) -> Iterator[None]:
    try:
        yield
    except (ValueError, PyomoException) as error:
        raise InputError(f"{part.name}: {' '.join(str(error).split())}") from None


def row_size(terms: Any) -> float:
    """A linear row's largest coefficient, if that is below 1. Tolerances are relative to it."""
    largest = max(map(abs, terms.linear_coefs), default=0) if terms.is_linear() else 0
    return min(largest, 1.0) or 1.0


def _holds(item: Any, value: float | None, size: float = 1.0) -> bool:
    """Whether the value is within a variable's or a constraint's bounds."""
    if value is None or isinstance(value, complex) or not math.isfinite(value):
        return False
    slack = _TOLERANCE * (size + abs(value))
    return (item.lb is None or value >= item.lb - slack) and (
        item.ub is None or value <= item.ub + slack
    )


def is_feasible(model: PyomoModel, but_for: Any = None) -> bool:
    """Whether the variables' values meet the model. `but_for` is a block that does not count."""
    variables = [v for v in model.component_data_objects(pyo.Var) if v.value is not None]
    rows = model.component_data_objects(pyo.Constraint, active=True)
    return (
        all(_holds(variable, variable.value) for variable in variables)
        and all(v.value == round(v.value) for v in variables if v.is_integer())
        and all(_row_holds(row) for row in rows if row.parent_block() is not but_for)
        and all(map(_set_holds, model.component_data_objects(pyo.SOSConstraint, active=True)))
    )


def _row_holds(row: Any) -> bool:
    try:
        value = pyo.value(row.body, exception=False)
    except (ArithmeticError, ValueError):  # outside a function's domain
        return False
    return _holds(row, value, 0.0) or _holds(
        row, value, row_size(generate_standard_repn(row.body, quadratic=False))
    )


def _set_holds(special: Any) -> bool:
    """At most `level` variables are not 0, and they are neighbours by weight."""
    members = sorted(special.get_items(), key=lambda item: item[1])
    used = [k for k, (v, _) in enumerate(members) if v.value is None or abs(v.value) > _TOLERANCE]
    return not used or used[-1] - used[0] < special.level
