"""The cost around the search, under several checkouts side by side.

Each part runs in a process of its own for each checkout, one after the other, on one thread.
"""

import argparse
import os
import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from common import geometric_mean, load, problem_from, standardised, timed

from rampsvm import Problem, RampSVCCV, solve


def binary(path: Path, **options: Any) -> Problem:
    X, labels = load(path)
    return Problem(standardised(X), labels == labels[0], **options)


def small(given: Any) -> None:
    """The time includes stating the problem."""

    def milliseconds(X: Any, y: Any, C: float = 1.0) -> float:
        solve(Problem(X, y, C=C))
        return 1e3 * timed(lambda: solve(Problem(X, y, C=C)), repeats=15)[1]

    print(f"five rows: {milliseconds([[-2], [-1], [1], [2], [20]], [-1, -1, 1, 1, -1]):.2f} ms")
    for n in (60, 100):
        files = [load(given.brooks / f"n{n}d2{kind}Tj{j}") for kind in "AB" for j in range(3)]
        times = [milliseconds(*data, C) for data in files for C in (0.1, 1, 100)]
        print(f"{n} x 2: {geometric_mean(times):.2f} ms")


def gaps(given: Any) -> None:
    names = ("magic04.data", "spambase.data", "diabetes")
    problems = {name: binary(given.data / name) for name in names}
    problems["n500d10ATj0"] = problem_from(given.brooks / "n500d10ATj0")
    for name, problem in problems.items():
        found = [f"{solve(problem, time_limit=s).gap:.1%} after {s:g} s" for s in given.seconds]
        print(f"{name}: {', '.join(found)}", flush=True)


def features(given: Any) -> None:
    from sklearn.datasets import load_breast_cancer

    X, y = load_breast_cancer(return_X_y=True)
    for threads in (1, 2):
        result = solve(Problem(standardised(X), y, max_features=3), threads=threads, time_limit=120)
        print(f"3 of wdbc's features, {threads} threads: {result}", flush=True)


def classes(given: Any) -> None:
    rng = np.random.default_rng(0)
    centres, y = 2 * rng.standard_normal((10, 5)), np.arange(2_100) % 10
    X = centres[y] + rng.standard_normal((len(y), 5))
    RampSVCCV().fit(X[y < 2][:20], y[y < 2][:20])
    model, seconds = timed(lambda: RampSVCCV().fit(X[:100], y[:100]))
    print(f"10 classes: {seconds:.1f} s, accuracy {model.score(X[100:], y[100:]):.1%}")


def maxfs(given: Any) -> None:
    for path in sorted(given.maxfs.glob("*.csv")):
        X, y = load(path, label="last")
        C = 1e6 * X.shape[1]
        result = solve(Problem(X, y, loss="step", C=C), gap=1e-3, time_limit=10)
        ends = f"{result.objective / C:.3f} and {result.bound / C:.3f}"
        print(f"{path.stem}: {result.status}, {ends}, {result.seconds:.1f} s", flush=True)


def rbf(given: Any) -> None:
    from sklearn.svm import SVC

    for name in ("magic04.data", "spambase.data"):
        problem = binary(given.data / name, loss="hinge", kernel="rbf")
        ours = timed(partial(solve, problem), repeats=3)[1]
        theirs = timed(partial(SVC().fit, problem.X, problem.y), repeats=3)[1]
        print(f"{name}: {ours:.2f} s, and SVC {theirs:.2f} s", flush=True)


def cold(given: Any) -> None:
    with tempfile.TemporaryDirectory() as cache:
        command = [sys.executable, "-P", "-m", "rampsvm", "solve", given.brooks / "n60d2ATj0"]
        variables = {**os.environ, "NUMBA_CACHE_DIR": cache}
        run = partial(subprocess.run, command, env=variables, capture_output=True, check=True)
        print(f"from an empty cache to the first proof: {timed(run)[1]:.1f} s")


if __name__ == "__main__":
    parts = {part.__name__: part for part in (small, gaps, features, classes, maxfs, rbf, cold)}
    parser = argparse.ArgumentParser(description=__doc__)
    for folder in ("data", "brooks", "maxfs"):
        parser.add_argument(folder, type=Path, help=f"the folder of {folder} files")
    parser.add_argument("--checkouts", nargs="+", help="by default, the installed package")
    parser.add_argument("--only", nargs="+", choices=parts, default=list(parts))
    parser.add_argument("--seconds", nargs="+", type=float, default=[3, 10, 30], help="for gaps")
    asked = parser.parse_args()
    for name in asked.only:
        if not asked.checkouts:
            parts[name](asked)
        for checkout in asked.checkouts or ():
            print(f"== {checkout}", flush=True)
            words = [asked.data, asked.brooks, asked.maxfs, "--only", name, "--seconds"]
            command = [sys.executable, __file__, *map(str, words + asked.seconds)]
            subprocess.run(command, env={**os.environ, "PYTHONPATH": checkout}, check=True)
