"""Users' files survive, corrections reach their rows, and nothing that is given is ignored."""

import csv
import inspect
import io
import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow.parquet
import pytest
from samples import ROOT, B, blobs, write_csv

import rampsvm
from rampsvm import InputError, Problem
from rampsvm.cli import main

QUICK = ["-C", 1, "--effort", 0, "--no-report"]
LONG = 1234567890123456789


def table(**more):
    X, y = blobs(40, distance=8, flips=4)
    return pd.DataFrame({**more, "u": X[:, 0], "v": X[:, 1], "label": np.where(y > 0, "p", "n")})


def answered(run, name="list.csv"):
    """A list of the four flipped rows of d.csv, each with its right label."""
    run("audit", "d.csv", "-C", 1, "-o", "plain.csv")
    listed = pd.read_csv("plain.csv").assign(corrected=lambda rows: rows["predicted"])
    (listed.to_csv if name.endswith("csv") else listed.to_excel)(name, index=False)
    assert len(listed) == 4


def records():
    return [json.loads(line) for line in Path("out/results.jsonl").read_text().splitlines()]


@pytest.mark.parametrize("name", ["list.csv", "list.xlsx"])
def test_audit_replaces_its_list_but_not_the_answers_in_it(run, name):
    table().to_csv("d.csv", index=False)
    for _ in range(2):
        assert run("audit", "d.csv", "-C", 1, "-o", name).exit_code == 0
    answered(run, name)
    before = Path(name).read_bytes()
    assert "your answers" in run("audit", "d.csv", "-C", 1, "-o", name).stderr
    assert Path(name).read_bytes() == before


@pytest.mark.parametrize(
    "words, name",
    [
        ("report out", "out/summary.md"),
        ("report out", "out/profile.pdf"),
        ("export b.csv -o m.lp", "m.sol"),
        ("export b.csv -o m.nl", "m.row"),
        ("bench p.toml --out out", "out/plan.toml"),
    ],
)
def test_a_file_that_was_not_named_is_replaced_only_if_it_is_ours_and_unchanged(run, words, name):
    Path("p.toml").write_text('instances = ["b.csv"]\n')
    run("solve", write_csv(Path("b.csv"), *B), "--out", "out")
    assert run(*words.split()).exit_code == 0
    Path("p.toml").write_text('instances = ["b.csv"]\nC = 2\n')
    run("solve", write_csv(Path("b.csv"), 2 * B[0], B[1]), "--out", "out")
    assert run(*words.split()).exit_code == 0
    Path(name).write_text("mine")
    assert Path(name).name in run(*words.split()).stderr and Path(name).read_text() == "mine"


def test_a_replaced_file_keeps_its_mode(run):
    Path("a.txt").touch(0o640)
    run("generate", "-o", "a.txt")
    assert Path("a.txt").stat().st_mode & 0o777 == 0o640 and Path("a.txt").read_text()


@pytest.mark.parametrize(
    "words, start",
    [
        ("fit b.csv -C 1", b'{\n"kind"'),
        ("predict m b.csv", b"line,"),
        ("audit b.csv -C 1", b"line,"),
        ("generate", b"100\n"),
        ("export b.csv", b"\\*"),
        ("plot b.csv", b"\x89PNG"),
    ],
)
def test_a_dash_is_standard_output(run, words, start):
    run("fit", write_csv(Path("b.csv"), *B), "-o", "m", *QUICK)
    assert run(*words.split(), "-o", "-").stdout_bytes.startswith(start)
    assert sorted(os.listdir()) == ["b.csv", "m"]


@pytest.mark.parametrize("index", [False, True])
@pytest.mark.parametrize("rows", [np.arange(40)[::-1], np.r_[0, 1, 2, 3, 6:40], np.r_[6:40, :4]])
def test_corrections_follow_their_rows_through_a_reordered_file(run, rows, index):
    table().to_csv("d.csv", index=index)
    answered(run)
    table().iloc[rows].reset_index(drop=True).to_csv("d.csv", index=index)
    said = run("fit", "d.csv", "--corrections", "list.csv", "-o", "m", *QUICK).stderr
    assert "corrected 4 labels" in said and "gave up 0 rows" in said


def test_a_correction_whose_row_is_gone_is_refused(run):
    table().to_csv("d.csv", index=False)
    answered(run)
    table()[2:].to_csv("d.csv", index=False)
    said = run("fit", "d.csv", "--corrections", "list.csv", "-o", "m", *QUICK).stderr
    assert "has changed since the audit" in said and not Path("m").exists()


