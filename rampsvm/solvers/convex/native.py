"""Solves a convex problem with our own solvers."""

import math
from dataclasses import replace
from typing import Any

import numpy as np

from rampsvm.core.control import Control
from rampsvm.core.model import Model
from rampsvm.core.separability import contradicts
from rampsvm.core.terms import Terms, hinge_terms
from rampsvm.numerics.arrays import Floats
from rampsvm.solvers.convex.coordinates import multipliers
from rampsvm.solvers.convex.engines import Engine, choose_engine
from rampsvm.solvers.convex.fit import Fit, least_margin

_BUDGET_STEPS = 100  # only a guard against a search that rounding stalls
_GROWTH = 10.0  # of C, until the budget is bracketed


def solve_convex(control: Control) -> Floats | None:
    """Returns the multipliers that prove the bound, if one set of them does."""
    assert not control.problem.loss.capped, "the hinge's bound is no bound on a capped loss"
    problem, loss = control.problem, control.problem.loss
    if control.proved or control.should_stop():
        return None
    engine = choose_engine(control)
    control.notes.details["method"] = engine.name
    if loss.budget:
        _solve_budget(control, engine, loss.budget)
        return None
    terms = problem.terms().as_constraints() if loss.constrained else problem.terms()
    if terms.hard and not problem.kernel.linear and contradicts(problem):
        control.raise_bound(math.inf)
        return None
    fit = engine.fit(terms, min(control.target_gap, engine.tightest), warm_start(control, terms))
    model = engine.model(terms, fit)
    if terms.hard and (least := least_margin(terms, fit.scores)) > 1e-100:
        model = problem.meet_margins(model.scaled(1 / least), within=1e-3)
    control.offer(model, tolerance=1e-9)
    control.raise_bound(fit.dual)
    return fit.alpha


def warm_start(control: Control, terms: Terms) -> Fit | None:
    """The caller's start, if it is a kernel model: SMO can resume from its multipliers."""
    problem, start = control.problem, control.start
    if start is None or start.w is not None or start.coef is None or problem.loss.constrained:
        return None
    alpha = multipliers(terms, start.coef)
    if not np.array_equal(terms.signed(alpha), start.coef):
        return None
    return Fit(np.empty(0), start.b, alpha, problem.scores(start), math.inf, 0.0)


def _solve_budget(control: Control, engine: Engine, budget: float) -> None:
    """Search for the budget's multiplier C, by hinge fits.

    Each fit's dual value, less ``C × budget``, is a bound. The slack is convex in the model, so a
    blend of one fit over the budget and one within it meets the budget. The next C is the one at
    which those two cost the same.
    """
    problem = control.problem
    unit = hinge_terms(problem.y, problem.weights)
    ends: dict[bool, tuple[float, float, Fit]] = {}  # by whether the fit is within the budget
    C, gap, fit = 1.0, control.target_gap / 10, None
    for _ in range(_BUDGET_STEPS):
        terms = unit.weighted(C)
        fit = engine.fit(terms, min(gap, engine.tightest / 100), fit)
        slack = unit.loss(fit.scores)
        penalty = fit.primal - C * slack
        control.raise_bound(fit.dual - C * budget * (1 + 1e-15))
        if engine.design and engine.design.rules_out(terms, fit.alpha, C * budget):
            control.raise_bound(math.inf)
            return
        ends[slack <= budget] = penalty, slack, fit
        control.offer(engine.model(terms, fit))
        if len(ends) == 1:
            C = C / _GROWTH if slack <= budget else C * _GROWTH
        else:
            (dear, under, inside), (cheap, over, outside) = ends[True], ends[False]
            share = (budget - under) / (over - under)
            control.offer(_blend(engine, terms, inside, outside, share))
            previous, C = C, (dear - cheap) / (over - under)
            if previous == C or not C > 0:
                return
        if control.proved or control.should_stop():
            return
        gap = control.target_gap / 10 * max(penalty / fit.primal, 1e-6)


def _blend(engine: Engine, terms: Terms, one: Fit, other: Fit, share: float) -> Model:
    unlimited = replace(terms, upper=np.full_like(terms.upper, np.inf))
    parts: Any = zip(one, other, strict=True)
    return engine.model(unlimited, Fit._make((1 - share) * a + share * b for a, b in parts))
