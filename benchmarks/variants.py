"""Variants beside SCIP and beside the plain problem; and ramp regression beside robust peers."""

import warnings
from functools import partial

import numpy as np
import pandas as pd
from common import arguments, geometric_mean, load, standardised, timed
from scipy.io import arff
from scipy.optimize import LinearConstraint
from sklearn.linear_model import HuberRegressor, RANSACRegressor
from sklearn.svm import SVR

from rampsvm import Problem, RampSVR, sensitivity, solve


def fairness(X):
    """Keeps the decision value from varying with a group: the rows of a high first feature."""
    group = X[:, 0] > np.median(X[:, 0])
    covariances = (group - group.mean()) @ np.column_stack([X, np.ones(len(X))]) / len(X)
    return LinearConstraint(covariances, -0.1, 0.1)


def scip(given):
    small, wider = (load(given.brooks / f"n100d{d}BTj0") for d in (2, 5))
    cases = {
        "w0 ≥ 0": (small, {"sign": {0: "+"}}),
        "at most 15 outliers": (small, {"max_outliers": 15}),
        "fairness": (small, {"constraints": fairness(small[0])}),
        "at most 1 feature": (small, {"max_features": 1}),
        "l1": (small, {"norm": "l1"}),
        "l1, 5 features": (wider, {"norm": "l1"}),
        "at most 2 of 5 features": (wider, {"max_features": 2}),
    }
    ratios = []
    for name, (data, options) in cases.items():
        problem = Problem(*data, **options)
        ours, seconds = timed(lambda problem=problem: solve(problem, "native"), 3)
        theirs = solve(problem, "scip", tighten=False)
        ratios.append(min(theirs.seconds, 60) / seconds)
        print(
            f"{name}: {ours.status} {ours.objective:.4f} in {seconds:.3f} s; "
            f"SCIP has a gap of {theirs.gap:.0%} after {theirs.seconds:.1f} s",
            flush=True,
        )
    print(f"{geometric_mean(ratios):.0f} times faster, in geometric mean")


