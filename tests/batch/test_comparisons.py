"""Solvers side by side, results from elsewhere, and the LaTeX."""

import csv
import json
import math
import re
import shutil
import subprocess
from pathlib import Path

import pytest
from matplotlib.figure import Figure
from samples import B, write_csv

from rampsvm.batch.runs import to_runs

HEADER = "instance,C,solver,seconds,status,objective,bound\n"


def rows(name):
    with open(f"out/{name}.csv") as file:
        return list(csv.DictReader(file))


def markdown(name):
    lines = Path(f"out/{name}.md").read_text().split("\n\n")[0].splitlines()
    return [line[2:-2].split(" | ") for line in lines[2:]]


@pytest.fixture
def made(run):
    """Makes a record from a real one."""
    record = run("solve", write_csv(Path("b.csv"), *B), "--json").records[0]

    def make(name, solver, seconds, gap=0.0, *, n=5, C=1.0, status=None, **settings):
        return record | {
            **{"instance": f"/far/away/{name}", "solver": solver, "seconds": seconds, "n": n},
            **{"C": C, "problem": record["problem"] | {"C": C}, "job": None, "trace": []},
            **{"gap": gap, "bound": 2.5 * (1 - gap), "message": f"/far/away/{name}: too large"},
            "status": status or ("time_limit" if gap else "optimal"),
            "settings": record["settings"] | settings,
        }

    return make


def store(records):
    Path("out").mkdir(exist_ok=True)
    Path("out/results.jsonl").write_text("".join(json.dumps(each) + "\n" for each in records))


@pytest.fixture
def no_charts(monkeypatch):
    """Drawing takes most of a report's time, and a test of its tables does not need it."""
    monkeypatch.setattr("rampsvm.plots.curves.step_chart", lambda *_: Figure())


@pytest.fixture
def folder(made):
    """Gurobi refuses the large problem."""
    times = {"native": (1, 7, 0.5), "scip": (3, 60, 15), "gurobi": (0, 8, None)}
    store(
        made(name, solver, t or 0, 0.25 * (t == 60), n=n, status="error" * (t is None))
        for solver, each in times.items()
        for name, n, t in zip(("p.txt", "q.txt", "big.txt"), (5, 5, 50), each, strict=True)
    )


def test_a_row_for_each_problem_with_the_best_in_bold(run, folder):
    assert run("report", "out").exit_code == 0
    assert markdown("comparison")[0][1:5] == ["2.5", "1.00", "31", "0.00"]
    assert [[row[0], *row[2::2]] for row in markdown("comparison")] == [  # native, gurobi, scip
        ["p.txt", "1.00", "0.00", "**0.0000**", "0.00", "3.00", "0.00"],
        ["q.txt", "**7.00**", "0.00", "8.00", "0.00", "60.0", "25.00"],
        ["big.txt", "**0.500**", "0.00", "-", "-", "15.0", "0.00"],
    ]
    assert r"{q.txt} & {2.5} & \textbf{7.00} & " in Path("out/comparison.tex").read_text()
    assert "<strong>7.00</strong>" in Path("out/report.html").read_text()
    for path in Path("out").glob("*"):
        assert path.name in ("runs.csv", "results.jsonl") or b"far/away" not in path.read_bytes()
    assert Path("out/profile.pdf").read_bytes().startswith(b"%PDF")


@pytest.mark.usefixtures("no_charts")
def test_means_are_over_what_all_ran(run, folder):
    assert "over the 2 of 3 problems" in run("report", "out").stderr
    means = {row["configuration"]: float(row["seconds (SGM, shift 1)"]) for row in rows("summary")}
    assert means == pytest.approx({"native": 3, "gurobi": 2, "scip": math.sqrt(4 * 61) - 1})
    assert rows("left-out") == [{"instance": "big.txt", "not run by": "gurobi"}]
    assert [row["proved of those compared"] for row in rows("summary")] == ["2.0", "2.0", "1.0"]


def test_a_solver_that_ran_nothing_does_not_empty_the_means(run, made):
    store([made("p", "native", 3), made("p", "cplex", 0, status="error")])
    assert "apart from cplex, which ran none" in run("report", "out").stderr
    assert [row[4] for row in markdown("summary")] == ["3.00", "-"]


@pytest.mark.parametrize("status", ["optimal", "error"])
def test_a_report_with_nothing_to_compare(run, made, status):
    store([made("p", "native", 3, status=status), made("q", "scip", 1, status=status)])
    assert "over the 0 of 2" in run("report", "out", "--by", "n").stderr
    assert run("report", "out").exit_code == 0 and len(rows("left-out")) == 2


