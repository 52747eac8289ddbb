"""Enumeration, both searches, SCIP and HiGHS find the same optima."""

import itertools

import numpy as np
import pytest
from oracle import enumerated_optimum, objective_of
from samples import KINDS, blobs, degenerate, hard

from rampsvm import Problem, solve
from rampsvm.core.control import Control
from rampsvm.core.options import ACCELERATIONS, BIASES
from rampsvm.core.settings import Settings
from rampsvm.presolve.restate import presolve
from rampsvm.solvers.heuristics.local import LocalSearch
from rampsvm.solvers.heuristics.primal import PrimalHeuristic
from rampsvm.solvers.search.collaborators import Collaborators
from rampsvm.solvers.search.driver import prove

ROUTES = [
    {"search": "box"},
    {"search": "sample"},
    {"solver": "scip", "tighten": False},
    {"solver": "highs", "tighten": False},
    {"solver": "scip"},
    {"solver": "highs"},
]


def random_case(kind, seed):
    rng = np.random.default_rng([seed, KINDS.index(kind)])
    X, y = degenerate(kind, rng)
    weights = np.r_[1, 1, rng.choice([0, 0.5, 1, 3], len(y) - 2)] if seed % 2 else np.ones(len(y))
    options = {"bias": BIASES[seed % 3], "cap": rng.choice([2, 2, 1, 0.5, 3.5])}
    return X, y, weights, rng.choice([0.1, 1, 10, 100]), options


def search_without_heuristic(problem, *off, **settings):
    """From the zero model, so that a search which cuts the optimum away is caught."""
    control = Control(problem, Settings(disable=("insertion", *off), gap=1e-6, **settings))
    control.offer(problem.constant_model(0.0))
    prove(control, PrimalHeuristic(presolve(problem), control), Collaborators())
    return control


@pytest.mark.parametrize("seed", range(6))
@pytest.mark.parametrize("loss", ["ramp", "step"])
@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.grid(7)
def test_every_route_matches_enumeration(kind, loss, seed):
    X, y, weights, C, options = random_case(kind, seed)
    optimum = enumerated_optimum(X, y, C * weights, loss, **options)
    problem = Problem(X, y, loss=loss, C=C, sample_weight=weights, **options)
    for route in ROUTES:
        result = solve(problem, **route)
        assert result.status == "optimal", route
        assert result.bound <= optimum * (1 + 1e-6) <= result.objective * (1 + 2e-6), route
        assert result.objective == pytest.approx(optimum, rel=1e-4), route
        assert result.objective == pytest.approx(
            objective_of(result, X, y, C * weights, loss, **options)
        )
    for search in ("box", "sample"):
        control = search_without_heuristic(problem, search=search)
        assert control.proved, search
        assert control.incumbent.objective == pytest.approx(optimum, rel=3e-6), search


