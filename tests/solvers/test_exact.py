"""Every claim against rational arithmetic, on data that is hard on floating point.

EXACT_CASES=2000 runs so many seeds of each property, in place of the quick share.
"""

import os
from fractions import Fraction

import numpy as np
import pytest
from exact import Exact, rational
from frozen import lowest_bound
from scipy.sparse import csr_array

from rampsvm import Problem, solve
from rampsvm.core.control import Control
from rampsvm.core.kernels import Kernel
from rampsvm.core.options import BIASES
from rampsvm.core.settings import Settings
from rampsvm.presolve.restate import presolve
from rampsvm.solvers.search.box.cone import ConeSearch
from rampsvm.solvers.search.box.search import BoxSearch
from rampsvm.solvers.search.groups.group import Group
from rampsvm.solvers.search.perspective.search import PerspectiveSearch
from rampsvm.solvers.search.rejection import Rejector
from rampsvm.solvers.search.sample.search import SampleSearch

SEEDS = range(int(os.environ.get("EXACT_CASES", 60)))
KERNELS = {"kernel": ["rbf", "rbf", "laplacian", "poly"], "linear": ["linear"]}
FAR = np.array([[0.0], [1], [2], [3], [999_999_999]]), np.array([1, 1, -1, -1, 1])


def wild_rows(rng, n):
    """Rows with an offset, far rows or a far cluster, of up to 1e12."""
    d = int(rng.integers(1, 4))
    X = rng.standard_normal((n, d)) if rng.random() < 0.7 else rng.integers(0, 4, (n, d)) * 1.0
    X *= 10 ** rng.uniform(-2, 2) if rng.random() < 0.3 else 1
    if rng.random() < 0.4:
        X += 10 ** rng.uniform(0, 12) * (rng.random(d) < 0.7)
    if rng.random() < 0.5:
        X[rng.permutation(n)[: rng.integers(1, 4)], rng.integers(d)] += 10 ** rng.uniform(0, 12)
    return X


def wild_case(seed, kernels, losses):
    rng = np.random.default_rng(seed)
    n = int(rng.integers(3, 7))
    X, y = wild_rows(rng, n), rng.permutation(np.r_[1, -1, rng.choice([-1, 1], n - 2)])
    weights = rng.choice([0.5, 1, 1, 4], n)
    if rng.random() < 0.2 and (y == y[-1]).sum() > 1:
        weights[-1] = 0
    options = {"kernel": rng.choice(kernels), "gamma": 10 ** rng.uniform(-2, 1)}
    if options["kernel"] == "poly":
        options |= {"degree": int(rng.integers(1, 4)), "coef0": rng.choice([0.0, 1.0])}
        options["gamma"] /= np.abs(X).max() ** 2 + 1 if rng.random() < 0.5 else 1
    C, loss, bias = 2.0 ** rng.integers(-5, 21), rng.choice(losses), rng.choice(BIASES)
    given = csr_array(X) if rng.random() < 0.4 else X
    problem = Problem(given, y, loss=loss, C=C, bias=bias, sample_weight=weights, **options)
    return problem, Exact(X, y, C * weights, loss, bias, options)


def check_claims(result, exact, gap=1e-4):
    cost = exact.cost_of(result)
    assert result.bound <= exact.optimum * (1 + Fraction(1, 10**10))
    assert cost <= Fraction(result.objective) * (1 + Fraction(1, 10**9))
    assert result.status != "optimal" or cost * (1 - Fraction(gap)) <= exact.optimum
    assert "contradicts" not in (result.message or "")


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize("kernels", KERNELS.values(), ids=KERNELS)
@pytest.mark.grid(3)
def test_no_claim_is_false(kernels, seed):
    problem, exact = wild_case(seed, kernels, ["ramp", "ramp", "step", "hinge"])
    check_claims(solve(problem, node_limit=3000, time_limit=1), exact)


