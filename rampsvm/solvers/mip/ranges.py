"""Ranges that some optimum of a ramp or step problem obeys, and the textbook ones."""

import math
from dataclasses import dataclass

import numpy as np
from scipy.spatial.distance import cdist

from rampsvm.numerics.arrays import Floats, Ints
from rampsvm.presolve.reduced import cannot_give_up_a_side
from rampsvm.solvers.mip.layout import Layout

_PAIRWISE_ROWS = 3_000  # all their distances take 72 MB
SAFETY = 1 + 1e-6
"""Widens every range past rounding, and keeps the incumbent strictly inside."""


@dataclass(frozen=True, eq=False)
class Ranges:
    lower: Floats
    upper: Floats
    """On ``(w, b)``."""
    big_m: Floats
    """For each row, at least ``1 − margin``."""
    fixed: Ints
    """For each row 0 if it is kept, 1 if it is given up, and −1 if that is open."""


def textbook(layout: Layout, objective: float, b_limit: float | None = None) -> Ranges:
    """Ranges for an optimum, given that its objective is at most `objective`.

    The penalty alone is at most the objective, which gives ``‖w‖ ≤ W``. If every decision value
    lay beyond one margin, a free b could move towards it at no cost. So some optimum has one
    ``f(x_j) ≥ −1`` and one ``f(x_k) ≤ 1``, and then ``|f(x)| ≤ 1 + W max_j ‖x − x_j‖`` for any x.
    With a `b_limit`, b may not be moved, and ``|f(x)| ≤ b_limit + W‖x‖`` takes that place.
    A regression's values take the place of the 1.
    """
    problem, X = layout.problem, layout.X
    l2 = problem.norm == "l2"
    W = (math.sqrt(2 * objective) if l2 else objective) * SAFETY
    order = 2 if l2 else np.inf  # of the dual norm
    lengths = np.linalg.norm(X, order, axis=1)
    targets = problem.terms().target.max(axis=0)
    values = float(np.abs(problem.y[layout.rows]).max())
    if b_limit is None and problem.constraints and problem.constraints.A[:, -1].any():
        b_limit = _limit_under_constraints(layout, objective, W, order, values)
    if problem.bias == "penalized":
        b_reach = W
        reach = W * np.linalg.norm(np.column_stack([lengths, np.ones(len(X))]), order, axis=1)
    elif problem.bias == "none" or b_limit is not None:
        b_reach = (b_limit or 0.0) * (problem.bias == "free")
        reach = b_reach + W * lengths
    else:
        b_reach = values + W * lengths[layout.rows].max()
        reach = values + W * _farthest(X, X[layout.rows], order)
    upper = np.append(np.full(X.shape[1], W), b_reach)
    return Ranges(-upper, upper, np.maximum(targets + reach, 0), np.full(problem.n, -1))


def _limit_under_constraints(
    layout: Layout, objective: float, W: float, order: float, values: float
) -> float:
    """b can move until it meets a row or a constraint; see `Reduced.bias_limit`."""
    problem = layout.problem
    assert problem.constraints
    loss, longest = problem.capped_loss, np.linalg.norm(layout.X[layout.rows], order, axis=1).max()
    by_data = values + loss.epsilon * loss.regression + max(loss.height, 1.0) + W * longest
    if cannot_give_up_a_side(problem, objective * SAFETY):  # the incumbent must stay inside
        return float(by_data)
    G, h = problem.constraints.after_scaling(layout.shift, np.ones(problem.d)).one_sided()
    G, h = G[G[:, -1] != 0], h[G[:, -1] != 0]
    ends = (np.abs(h) + W * np.linalg.norm(G[:, :-1], order, axis=1)) / np.abs(G[:, -1])
    return float(ends.max(initial=by_data)) * SAFETY


def _farthest(X: Floats, others: Floats, order: float) -> Floats:
    """For each row, at least its greatest distance to any of the others."""
    if len(X) <= _PAIRWISE_ROWS:
        return cdist(X, others, "euclidean" if order == 2 else "chebyshev").max(axis=1)
    centre = np.median(others, axis=0)
    radius = np.linalg.norm(others - centre, order, axis=1).max()
    return np.linalg.norm(X - centre, order, axis=1) + radius
