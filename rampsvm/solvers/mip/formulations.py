"""The Pyomo models. ``models/`` in the repository gives the mathematics of each.

Every primal is made of the same pieces: a linear model, a penalty on it, a slack for each row, and
the slacks' cost. Whatever is derived from an incumbent is added last, by `state_ranges`.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
import pyomo.environ as pyo

from rampsvm.core.problem import Problem
from rampsvm.core.settings import BigM
from rampsvm.core.terms import Terms
from rampsvm.numerics.arrays import Bools, Floats
from rampsvm.runtime.stopping import check_stop
from rampsvm.solvers.mip.layout import Layout
from rampsvm.solvers.mip.ranges import Ranges

PyomoModel = Any


def build(layout: Layout) -> PyomoModel:
    """The model. A ramp or step model is not complete until `state_ranges` has been called."""
    problem = layout.problem
    model = pyo.ConcreteModel(name=f"{problem.loss.name}_{layout.formulation}".replace("-", "_"))
    model.rows = pyo.Set(initialize=layout.rows.tolist())
    model.features = pyo.RangeSet(0, layout.X.shape[1] - 1)
    model.w = pyo.Var(model.features, initialize=0.0)
    if layout.formulation == "dual":
        _add_dual(model, layout)
        return model
    _add_scores(model, layout)
    penalty = _add_penalty(model, layout)
    cost = (
        _add_capped_loss(model, layout) if problem.loss.capped else _add_convex_loss(model, layout)
    )
    model.objective = pyo.Objective(expr=penalty + cost)
    _add_variants(model, layout)
    return model


def _add_variants(model: PyomoModel, layout: Layout) -> None:
    problem = layout.problem
    if limits := problem.constraints:
        G, h = limits.after_scaling(layout.shift, np.ones(problem.d)).one_sided()
        theta = [*model.w.values(), getattr(model, "b", None)]
        G[:, -1] *= problem.bias != "none"
        sizes = np.where(G.any(axis=1), np.abs(G).max(axis=1), 1.0)  # the tolerances are absolute
        model.side = pyo.ConstraintList()
        for row, end in zip(G / sizes[:, None], (h / sizes).tolist(), strict=True):
            if row.any():
                model.side.add(_combine(row, theta) >= end)
            elif end > 0:  # which cannot hold, and a solver takes no row without a variable
                model.side.add(theta[0] >= end)
                model.side.add(theta[0] <= -end)
    if problem.loss.capped:
        _restrict_outliers(model, problem)
    if problem.max_features is not None:
        model.unused = pyo.Var(model.features, within=pyo.Binary, initialize=1)
        model.max_features = pyo.Constraint(
            expr=pyo.quicksum(model.unused.values()) >= problem.d - problem.max_features
        )
        if layout.formulation == "indicator":
            model.zero = pyo.SOSConstraint(
                model.features, rule=lambda m, j: [m.w[j], m.unused[j]], sos=1
            )


def _restrict_outliers(model: PyomoModel, problem: Problem) -> None:
    limits = [_combine(rows, model.z) <= most for rows, most in problem.outlier_limits]
    if isinstance(problem.restrictions.max_outliers, int):
        model.max_outliers = pyo.Constraint(expr=limits[0])
    elif limits:
        model.max_outliers = pyo.Constraint(range(len(limits)), rule=lambda _, k: limits[k])
    if problem.restrictions.keep:
        model.keep = pyo.Constraint(_nonzero(problem.kept), rule=lambda m, i: m.z[i] == 0)
    if problem.restrictions.give_up:
        model.give_up = pyo.Constraint(_nonzero(problem.given_up), rule=lambda m, i: m.z[i] == 1)


def _combine(coefficients: Floats | Bools, variables: Any) -> Any:
    return pyo.quicksum(float(coefficients[k]) * variables[k] for k in _nonzero(coefficients))


def _nonzero(values: Floats | Bools) -> list[int]:
    return np.flatnonzero(values).tolist()


def _half_square(variables: Any) -> Any:
    return pyo.quicksum(0.5 * variable**2 for variable in variables)


def _add_scores(model: PyomoModel, layout: Layout) -> None:
    if layout.problem.bias != "none":
        model.b = pyo.Var(initialize=0.0)
    b = model.b if layout.problem.bias != "none" else 0.0
    model.score = pyo.Expression(model.rows)
    for i in model.rows:
        check_stop()
        model.score[i] = _combine(layout.X[i], model.w) + b


def penalised(model: PyomoModel, layout: Layout) -> list[Any]:
    """The variables that the norm is taken of."""
    return [*model.w.values(), *([model.b] if layout.problem.bias == "penalized" else [])]


def _add_penalty(model: PyomoModel, layout: Layout) -> Any:
    weights = penalised(model, layout)
    if layout.problem.norm == "l2":
        return _half_square(weights)
    each = range(len(weights))
    model.size = pyo.Var(each, within=pyo.NonNegativeReals, initialize=0.0)
    model.size_above = pyo.Constraint(each, rule=lambda m, j: m.size[j] >= weights[j])
    model.size_below = pyo.Constraint(each, rule=lambda m, j: m.size[j] >= -weights[j])
    return pyo.quicksum(model.size.values())


def _add_convex_loss(model: PyomoModel, layout: Layout) -> Any:
    problem, loss = layout.problem, layout.problem.loss
    terms = problem.terms()
    if not terms.hard:
        model.xi = pyo.Var(model.rows, within=pyo.NonNegativeReals, initialize=0.0)
    if terms.is_rounded:  # the shortfall splits into a quadratic part and a linear one
        model.xi_linear = pyo.Var(model.rows, within=pyo.NonNegativeReals, initialize=0.0)
    slacks = [model.component(name) for name in ("xi", "xi_linear") if hasattr(model, name)]
    for side, name in enumerate(side_names(terms)):

        def rule(m: PyomoModel, i: int, side: int = side) -> Any:
            reached = float(terms.sign[side, i]) * m.score[i] + sum(slack[i] for slack in slacks)
            return reached >= float(terms.target[side, i])

        model.add_component(name, pyo.Constraint(model.rows, rule=rule))
    if loss.budget is not None:
        model.budget = pyo.Constraint(expr=_combine(problem.weights, model.xi) <= loss.budget)
    if loss.constrained:
        return 0.0
    if terms.knee is None:
        return _combine(terms.upper[0], model.xi)
    power = 2 if terms.q == 2 else loss.exponent
    curved = pyo.quicksum(
        float(terms.knee[0, i]) / power * model.xi[i] ** power for i in model.rows
    )
    return curved + (_combine(terms.upper[0], model.xi_linear) if terms.is_rounded else 0.0)


def side_names(terms: Terms) -> tuple[str, ...]:
    """The primal's constraints, one for each side of a row."""
    return ("margin",) if len(terms.sign) == 1 else ("not_below", "not_above")


