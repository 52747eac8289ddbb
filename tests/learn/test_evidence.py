"""The parts of held-out evidence, each against a plain computation."""

import numpy as np
import pytest
from samples import blobs
from scipy.optimize import approx_fprime
from scipy.special import softmax
from sklearn.kernel_ridge import KernelRidge
from sklearn.metrics.pairwise import rbf_kernel

from rampsvm.core.kernels import Kernel
from rampsvm.learn.auto.candidates import LowRank
from rampsvm.learn.auto.islands import find_islands
from rampsvm.learn.auto.ridge import Ridge
from rampsvm.learn.held_out import make_folds
from rampsvm.learn.noise import _Likelihood, fit_noise
from rampsvm.learn.training import Task

OPTIONS = {"loss": "ramp", "kernel": "linear"}


@pytest.mark.parametrize("groups", [None, np.arange(30) // 2, np.arange(30) ** 2 % 7])
@pytest.mark.parametrize("form", ["gram", "features"])
def test_held_out_outputs_are_those_of_refitting(form, groups):
    rng = np.random.default_rng(0)
    X, targets, weights = rng.normal(size=(30, 3)), rng.normal(size=(30, 2)), rng.uniform(1, 3, 30)
    gram = rbf_kernel(X) if form == "gram" else X @ X.T
    if form == "gram":
        ridge = Ridge.of_gram(gram, weights, groups)
    else:
        ridge = Ridge.of_features(np.column_stack([X, np.ones(30)]), weights, groups)
    (found,) = ridge.held_out(targets, np.array([0.3]))
    of_row = np.arange(30) if groups is None else groups
    for out in (of_row == group for group in set(of_row)):
        peer = KernelRidge(0.3, kernel="precomputed")
        peer.fit(gram[np.ix_(~out, ~out)] + 1, targets[~out], weights[~out])
        assert found[out] == pytest.approx(peer.predict(gram[np.ix_(out, ~out)] + 1), abs=1e-7)


def test_low_rank_features_give_the_kernel_at_their_landmarks():
    X = blobs(50, 3)[0]
    features = LowRank.on(Kernel("rbf", 0.4), X[:20]).features(X)
    assert features @ features[:20].T == pytest.approx(rbf_kernel(X, X[:20], gamma=0.4), abs=1e-8)


def test_the_noise_models_gradient_is_its_slope():
    rng = np.random.default_rng(0)
    fit = _Likelihood(rng.normal(size=(2, 40, 3)), np.arange(40) % 3, rng.uniform(1, 2, 40), 2.0)
    point = rng.uniform(0.2, 1, 2 + 1 + 3 + 9)
    assert fit(point)[1] == pytest.approx(approx_fprime(point, lambda p: fit(p)[0]), abs=1e-4)


def test_noise_that_runs_one_way_is_recovered():
    rng = np.random.default_rng(0)
    scores = rng.normal(size=(4000, 1)) * [-1, 1]
    true = (rng.random(4000) < softmax(4 * scores, axis=1)[:, 1]).astype(int)
    given = np.where(rng.random(4000) < 0.3, 1, true)
    flips = fit_noise([scores], given, np.ones(4000)).flips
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