def searches_of(problem):
    kinds = [SampleSearch]
    if problem.kernel.linear:
        kinds += [BoxSearch, ConeSearch] if problem.loss.jumps else [BoxSearch]
    return [kind(presolve(problem), Settings()) for kind in kinds]


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize("kernels", KERNELS.values(), ids=KERNELS)
@pytest.mark.grid(3)
def test_no_search_cuts_the_optimum_away_from_just_below_its_cutoff(kernels, seed):
    problem, exact = wild_case(seed + 10**6, kernels, ["ramp", "step"])
    for search in searches_of(problem):
        assert lowest_bound(search, float(exact.optimum) * (1 + 1e-6), 2000) <= exact.optimum


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize("kernels", KERNELS.values(), ids=KERNELS)
def test_groups_of_rows_prove_no_more_than_the_optimum(kernels, seed):
    """One group of all the rows is the tightest case."""
    problem, exact = wild_case(seed + 2 * 10**6, kernels, ["ramp", "step"])
    live = np.random.default_rng(seed).permutation(np.flatnonzero(problem.costs))
    for count in (1, 2):
        parts = np.array_split(live, count)
        control = Control(problem, Settings())
        groups = [Group(control, rows, len(rows) / len(live), seed) for rows in parts]
        for group in groups:
            group.search(Settings(), 1e8, lambda dive: 7)
        assert sum(Fraction(group.bound) for group in groups) <= exact.optimum


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize("kernels", KERNELS.values(), ids=KERNELS)
@pytest.mark.grid(3)
def test_the_perspective_bound_and_its_tree_prove_no_more_than_the_optimum(kernels, seed):
    """The cut-off is frozen just above the optimum, and the tree's bounds come up against it."""
    problem, exact = wild_case(seed + 4 * 10**6, kernels, ["ramp", "step"])
    control = Control(problem, Settings(gap=1e-9), work_limit=4e7)
    control.offer_constants()
    control.incumbent.objective = float(exact.optimum) * (1 + 1e-6)
    control.offer = lambda model: False
    search = PerspectiveSearch(control)
    for work in (1, 2e6, 1e9):  # one node, the roots, and the tree
        search.advance(work, 1, 0)
        assert search.proved <= exact.optimum


@pytest.mark.parametrize("seed", SEEDS)
def test_no_choice_of_columns_is_rejected_just_above_its_optimum(seed):
    """A column of noise comes first, so that the workspace is one that has been used."""
    problem, exact = wild_case(seed + 3 * 10**6, ["linear"], ["ramp", "step"])
    noise = np.random.default_rng(seed).standard_normal((problem.n, problem.d))
    options = problem.options() | {"sample_weight": problem.weights}
    wider = Problem(np.hstack([noise, exact.X]), problem.y, **options)
    cutoff, choices = float(exact.optimum) * (1 + 1e-6), np.arange(wider.d).reshape(2, -1)
    rejector = Rejector(wider, Settings(), cutoff, is_time_up=lambda: False)
    assert rejector.try_each(choices, cutoff)[1].bound <= exact.optimum
    assert rejector.try_family(choices[1], cutoff, 1e7).bound <= exact.optimum


@pytest.mark.parametrize("seed", SEEDS)
def test_rows_that_are_equal_but_for_their_label_cancel_no_more_than_they_cost(seed):
    rng = np.random.default_rng(seed)
    X = wild_rows(rng, 4)[[0, 1, 2, 3, 0, 1]]
    y, weights = np.r_[1, -1, rng.choice([-1, 1], 2), -1, 1], rng.choice([0.5, 1, 1, 3], 6)
    C, bias = 2.0 ** rng.integers(-5, 21), rng.choice(BIASES)
    options = {"kernel": rng.choice(["linear", "linear", "rbf", "poly"]), "gamma": 1.0}
    if options["kernel"] == "poly":
        options |= {"degree": int(rng.integers(1, 3)), "coef0": 0.0}
    given = csr_array(X) if rng.random() < 0.5 else X
    problem = Problem(given, y, loss="step", C=C, bias=bias, sample_weight=weights, **options)
    exact = Exact(X, y, C * weights, "step", bias, options)
    search = SampleSearch(presolve(problem), Settings())
    assert len(search.cores.ledger.pairs) > 0
    assert lowest_bound(search, float(exact.optimum) * (1 + 1e-6), 2000) <= exact.optimum
    check_claims(solve(problem, search="sample", node_limit=3000), exact)


@pytest.mark.parametrize("form", [np.asarray, csr_array])
def test_rows_that_only_a_kernels_rounding_makes_equal_do_not_cancel(form):
    """The far row hides the second column, which alone tells the last two rows apart."""
    X = np.array([[297825645.376321, 0], [324425523571.0392, 1], [297825644.376321, 3]])
    X = np.vstack([X, X[2] - [0, 1]])
    y, weights = np.array([-1, -1, 1, -1]), np.array([1, 1, 1, 4])
    options = {"kernel": "poly", "gamma": 6.765807508525884, "degree": 1, "coef0": 0.0}
    problem = Problem(form(X), y, loss="step", C=128, sample_weight=weights, **options)
    check_claims(solve(problem), Exact(X, y, 128.0 * weights, "step", "free", options))


