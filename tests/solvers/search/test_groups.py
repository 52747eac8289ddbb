"""The bound from groups of rows, against optima that the trees prove."""

import math

import numpy as np
import pytest
from oracle import enumerated_optimum
from samples import B, blobs, hard
from scipy.sparse import csr_array

from rampsvm import Problem, solve
from rampsvm.core.control import Control
from rampsvm.core.result import model_of
from rampsvm.core.settings import Settings
from rampsvm.solvers.search.collaborators import Evidence
from rampsvm.solvers.search.groups import partition
from rampsvm.solvers.search.groups.group import GAP, Group


def partition_of(problem, result):
    control = Control(problem, Settings(time_limit=None))
    control.offer(model_of(result))
    return partition.Partition(control, Evidence())


@pytest.mark.parametrize("loss", ["ramp", "step"])
@pytest.mark.parametrize("seed", range(4))
def test_a_group_proves_its_share_of_its_own_optimum(loss, seed):
    X, y = hard(24, 2, seed)
    weights, rows = np.random.default_rng(seed).uniform(0.5, 2, 24), np.arange(0, 24, 3)
    problem = Problem(X, y, loss=loss, C=0.7, sample_weight=weights)
    group = Group(Control(problem, Settings()), rows, 1 / 3, seed)
    group.search(Settings(), math.inf, lambda dive: 100)
    expected = enumerated_optimum(X[rows], y[rows], 2.1 * weights[rows], loss) / 3
    assert expected * (1 - GAP - 1e-6) <= group.bound <= expected * (1 + 1e-6)


def test_two_copies_of_a_problem_lose_nothing():
    """Each copy has half of the penalty: 2 × (¼ + 2)."""
    problem = Problem(np.tile(B[0], (2, 1)), np.tile(B[1], 2))
    groups = [Group(Control(problem, Settings()), np.arange(k, k + 5), 0.5, 0) for k in (0, 5)]
    for group in groups:
        group.search(Settings(), math.inf, lambda dive: 100)
    assert sum(group.bound for group in groups) == pytest.approx(4.5, rel=1.01 * GAP)


@pytest.mark.parametrize("threads", [1, 2])
@pytest.mark.parametrize(
    "options",
    [
        {},
        {"loss": "step", "C": 30},
        {"bias": "none", "cap": 0.7},
        {"bias": "penalized", "trusted": [20, 21, 22]},
        {"kernel": "poly", "degree": 2, "coef0": 1, "C": 0.1},
        {"kernel": "precomputed"},
        {"kernel": "sigmoid", "repair_kernel": True},
    ],
    ids=str,
)
def test_merging_keeps_the_groups_disjoint_and_the_bound_true_and_rising(
    options, threads, monkeypatch
):
    monkeypatch.setattr(partition, "_FIRST_PRICES", 1.5)
    X, y = blobs(60, 2, distance=4, flips=9)
    given = X @ X.T if options.get("kernel") == "precomputed" else X if options else csr_array(X)
    problem = Problem(given, y, sample_weight=np.arange(60) % 5, **options)
    result = solve(problem, disable=["groups"])
    assert result.status == "optimal"
    groups, bounds = partition_of(problem, result), [0.0]
    while not groups.is_spent and groups.work < 3e8:
        groups.advance(3e6, threads, math.inf)
        if not groups.groups:
            continue
        bounds.append(groups.proved)
        rows = np.concatenate([group.rows for group in groups.groups])
        assert sorted(rows) == np.flatnonzero(problem.weights).tolist()
        assert math.fsum(group.share for group in groups.groups) == pytest.approx(1)
    assert bounds == sorted(bounds) and bounds[1] < bounds[-1] <= result.objective


def test_a_problem_far_beyond_the_trees_gets_a_real_bound():
    problem = Problem(*blobs(2500, 10, flips=250))
    result = solve(problem, node_limit=12_000)
    assert result.nodes == 12_000 and result.details["groups"] > 20
    assert result.objective / 3 < result.bound < result.objective


def test_a_problem_too_large_for_a_tree_stops_once_the_groups_close_its_gap():
    problem = Problem(*blobs(1500, 3, flips=150), kernel="rbf", C=0.01)
    switches = (["perspective", "groups"], ["perspective"])
    plain, grouped = (solve(problem, gap=0.5, disable=off) for off in switches)
    assert (plain.status, grouped.status) == ("heuristic", "optimal")
    assert grouped.details["groups"] > 20 and grouped.bound < plain.objective


def test_trusted_rows_that_cost_many_prices_do_not_multiply_the_groups():
    problem = Problem(*hard(90), cap=1e-6, trusted=list(range(30)))
    groups = partition_of(problem, solve(problem, solver="heuristic"))
    while not groups.groups:
        groups.advance(1, 1, math.inf)
    assert 0 < len(groups.groups) <= math.ceil(90 / 8)  # each row counts as one price at most


def test_a_merge_can_be_interrupted_and_resumed(monkeypatch):
    monkeypatch.setattr(partition, "_SLICE", 1e5)
    problem = Problem(*blobs(300, 6, flips=40))
    result = solve(problem, solver="heuristic")
    whole, sliced = partition_of(problem, result), partition_of(problem, result)
    whole.advance(2e8, 1, math.inf)
    while sliced.work < whole.work:
        sliced.advance(1e5, 1, math.inf)
    assert 0 < sliced.proved == whole.proved
