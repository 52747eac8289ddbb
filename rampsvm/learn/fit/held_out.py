"""What models say of rows that they did not see, and how good that is."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from rampsvm.core.errors import InputError
from rampsvm.core.options import LOSSES
from rampsvm.learn.decision import (
    Calibration,
    DecisionFunction,
    Judgement,
    against_the_rest,
    by_probability,
    vote,
)
from rampsvm.learn.fit.calibration import Sigmoids, fit_sigmoids, fit_softmax
from rampsvm.learn.judge.evidence import margins_of
from rampsvm.learn.judge.noise import fit_noise
from rampsvm.learn.task import Task
from rampsvm.numerics.arrays import Floats, Ints
from rampsvm.runtime.quiet import ignoring_warnings

_FEW = 5  # rows, below which a class counts less: its score is mostly chance
_LEAST_SPREAD = 1e-6  # of a model's decision values; less is rounding


class Moments(NamedTuple):
    """The mean and the spread of each pair's decision values on a model's own training rows."""

    centre: Floats
    spread: Floats

    @staticmethod
    def of(scores: Floats) -> "Moments":
        return Moments(scores.mean(axis=0), np.maximum(scores.std(axis=0), _LEAST_SPREAD))


class FoldScores(NamedTuple):
    rows: Ints
    scores: Floats
    """One column for each pair of classes."""
    moments: Moments


class HeldOut:
    """All folds' scores under one choice of the parameters. `task` has the rows as given."""

    def __init__(self, task: Task, folds: Sequence[FoldScores], flips: Floats | None) -> None:
        """`flips` is the labels' noise, if better models than these have shown it."""
        self.task, self.folds, self.flips = task, folds, flips
        self.rows = np.concatenate([fold.rows for fold in folds])

    def aligned(self, to: Moments | None = None) -> Floats:
        """The scores in the units of a model with these moments; by default, the folds' mean.

        At a small C the folds' intercepts differ by more than their rows do.
        """
        if to is None:
            to = Moments(*np.mean([fold.moments for fold in self.folds], axis=0))
        parts = []
        for _, scores, (centre, spread) in self.folds:
            if self.task.by_class:  # whose scores are compared with each other as they are
                parts.append(scores)
            elif self.task.has_free_intercept:
                parts.append((scores - centre) / spread * to.spread + to.centre)
            else:
                parts.append(scores / spread * to.spread)
        return np.vstack(parts)

    def _uncalibrated(self, scores: Floats) -> Judgement:
        task = self.task
        return against_the_rest(scores, None) if task.by_class else vote(scores, task.class_count)

    def _sigmoids(self, scores: Floats) -> Sigmoids:
        """For these aligned scores. A class's weight multiplies its odds."""
        task, flips = self.task, self.flips
        labels = task.labels.take(self.rows)
        if flips is None:
            flips = fit_noise([self._uncalibrated(scores).margins], labels).flips
        if task.by_class:
            found = fit_softmax(scores, labels, flips)
            return found._replace(offsets=found.offsets + np.log(task.class_factors + 1e-300))
        found = fit_sigmoids(scores, labels, flips, task.has_free_intercept)
        return found.weighted(task.class_factors) if task.has_free_intercept else found

    def calibrated(self, function: DecisionFunction, scores: Floats) -> DecisionFunction:
        """With probabilities. Each pair's intercept is moved to where its odds are even."""
        slopes, offsets, _ = self._sigmoids(scores)
        if self.task.by_class:
            return replace(function, calibration=Calibration(float(slopes[0]), offsets))
        return replace(function, intercepts=function.intercepts + offsets / slopes, slopes=slopes)

    def said(self, calibrated: bool = False) -> Judgement:
        if not calibrated:
            return self._uncalibrated(np.vstack([fold.scores for fold in self.folds]))
        scores = self.aligned()
        slopes, offsets, _ = self._sigmoids(scores)
        if self.task.by_class:
            return against_the_rest(scores, Calibration(float(slopes[0]), offsets))
        return by_probability(scores + offsets / slopes, self.task.class_count, slopes)

    def log_likelihood(self) -> float:
        """Of a label, under the calibrated probabilities and the flips. It is a proper score."""
        return -self._sigmoids(self.aligned()).log_loss

    def smooth_accuracy(self) -> float:
        """The mean margin, each divided by the median size of the margins and clipped to ±1.

        That is bounded, so no far row dominates it. It is odd in the margin, so flipping a share
        of the labels at random only multiplies its expectation by a constant (Ghosh, Manwani and
        Sastry, Neurocomputing 160, 2015). Each class counts the same.
        """
        y, weights = self.task.y[self.rows], self.task.weights[self.rows]
        weights = weights / np.maximum(np.bincount(y, weights), _FEW * weights.max())[y]
        said = self.said()
        margins = margins_of(said.decisions, y) if self.task.by_class else said.margins_of(y)
        width = float(np.median(np.abs(margins))) + 1e-12
        return float(1 + np.average(np.clip(margins / width, -1, 1), weights=weights)) / 2

    def negative_error(self) -> float:
        """Minus a regression's mean absolute error, up to any cap."""
        task, options = self.task, self.task.options
        errors = np.abs(self.said().decisions - task.y[self.rows])
        if LOSSES[options["loss"]].capped:
            errors = np.minimum(errors, options["epsilon"] + options["cap"])
        return -float(np.average(errors, weights=task.weights[self.rows]))

    def scikit_learns_score(self, scoring: Any, calibrated: bool) -> float:
        from sklearn.base import BaseEstimator, ClassifierMixin
        from sklearn.metrics import get_scorer

        task, rows, held_out = self.task, self.rows, self
        assert task.classes is not None
        said, classes = self.said(calibrated), task.classes
        if isinstance(scoring, str) and 1 not in classes.tolist():
            classes = np.arange(len(classes))  # so that f1 and its like are of the later class

        class Replay(ClassifierMixin, BaseEstimator):
            """Answers for the held-out rows, each by the model of its own fold."""

            classes_ = classes

            def predict(self, X: Any) -> np.ndarray:
                return classes[said.codes]

            def decision_function(self, X: Any) -> Floats:
                return said.decisions

            def predict_proba(self, X: Any) -> Floats | None:
                return held_out.said(calibrated=True).probabilities

        weights = task.sample_weights[rows]
        weighing = {"sample_weight": weights} if np.ptp(weights) > 0 else {}
        try:
            with ignoring_warnings():  # a poor C may predict a single class
                scorer = get_scorer(scoring)
                return float(scorer(Replay(), task.X[rows], classes[task.y[rows]], **weighing))
        except (TypeError, ValueError) as error:
            raise InputError(f"scoring {scoring!r} cannot score these rows: {error}") from None


def check_scoring(scoring: Any) -> None:
    if scoring is not None and not callable(scoring):
        from sklearn.metrics import get_scorer_names

        if scoring not in get_scorer_names():
            examples = "accuracy, balanced_accuracy, f1_macro or roc_auc"
            raise InputError(f"scoring {scoring!r} is none of scikit-learn's, such as {examples}")
