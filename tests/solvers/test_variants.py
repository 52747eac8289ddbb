"""Variants, alone and in pairs, against enumeration, rational arithmetic and SCIP."""

import math
import os
from fractions import Fraction

import numpy as np
import pytest
from frozen import lowest_bound
from oracle import enumerated_optimum
from samples import KINDS, A, B, blobs
from scipy.optimize import LinearConstraint
from scipy.sparse import csr_array
from sklearn.metrics.pairwise import rbf_kernel
from vertices import CHOICES, ROW_CHOICES, Enumeration, random_variant, small_variant

from rampsvm import InputError, Problem, solve, solve_path
from rampsvm.core.control import Control
from rampsvm.core.result import model_of
from rampsvm.core.settings import Settings
from rampsvm.presolve.restate import presolve
from rampsvm.solvers.heuristics import primal
from rampsvm.solvers.search.box.search import BoxSearch
from rampsvm.solvers.search.groups.group import Group
from rampsvm.solvers.search.sample.search import SampleSearch

ALL_CHOICES = CHOICES + ROW_CHOICES
SEEDS = range(int(os.environ.get("EXACT_CASES", 70)))


def check(result, truth):
    if truth.optimum == math.inf:
        assert (result.status, result.objective) == ("infeasible", None)
        return
    assert result.status == "optimal"
    assert result.bound <= truth.optimum * (1 + 1e-8) + 1e-12
    assert result.objective == pytest.approx(truth.optimum, rel=1.01e-4, abs=1e-9)
    assert result.objective == pytest.approx(truth.cost_of(result), rel=1e-7, abs=1e-9)
    for rows, most in truth.problem.outlier_limits:
        assert rows[result.outliers].sum() <= most
    is_outlier = np.isin(np.arange(result.n), result.outliers)
    assert is_outlier[truth.given_up].all() and not is_outlier[truth.kept].any()


def check_frozen(problem, optimum, nodes=3000):
    """A ceiling at the optimum is the hardest case for presolve, and a far one for the searches."""
    for ceiling in (optimum * (1 + 1e-6), optimum * 30):
        reduced = presolve(problem, float(ceiling), 1e-7)
        for kind in (BoxSearch, SampleSearch):
            bound = lowest_bound(kind(reduced, Settings()), float(optimum) * (1 + 1e-6), nodes)
            yield min(bound, reduced.most_proved)


@pytest.mark.parametrize("names", ALL_CHOICES, ids="+".join)
@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.grid(5)
def test_both_searches_agree_with_enumeration(kind, names):
    truth = small_variant(kind, names, 100 * KINDS.index(kind) + ALL_CHOICES.index(names), n=5)
    for search in ("box", "sample"):
        check(solve(truth.problem, search=search), truth)
    if 0 < truth.optimum < math.inf and "max_features" not in names:
        assert max(check_frozen(truth.problem, truth.optimum)) <= truth.optimum * (1 + 1e-8)


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.grid(3)
def test_no_claim_is_false_in_rational_arithmetic(seed):
    """On rows with an offset or a far row, which are hard on floating point."""
    rng, names = np.random.default_rng(seed), ALL_CHOICES[seed % len(ALL_CHOICES)]
    X = rng.standard_normal((n := 3 + ("regression" not in names), 1 + seed % 2))
    X[: rng.choice([0, 1, n])] += 10 ** rng.uniform(0, 10)
    y, options = random_variant(rng, X, np.resize([1, -1], n), names)
    truth = Enumeration(X, y, exact=True, **options)
    problem, result = truth.problem, solve(truth.problem, node_limit=3000, time_limit=2)
    assert (result.status == "infeasible") <= (truth.optimum == math.inf)
    assert "contradicts" not in (result.message or "")
    if result.objective is not None:
        assert result.bound <= truth.optimum
        assert truth.cost_of(result) <= Fraction(result.objective) * (1 + Fraction(1, 10**9))
    if 0 < truth.optimum < math.inf and "max_features" not in names:
        assert max(check_frozen(problem, truth.optimum, 1000)) <= truth.optimum
    if result.objective is not None:
        (control := Control(problem, Settings())).offer(model_of(result))
        group = Group(control, np.flatnonzero(problem.costs), 1.0, seed)
        group.search(Settings(), 1e8, lambda dive: 7)
        assert group.bound <= truth.optimum


def test_the_frozen_cutoff_exposes_a_budget_that_is_one_too_small():
    assert min(check_frozen(Problem(*B, max_outliers=0), 2.5)) > 2.5


