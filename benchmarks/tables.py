"""The default `fit` on real tables: its regressions, and whether its held-out scores are honest.

The classifiers' own figures come from the ``score.py`` that lies with the tables.
"""

import contextlib
import io
import re
import tempfile
import warnings

import numpy as np
import pandas as pd
from common import arguments, timed
from sklearn.ensemble import HistGradientBoostingRegressor
from sklearn.metrics import roc_auc_score
from threadpoolctl import threadpool_limits

from rampsvm import load_model
from rampsvm.cli import main

REGRESSIONS = ("house", "hotel")


def split(folder, name):
    table = pd.read_csv(folder / f"{name}.csv.gz")
    size = min(1200, len(table) * 6 // 10)
    return table[:size], table[size:]


def fit(train, *words):
    """The model, what the command said, and its seconds."""
    said = io.StringIO()
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        train.to_csv("train.csv", index=False)
        command = ["fit", "train.csv", "--label", "target", "-o", "model.json", *words]
        with contextlib.redirect_stderr(said):
            _, seconds = timed(lambda: main(command, standalone_mode=False))
        return load_model("model.json"), said.getvalue(), seconds


def boosted(train, test):
    both = pd.concat([train, test]).drop(columns=["target", "Id"], errors="ignore")
    for name in both.select_dtypes(exclude="number"):
        is_date = name.endswith("date")
        both[name] = (
            pd.to_datetime(both[name]).astype(int) if is_date else both[name].astype("category")
        )
    model = HistGradientBoostingRegressor(loss="absolute_error")
    return model.fit(both[: len(train)], train["target"]).predict(both[len(train) :])


def regression(given):
    """Mean absolute error on untouched rows, after 15% of the training targets were multiplied."""
    for name in REGRESSIONS:
        clean, test = split(given.tables, name)
        for factor in (1, 3, 10):
            is_spoilt = np.random.default_rng(factor).random(len(clean)) < 0.15
            train = clean.assign(target=clean["target"] * np.where(is_spoilt, factor, 1))
            model, _, seconds = fit(train, "--loss", "ramp-regression", "--no-report")
            ours = np.abs(model.predict(test) - test["target"]).mean()
            theirs = np.abs(boosted(train, test) - test["target"]).mean()
            print(f"{name} × {factor}: {ours:.5g} in {seconds:.1f} s; boosting {theirs:.5g}")


def honesty(given):
    """The accuracy that `fit` reports beside that on new rows, also with every row twice."""
    names = {path.name.split(".")[0] for path in given.tables.glob("*.csv.gz")}
    for name in sorted(names - set(REGRESSIONS)):
        train, test = split(given.tables, name)
        for words, rows in (("once", train), ("twice", pd.concat([train[:600]] * 2))):
            model, said, seconds = fit(rows)
            reported = re.search(r"this model \(ramp loss\) +([\d.]+)%", said)[1]
            truth = 100 * np.mean(model.predict(test).astype(str) == test["target"].astype(str))
            print(f"{name}, {words}: reported {reported}, new rows {truth:.1f}; {seconds:.1f} s")


def linear(given):
    """AUC of the linear ramp and hinge models, each with its own choice of C."""
    for name in ("hr", "bank", "churn", "lending"):
        train, test = split(given.tables, name)
        for words in (["--kernel", "linear"], ["--loss", "hinge"], ["--loss", "step"]):
            model, _, seconds = fit(train, "--no-report", *words)
            area = roc_auc_score(test["target"], model.decision_function(test))
            print(f"{name} {' '.join(words)}: AUC {100 * area:.1f} in {seconds:.1f} s")


if __name__ == "__main__":
    parts = {part.__name__: part for part in (regression, honesty, linear)}
    given = arguments(__doc__, "tables", parts=parts)
    warnings.simplefilter("ignore")
    threadpool_limits(1)
    for name in given.only:
        parts[name](given)
