"""Each release's programs keep working, and what it stored opens. See scripts/pin-release.py."""

import csv
import io
import json
import pickle
import runpy
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from samples import ROOT
from sklearn.base import clone

from rampsvm import diagnose, solve
from rampsvm.solvers.search import trees

PIN = runpy.run_path(str(ROOT / "scripts/pin-release.py"))
NEW_DEFAULTS = {
    "RampSVR": {"C": "None"},
    "build_model": {"tighten": "False"},
    "export_model": {"starts": "None"},
    "solve_model": {"solver": "'auto'"},
    "export": {"--tighten": "False", "--no-tighten": "False"},
    "predict": {"-o": "'-'", "--output": "'-'"},
    "generate": {"-o": "'-'", "--output": "'-'"},
    "fit": {"--kernel": "'auto'"},
    "audit": {"--kernel": "'auto'"},
}
"""The only ones that may differ from a release's. CHANGELOG.md has the upgrade step of each."""


@pytest.fixture(params=sorted(ROOT.glob("tests/fixtures/release-*")), ids=lambda path: path.name)
def release(request, run):
    shutil.copytree(request.param, ".", dirs_exist_ok=True)


def check_calls(old, new, name):
    """Parameters keep their places, kinds and defaults, and new ones are optional."""
    changed = NEW_DEFAULTS.get(name, {})
    old = [[parameter, kind, changed.get(parameter, default)] for parameter, kind, default in old]
    by_place = [each for each in old if each[1] == "POSITIONAL_OR_KEYWORD"]
    assert new[: len(by_place)] == by_place, name
    assert [each for each in old if each not in new] == [], name
    required = [each for each in new if "_empty" in each[2] and each[1] != "VAR_KEYWORD"]
    assert [each for each in required if each not in old] == [], name


def test_the_interface_only_grows(release):
    old, new = json.loads(Path("interface.json").read_text()), PIN["interface"]()
    for part in ("names", "statuses", "record"):
        assert set(old[part]) <= set(new[part]), part
    for name, parameters in old["signatures"].items():
        check_calls(parameters, new["signatures"][name], name)
    del old["members"]["Problem"]  # no release's docs show its methods, so they are internal
    for kind, members in old["members"].items():
        for name, parameters in members.items():
            check_calls(parameters or [], new["members"][kind][name] or [], (kind, name))
    for command, flags in old["flags"].items():
        for name, flag in flags.items():
            now = new["flags"][command][name]
            unset = {"None", "Sentinel.UNSET"}  # as Click's versions spell it
            default = NEW_DEFAULTS.get(command, {}).get(name, flag["default"])
            assert default == now["default"] or {default, now["default"]} <= unset, (command, name)
            assert set(flag["choices"]) <= set(now["choices"]), (command, name)


def test_each_model_file_predicts_the_same(release, run):
    """The released columns keep their places and values. New ones may only follow them."""

    def cells(text, width):
        rows = [row[:width] for row in csv.reader(io.StringIO(text))]
        return [float(cell) if "." in cell else cell for row in rows for cell in row]

    names = [path.stem for path in Path().glob("*.expected")]
    assert len(names) >= 4
    for name in names:
        found = run("predict", f"{name}.json", PIN["MODELS"][name].split()[0]).stdout
        expected = Path(f"{name}.expected").read_text()
        width = len(expected.splitlines()[0].split(","))
        assert cells(found, width) == pytest.approx(cells(expected, width), abs=1e-10), name


def test_audit_lists_with_answers_apply(run):
    shutil.copytree(ROOT / "tests/fixtures/release-b3bbfe3", ".", dirs_exist_ok=True)
    for data, name in PIN["LISTS"].items():
        said = run("fit", data, "-C", 1, "--corrections", name, "--no-report", "-o", "m.json")
        assert "corrected 1 labels and confirmed 1" in said.stderr
        found = pd.read_csv(io.StringIO(run("predict", "m.json", data).stdout))
        assert found["predicted"].equals(pd.read_csv(f"{name}.corrected")["predicted"])


