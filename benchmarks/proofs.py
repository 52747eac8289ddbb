"""Proofs beyond the plans: very many rows, open gaps, accelerations and paths."""

import json
import resource
import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path
from typing import Any

from common import (
    arguments,
    load,
    problem_from,
    standardised,
    timed,
)

from rampsvm import Problem, solve, solve_path
from rampsvm.data.generate import generate, instance_text

SWITCHED = [
    ("n100d10BTj0", "step", 1, "sample", ["cores", "learning", "lookahead"]),
    ("n60d10ATj0", "ramp", 0.1, "sample", ["cores", "learning", "lookahead"]),
    ("n200d5ATj0", "step", 10_000, "box", ["cones", "shrinking"]),
    ("n500d5ATj0", "ramp", 100, "box", ["corners"]),
]


def large(folders: Any) -> None:
    """Each is one command, so reading the file counts. The peak is the largest of any so far."""
    X, labels = load(folders.data / "Skin_NonSkin.txt")
    skin = standardised(X), 2 * (labels == labels[0]) - 1
    solve(problem_from(folders.brooks / "n60d2ATj0"))  # compiles, if need be
    for n in (100_000, None, 1_000_000):
        with tempfile.TemporaryDirectory() as scratch:
            path = Path(scratch) / "rows.txt"
            path.write_text(instance_text(*(generate(n, 2) if n else skin), "brooks"))
            command = [sys.executable, "-m", "rampsvm", "solve", path, "--time-limit=300", "--json"]
            output, seconds = timed(partial(subprocess.check_output, command))
        record, peak = json.loads(output), resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss
        size = f"{record['n']:,} x {record['d']}"
        print(f"{size}: {record['status']}, {seconds:.0f} s, {peak / 1024:.0f} MB", flush=True)


def gaps(folders: Any) -> None:
    """Data that no tree can finish."""
    for name in ("diabetes", "magic04.data", "spambase.data"):
        X, labels = load(folders.data / name)
        problem = Problem(standardised(X), 2 * (labels == labels[0]) - 1)
        for off in ([], ["groups"]):
            result = solve(problem, time_limit=30, disable=off)
            print(f"{name}, {X.shape}, without {off}: gap {result.gap:.1%}", flush=True)


def switches(folders: Any) -> None:
    for name, loss, C, search, names in SWITCHED:
        problem = problem_from(folders.brooks / name, loss=loss, C=C)
        for off in [[], *([switch] for switch in names)]:
            result = solve(problem, search=search, disable=off, time_limit=30)
            outcome = f"{result.status}, {result.nodes} nodes, {result.seconds:.2f} s"
            print(f"{name}, {loss}, C = {C}, without {off}: {outcome}", flush=True)


def path(folders: Any) -> None:
    """Nine values of C, as a path and one by one."""
    Cs = [10 ** (k / 2) for k in range(9)]
    for name, loss in [("n200d5ATj0", "step"), ("n200d5ATj0", "ramp"), ("n100d10BTj0", "step")]:
        problem = problem_from(folders.brooks / name, loss=loss)
        alone = sum(solve(problem.with_C(C)).seconds for C in Cs)
        together = sum(result.seconds for result in solve_path(problem, Cs))
        print(f"{name}, {loss}: {together:.2f} s as a path, {alone:.2f} s alone", flush=True)


if __name__ == "__main__":
    parts = {part.__name__: part for part in (large, gaps, switches, path)}
    given = arguments(__doc__, "data", "brooks", parts=parts)
    for part in given.only:
        parts[part](given)