def thirty_rows(names):
    X, y = blobs(30, 2, seed=len(names), distance=3, flips=3)
    given = {"norm": "l1", "max_outliers": 2, "max_features": 1}
    given["constraints"] = LinearConstraint([[1, -1, 0], [0, 1, 1]], [0.5, -np.inf], [np.inf, 0.2])
    options = {name: given[name] for name in names if name in given}
    if "regression" in names:
        y = X @ [2, 0.2] + np.random.default_rng(0).normal(0, 0.2, 30) + 2.8 * (np.arange(30) < 3)
        options |= {"loss": "ramp-regression", "cap": 1.5}
    return X, y, options


@pytest.mark.parametrize("names", CHOICES, ids="+".join)
def test_scip_agrees_on_thirty_rows(names):
    X, y, options = thirty_rows(names)
    formulation = ["big-m", "indicator"][CHOICES.index(names) % 2]
    ours = solve(problem := Problem(X, y, **options))
    theirs = solve(problem, "scip", formulation=formulation, tighten=False)
    assert (ours.solver, ours.status, theirs.status) == ("native", "optimal", "optimal")
    assert theirs.details["solver_bound"] == pytest.approx(ours.objective, rel=2e-4)
    assert solve(Problem(csr_array(X), y, **options), threads=2).objective == pytest.approx(
        ours.objective, rel=2e-4
    )


@pytest.mark.parametrize("names", CHOICES[:5], ids="+".join)
def test_a_sampled_heuristic_reaches_the_same_optimum(names, monkeypatch):
    X, y, options = thirty_rows(names)
    expected = solve(problem := Problem(X, y, **options)).objective
    monkeypatch.setattr(primal, "MOST_ROWS", 20)
    assert solve(problem).objective == pytest.approx(expected, rel=2e-4)


def test_a_kernel_takes_a_budget_and_a_regression():
    X, y = blobs(8, 2, distance=3, flips=2)
    features = np.linalg.cholesky(rbf_kernel(X, gamma=0.5))
    least = enumerated_optimum(features, y, np.full(8, 0.3), "step", allowed=lambda z: z.sum() <= 1)
    result = solve(Problem(X, y, loss="step", C=0.3, kernel="rbf", gamma=0.5, max_outliers=1))
    assert (result.status, result.objective) == ("optimal", pytest.approx(least, rel=1e-4))
    values, options = np.array([0.3, 1, 9, -1]), {"loss": "ramp-regression", "C": 3}
    truth = Enumeration(features[:4, :4], values, **options)
    result = solve(Problem(X[:4], values, kernel="rbf", gamma=0.5, **options))
    assert (result.status, result.objective) == ("optimal", pytest.approx(truth.optimum, rel=1e-4))


@pytest.mark.parametrize("solver", ["native", "heuristic", "scip"])
def test_infeasibility_is_proved(solver):
    X, y = blobs(40, 2, distance=8, flips=3)
    crossed = LinearConstraint([[1, 1, 0], [-2, -2, 0]], 1)
    twins = {"X": [[0], [0], [1], [1]], "y": [0, 1, 0, 1], "kernel": "rbf"}
    for problem in (
        Problem(X, y, loss="step", max_outliers=2),
        Problem(X, y, constraints=crossed),
        Problem(X, y, constraints=LinearConstraint(np.eye(2, 3), 1), max_features=1),
        Problem(**twins, loss="step", max_outliers=1),
    ):
        assert solve(problem, solver).status == "infeasible"


def test_what_only_rounding_rules_out_is_not_called_infeasible():
    """0.1 and 0.3 are not in the ratio 1 : 3, so these lines do cross, very far away."""
    limits = LinearConstraint([[1, 3, 0], [-0.1, -0.3, 0]], 1)
    assert solve(Problem(*blobs(), constraints=limits), time_limit=2).status != "infeasible"


def test_least_squares_that_gives_up_proves_nothing(monkeypatch):
    def give_up(*_, **__):
        raise RuntimeError("Maximum number of iterations reached.")

    X, y = blobs(40, 2, distance=8, flips=3)
    limits = LinearConstraint([[1, 1, 0]], 1)
    problem = Problem(X, y, loss="step", max_outliers=3, constraints=limits)
    optimum = solve(problem).objective
    monkeypatch.setattr("scipy.optimize.nnls", give_up)
    assert solve(problem).objective == pytest.approx(optimum, rel=2e-4)
    unproved = solve(problem.with_restrictions(max_outliers=2), time_limit=1)
    assert unproved.objective is None and unproved.status != "infeasible"


