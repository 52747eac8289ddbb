"""The optimum does not depend on how the data is written down, at any C and scale."""

import numpy as np
import pytest
from samples import GENERAL, blobs

from rampsvm import Problem, solve

COSTS = [1e-6, 1e-3, 1, 1e4, 1e8]
SCALES = [1e-6, 1e-3, 1, 1e3, 1e6]


def restatements(X, y, rng):
    order, counts = rng.permutation(len(y)), np.ones(len(y))
    rotation = np.linalg.qr(rng.standard_normal((X.shape[1],) * 2))[0]
    first, inverse = np.unique(
        np.column_stack([X, y]), axis=0, return_index=True, return_inverse=True
    )[1:]
    yield X, y, counts
    yield X[order], y[order], counts
    yield X @ rotation, y, counts
    yield X + 100 * X.std() * rng.standard_normal(X.shape[1]), y, counts
    yield X, -y, counts
    yield X[first], y[first], np.bincount(inverse)


@pytest.mark.parametrize("scale", SCALES)
@pytest.mark.parametrize("C", COSTS)
@pytest.mark.parametrize("loss", ["ramp", "step", "hinge", "squared-hinge"])
def test_restating_the_data_leaves_the_optimum_alone(loss, C, scale):
    seed = 10 * COSTS.index(C) + SCALES.index(scale)
    X, y = blobs(16, 2 + seed % 2, seed, flips=2)
    X, y = scale * np.r_[X, X[:4]], np.r_[y, y[:4]]
    results = [
        solve(Problem(A, labels, loss=loss, C=C, sample_weight=weights))
        for A, labels, weights in restatements(X, y, np.random.default_rng(seed))
    ]
    # The problem depends only on C × scale². Beyond 1e12 rounding may rule a proof out.
    allowed = {"optimal"} if C * scale**2 <= 1e12 else {"optimal", "inaccurate"}
    assert {result.status for result in results} <= allowed
    least = min(result.objective for result in results)
    assert all(result.bound <= least * (1 + 1e-9) for result in results)
    assert all(r.objective <= least * (1 + 1e-4) for r in results if r.status == "optimal")


@pytest.mark.parametrize("solver", GENERAL)
@pytest.mark.parametrize("scale", [1e-6, 1, 1e6])
@pytest.mark.parametrize("C", [1e-6, 1, 1e8])
@pytest.mark.parametrize("loss", ["ramp", "hinge"])
@pytest.mark.grid(11)
def test_the_general_solvers_never_claim_too_much(loss, C, scale, solver, monkeypatch):
    X, y = blobs(12, 2, 1, flips=2)
    problem = Problem(scale * X, y, loss=loss, C=C)
    best = solve(problem).objective
    monkeypatch.setattr("rampsvm.solvers.mip.route.find_start", lambda *_: None)
    for route in ({}, {"tighten": False}, *[{"cold": True}] * (loss == "ramp")):
        result = solve(problem, solver, **route, time_limit=1)
        assert result.bound <= best * (1 + 1e-6)
        assert result.status != "optimal" or result.objective <= best * (1 + 1e-4)


@pytest.mark.parametrize("loss", ["ramp", "hinge"])
def test_a_proof_that_rounding_rules_out_is_inaccurate(loss):
    X, y = blobs(20, 2, flips=2)
    problem = Problem(X * [1e12, 1e-3], y, loss=loss, C=1e12)
    result = solve(problem, search="sample", gap=0, time_limit=None)
    assert result.status == "inaccurate" and "rounding" in result.message
