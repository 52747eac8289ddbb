"""The searches' building blocks, each against a plain computation or the other search."""

import math

import numpy as np
import pytest
from frozen import lowest_bound
from oracle import enumerated_optimum
from samples import KINDS, blobs, degenerate, hard

from rampsvm import Problem, solve
from rampsvm.core.options import BIASES
from rampsvm.core.settings import Settings
from rampsvm.numerics.jit import entry_point
from rampsvm.numerics.simd import DOUBLES, SINGLES, find_peak, load, padded, spread, track_peak
from rampsvm.presolve.restate import presolve
from rampsvm.solvers.active_set.basis import (
    EMPTY,
    append,
    free_slot,
    new_basis,
    project,
    remove,
    would_anchor,
)
from rampsvm.solvers.heuristics.local import LocalSearch, Run
from rampsvm.solvers.search.box.search import BoxSearch
from rampsvm.solvers.search.dive import Limits, Node
from rampsvm.solvers.search.sample.search import SampleSearch


@entry_point
def peak_of(values, lanes, like):
    peaks, starts = load(values, 0), spread(like[0])
    for start in range(0, len(values), lanes):
        like[0] = start
        peaks, starts = track_peak(peaks, starts, load(values, start), spread(like[0]))
    return find_peak(peaks, starts)


@entry_point
def add_row(basis, X, row):
    length = 0.0 if would_anchor(basis, row) else project(basis, X, row)
    append(basis, free_slot(basis), row, length)


@entry_point
def remove_and_project(basis, X, slot, row):
    remove(basis, X, slot, False)
    return project(basis, X, row)


@pytest.mark.parametrize(("kind", "lanes"), [(np.float64, DOUBLES), (np.float32, SINGLES)])
def test_a_peak_is_found_in_any_lane_and_nan_is_skipped(kind, lanes):
    values = np.random.default_rng(0).standard_normal(3 * lanes).astype(kind)
    values[lanes + 1] = np.nan
    for index in range(len(values)):
        trial = values.copy()
        trial[index] = 9
        assert peak_of(trial, lanes, np.zeros(1, kind)) == (9, index)


@pytest.mark.parametrize("affine", [True, False])
@pytest.mark.parametrize("d", [3, 12, 30])
def test_the_hull_projects_as_least_squares_does_after_many_exchanges(d, affine):
    rng = np.random.default_rng(d)
    points = rng.standard_normal((200, d))
    points[1::7] = points[::7][: len(points[1::7])] + 1e-6 * points[1::7]  # nearly dependent
    X, basis = (
        np.pad(points, ((0, 1), (0, padded(d) - d))),
        new_basis(d, affine, np.append(np.ones(len(points)), 0)),
    )
    for row in range(d):
        add_row(basis, X, row)
    for row in range(d, 200):
        filled = np.flatnonzero(basis.row != EMPTY)
        length = remove_and_project(basis, X, filled[basis.row[filled].argmin()], row)
        members = points[basis.row[basis.row != EMPTY]]
        origin = members[0] * affine
        span, x = (members - origin)[int(affine) :].T, points[row] - origin
        remainder = x - span @ np.linalg.lstsq(span, x)[0]
        # Any method errs by ε times the condition number. A gradient may shrink 316-fold on top.
        condition = np.linalg.norm(members, 2) / np.linalg.norm(span, -2)
        allowed = 1000 * np.finfo(float).eps * condition
        np.testing.assert_allclose(basis.remainder[:d], remainder, rtol=0, atol=allowed)
        assert math.sqrt(length) == pytest.approx(np.linalg.norm(remainder), abs=d * allowed)
        add_row(basis, X, row)


