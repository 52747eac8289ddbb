"""The parts of held-out evidence, each against a plain computation."""

import numpy as np
import pytest
from samples import blobs
from scipy.optimize import approx_fprime
from scipy.special import softmax
from sklearn.kernel_ridge import KernelRidge
from sklearn.metrics.pairwise import laplacian_kernel, rbf_kernel

from rampsvm.core.kernels import Kernel
from rampsvm.learn.copies import find_copies
from rampsvm.learn.fit import calibration
from rampsvm.learn.folds import make_folds
from rampsvm.learn.judge.islands import find_islands
from rampsvm.learn.judge.noise import Labels, Posterior, fit_noise
from rampsvm.learn.judge.ridge import FeatureRidge, GramRidge
from rampsvm.learn.task import Task

OPTIONS = {"loss": "ramp", "kernel": "linear"}


@pytest.mark.parametrize("groups", [None, np.arange(30) // 2, np.arange(30) ** 2 % 7])
@pytest.mark.parametrize("form", ["gram", "features"])
def test_held_out_outputs_are_those_of_refitting(form, groups):
    rng = np.random.default_rng(0)
    X, targets, weights = rng.normal(size=(30, 3)), rng.normal(size=(30, 2)), rng.uniform(1, 3, 30)
    gram = rbf_kernel(X) if form == "gram" else X @ X.T
    if form == "gram":
        ridge = GramRidge(gram, weights, groups)
    else:
        ridge = FeatureRidge(np.column_stack([X, np.ones(30)]), weights, groups)
    found = ridge.held_out(targets, 0.3)
    rounding = 1e-4 if form == "gram" else 1e-7  # the former is in single precision
    of_row = np.arange(30) if groups is None else groups
    for out in (of_row == group for group in set(of_row)):
        peer = KernelRidge(0.3, kernel="precomputed")
        peer.fit(gram[np.ix_(~out, ~out)] + 1, targets[~out], weights[~out])
        assert found[out] == pytest.approx(peer.predict(gram[np.ix_(out, ~out)] + 1), abs=rounding)


@pytest.mark.parametrize("shape", [(1, 1, 1), (5, 300, 7), (3, 9, 4)])
def test_the_laplacian_kernel_is_scikit_learns(shape):
    rng = np.random.default_rng(0)
    A, B = (rng.normal(size=(rows, shape[2])) for rows in shape[:2])
    assert Kernel("laplacian", 0.3).matrix(A, B) == pytest.approx(laplacian_kernel(A, B, 0.3))


@pytest.mark.parametrize("trusted", [[False] * 3, [False, True, False]])
def test_the_posteriors_gradients_are_their_slopes(trusted):
    rng = np.random.default_rng(0)
    labels = Labels(np.arange(40) % 3, rng.uniform(1, 2, 40), np.array(trusted))
    scores, flips = rng.normal(size=(2, 40, 3)), 0.1 + 0.7 * np.eye(3)
    for fit in (
        Posterior(scores, labels, is_uneven=False),
        Posterior(scores, labels, is_uneven=True),
        calibration.Posterior(scores[0], labels, flips, has_offsets=True),
        calibration.Posterior(scores[0], labels, flips, has_offsets=False),
    ):
        point = rng.uniform(-0.5, 0.3, len(fit.start))
        slopes = approx_fprime(point, lambda at, fit=fit: fit(at)[0])
        assert fit(point)[1] == pytest.approx(slopes, abs=1e-4)


@pytest.mark.parametrize("n, jitter", [(300, 0), (300, 0.03), (2500, 0.01)])
def test_copies_and_near_copies_are_found(n, jitter):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(n, 6)) * [1, 1, 1, 1e3, 1e3, 1e-3]
    copies = find_copies(np.r_[X, X + jitter * X.std(axis=0) * rng.normal(size=X.shape)])
    assert np.mean(copies[:n] == copies[n:]) > 0.95 and len(set(copies)) > 0.95 * n


def test_rows_that_are_equal_by_chance_are_no_copies():
    rng = np.random.default_rng(0)
    assert find_copies(1.0 * rng.integers(4, size=(1000, 3))) is None
    copies = find_copies(rng.normal(size=(1000, 5)))
    assert copies is None or len(set(copies)) > 990


def test_noise_that_runs_one_way_is_recovered():
    rng = np.random.default_rng(0)
    scores = rng.normal(size=(4000, 1)) * [-1, 1]
    true = (rng.random(4000) < softmax(4 * scores, axis=1)[:, 1]).astype(int)
    given = np.where(rng.random(4000) < 0.3, 1, true)
    flips = fit_noise([scores], Labels(given, np.ones(4000), np.zeros(2, bool))).flips
    assert flips == pytest.approx(np.array([[0.7, 0.3], [0, 1]]), abs=0.04)


def test_a_tight_clump_on_the_wrong_side_is_an_island_unless_it_is_trusted():
    X, y = blobs(200, 2, distance=4)
    X[:16], y[:16] = np.random.default_rng(0).normal(8, 0.1, (16, 2)), -1
    (island,) = find_islands(Task.of(X, y, None, None, OPTIONS), np.arange(200))
    assert island.rows.tolist() == list(range(16)) and island.doubt > 0.9
    assert find_islands(Task.of(X, y, None, [0], OPTIONS), np.arange(200)) == []
    assert find_islands(Task.of(X[16:], y[16:], None, None, OPTIONS), np.arange(184)) == []


def test_folds_split_no_group_and_hold_out_every_row_once():
    X, y = blobs(90)
    groups = np.random.default_rng(0).integers(17, size=90)
    folds = make_folds(Task.of(X, y, None, None, OPTIONS, groups), 5, 0)
    assert sorted(np.concatenate([held for _, held in folds])) == list(range(90))
    assert not any(set(groups[fit]) & set(groups[held]) for fit, held in folds)
