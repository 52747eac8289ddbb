"""What models say of rows that they did not see, and how good that is.

By default a held-out row scores its margin, divided by the median size of the margins and clipped
to ±1. The score is bounded, so no far row dominates it. It is odd in the margin, so flipping a
share of the labels at random only multiplies its expectation by a constant, which keeps every
ranking (Ghosh, Manwani and Sastry, Neurocomputing 160, 2015). And it is smoother than the accuracy.
"""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from rampsvm.core.errors import InputError
from rampsvm.core.options import EPSILON, LOSSES
from rampsvm.learn.decision import Calibration, Judgement
from rampsvm.learn.noise import fit_noise
from rampsvm.learn.training import Task
from rampsvm.numerics.arrays import Floats, Ints

Folds = Sequence[tuple[Ints, Ints]]

FOLDS = 5  # as in scikit-learn
_FEW = 5  # rows, below which a class counts less: its score is mostly chance
_SHARPNESS_WEIGHT = 0.002  # a tenth of the usual: to be too sure costs a probability more
ROWS = 3_000  # enough to rank eight values of C


class HeldOut(NamedTuple):
    rows: Ints
    said: Judgement

    @staticmethod
    def joined(folds: "Sequence[HeldOut]") -> "HeldOut":
        parts = zip(*(fold.said for fold in folds), strict=True)
        rows = np.concatenate([fold.rows for fold in folds])
        return HeldOut(rows, Judgement._make(map(np.concatenate, parts)))

    def calibration(self, task: Task) -> Calibration:
        """Class weights are meant to move the decision, and must not move the probabilities."""
        y, weights = task.y[self.rows], task.sample_weights[self.rows]
        noise = fit_noise([self.said.margins], y, weights, _SHARPNESS_WEIGHT)
        return Calibration(float(noise.slopes[0]), noise.offsets)

    def score(self, task: Task, scoring: Any = None) -> float:
        """For a regression, minus the mean error up to any cap. `scoring` is as in scikit-learn."""
        y, weights = task.y[self.rows], task.weights[self.rows]
        if task.classes is None:
            most = (
                task.options.get("epsilon", EPSILON) + task.options["cap"]
                if LOSSES[task.options["loss"]].capped
                else np.inf
            )
            sizes = np.minimum(np.abs(self.said.decisions - y), most)
            return -float(np.average(sizes, weights=weights))
        if scoring is not None:
            return _scikit_learns_score(self, task, scoring)
        # Each class counts the same, or a model that never predicts a rare one would score well.
        weights = weights / np.maximum(np.bincount(y, weights), _FEW * weights.max())[y]
        return smooth_accuracy(self.said.margins_of(y), weights)


def smooth_accuracy(margins: Floats, weights: Floats, width: float = 1.0) -> float:
    """Margins are clipped at `width` times their median size."""
    width = width * float(np.median(np.abs(margins))) + 1e-12
    return float(1 + np.average(np.clip(margins / width, -1, 1), weights=weights)) / 2


def check_scoring(scoring: Any) -> None:
    if scoring is not None and not callable(scoring):
        from sklearn.metrics import get_scorer_names

        if scoring not in get_scorer_names():
            examples = "accuracy, balanced_accuracy, f1_macro or roc_auc"
            raise InputError(f"scoring {scoring!r} is none of scikit-learn's, such as {examples}")


def _scikit_learns_score(held_out: HeldOut, task: Task, scoring: Any) -> float:
    from sklearn.base import BaseEstimator, ClassifierMixin
    from sklearn.metrics import get_scorer

    assert task.classes is not None
    order = np.argsort(classes := task.classes)

    class Replay(ClassifierMixin, BaseEstimator):
        """Answers for the held-out rows, each by the model of its own fold."""

        classes_ = classes[order]

        def predict(self, X: Any) -> np.ndarray:
            return classes[held_out.said.codes]

        def decision_function(self, X: Any) -> Floats:
            decisions = held_out.said.decisions
            return decisions[:, order] if decisions.ndim == 2 else decisions * (1 - 2 * order[0])

        def predict_proba(self, X: Any) -> Floats:
            return held_out.calibration(task).probabilities(held_out.said.margins)[:, order]

    rows = held_out.rows
    return float(get_scorer(scoring)(Replay(), task.X[rows], classes[task.y[rows]]))


def sample_rows(task: Task, size: int, seed: int) -> Ints:
    """About so many rows of positive weight, by class, and in random order within each."""
    rows = np.random.default_rng(seed).permutation(np.flatnonzero(task.weights > 0))
    rows = rows[np.argsort(task.y[rows], kind="stable")]
    return rows[np.linspace(0, len(rows) - 1, min(size, len(rows))).round().astype(int)]


def make_folds(task: Task, count: int, seed: int) -> Folds:
    """Stratified folds that split no group, of a sample of the rows if there are many."""
    rows = sample_rows(task, ROWS, seed)
    fold = np.arange(len(rows)) % count
    if task.groups is not None:
        _, first, group, sizes = np.unique(task.groups[rows], True, True, True)
        if len(sizes) < 2:
            raise InputError("all rows are in one group, so none can be held out")
        # Dealt by class, and within a class from the largest down, which keeps the folds alike.
        order = np.lexsort((first, -sizes, task.y[rows[first]]))
        fold = np.argsort(order)[group] % count
    return usable(task, [(np.sort(rows[fold != k]), rows[fold == k]) for k in range(count)])


def usable(task: Task, folds: Folds) -> Folds:
    """Those with rows to judge, and enough classes to train on."""
    return [
        (fit, held)
        for fit, held in folds
        if task.weights[held].any()
        and len(np.unique(task.y[fit][task.weights[fit] > 0])) >= 1 + (task.classes is not None)
    ]
