import pickle

import numpy as np
import pandas as pd
import pytest
from oracle import enumerated_optimum, hinge_optimum
from samples import A, B, blobs, hard
from scipy.sparse import csr_array
from sklearn.calibration import CalibratedClassifierCV
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.model_selection import GridSearchCV, cross_val_score, cross_validate
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC
from sklearn.utils.estimator_checks import parametrize_with_checks

from rampsvm import (
    ConvexSVC,
    ConvexSVR,
    InputError,
    Problem,
    RampSVC,
    RampSVCCV,
    RampSVR,
    audit,
    solve,
)
from rampsvm.data.generate import generate

pytestmark = pytest.mark.filterwarnings("ignore:the model")


@parametrize_with_checks(
    [
        RampSVC(effort=0.05),
        RampSVCCV([0.3, 3], cv=2, effort=0.05),
        ConvexSVC(),
        ConvexSVR(),
        RampSVR(effort=0.05),
    ],
)
def test_scikit_learns_checks(estimator, check):
    check(estimator)


@pytest.mark.parametrize("order", [1, -1])
@pytest.mark.parametrize("labels", [(-1, 1), (0, 1), (2, 7), ("a", "b"), (False, True)])
def test_a_positive_decision_means_the_second_class(labels, order):
    model = RampSVC().fit(A[0][::order], np.repeat(labels, 2)[::order])
    assert model.decision_function([[1]]) == pytest.approx([1])
    assert model.predict([[1]])[0] == model.classes_[1] == labels[1]


@pytest.mark.parametrize("kernel", ["linear", "rbf"])
def test_gaps_in_the_labels(kernel):
    X, y = np.array([[0], [1], [5], [6], [10], [11]]), [3, 3, 10, 10, 42, 42]
    model = RampSVC(C=100, kernel=kernel).fit(X, y)
    assert model.predict(X).tolist() == y and len(model.result_) == 3


@pytest.mark.parametrize("kernel", ["linear", "rbf", "poly"])
def test_several_classes_match_svc(kernel):
    rng = np.random.default_rng(0)
    y = rng.integers(4, size=150)
    X = rng.standard_normal((150, 3)) + 2 * np.eye(4, 3)[y]
    ours = ConvexSVC(kernel=kernel, class_weight="balanced", gap=1e-9).fit(X, y)
    theirs = SVC(kernel=kernel, class_weight="balanced", tol=1e-9, break_ties=True).fit(X, y)
    assert np.mean(ours.predict(X) == theirs.predict(X)) > 0.99


def test_outliers_are_the_callers_rows_in_any_pair():
    X = np.array([[-1.0], [0], [1], [5], [6], [7], [11], [12], [13], [40], [-30]])
    model = RampSVC(C=3).fit(X, list("aaabbbcccac"))
    assert model.outliers_.tolist() == [9, 10]


def test_a_fit_is_repeatable_and_says_whether_it_is_proved():
    X, y = hard(300, 10)
    first, second = (RampSVC(C=10).fit(X, y) for _ in range(2))
    assert first.result_.status == "heuristic" and "no proof" in first.result_.message
    assert (first.coef_ == second.coef_).all() and first.result_.nodes == second.result_.nodes
    assert RampSVC().fit(*blobs(200)).result_.status == "optimal"


@pytest.mark.parametrize("seed", range(6))
@pytest.mark.parametrize("loss", ["ramp", "step"])
def test_trusted_rows_pay_the_uncapped_hinge(loss, seed):
    X, y = hard(8, 2, seed)
    X[0] *= 10
    expected = enumerated_optimum(X, y, np.full(8, 4.0), loss, trusted=[0, 1, 2])
    for search in ("box", "sample"):
        result = solve(Problem(X, y, loss=loss, C=4, trusted=[0, 1, 2]), search=search)
        assert result.status == "optimal" and result.objective == pytest.approx(expected, rel=1e-4)
        assert result.bound <= expected * (1 + 1e-6) and not set(result.outliers) & {0, 1, 2}


@pytest.mark.parametrize("loss", ["ramp", "step"])
def test_trusting_every_row_gives_the_hinge_svm(loss):
    X, y = blobs(40, flips=6)
    model = RampSVC(loss=loss).fit(X, y, trusted=np.ones(40, bool))
    assert model.result_.objective == pytest.approx(hinge_optimum(X, y, np.ones(40)), rel=1e-4)
    assert model.outliers_.size == 0


def test_the_wider_ecosystem():
    X, y = blobs(90, 3, distance=5, flips=5)
    frame = pd.DataFrame(X, columns=list("uvw"))
    search = GridSearchCV(
        make_pipeline(StandardScaler(), RampSVC(effort=0)), {"rampsvc__C": [0.1, 1]}
    )
    assert pickle.loads(pickle.dumps(search.fit(frame, y))).score(frame, y) > 0.9
    assert CalibratedClassifierCV(RampSVC(effort=0), cv=3).fit(X, y).predict_proba(X).shape == (
        90,
        2,
    )
    model = RampSVC().fit(frame, y)
    with pytest.raises(ValueError, match="feature names"):
        model.predict(frame[list("wvu")])
    assert RampSVC().fit(csr_array(X), y).coef_ == pytest.approx(model.coef_)


