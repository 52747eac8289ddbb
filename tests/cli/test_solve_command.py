import json
import os
import signal
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from samples import ROOT, A, B, hard, write_csv

from rampsvm.data.generate import generate
from rampsvm.data.solu import read_solu

COMMAND = [sys.executable, "-m", "rampsvm"]


def test_every_shipped_instance_is_proved_at_its_optimum(run):
    known = read_solu(str(ROOT / "instances/optima.solu"))
    outcome = run("solve", ROOT / "instances", "--json")
    assert outcome.exit_code == 0 and len(outcome.records) == len(known) == 20
    for record in outcome.records:
        assert record["status"] == "optimal"
        assert record["objective"] == pytest.approx(
            known[Path(record["instance"]).name].best, rel=1e-4
        )


@pytest.mark.parametrize(
    "text",
    [
        "5\n1\n-1 -2\n-1 -1\n1 1\n1 2\n-1 20\n",
        "-1 -2\n-1 -1\n1 1\n1 2\n-1 20\n",
        "-1 1:-2\n-1 1:-1\n+1 1:1\n+1 1:2\n-1 1:20\n",
        "x,label\n-2,no\n-1,no\n1,yes\n2,yes\n20,no\n",
    ],
)
def test_the_record_is_the_same_in_every_format(run, text):
    Path("b").write_text(text)
    first, second = run("solve", "b", "-C", 1, "-C", 10, "--json").records
    assert (first["instance"], first["n"], first["d"], first["format"]) == ("b", 5, 1, 5)
    assert (first["solver"], first["status"], first["outliers"]) == ("native", "optimal", [4])
    assert [*first["w"], first["b"], first["objective"]] == pytest.approx([1, 0, 2.5], abs=1e-9)
    assert (second["C"], second["objective"]) == (10, pytest.approx(20.5))


def test_people_get_a_table(run):
    outcome = run("solve", write_csv(Path("[b].csv"), *B))
    header, row = outcome.stdout.splitlines()
    shown = dict(zip(header.split(), row.split(), strict=True))
    assert (shown["instance"], shown["status"], shown["objective"]) == ("[b].csv", "optimal", "2.5")
    assert "5 rows, 1 features; label column 'label'; positive class 1" in outcome.stderr


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("1 1:1\n-1 1:0,5\n", "bad: line 2: could not convert string to float: '0,5'"),
        ("1 1:2\n1 1:3\n", "bad: only one class, 1,"),
        ("-1 1:1\n1 1:nan\n", "bad: line 2: a value is not a finite number"),
        ("-1 1:1\n1 5000000000:1\n", "bad: line 2: an index is past the limit"),
        ("", "bad: is empty"),
    ],
)
def test_a_bad_file_is_named_and_the_others_are_solved(run, text, cause):
    Path("bad").write_text(text)
    outcome = run("solve", write_csv(Path("a"), *A), "bad", write_csv(Path("b"), *B), "--json")
    assert [record["status"] for record in outcome.records] == ["optimal", "error", "optimal"]
    assert cause in outcome.records[1]["message"] and cause in outcome.stderr
    assert outcome.exit_code == 1


@pytest.mark.parametrize(
    "words", [["-C", "0"], ["-C", "nan"], ["--gap", "2"], ["--power", "2"], ["--option", "no=1"]]
)
def test_wrong_usage_exits_with_2(run, words):
    outcome = run("solve", write_csv(Path("a"), *A), *words)
    assert (outcome.exit_code, outcome.stdout) == (2, "")


def test_a_record_serves_as_a_start(run):
    path = write_csv(Path("b"), *B)
    Path("start.json").write_text(run("solve", path, "--json").stdout)
    (record,) = run("solve", path, "--start", "start.json", "--node-limit", 0, "--json").records
    assert (record["objective"], record["details"]["start"]) == (pytest.approx(2.5), "used")