@pytest.mark.usefixtures("no_charts")
def test_each_problem_counts_once_however_many_seeds_it_has(run, made):
    store([*(made("p", "native", t, seed=t) for t in (0, 1, 2)), made("q", "native", 7)])
    run("report", "out")
    assert float(rows("summary")[0]["seconds (SGM, shift 1)"]) == pytest.approx(3)


@pytest.mark.usefixtures("no_charts")
def test_a_short_time_limit_is_not_the_best_time(run, made):
    store([made("p", "native", 1, 0.5, time_limit=1), made("p", "scip", 30)])
    run("report", "out")
    assert markdown("comparison") == [
        ["p", "2.5", "1.00", "31", "50.00", "2.5", "**30.0**", "31", "**0.00**"]
    ]


@pytest.mark.usefixtures("no_charts")
def test_groups(run, folder):
    run("report", "out", "--by", "n")
    small, large = markdown("comparison")
    assert small == [
        *("5", "2"),
        *("2", "3.00", "31", "0.00"),
        *("2", "**2.00**", "31", "0.00"),
        *("1", "14.6", "31", "12.50"),
    ]
    assert large == ["50", "1", "1", "**0.500**", "31", "0.00", *"----", "1", "15.0", "31", "0.00"]
    run("report", "out", "--by", "q*,?.txt", "--by", "c")
    assert [list(row.values())[:3] for row in rows("comparison")] == [
        [name, "1.0", "1"] for name in ("q*", "?.txt", "(others)")
    ]
    outcome = run("report", "out", "--by", "size")
    assert outcome.exit_code == 1 and "none of instance, n, d, loss, C" in outcome.stderr


@pytest.mark.usefixtures("no_charts")
def test_names_are_as_short_as_tells_problems_apart(run, made):
    other = made("y/d.csv", "native", 1) | {"data_hash": "0"}
    limited = made("e.csv", "native", 1)
    limited["problem"] |= {"max_outliers": 3}
    store([made("x/d.csv", "native", 1), other, made("e.csv", "native", 1), limited])
    run("report", "out")
    assert [row[:2] for row in markdown("comparison")] == [
        *(["e.csv", "-"], ["e.csv", "3"]),
        *(["x/d.csv", "-"], ["y/d.csv", "-"]),
    ]


def test_labels_say_cold_and_hold_no_paths(made):
    old = made("p", "scip", 1)
    del old["settings"]["cold"]
    records = [old, made("q", "scip", 1), made("p", "scip", 1, cold=True)]
    records += [made(name, "native", 1, cold=True, checkpoint=f"/at/{name}") for name in "pq"]
    labels = ["scip warm", "scip warm", "scip cold", "native", "native"]
    assert to_runs(records)["configuration"].tolist() == labels


def test_one_command_runs_a_plan_and_says_what_each_solver_was_given(run):
    write_csv(Path("b.csv"), *B)
    Path("p.toml").write_text(
        'instances = "b.csv"\nsolvers = ["native", "scip"]\ncold = [true, false]'
    )
    assert run("bench", "p.toml", "--out", "out", "--report").exit_code == 0
    native, cold, warm = rows("setups")
    assert [row["our start"] for row in (native, cold, warm)] == ["", "no", "yes"]
    assert "heuristics" in warm["settings"] and "heuristics" not in cold["settings"]
    assert "nodes" not in cold["settings"]
    assert cold["version"].startswith("SCIP ")


@pytest.mark.parametrize(
    "text",
    [
        HEADER + "p.txt,1,CPLEX,2,optimal,2.5,2.5\nq.txt,1,CPLEX,600,time_limit,2.5,1.5\n",
        "Instance;Method;Time (s);Gap (%)\np;CPLEX;2,0;0\nq;CPLEX;600,0;40,0\nbig;CPLEX;;\n",
        "file,solver,time,gap\nC:\\d\\p.txt,CPLEX,2,0%\ndata/Q,CPLEX,600,40%\nbig,CPLEX,-,-\n",
        "name,solver,time,time_limit,status,gap (fraction)\np,CPLEX,2,600,Opt,-\n"
        "q,CPLEX,,600,TL,.4\n",
        "instance,solver,seconds,UB,LB,gap\np,CPLEX,2,2.5,2.5,0\nq,CPLEX,600,2.5,1.5,66.7\n",
    ],
)
@pytest.mark.usefixtures("no_charts")
def test_a_table_from_elsewhere_joins_the_report(run, folder, text):
    Path("paper.csv").write_text(text)
    assert run("report", "out", "--with", "paper.csv").exit_code == 0
    assert [row[-2:] for row in markdown("comparison")] == [
        *(["2.00", "0.00"], ["600", "40.00"], ["-", "-"])
    ]
    assert markdown("summary")[-1][:3] == ["CPLEX (paper)", "2", "1"]
    assert "from paper.csv were measured elsewhere" in Path("out/report.html").read_text()


