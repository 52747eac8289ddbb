"""Overlap, rare classes, copies, scales, ids and frames, on data whose truth is known."""

import io
import re
from pathlib import Path

import numpy as np
import pandas as pd
import polars
import pyarrow
import pytest
from samples import blobs
from scipy.special import expit
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score

from rampsvm import ConvexSVC, InputError, RampSVC, RampSVCCV, RampSVR, audit, load_model
from rampsvm.learn.scaling import is_constant

pytestmark = pytest.mark.filterwarnings("ignore:the model")


def auto(**options):
    return RampSVCCV(kernel="auto", probability=True, effort=0, **options)


def overlapping(n, seed=0, offset=-3.0):
    """Labels drawn from a logistic model, so that none is wrong. Also each row's probability."""
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(n, 4))
    chance = expit(1.2 * X[:, 0] - 0.8 * X[:, 1] + offset)
    return X, 1 * (rng.random(n) < chance), chance


def table(n=150, **more):
    X, y = blobs(n, distance=5, flips=6)
    labels = np.where(y > 0, "yes", "no")
    return pd.DataFrame({**more, "u": X[:, 0], "v": X[:, 1], "label": labels})


def fit(run, frame, *words):
    frame.to_csv("t.csv", index=False)
    outcome = run("fit", "t.csv", "-o", "m", "--effort", 0, *words)
    assert outcome.exit_code == 0, outcome.stderr
    return outcome.stderr


@pytest.mark.parametrize("seed", range(2))
def test_overlap_is_not_taken_for_noise(seed):
    X, y, _ = overlapping(800, seed)
    new, _, chance = overlapping(2000, 9)
    assert len(audit(X, y)) < 0.05 * len(y)
    model = auto().fit(X, y)
    assert np.abs(model.predict_proba(new)[:, 1] - chance).mean() < 0.04
    assert (model.sample_weight_[y == 1] > 0).mean() > 0.7


@pytest.mark.parametrize("model", [auto(), RampSVC(probability=True, effort=0)])
def test_coin_flips_give_even_odds(model):
    rng = np.random.default_rng(0)
    model.fit(rng.normal(size=(200, 10)), rng.integers(2, size=200))
    assert -np.log(model.predict_proba(rng.normal(size=(1000, 10)))).mean() < 0.73


@pytest.mark.parametrize("options", [{}, {"kernel": "auto"}, {"kernel": "auto", "loss": "step"}])
@pytest.mark.grid(3)
def test_a_rare_class_is_ranked(options):
    (X, y, _), (new, truth, chance) = overlapping(500), overlapping(3000, 9)
    found = RampSVCCV(effort=0, **options).fit(X, y).decision_function(new)
    assert roc_auc_score(truth, found) > roc_auc_score(truth, chance) - 0.08


@pytest.mark.parametrize("classes", [2, 4])
@pytest.mark.parametrize("model", [auto(), ConvexSVC(probability=True)])
@pytest.mark.grid(3)
def test_the_prediction_is_the_likeliest_class_and_weights_raise_it(model, classes):
    rng = np.random.default_rng(0)
    y = np.minimum(rng.integers(classes + 2, size=200), classes - 1)
    X, new = rng.normal(size=(200, 2)) + y[:, None], 2 * rng.normal(size=(300, 2))
    plain = model.fit(X, y).predict_proba(new)
    assert (model.predict(new) == plain.argmax(axis=1)).all()
    by_rows = model.fit(X, y, sample_weight=np.where(y == 0, 5, 1)).predict_proba(new)
    by_class = model.set_params(class_weight={0: 5}).fit(X, y).predict_proba(new)
    model.set_params(class_weight=None)
    for weighted in (by_rows, by_class):
        if model.kernel == "auto":  # otherwise the weights also turn the SVM
            assert (weighted[:, 0] >= plain[:, 0] - 1e-9).all()
        assert weighted[:, 0].mean() > plain[:, 0].mean() + 0.05


def test_probabilities_leave_a_fixed_bias_alone():
    assert RampSVC(bias="none", probability=True).fit(*blobs(60)).intercept_ == [0]