@pytest.mark.parametrize("seed", range(18))
@pytest.mark.parametrize("loss", ["ramp", "step"])
def test_cores_never_rule_out_the_optimum_that_the_box_search_finds(loss, seed):
    rng = np.random.default_rng(seed)
    X, y = hard(26, 3, seed) if seed % 2 else blobs(44, 3, seed, flips=7)
    weights = np.exp(rng.standard_normal(len(y)) * (seed % 3))
    options = {"C": [0.05, 0.5, 40][seed // 6], "bias": rng.choice(BIASES)}
    options["cap"] = rng.choice([0.5, 2, 4])
    problem = Problem(X, y, loss=loss, sample_weight=weights, **options)
    best = solve(problem, search="box", gap=1e-6)
    assert best.status == "optimal"
    search = SampleSearch(presolve(problem), Settings())
    for excess in (1e-5, 0.02):
        bound = lowest_bound(search, best.objective * (1 + excess))
        assert best.bound * (1 - 1e-7) <= bound <= best.objective
    assert lowest_bound(search, 1.3 * best.objective, nodes=20) <= best.objective


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("kind", KINDS)
def test_clusters_match_enumeration(kind, seed, monkeypatch):
    monkeypatch.setattr("rampsvm.solvers.search.box.clusters._LEAST_ROWS", 0)
    X, y = degenerate(kind, np.random.default_rng(seed))
    C, options = [0.3, 3, 30][seed], {"bias": BIASES[seed], "cap": [2, 0.5, 3][seed]}
    optimum = enumerated_optimum(X, y, np.full(len(y), C), "ramp", **options)
    result = solve(Problem(X, y, C=C, **options), search="box")
    assert result.status == "optimal"
    assert result.bound <= optimum * (1 + 1e-6) <= result.objective * (1 + 2e-6)


@pytest.mark.parametrize("trail", [1, 16])
def test_clusters_leave_the_optimum_alone_however_short_their_trail(trail, monkeypatch):
    monkeypatch.setattr("rampsvm.solvers.search.box.clusters._TRAIL_PER_CLUSTER", trail)
    X, y = blobs(3000, 2, flips=300)
    problem = Problem(X, y, sample_weight=np.random.default_rng(0).uniform(0.1, 2, len(y)))
    plain, clustered = solve(problem, disable=["clusters"]), solve(problem)
    assert plain.status == clustered.status == "optimal"
    assert plain.bound <= clustered.objective and clustered.bound <= plain.objective


def test_the_clusters_bound_in_a_box_is_below_the_objective_in_it():
    reduced = presolve(Problem(*blobs(4000, 2, flips=400)))
    search, rng = BoxSearch(reduced, Settings()), np.random.default_rng(0)
    assert len(search.space.clusters.rows) == 2 * 4000 - 1
    for width in 10 ** rng.uniform(-4, 0.5, 60):
        point = 3 * rng.standard_normal(3)
        corner = point - width * rng.random(3)
        node = Node(0.0, np.concatenate([corner, corner + width, point]))
        dive = search.dive(node, Limits(1e5, -math.inf, 1, math.inf))
        bound, value = min(child.bound for child in dive.left), reduced.value(point)
        assert bound <= value
        assert width > 1e-3 or bound > value * (1 - 1e-2)


def test_the_solver_does_not_drift_over_many_pivots_on_dependent_columns():
    rng = np.random.default_rng(0)
    one_hot = [np.eye(k)[rng.choice(k, 400, p=rng.dirichlet(np.ones(k)))] for k in (2, 3, 9, 14)]
    X = np.column_stack([*one_hot, rng.lognormal(size=(400, 6))])
    y = np.sign(X @ rng.standard_normal(34) + rng.standard_normal(400) - 0.5)
    local = LocalSearch(presolve(Problem(X, y, loss="step", C=1e4)), seed=0)
    for _ in range(20):
        local.run(Run(restarts=1))
        margins = local.reduced.margins(np.append(local.qp.w[:34], local.qp.state.b))
        margins = margins[local.qp.constraints.row[: local.qp.state.height]]
        assert margins.min() == pytest.approx(1, abs=1e-8)
        assert local.qp.w @ local.qp.w / 2 == pytest.approx(local.qp.state.value, rel=1e-8)