def multiplier_names(terms: Terms) -> tuple[str, ...]:
    return ("alpha", "alpha_star")[: len(terms.sign)]


def _add_dual(model: PyomoModel, layout: Layout) -> None:
    """Wolfe's dual. It keeps w, so the model grows with n·d and not with n²."""
    problem = layout.problem
    terms = problem.terms()
    gain, beta = 0.0, dict.fromkeys(model.rows, 0.0)
    for side, name in enumerate(multiplier_names(terms)):
        upper = terms.upper[side].tolist()
        alpha = pyo.Var(model.rows, bounds=lambda _, i, upper=upper: (0, upper[i]), initialize=0.0)
        model.add_component(name, alpha)
        gain += pyo.quicksum(float(terms.target[side, i]) * alpha[i] for i in model.rows)
        if terms.knee is not None:
            gain -= pyo.quicksum(
                0.5 / float(terms.knee[side, i]) * alpha[i] ** 2 for i in model.rows
            )
        for i in model.rows:
            beta[i] += float(terms.sign[side, i]) * alpha[i]
    X = layout.X * (problem.costs > 0)[:, None]
    model.stationary_w = pyo.Constraint(model.features)
    for j in model.features:
        check_stop()
        model.stationary_w[j] = model.w[j] == _combine(X[:, j], beta)
    if problem.bias == "penalized":
        model.b = pyo.Var(initialize=0.0)
    if problem.bias != "none":
        b = model.b if problem.bias == "penalized" else 0.0
        model.stationary_b = pyo.Constraint(expr=pyo.quicksum(beta.values()) == b)
    value = gain - _half_square(penalised(model, layout))
    model.objective = pyo.Objective(expr=value, sense=pyo.maximize)


