"""A user's own methods in the runner, and the figures that papers report."""

import csv
import json
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from samples import B, blobs, write_csv
from sklearn.svm import SVC

from rampsvm import InputError, Problem, build_model, solve, solve_model
from rampsvm.plots.curves import step_chart

METHODS = """
import os
from dataclasses import replace

import pyomo.environ as pyo
from rampsvm import Problem, solve

def fixed(problem, seed, time_limit):
    assert (seed, time_limit) == (0, 20)
    problem.X[:] = 0
    print("a method may print")
    return [0.5], 0.0

def hinge(problem):
    return solve(Problem(problem.X, problem.y, loss="hinge"))

def boastful(problem):
    return replace(solve(problem), w=[0.0], b=-1.0, objective=4.0, bound=4.0)

def own_model(problem):
    m, rows = pyo.ConcreteModel(), range(problem.n)
    m.w, m.b = pyo.Var([1]), pyo.Var()
    m.slack, m.out = pyo.Var(rows, bounds=(0, 2)), pyo.Var(rows, within=pyo.Binary)
    m.goal = pyo.Objective(expr=m.w[1] ** 2 / 2 + sum(m.slack[i] + 2 * m.out[i] for i in rows))
    margin = lambda i: problem.y[i] * (problem.X[i, 0] * m.w[1] + m.b)
    m.rows = pyo.Constraint(rows, rule=lambda m, i: margin(i) + m.slack[i] + 42 * m.out[i] >= 1)
    return m

def raises(problem):
    return 1 / 0

def dies(problem):
    os._exit(3)

def talks(problem):
    return "a model"
"""


@pytest.fixture
def bench(run, tmp_path):
    write_csv(tmp_path / "b.train", *B)
    write_csv(tmp_path / "b.test", np.array([[-5.0], [3], [4], [5]]), np.array([-1, 1, 1, -1]))
    (tmp_path / "mine.py").write_text(METHODS)

    def invoke(*names, plan=""):
        (tmp_path / "p.toml").write_text(f'instances = ["*.train"]\ntime_limit = 20\n{plan}')
        words = [word for name in names for word in ("--method", f"{name}=mine.py:{name}")]
        return run("bench", "p.toml", *words, "--out", "out")

    return invoke


def records():
    found = map(json.loads, Path("out/results.jsonl").read_text().splitlines())
    return {r["solver"] + " relaxed" * r["settings"]["relax"]: r for r in found}


def table(name):
    with open(f"out/{name}.csv", encoding="utf-8-sig") as file:
        return list(csv.DictReader(file))


def test_methods_are_valued_on_the_data_and_a_fault_costs_one_record(bench, run):
    assert bench("fixed", "hinge", "raises", "dies", "talks").exit_code == 1
    found = records()
    assert (found["fixed"]["status"], found["fixed"]["objective"]) == ("heuristic", 3.125)
    assert (found["hinge"]["status"], found["hinge"]["bound"]) == ("heuristic", 0)
    assert found["native"]["status"] == "optimal"
    assert "mine.py, line 30: ZeroDivisionError" in found["raises"]["message"]
    assert "must return (w, b)" in found["talks"]["message"]
    assert found["dies"]["status"] == "error"
    assert run("verify", "out").exit_code == run("report", "out").exit_code == 0
    (row,) = table("comparison")
    assert float(row["fixed: primal gap (%)"]) == pytest.approx(20)
    assert float(row["fixed: seconds"]) < 20


@pytest.mark.volume
def test_an_edited_method_runs_again_and_replaces_its_record(bench, run):
    bench("fixed")
    assert "2 from an earlier run" in bench("fixed").stderr
    Path("mine.py").write_text(METHODS.replace("[0.5]", "[1.0]"))
    assert "1 from an earlier run" in bench("fixed").stderr
    run("report", "out")
    assert [float(row["objective"]) for row in table("runs")] == pytest.approx([2.5, 2.5])


def test_a_false_bound_is_contradicted(bench, run):
    bench("boastful")
    outcome = run("report", "out", "--only", "native")
    assert outcome.exit_code == 1 and "the bound 4 of boastful" in outcome.stderr
    run("report", "out")
    assert [row["proved"] for row in table("summary")] == ["1", "0"]


def test_a_model_with_another_objective_is_told_so(bench):
    Path("mine.py").write_text(METHODS.replace("** 2 / 2", "** 2"))
    assert "the problem's objective at its best (w, b)" in bench("own_model").stderr


@pytest.mark.volume
def test_a_formulation_that_fails_on_some_problems_stays_one_configuration(bench, run):
    Path("mine.py").write_text(METHODS.replace("range(problem.n)", "range(5 // (problem.C == 1))"))
    bench("own_model", plan='C = [1, 2]\nsolvers = ["scip"]\nrelax = [false, true]')
    run("report", "out")
    errors = {row["configuration"]: row["errors"] for row in table("summary")}
    assert errors == {"scip": "0", "own_model on scip": "1"}