def test_a_trusted_class_is_never_listed_and_finds_the_rows_hidden_in_the_other(run):
    X, truth, _ = overlapping(600, offset=-0.5)
    is_hidden = (truth == 1) & (np.arange(600) % 3 == 0)
    given = np.where(truth * ~is_hidden, "fraud", "fine")
    found = audit(X, given, trusted_classes=["fraud"])
    assert set(found["given"]) == {"fine"}
    assert is_hidden[found["row"]].sum() > 2 * is_hidden[audit(X, given)["row"]].sum() > 0
    pd.DataFrame(X).add_prefix("x").assign(label=given).to_csv("t.csv", index=False)
    listed = run("audit", "t.csv", "--trust-class", "Fraud", "-o", "-").stdout
    assert pd.read_csv(io.StringIO(listed))["line"].tolist() == (found["row"] + 2).tolist()
    with pytest.raises(InputError, match="names 'theft'"):
        auto().fit(X, given, trusted_classes="theft")


@pytest.mark.parametrize("jitter", [0, 0.01])
@pytest.mark.grid(2)
def test_reported_scores_hold_on_new_rows_though_every_row_stands_twice(run, jitter):
    (X, y, _), (new, truth, _) = overlapping(400, offset=0), overlapping(3000, 9, offset=0)
    twin = X + jitter * np.random.default_rng(1).normal(size=X.shape)
    said = fit(run, pd.DataFrame(np.r_[X, twin]).add_prefix("x").assign(label=np.r_[y, y]))
    reported = float(re.search(r"this model \(ramp loss\) +([\d.]+)%", said)[1])
    assert "copies" in said and "bound" not in said
    assert reported == pytest.approx(100 * np.mean(load_model("m").predict(new) == truth), abs=5)


@pytest.mark.parametrize("groups", [np.zeros(60), np.arange(60) % 2])
def test_too_few_groups_are_an_error(groups):
    for function in (audit, auto().fit, RampSVCCV().fit):
        with pytest.raises(InputError, match="group"):
            function(*blobs(60), groups=groups)


def test_a_model_does_not_vouch_for_its_training_rows(run):
    fit(run, table(), "--kernel", "rbf", "--gamma", 30, "-C", 100, "--no-report")
    outcome = run("audit", "t.csv", "--model", "m", "-o", "-")
    assert set(range(2, 8)) <= set(pd.read_csv(io.StringIO(outcome.stdout))["line"])
    assert "was trained on these rows" in outcome.stderr
    with pytest.warns(UserWarning, match="trained on some of these rows"):
        audit(table()[:30], table()["label"][:30], model=load_model("m"))


def test_every_kind_of_table_is_prepared_as_the_command_does(run):
    days = pd.date_range("2024-01-01", periods=150)
    frame = table(serial=np.arange(150) + 1, town=["Ash", None, "Oak"] * 50, day=days)
    frame.loc[20, "u"] = np.nan
    fit(run, frame, "--no-report")
    labels, saved = frame.pop("label"), load_model("m")
    expected, suspects = saved.predict_proba(frame), audit(frame, labels)["row"].tolist()
    for convert in (pd.DataFrame, polars.from_pandas, pyarrow.Table.from_pandas):
        model, backwards = auto().fit(convert(frame), labels), convert(frame[frame.columns[::-1]])
        assert model.predict_proba(backwards) == pytest.approx(expected, abs=1e-3)
        assert saved.predict_proba(backwards) == pytest.approx(expected)
        assert audit(convert(frame), labels)["row"].tolist() == suspects
    assert "serial" not in model.feature_names_ and "day: Monday" in model.feature_names_


def test_a_linear_model_of_a_table_is_in_the_tables_units_and_rows():
    frame = table().assign(u=lambda rows: 1000 * rows["u"] + 5e4)
    labels = frame.pop("label").mask(np.arange(150) == 0)
    model = RampSVCCV([1]).fit(frame, labels)
    by_hand = frame.to_numpy() @ model.coef_[0] + model.intercept_
    assert model.decision_function(frame) == pytest.approx(by_hand)
    assert {1, 2, 3} <= set(model.outliers_) and model.sample_weight_[0] == 0


def test_a_weekday_and_a_month_can_decide_the_class():
    days = pd.date_range("2023-01-01", periods=500)
    frame, y = pd.DataFrame({"day": days}), (days.day_of_week == 6) | (days.month == 2)
    assert RampSVCCV([10], effort=0).fit(frame[:400], y[:400]).score(frame[400:], y[400:]) == 1


