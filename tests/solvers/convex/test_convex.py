"""The native convex solvers, against each other and against scikit-learn."""

from pathlib import Path

import numpy as np
import pytest
from oracle import enumerated_optimum
from samples import REGRESSION_LOSSES, A, B, blobs, hard, write_csv
from scipy.sparse import csr_array
from sklearn.metrics.pairwise import pairwise_kernels
from sklearn.svm import SVC, SVR

from rampsvm import InputError, Problem, diagnose, solve
from rampsvm.core.kernels import Kernel
from rampsvm.core.options import BIASES, LOSSES
from rampsvm.numerics.exponential import exponentiate
from rampsvm.solvers.convex import engines

CONVEX = [
    *({"loss": loss} for loss in LOSSES.that(capped=False)),
    {"loss": "hinge", "power": 1.3},
    {"loss": "hinge", "power": 4},
    {"loss": "hinge", "budget": 70.0},
]


def data_for(options, n=120, d=4):
    separable = options["loss"] == "hard-margin"
    X, y = blobs(n, d, distance=9 if separable else 2.5, flips=0 if separable else 4)
    if options["loss"] in REGRESSION_LOSSES:
        y = np.sin(X[:, 0]) + X[:, 1] + 2
    return X + 0.2, y, np.random.default_rng(1).choice([0, 0.5, 1, 2], n)


@pytest.mark.parametrize("bias", BIASES)
@pytest.mark.parametrize("options", CONVEX, ids=str)
def test_the_three_solvers_agree(options, bias, monkeypatch):
    X, y, weights = data_for(options)
    shared = {"bias": bias, "sample_weight": weights, "C": 0.7, **options}
    interior = solve(Problem(X, y, **shared), gap=1e-6)
    monkeypatch.setattr(engines, "_INTERIOR_FEATURES", 0)
    monkeypatch.setattr(engines, "is_reducible", lambda _: False)
    descent = solve(Problem(csr_array(X), y, **shared), gap=1e-6)
    smo = solve(Problem(X @ X.T, y, kernel="precomputed", **shared), gap=1e-6)
    for result, method in (
        (interior, "interior point"),
        (descent, "coordinate descent"),
        (smo, "SMO"),
    ):
        assert (result.status, result.details["method"]) == ("optimal", method)
        assert result.objective == pytest.approx(interior.objective, rel=2e-6)
        assert result.bound <= interior.objective * (1 + 1e-7)


@pytest.mark.parametrize("sparse", [False, True])
@pytest.mark.parametrize("kernel", ["linear", "rbf", "poly"])
@pytest.mark.parametrize(("loss", "peer"), [("hinge", SVC), ("epsilon-insensitive", SVR)])
def test_the_optimum_is_libsvms(loss, peer, kernel, sparse):
    X, y, _ = data_for({"loss": loss}, n=300)
    theirs = peer(kernel=kernel, coef0=1, tol=1e-8).fit(X, y)
    ours = solve(
        Problem(csr_array(X) if sparse else X, y, loss=loss, kernel=kernel, coef0=1), gap=1e-8
    )
    K = pairwise_kernels(X, metric=kernel, filter_params=True, gamma=theirs._gamma, coef0=1)
    expected = theirs.decision_function(X) if peer is SVC else theirs.predict(X)
    assert ours.status == "optimal"
    assert K[:, ours.support] @ ours.dual_coef + ours.b == pytest.approx(expected, abs=2e-3)
    assert abs(len(ours.support) - len(theirs.support_)) <= 1


@pytest.mark.parametrize(
    "settings", [{"cache_mb": 1e-6}, {"cache_mb": 0.2}, {"disable": ["shrinking"]}]
)
def test_the_cache_and_shrinking_leave_the_optimum_alone(settings):
    problem = Problem(*blobs(700, 3, flips=30), loss="hinge", kernel="rbf", C=3)
    result = solve(problem, gap=1e-7, **settings)
    assert result.status == "optimal"
    assert result.objective == pytest.approx(solve(problem, gap=1e-7).objective, rel=2e-7)


