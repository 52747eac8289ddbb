"""Result folders, workers that die, and a real Dask cluster on loopback."""

import json
import os
import random
import resource
import shutil
import signal
import subprocess
import sys
import time
from contextlib import contextmanager, suppress
from pathlib import Path

import psutil
import pytest
from samples import ROOT, A, B, blobs, hard, write_csv

from rampsvm.batch import sandbox
from rampsvm.batch.jobs import Job
from rampsvm.batch.store import Store, read_results
from rampsvm.core.settings import Settings
from rampsvm.runtime.child import Child
from rampsvm.runtime.clock import CLOCK

SOLVE = [sys.executable, "-m", "rampsvm", "solve"]


def saved(folder="out"):
    return [json.loads(line) for line in (Path(folder) / "results.jsonl").read_text().splitlines()]


def objectives(records):
    return sorted((r["instance"], r["C"], r["status"], r["objective"]) for r in records)


def start(*words, **more):
    return subprocess.Popen([*SOLVE, *map(str, words)], stdout=-1, stderr=-1, text=True, **more)


def wait_until(condition):
    for _ in range(6000):
        if found := condition():
            return found
        time.sleep(0.02)
    raise AssertionError("waited in vain")


def lines_on_disk():
    path = Path("out/results.jsonl")
    return path.read_text().count("\n") if path.exists() else 0


@pytest.fixture
def files(run):
    Path("in").mkdir()
    return [write_csv(Path(f"in/{k:02}.csv"), *blobs(20, seed=k, flips=2)) for k in range(6)]


@pytest.fixture
def b_h_a(run):
    return [
        write_csv(Path(name), *data) for name, data in {"b": B, "h": hard(200, 10), "a": A}.items()
    ]


def test_running_again_does_only_what_is_new(run, files):
    Path("in/bad.csv").write_text("x,label\n1,a\noops,b\n2,a\n")
    first = run("solve", "in", "--out", "out", "--jobs", 2, "--json")
    assert first.exit_code == 1 and objectives(first.records) == objectives(saved())
    write_csv(Path("in/bad.csv"), *A)
    write_csv(files[0], *B)
    shutil.copy(files[1], "in/copy.csv")
    files[2].rename("in/moved.csv")
    second = run("solve", "in", "--out", "out", "--json")
    assert second.exit_code == 0 and "8 optimal (5 from an earlier run)" in second.stderr
    assert [r["instance"] for r in saved()[6:]] == ["in/00.csv", "in/bad.csv", "in/copy.csv"]
    assert "(8 from an earlier run)" in run("solve", "in", "--out", "out", "-C", 1, "-C", 2).stderr
    assert len(saved()) == 17


def test_a_jobs_key_is_stable_across_releases():
    assert (
        Job("a").key() == Job("b", options={"C": 1, "loss": "ramp"}).key() == "44136fa355b3678a1146"
    )
    assert Job("a", options={"C": 2}).key() == Job("a", options={"C": 2.0}).key() != Job("a").key()
    assert Job("a", settings=Settings(seed=1)).key() != Job("a").key()


def test_a_half_written_line_costs_only_itself(run, files):
    run("solve", "in", "--out", "out")
    whole, path = saved(), Path("out/results.jsonl")
    path.write_bytes(path.read_bytes()[:-40])
    assert "(5 from an earlier run)" in run("solve", "in", "--out", "out").stderr
    assert saved()[:5] == whole[:5] and objectives(saved()) == objectives(whole)
    path.write_text("my notes\n" + path.read_text())
    outcome = run("solve", "in", "--out", "out")
    assert "line 1 is not a JSON record" in outcome.stderr and path.read_text().startswith(
        "my notes"
    )


def test_a_full_disk_keeps_the_finished_records(run, files):
    run("solve", files[0], "--out", "out")
    room = int(3.5 * Path("out/results.jsonl").stat().st_size)
    with start(
        "in",
        "--out",
        "out",
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (room, room)),
    ) as process:
        errors = process.communicate()[1]
    assert (
        process.returncode == 1
        and "records so far are kept" in errors
        and "Traceback" not in errors
    )
    assert len(saved()) == 3
    assert "6 optimal (3 from an earlier run)" in run("solve", "in", "--out", "out").stderr


def test_a_second_run_on_a_live_folder_is_refused(run, files):
    store = Store("out")
    outcome = run("solve", "in", "--out", "out")
    store.close()
    assert outcome.exit_code == 1 and "another run is using out" in outcome.stderr
    assert run("solve", "in", "--out", "out").exit_code == 0


