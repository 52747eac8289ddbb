"""How labels go wrong, learned from held-out scores.

A row's true class is t with the chance ``p_t = softmax(Σ slope × scores + offsets)``. Its label is
then y with the chance ``flips[t, y]``, wherever the row lies. All three are fitted to the labels by
likelihood. So noise may run one way, a rare class is not taken for a mistake, and p is of the true
class and not of the label.

Overlapping classes and wrong labels can explain the same data. A prior on the slopes settles that:
it expects a model to be sure of its typical row, and so puts the rest down to noise.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from rampsvm.numerics.arrays import Floats, Ints

# These were chosen on 22 data sets, under five kinds of noise.
_SHARPNESS = 6.0  # the expected slope, for scores of unit size
_SHARPNESS_WEIGHT = 0.025  # of its squared logarithm, for each row
_UNEVENNESS = 0.5  # the precision of each flip's log-odds about their common value
_FIRST_ODDS, _ODDS = -1.5, (-8.0, 1.0)  # the log-odds of any flip
_ROWS = 10_000  # which fix these few numbers well


class Noise(NamedTuple):
    slopes: Floats
    offsets: Floats
    flips: Floats

    def truth(self, scores: Sequence[Floats], y: Ints) -> Floats:
        """The chance of each true class, given a row's scores and its label."""
        joint = _softmax(np.tensordot(self.slopes, scores, 1) + self.offsets) * self.flips[:, y].T
        return joint / joint.sum(axis=1, keepdims=True)


def _softmax(logits: Floats) -> Floats:
    odds = np.exp(logits - logits.max(axis=1, keepdims=True))
    return odds / odds.sum(axis=1, keepdims=True)


def fit_noise(
    scores: Sequence[Floats], y: Ints, weights: Floats, prior: float = _SHARPNESS_WEIGHT
) -> Noise:
    """`scores` holds a matrix for each of some models, with one column a class."""
    from scipy.optimize import minimize

    rows = np.flatnonzero(weights > 0)
    rows = np.random.default_rng(0).permutation(rows)[:_ROWS] if len(rows) > _ROWS else rows
    given = np.stack([each[rows] for each in scores])
    centred = given - (means := given.mean(axis=1, keepdims=True))
    sizes = np.sqrt((centred**2).sum(axis=2).mean(axis=1)) + 1e-9
    weights = weights[rows] / weights[rows].mean()
    fit = _Likelihood(centred / sizes[:, None, None], y[rows], weights, prior * len(rows))
    models, classes = len(scores), given.shape[2]
    start = np.zeros(models + 1 + classes + classes**2)
    start[:models], start[models] = _SHARPNESS / models, _FIRST_ODDS
    limits = [(1e-9, None)] * models + [_ODDS] + [(None, None)] * (classes + classes**2)
    options = {"maxiter": 100, "ftol": 1e-7}
    found = fit.noise(minimize(fit, start, jac=True, bounds=limits, options=options).x)
    slopes = found.slopes / sizes
    return Noise(slopes, found.offsets - slopes @ means[:, 0], found.flips)


class _Likelihood:
    """Of the slopes, the flips' common log-odds, the offsets, and each flip's own log-odds."""

    def __init__(self, scores: Floats, y: Ints, weights: Floats, prior: float) -> None:
        self.scores, self.y, self.weights, self.prior = scores, y, weights, prior
        self.labels = np.eye(classes := scores.shape[2])[y]
        self.shares = np.log((weights @ self.labels + 0.5) / len(y))
        self.is_flip = 1 - np.eye(classes)
        self.ends = np.cumsum([len(scores), 1, classes])

    def noise(self, point: Floats) -> Noise:
        slopes, common, offsets, own = np.split(point, self.ends)
        odds = own.reshape(self.is_flip.shape) + common - np.log(len(offsets) - 1)
        return Noise(slopes, offsets + self.shares, _softmax(odds * self.is_flip))

    def __call__(self, point: Floats) -> tuple[float, Floats]:
        """Minus the log-posterior, and its gradient."""
        (slopes, _, offsets, own), noise = np.split(point, self.ends), self.noise(point)
        chances = _softmax(np.tensordot(slopes, self.scores, 1) + noise.offsets)
        joint = chances * noise.flips[:, self.y].T
        seen = joint.sum(axis=1)
        truth = joint * (self.weights / seen)[:, None]
        excess, counts = chances * self.weights[:, None] - truth, truth.T @ self.labels
        by_odds = (noise.flips * counts.sum(axis=1, keepdims=True) - counts) * self.is_flip
        sharpness, spread = np.log(slopes.sum() / _SHARPNESS), slopes - slopes.mean()
        priors = self.prior * sharpness**2 + spread @ spread + offsets @ offsets
        gradient = [
            np.tensordot(self.scores, excess) + self.prior * sharpness / slopes.sum() + spread,
            [by_odds.sum()],
            excess.sum(axis=0) + offsets,
            by_odds.ravel() + _UNEVENNESS * own,
        ]
        value = (priors + _UNEVENNESS * own @ own) / 2 - self.weights @ np.log(seen)
        return float(value), np.concatenate(gradient)
