"""``kernel="auto"`` and `audit` beside a tuned RBF SVC, logistic regression and cleanlab.

Every peer runs here, on the same standardised rows and one thread. Test labels are clean.
"""

import resource
import time
import warnings

import numpy as np
import pandas as pd
from cleanlab.classification import CleanLearning
from common import arguments, load, standardised, timed
from sklearn.base import clone
from sklearn.calibration import CalibratedClassifierCV
from sklearn.datasets import make_classification
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import average_precision_score, f1_score, log_loss, recall_score
from sklearn.model_selection import GridSearchCV
from sklearn.svm import SVC
from threadpoolctl import threadpool_limits

from rampsvm import RampSVCCV, audit
from rampsvm.data.generate import generate

NOISES = ("clean", "uniform", "one-way", "confident", "cluster")


def tuned_svc(X, y):
    grid = {"C": [0.1, 1, 10, 100], "gamma": 4.0 ** np.arange(-1, 2) / (X.shape[1] * X.var())}
    return GridSearchCV(SVC(), grid).fit(X, y).best_estimator_


def keel_sets(folder):
    for path in sorted(folder.glob("*.dat.gz")):
        table = pd.read_csv(path, header=None, comment="@", skipinitialspace=True)
        y = np.unique(table.pop(table.columns[-1]), return_inverse=True)[1]
        X = pd.get_dummies(table).to_numpy(float, copy=True)  # with the numeric columns first
        numeric = table.select_dtypes("number").shape[1]
        X[:, :numeric] = standardised(X[:, :numeric])
        yield path.name.split(".")[0], X, y


