"""kernel="auto", probabilities and audit, on data whose wrong labels are known."""

import pickle

import numpy as np
import pandas as pd
import pytest
from samples import blobs
from scipy.sparse import csr_array
from scipy.special import expit
from sklearn.datasets import make_blobs, make_circles
from sklearn.metrics import average_precision_score, recall_score
from sklearn.metrics.pairwise import pairwise_kernels
from sklearn.model_selection import GroupKFold

from rampsvm import ConvexSVC, InputError, RampSVC, RampSVCCV, audit
from rampsvm.learn.fit import cleaning
from rampsvm.learn.judge import evidence


def rings(n, seed=0, wrong=0):
    X, y = make_circles(n, noise=0.1, factor=0.4, random_state=seed)
    y[:wrong] = 1 - y[:wrong]
    return X, y


def auto(**options):
    return RampSVCCV(kernel="auto", **options)


@pytest.mark.parametrize("form", [np.asarray, csr_array])
def test_auto_finds_a_curved_boundary_through_wrong_labels(form):
    X, y = rings(200, wrong=30)
    model = pickle.loads(pickle.dumps(auto().fit(form(X), y)))
    assert (
        model.kernel_ != "linear" and model.score(form(rings(500, 1)[0]), rings(500, 1)[1]) > 0.97
    )
    assert len(set(model.outliers_) ^ set(range(30))) <= 4


def test_autos_objective_is_the_ramp_loss_of_the_problem_that_it_names():
    X, y = rings(120, wrong=15)
    model = auto().fit(X, y)
    vectors, beta = (X * model.feature_weights_)[model.support_], model.dual_coef_[0]
    gram = pairwise_kernels(vectors, metric=model.kernel_, gamma=model.gamma_)
    solved = model.decision_function(X) - model.intercept_ + model.result_.b
    losses = np.clip(1 - (2 * y - 1) * solved, 0, 2)
    objective = beta @ gram @ beta / 2 + model.C_ * model.sample_weight_ @ losses
    assert model.result_.bound <= model.result_.objective == pytest.approx(objective)


def test_of_many_rows_a_sample_is_fitted(monkeypatch):
    monkeypatch.setattr(evidence, "EXACT_ROWS", 150)
    monkeypatch.setattr(cleaning, "_MOST_ROWS", 150)
    model = auto().fit(*rings(600, wrong=90))
    assert model.result_.n < 350 and model.score(*rings(500, 1)) > 0.97


def test_many_classes_give_one_model_on_any_number_of_jobs():
    X, y = make_blobs(180, 3, centers=6, random_state=1)
    given = np.where(np.arange(180) < 25, (y + 1) % 6, y)
    one, two = (auto(n_jobs=jobs).fit(X, given) for jobs in (1, 2))
    assert one.score(X, y) > 0.95
    assert two.decision_function(X) == pytest.approx(one.decision_function(X))


def test_a_rare_class_is_neither_given_up_nor_accused():
    X, y = make_blobs([270, 30], centers=[[0, 0], [2.5, 2.5]], random_state=0)
    assert recall_score(y, auto().fit(X, y).predict(X)) > 0.75
    assert audit(X, y)["given"].sum() <= 3


@pytest.mark.parametrize("X, y", [([[0], [1]], [0, 1]), ([[1, 1]] * 6, [0, 1, 2] * 2)])
def test_tiny_and_constant_data_still_give_a_model(X, y):
    model = auto(probability=True).fit(X, y)
    assert model.predict_proba(X).sum(axis=1) == pytest.approx(1)
    assert len(audit(X, y, all_rows=True)) == len(y)


def test_copies_are_held_out_together_as_a_group_is():
    X, y = (np.repeat(part, 4, axis=0) for part in rings(80, wrong=8))
    groups = np.arange(320) // 4
    for given in (None, groups):
        assert len(set(audit(X, y, groups=given)["row"]) & set(range(32))) >= 28
    assert auto(cv=GroupKFold(3)).fit(X, y, groups=groups).score(*rings(500, 1)) > 0.93


def test_scoring_is_scikit_learns():
    X, y = blobs(60, distance=9)
    assert RampSVCCV([1, 10], scoring="roc_auc").fit(X, y).scores_.tolist() == [[1, 1]]
    with pytest.raises(InputError, match="none of scikit-learn's"):
        auto(scoring="best").fit(X, y)
    with pytest.raises(InputError, match="only RampSVCCV"):
        RampSVC(kernel="auto").fit(X, y)


@pytest.mark.parametrize("kind", [RampSVC, ConvexSVC])
@pytest.mark.parametrize("wrong", [0, 150])
def test_probabilities_are_of_the_true_class(kind, wrong):
    """For two normal classes, those are known."""
    X, y = blobs(1000, 1, distance=3, flips=wrong)
    found = kind(probability=True).fit(X, y).predict_proba(X)[:, 1]
    assert np.abs(found - expit(3 * X[:, 0])).mean() < 0.04
    assert not hasattr(kind(), "predict_proba")


def test_audit_ranks_every_row_and_suggests_the_right_label():
    X, y = make_blobs(240, 3, centers=4, random_state=1)
    given = np.where(np.arange(240) < 30, (y + 1 + np.arange(240) % 3) % 4, y)
    ranked = audit(X, given, all_rows=True, trusted=[0])
    assert sorted(ranked["row"]) == list(range(240)) and ranked["score"].is_monotonic_decreasing
    assert average_precision_score(ranked["row"].between(1, 29), ranked["score"]) > 0.97
    suspects = ranked[ranked["suspect"]]
    assert 0 not in suspects["row"].tolist()
    assert (suspects["predicted"] == y[suspects["row"]]).mean() > 0.95
    assert audit(X, given, trusted=[0])["row"].tolist() == suspects["row"].tolist()


def test_audit_leaves_out_blank_labels_and_keeps_the_callers_rows():
    X, y = blobs(60, distance=8)
    labels = np.where(y > 0, "yes", "no").astype(object)
    labels[[0, 1, 8]] = None, "", "yes"
    with pytest.warns(UserWarning, match="left out 2 rows"):
        found = audit(pd.DataFrame(X, index=np.arange(60) + 100), labels)
    assert (found["row"].tolist(), found.index.tolist()) == ([8], [108])
