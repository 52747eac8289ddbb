"""What a solution says about the data: support vectors, slacks, residuals and classical bounds."""

import math
from dataclasses import dataclass, fields
from typing import Any

import numpy as np

from rampsvm.core.model import Model
from rampsvm.core.problem import Problem
from rampsvm.core.records import plain
from rampsvm.core.result import Result, model_of
from rampsvm.numerics.arrays import Floats, Ints, is_sparse, squared_norms

_BALL_STEPS = 100  # k steps give a ball within 1/√k of the smallest


@dataclass(frozen=True, eq=False)
class Diagnostics:
    """See `diagnose`.

    Attributes
    ----------
    free_support, bounded_support : arrays of int
        Rows whose multiplier is strictly inside its range, and at its upper limit.
    multipliers, slacks : arrays of shape (n,)
        Each row's ``|dual_coef|``, and how far it is short of the margin or outside the tube.
    kkt : dict or None
        The largest residual of each optimality condition: ``stationarity``, ``balance``,
        ``bounds`` and ``complementarity``. For a ramp or step loss these are the conditions of the
        convex problem without the outliers. None if the solver gave no multipliers.
    margin : float
        ``1 / ‖w‖``.
    error_bound : float or None
        The sum of the slacks, which is at least the number of training errors.
    diameter, vc_bound : float, int or None
        D of a ball around the data, and ``min(⌈D² / margin²⌉, features) + 1``.
    """

    free_support: Ints
    bounded_support: Ints
    multipliers: Floats
    slacks: Floats
    kkt: dict[str, float] | None
    margin: float
    error_bound: float | None
    diameter: float
    vc_bound: int | None

    def to_record(self) -> dict[str, Any]:
        return plain({each.name: getattr(self, each.name) for each in fields(self)})


def diagnose(problem: Problem, result: Result) -> Diagnostics:
    """Examine a result of this problem.

    Examples
    --------
    >>> from rampsvm import solve
    >>> problem = Problem([[-2], [-1], [1], [2]], [-1, -1, 1, 1], loss="hinge")
    >>> found = diagnose(problem, solve(problem))
    >>> found.free_support.tolist(), round(found.margin, 6), found.vc_bound
    ([1, 2], 1.0, 2)
    """
    model = model_of(result, problem)
    beta = model.coef
    assert beta is not None
    scores, live = problem.scores(model), problem.weights > 0
    hard = problem.loss.jumps or problem.loss.constrained
    terms = problem.terms().as_constraints() if hard else problem.terms()
    slacks = np.maximum(terms.shortfall(scores).max(axis=0), 0)
    upper = terms.upper[0].copy()
    if problem.loss.budget:  # the budget's own multiplier plays the part of C
        upper = problem.weights * (np.abs(beta[live]) / problem.weights[live]).max()
    upper[result.outliers] = 0.0
    bounded = (np.abs(beta) >= upper * (1 - 1e-6)) & (beta != 0)
    squared_norm, diameter = max(problem.squared_norm(model, scores), 0.0), _diameter(problem)
    classifies = not problem.loss.regression
    return Diagnostics(
        free_support=np.flatnonzero((beta != 0) & ~bounded),
        bounded_support=np.flatnonzero(bounded),
        multipliers=np.abs(beta),
        slacks=slacks,
        kkt=_residuals(problem, model, scores, upper)
        if beta.any() and not problem.variants
        else None,
        margin=1 / math.sqrt(squared_norm) if squared_norm else math.inf,
        error_bound=float(slacks[live].sum()) if classifies else None,
        diameter=diameter,
        vc_bound=int(min(math.ceil(diameter**2 * squared_norm), _dimension(problem))) + 1
        if classifies
        else None,
    )


def _residuals(problem: Problem, model: Model, scores: Floats, upper: Floats) -> dict[str, float]:
    beta = model.coef
    assert beta is not None
    terms = problem.terms()
    alpha = np.maximum(terms.sign * beta, 0)
    slope = terms.shortfall(scores) - terms.allowance(alpha)
    may_rise, may_fall = alpha < upper * (1 - 1e-6), alpha > 0
    balance = {"free": beta.sum(), "penalized": beta.sum() - model.b, "none": 0.0}[problem.bias]
    outside = np.maximum(np.abs(beta) - upper, np.abs(beta) - alpha.sum(axis=0))
    return {
        "stationarity": 0.0
        if model.w is None
        else float(np.abs(model.w - problem.X.T @ beta).max()),
        "balance": abs(float(balance)),
        "bounds": float(outside.max(initial=0)),
        "complementarity": float(np.maximum(slope * may_rise, -slope * may_fall).max(initial=0)),
    }


def _dimension(problem: Problem) -> float:
    kernel = problem.kernel
    if kernel.name == "poly":
        return math.comb(problem.d + kernel.degree - (kernel.coef0 == 0), kernel.degree)
    return problem.d if kernel.linear else math.inf


def _diameter(problem: Problem) -> float:
    """Of a nearly smallest ball: its centre keeps stepping towards the farthest row."""
    rows = np.flatnonzero(problem.weights > 0)
    if problem.kernel.linear:
        X = problem.X[rows] if is_sparse(problem.X) else problem.X[rows] - problem.X[rows[0]]
        diagonal, fill, names = squared_norms(X), problem.kernel.against(X), X
    else:
        diagonal, fill, names = problem.diagonal[rows], problem.gram_against(rows), rows  # type: ignore[assignment]

    def column(k: int) -> Floats:
        fill(names[[k]], values := np.empty((1, len(rows))))
        return values[0]

    products, centre, least = column(0), float(diagonal[0]), math.inf  # x·c and c·c
    for step in range(2, _BALL_STEPS):
        distances = diagonal - 2 * products + centre
        far, share = int(distances.argmax()), 1 / step
        least = min(least, float(distances[far]))
        centre = (1 - share) ** 2 * centre + share * (
            2 * (1 - share) * products[far] + share * diagonal[far]
        )
        products = (1 - share) * products + share * column(far)
    return 2 * math.sqrt(max(least, 0.0))