@pytest.mark.usefixtures("no_charts")
def test_a_table_from_elsewhere_as_a_spreadsheet_saves_it(run, folder):
    Path("paper.csv").write_text(f"{HEADER}p,1,Moré,2,opt,,\nq,1,MORÉ,3,opt,,\n", "utf-16")
    assert "--encoding" in run("report", "out", "--with", "paper.csv").stderr
    assert run("report", "out", "--with", "paper.csv", "--encoding", "utf-16").exit_code == 0
    assert markdown("summary")[-1][:3] == ["Moré (paper)", "2", "2"]


@pytest.mark.usefixtures("no_charts")
def test_other_problems_from_elsewhere_are_left_out_and_never_enter_the_solu_file(run, folder):
    lines = ["p,1,X,2,optimal,2.5,2.5", "p,10,X,2,optimal,9,9", "r,1,X,2,optimal,1,1"]
    Path("paper.csv").write_text(HEADER + "\n".join(lines))
    assert "the 1 of 5 problems" in run("report", "out", "--with", "paper.csv").stderr
    assert Path("out/results.solu").read_text().split()[2::3] == ["2.5"] * 3


@pytest.mark.parametrize(("value", "code"), [(3, 0), (2.51, 0), (2.53, 1), (2.47, 1)])
@pytest.mark.usefixtures("no_charts")
def test_a_rounded_figure_contradicts_only_beyond_its_last_digit(run, folder, value, code):
    Path("paper.csv").write_text(f"{HEADER}p,1,X,2,optimal,{value},{value}\n")
    assert run("report", "out", "--with", "paper.csv").exit_code == code


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("instance,solver,status\np,X,optimal", "has no column 'seconds'"),
        ("instance,seconds\np,1", "no column 'solver', and no 'status' or 'gap (%)'"),
        ("instance,solver,seconds,gap\np,X,1,0.5", "does not give its unit"),
        ("instance,solver,seconds,status\nq,X,1,optimal", "2 problems, so it needs a column 'C'"),
        ("instance,solver,seconds,status\np,X,1,opt\np,X,2,opt", "lines 2 and 3 have the same"),
        (HEADER + "p,1,X,>600,optimal,,", "line 2, column 'seconds': '>600' is not a number"),
        (HEADER + "p,1,X,-1,optimal,,", "-1 is negative"),
        (HEADER + "p,1,X,,optimal,,", "line 2: the column 'seconds' is blank"),
        (HEADER + "p,1,X,1,fine,,", "the status 'fine' is none of optimal"),
        (HEADER + "z,1,X,1,optimal,,", "none of this report's problems"),
    ],
)
def test_a_table_from_elsewhere_is_refused_with_the_cause(run, made, text, message):
    store([made("p", "native", 1), *(made("q", "native", 1, C=C) for C in (1.0, 10.0))])
    Path("paper.csv").write_text(text)
    outcome = run("report", "out", "--with", "paper.csv")
    assert outcome.exit_code == 1 and message in outcome.stderr and "paper.csv" in outcome.stderr


def test_another_reports_runs_join_and_are_not_overwritten(run, folder):
    run("report", "out")
    before = Path("out/runs.csv").read_text()
    assert "it is an input" in run("report", "out", "--with", "out/runs.csv").stderr
    assert Path("out/runs.csv").read_text() == before
    shutil.copy("out/runs.csv", "old.csv")
    run("report", "out", "--with", "old.csv")
    assert all(row[1:13] == row[13:] for row in markdown("comparison"))


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="needs a TeX engine")
@pytest.mark.parametrize("by", [[], ["--by", "n,d,C"]])
def test_the_latex_compiles_and_fits_the_page(run, made, by):
    names = ["[1]*\\input{x}&_$%#^~--", "a-long-name_" * 8, "数据 данные 🙂"]
    names += ["".join(map(chr, range(k, k + 8))) for k in range(0xA0, 0x180, 8)]
    store(
        made(name, solver, 12.3, 0.1 * k, C=C, cold=cold)
        for name in names
        for C in (0.01, 100.0)
        for k, solver in enumerate(("native", "scip", "gurobi", "cplex"))
        for cold in (False, True)[: 1 + bool(k)]
    )
    Path("a_b.csv").write_text(f"{HEADER}{names[0]},100,[{{%_,2,optimal,,")
    assert run("report", "out", "--with", "a_b.csv", *by).exit_code == 0
    command = ["pdflatex", "-interaction=nonstopmode", "-halt-on-error", "report.tex"]
    done = subprocess.run(command, cwd="out", capture_output=True, text=True, errors="replace")
    assert done.returncode == 0, done.stdout[-2000:]
    assert re.findall(r"Overfull \\hbox.*", done.stdout) == []
