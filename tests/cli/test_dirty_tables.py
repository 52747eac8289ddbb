"""From a table to suspects, corrections and a model."""

import io
import json
import shutil
from pathlib import Path

import numpy as np
import openpyxl
import pandas as pd
import pytest
from samples import ROOT
from sklearn.feature_extraction.text import TfidfVectorizer

from rampsvm import InputError, audit, load_model
from rampsvm.learn.words import count_words, learn_words

QUICK = ["-C", 1, "--effort", 0]


@pytest.fixture
def pumps(run):
    shutil.copytree(ROOT / "docs/pumps", ".", dirs_exist_ok=True)
    return pd.read_csv("dirty.csv")


def frame(outcome):
    assert outcome.exit_code == 0, outcome.stderr
    return pd.read_csv(io.StringIO(outcome.stdout))


def test_fit_ends_with_held_out_scores(run, pumps):
    said = run("fit", "dirty.csv", "-o", "m", *QUICK).stderr
    for words in ("left out 4 rows", "balanced accuracy", "hinge SVM", "confusion", "vibration"):
        assert words in said
    share = pumps["state"].value_counts(normalize=True).max()
    assert f"majority class {share:.1%} 33.3%" in " ".join(said.split())
    assert "held out" not in run("fit", "dirty.csv", "-o", "m", *QUICK, "--no-report").stderr


def test_a_saved_model_predicts_audits_and_plots(run, pumps):
    run("fit", "dirty.csv", "-o", "m", "--kernel", "auto", "--probability", "--no-report")
    new, model, found = (
        pd.read_csv("new.csv"),
        load_model("m"),
        frame(run("predict", "m", "new.csv")),
    )
    assert model.predict(new[new.columns[::-1]]).tolist() == found["predicted"].tolist()
    chances = found[[f"probability_{name}" for name in model.classes_]].to_numpy()
    assert model.predict_proba(new) == pytest.approx(chances) and "score_worn" in found
    new.loc[:4, "state"] = np.where(new["state"][:5] == "ok", "blocked", "ok")
    new.to_csv("spoilt.csv", index=False)
    listed = frame(run("audit", "spoilt.csv", "--model", "m", "-o", "-"))
    assert set(new["pump_id"][:5]) <= set(listed["pump_id"][:7])
    assert (audit(new, new.pop("state"), model=model)["row"] + 2).tolist() == listed[
        "line"
    ].tolist()
    for kind in ("fit", "margins"):
        assert run("plot", "new.csv", "--model", "m", "--kind", kind).exit_code == 0
    assert run("plot", "new.csv", "--model", "m", "-C", 3).exit_code == 2


def test_a_model_without_probabilities_says_so(run, pumps):
    run("fit", "dirty.csv", "-o", "m", *QUICK, "--no-report")
    with pytest.raises(InputError, match="--probability"):
        load_model(Path("m")).predict_proba(pumps)


@pytest.mark.parametrize("name", ["list.csv", "list.xlsx"])
def test_corrections_come_back_by_id_and_equal_mending_the_file(run, pumps, name):
    run("audit", "dirty.csv", "-o", name)
    is_csv = name.endswith("csv")
    listed = (pd.read_csv if is_csv else pd.read_excel)(name).astype(object)
    listed.loc[:9, "corrected"], listed.loc[10, "trusted"] = listed["predicted"][:10], "yes"
    (listed[::-1].to_csv if is_csv else listed[::-1].to_excel)(name, index=False)
    pumps[::-1].to_csv("sorted.csv", index=False)
    said = run("fit", "sorted.csv", "--corrections", name, "-o", "a", *QUICK, "--no-report").stderr
    assert "corrected 10 labels and confirmed 1" in said
    mended = pumps.set_index("pump_id")
    mended.loc[listed["pump_id"][:10], "state"] = listed["predicted"][:10].tolist()
    mended["sure"] = mended.index.isin(listed["pump_id"][:11])
    mended[::-1].to_csv("mended.csv")
    run("fit", "mended.csv", "--trusted", "sure", "-o", "b", *QUICK, "--no-report")
    assert json.loads(Path("a").read_text())["coef"] == json.loads(Path("b").read_text())["coef"]


@pytest.mark.parametrize(
    "text, cause",
    [
        ("pump_id,corrected\nP0001,broken\n", "'broken' is none of the classes"),
        ("pump_id,corrected\nP9999,ok\n", "no labelled row with 'P9999'"),
        ("pump_id,corrected\nP0001,ok\nP0001,worn\n", "another answer above"),
        ("pump_id,trusted\nP0001,perhaps\n", "neither yes nor no"),
        ("pump_id,remark\nP0001,ok\n", "neither a column 'corrected'"),
        ("line,given,corrected\n2,other,other\n", "none of the classes"),
    ],
)
def test_a_faulty_list_is_refused_by_its_cause(run, pumps, text, cause):
    Path("list.csv").write_text(text)
    assert cause in run("fit", "dirty.csv", "--corrections", "list.csv", "-o", "m").stderr
    assert not Path("m").exists()


def test_text_in_a_workbook_stays_text(run, pumps):
    pumps.assign(pump_id="=" + pumps["pump_id"]).to_csv("t.csv", index=False)
    run("audit", "t.csv", *QUICK, "-o", "list.xlsx")
    cell = openpyxl.load_workbook("list.xlsx").active["B2"]
    assert (cell.data_type, cell.value[:2]) == ("s", "=P")


def test_words_are_weighed_as_in_scikit_learn():
    texts = ["the pump is loud, loud", "The seal is dry", "loud seal", "nothing"]
    peer = TfidfVectorizer(min_df=2, sublinear_tf=True).fit_transform(texts)
    assert count_words(texts, learn_words(texts)).toarray() == pytest.approx(peer.toarray())


def test_free_text_and_repeated_ids_are_used_or_remarked_on(run):
    rng = np.random.default_rng(0)
    filler = [" ".join(rng.choice(["it", "was", "very", "so", "then"], 5)) for _ in range(40)]
    notes = [f"{filler[k // 2]} {['fine', 'awful'][k % 2]}" for k in range(80)]
    table = {"customer_id": [f"c{k // 4}" for k in range(80)], "note": notes, "label": [0, 1] * 40}
    pd.DataFrame(table).to_csv("t.csv", index=False)
    said = run("fit", "t.csv", "-o", "m", *QUICK).stderr
    assert "TF-IDF" in said and "--group" in said
    said = run("fit", "t.csv", "-o", "m", *QUICK, "--text", "note", "--group", "customer_id").stderr
    assert "TF-IDF" in said and "held out rows by their 'customer_id'" in said, said
    unseen = pd.DataFrame({"note": ["simply AWFUL", "fine, thanks"]})
    assert [int(label) for label in load_model("m").predict(unseen)] == [1, 0]


def test_a_measurement_as_the_label_gets_a_message(run, pumps):
    outcome = run("fit", "new.csv", "--label", "flow", "-o", "m")
    assert outcome.exit_code != 0 and "looks like a measurement" in outcome.stderr