@pytest.mark.parametrize("suffix", ["csv", "parquet", "jsonl", "arff"])
def test_long_ids_come_back_exactly(run, suffix):
    ids = [*range(LONG, LONG + 39), None]
    frame, name = table(id=pd.array(ids, "Int64")), f"d.{suffix}"
    rows = frame.astype(object).where(frame.notna(), None).to_dict("records")
    head = "@relation r\n@attribute id numeric\n@attribute u real\n@attribute v real\n"
    body = frame.to_csv(index=False, header=False, na_rep="?")
    texts = {
        "csv": frame.to_csv(index=False),
        "jsonl": "\n".join(map(json.dumps, rows)),
        "arff": f"{head}@attribute label {{p,n}}\n@data\n{body}",
    }
    if suffix == "parquet":
        pyarrow.parquet.write_table(pyarrow.Table.from_pylist(rows), name)
    else:
        Path(name).write_text(texts[suffix])
    assert "dropped id column 'id'" in run("fit", name, "-o", "m", *QUICK).stderr
    found = [row["id"] for row in csv.DictReader(io.StringIO(run("predict", "m", name).stdout))]
    assert found == [str(each or "") for each in ids]


def test_a_carriage_return_stays_in_its_cell(run):
    table(maker=["a\r=1+1", "b"] * 20).to_parquet("d.parquet")
    run("audit", "d.parquet", "-C", 1, "--all-rows", "-o", "list.csv")
    with open("list.csv", newline="") as file:
        assert sorted(row["maker"] for row in csv.DictReader(file)) == ["a\r=1+1"] * 20 + ["b"] * 20


def test_a_name_may_hold_a_comma(run):
    frame = table(**{"net, EUR": np.arange(40) % 7, "net": 1, "EUR": 2})
    frame.replace({"p": "yes, sure"}).to_csv("d.csv", index=False)
    words = ["fit", "d.csv", "-o", "m", *QUICK]
    assert "ignored column 'net, EUR'" in run(*words, "--ignore", "net, EUR").stderr
    assert "ignored column 'u', 'net'" in run(*words, "--ignore", "u,net").stderr
    more = ["--sign", "net, EUR=-,u=+", "--class-weight", "yes, sure=2,n=1"]
    assert run(*words, *more).exit_code == 0 and json.loads(Path("m").read_text())["w"][0] <= 0


def test_in_arff_only_a_question_mark_is_missing(run):
    head = "@relation r\n@attribute land {NA,null,x}\n@attribute class {NA,EU}\n@data\n"
    Path("d.arff").write_text(head + "NA,NA\nnull,EU\n?,EU\n" * 2)
    run("fit", "d.arff", "-o", "m", *QUICK)
    model = json.loads(Path("m").read_text())
    assert (model["classes"], model["features"][0]["levels"]) == (["EU", "NA"], ["", "na", "null"])


@pytest.mark.parametrize("name", main.commands)
def test_every_command_refuses_an_unknown_option(run, name):
    outcome = run(name, "--unknown")
    assert outcome.exit_code == 2 and "--unknown" in outcome.stderr


@pytest.mark.parametrize("name", sorted({*rampsvm.__all__} - {"__version__", "Status"}))
def test_every_public_function_refuses_an_unknown_keyword(name):
    function = getattr(rampsvm, name)
    arguments = {
        "audit": B,
        "Problem": B,
        "read_problem": (ROOT / "instances/cluster-n60-d2.txt",),
        "solve_path": (Problem(*B), [1]),
    }.get(name, ())
    if not arguments and name != "InputError":  # then Python itself refuses it
        kinds = [each.kind for each in inspect.signature(function).parameters.values()]
        assert inspect.Parameter.VAR_KEYWORD not in kinds
    with pytest.raises((TypeError, InputError), match=r"keyword|unknown"):
        function(*arguments, unknown=1)


def test_what_would_be_ignored_is_refused_or_used(run):
    for limits in ({"A": [[1, 0]], "lb": 5}, {"A": [[1, 0]], "lower": 5, "ub": 6}, {0: 1}):
        with pytest.raises(InputError, match="a constraint has the keys"):
            Problem(*B, constraints=limits)
    Path("p.toml").write_text('instances = ["b.csv"]\nloss = "ramp"\nlosses = ["step"]\n')
    write_csv(Path("b.csv"), *B)
    assert "both 'loss' and 'losses'" in run("bench", "p.toml").stderr
    assert "fitted the step loss" in run("audit", "b.csv", "--loss", "step").stderr