@pytest.mark.volume
def test_a_batch_survives_being_killed_again_and_again(run, files):
    words = ["in", "--out", "out", "--jobs", 2, *(word for C in range(1, 21) for word in ("-C", C))]
    rng = random.Random(0)
    for _ in range(4):
        before = lines_on_disk()
        with start(*words) as process:
            wait_until(lambda before=before: lines_on_disk() > before or process.poll() is not None)
            workers = psutil.Process(process.pid).children() if process.poll() is None else []
            time.sleep(rng.random() / 10)
            process.kill()
        wait_until(lambda workers=workers: all(is_gone(worker) for worker in workers))
    assert run("solve", *words).exit_code == 0
    assert objectives(saved()) == objectives(run("solve", words[0], *words[5:], "--json").records)


def is_gone(process):
    try:
        return process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


@pytest.mark.parametrize(
    ("how", "cause"), [(signal.SIGKILL, "memory"), (signal.SIGSEGV, "crashed")]
)
def test_a_dead_worker_costs_one_record(b_h_a, how, cause):
    with start(*b_h_a, "--out", "out", "--time-limit", 300) as process:
        assert any("200 rows" in line for line in process.stderr)
        psutil.Process(process.pid).children()[0].send_signal(how)
        process.communicate()
    assert [record["status"] for record in saved()] == ["optimal", "error", "optimal"]
    assert cause in saved()[1]["message"] and process.returncode == 1


def test_a_hung_worker_is_killed(b_h_a, monkeypatch):
    monkeypatch.setattr(sandbox, "GRACE_SECONDS", 0.1)

    def freeze(kind, _value):
        if kind == "read":
            Child.of_this_thread(1).process.send_signal(signal.SIGSTOP)
        return False

    job = Job("h", settings=Settings(time_limit=0.3))
    record = sandbox.run_sandboxed(job, Path("h").read_bytes(), freeze)
    assert record["status"] == "time_limit" and "hung" in record["message"]


class SlowToCompile(Job):
    def record(self, *arguments):
        with CLOCK.paused():
            time.sleep(3)
        return super().record(*arguments)


def test_a_worker_that_compiles_is_not_taken_for_hung(b_h_a, monkeypatch):
    monkeypatch.setattr(sandbox, "GRACE_SECONDS", 2)
    job = SlowToCompile("h", settings=Settings(time_limit=0.1))
    record = sandbox.run_sandboxed(job, Path("h").read_bytes(), lambda *_: False)
    assert record["status"] == "time_limit"


def test_ctrl_c_is_resumable(run, b_h_a):
    words = [*b_h_a, "--out", "out", "--time-limit", 6]
    with start(*words) as process:
        assert any("200 rows" in line for line in process.stderr)
        process.send_signal(signal.SIGINT)
        process.communicate()
    assert process.returncode == 130
    assert [(r["status"], r["b"] is not None) for r in saved()] == [
        ("optimal", True),
        ("interrupted", True),
    ]
    assert run("solve", *words).exit_code == 0
    assert [record["status"] for record in saved()] == ["optimal", "time_limit", "optimal"]


@contextmanager
def dask_processes(home, workers, *scheduler_words):
    """The address, and then the scheduler's process and the workers'."""
    shared = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
    shared += ["--scheduler-file", "scheduler.json"]

    def launch(*words):
        command = [sys.executable, "-m", "dask", *words, *shared]
        return subprocess.Popen(command, cwd=home, stderr=subprocess.DEVNULL)

    processes = [launch("scheduler", "--port", "0", *scheduler_words)]
    words = ["worker", "--nthreads", "1", "--no-nanny", *scheduler_words]
    processes += [launch(*words) for _ in range(workers)]
    file = home / "scheduler.json"
    try:
        wait_until(lambda: file.exists() and file.read_text().strip().endswith("}"))
        yield json.loads(file.read_text())["address"], processes
    finally:
        for process in processes:
            process.kill()
            process.wait()


@pytest.fixture
def cluster(tmp_path_factory):
    """A scheduler and two workers, in a folder where the instances are not."""
    with dask_processes(tmp_path_factory.mktemp("cluster"), 2) as (address, processes):
        yield address, processes[1:]


