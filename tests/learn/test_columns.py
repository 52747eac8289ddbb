"""A column has one kind and unit, whatever holds it."""

import json
import tracemalloc
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
import polars
import pyarrow
import pytest
from sklearn.feature_selection import SelectFromModel

from rampsvm import InputError, RampSVCCV, load_model
from rampsvm.learn.words import words_in

pytestmark = pytest.mark.filterwarnings("ignore:treated|dropped|left out")
Y = np.arange(80) % 2


def fitted(columns, y=Y):
    noise = np.random.default_rng(0).normal(size=len(y))
    X = pd.DataFrame({"noise": noise, **columns})
    return RampSVCCV([10], cv=2, effort=0).fit(X, y), X


def table_of_all_kinds(seed):
    rng = np.random.default_rng(seed)
    return pd.DataFrame(
        {
            "t": np.where(rng.random(80) < 0.1, np.nan, rng.normal(size=80).round(3) + Y),
            "T": rng.integers(5, size=80),
            "flag": rng.random(80) < 0.3 + 0.4 * Y,
            "colour": rng.choice(["red", "green", "blue"], 80),
            "when": pd.Timestamp("2020-01-01") + pd.to_timedelta(rng.integers(900, size=80), "D"),
            "stay": pd.to_timedelta(rng.integers(200_000, size=80) + 50_000 * Y, "s"),
            "label": np.where(Y, "yes", "no"),
        }
    )


WRITERS = {
    "csv": lambda table, name: table.to_csv(name, index=False),
    "txt": lambda table, name: table.to_csv(name, sep=";", decimal=",", index=False),
    "parquet": lambda table, name: table.to_parquet(name, index=False),
    "xlsx": lambda table, name: table.astype({"stay": str}).to_excel(name, index=False),
    "jsonl": lambda table, name: table.to_json(
        name, orient="records", lines=True, date_format="iso"
    ),
}
CONTAINERS = [
    lambda table: table.convert_dtypes(),
    lambda table: table.convert_dtypes(dtype_backend="pyarrow"),
    lambda table: table.astype({"flag": int, "colour": "category"}),
    lambda table: table.astype(object),
    pyarrow.Table.from_pandas,
    lambda table: polars.from_pandas(table).lazy(),
]


@pytest.mark.parametrize(("seed", "suffix"), list(enumerate(WRITERS)))
def test_one_table_in_any_container_format_or_order_gives_the_same_predictions(run, seed, suffix):
    table, rng = table_of_all_kinds(seed), np.random.default_rng(seed)
    shuffled = table.iloc[rng.permutation(80), rng.permutation(7)]
    options = ["--loss", "squared-hinge", "-C", 1, "--no-report"]
    WRITERS["csv"](table, "plain.csv")
    WRITERS[suffix](shuffled, f"other.{suffix}")
    assert run("fit", "plain.csv", *options, "-o", "plain.json").exit_code == 0
    assert run("fit", f"other.{suffix}", *options, "-o", "other.json").exit_code == 0
    model = load_model("plain.json")
    expected = model.decision_function(table)
    assert load_model("other.json").decision_function(table) == pytest.approx(expected, abs=0.02)
    kinds = [each["kind"] for each in json.loads(Path("plain.json").read_text())["features"]]
    assert kinds == ["number", "number", "flag", "category", "date", "duration"]
    expected = expected[shuffled.index]
    run("predict", "plain.json", f"other.{suffix}", "-o", "said.csv")
    assert pd.read_csv("said.csv")["decision"].tolist() == pytest.approx(expected)
    for container in CONTAINERS:
        assert model.decision_function(container(shuffled)) == pytest.approx(expected)


@pytest.mark.parametrize(
    ("trained", "given", "cause"),
    [
        (["5%", "60%"], [5, 60], "not a percentage"),
        ([5, 60], ["5%", "60%"], "not a plain number"),
        (["$5", "$60"], ["€5", "€60"], "not an amount in \\$"),
        (pd.to_timedelta([5, 60], "h"), [5, 60], "not a duration"),
        ([False, True], [0, 2], "not True or False"),
    ],
)
def test_another_kind_or_unit_is_refused(trained, given, cause):
    model, X = fitted({"it": pd.Series(trained)[Y].tolist()})
    assert model.score(X, Y) == 1
    with pytest.raises(InputError, match=f"column 'it'.*{cause}"):
        model.predict(X.assign(it=pd.Series(given)[Y].tolist()))


def test_a_weekday_is_local_and_the_year_9999_is_a_date():
    days = pd.date_range("2024-01-01 23:00", periods=140, tz="Etc/GMT+8")
    when = [*map(str, days[:-1]), "9999-12-31"]
    model, _ = fitted({"when": when}, np.r_[days.day_of_week[:-1] == 2, False])
    assert model.feature_names_[model.coef_.argmax()] == "when: Wednesday"


