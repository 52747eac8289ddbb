"""The batch runner: its cost a job, its memory, its speed-up, and its survival of SIGKILL."""

import json
import random
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from common import arguments, peak_megabytes, timed

from rampsvm.data.generate import generate, instance_text


def make(folder: Path, count: int, n: int, d: int) -> Path:
    folder.mkdir()
    for seed in range(count):
        (folder / f"{seed}.txt").write_text(instance_text(*generate(n, d, seed=seed), "brooks"))
    return folder


def launch(*words: object) -> subprocess.Popen:
    command = [sys.executable, "-m", "rampsvm", "solve", *map(str, words)]
    return subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)


def records(out: Path) -> list[dict]:
    return [json.loads(line) for line in (out / "results.jsonl").read_text().splitlines()]


def overhead(home: Path) -> None:
    for count in (100, 1000):
        folder, out = make(home / f"tiny{count}", count, 12, 2), home / f"out{count}"
        peak, wall = timed(lambda f=folder, o=out: peak_megabytes("solve", f, "--out", o, "--json"))
        extra = 1000 * (wall - sum(record["seconds"] for record in records(out))) / count
        print(f"{count} tiny files: {extra:.1f} ms each beyond solving; peak {peak:.0f} MB")


def speedup(home: Path) -> None:
    """Two separate commands on half the files each show what the machine itself allows."""
    files = sorted(make(home / "heavy", 8, 100, 10).iterdir())
    words = ["--search", "box", "--node-limit", 100_000, "--time-limit", "inf"]

    def halves() -> list[int]:
        return [run.wait() for run in [launch(*files[k::2], *words) for k in (0, 1)]]

    one, two = (timed(lambda j=j: launch(*files, *words, "--jobs", j).wait())[1] for j in (1, 2))
    print(f"one job {one:.1f} s; two jobs {one / two:.2f} times faster", end="; ")
    print(f"two commands {one / timed(halves)[1]:.2f} times faster")


def kills(home: Path) -> None:
    folder, rng = make(home / "many", 600, 60, 3), random.Random(0)
    launch(folder, "--out", home / "calm", "--jobs", 2).wait()
    for _ in range(20):
        with launch(folder, "--out", home / "killed", "--jobs", 2) as process:
            time.sleep(rng.uniform(0.3, 3.0))
            assert process.poll() is None
            process.kill()
    kept = len((home / "killed/results.jsonl").read_text().splitlines())
    launch(folder, "--out", home / "killed", "--jobs", 2).wait()
    calm, killed = (
        sorted((r["instance"], r["objective"]) for r in records(home / name))
        for name in ("calm", "killed")
    )
    print(f"{kept} records after 20 kills, {len(killed)} at the end; as if calm: {calm == killed}")


if __name__ == "__main__":
    parts = {part.__name__: part for part in (overhead, speedup, kills)}
    with tempfile.TemporaryDirectory() as scratch:
        for name in arguments(__doc__, parts=parts).only:
            parts[name](Path(scratch))