def test_smo_resumes_from_a_start():
    X, y = blobs(400, 3, flips=20)
    first = solve(Problem(X, y, loss="hinge", kernel="rbf", C=5))
    for C in (1, 20):
        problem = Problem(X, y, loss="hinge", kernel="rbf", C=C)
        warm = solve(problem, start=first)
        assert warm.status == "optimal"
        assert warm.objective == pytest.approx(solve(problem).objective, rel=1e-4)


@pytest.mark.parametrize("loss", ["hinge", "epsilon-insensitive"])
def test_screening_many_rows_leaves_the_optimum_alone(loss, monkeypatch):
    X, y, weights = data_for({"loss": loss}, n=30_000)
    problem = Problem(X, y, loss=loss, sample_weight=weights)
    screened = solve(problem)
    monkeypatch.setattr("rampsvm.solvers.convex.dense._ROWS_WITHOUT_SCREENING", 10**9)
    assert screened.status == "optimal"
    assert screened.objective == pytest.approx(solve(problem).objective, rel=1e-8)


def test_wide_sparse_data_is_never_densified():
    rng = np.random.default_rng(0)
    places = rng.integers(2000, size=20_000), rng.integers(2_000_000, size=20_000)
    X = csr_array((rng.random(20_000), places), (2000, 2_000_000))
    y = np.where(rng.random(2000) < 0.8, 1, -1)
    result = solve(Problem(X, y, loss="hinge"))
    assert (result.status, result.details["method"]) == ("optimal", "coordinate descent")
    assert result.b > 0.5


@pytest.mark.parametrize("options", [{}, {"kernel": "rbf"}])
def test_a_stopped_convex_solve_has_a_valid_bound(options, monkeypatch):
    problem = Problem(*hard(500, 5), loss="hinge", C=10, **options)
    optimum = solve(problem).objective
    polls = iter(range(10**6))
    monkeypatch.setattr(
        "rampsvm.core.solve_limits.SolveLimits.seconds_left",
        property(lambda _: float(next(polls) < 5)),
    )
    stopped = solve(problem)
    assert stopped.status == "time_limit" and stopped.bound < optimum < stopped.objective


def test_a_callable_kernel_equals_its_precomputed_matrix():
    X, y = blobs(50, flips=4)

    def laplace(P, Q):
        return pairwise_kernels(P, Q, metric="laplacian")

    by_call = solve(Problem(X, y, loss="hinge", kernel=laplace))
    by_matrix = solve(Problem(laplace(X, X), y, loss="hinge", kernel="precomputed"))
    assert by_call.status == "optimal" and by_call.objective == pytest.approx(by_matrix.objective)
    with pytest.raises(InputError, match="shape"):
        solve(Problem(X, y, kernel=lambda P, Q: np.ones(3)))


@pytest.mark.parametrize("loss", ["ramp", "hinge"])
def test_an_indefinite_kernel_is_reported_and_proves_nothing(loss):
    X, y, options = [[1.0], [3.0]], [-1, 1], {"kernel": "sigmoid", "gamma": 1, "loss": loss}
    result = solve(Problem(X, y, **options))
    assert (result.status, result.bound, result.gap) == ("heuristic", None, None)
    assert "-0.1214" in result.warnings[0]
    with pytest.raises(InputError, match=r"-0\.1214"):
        solve(Problem(X, y, **options), "scip")
    repaired = Problem(X, y, repair_kernel=True, **options)
    native, scip = solve(repaired), solve(repaired, "scip")
    assert native.status == scip.status == "optimal"
    assert native.objective == pytest.approx(scip.objective, rel=1e-4)


def test_a_row_of_huge_values_does_not_hide_an_indefinite_kernel():
    gram = [[1, 1.2, 0], [1.2, 1, 0], [0, 0, 1e14]]  # the first two rows have the eigenvalue -0.2
    result = solve(Problem(gram, [1, -1, 1], kernel="precomputed", sample_weight=[1, 1, 0]))
    assert (result.status, result.bound) == ("heuristic", None)


def test_a_large_indefinite_kernel_is_caught_by_a_sample():
    result = solve(Problem(*blobs(900, 3), loss="hinge", kernel="sigmoid"))
    assert result.status == "heuristic" and "indefinite" in result.warnings[0]