@pytest.mark.volume
def test_a_cluster_under_tls_sends_proofs_back(run, files, tmp_path_factory, monkeypatch):
    home = tmp_path_factory.mktemp("cluster")
    recipe = (ROOT / "docs/batches.md").read_text().split("### TLS")[1].split("```")[1]
    setup = [line for line in recipe.splitlines() if line.startswith(("openssl", "export"))]
    shown = subprocess.check_output(["bash", "-c", "\n".join([*setup, "env"])], cwd=home, text=True)
    for line in shown.splitlines():
        if line.startswith("DASK_"):
            monkeypatch.setenv(*line.split("=", 1))
    with dask_processes(home, 1, "--protocol", "tls") as (address, _):
        assert address.startswith("tls://127.0.0.1")
        with start("in", "--out", "out", "--proof", "proofs", "--scheduler", address) as process:
            said = process.communicate()[1]
    assert process.returncode == 0 and "whole data set" in said
    assert f"proofs of {len(saved())} records' bounds" in run("verify", "out").stdout


@pytest.mark.parametrize("victim", ["scheduler", "worker"])
def test_a_batch_ends_when_its_cluster_has_died(b_h_a, victim, tmp_path_factory):
    with (
        dask_processes(tmp_path_factory.mktemp("cluster"), 1) as (address, (scheduler, worker)),
        start("h", "-C", 1, "-C", 2, "--out", "out", "--scheduler", address) as process,
    ):
        children = wait_until(psutil.Process(worker.pid).children)
        for each in [scheduler] if victim == "scheduler" else [worker, *children]:
            with suppress(psutil.NoSuchProcess):  # a child ends with its worker
                each.kill()
        if victim == "worker":
            process.send_signal(signal.SIGINT)
        said = process.communicate(timeout=60)[1]
    assert "Traceback" not in said
    if victim == "scheduler":
        assert process.returncode == 1 and "lost the Dask scheduler" in said
    else:
        assert process.returncode == 130


def test_a_cluster_gives_the_same_records_though_a_worker_dies(run, files, cluster):
    address, workers = cluster
    costs = [word for C in range(1, 11) for word in ("-C", C)]
    with start("in", *costs, "--out", "out", "--scheduler", address) as process:
        busy = wait_until(
            lambda: lines_on_disk() and [w for w in workers if psutil.Process(w.pid).children()]
        )
        os.kill(busy[0].pid, signal.SIGKILL)
        process.communicate()
    assert process.returncode == 0
    assert objectives(saved()) == objectives(run("solve", "in", *costs, "--json").records)


def test_ctrl_c_reaches_the_cluster(b_h_a, cluster):
    with start(
        *b_h_a[:2], "--out", "out", "--time-limit", 300, "--scheduler", cluster[0]
    ) as process:
        wait_until(lines_on_disk)
        time.sleep(1)
        process.send_signal(signal.SIGINT)
        process.communicate()
    assert process.returncode == 130
    assert [record["status"] for record in saved()] == ["optimal", "interrupted"]


@pytest.mark.grid(2)
def test_a_worker_that_joins_late_gets_jobs(run, files, cluster):
    """Both of the first workers are frozen with jobs, so the rest need the newcomer."""
    address, workers = cluster
    costs = [word for C in range(1, 31) for word in ("-C", C)]
    command = [sys.executable, "-m", "dask", "worker", address, "--host", "127.0.0.1"]
    command += ["--nthreads", "1", "--no-nanny", "--no-dashboard"]
    with start("in", *costs, "--out", "out", "--scheduler", address) as process:
        wait_until(lines_on_disk)
        for worker in workers:
            worker.send_signal(signal.SIGSTOP)
        with subprocess.Popen(command, stderr=subprocess.DEVNULL) as late:
            try:
                wait_until(lambda: lines_on_disk() > 100)
            finally:
                late.kill()
                process.kill()
    assert {record["status"] for record in read_results("out")} == {"optimal"}


def test_a_backport_beside_the_package_does_not_hide_the_standard_library(run, files, tmp_path):
    site = tmp_path / "site"
    site.mkdir()
    (site / "rampsvm").symlink_to(ROOT / "rampsvm")
    (site / "pathlib.py").write_text("raise ImportError('an old backport')")
    program = f"""
import sys
sys.path.append({str(site)!r})
import rampsvm.cli
assert rampsvm.__file__.startswith({str(site)!r})
rampsvm.cli.main()"""
    words = [sys.executable, "-c", program, "solve", *files[:2], "--loss", "hinge"]
    assert "2 optimal" in subprocess.run(words, capture_output=True, text=True).stderr


@pytest.mark.parametrize("jobs", [1, 2])
def test_a_reader_that_leaves_ends_the_batch_quietly(files, jobs):
    with start("in", "-C", 1, "-C", 2, "-C", 3, "--json", "--jobs", jobs) as process:
        process.stdout.readline()
        process.stdout.close()
        errors = process.stderr.read()
    assert not any(word in errors for word in ("Traceback", "Warning", "Exception")), errors
