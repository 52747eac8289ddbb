"""Solves a convex SVM through its primal or dual Pyomo model.

No native solution is passed in as a start, so this route is an independent check on that one.
Where the solver gives multipliers, the bound is recomputed from them. Where it gives none, a native
model may still refute its bound.
"""

import math

import numpy as np
import pyomo.environ as pyo

from rampsvm.core.terms import Terms
from rampsvm.numerics.arrays import Floats
from rampsvm.presolve.features import kernel_remainder
from rampsvm.solvers.convex import native
from rampsvm.solvers.convex.duality import Design
from rampsvm.solvers.mip.formulations import PyomoModel, build, penalised, side_names
from rampsvm.solvers.mip.layout import Layout
from rampsvm.solvers.mip.refutation import try_to_refute
from rampsvm.solvers.mip.session import Session
from rampsvm.solvers.mip.values import read_model, read_multipliers, recover_primal

_DUAL_GAP = 1e-9  # w is only as accurate as the root of the dual's gap


def solve_convex(session: Session, layout: Layout, model: PyomoModel | None = None) -> None:
    control, problem = session.control, layout.problem
    if model is None:
        with control.statistics.phase("build"):
            model = build(layout)
    terms = problem.terms()
    if layout.formulation == "dual":
        _solve_dual(session, layout, model, terms)
    else:
        _solve_primal(session, layout, model, terms)
    if session.is_relied_on:
        try_to_refute(control, problem.plain(), native.solve_convex)


def _solve_primal(session: Session, layout: Layout, model: PyomoModel, terms: Terms) -> None:
    control, problem = session.control, layout.problem

    def on_solution() -> None:
        control.offer(read_model(model, layout))

    # A budget leaves no room to scale a model into feasibility, so it needs tight tolerances.
    gap = 1e-9 if problem.loss.budget is not None else control.target_gap / 10
    outcome = session.run(model, on_solution, ceiling=math.inf, gap=gap)
    if outcome.duals is not None and not problem.variants and problem.loss.budget is None:
        alpha = np.zeros_like(terms.upper)
        for side, name in enumerate(side_names(terms)):
            alpha[side, layout.rows] = [outcome.duals[row] for row in getattr(model, name).values()]
        alpha = np.clip(alpha, 0, terms.upper)
        control.offer(read_model(model, layout, alpha), tolerance=1e-12)
        control.retract_bound(_certify(layout, terms, alpha))
        session.is_relied_on = False


def _solve_dual(session: Session, layout: Layout, model: PyomoModel, terms: Terms) -> None:
    control = session.control
    if terms.hard and session.tame and _has_ray(session, layout, model):
        control.raise_bound(math.inf)
        session.is_relied_on = True
        return

    def on_solution() -> None:
        alpha = read_multipliers(model, layout, terms)
        control.offer(recover_primal(layout, terms, alpha))
        control.raise_bound(_certify(layout, terms, alpha))

    session.run(model, on_solution, gap=_DUAL_GAP)


def _certify(layout: Layout, terms: Terms, alpha: Floats) -> float:
    design = Design(layout.X, layout.problem.bias, remainder=kernel_remainder(layout.problem))
    return max(design.dual_value(terms, alpha), 0.0)


def _has_ray(session: Session, layout: Layout, model: PyomoModel) -> bool:
    """Whether the hard-margin dual is unbounded, which solvers are apt to miss.

    That is so if some α ≠ 0 gives w = 0. Scaled to a largest entry of 1, it sums to 1 or more.
    """
    ray = model.clone()
    for weight in penalised(ray, layout):
        weight.fix(0.0)
    ray.alpha.setub(1.0)
    ray.objective.expr = pyo.quicksum(ray.alpha.values())
    sums = [0.0]
    session.run(ray, lambda: sums.append(sum(alpha.value for alpha in ray.alpha.values())))
    session.control.notes.details.pop("solver_bound", None)  # it is the ray's, not the problem's
    return max(sums) > 0.5