@pytest.mark.parametrize("form", [np.asarray, csr_array])
def test_a_kernels_rows_merge_and_cancel_if_they_are_given_equal(form):
    X = np.array([[1.0, 0], [0, 1], [1, 0], [0, 0], [0, 1], [2, 0]])
    reduced = presolve(Problem(form(X), [1, 1, 1, -1, -1, -1], loss="step", kernel="rbf"))
    sample = reduced.sample_of_row
    assert reduced.samples == 5 and sample[0] == sample[2]
    assert [set(pair) for pair in reduced.contradictions] == [{sample[1], sample[4]}]


def test_the_frozen_cutoff_exposes_a_planted_error():
    """Prices that are 1e-5 too high stand for any bound that is."""
    X, y = np.array([[-2.0], [-1], [1], [2], [20]]), np.array([-1, -1, 1, 1, -1])
    optimum = Exact(X, y, np.ones(5)).optimum
    assert optimum == Fraction(5, 2)
    for search in searches_of(Problem(X, y, C=1 + 1e-5)):
        assert lowest_bound(search, 2.5 * (1 + 1e-6)) > optimum


@pytest.mark.parametrize("options", [{"loss": "hinge"}, {}, {"kernel": "rbf"}], ids=str)
def test_a_bound_above_a_known_model_is_never_optimal(options, monkeypatch):
    honest = Control.raise_bound
    monkeypatch.setattr(Control, "raise_bound", lambda c, bound: honest(c, bound * (1 + 1e-5)))
    result = solve(Problem([[-2], [-1], [1], [2], [20]], [0, 0, 1, 1, 0], **options), gap=1e-6)
    assert (result.status, result.bound) == ("inaccurate", 0) and "contradicts" in result.message
    assert all(bound == 0 for _, _, bound in result.trace)


@pytest.mark.parametrize("form", [np.asarray, csr_array])
@pytest.mark.parametrize("last_weight", [1, 0])
@pytest.mark.parametrize("loss", ["ramp", "step", "hinge"])
def test_one_far_row_leaves_the_rbf_kernel_accurate(loss, last_weight, form):
    options, weights = {"kernel": "rbf", "gamma": 1}, np.r_[1, 1, 1, 1, last_weight]
    exact = Exact(*FAR, 10 * weights, loss, kernel=options)
    result = solve(Problem(form(FAR[0]), FAR[1], loss=loss, C=10, sample_weight=weights, **options))
    check_claims(result, exact)
    assert result.status == "optimal"
    assert not last_weight or result.objective == pytest.approx(2.19151, rel=1e-4)


@pytest.mark.parametrize("form", [np.asarray, csr_array])
@pytest.mark.parametrize("offset", [0, 1e7, 1.7e9, 1e12])
def test_an_offset_changes_neither_the_default_gamma_nor_the_optimum(offset, form):
    result = solve(Problem(form(FAR[0][:4] + offset), FAR[1][:4], C=10, kernel="rbf"))
    assert (result.status, result.problem["gamma"]) == ("optimal", pytest.approx(0.8))
    assert result.objective == pytest.approx(1.91163, rel=1e-5)


@pytest.mark.parametrize("loss", ["ramp", "hinge"])
def test_a_tiny_objective_is_what_the_model_costs(loss):
    X, y = np.array([[1e5], [7e5]]), np.array([-1, 1])
    result = solve(Problem(X, y, loss=loss, C=1e6))
    assert result.status == "optimal"
    assert result.objective == pytest.approx(2 / 6e5**2, rel=1e-4, abs=0)
    check_claims(result, Exact(X, y, np.full(2, 1e6), loss))


@pytest.mark.parametrize("seed", SEEDS[::2])
def test_kernel_values_are_within_their_stated_rounding(seed):
    rng = np.random.default_rng(seed)
    X = wild_rows(rng, 12)
    poly = {"kernel": "poly", "degree": 3, "coef0": -1.0}
    for options in ({"kernel": "rbf"}, {"kernel": "laplacian"}, poly):
        options["gamma"] = 10 ** rng.uniform(-3, 2)
        kernel = Kernel(options["kernel"], options["gamma"], 3, options.get("coef0", 0.0))
        exact = Exact(X, np.ones(12), np.ones(12), kernel=options).gram
        for given in (X, csr_array(X)):
            kernel.against(given)(given, in_blocks := np.empty((12, 12)))
            for values, by_matrix in ((in_blocks, False), (kernel.matrix(given, given), True)):
                allowed = np.outer(*[kernel.rounding(given, by_matrix)] * 2)
                assert (abs(rational(values) - exact) <= allowed).all()