def of_rows(X, y, usual):
    """Keep the nearest outlier, give up two support vectors, and limit the class with more."""
    margins = y * (X @ usual.w + usual.b)
    is_outlier = np.isin(np.arange(len(y)), usual.outliers)
    by_margin = np.argsort(margins)
    counts = {label: int(is_outlier[y == label].sum()) for label in (-1, 1)}
    label = max(counts, key=counts.get)
    return {
        "keep": {"keep": by_margin[is_outlier[by_margin]][-1:]},
        "give_up": {"give_up": by_margin[~is_outlier[by_margin]][:2]},
        "by class": {"max_outliers": {label: counts[label] * 9 // 10}},
    }


def regrets(given):
    """The time to settle every row, over that of one solve."""
    ratios = {}
    sensitivity(tiny := Problem([[0], [1]], [0, 1]), solve(tiny))
    for path in sorted(given.brooks.glob("n[12]00d[25]?Tj0")):
        for loss in ("ramp", "step"):
            problem = Problem(*load(path), loss=loss)
            result, solving = timed(partial(solve, problem))
            table, settling = timed(partial(sensitivity, problem, result))
            ratios[loss, path.name] = settling / solving
            open_rows = (table["regret_lower"] == 0).sum() - len(table.attrs["tied_rows"])
            print(f"{loss} {path.name}: {solving:.3f} s, {settling:.3f} s, {open_rows} unsettled")
    print(f"{geometric_mean(list(ratios.values())):.1f} times one solve, in geometric mean")


def plain(given):
    """The time of each variant over the plain problem's. All of them bind."""
    found = {}
    for path in sorted(given.brooks.glob("n*d[25]?Tj0")):
        X, y = load(path)
        for loss in ("ramp", "step"):
            usual = solve(Problem(X, y, loss=loss))
            against = "-" if usual.w[0] > 0 else "+"
            variants = {"plain": {}, "sign": {"sign": {0: against}}, "l1": {"norm": "l1"}}
            variants["limit"] = {"max_outliers": len(usual.outliers) * 9 // 10}
            variants |= of_rows(X, y, usual)
            results = {k: solve(Problem(X, y, loss=loss, **v)) for k, v in variants.items()}
            found[loss, path.name] = {
                k: r.seconds / results["plain"].seconds for k, r in results.items()
            }
            shown = (f"{k} {r.status} {r.seconds:.2f} s" for k, r in results.items())
            print(loss, path.name, *shown, sep="; ", flush=True)
    print(pd.DataFrame(found).T.groupby(level=0).agg(geometric_mean).round(1).to_string())


def proofs(_):
    """A fifth of the targets are replaced by values from a range as wide as their own."""
    for n, d in (500, 2), (100, 5), (10_000, 2), (200, 5):
        for seed in range(3):
            rng = np.random.default_rng(seed)
            y = (X := rng.standard_normal((n, d))) @ rng.normal(0, 2, d) + rng.normal(0, 0.3, n)
            y[: n // 5] = rng.uniform(2 * y.min(), 2 * y.max(), n // 5)
            result = solve(Problem(X, y, loss="ramp-regression", cap=1))
            print(f"{n} × {d}: {result.status}, gap {result.gap:.1%}, {result.seconds:.1f} s")


def regression_sets(folder):
    abalone = pd.read_csv(folder / "abalone.csv", header=None)
    cars = pd.DataFrame(arff.loadarff(folder / "autoMpg.arff")[0]).astype(float).dropna()
    for name, table in {"abalone": abalone, "autoMpg": cars}.items():
        y = table.pop(table.columns[-1]).to_numpy(float)
        yield name, standardised(pd.get_dummies(table, drop_first=True).to_numpy(float)), y


def spoil(X, y, where, rng):
    """A fifth of the targets move by 2 to 5 standard deviations."""
    y, count = y.copy(), len(y) // 5
    moves = rng.uniform(2, 5, count) * y.std()
    if where == "random":
        y[rng.permutation(len(y))[:count]] += moves * rng.choice([-1, 1], count)
    else:
        leverages = np.sum(np.linalg.qr(X - X.mean(axis=0))[0] ** 2, axis=1)
        y[np.argsort(-leverages)[:count]] += moves
    return y


def regression(given):
    """Errors on clean test rows, with every model at its defaults. The mean of five splits."""
    models = {
        "RampSVR": RampSVR(),
        "SVR": SVR(kernel="linear"),
        "Huber": HuberRegressor(max_iter=1000),
        "RANSAC": RANSACRegressor(random_state=0),
        "RampSVR, RBF": RampSVR(kernel="rbf"),
        "SVR, RBF": SVR(),
    }
    found = []
    for name, X, y in regression_sets(given.data):
        for where, seed in ((w, s) for w in ("random", "leverage") for s in range(5)):
            test, train = np.split(
                (rng := np.random.default_rng(seed)).permutation(len(y)), [len(y) * 3 // 10]
            )
            dirty = spoil(X[train], y[train], where, rng)
            for kind, model in models.items():
                errors = model.fit(X[train], dirty).predict(X[test]) - y[test]
                found.append((name, where, kind, np.abs(errors).mean(), np.mean(errors**2) ** 0.5))
    table = pd.DataFrame(found, columns=["set", "where", "model", "mean", "rms"])
    for error in ("mean", "rms"):
        print(
            error,
            table.pivot_table(error, ["set", "where"], "model", sort=False).round(3),
            sep="\n",
        )


if __name__ == "__main__":
    parts = {part.__name__: part for part in (scip, plain, regrets, proofs, regression)}
    given = arguments(__doc__, "data", "brooks", parts=parts)
    warnings.simplefilter("ignore")
    for name in given.only:
        parts[name](given)
