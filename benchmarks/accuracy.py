"""Accuracy on clean test labels after training on dirty ones.

All classifiers are linear. Each tunes C on the noisy training rows alone, by five folds, and all
get the same scaled features. Sets of more than 1,000 rows are sampled; 30% of a set is for testing.
"""

import warnings

import numpy as np
import pandas as pd
from cleanlab.classification import CleanLearning
from common import arguments, load, timed
from joblib import Parallel, delayed
from sklearn.base import clone
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV, train_test_split
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

from rampsvm import ConvexSVC, RampSVC, RampSVCCV
from rampsvm.data.generate import generate

SETS = (
    "banknote_authentication.csv",
    "diabetes",
    "heart_scale",
    "ionosphere.arff",
    "magic04.data",
    "wdbc.data",
)
NOISES = ("clean", "random", "confident", "cluster")
SEEDS = range(5)
GRID = {"C": 10.0 ** np.arange(-2, 2)}


def corrupt(X, y, noise, rng):
    """The training rows with noise."""
    n, X, y = len(y), X.copy(), y.copy()
    clean = LogisticRegression().fit(X, y)
    if noise == "cluster":
        # As in Brooks' files: a tight cluster deep in one class's side, with the other's label.
        way, label = clean.coef_[0] / np.linalg.norm(clean.coef_), rng.choice([-1, 1])
        bad = rng.permutation(n)[: n // 10]
        X[bad] = -label * 5 * (X @ way).std() * way + 0.1 * rng.standard_normal(X[bad].shape)
        y[bad] = label
    else:
        confident = np.argsort(-y * clean.decision_function(X))[: n // 10]
        bad = {
            "clean": confident[:0],
            "random": rng.permutation(n)[: n // 5],
            "confident": confident,
        }[noise]
        y[bad] *= -1
    return X, y


def compete(X, y, X_test, y_test):
    warnings.simplefilter("ignore")
    logistic = GridSearchCV(LogisticRegression(max_iter=1000), GRID).fit(X, y)
    cleaner = CleanLearning(
        clone(logistic.best_estimator_), seed=0, find_label_issues_kwargs={"n_jobs": 1}
    )
    models = {
        "RampSVCCV": RampSVCCV().fit(X, y),
        "SVC": GridSearchCV(SVC(kernel="linear"), GRID).fit(X, y),
        "logistic": logistic,
        "cleanlab": cleaner.fit(X, (y > 0).astype(int)),
    }
    return {
        name: 100 * np.mean((m.predict(X_test) > 0) == (y_test > 0)) for name, m in models.items()
    }


def trial(name, X, labels, noise, seed):
    rng, y = np.random.default_rng(seed), np.where(labels == np.unique(labels)[1], 1, -1)
    rows = rng.permutation(len(y))[:1000]
    X, X_test, y, y_test = train_test_split(X[rows], y[rows], test_size=0.3, random_state=seed)
    scaler = StandardScaler().fit(X)
    X, y = corrupt(scaler.transform(X), y, noise, rng)
    return {"noise": noise, "set": name, **compete(X, y, scaler.transform(X_test), y_test)}


def sets(given):
    data = {name: load(given.data / name) for name in SETS}
    data |= {
        name: load(given.brooks / name) for name in ("breast5f1i1.train", "australian5f1i1.train")
    }
    jobs = (
        delayed(trial)(name, *data[name], noise, seed)
        for noise in NOISES
        for name in data
        for seed in SEEDS
    )
    table = pd.DataFrame(Parallel(-1)(jobs))
    print(table.groupby(["noise", "set"], sort=False).mean().round(1).to_string())
    print(table.drop(columns="set").groupby("noise", sort=False).mean().round(1).T.to_string())


def synthetic(path):
    X, y = load(path)
    test = generate(20_000, X.shape[1], "clean")
    default = 100 * RampSVC().fit(X, y).score(*test)
    return {"files": path.name[:-3], "RampSVC": default, **compete(X, y, *test)}


def brooks(given):
    """Brooks' synthetic files bring their own outliers. The test rows are clean."""
    table = pd.DataFrame(
        Parallel(-1)(map(delayed(synthetic), sorted(given.brooks.glob("n200d*Tj?"))))
    )
    print(table.groupby("files").mean().round(1).to_string())
    print(table.drop(columns="files").groupby(table["files"].str[-1]).mean().round(1).to_string())


def speed(given):
    X, y = load(given.data / "magic04.data")
    X = StandardScaler().fit_transform(X)
    RampSVC().fit(X[::50], y[::50])
    ours, theirs = (timed(lambda m=m: m.fit(X, y))[1] for m in (RampSVC(), SVC(kernel="linear")))
    print(f"magic04: RampSVC {ours:.2f} s, SVC {theirs:.2f} s")
    X, y = generate(1_000_000, 20, "cluster", flip=0.05)
    ramp, hinge = (timed(lambda m=m: m.fit(X, y))[1] for m in (RampSVC(), ConvexSVC()))
    print(f"1,000,000 × 20: RampSVC {ramp:.1f} s, {ramp / hinge:.1f} hinge fits")


if __name__ == "__main__":
    parts = {part.__name__: part for part in (sets, brooks, speed)}
    given = arguments(__doc__, "data", "brooks", parts=parts)
    for name in given.only:
        parts[name](given)