def test_a_precomputed_kernel():
    X, y = blobs(40, distance=5, flips=2)
    K = rbf_kernel(X, gamma=0.5)
    model = RampSVC(kernel="precomputed").fit(K[:30, :30], y[:30])
    direct = RampSVC(kernel="rbf", gamma=0.5).fit(X[:30], y[:30])
    assert model.decision_function(K[30:, :30]) == pytest.approx(
        direct.decision_function(X[30:]), abs=1e-5
    )
    assert cross_val_score(ConvexSVC(kernel="precomputed"), K, y).mean() > 0.85
    with pytest.raises(InputError, match=r"shape \(test rows, 30\)"):
        model.predict(K[30:, 30:])


def test_a_useless_model_warns_with_a_remedy():
    with pytest.warns(UserWarning, match="constant.*larger C"):
        RampSVC(C=0.1).fit(*B)
    with pytest.raises(InputError, match="no model meets"):
        ConvexSVC(loss="hard-margin").fit(*B)


def test_cross_validation_beats_the_hinge_on_clustered_outliers():
    train, test = generate(200, 5, "cluster"), generate(5000, 5, "clean", seed=1)
    assert RampSVCCV().fit(*train).score(*test) > 0.8 > 0.65 > ConvexSVC().fit(*train).score(*test)


def test_cross_validation_finds_the_gamma_that_a_checkerboard_needs():
    X = np.random.default_rng(0).uniform(0, 3, (200, 2))
    y = np.floor(X).sum(axis=1) % 2
    y[:20] = 1 - y[:20]
    model = RampSVCCV([1, 10], gammas=[0.01, 3, 3000], kernel="rbf", effort=0).fit(X, y)
    assert model.gamma_ == 3 and model.scores_.shape == (3, 2)


def test_audit_finds_the_flipped_rows_of_a_frame():
    X, y = blobs(80, 2, distance=8, flips=4)
    frame = pd.DataFrame(X, columns=["u", "v"], index=np.arange(80) + 100).assign(
        kind=["p", "q", "r", None] * 20
    )
    frame.loc[110, "u"] = np.nan
    suspects = audit(frame, y)
    assert (
        sorted(suspects.index) == [100, 101, 102, 103] and suspects["score"].is_monotonic_decreasing
    )
    assert (suspects["given"] == -suspects["predicted"]).all()
    assert sorted(audit(csr_array(X), y, C=1, trusted=[0], threshold=0)["row"]) == [1, 2, 3]


@pytest.mark.parametrize(
    "index", [np.arange(80)[::-1], np.arange(80) + 2, [f"r{k}" for k in range(80)]]
)
def test_trusted_rows_can_be_named_by_the_frames_index(index):
    X, y = blobs(80, 2, distance=8, flips=4)
    frame = pd.DataFrame(X, index=index).assign(name=[f"p{k}" for k in range(80)])
    suspects = audit(frame, y, C=1, threshold=0)
    assert sorted(suspects["row"]) == [0, 1, 2, 3]
    for trusted in (suspects.index[:2], suspects["row"][:2]):
        left = audit(frame, y, C=1, threshold=0, trusted=trusted)
        assert set(left["row"]) == set(suspects["row"][2:])
    with pytest.raises(InputError, match="boolean mask"):
        RampSVC().fit(frame[[0, 1]], y, trusted=[0, 1])
    model = RampSVC().fit(frame[[0, 1]], y, trusted=np.arange(80) < 2)
    assert model.outliers_.tolist() == [2, 3]
    with pytest.raises(InputError, match="index lacks"):
        audit(frame, y, C=1, trusted=pd.Index([-5]))


def test_numbers_that_could_be_rows_or_labels_draw_a_warning():
    frame = pd.DataFrame(B[0], index=[4, 3, 2, 1, 0])
    with pytest.warns(UserWarning, match="read as row numbers"):
        assert Problem(frame, B[1], trusted=[4]).trusted.tolist() == [0, 0, 0, 0, 1]


def test_classes_are_in_numpys_order():
    X, y = blobs(60, distance=5)
    labels = np.where(y > 0, "9", "10")
    assert RampSVC(effort=0).fit(X, labels).classes_.tolist() == ["10", "9"]
    assert cross_val_score(RampSVC(effort=0), X, labels, scoring="roc_auc").min() > 0.9


def test_scoring_takes_text_labels_and_sample_weights():
    X, y = blobs(60, distance=9, flips=6)
    labels, weights = np.where(y > 0, "yes", "no"), np.where(np.arange(60) < 6, 0.1, 1)
    model = RampSVCCV([1], scoring="f1", effort=0)
    assert model.fit(X, labels).scores_ == pytest.approx(0.9)
    assert model.fit(X, labels, weights).scores_ == pytest.approx(54 / 54.6)
    with pytest.raises(InputError, match="'f1' cannot score"):
        model.fit(X, np.arange(60) % 3)


def test_cv_takes_numpy_integers_and_masks():
    X, y = blobs(60, flips=5)
    first = np.arange(60) < 30
    choices = np.int64(3), 3, [(first, ~first)], [(range(30), range(30, 60))]
    scores = [RampSVCCV([1, 9], cv=cv, effort=0).fit(X, y).scores_.tolist() for cv in choices]
    assert scores[0] == scores[1] != scores[2] == scores[3]


def test_trusted_rows_under_cross_validation_must_be_a_mask():
    X, y = blobs(60, distance=9, flips=1)
    options = {"cv": [(np.arange(50)[::-1], np.arange(50, 60))], "error_score": "raise"}
    with pytest.raises(InputError, match="boolean mask"):
        cross_validate(RampSVC(), X, y, params={"trusted": [0]}, **options)
    mask = {"trusted": np.arange(60) == 0}
    found = cross_validate(RampSVC(), X, y, params=mask, return_estimator=True, **options)
    assert found["estimator"][0].outliers_.size == 0