def test_a_factor_of_b_that_is_only_rounding_does_no_harm():
    X, y = blobs(60, 2, flips=5)
    exact, dusty = (LinearConstraint([0.5, 0.1, c], -0.1, 0.1) for c in (0, 1e-17))
    one, other = (solve(Problem(X, y, constraints=each)) for each in (exact, dusty))
    assert other.status == "optimal" and other.objective == pytest.approx(one.objective)


def test_signs_and_zeros_are_exact():
    X, y = blobs(60, 4, flips=5)
    X[:, 0] += y
    assert solve(Problem(X, y, sign={0: "-"})).w[0] == 0
    X[:, 3] = np.random.default_rng(1).normal(0, 0.01, 60)
    assert solve(Problem(X, y, norm="l1")).w[3] == 0


def test_many_choices_of_features_end_with_a_model_and_a_valid_bound():
    X, y = blobs(60, 40, distance=0)
    X[:, [7, 21, 30]] += 1.2 * y[:, None]
    result = solve(Problem(X, y, max_features=6), node_limit=2000)
    assert np.count_nonzero(result.w) <= 6 and result.w[[7, 21, 30]].all()
    assert result.status == "node_limit" and 0 < result.bound <= solve(Problem(X, y)).objective


def test_a_path_keeps_the_variant():
    results = solve_path(Problem(*B, max_outliers=0), [1, 2, 4])
    optima = [Enumeration(*B, C=C, max_outliers=0).optimum for C in (1, 2, 4)]
    assert [result.objective for result in results] == pytest.approx(optima, rel=1e-4)


@pytest.mark.parametrize("solver", ["auto", "highs"])
def test_a_convex_loss_takes_constraints_through_a_general_solver(solver):
    """At w = ½ and b = 0, two rows lack ½ each."""
    result = solve(Problem(*A, loss="hinge", constraints=LinearConstraint([1, 0], ub=0.5)), solver)
    assert (result.status, result.objective) == ("optimal", pytest.approx(1.125, rel=1e-4))


@pytest.mark.parametrize(
    "options, cause",
    [
        ({"kernel": "rbf", "sign": {0: "+"}}, "sign needs the linear kernel"),
        ({"kernel": "rbf", "max_features": 1}, "max_features needs the linear kernel"),
        ({"loss": "hinge", "max_outliers": 1}, "max_outliers needs one of the losses"),
        ({"loss": "hinge", "sign": {0: "+"}}, "cannot take constraints under the hinge loss"),
        ({"max_features": 1.5}, "whole number"),
        ({"sign": {1: "+"}}, "not among the features"),
        ({"sign": {0: "up"}}, "a \\+ or a -"),
        ({"constraints": LinearConstraint([1], 0)}, "2 columns, the last for b"),
        ({"constraints": LinearConstraint([1, np.nan], 0)}, "missing or infinite"),
        ({"constraints": LinearConstraint([1, 0], 1, 0)}, "lower end above"),
        ({"constraints": [[1, 0]]}, "must be a scipy"),
    ],
)
def test_what_cannot_be_taken_is_refused_by_name(options, cause):
    with pytest.raises(InputError, match=cause):
        solve(Problem(*A, **options), "native")


@pytest.mark.parametrize("search", ["box", "sample"])
@pytest.mark.parametrize(
    "options",
    [
        {"bias": "none", "constraints": LinearConstraint([[1, -2]], 0, 0)},
        {"constraints": LinearConstraint([[1, -2], [0, 1]], 0, 0)},
    ],
)
def test_a_fixed_b_lends_no_slip(options, search):
    """Only w = b = 0 is allowed, though a tiny w would meet two of the three rows."""
    result = solve(Problem([[1e9]] * 3, [1, -1, -1], **options), search=search, node_limit=20_000)
    assert (result.objective, result.w[0]) == (3, 0) and result.bound <= 3


@pytest.mark.parametrize("seed", SEEDS)
def test_a_tame_problem_is_proved(seed):
    rng, names = np.random.default_rng(seed), ("constraints", *CHOICES[seed % 5])
    X = 1.0 * rng.integers(-2, 3, (5, 1 + seed % 2))
    y, options = random_variant(rng, X, np.r_[1, -1, rng.choice([-1, 1], 3)], names)
    truth = Enumeration(X, y, **options)
    check(solve(truth.problem), truth)


@pytest.mark.parametrize("loss", ["ramp-regression", "epsilon-insensitive"])
def test_an_optimum_of_0_is_optimal(loss):
    result = solve(Problem([[1], [2], [4]], [7.0, 7.01, 7.17], loss=loss))
    assert (result.status, result.objective) == ("optimal", 0)
