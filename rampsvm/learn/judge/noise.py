"""How labels go wrong, learned from held-out scores.

A row's true class is t with the probability

    p_t = softmax(Σ slope × scores + offsets)_t,

where the sum is over some models that did not see the row. Its label is then y with the probability
``flips[t, y]``, wherever the row lies. Slopes, offsets and flips are fitted to the labels.

Overlap and noise differ in where the odd labels lie. Overlap fades away from the boundary, and
flips do not. Nothing here presumes that the classes are far apart. Two hypotheses are weighed by
their posteriors: all labels flip at one rate, or each flip has a rate of its own.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.optimize import minimize
from scipy.sparse import csr_array
from scipy.special import softmax

from rampsvm.numerics.arrays import Bools, Floats, Ints

# Precisions of normal priors. docs/figures.md says which data these constants were chosen on.
_ON_SLOPE_DIFFERENCES, _ON_TOTAL_SLOPE, _ON_OFFSETS, _ON_OWN_ODDS = 1.0, 0.004, 0.1, 0.15
_PRICE_OF_UNEVEN_FLIPS = 3.0  # in log-likelihood, so that noise runs one way only if that shows
_PRICE_OF_A_COIN_FLIP = 10.0  # if a wrong label is as likely as the right one
_STEEPNESS = 4  # that price falls with this power of their ratio
_USUAL_ODDS = (-2.0, 0.3)  # the mean and the precision of a flip's log-odds
_EXPECTED_ODDS = (-1.0, 1.0)  # to trust one class says that the others do hide wrong labels
_COMMON_ODDS, _OWN_ODDS = (-6.0, 0.5), (-8.0, 8.0)
_MOST_HIDDEN_ODDS = 3.0  # a trusted label shows where its class lives, however much of it hides
_MOST_WEIGHT = 1_500
"""The rows count as so many at most. With more, any misfit of the softmax would pass for noise."""
_MOST_ROWS, _MOST_CELLS = 10_000, 200_000  # which fix these few numbers well
_UNEVEN_CLASSES = 40  # with more, the rows are too few to give each flip a rate of its own


class Labels(NamedTuple):
    y: Ints
    weights: Floats
    """How many independent rows each one counts as."""
    trusted_classes: Bools
    """For each class, whether its label is never given by mistake."""

    @property
    def shares(self) -> Floats:
        counts = np.bincount(self.y, self.weights, len(self.trusted_classes)) + 0.5
        return counts / counts.sum()

    def take(self, rows: Ints) -> "Labels":
        return self._replace(y=self.y[rows], weights=self.weights[rows])

    def sample(self, size: int) -> Ints:
        """At most so many of the rows that count."""
        rows = np.flatnonzero(self.weights > 0)
        return np.sort(np.random.default_rng(0).permutation(rows)[:size])


class Hypothesis(NamedTuple):
    belief: float
    probabilities: Floats
    """Of each row's true class, before its label is seen."""
    flips: Floats


class Noise(NamedTuple):
    labels: Labels
    hypotheses: list[Hypothesis]

    @property
    def flips(self) -> Floats:
        return np.sum([each.belief * each.flips for each in self.hypotheses], axis=0)

    def truth(self, redrawn: float) -> Floats:
        """The probability of each true class, given a row's scores and its label.

        `redrawn` is more noise to assume: that share of the labels was drawn anew, by the classes'
        shares. So a rare label is no more suspect than a common one.
        """
        drawn = redrawn * self.labels.shares * ~self.labels.trusted_classes
        truth = np.zeros_like(self.hypotheses[0].probabilities)
        for belief, probabilities, flips in self.hypotheses:
            noisier = (1 - drawn.sum()) * flips + drawn
            joint = (probabilities + 1e-12) * noisier[:, self.labels.y].T
            truth += belief * joint / joint.sum(axis=1, keepdims=True)
        return truth


