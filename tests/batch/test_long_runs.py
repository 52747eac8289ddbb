"""Checkpoints, a tree that a real Dask cluster shares, the log and the callback."""

import json
import pickle
import random
import shutil
import signal
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pytest
from samples import ROOT, B, blobs, hard, write_csv
from test_batches import cluster, wait_until  # noqa: F401

from rampsvm import InputError, Problem, checker, solve, solve_path
from rampsvm.solvers.search import checkpoint, remote, tree, trees

SLICED = [
    ({}, {"search": "box"}),
    ({"loss": "step"}, {"search": "box"}),
    ({"norm": "l1", "sign": {0: "-"}}, {}),
    ({"max_outliers": 9}, {"search": "box"}),
    ({}, {"search": "sample", "threads": 2}),
    ({"max_features": 2}, {}),
]


def medium(**options):
    return Problem(*blobs(70, 4, distance=2.5, flips=6), **options)


@pytest.mark.parametrize("options, settings", SLICED, ids=str)
@pytest.mark.grid(7)
def test_a_solve_in_slices_reaches_the_same_optimum(options, settings, tmp_path):
    whole = solve(problem := medium(**options), **settings)
    runs, limit = [], whole.nodes // (2 if "max_features" in options else 5)
    while not runs or runs[-1].status == "node_limit":
        runs.append(solve(problem, checkpoint=tmp_path, node_limit=limit, **settings))
        assert runs[-1].bound <= whole.objective and len(runs) < 15
    assert runs[-1].status == "optimal" and runs[-1].details["runs"] == len(runs) > 1
    assert runs[-1].objective == pytest.approx(whole.objective, rel=1e-4)
    assert runs[-1].nodes > limit and not runs[-1].warnings[1:]
    again = solve(problem, checkpoint=tmp_path, proof=tmp_path / "proofs", **settings)
    assert (
        again.nodes == runs[-1].nodes and checker.check(again.proof) and again.status == "optimal"
    )


def test_the_bound_of_groups_goes_on(tmp_path):
    problem = Problem(*hard(1200, 3), kernel="rbf", C=0.2)
    settings = {"checkpoint": tmp_path, "node_limit": 300, "disable": ["perspective"]}
    first, second = (solve(problem, **settings) for _ in "12")
    assert 0 < first.details["groups"] < second.details["groups"] and first.bound < second.bound


@pytest.mark.parametrize("change, name", [({"C": 2}, "C"), ({"trusted": [0]}, "data")])
def test_a_checkpoint_of_another_problem_is_refused_and_left(change, name, tmp_path):
    solve(Problem(*B), checkpoint=tmp_path)
    before = (path := tmp_path / "checkpoint.npz").read_bytes()
    with pytest.raises(InputError, match=f"its {name} differs"):
        solve(Problem(*B, **change), checkpoint=tmp_path)
    with pytest.raises(InputError, match="its search differs"):
        solve(Problem(*B), checkpoint=tmp_path, search="box")
    assert path.read_bytes() == before
    for damaged in (b"", before[:-30], before.replace(b'"bound"', b'"b0und"'), b"text"):
        path.write_bytes(damaged)
        with pytest.raises(InputError, match="is damaged"):
            solve(Problem(*B), checkpoint=tmp_path)
        assert path.read_bytes() == damaged


def test_nodes_in_other_coordinates_are_not_used(tmp_path, monkeypatch):
    first = solve(medium(), checkpoint=tmp_path, node_limit=500)
    monkeypatch.setattr(trees.Trees, "coordinates", "another machine's")
    second = solve(medium(), checkpoint=tmp_path)
    assert second.status == "optimal" and "rounded otherwise" in second.warnings[0]
    assert second.bound >= first.bound


def test_a_format_1_checkpoint_goes_on(run):
    shutil.copytree(ROOT / "tests/fixtures/checkpoint-format-1", ".", dirs_exist_ok=True)
    (record,) = run("solve", "rows.csv", "--checkpoint", ".", "--json").records
    (fresh,) = run("solve", "rows.csv", "--json").records
    assert (record["status"], record["details"]["runs"]) == ("optimal", 2)
    assert record["objective"] == pytest.approx(fresh["objective"], rel=1e-4)


def test_a_batch_resumes_its_unfinished_solves(run):
    write_csv(Path("a.csv"), medium().X, medium().y)
    words = ["solve", "a.csv", "-C", 1, "-C", 2, "--node-limit", 600, "--checkpoint", "c", "--json"]
    first, second = (run(*words, "--out", "out").records for _ in "12")
    assert [r["status"] for r in first] == ["node_limit"] * 2
    assert len(list(Path("c").glob("*/checkpoint.npz"))) == 2
    assert all(a["seconds"] < b["seconds"] for a, b in zip(first, second, strict=True))
    assert all(a["trace"][0] == b["trace"][0] for a, b in zip(first, second, strict=True))
    assert all(a["nodes"] < b["nodes"] for a, b in zip(first, second, strict=True))
    assert len(Path("out/results.jsonl").read_text().splitlines()) == 2


