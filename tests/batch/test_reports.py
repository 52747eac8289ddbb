"""bench, report and verify."""

import csv
import json
import math
import os
import shutil
import tomllib
from html.parser import HTMLParser
from pathlib import Path

import pytest
from samples import ROOT, A, B, write_csv

from rampsvm import InputError
from rampsvm.batch import metrics
from rampsvm.batch.plan import read_plan
from rampsvm.batch.runs import primal_dual_integral, to_runs
from rampsvm.data.solu import Known, read_solu, solu_text

NASTY = "=1+<img src=x onerror=alert(1)>&_$%'\"|.csv"


def write_records(records):
    Path("out").mkdir(exist_ok=True)
    Path("out/results.jsonl").write_text("".join(json.dumps(record) + "\n" for record in records))


@pytest.fixture
def record(run):
    return run("solve", write_csv(Path("b.csv"), *B), "--json").records[0]


def test_a_plan_is_run_and_reported(run):
    write_csv(Path("a.csv"), *A)
    write_csv(Path("b.csv"), *B)
    Path("plan.toml").write_text(
        'instances = "*.csv"\nC = [1, 10]\nseeds = [0, 1]\n'
        'solvers = ["native", "scip", "highs"]\nformulations = ["big-m", "indicator"]\n'
    )
    outcome = run("bench", "plan.toml", "--jobs", 2)
    assert (
        outcome.exit_code == 0
        and "32 optimal" in outcome.stderr
        and "HiGHS has no" in outcome.stderr
    )
    assert run("report", "results/plan").exit_code == run("verify", "results/plan").exit_code == 0
    with open("results/plan/summary.csv") as file:
        summary = {row["configuration"]: row["proved"] for row in csv.DictReader(file)}
    names = ["highs", "native", "scip formulation=big-m", "scip formulation=indicator"]
    assert summary == dict.fromkeys(names, "8")
    assert read_solu("results/plan/results.solu")["b.csv_ramp_C10"].best == pytest.approx(20.5)
    lines = Path("results/plan/results.trc").read_text().splitlines()
    assert lines[2].startswith("* InputFileName,SolverName,Direction,ModelStatus,SolverStatus,")
    assert [line.split(",")[2:5] for line in lines if line[0] != "*"] == [["0", "1", "1"]] * 32
    assert "cores" in Path("results/plan/report.html").read_text()


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('instances = "a.csv"\nsolvr = "scip"', "'solvr' is not a key"),
        ('instances = "c.csv"', "no instance matches"),
        ('instances = "a.csv"\nC = [1, 0]', "C must be above 0"),
        ('instances = "a.csv"\nformat = 2', "plan format 2"),
        ("instances = [", "not valid TOML"),
    ],
)
def test_a_bad_plan_is_refused(run, text, message):
    write_csv(Path("a.csv"), *A)
    Path("plan.toml").write_text(text)
    outcome = run("bench", "plan.toml")
    assert outcome.exit_code == 1 and message in outcome.stderr


@pytest.mark.parametrize("plan", sorted(ROOT.glob("plans/*.toml")), ids=lambda path: path.stem)
def test_the_shipped_plans_are_valid(plan, tmp_path):
    for name in ("n60d2ATj0", "n100d2ATj0", "x.train"):
        (tmp_path / name).touch()
    outside = not tomllib.loads(plan.read_text())["instances"][0].startswith("../")
    assert read_plan(str(plan), str(tmp_path) if outside else None).jobs


def test_the_metrics_by_hand(record):
    def variant(instance, solver, seconds, status="optimal", gap=0.0):
        return {
            **record,
            "instance": instance,
            "solver": solver,
            "seconds": seconds,
            "status": status,
            "gap": gap,
        }

    runs = to_runs(
        [
            *(variant("p", "native", 1), variant("q", "native", 7)),
            *(variant("p", "scip", 3), variant("q", "scip", 5, "node_limit", 0.5)),
        ]
    )
    native, scip = metrics.summarise(runs).values.tolist()
    assert native[1:5] == [2, 2, 0, pytest.approx(3)]
    assert scip[2] == 1 and scip[4] == pytest.approx(math.sqrt(4 * 61) - 1) and scip[6] == 25
    profile = {
        name: [list(x), list(y)] for name, (x, y) in metrics.performance_profile(runs).items()
    }
    assert profile == {"native": [[1, 1], [0.5, 1]], "scip": [[3], [0.5]]}
    assert list(metrics.proved_over_time(runs)["native"][0]) == [1, 7]
    assert (
        primal_dual_integral({**record, "seconds": 6, "trace": [[1, 10, 0], [2, 10, 5], [4, 5, 5]]})
        == 3
    )


def test_contradictions_come_first(run, record):
    write_records([record, {**record, "solver": "scip", "objective": 4.0, "bound": 4.0}])
    outcome = run("report", "out")
    page = Path("out/report.html").read_text()
    assert outcome.exit_code == 1
    assert page.index("bound 4 of scip is above the solution 2.5 of native") < page.index("Summary")