def test_counters_and_rare_codes_are_ids_unless_the_user_says_otherwise(run):
    tickets = [f"PC {k // 2}" if k % 3 == 0 else str(9000 + k // 2) for k in range(300)]
    shops = ["main" if k % 4 == 0 else f"s{k // 2}" for k in range(300)]
    frame = table(300, number=5001 + np.arange(300), ticket=tickets, shop=shops)
    said = fit(run, frame, "-C", 1)
    assert "dropped id column 'number', 'ticket'" in said and "as 1 features: 'shop'" in said
    assert "--group" not in said
    assert "dropped id column 'ticket'" in fit(run, frame, "-C", 1, "--feature", "number")


@pytest.mark.parametrize("other", [0.1 + 0.2, float(np.float32(0.3))])
@pytest.mark.parametrize("words", [["-C", 1], []])
def test_a_column_that_is_constant_but_for_rounding_carries_nothing(run, other, words):
    frame = table(rate=np.where(np.arange(150) % 2, 0.3, other))
    fit(run, frame, "--no-report", *words)
    model = load_model("m")
    assert (model.decision_function(frame.assign(rate=9)) == model.decision_function(frame)).all()
    assert not is_constant(1.7e9 + np.arange(3.0)) and not is_constant(np.array([1.6e-19, 3.2e-19]))


def test_a_row_without_a_label_has_no_say_in_a_columns_type(run):
    fit(run, table(), "-C", 1)
    clean = load_model("m").decision_function(table())
    header, *rows = Path("t.csv").read_text().splitlines()
    Path("t.csv").write_text("\n".join([header, "$,mm,", *rows]))
    assert run("fit", "t.csv", "-o", "m", "-C", 1, "--effort", 0).exit_code == 0
    assert load_model("m").decision_function(table()) == pytest.approx(clean)


@pytest.mark.parametrize("names", [("low", "medium", "high"), ("c", "a", "b")])
def test_a_sign_does_not_follow_the_alphabet(names):
    grade = np.arange(60) % 3
    dose, labels = (4 * grade + np.random.default_rng(0).random(60))[:, None], np.take(names, grade)
    model = RampSVC(sign={0: "+"}).fit(dose, labels)
    assert model.score(dose, labels) == 1 and tuple(model.class_order_) == names
    assert RampSVC(sign={0: "+"}).fit(dose, 2 - grade).coef_ == pytest.approx(0)


@pytest.mark.parametrize("zeros", [0, 0.7])
def test_a_regression_follows_its_targets_scale(zeros):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(150, 2))
    y = X[:, 0] + 0.1 * rng.normal(size=150)
    y = np.maximum(y - np.quantile(y, zeros), 0)
    small, large = (RampSVR(kernel="rbf", effort=0).fit(X, y * unit) for unit in (1e-4, 3e6))
    assert small.predict(X) / 1e-4 == pytest.approx(large.predict(X) / 3e6, abs=0.02)
    assert np.abs(large.predict(X) / 3e6 - y).mean() < np.abs(y - np.median(y)).mean() / 2


@pytest.mark.parametrize("loss", ["ramp-regression", "epsilon-insensitive", "huber"])
def test_fit_learns_tiny_targets_through_wrong_values(run, loss):
    X = np.random.default_rng(0).uniform(-2, 2, (200, 2))
    truth = 1e-5 * (5 + (np.sin(2 * X[:, 0]) if loss == "ramp-regression" else X[:, 0]))
    given = truth * np.where(np.arange(200) < 20, 10, 1)
    said = fit(run, pd.DataFrame(X, columns=["u", "v"]).assign(target=given), "--loss", loss)
    assert np.abs(load_model("m").predict(X) - truth).mean() < 3e-6 and "median" in said


def test_the_calibration_of_a_linear_model_is_logistic_regressions():
    X, y, _ = overlapping(1500, offset=0)
    ours = ConvexSVC(probability=True).fit(X, y).predict_proba(X)
    assert np.abs(ours - LogisticRegression().fit(X, y).predict_proba(X)).mean() < 0.04
