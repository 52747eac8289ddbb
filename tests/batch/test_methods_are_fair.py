"""Each run of a user's method stands alone, and the tables tell the truth about it."""

import json
from pathlib import Path

import pandas as pd
import psutil
import pytest
from samples import blobs, write_csv

from rampsvm.batch import sandbox

SCALED = """import helper
from rampsvm import solve
def f(problem):
    result = solve(problem)
    return result.w * helper.SCALE, result.b * helper.SCALE
"""


@pytest.fixture
def bench(run):
    def invoke(plan, files, *words):
        write_csv(Path("a.csv"), *blobs(14, flips=1))
        for name, text in {"p.toml": f'instances = ["a.csv"]\n{plan}', **files}.items():
            Path(name).parent.mkdir(exist_ok=True)
            Path(name).write_text(text)
        invoke.said = run("bench", "p.toml", "--out", "out", "--report", *words).stderr
        invoke.records = list(map(json.loads, Path("out/results.jsonl").read_text().splitlines()))
        return {record["solver"]: record for record in invoke.records}

    return invoke


def table(name):
    return pd.read_csv(f"out/{name}.csv", index_col="configuration")


def test_methods_share_no_module_and_an_edited_import_runs_again(bench):
    files = {"a/m.py": SCALED, "a/helper.py": "SCALE = 0.5", "b/m.py": SCALED}
    methods = ["--method", "a=a/m.py:f", "--method", "b=b/m.py:f"]
    plan = 'loss = "step"\nC = 10'
    found = bench(plan, files | {"b/helper.py": "SCALE = 1 - 1e-7"}, *methods)
    best = found["native"]["objective"]
    assert found["a"]["objective"] > 1.01 * best
    assert found["b"]["objective"] == pytest.approx(best)
    found = bench(plan, {"a/helper.py": "SCALE = 1"}, *methods, "--again", "native")
    assert found["a"]["objective"] == pytest.approx(best)
    assert [record["solver"] for record in bench.records[3:]] == ["native", "a"]
    assert table("summary")["runs"].tolist() == [1, 1, 1]
    comparison = Path("out/comparison.csv").read_text().splitlines()[0]
    assert comparison.count("objective") == 3 and comparison.count("nodes") == 1


def test_hangs_overruns_crashes_and_pools(bench, monkeypatch):
    monkeypatch.setattr(sandbox, "GRACE_SECONDS", 1.0)
    code = """import multiprocessing, os, subprocess, time
from rampsvm import solve
def hung(problem):
    open("pid", "w").write(str(subprocess.Popen(["sleep", "99"]).pid))
    time.sleep(99)
def late(problem):
    time.sleep(0.9)
    return solve(problem)
def crash(problem):
    os._exit(9)
def pooled(problem):
    with multiprocessing.get_context("fork").Pool(1) as pool:
        return pool.map(abs, [1, 1]), 0
"""
    names = ["hung", "late", "crash", "pooled"]
    found = bench("time_limit = 0.5", {"m.py": code}, *(f"--method={k}=m.py:{k}" for k in names))
    assert [found[name]["status"] for name in names[:3]] == ["time_limit", "time_limit", "error"]
    assert found["pooled"]["objective"] and "the method crash crashed" in bench.said
    assert table("summary")["proved"].to_dict() == {"native": 1, **dict.fromkeys(names, 0)}
    assert "1 of 1 problems" in Path("out/summary.md").read_text()
    left = int(Path("pid").read_text())
    assert not psutil.pid_exists(left) or psutil.Process(left).status() == psutil.STATUS_ZOMBIE


def test_a_pyomo_models_start_and_tightening_count_and_a_kernel_model_is_taken(bench):
    code = """from rampsvm import Result, build_model, solve
def tight(problem):
    return build_model(problem, tighten=True)
def kernel(problem):
    found = solve(problem)
    parts = {name: getattr(found, name) for name in ("support", "dual_coef", "b")}
    return Result(loss="ramp", C=1, solver="mine", status="heuristic", **parts)
"""
    found = bench("node_limit = 0", {"m.py": code}, "--method", "tight=m.py:tight")
    assert found["tight on scip"]["objective"] == pytest.approx(found["native"]["objective"], 0.1)
    assert table("setups").loc["tight on scip", "our tightening"] == "yes"
    found = bench('kernel = "rbf"', {}, "--method", "kernel=m.py:kernel")
    assert found["kernel"]["objective"] == pytest.approx(found["native"]["objective"])