def _add_capped_loss(model: PyomoModel, layout: Layout) -> Any:
    costs, loss = layout.problem.costs, layout.problem.capped_loss
    model.z = pyo.Var(model.rows, within=pyo.Binary, initialize=0)
    cost = _combine(loss.height * costs, model.z)
    if not loss.jumps:
        model.xi = pyo.Var(model.rows, bounds=(0, loss.height), initialize=0.0)
        cost += _combine(costs, model.xi)
    if layout.formulation == "indicator":
        # Pyomo has no indicator constraint. This pair says the same to any solver, and our back
        # ends hand it over as a true indicator.
        model.waived = pyo.Var(model.rows, within=pyo.NonNegativeReals, initialize=0.0)
        model.kept = pyo.Var(model.rows, within=pyo.Binary, initialize=1)
        model.either = pyo.Constraint(model.rows, rule=lambda m, i: m.kept[i] + m.z[i] == 1)
        model.indicator = pyo.SOSConstraint(
            model.rows, rule=lambda m, i: [m.waived[i], m.kept[i]], sos=1
        )
        _add_margins(model, layout, lambda i: model.waived[i])
    return cost


def _add_margins(model: PyomoModel, layout: Layout, waiver: Callable[[int], Any]) -> None:
    """A regression's are indexed by their side too."""
    terms = layout.problem.terms()

    def rule(m: PyomoModel, i: int, side: int = 0) -> Any:
        reached = float(terms.sign[side, i]) * m.score[i] + waiver(i)
        return reached + (m.xi[i] if hasattr(m, "xi") else 0) >= float(terms.target[side, i])

    sides = [(0, 1)] if layout.problem.loss.regression else []
    model.margin = pyo.Constraint(model.rows, *sides, rule=rule)


def state_ranges(
    model: PyomoModel, layout: Layout, ranges: Ranges | None, big_m: BigM | None = None
) -> None:
    """State, in place of any earlier ones, the big-M rows and the block `implied`.

    The ranges go into constraints and never into variables' bounds, which stay the user's own.
    Without ranges the block is empty, and a big-M model needs `big_m`.
    """
    model.del_component("implied")
    model.implied = block = pyo.Block()
    if layout.formulation == "big-m":
        state_big_m(model, layout, ranges, big_m)
    if ranges is None:
        return
    lower, upper = ranges.lower.tolist(), ranges.upper.tolist()
    block.w_range = pyo.Constraint(
        model.features, rule=lambda _, j: (lower[j], model.w[j], upper[j])
    )
    if layout.problem.bias != "none":
        block.b_range = pyo.Constraint(expr=(lower[-1], model.b, upper[-1]))
    fixed = [i for i in model.rows if ranges.fixed[i] >= 0]
    block.fixed = pyo.Constraint(fixed, rule=lambda _, i: model.z[i] == int(ranges.fixed[i]))


def state_big_m(
    model: PyomoModel, layout: Layout, ranges: Ranges | None, big_m: BigM | None
) -> None:
    model.del_component("M")
    model.del_component("margin")
    derived = ranges if big_m is None else None
    M = np.broadcast_to(derived.big_m if derived else np.array(big_m), layout.problem.n).tolist()
    model.M = pyo.Param(model.rows, initialize=lambda _, i: M[i])
    _add_margins(model, layout, lambda i: M[i] * model.z[i])
    if layout.problem.max_features is not None:
        sizes = [max(M)] * layout.problem.d
        if derived:
            sizes = np.maximum(derived.upper, -derived.lower).tolist()
        _add_zeros(model, sizes)


def _add_zeros(model: PyomoModel, sizes: list[Any]) -> None:
    model.del_component("zero")
    model.zero = pyo.Constraint(
        model.features,
        (1, -1),
        rule=lambda m, j, sign: sign * m.w[j] <= sizes[j] * (1 - m.unused[j]),
    )


def indicator_rows(model: PyomoModel) -> list[int]:
    """The rows whose SOS1 pair can be stated as "if kept is 1, waived is 0"."""
    if not all(hasattr(model, name) for name in ("indicator", "waived", "kept")):
        return []
    return [
        i
        for i, pair in model.indicator.items()
        if pair.active
        and list(map(id, pair.get_variables())) == [id(model.waived[i]), id(model.kept[i])]
        and not (model.waived[i].fixed or model.kept[i].fixed)
    ]