def test_rbf_is_infeasible_only_for_contradictory_rows():
    X, y = hard(60, 1)
    assert solve(Problem(X, y, loss="hard-margin", kernel="rbf", gamma=0.01)).status == "inaccurate"
    X[1], y[1] = X[0], -y[0]
    assert solve(Problem(X, y, loss="hard-margin", kernel="rbf", gamma=100)).status == "infeasible"


@pytest.mark.parametrize("loss", ["ramp", "step"])
@pytest.mark.parametrize("seed", range(4))
def test_kernel_proofs_match_enumeration(loss, seed):
    X, y = hard(8, 2, seed)
    X[-1] = X[0]
    values, vectors = np.linalg.eigh(pairwise_kernels(X, metric="rbf", gamma=0.3))
    features = (vectors * np.sqrt(values.clip(0)))[:, values > 1e-10]
    result = solve(Problem(X, y, loss=loss, kernel="rbf", gamma=0.3, C=5))
    assert result.status == "optimal"
    assert result.objective == pytest.approx(
        enumerated_optimum(features, y, np.full(8, 5), loss), rel=1e-4
    )


@pytest.mark.parametrize("loss", ["ramp", "step"])
def test_a_large_kernel_problem_gets_a_model_that_beats_the_hinge_one(loss):
    X, y = blobs(1500, 3, distance=4, flips=150)
    problem = Problem(X, y, loss=loss, kernel="rbf", C=3)
    hinge = solve(Problem(X, y, loss="hinge", kernel="rbf", C=3))
    result = solve(problem, disable=["groups", "perspective"])
    assert result.status == "heuristic" and "too large" in result.message
    assert (
        0 == result.bound < result.objective < solve(problem, start=hinge, time_limit=0).objective
    )


def test_kernel_values_are_accurate():
    x = -np.r_[0, 10.0 ** np.linspace(-18, 2.8, 5000)]
    values = x.copy()
    exponentiate(values)
    np.testing.assert_allclose(values, np.exp(x), rtol=1e-15)
    X = hard(30)[0]
    np.testing.assert_allclose(
        Kernel("rbf", 0.5).matrix(X + 1e7, X + 1e7),
        pairwise_kernels(X, metric="rbf", gamma=0.5),
        atol=1e-7,
    )


def test_diagnostics_by_hand():
    """At C = 0.2 the rows at ±1 are at their limit, and w = 0.5 puts those at ±2 on the margin."""
    problem = Problem(*A, loss="hinge", C=0.2)
    found = diagnose(problem, solve(problem))
    assert (found.bounded_support.tolist(), found.free_support.tolist()) == ([1, 2], [0, 3])
    assert found.multipliers == pytest.approx([0.025, 0.2, 0.2, 0.025], abs=1e-6)
    assert found.slacks == pytest.approx([0, 0.5, 0.5, 0], abs=1e-6)
    assert (found.margin, found.error_bound, found.diameter) == pytest.approx((2, 1, 4), abs=1e-6)
    assert found.vc_bound == 2
    with pytest.raises(InputError, match="not of this problem"):
        diagnose(Problem(*B), solve(problem))


@pytest.mark.parametrize("kernel", ["linear", "rbf"])
@pytest.mark.parametrize("options", [*CONVEX, {"loss": "ramp"}, {"loss": "step"}], ids=str)
def test_kkt_residuals_are_small_at_an_optimum(options, kernel):
    X, y, weights = data_for(options, n=120 if "budget" in options else 24)
    problem = Problem(X, y, kernel=kernel, sample_weight=weights, **options)
    assert max(diagnose(problem, solve(problem, gap=1e-8)).kkt.values()) < 2e-3


def test_kkt_residuals_expose_a_wrong_model():
    problem = Problem(*A, loss="hinge")
    result = solve(problem)
    result.w[0] *= 2
    residuals = diagnose(problem, result).kkt
    assert (residuals["stationarity"], residuals["complementarity"]) == pytest.approx(
        (1, 1), abs=1e-6
    )


def test_diagnostics_on_the_command_line(run):
    path = write_csv(Path("b.csv"), *B)
    (record,) = run("solve", path, "--diagnostics", "--json").records
    assert (record["diagnostics"]["free_support"], record["diagnostics"]["margin"]) == (
        [1, 2],
        pytest.approx(1),
    )
    assert "VC bound" in run("solve", path, "--diagnostics").stdout