@pytest.mark.parametrize("solver", ["native", "scip", "highs"])
@pytest.mark.grid(3)
def test_ctrl_c_keeps_the_incumbent_and_starts_nothing_more(tmp_path, solver):
    X, y = hard(200, 10)
    files = [write_csv(tmp_path / n, *data) for n, data in {"b": B, "h": (X, y), "a": A}.items()]
    words = ["solve", *files, "--solver", solver, "--no-tighten", "--time-limit", "300", "--json"]
    with subprocess.Popen([*COMMAND, *words], stdout=-1, stderr=-1, text=True) as process:
        assert any("200 rows" in line for line in process.stderr)
        with pytest.raises(subprocess.TimeoutExpired):
            process.wait(3)
        process.send_signal(signal.SIGINT)
        records = [json.loads(line) for line in process.stdout]
    assert [record["status"] for record in records] == ["optimal", "interrupted"]
    assert records[1]["bound"] <= records[1]["objective"] <= 2 * min((y > 0).sum(), (y < 0).sum())
    assert process.returncode == 130


def test_help_imports_neither_numpy_nor_numba():
    words = [sys.executable, "-X", "importtime", "-m", "rampsvm", "solve", "--help"]
    outcome = subprocess.run(words, capture_output=True, text=True, check=True)
    assert "--time-limit" in outcome.stdout and "click" in outcome.stderr
    assert "numpy" not in outcome.stderr and "numba" not in outcome.stderr


def test_generate_is_seeded_and_its_formats_agree(run):
    assert run("generate", "--seed", 1).stdout == run("generate", "--seed", 1).stdout
    assert run("generate", "--seed", 1).stdout != run("generate", "--seed", 2).stdout
    for name in ("g.txt", "g.csv", "g.libsvm"):
        run("generate", "-n", 30, "--flip", 0.1, "-o", name)
    records = run("solve", ".", "--json").records
    assert len(records) == 3 and len({record["data_hash"] for record in records}) == 1


def test_the_recipes_follow_their_description():
    X, y = generate(40_000, 4, "clean")
    assert np.mean((X.sum(axis=1) < 2) == (y > 0)) == pytest.approx(0.841, abs=0.01)
    assert np.mean(generate(40_000, 4, "clean", flip=0.2)[1] != y) == 0.2
    X, y = generate(40_000, 4, "cluster")
    in_cluster = np.abs(X - 5).max(axis=1) < 0.6
    assert in_cluster.mean() == pytest.approx(0.1, abs=1e-3) and (y[in_cluster] == 1).all()
    X, y = generate(40_000, 4, "diffuse")
    assert X[y > 0].var() == pytest.approx(0.9 + 0.1 * 100, rel=0.1)


def test_an_instance_format_needs_no_remark_and_an_idle_option_gets_one(run):
    Path("brooks").write_text("4\n1\n-1 -2\n-1 -1\n1 1\n1 2\n")
    Path("libsvm").write_text("-1 1:-1\n1 1:1\n")
    assert run("solve", "brooks", "libsvm").stderr == "2 optimal\n"
    said = run("solve", "brooks", "libsvm", "--no-tighten", "--epsilon", 1, "--sheet", "a").stderr
    assert said.count("ignores the option tighten") == said.count("--epsilon does nothing") == 1
    assert "--sheet does nothing" in said


def test_a_precomputed_kernel_with_serial_numbers_in_any_order(run):
    rows = [(-1, 2, "1:2 2:1 3:-1"), (1, 3, "1:-2 2:-1 3:1"), (-1, 1, "1:4 2:2 3:-2")]
    text = "".join(f"{label} 0:{serial} {values}\n" for label, serial, values in rows)
    (record,) = run("solve", "-", "--kernel", "precomputed", "--json", input=text).records
    assert record["objective"] == pytest.approx(0.5)


def test_a_damaged_cache_of_compiled_code_is_rebuilt(tmp_path):
    program = "from rampsvm.core.kernels import Kernel; import numpy as n; x = n.eye(1);"
    program += "print(Kernel('rbf').matrix(x, 0 * x).round(4))"
    variables = {**os.environ, "NUMBA_CACHE_DIR": str(tmp_path)}

    def compiles():
        ran = subprocess.run([sys.executable, "-c", program], env=variables, capture_output=True)
        assert ran.stdout.strip() == b"[[0.3679]]", ran.stderr
        return bool(ran.stderr)

    assert compiles()
    (file,) = tmp_path.rglob("*.code")
    whole = file.read_bytes()
    for damaged in (whole[:100], whole[:-50] + bytes(50)):
        file.write_bytes(damaged)
        assert compiles()
    assert not compiles()
