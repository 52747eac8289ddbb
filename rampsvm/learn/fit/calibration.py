"""Turns an SVM's decision values into probabilities of the true class.

Each pair of classes gets a sigmoid, as in Platt's method: the log-odds of its later class are
``slope × decision + offset``. `decision.couple` joins the pairs. The sigmoids are fitted to
held-out decision values, and the likelihood allows for flipped labels.
"""

from typing import NamedTuple

import numpy as np
from scipy.optimize import minimize
from scipy.special import softmax

from rampsvm.learn.decision import couple, pair_members
from rampsvm.learn.judge.noise import Labels, infer_classes
from rampsvm.numerics.arrays import Floats

# Precisions of normal priors: on what a pair has of its own, and on what a class adds to its pairs.
_ON_OWN_SLOPES, _ON_OWN_OFFSETS, _ON_CLASS_OFFSETS = 8.0, 4.0, 0.02
_ON_SLOPE = 0.02  # keeps the slope finite if the held-out rows are separable
_LOG_SLOPE = (-5.0, 5.0)  # for decision values of unit spread. The slope stays positive
_MOST_CELLS = 2_000_000  # rows times pairs


class Sigmoids(NamedTuple):
    slopes: Floats
    offsets: Floats
    log_loss: float
    """Of the held-out labels, for each unit of weight."""

    def weighted(self, class_factors: Floats) -> "Sigmoids":
        """For classes that count so many times what they did in the fit."""
        earlier, later = pair_members(len(class_factors))
        logs = np.log(np.maximum(class_factors, 1e-300))
        return self._replace(offsets=self.offsets + logs[later] - logs[earlier])


def fit_sigmoids(scores: Floats, labels: Labels, flips: Floats, has_offsets: bool) -> Sigmoids:
    """`scores` has a row for each label, and a column for each pair of classes."""
    rows = labels.sample(max(_MOST_CELLS // scores.shape[1], 5 * len(flips)))
    unit = max(float(scores[rows].std(axis=0).mean()), 1e-6)
    # The search runs on centred scores, which keeps the slopes and the offsets apart.
    centre = scores[rows].mean(axis=0) * (has_offsets and len(flips) == 2)
    posterior = Posterior((scores[rows] - centre) / unit, labels.take(rows), flips, has_offsets)
    limits = [_LOG_SLOPE] + [(-np.inf, np.inf)] * (len(posterior.start) - 1)
    found = minimize(posterior, posterior.start, jac=True, bounds=limits, options={"maxiter": 60})
    slopes, offsets = posterior.sigmoids(found.x)
    log_loss = found.fun / labels.weights[rows].sum()
    return Sigmoids(slopes / unit, offsets - slopes / unit * centre, log_loss)


def fit_softmax(scores: Floats, labels: Labels, flips: Floats) -> Sigmoids:
    """For a column of `scores` for each class: one slope, and an offset for each class."""
    rows = labels.sample(max(_MOST_CELLS // scores.shape[1], 3 * len(flips)))
    log_shares, labels = np.log(labels.shares), labels.take(rows)
    unit = max(float((scores[rows].max(axis=1) - scores[rows].mean(axis=1)).mean()), 1e-6)
    scores = scores[rows] / unit

    def posterior(point: Floats) -> tuple[float, Floats]:
        slope, offsets = np.exp(point[0]), point[1:]
        probabilities = softmax(slope * scores + offsets + log_shares, axis=1)
        cost, truth = infer_classes(probabilities, flips, labels)
        by_logits = probabilities * labels.weights[:, None] - truth
        steepness = _ON_SLOPE * slope**2
        priors = (steepness + _ON_OWN_OFFSETS * offsets @ offsets) / 2
        by_slope = slope * np.vdot(by_logits, scores) + steepness
        return cost + priors, np.r_[by_slope, by_logits.sum(axis=0) + _ON_OWN_OFFSETS * offsets]

    start = np.r_[1.5, np.zeros(len(flips))]
    limits = [_LOG_SLOPE] + [(-np.inf, np.inf)] * len(flips)
    found = minimize(posterior, start, jac=True, bounds=limits, options={"maxiter": 30})
    log_loss = found.fun / labels.weights.sum()
    return Sigmoids(np.exp(found.x[:1]) / unit, found.x[1:] + log_shares, log_loss)


class Posterior:
    """Of the common log-slope, each pair's own log-slope and offset, and each class's offset."""

    def __init__(self, scores: Floats, labels: Labels, flips: Floats, has_offsets: bool) -> None:
        self.scores, self.labels, self.flips, self.has_offsets = scores, labels, flips, has_offsets
        self.classes, pairs = len(flips), scores.shape[1]
        self.earlier, self.later = pair_members(self.classes)
        self.ends = np.cumsum([1, pairs, pairs])
        self.start = np.zeros(1 + 2 * pairs + self.classes)
        self.precisions = np.repeat(
            [0.0, _ON_OWN_SLOPES, _ON_OWN_OFFSETS, _ON_CLASS_OFFSETS],
            [1, pairs, pairs, self.classes],
        )

    def sigmoids(self, point: Floats) -> tuple[Floats, Floats]:
        common, own_slopes, own_offsets, of_classes = np.split(point, self.ends)
        offsets = own_offsets + of_classes[self.later] - of_classes[self.earlier]
        return np.exp(common + own_slopes), offsets * self.has_offsets

    def __call__(self, point: Floats) -> tuple[float, Floats]:
        """Minus the log-posterior, and its gradient."""
        slopes, offsets = self.sigmoids(point)
        odds, strengths = couple(self.scores * slopes + offsets, self.classes)
        probabilities = strengths / strengths.sum(axis=1, keepdims=True)
        cost, truth = infer_classes(probabilities, self.flips, self.labels)
        by_rivals = (truth - probabilities * self.labels.weights[:, None]) * strengths
        by_logits = by_rivals[:, self.earlier] * odds - by_rivals[:, self.later] / odds
        by_slopes = np.einsum("ij,ij->j", by_logits, self.scores) * slopes
        by_offsets = by_logits.sum(axis=0) * self.has_offsets
        by_classes = np.bincount(self.later, by_offsets, self.classes)
        by_classes -= np.bincount(self.earlier, by_offsets, self.classes)
        steepness = _ON_SLOPE * np.exp(2 * point[0])
        gradient = np.r_[by_slopes.sum() + steepness, by_slopes, by_offsets, by_classes]
        priors = (steepness + self.precisions @ point**2) / 2
        return cost + priors, gradient + self.precisions * point