@pytest.mark.parametrize("seed", range(12))
@pytest.mark.parametrize("loss", ["ramp", "step"])
def test_the_searches_agree_beyond_enumeration(loss, seed):
    rng = np.random.default_rng(seed)
    X, y = blobs(36, 2 + seed % 3, seed, flips=4)
    X = X.round() if seed % 4 == 0 else X
    options = {"C": [0.3, 3, 300][seed % 3], "bias": BIASES[seed // 4]}
    problem = Problem(X, y, loss=loss, sample_weight=rng.choice([0.5, 1, 2], len(y)), **options)
    box, sample = (search_without_heuristic(problem, search=name) for name in ("box", "sample"))
    assert box.proved and sample.proved
    assert box.incumbent.objective == pytest.approx(sample.incumbent.objective, rel=2e-6)


USED_BY = {"shrinking": "box", "cones": "box step", "clusters": "box ramp", "corners": "box"}
USED_BY |= dict.fromkeys(("cores", "learning", "lookahead"), "sample")


@pytest.mark.parametrize(
    ("acceleration", "search", "loss"),
    [
        (name, search, loss)
        for name, search, loss in itertools.product(
            ACCELERATIONS, ("box", "sample"), ("ramp", "step")
        )
        if name != "perspective"  # which only search="auto" has; see test_perspective.py
        and {*USED_BY.get(name, "").split()} <= {search, loss}
    ],
)
def test_an_acceleration_runs_and_leaves_the_optimum_alone(acceleration, search, loss, monkeypatch):
    if acceleration == "clusters":
        monkeypatch.setattr("rampsvm.solvers.search.box.clusters._LEAST_ROWS", 0)
    if acceleration in ("ladder", "groups"):  # which only a tree that seems hopeless gets
        monkeypatch.setattr("rampsvm.solvers.search.strategy._HOPELESS", 0)
        monkeypatch.setattr("rampsvm.solvers.search.driver._FIRST_ROUND", 1e5)
        monkeypatch.setattr("rampsvm.solvers.search.trees._FIRST_TRY", 1)
        monkeypatch.setattr("rampsvm.solvers.search.trees._FIRST_TRY_IN_STARTS", 0)
        monkeypatch.setattr("rampsvm.solvers.search.groups.partition.FORECASTS_FROM", 0)
    moves, search_once = [], LocalSearch._search

    def note_moves(local, start, run):
        if run.moves and local.reduced.problem.n == 50:  # and not in a group of its rows
            moves.append(run.moves)
        search_once(local, start, run)

    monkeypatch.setattr(LocalSearch, "_search", note_moves)
    problem = Problem(*blobs(50, 4, flips=8), loss=loss, C=5)
    without = solve(problem, search=search, disable=[acceleration])
    assert bool(moves) == (acceleration != "insertion")
    usual = solve(problem, search=search)
    assert usual.status == without.status == "optimal"
    assert without.objective == pytest.approx(usual.objective, rel=1e-4)
    assert moves if acceleration == "insertion" else usual.nodes != without.nodes


@pytest.mark.parametrize("search", ["box", "sample"])
@pytest.mark.parametrize("loss", ["ramp", "step"])
def test_a_stopped_search_has_a_valid_and_rising_bound(loss, search):
    problem = Problem(*hard(160), loss=loss, C=10)
    optimum = solve(problem).objective
    results = [solve(problem, search=search, node_limit=nodes) for nodes in (0, 1, 10, 100, 1000)]
    assert all(result.status == "node_limit" for result in results)
    assert all(result.bound <= optimum <= result.objective * (1 + 1e-4) for result in results)
    assert results[0].bound == 0 < results[-1].bound
    assert [result.nodes for result in results] == [0, 1, 10, 100, 1000]


def test_one_thread_is_repeatable_and_two_agree_with_it():
    problem = Problem(*hard(60, 4), C=10)
    first, second = (solve(problem, node_limit=20_000) for _ in range(2))
    assert (first.objective, first.bound) == (second.objective, second.bound)
    alone, together = solve(problem), solve(problem, threads=2)
    assert alone.status == together.status == "optimal"
    assert together.objective == pytest.approx(alone.objective, rel=1e-4)


def test_many_rows_are_proved_and_the_heuristic_escapes_a_cluster():
    X, y = blobs(5000, 2)
    X[:500], y[:500] = 7 + 0.1 * X[:500], -1
    problem = Problem(X, y)
    proved, quick = solve(problem), solve(problem, "heuristic")
    assert (proved.status, quick.status) == ("optimal", "heuristic")
    assert proved.objective == pytest.approx(objective_of(proved, X, y, np.ones(len(y))))
    assert quick.objective == pytest.approx(proved.objective, rel=2e-3)
    assert set(range(500)) <= set(quick.outliers)


def test_multipliers_rebuild_the_model():
    X, y = blobs(60, 3, flips=5)
    X[-1], y[-1] = X[10], y[10]
    result = solve(Problem(X, y))
    np.testing.assert_allclose(result.dual_coef @ X[result.support], result.w, atol=1e-8)
    assert result.dual_coef.sum() == pytest.approx(0, abs=1e-8)
    assert not set(result.support) & set(result.outliers)


@pytest.mark.parametrize("loss", ["ramp", "step"])
@pytest.mark.parametrize("search", ["box", "sample"])
def test_the_ladder_proves_only_true_ceilings_and_reaches_the_optimum(search, loss, monkeypatch):
    problem = Problem(*blobs(45, 4, flips=6), loss=loss, C=3)
    optimum = solve(problem, gap=1e-6).objective
    monkeypatch.setattr("rampsvm.solvers.search.strategy._HOPELESS", 0)
    monkeypatch.setattr("rampsvm.solvers.search.trees._FIRST_TRY", 1)
    monkeypatch.setattr(
        "rampsvm.core.statistics._TRACE_GROWTH", 0
    )  # so that no quick rung is left out
    control = search_without_heuristic(problem, "groups", search=search)
    assert control.proved and control.incumbent.objective == pytest.approx(optimum, rel=2e-6)
    assert len({bound for _, _, bound in control.statistics.trace}) > 3
    assert max(bound for _, _, bound in control.statistics.trace) <= optimum * (1 + 1e-9)


@pytest.mark.parametrize("search", ["box", "sample"])
def test_without_the_ladder_a_tree_that_seems_hopeless_is_searched(search, monkeypatch):
    problem = Problem(*blobs(45, 4, flips=6), C=3)
    optimum = solve(problem).objective
    monkeypatch.setattr("rampsvm.solvers.search.strategy._HOPELESS", 0)
    monkeypatch.setattr("rampsvm.solvers.search.trees._FIRST_TRY", 1)
    monkeypatch.setattr("rampsvm.solvers.search.tree.Tree.below", None)
    result = solve(problem, search=search, disable=["ladder"])
    assert result.status == "optimal"
    assert result.objective == pytest.approx(optimum, rel=1e-4)


def test_the_ladder_steps_back_from_a_rung_that_is_too_high(monkeypatch):
    monkeypatch.setattr("rampsvm.solvers.search.strategy._HOPELESS", 0)
    monkeypatch.setattr("rampsvm.solvers.search.deepening._FIRST_STEP", 0.95)
    problem = Problem(*hard(100, 10), loss="step")
    stuck = solve(problem, search="sample", node_limit=3000, disable=["groups"])
    monkeypatch.setattr("rampsvm.solvers.search.deepening._LEAST_OVERRUN", 1e6)
    retreated = solve(problem, search="sample", node_limit=3000, disable=["groups"])
    assert 1.5 * stuck.bound < retreated.bound < stuck.objective
