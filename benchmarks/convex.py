"""The native convex solvers beside scikit-learn's, one thread each.

Our time is that of `Problem` and `solve` together, at a gap of 1e-6. "objective" is ours divided by
the peer's, less 1, with both recomputed here by the same formula.
"""

import tempfile
import tracemalloc
import warnings

import numpy as np
import pandas as pd
from common import arguments, load, peak_megabytes, problem_from, standardised, timed
from scipy.sparse import csr_array
from sklearn.datasets import dump_svmlight_file
from sklearn.svm import SVC, SVR, LinearSVC
from threadpoolctl import threadpool_limits

from rampsvm import Problem, solve
from rampsvm.core.model import Model
from rampsvm.data.generate import generate


def race(title, X, y, options, *peers, repeats=3):
    def ours():
        return solve(Problem(X, y, **options), gap=1e-6, time_limit=None)

    ours()
    result, seconds = timed(ours, repeats)
    print(f"{title}: {result.status} in {seconds:.3f} s by {result.details['method']}")
    problem = Problem(X, y, **options)
    for peer in peers:
        _, theirs = timed(lambda peer=peer: peer.fit(X, y), repeats)
        excess = result.objective / problem.objective(model_of(peer, problem)) - 1
        name = type(peer).__name__
        print(
            f"  {name:10}{theirs:7.3f} s, {theirs / seconds:6.1f} × ours; objective {excess:+.1e}"
        )


def model_of(peer, problem):
    b = float(np.ravel(peer.intercept_)[0])
    if problem.kernel.linear:
        return Model(np.ravel(peer.coef_), b)
    coef = np.zeros(problem.n)
    coef[peer.support_] = peer.dual_coef_[0]
    return Model(None, b, coef)


def linear(given):
    for name in ("magic04.data", "spambase.data"):
        X, y = load(given.data / name)
        peers = SVC(kernel="linear"), LinearSVC(loss="hinge")
        race(
            f"linear hinge, {name}",
            standardised(X),
            y,
            {"loss": "hinge"},
            *peers,
            repeats=3 if len(y) > 5000 else 15,
        )
    race(
        "linear hinge, unscaled wdbc",
        *load(given.data / "wdbc.data"),
        {"loss": "hinge"},
        SVC(kernel="linear"),
    )


def rbf(given):
    for name in ("magic04.data", "spambase.data"):
        X, y = load(given.data / name)
        race(f"RBF hinge, {name}", standardised(X), y, {"loss": "hinge", "kernel": "rbf"}, SVC())
    table = pd.read_csv(given.data / "abalone.csv", header=None)
    X, y = pd.get_dummies(table.iloc[:, :-1]).to_numpy(float), table.iloc[:, -1].to_numpy(float)
    race(
        "RBF SVR, abalone",
        standardised(X),
        y,
        {"loss": "epsilon-insensitive", "kernel": "rbf"},
        SVR(),
    )


def sparse(given):
    """Rows of unit length, as in text, labelled by a noisy linear rule."""
    rng, n, d, each = np.random.default_rng(0), 100_000, 50_000, 50
    columns = np.arange(each) * (d // each) + rng.integers(d // each, size=(n, each))
    values = rng.standard_normal(n * each) / np.sqrt(each)
    X = csr_array(
        (values, columns.ravel().astype(np.int32), each * np.arange(n + 1, dtype=np.int32)), (n, d)
    )
    y = np.sign(X @ rng.standard_normal(d) + 0.2 + 0.3 * rng.standard_normal(n))
    race("sparse hinge", X, y, {"loss": "hinge"}, LinearSVC(loss="hinge"))
    with tempfile.NamedTemporaryFile() as file:
        dump_svmlight_file(X, y, file.name)
        peak = peak_megabytes("solve", file.name, "--loss", "hinge")
    print(f"  rampsvm solve on it as a file peaks at {peak:.0f} MB")


def scaling(given):
    for n in (100_000, 1_000_000):
        X, y = generate(n, 20, "clean", flip=0.05)
        result, seconds = timed(lambda X=X, y=y: solve(Problem(X, y, loss="hinge")), 3)
        tracemalloc.start()
        solve(Problem(X, y, loss="hinge"))
        peak = tracemalloc.get_traced_memory()[1] / X.nbytes + 1
        tracemalloc.stop()
        print(f"hinge {n:,} × 20: {result.status} in {seconds:.2f} s, {peak:.1f} × its size in all")


def ramp(given):
    for name, d in (("n60d2ATj0", 2), ("n60d5BTj0", 5)):
        for C in (1, 10):
            result = solve(problem_from(given.brooks / name, kernel="rbf", gamma=0.5 / d, C=C))
            print(f"RBF ramp, {name}, C = {C}: {result}")
    X, y = load(given.data / "spambase.data")
    X = standardised(X)
    _, convex = timed(lambda: solve(Problem(X, y, loss="hinge", kernel="rbf")), 3)
    _, heuristic = timed(lambda: solve(Problem(X, y, kernel="rbf"), "heuristic"), 3)
    print(f"RBF ramp heuristic, spambase: {heuristic:.2f} s, {heuristic / convex:.1f} convex fits")


if __name__ == "__main__":
    parts = {part.__name__: part for part in (linear, rbf, sparse, scaling, ramp)}
    given = arguments(__doc__, "data", "brooks", parts=parts)
    with threadpool_limits(1), warnings.catch_warnings(action="ignore"):
        for name in given.only:
            parts[name](given)