def split(X, y, rng, size=600):
    order, size = rng.permutation(len(y)), min(size, len(y) * 7 // 10)
    train, test = order[:size], order[size:][:3000]
    return X[train], y[train], X[test], y[test]


def spoil(X, y, noise, rng):
    """The rows and labels after the noise, and which labels are then wrong."""
    X, given, classes, chance = X.copy(), y.copy(), y.max() + 1, rng.random(len(y))
    if noise == "cluster":
        bad, (home, away) = chance < 0.1, (X[y == label].mean(axis=0) for label in (0, 1))
        X[bad], given[bad] = rng.normal(4 * home - 3 * away, 0.1, X[bad].shape), 1
        return X, given, bad
    sureness = LogisticRegression().fit(X, y).predict_proba(X)[np.arange(len(y)), y]
    bad = {
        "clean": chance < 0,
        "uniform": chance < 0.2,
        "one-way": (chance < 0.3) & (y % 2 == 0),
        "confident": (chance < 1 / 3) & (sureness >= np.quantile(sureness, 0.7)),
    }[noise]
    given[bad] += rng.integers(1, classes, bad.sum()) if noise == "uniform" else 1
    return X, given % classes, bad


def compete(X, y, bad, X_test, y_test):
    def line(model, seconds, doubts=None, flagged=None):
        found = {"accuracy": 100 * model.score(X_test, y_test), "seconds": seconds}
        if flagged is not None and bad.any():
            found["AP"] = 100 * average_precision_score(bad, doubts)
            found["F1"] = 100 * f1_score(bad, flagged)
        return found | ({} if flagged is None else {"flagged": 100 * flagged.mean()})

    def cleaned(model, before=0.0):
        started, cleaner = time.perf_counter(), CleanLearning(model, seed=0)
        cleaner.find_label_issues_kwargs = {"n_jobs": 1}
        issues = cleaner.fit(X, y).get_label_issues()
        seconds = before + time.perf_counter() - started
        return line(cleaner, seconds, -issues["label_quality"], issues["is_label_issue"])

    ranked = audit(X, y, all_rows=True).sort_values("row")
    ours = timed(lambda: RampSVCCV(kernel="auto").fit(X, y))
    svc, tuning = timed(lambda: tuned_svc(X, y))
    return {
        "rampsvm": line(*ours, ranked["score"], ranked["suspect"]),
        "SVC": line(svc, tuning),
        "SVC, cleanlab": cleaned(CalibratedClassifierCV(clone(svc), ensemble=False), tuning),
        "logistic, cleanlab": cleaned(LogisticRegression()),
    }


def labels(given):
    found, music = {}, np.load(given.noise / "music.npz")
    for name, *data in keel_sets(given.noise):
        for noise in NOISES:
            X, y, *test = split(*data, rng := np.random.default_rng(1))
            found[noise, name] = compete(*spoil(X, y, noise, rng), *test)
    for name in ("one", "vote"):
        train = music["X"], music[name], music[name] != music["true"]
        found["crowd", name] = compete(*train, music["X_test"], music["y_test"])
    table = pd.DataFrame({(*task, k): v for task in found for k, v in found[task].items()}).T
    for figure, values in table.items():
        by_noise = values.groupby(level=[0, 2], sort=False).mean().unstack()
        by_noise.loc["all"] = values.groupby(level=2).mean()
        print(figure, by_noise.round(1).to_string(), sep="\n", flush=True)


def imbalance(given):
    """Recall of a class that has a tenth of the training rows, with no wrong labels."""
    found = {}
    for name, X, y in keel_sets(given.noise):
        X, y, X_test, y_test = split(X, y == 1, rng := np.random.default_rng(1), 1500)
        rare = np.flatnonzero(y)[: np.sum(~y) // 9]
        rows = rng.permutation(np.r_[rare, np.flatnonzero(~y)])[:600]
        X, y = X[rows], y[rows]
        models = {"auto": RampSVCCV(kernel="auto"), "linear": RampSVCCV(), "SVC": tuned_svc(X, y)}
        found[name] = {
            k: recall_score(y_test, m.fit(X, y).predict(X_test)) for k, m in models.items()
        }
        found[name]["accused"] = audit(X, y)["given"].sum() / y.sum()
    show(100 * pd.DataFrame(found).T)


def probabilities(given):
    """Log loss on clean test labels."""
    found = {}
    for name, *data in keel_sets(given.noise):
        for noise in ("clean", "uniform"):
            X, y, X_test, y_test = split(*data, rng := np.random.default_rng(1))
            X, y, _ = spoil(X, y, noise, rng)
            models = {"rampsvm": RampSVCCV(kernel="auto", probability=True)}
            models["SVC"] = CalibratedClassifierCV(tuned_svc(X, y), ensemble=False)
            for kind, model in models.items():
                loss = log_loss(y_test, model.fit(X, y).predict_proba(X_test))
                found.setdefault(name, {})[noise, kind] = loss
    show(pd.DataFrame(found).T, 3)


def brooks(given):
    """Accuracy on his test files, and on clean rows for his synthetic files."""
    found = {}
    for path in [*sorted(given.brooks.glob("*f1i1.train")), *sorted(given.brooks.glob("n200*Tj0"))]:
        X, y = load(path)
        test = (
            load(path.with_suffix(".test")) if path.suffix else generate(9999, X.shape[1], "clean")
        )
        models = {kernel: RampSVCCV(kernel=kernel) for kernel in ("auto", "linear")}
        found[path.name] = {k: 100 * m.fit(X, y).score(*test) for k, m in models.items()}
    show(pd.DataFrame(found).T)


def size(_):
    for n in (10_000, 100_000):
        shape = {"n_informative": 12, "n_classes": 10, "class_sep": 1.5, "flip_y": 0.15}
        X, y = make_classification(n, 20, **shape, random_state=0)
        seconds = timed(lambda X=X, y=y: RampSVCCV(kernel="auto").fit(X, y))[1]
        peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
        print(f"{n:,} × 20, 10 classes: {seconds:.0f} s, {peak:.0f} MB", flush=True)


def show(table, digits=1):
    table.loc["mean"] = table.mean()
    print(table.round(digits).to_string(), flush=True)


if __name__ == "__main__":
    parts = {part.__name__: part for part in (size, labels, imbalance, probabilities, brooks)}
    given = arguments(__doc__, "noise", "brooks", parts=parts)
    warnings.simplefilter("ignore")
    threadpool_limits(1)
    RampSVCCV(kernel="auto").fit(*make_classification(300, random_state=0))  # compiles, if need be
    for name in given.only:
        parts[name](given)
