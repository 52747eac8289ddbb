"""Answers that share no code with the product: enumeration over HiGHS's QP solver."""

import itertools

import highspy
import numpy as np
from scipy.optimize import Bounds, LinearConstraint, minimize
from scipy.sparse import csr_array


def hinge_optimum(X, y, costs, bias="free"):
    """min ½‖w‖² + Σ costs·hinge. An infinite cost is a constraint; infeasible gives ∞."""
    n, d = X.shape
    if n == 0:
        return 0.0
    hard = np.isinf(costs)
    b_limit = 0.0 if bias == "none" else np.inf
    highs = highspy.Highs()
    highs.silent()
    highs.setOptionValue("qp_regularization_value", 1e-10)
    highs.setOptionValue("time_limit", 2.0)
    size = d + 1 + n
    lower = np.r_[np.full(d, -np.inf), -b_limit, np.zeros(n)]
    upper = np.r_[np.full(d, np.inf), b_limit, np.where(hard, 0, np.inf)]
    highs.addVars(size, lower, upper)
    highs.changeColsCost(n, d + 1 + np.arange(n), np.where(hard, 0, costs))
    A = csr_array(np.column_stack([X * y[:, None], y, np.eye(n)]))
    highs.addRows(n, np.ones(n), np.full(n, np.inf), A.nnz, A.indptr[:-1], A.indices, A.data)
    k = d + (bias == "penalized")
    starts = np.minimum(np.arange(size), k)
    highs.passHessian(size, k, highspy.HessianFormat.kTriangular, starts, np.arange(k), np.ones(k))
    highs.run()
    if highs.getModelStatus() == highspy.HighsModelStatus.kInfeasible:
        return np.inf
    if highs.getModelStatus() == highspy.HighsModelStatus.kOptimal:
        return highs.getObjectiveValue()
    # HiGHS gives up on a few degenerate problems.
    linear = np.r_[np.zeros(d + 1), np.where(hard, 0, costs)]
    found = minimize(
        lambda v: v[:k] @ v[:k] / 2 + linear @ v,
        np.zeros(size),
        method="SLSQP",
        bounds=Bounds(lower, upper),
        constraints=LinearConstraint(A.toarray(), 1),
        tol=1e-12,
    )
    assert found.success
    return found.fun


def enumerated_optimum(X, y, costs, loss="ramp", cap=2.0, bias="free", allowed=None, trusted=()):
    """The least objective over all sets of rows given up."""
    prices = costs * (cap if loss == "ramp" else 1)
    slopes = costs if loss == "ramp" else np.where(costs > 0, np.inf, 0.0)
    slopes, best = np.where(np.isin(np.arange(len(y)), trusted), costs, slopes), np.inf
    for out in sorted(
        map(np.array, itertools.product([False, True], repeat=len(y))), key=prices.dot
    ):
        paid = prices @ out
        if paid < best and not out[list(trusted)].any() and (allowed is None or allowed(out)):
            best = min(best, paid + hinge_optimum(X[~out], y[~out], slopes[~out], bias))
    return best


def objective_of(result, X, y, costs, loss="ramp", cap=2.0, bias="free"):
    margins = y * (X @ result.w + result.b)
    losses = np.clip(1 - margins, 0, cap) if loss == "ramp" else margins < 1 - 1e-9
    return (result.w @ result.w + (bias == "penalized") * result.b**2) / 2 + costs @ losses