def test_names_stay_text_in_every_output(run):
    write_csv(Path(NASTY), *B)
    Path("<b>bad").write_text("x,label\n<script>,a\n1,b\n2,a\n3,b\n")
    run("solve", NASTY, "<b>bad", "--out", "out")
    assert run("report", "out").exit_code == 0
    tags, texts, parser = set(), [], HTMLParser()
    parser.handle_starttag, parser.handle_data = lambda tag, _: tags.add(tag), texts.append
    page = Path("out/report.html").read_text()
    parser.feed(page)
    assert NASTY in texts and not tags & {"img", "b", "link"} and page.count("<script>") == 1
    with open("out/runs.csv") as file:
        assert next(csv.DictReader(file))["instance"] == "'" + NASTY
    assert (
        r"{=1+\textless{}img src=x onerror=alert(1)\textgreater{}\&\_\$\%'"
        in Path("out/runs.tex").read_text()
    )
    assert r"=1+\<img src=x onerror=alert(1)\>\&\_\$%'" in Path("out/runs.md").read_text()
    assert Path("out/results.trc").read_text().splitlines()[4].count(",") == 8
    assert run("verify", "out", "--solu", "out/results.solu").exit_code == 0


def test_solu_files_round_trip(tmp_path):
    known = {
        "a": Known(2, 2, True),
        "b": Known(1, 3),
        "c": Known(math.inf, math.inf, True),
        "d": Known(best=7),
    }
    path = tmp_path / "known.solu"
    path.write_text(solu_text(known))
    assert path.read_text() == "=opt= a 2\n=best= b 3\n=bestdual= b 1\n=inf= c\n=best= d 7\n"
    assert read_solu(str(path)) == known
    path.write_text("=opt= a 2\n=opt= b\n")
    with pytest.raises(InputError, match="line 2"):
        read_solu(str(path))


@pytest.mark.parametrize(
    ("change", "fault"),
    [
        ({"w": [0.5]}, "its model's objective is"),
        ({"w": [1, 2]}, "does not fit"),
        ({"outliers": []}, "outliers differ in the rows [4]"),
        ({"bound": 2.0, "gap": 0.2}, "called optimal with a gap of 0.2"),
        ({"bound": 3.0}, "above its objective"),
        ({"data_hash": "0"}, "the data has changed"),
    ],
)
def test_verify_catches_a_tampered_record(run, record, change, fault):
    write_records([{**record, **change}])
    outcome = run("verify", "out")
    assert outcome.exit_code == 1 and fault in outcome.stdout


@pytest.mark.parametrize(
    ("line", "code"),
    [
        ("=unbnd= other\n=opt= b 2.5", 0),
        ("=best= b.csv 2.4", 1),
        ("=bestdual= b 2.6", 1),
        ("=inf= b", 1),
    ],
)
def test_verify_checks_bounds_against_a_solu_file(run, record, line, code):
    write_records([record])
    Path("known.solu").write_text(line)
    outcome = run("verify", "out", "--solu", "known.solu")
    assert outcome.exit_code == code and "Not checked: the proofs" in outcome.stdout


def test_verify_says_what_it_could_not_check(run):
    Path("w.csv").write_text("x,n,label\n-2,1,a\n-1,2,a\n1,1,b\n2,3,b\n9,1,a\n")
    words = [
        "--weight",
        "n",
        "--class-weight",
        "balanced",
        "--kernel",
        "sigmoid",
        "--repair-kernel",
    ]
    run("solve", "w.csv", *words, "--out", "out")
    assert "of 1 of 1 records: 0 faults" in run("verify", "out").stdout
    Path("moved").mkdir()
    shutil.move("w.csv", "moved")
    outcome = run("verify", "out")
    assert outcome.exit_code == 1 and "data file is not there" in outcome.stdout
    assert run("verify", "out", "--data", "moved").exit_code == 0


def test_a_format_1_result_folder_still_opens(run):
    shutil.copytree(ROOT / "tests/fixtures/results-format-1", ".", dirs_exist_ok=True)
    assert run("verify", "out").exit_code == run("report", "out").exit_code == 0
    assert "2 optimal" in run("bench", "plan.toml", "--out", "out").stderr
    write_records([{"format": 6}])
    assert "record format 6" in run("report", "out").stderr


def test_a_format_2_result_folder_still_opens(run):
    shutil.copytree(ROOT / "tests/fixtures/results-format-2", ".", dirs_exist_ok=True)
    assert run("verify", "out").exit_code == run("report", "out").exit_code == 0
    assert "(1 from an earlier run)" in run("solve", "wide.libsvm", "--out", "out").stderr


def test_a_format_3_result_folder_still_opens(run):
    shutil.copytree(ROOT / "tests/fixtures/results-format-3", ".", dirs_exist_ok=True)
    assert run("verify", "out").exit_code == run("report", "out").exit_code == 0
    assert "2 optimal" in run("bench", "plan.toml", "--out", "out").stderr
    assert "of 2 of 2 records" in run("verify", "out").stdout  # each job's new record, not both


def test_a_file_name_that_is_not_utf_8(run):
    name = os.fsdecode(b"caf\xe9.csv")
    write_csv(Path(name), *B)
    Path(name + "-empty").touch()
    run("solve", name, name + "-empty", "--out", name + "-out")
    assert run("report", name + "-out").exit_code == 0
    assert "of 1 of 2 records: 0 faults" in run("verify", name + "-out").stdout


def test_files_of_one_name_have_a_trace_line_each(run):
    for folder, data in {"p": B, "q": B, "r": A}.items():
        Path(folder).mkdir()
        write_csv(Path(folder, "d.csv"), *data)
    run("solve", "p", "q", "r", "--out", "out")
    run("report", "out")
    lines = Path("out/results.trc").read_text().splitlines()[4:]
    assert len({line.split(",")[0] for line in lines}) == len(lines) == 3
