"""The models that judge the labels. Each says which data it suits, and gives held-out outputs."""

from abc import ABC, abstractmethod
from typing import Any, NamedTuple

import numpy as np

from rampsvm.learn.folds import deal_folds
from rampsvm.learn.scaling import are_flags, are_in_one_unit, standard_scales
from rampsvm.learn.workers import Workers
from rampsvm.numerics.arrays import Floats, Ints, Matrix, is_sparse, scale_columns, squared_norms
from rampsvm.runtime.quiet import ignoring_warnings

_MOST_FEATURES = 500  # beyond, their importances are too noisy, and Manhattan distances too slow


class Data(NamedTuple):
    X: Matrix
    targets: Floats
    """One column a class, with a 1 for the row's label; or a regression's single column."""
    weights: Floats
    groups: Ints | None

    def take(self, rows: Ints) -> "Data":
        groups = None if self.groups is None else self.groups[rows]
        return Data(self.X[rows], self.targets[rows], self.weights[rows], groups)

    @property
    def mean(self) -> Floats:
        return np.average(self.targets, axis=0, weights=self.weights)

    @property
    def is_regression(self) -> bool:
        return self.targets.shape[1] == 1

    @property
    def y(self) -> np.ndarray:
        return self.targets[:, 0] if self.is_regression else self.targets.argmax(axis=1)


def is_a_table(X: Matrix) -> bool:
    """Whether each column has a meaning of its own, unlike words, pixels and embeddings."""
    return not is_sparse(X) and X.shape[1] <= _MOST_FEATURES and not are_in_one_unit(X)


class Judge(ABC):
    """A model of scikit-learn's, which is fitted to each fold."""

    name: str
    folds: int

    @staticmethod
    @abstractmethod
    def suits(data: Data) -> bool: ...

    @abstractmethod
    def model(self, data: Data, seed: int) -> Any: ...

    def features(self, X: Matrix) -> Any:
        return X

    def held_out(self, data: Data, seed: int, workers: Workers) -> Floats:
        """Each row's outputs, from the model of the folds that it is not in."""
        X, y, outputs = self.features(data.X), data.y, np.tile(data.mean, (len(data.weights), 1))
        fold = deal_folds(y, data.groups, self.folds, seed, data.is_regression)

        def judge(k: int) -> None:
            fit, held = np.flatnonzero((fold != k) & (data.weights > 0)), np.flatnonzero(fold == k)
            if len(held) and len(np.unique(y[fit])) > 1:
                with ignoring_warnings():  # that it has not converged, which a judge need not
                    model = self.fitted(self.model(data, seed), X, y, data.weights, fit)
                outputs[held] = self.outputs(model, self.rows(X, held), outputs.shape[1])

        list(workers.map(f"judging by {self.name}", judge, range(self.folds), threads=True))
        return outputs

    def rows(self, X: Any, rows: Ints) -> Any:
        return X[rows]

    def fitted(self, model: Any, X: Any, y: np.ndarray, weights: Floats, rows: Ints) -> Any:
        weighing = {"sample_weight": weights[rows]} if np.ptp(weights[rows]) > 1e-9 else {}
        return model.fit(X[rows], y[rows], **weighing)

    def outputs(self, model: Any, X: Any, columns: int) -> Floats:
        if columns == 1:
            return model.predict(X)[:, None]
        outputs = np.zeros((X.shape[0], columns))
        outputs[:, model.classes_] = model.predict_proba(X)
        return outputs


class Logistic(Judge):
    """With many features and classes it is far sharper than least squares."""

    name, folds = "logistic regression", 5

    @staticmethod
    def suits(data: Data) -> bool:
        classes = data.targets.shape[1]
        return classes > 1 and not is_a_table(data.X)

    def features(self, X: Matrix) -> Matrix:
        """Rows of length 1 on average, so that one C suits all data."""
        X = X if is_sparse(X) else scale_columns(X - X.mean(axis=0), standard_scales(X))
        return (X / (np.sqrt(squared_norms(X).mean()) or 1.0)).astype(np.float32)

    def model(self, data: Data, seed: int) -> Any:
        from sklearn.linear_model import LogisticRegression

        return LogisticRegression(C=5, max_iter=20)


class Boosting(Judge):
    """It sees every row, and so overtakes the forest and the kernels on large tables."""

    name, folds = "boosting", 4
    _FROM_ROWS, _MOST_CLASSES = 3_000, 8  # it grows a tree for each class

    @staticmethod
    def suits(data: Data) -> bool:
        rows, classes = data.targets.shape
        is_worth_it = rows >= Boosting._FROM_ROWS and classes <= Boosting._MOST_CLASSES
        return is_worth_it and is_a_table(data.X)

    def features(self, X: Matrix) -> Matrix:
        """The flags of one category become one column again, which is many times quicker."""
        runs = _exclusive_runs(X)
        self.is_category = [len(run) > 1 for run in runs]
        return np.column_stack(
            [
                (X[:, run] != 0) @ np.arange(1.0, len(run) + 1) if len(run) > 1 else X[:, run]
                for run in runs
            ]
        )

    def model(self, data: Data, seed: int) -> Any:
        from sklearn.ensemble import HistGradientBoostingClassifier, HistGradientBoostingRegressor

        kind = (
            HistGradientBoostingRegressor if data.is_regression else HistGradientBoostingClassifier
        )
        rounds = 100 if data.is_regression else 50
        leaf = round(0.6 * len(data.X) ** 0.5)  # rows, enough to outvote their wrong labels
        model = kind(max_iter=rounds, min_samples_leaf=leaf, early_stopping=False)
        return model.set_params(categorical_features=self.is_category, random_state=seed % 2**32)

    def fitted(self, model: Any, X: Any, y: np.ndarray, weights: Floats, rows: Ints) -> Any:
        """Rows are drawn by their weights, since weights make the binning several times slower."""
        chances = weights[rows] / np.quantile(weights[rows], 0.5)
        drawn = rows[np.random.default_rng(len(rows)).random(len(rows)) < chances]
        return model.fit(X[drawn], y[drawn])


def _exclusive_runs(X: Floats) -> list[list[int]]:
    """The columns, in runs of neighbouring flags of which no row has two."""
    runs, taken = list[list[int]](), None
    for j, (is_set, is_flag) in enumerate(zip((X != 0).T.copy(), are_flags(X), strict=True)):
        if is_flag and taken is not None and not (taken & is_set).any() and len(runs[-1]) < 250:
            runs[-1].append(j)
            taken = taken | is_set
        else:
            runs.append([j])
            taken = is_set if is_flag else None
    return runs


JUDGES = (Logistic, Boosting)
