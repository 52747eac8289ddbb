"""Moves a model into a Pyomo model's variables, and reads one out of them."""

from typing import Any

import numpy as np

from rampsvm.core.loss import MET, SLIP
from rampsvm.core.model import Model
from rampsvm.core.terms import Terms
from rampsvm.numerics.arrays import Floats
from rampsvm.solvers.convex.fit import dual_bias, least_margin
from rampsvm.solvers.mip.formulations import PyomoModel, multiplier_names, penalised
from rampsvm.solvers.mip.layout import Layout


def write_start(model: PyomoModel, layout: Layout, start: Model) -> None:
    """Give every variable of a primal its value under the start. Fixed ones keep theirs."""
    problem, loss = layout.problem, layout.problem.loss
    w, b = layout.point_of(start)
    terms = problem.terms()
    slack = np.maximum(terms.shortfall(layout.X @ w + b).max(axis=0), 0)
    values = {"w": w, "xi": slack}
    if loss.capped:
        height = 0.0 if loss.jumps else problem.capped_loss.height
        out = (slack > height + (1 - MET) * problem.unit) | problem.given_up
        values |= {"z": out, "kept": ~out, "xi": np.minimum(slack, height) * ~out}
        values |= {"waived": slack * out} | (
            {} if problem.max_features is None else {"unused": w == 0}
        )
    elif terms.is_rounded:
        curved = np.minimum(slack, np.max(terms.allowance(terms.upper), axis=0))
        values |= {"xi": curved, "xi_linear": slack - curved}
    for name, numbers in values.items():
        for index, variable in getattr(model, name, {}).items():
            _assign(variable, numbers[index])
    if problem.bias != "none":
        _assign(model.b, b)
    if hasattr(model, "size"):
        for size, weight in zip(model.size.values(), penalised(model, layout), strict=True):
            _assign(size, abs(weight.value))


def _assign(variable: Any, value: float) -> None:
    if not variable.fixed:
        variable.set_value(float(value), skip_validation=True)


def read_model(
    model: PyomoModel, layout: Layout, alpha: Floats | None = None, slip: float = SLIP
) -> Model:
    """The model in a primal's variables, nudged to meet margins that tolerances let slip."""
    w = np.array([variable.value for variable in model.w.values()], dtype=float)
    problem = layout.problem
    b = float(model.b.value) if problem.bias != "none" else 0.0
    if hasattr(model, "unused"):
        w *= [round(variable.value) == 0 for variable in model.unused.values()]
    terms = problem.terms()
    coef = terms.signed(alpha) if alpha is not None and problem.kernel.linear else None
    found = problem.mended(layout.model_at(w, b, coef))
    if problem.loss.jumps:
        return problem.meet_margins(found, within=slip)
    return found


def read_multipliers(model: PyomoModel, layout: Layout, terms: Terms) -> Floats:
    """α from a dual's variables, brought into its range."""
    alpha = np.zeros_like(terms.upper)
    for side, name in enumerate(multiplier_names(terms)):
        alpha[side, layout.rows] = [variable.value for variable in model.component(name).values()]
    return np.clip(alpha, 0, terms.upper)


def recover_primal(layout: Layout, terms: Terms, alpha: Floats) -> Model:
    """The model of dual multipliers. A free b is the best one for w, so none need be free."""
    beta = terms.signed(alpha)
    w = layout.X.T @ beta
    b = dual_bias(layout.problem.bias, terms, beta, layout.X @ w)
    found = layout.model_at(w, b, beta)
    if terms.hard and (least := least_margin(terms, layout.X @ w + b)) > 0:
        return layout.problem.meet_margins(found.scaled(1 / least))
    return found
