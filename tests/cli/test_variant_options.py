"""Variants in the commands, plans, records and estimators."""

import io
import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from samples import blobs
from scipy.optimize import LinearConstraint
from sklearn.svm import SVR

from rampsvm import Problem, RampSVC, RampSVCCV, RampSVR, audit, solve

LIMITS = LinearConstraint([[100, -1, 0], [0, 30, 1]], [0.5, -np.inf], [np.inf, 4])


@pytest.fixture
def loans(run):
    X, y = blobs(40, 2, distance=3, flips=3)
    X = pd.DataFrame(X * [100, 1] + [500, 30], columns=["Debt", "age"])
    X.assign(label=y).to_csv("loans.csv", index=False)
    Path("limits.csv").write_text("age,debt,b,lower,upper\n-1,100,,0.5,\n30,,1,-inf,4\n")
    return X, y


def test_a_record_states_its_variant_and_is_verified_and_resumed(run, loans):
    words = ["solve", "loans.csv", "--constraints", "limits.csv", "--max-outliers", 2, "--out", "o"]
    (record,) = run(*words, "--json").records
    expected = solve(Problem(*loans, constraints=LIMITS, max_outliers=2)).objective
    assert (record["format"], record["objective"]) == (5, pytest.approx(expected, rel=1e-4))
    assert solve(Problem(*loans, **record["problem"])).objective == pytest.approx(expected)
    assert "0 faults" in run("verify", "o").stdout and run("report", "o").exit_code == 0
    assert "earlier run" in run(*words).stderr
    record["problem"]["constraints"]["lower"][0] = 1e3
    Path("o/results.jsonl").write_text(json.dumps(record) + "\n")
    assert run("verify", "o").exit_code == 1


def test_a_plan_crosses_variants(run, loans):
    Path("plan.toml").write_text(
        'instances = ["loans.csv"]\nconstraints = "limits.csv"\nsign = {age = "-"}\n'
        "max_features = [1, 2]\n"
    )
    assert run("bench", "plan.toml", "--out", "o", "--jobs", 2).exit_code == 0
    for record in map(json.loads, Path("o/results.jsonl").read_text().splitlines()):
        options = {"max_features": record["problem"]["max_features"], "sign": {"age": "-"}}
        expected = solve(Problem(*loans, constraints=LIMITS, **options)).objective
        assert record["objective"] == pytest.approx(expected, rel=1e-4)


def test_fit_takes_constraints_in_the_files_units(run, loans):
    Path("limits.csv").write_text("debt,age,b,lower,upper\n1,,,0.02,\n,30,1,-12,-12\n")
    assert run("fit", "loans.csv", "--constraints", "limits.csv", "-o", "m").exit_code == 0
    model = json.loads(Path("m").read_text())
    assert model["w"][0] >= 0.02 - 1e-9 and 30 * model["w"][1] + model["b"] == pytest.approx(-12)
    run("fit", "loans.csv", "--sign", "debt=-", "-C", 1, "-o", "m")
    assert json.loads(Path("m").read_text())["w"][0] == 0
    assert (
        "an input"
        in run("fit", "loans.csv", "--constraints", "limits.csv", "-o", "limits.csv").stderr
    )


@pytest.mark.parametrize(
    "text, cause",
    [
        ("age,debt\n1,1\n", "neither a column 'lower'"),
        ("age,lower\nmuch,1\n", "'much' is not a number"),
        ("height,lower\n1,1\n", "'height', which is not among the features: Debt, age"),
        ("age,Age,lower\n1,2,0\n", "two columns 'age'"),
    ],
)
def test_a_faulty_table_is_refused_by_its_cause(run, loans, text, cause):
    Path("limits.csv").write_text(text)
    outcome = run("solve", "loans.csv", "--constraints", "limits.csv")
    assert outcome.exit_code and cause in " ".join((outcome.stdout + outcome.stderr).split())


@pytest.mark.parametrize("kind", [RampSVC, RampSVCCV])
def test_estimators_take_variants_by_column_name(run, loans, kind):
    model = kind(sign={"age": "-"}, norm="l1", max_outliers=1).fit(*loans)
    assert model.coef_[0, 1] == 0 < model.coef_[0, 0] and len(model.outliers_) <= 1


@pytest.fixture
def prices(run):
    """The ten largest houses have far too low a price."""
    rng = np.random.default_rng(0)
    size = np.sort(rng.lognormal(4.5, 0.5, 60))[::-1]
    true = 3000 * size + rng.normal(0, 9000, 60)
    table = pd.DataFrame({"id": np.arange(60), "size": size, "price": true.round()})
    table.loc[:9, "price"] /= 10
    table.to_csv("houses.csv", index=False)
    return table, true


def test_audit_finds_wrong_values_and_fit_takes_them_back(run, prices):
    table, true = prices
    listed = pd.read_csv(
        io.StringIO(run("audit", "houses.csv", "--loss", "ramp-regression", "-o", "-").stdout)
    )
    assert listed["id"].tolist() == list(range(10))
    assert listed["predicted"].tolist() == pytest.approx(true[:10], rel=0.1)
    assert audit(table[["size"]], table["price"], loss="ramp-regression")["row"].tolist() == [
        *range(10)
    ]
    listed.assign(corrected=true[:10]).to_csv("list.csv", index=False)
    said = run(
        "fit", "houses.csv", "--loss", "ramp-regression", "--corrections", "list.csv", "-o", "m"
    ).stderr
    assert "corrected 10" in said and "gave up 0 rows" in said
    assert json.loads(Path("m").read_text())["w"] == pytest.approx([3000], rel=0.05)


@pytest.mark.parametrize("kernel", ["linear", "rbf"])
def test_ramp_regression_is_svr_on_the_rows_that_it_keeps(kernel):
    rng = np.random.default_rng(0)
    y = np.sin(X := rng.uniform(-2, 2, (150, 1)))[:, 0] + rng.normal(0, 0.1, 150)
    y[:20] += 5
    model = RampSVR(kernel=kernel, gamma=1.0, effort=0.1).fit(X, y)
    assert set(range(20)) <= set(model.outliers_) and len(model.outliers_) <= 23
    kept = np.delete(np.arange(150), model.outliers_)
    peer = SVR(kernel=kernel, gamma=1.0, epsilon=model.epsilon_, tol=1e-7).fit(X[kept], y[kept])
    assert model.predict(X) == pytest.approx(peer.predict(X), abs=0.01)