def test_sigterm_saves_and_sigkill_loses_only_time(run):
    write_csv(Path("a.csv"), *hard(150, 8))
    command = [
        sys.executable,
        "-m",
        "rampsvm",
        "solve",
        "a.csv",
        "--checkpoint",
        "c",
        "--json",
        "--log",
    ]
    for kind in (signal.SIGKILL, signal.SIGTERM):
        with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
            next(line for line in process.stderr if b"incumbent" in line)
            wait_until(Path("c/checkpoint.npz").exists)
            time.sleep(random.Random(0).random() / 2)
            process.send_signal(kind)
            output = process.communicate()[0]
    (last,), stopped = run(*command[3:-1], "--node-limit", 0).records, json.loads(output)
    assert (stopped["status"], last["details"]["runs"]) == ("interrupted", 3)
    assert (last["nodes"], last["bound"]) == (stopped["nodes"], stopped["bound"])


def test_a_shared_tree_survives_a_dead_worker(cluster, tmp_path, monkeypatch):  # noqa: F811
    address, workers = cluster
    for module in (tree, remote):
        monkeypatch.setattr(module, "TASK_WORK", 5e6)
    dive, tasks = remote.Cluster.dive, []

    def dive_and_kill(crew, *arguments):
        tasks.append(None)
        if len(tasks) == 8:
            workers[0].kill()
        return dive(crew, *arguments)

    monkeypatch.setattr(remote.Cluster, "dive", dive_and_kill)
    problem = Problem(*blobs(90, 4, distance=1.5, flips=9), loss="step")
    shared = solve(
        problem,
        search="sample",
        scheduler=address,
        share_tree=True,
        proof=tmp_path,
        time_limit=None,
    )
    assert (
        shared.status == "optimal" and shared.details["tasks"] > 8 and checker.check(shared.proof)
    )
    assert shared.objective == pytest.approx(solve(problem).objective, rel=1e-4)


def test_the_log_has_the_problem_aligned_rows_and_a_summary(capsys):
    result = solve(medium(), log=True)
    lines = capsys.readouterr().err.splitlines()
    assert lines[0].startswith("Problem(70 × 4") and lines[1].startswith("after presolve: 70 rows")
    assert lines[2].split() == ["seconds", "nodes", "open", "incumbent", "bound", "gap"]
    assert len({len(line) for line in lines[2:-7]}) == 1 and lines[-7] == "status     optimal"
    assert float(lines[-8].split()[-3]) == pytest.approx(result.objective) and not result.warnings


def test_the_callback_gets_the_incumbent_and_stops_the_solve():
    (X, y), seen = hard(150, 8), []

    def watch(now):
        seen.append(now)
        now.stop()

    assert solve(Problem(X, y), progress=watch).status == "interrupted"
    now = pickle.loads(pickle.dumps(seen[0]))
    losses = np.clip(1 - y * (X @ now.w + now.b), 0, 2)
    assert now.w @ now.w / 2 + losses.sum() == pytest.approx(now.objective)


def test_a_checkpoint_is_found_by_its_contents(run):
    write_csv(Path("a.csv"), medium().X, medium().y)
    shutil.copy("a.csv", "b.csv")
    limits = ["--node-limit", 100, "--checkpoint", "c", "--json"]
    calls = ["a.csv", "-C", 1, "-C", 2], ["./a.csv", "-C", 1, "-C", 2], ["b.csv"]
    runs = [run("solve", *words, *limits).records[0]["details"].get("runs") for words in calls]
    assert runs == [None, 2, 3]


def test_a_path_goes_on_from_its_checkpoints(tmp_path):
    for _ in range(2):
        results = solve_path(medium(), [1, 2, 3], checkpoint=tmp_path, node_limit=100)
    assert [result.details["runs"] for result in results] == [2, 2, 2]


def test_a_checkpoint_folder_in_use_is_refused(tmp_path):
    with checkpoint.locked(tmp_path), pytest.raises(InputError, match="another run"):
        solve(Problem(*B), checkpoint=tmp_path)
    with checkpoint.locked(tmp_path, by_many=True), pytest.raises(InputError, match="another run"):
        solve_path(Problem(*B), [1, 2], checkpoint=tmp_path)


def test_a_changed_kernel_function_is_refused(tmp_path):
    for _ in range(2):
        solve(Problem(*B, kernel=lambda U, V: U @ V.T), checkpoint=tmp_path)
    with pytest.raises(InputError, match="its kernel function differs"):
        solve(Problem(*B, kernel=lambda U, V: 2 * U @ V.T), checkpoint=tmp_path)
