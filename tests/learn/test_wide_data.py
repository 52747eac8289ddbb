"""Text, many classes, pixels, large tables and regression; and the user's own judges."""

import json
import pickle
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from samples import blobs
from sklearn.datasets import make_blobs
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.linear_model import HuberRegressor, LogisticRegression
from sklearn.model_selection import cross_val_predict
from sklearn.pipeline import make_pipeline
from sklearn.svm import LinearSVC

from rampsvm import InputError, RampSVCCV, audit, load_model
from rampsvm.core.records import plain
from rampsvm.learn.packing import pack, unpack

WRONG = set(range(20))


def sentences(n=200):
    rng, y = np.random.default_rng(0), np.arange(n) % 2
    filler = [
        "the",
        "a",
        "parcel",
        "box",
        "order",
        "today",
        "again",
        "please",
        "thanks",
        "my",
        "your",
        "came",
    ]
    topics = [["late", "slow", "delayed"], ["broken", "cracked", "torn"]]
    texts = [" ".join([*rng.choice(filler, 6), *rng.choice(topics[k], 2)]) for k in y]
    return texts, np.where(y ^ (np.arange(n) < 20), "damage", "delay")


def found(suspects):
    return len(WRONG & set(suspects["row"])) - len(set(suspects["row"]) - WRONG)


def test_a_column_of_sentences_is_text():
    texts, y = sentences()
    table = pd.DataFrame({"note": texts, "hour": np.arange(200) % 23})
    assert found(audit(table, y)) >= 16
    model = RampSVCCV(kernel="auto").fit(table, y)
    assert "note: late" in model.feature_names_ and model.predict_proba(table).shape == (200, 2)
    assert len(WRONG & set(model.set_aside_)) >= 18 and {*model.set_aside_} <= {*model.outliers_}
    short = pd.DataFrame({"note": [text[-14:] for text in texts]})
    assert found(audit(short, y, text=["note"])) >= 12


@pytest.mark.parametrize("classifier", [LogisticRegression(), LinearSVC()], ids=str)
def test_a_users_pipeline_gets_the_data_as_it_was_given(classifier):
    texts, y = sentences()
    assert found(audit(texts, y, model=make_pipeline(CountVectorizer(), classifier))) >= 16


def test_a_users_regressor_judges_values():
    X, _ = blobs(200)
    y = X[:, 0] + 0.1 * X[:, 1] ** 2 + 20 * (np.arange(200) < 20)
    assert set(audit(X, y, model=HuberRegressor())["row"][:20]) == WRONG


def test_probabilities_judge_in_any_order_of_named_columns_and_from_a_file(run):
    X, y = blobs(200, distance=6, flips=20)
    P = cross_val_predict(LogisticRegression(), X, y, method="predict_proba")
    suspects = audit(None, y, probabilities=P)
    assert found(suspects) >= 17
    named = pd.DataFrame({"1": P[:, 1], "-1": P[:, 0]})
    assert audit(X, y, probabilities=named).equals(suspects)
    pd.DataFrame(X).assign(label=y).to_csv("d.csv", index=False)
    named.to_csv("named.csv")
    np.savetxt("bare.csv", P, delimiter=",")
    for name in ("named.csv", "bare.csv"):
        run("audit", "d.csv", "--probabilities", name, "-o", "list.csv")
        assert (pd.read_csv("list.csv")["line"] - 2).tolist() == suspects["row"].tolist()
    for bad, cause in [(P[1:], "shape"), (P * np.nan, "NaN"), (P / 2, "sum to 1")]:
        with pytest.raises(InputError, match=cause):
            audit(None, y, probabilities=bad)


def test_a_trusted_class_is_found_though_most_of_it_hides():
    X, truth = blobs(240, distance=5)
    y = np.where(np.arange(240) % 10 < 7, -1, truth)
    listed = audit(X, y, trusted_classes=[1])["row"]
    assert (y != truth)[listed].sum() >= 0.8 * (y != truth).sum()


def test_many_classes_have_a_function_each_which_a_file_and_a_pickle_keep(run):
    X, y = make_blobs(600, 8, centers=30, random_state=0)
    given = np.where(np.arange(600) < 60, (y + 1) % 30, y)
    table = pd.DataFrame(X).add_prefix("x")
    table.assign(label=[f"c{k:02}" for k in given]).to_csv("d.csv", index=False)
    assert (
        "one function for each class" in run("fit", "d.csv", "--no-report", "-o", "m.json").stderr
    )
    model = load_model("m.json")
    assert len(model.about["statuses"]) == 30
    assert np.mean(model.predict_proba(table).argmax(axis=1) == y) > 0.97
    as_text = model.decision_function(table.astype(str))  # which is read column by column
    assert pickle.loads(pickle.dumps(model)).decision_function(table) == pytest.approx(as_text)


@pytest.mark.parametrize("share", [0.1, 1])
def test_a_packed_matrix_comes_back(share):
    rng = np.random.default_rng(0)
    matrix = (1e6 + rng.normal(size=(700, 300))) * (rng.random((700, 300)) <= share)
    for may_round, error in ((False, 0), (True, 1e-6)):
        text = json.dumps(plain(pack(matrix, may_round)))
        assert np.abs(unpack(json.loads(text), 300) - matrix).max() <= error
        assert len(text) < 18 * np.count_nonzero(matrix)


def test_pixels_keep_their_proportions(run):
    rng = np.random.default_rng(0)
    pixels = rng.integers(256, size=(60, 120)) * (rng.random((60, 120)) < np.linspace(0.05, 1, 120))
    pd.DataFrame(pixels).add_prefix("p").assign(label=np.arange(60) % 2).to_csv("d.csv")
    run("fit", "d.csv", "-C", 1, "--no-report", "-o", "m.json")
    assert len({each["scale"] for each in json.loads(Path("m.json").read_text())["features"]}) == 1


def test_a_large_table_is_judged_by_boosting():
    X, _ = blobs(3200, 3)
    table = pd.DataFrame(X).assign(shop=np.resize(list("abc"), 3200))
    y = (X[:, 0] * X[:, 1] > 0) ^ (np.arange(3200) % 11 == 0)  # unrelated to blob and shop
    rows = audit(table, y)["row"]
    assert np.mean(rows % 11 == 0) > 0.85 and len(rows) > 260


def test_a_regression_keeps_its_largest_honest_targets(run):
    rng = np.random.default_rng(0)
    x = rng.uniform(0, 10, 200)
    price = 10 * np.exp(x / 2.5) * (1 + 0.03 * rng.normal(size=200))
    table = pd.DataFrame({"x": x, "price": price * np.where(np.arange(200) < 20, 3, 1)})
    assert found(audit(table[["x"]], table["price"], loss="ramp-regression")) >= 15
    table.to_csv("d.csv", index=False)
    run("fit", "d.csv", "--loss", "ramp-regression", "--no-report", "-o", "m.json")
    top = np.argsort(price)[-20:]
    assert np.abs(load_model("m.json").predict(table)[top] / price[top] - 1).mean() < 0.06