@pytest.mark.parametrize("edit", [{"C": 2.0}, {"loss": "step"}, {"n": 6}, {"d": 2}])
def test_verify_notices_an_edited_record(run, edit):
    run("solve", write_csv(Path("b.csv"), *B), "--out", "out")
    Path("out/results.jsonl").write_text(json.dumps(records()[0] | edit))
    assert f"its {next(iter(edit))} is" in run("verify", "out").stdout


def test_report_and_verify_refuse_a_proof_of_other_data(run):
    for name, far in (("a.csv", 20), ("b.csv", 30)):
        write_csv(Path(name), np.array([[-2.0], [-1], [1], [2], [far]]), B[1])
    run("solve", "a.csv", "b.csv", "--proof", "proofs", "--out", "out")
    a, b = records()
    Path("out/results.jsonl").write_text(
        json.dumps(a | {k: b[k] for k in ("instance", "data_hash", "file_hash")})
    )
    assert "another data set" in run("verify", "out").stdout
    assert run("report", "out").exit_code == 1


def test_a_folder_verifies_after_it_has_moved(run):
    Path("here/data").mkdir(parents=True)
    path = Path("here/data/sparse").absolute()
    path.write_text("-1 1:-2 9:0\n-1 2:-1\n1 3:1\n1 4:2\n")
    run("solve", path, "--proof", path.parents[1] / "proofs", "--out", "here/results/first")
    Path("here").rename("there")
    assert "proofs of 1 records' bounds" in run("verify", "there/results/first").stdout
    assert run("report", "there/results/first").exit_code == 0


def test_a_report_is_of_each_file_as_it_is_now(run):
    write_csv(Path("other.csv"), *B)
    for scale in (1, 2, 1):
        run("solve", write_csv(Path("a.csv"), scale * B[0], B[1]), "other.csv", "--out", "out")
        assert "2 of 2 records: 0 faults" in run("verify", "out").stdout
    write_csv(Path("a.csv"), 3 * B[0], B[1])
    assert "left out 1 records" in run("report", "out").stderr
    assert pd.read_csv("out/runs.csv")["instance"].tolist() == ["other.csv"]


def test_an_error_is_of_its_problem_and_a_heuristic_is_charged_its_own_time(run):
    write_csv(Path("a.csv"), *blobs(110, distance=5))
    plan = 'instances = ["a.csv"]\nsolvers = ["native", "heuristic", "gurobi"]\nC = [1, 2]\n'
    Path("p.toml").write_text(plan)
    run("bench", "p.toml", "--out", ".", "--report")
    assert len(pd.read_csv("comparison.csv")) == 2
    summary = pd.read_csv("summary.csv", index_col=0).filter(like="seconds")
    own = pd.read_csv("runs.csv").query("configuration == 'heuristic'")["seconds"]
    assert summary.loc["heuristic"].iloc[0] <= own.max()
    assert [record["instance"] for record in run("solve", ".", "--json").records] == ["a.csv"]


def test_a_sign_on_a_very_wide_file_is_stored_by_its_entries(run):
    Path("wide").write_text("-1 20000000:-1\n1 7:1 20000000:1\n")
    (record,) = run("solve", "wide", "--sign", "20000000=-", "--out", "out", "--json").records
    assert record["w"]["indices"] == [6] and len(json.dumps(record)) < 5000
    assert run("verify", "out").exit_code == 0


def test_it_solves_without_a_writable_cache(run):
    shutil.copytree(ROOT / "rampsvm", "rampsvm", ignore=shutil.ignore_patterns("__pycache__"))
    Path("rampsvm/__pycache__").touch()  # a file, in which not even root can make a folder
    others = {k: v for k, v in os.environ.items() if not k.endswith(("CACHE_DIR", "CACHE_HOME"))}
    code = "import rampsvm as r; print(r.solve(r.Problem([[0], [1]], [0, 1], loss='hinge')).status)"
    said = subprocess.check_output([sys.executable, "-c", code], env=others | {"HOME": "/dev/null"})
    assert said.strip() == b"optimal"