def fit_noise(scores: Sequence[Floats], labels: Labels) -> Noise:
    """`scores` holds a matrix for each of some models, with one column a class."""
    classes = len(labels.trusted_classes)
    rows = labels.sample(min(_MOST_ROWS, max(_MOST_CELLS // classes, _MOST_WEIGHT)))
    standard = np.stack(scores)
    standard -= standard[:, rows].mean(axis=1, keepdims=True)
    sizes = np.sqrt((standard[:, rows] ** 2).sum(axis=2).mean(axis=1))
    standard /= sizes[:, None, None] + 1e-9
    sample = labels.take(rows)
    sample = sample._replace(weights=sample.weights * min(1, _MOST_WEIGHT / sample.weights.sum()))
    costs, fits = [], []
    for is_uneven in (False, True) if classes <= _UNEVEN_CLASSES else (False,):
        posterior = Posterior(standard[:, rows], sample, is_uneven)
        found = minimize(
            posterior, posterior.start, jac=True, bounds=posterior.limits, options={"maxiter": 150}
        )
        parameters = posterior.unpack(found.x)
        costs.append(found.fun + _PRICE_OF_UNEVEN_FLIPS * is_uneven)
        fits.append((posterior.probabilities(parameters, standard), posterior.flips(parameters)))
    beliefs = softmax(-np.array(costs))
    return Noise(labels, [Hypothesis(b, *fit) for b, fit in zip(beliefs, fits, strict=True)])


def infer_classes(probabilities: Floats, flips: Floats, labels: Labels) -> tuple[float, Floats]:
    """Minus the labels' log-likelihood, and each row's weight spread over its true classes."""
    joint = (probabilities + 1e-12) * flips.T[labels.y]
    of_label = joint.sum(axis=1)
    cost = -float(labels.weights @ np.log(of_label))
    return cost, joint * (labels.weights / of_label)[:, None]


class _Parameters(NamedTuple):
    slopes: Floats
    offsets: Floats
    common_odds: float
    """The log-odds of any flip."""
    own_odds: Floats
    """What each flip adds to them."""


class Posterior:
    """Of one hypothesis, as a function of its parameters in one vector."""

    def __init__(self, scores: Floats, labels: Labels, is_uneven: bool) -> None:
        self.scores, self.labels = scores, labels
        self.models, _, self.classes = scores.shape
        rows = np.arange(len(labels.y))
        self.of_label = csr_array((np.ones(len(rows)), (labels.y, rows)), (self.classes, len(rows)))
        self.log_shares = np.log(labels.shares)
        self.is_right = np.eye(self.classes, dtype=bool)
        self.is_flip = ~self.is_right & ~labels.trusted_classes
        self.has_own_odds = self.is_flip & is_uneven
        is_expected = labels.trusted_classes.any()
        self.usual_odds, self.on_usual_odds = _EXPECTED_ODDS if is_expected else _USUAL_ODDS
        slopes = np.full(self.models, 2 / self.models)
        own_count = int(self.has_own_odds.sum())
        self.start = np.r_[slopes, np.zeros(self.classes), self.usual_odds, np.zeros(own_count)]
        self.limits = [(0.0, np.inf)] * self.models + [(-np.inf, np.inf)] * self.classes
        common = (_COMMON_ODDS[0], _MOST_HIDDEN_ODDS) if is_expected else _COMMON_ODDS
        self.may_hide = labels.trusted_classes[:, None]
        self.limits += [common] + [_OWN_ODDS] * own_count

    def unpack(self, point: Floats) -> _Parameters:
        slopes, offsets, common, own = np.split(point, np.cumsum([self.models, self.classes, 1]))
        own_odds = np.zeros(self.is_flip.shape)
        own_odds[self.has_own_odds] = own
        return _Parameters(slopes, offsets, float(common[0]), own_odds)

    def probabilities(self, at: _Parameters, scores: Floats) -> Floats:
        return softmax(np.tensordot(at.slopes, scores, 1) + at.offsets + self.log_shares, axis=1)

    def _odds(self, at: _Parameters) -> Floats:
        """Of each wrong label against the right one."""
        return np.exp(at.common_odds + at.own_odds) / (self.classes - 1) * self.is_flip

    def flips(self, at: _Parameters) -> Floats:
        odds = self._odds(at) + self.is_right
        return odds / odds.sum(axis=1, keepdims=True)

    def __call__(self, point: Floats) -> tuple[float, Floats]:
        """Minus the log-posterior, and its gradient."""
        at = self.unpack(point)
        probabilities, flips = self.probabilities(at, self.scores), self.flips(at)
        cost, truth = infer_classes(probabilities, flips, self.labels)
        by_logits = probabilities * self.labels.weights[:, None] - truth
        counts = (self.of_label @ truth).T
        by_odds = (flips * counts.sum(axis=1, keepdims=True) - counts) * self.is_flip

        differences, total = at.slopes - at.slopes.mean(), at.slopes.sum()
        unusual = at.common_odds - self.usual_odds
        barrier = _PRICE_OF_A_COIN_FLIP * (self._odds(at) * ~self.may_hide) ** _STEEPNESS
        squares = (
            _ON_SLOPE_DIFFERENCES * differences @ differences
            + _ON_TOTAL_SLOPE * total**2
            + _ON_OFFSETS * at.offsets @ at.offsets
            + _ON_OWN_ODDS * np.sum(at.own_odds**2)
            + self.on_usual_odds * unusual**2
        )
        by_odds += _STEEPNESS * barrier
        by_slopes = np.tensordot(self.scores, by_logits)
        gradient = [
            by_slopes + _ON_SLOPE_DIFFERENCES * differences + _ON_TOTAL_SLOPE * total,
            by_logits.sum(axis=0) + _ON_OFFSETS * at.offsets,
            [by_odds.sum() + self.on_usual_odds * unusual],
            (by_odds + _ON_OWN_ODDS * at.own_odds)[self.has_own_odds],
        ]
        return cost + barrier.sum() + squares / 2, np.concatenate(gradient)