def test_a_checkpoint_that_does_not_say_which_class_is_limited_gives_its_model(run):
    shutil.copytree(ROOT / "tests/fixtures/release-b3bbfe3", ".", dirs_exist_ok=True)
    words = ["solve", "hard.txt", "--max-outliers", "1=9", "--checkpoint", "by-class", "--json"]
    (record,) = run(*words, "--time-limit", 0).records
    assert record["details"]["runs"] == 2 and record["objective"] < 60 and record["bound"] == 0


@pytest.mark.parametrize("commit", ["5c55fd6", "b3bbfe3"])
def test_variants_wide_models_and_proofs_open(run, commit):
    shutil.copytree(ROOT / f"tests/fixtures/release-{commit}", ".", dirs_exist_ok=True)
    for folder in ("wide", "variant", "proved"):
        assert "of 1 of 1 records: 0 faults" in run("verify", folder).stdout, folder
    (proof,) = Path("proofs").iterdir()
    assert run("check", proof).exit_code == 0


@pytest.mark.parametrize("commit", ["5c55fd6", "b3bbfe3"])
def test_a_checkpoint_goes_on_from_its_open_nodes(run, monkeypatch, commit):
    """It needs fewer nodes than with its model and its bound alone."""
    release = ROOT / f"tests/fixtures/release-{commit}"
    with np.load(release / "state/checkpoint.npz") as arrays:
        stored = json.loads(arrays["state"].tobytes())["search"]["coordinates"]

    def resume(coordinates):
        """Nodes are kept only where presolve rounds as it did, which depends on the machine."""
        monkeypatch.setattr(trees.Trees, "coordinates", coordinates)
        shutil.copytree(release, ".", dirs_exist_ok=True)
        (record,) = run("solve", "hard.txt", "--checkpoint", "state", "--json").records
        assert (record["status"], record["details"]["runs"]) == ("optimal", 2)
        return record

    with_nodes, without = resume(stored), resume("other")
    (fresh,) = run("solve", "hard.txt", "--json").records
    assert with_nodes["nodes"] < without["nodes"]
    assert with_nodes["objective"] == pytest.approx(fresh["objective"], rel=1e-4)


@pytest.mark.grid(3)
def test_a_result_folder_is_verified_reported_and_resumed(release, run):
    assert "of 8 of 8 records: 0 faults" in run("verify", "out").stdout
    assert run("report", "out").exit_code == 0
    stored = Path("out/results.jsonl").read_text()
    said = run("solve", "two.csv", "--solver", "native", "--disable", "ladder", "--out", "out")
    assert "(1 from an earlier run)" in said.stderr
    assert (
        "earlier run" not in run("bench", "plan.toml", "--out", "out").stderr
    )  # its times are old
    assert Path("out/results.jsonl").read_text().startswith(stored)
    assert "of 8 of 8 records: 0 faults" in run("verify", "out").stdout


@pytest.mark.filterwarnings("ignore:Trying to unpickle estimator")  # under another scikit-learn
def test_pickles_predict_refit_and_solve_the_same(release):
    stored = pickle.loads(pickle.dumps(pickle.loads(Path("objects.pickle").read_bytes())))
    for estimator, predicted in stored["estimators"]:
        assert estimator.predict(stored["X"]).tolist() == pytest.approx(predicted)
        assert clone(estimator).fit(stored["X"], stored["y"]).n_features_in_ == 2
    for estimator, probabilities in stored.get("probabilities", []):
        assert estimator.predict_proba(stored["X"]) == pytest.approx(np.array(probabilities))
    for estimator, table, decisions in stored.get("tables", []):
        assert estimator.decision_function(pd.DataFrame(table)) == pytest.approx(decisions)
        assert estimator.coef_.shape[1] == len(estimator.feature_names_)
    if "loaded" in stored:
        predicted = stored["loaded"].predict(pd.read_csv("mixed.csv"))
        assert predicted.tolist() == pd.read_csv("auto.expected")["predicted"].tolist()
    assert stored["estimators"][0][0].result_.status == "optimal"
    for (problem, result, diagnostics), loss in zip(
        stored["solves"], ["ramp", "hinge"], strict=True
    ):
        assert (problem.loss.name, problem.options()) == (loss, result.problem)
        assert solve(problem).objective == pytest.approx(result.objective, rel=1e-4)
        assert diagnose(problem, result).margin == pytest.approx(diagnostics.margin)