def test_two_digit_years_keep_their_order_and_the_guess_is_named():
    born = pd.date_range("1950-01-01", "2019-01-01", periods=80)
    with pytest.warns(UserWarning, match="'born' has two-digit years.*1950"):
        model, X = fitted({"born": born.strftime("%m/%d/%y")}, born.year < 1985)
    in_full = X.assign(born=born.strftime("%Y-%m-%d"))
    assert model.decision_function(in_full) == pytest.approx(model.decision_function(X))
    with pytest.raises(InputError, match="century"):
        fitted({"born": pd.date_range("1925", "2024", periods=80).strftime("%m/%d/%y")})


def test_declared_categories_stay_apart_and_others_are_merged_with_a_word():
    model, X = fitted({"gene": pd.Categorical(np.where(Y, "aa", "AA"))})
    assert model.score(X, Y) == 1
    with pytest.warns(UserWarning, match="merged the values of 'gene'"):
        fitted({"gene": np.resize(["aa", "AA", "b"], 80)})
    with pytest.warns(UserWarning, match="'gene'.*not seen"):
        model.predict(X.assign(gene="Aa"))


def test_an_ignored_column_is_never_converted(run):
    table = pd.DataFrame({"u": Y + np.arange(80) % 3, "label": Y})
    for cells in ([{"a": 1}] * 80, [[1] * (k % 3) for k in range(80)], [[1, k] for k in range(80)]):
        table.assign(extra=cells).to_parquet("d.parquet")
        said = run("fit", "d.parquet", "--ignore", "extra", "-C", 1, "--no-report", "-o", "m.json")
        assert "80 rows, 1 features" in said.stderr
    table.assign(extra=np.resize(["1,234", "2,345"], 80)).to_csv("d.csv", index=False)
    assert run("fit", "d.csv", "--ignore", "extra", "-C", 1, "-o", "m.json").exit_code == 0
    assert run("predict", "m.json", "d.csv").exit_code == 0
    with pytest.raises(InputError, match="'extra' holds records"):
        fitted({"extra": [{"a": 1}] * 80})


@pytest.mark.parametrize(
    "labels",
    [
        pd.Series([None, *Y[1:].tolist()], dtype="boolean"),
        polars.Series([None, *(Y[1:] == 1).tolist()]),
        [np.nan, *np.where(Y, "a", "b")[1:].tolist()],
        pyarrow.array([" ", *np.where(Y, "a", "b")[1:]]),
    ],
)
def test_a_blank_label_is_left_out(labels):
    with pytest.warns(UserWarning, match="left out 1 rows"):
        model, _ = fitted({"u": Y}, labels)
    assert len(model.classes_) == 2 and model.sample_weight_[0] == 0


def test_words_are_found_in_any_script():
    assert words_in("Very मीठा, 很好吃") == ["very", "मीठा", "很", "好", "吃", "很好", "好吃"]


def test_a_text_column_alone_is_predicted_and_an_empty_column_is_named(run):
    notes = ["came very late", "box was broken"] * 10
    pd.DataFrame({"note": notes, "label": Y[:20]}).to_csv("d.csv", index=False)
    run("fit", "d.csv", "--text", "note", "-C", 10, "--no-report", "-o", "m.json")
    assert (
        run("predict", "m.json", "-", input="note\nwas broken\nso very late\n").stdout.count("\n")
        == 3
    )
    model, X = fitted({"u": Y})
    with pytest.warns(UserWarning, match="80 missing values.*'u'"):
        model.predict(X.assign(u=np.nan))


def test_a_target_named_y_beside_an_x_must_be_named(run):
    pd.DataFrame({"X": Y, "Y": np.arange(80) % 7, "area": Y / 3}).to_csv("d.csv", index=False)
    assert "--label" in run("fit", "d.csv", "--loss", "huber", "-o", "m.json").stderr


def test_one_long_cell_is_held_once():
    fitted({"u": Y})
    tracemalloc.start()
    with warnings.catch_warnings(action="ignore"):
        fitted({"remark": ["x" * 10**6, *np.resize(["ok", "late"], 79).tolist()]})
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 80 * 10**6  # NumPy's strings would take four times that


def test_a_selector_takes_the_right_column():
    X = pd.DataFrame({"id": range(80), "signal": Y + 0.1, "flag": np.arange(80) % 3 == 0})
    selector = SelectFromModel(RampSVCCV([1], cv=2), max_features=1).fit(X, Y)
    assert selector.get_feature_names_out().tolist() == ["signal"]