def test_a_pyomo_model_goes_to_each_general_solver_with_its_root_and_accuracy(bench, run):
    plan = 'solvers = ["native", "scip"]\nrelax = [false, true]\ntest = [".train", ".test"]'
    assert bench("own_model", "fixed", plan=plan).exit_code == 0
    found = records()
    assert len(found) == 6
    assert found["own_model on scip"]["status"] == "optimal"
    assert found["own_model on scip"]["objective"] == pytest.approx(2.5, rel=1e-4)
    assert found["native"]["test_accuracy"] == 0.75
    assert (
        run("report", "out", "--only", "own*", "--rename", "own_model on scip=mine").exit_code == 0
    )
    (row,) = table("comparison")
    root = found["own_model on scip relaxed"]["details"]["solver_bound"]
    assert 0 < root < 1.5
    assert float(row["mine: root gap (%)"]) == pytest.approx(100 * (1 - root / 2.5), rel=1e-3)
    assert [row["configuration"] for row in table("summary")] == ["mine"]
    assert "the configurations are" in run("report", "out", "--only", "gurobi").stderr


@pytest.mark.parametrize(
    ("method", "plan", "fault"),
    [
        ("absent", "", "mine.py has no function 'absent'"),
        ("scip", "", "one of our solvers"),
        ("fixed", 'test = [".train", ".holdout"]', "b.holdout is not there"),
        ("fixed", 'test = ".test"', "test must be two texts"),
        ("fixed", 'validation = [".train", ".v"]', "no instance has a validation file"),
        ("fixed", 'method = "mine.py:fixed"', "not a key of a plan"),
    ],
)
def test_bad_input_is_refused_before_any_run(bench, method, plan, fault):
    outcome = bench(method, plan=plan)
    assert outcome.exit_code != 0 and fault in outcome.stderr and not Path("out").exists()


def test_C_is_chosen_on_the_validation_file_and_not_on_the_test_file(bench, run, tmp_path):
    """At C = 0.001 the model is constant, and wins on validation rows of one class."""
    write_csv(tmp_path / "b.valid", np.array([[1.0], [2]]), np.array([-1, -1]))
    bench(plan='C = [0.001, 1]\ntest = ["train", "test"]\nvalidation = ["train", "valid"]')
    run("report", "out")
    assert [list(row.values()) for row in table("accuracy")] == [
        ["b.train", "chosen", "50.0", "0.001"]
    ]
    assert "chosen" in Path("out/accuracy.tex").read_text()


def test_a_record_from_python_is_reported_and_verified(bench, run):
    bench()
    result = replace(solve(Problem(*B), "heuristic"), solver="mine")
    with open("out/results.jsonl", "a") as file:
        print(json.dumps(result.to_record("b.train")), file=file)
        print(json.dumps(replace(result, solver="unnamed").to_record()), file=file)
    assert "2 of 3 records: 0 faults" in run("verify", "out").stdout
    assert run("report", "out").exit_code == 0
    (row,) = table("comparison")
    assert float(row["mine: seconds"]) == result.seconds


@pytest.mark.parametrize("solver", ["scip", "highs"])
def test_the_relaxation_is_the_hinge_svm_at_a_lower_C(solver):
    """With z relaxed, a unit of slack costs ``C × cap / M``."""
    X, y = blobs(20, 2, flips=3)
    hinge = solve(Problem(X, y, loss="hinge", C=2 / 400), gap=1e-8).objective
    relaxed = solve(Problem(X, y), solver, relax=True, big_m=400, cold=True)
    assert relaxed.status == "heuristic" and relaxed.bound == pytest.approx(hinge, rel=1e-3)
    model = build_model(Problem(X, y), big_m=400)
    assert solve_model(model, solver, relax=True).bound == pytest.approx(hinge, rel=1e-3)


def test_one_M_for_each_row_is_believed_only_where_it_is_large_enough():
    problem = Problem(*B)
    enough = np.array([build_model(problem).M[i] for i in range(5)])
    assert solve(problem, big_m=enough, cold=True).status == "optimal"
    short = solve(problem, big_m=np.r_[enough[:4], 1.0], cold=True)
    assert short.status != "optimal" and "M = 1 is not proved" in short.message
    assert build_model(problem, big_m=[1, 2, 3, 4, 5]).M[3] == 4
    with pytest.raises(InputError, match="one for each of the 5 rows"):
        solve(problem, big_m=[1, 2])


@pytest.mark.parametrize("kernel", ["linear", "rbf"])
def test_predict_agrees_with_libsvm(kernel):
    (X, y), new = blobs(40, 2, flips=4), blobs(30, 2, seed=1)[0]
    labels = np.where(y > 0, "yes", "no")
    problem = Problem(X, labels, loss="hinge", kernel=kernel)
    expected = SVC(kernel=kernel).fit(X, labels).predict(new)
    assert problem.predict(solve(problem), new).tolist() == expected.tolist()
    with pytest.raises(InputError, match="has 1 columns"):
        problem.predict(solve(problem), new[:, :1])


def test_fourteen_curves_all_look_different():
    curves = {f"solver{k}": (np.array([1.0, 2 + k]), np.array([0.5, 1])) for k in range(14)}
    lines = step_chart(curves, "x", "y").axes[0].lines
    assert (
        len({(line.get_color(), line.get_linestyle(), line.get_marker()) for line in lines}) == 14
    )
