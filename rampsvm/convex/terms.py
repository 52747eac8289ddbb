"""One form for every convex loss, so that one solver serves them all.

A row's loss is a sum of one-sided terms: one for a classifier, two for a regression. With the
shortfall ``ξ = max(0, target − sign·f(x))``, a term is

    max over 0 ≤ α ≤ upper of   α ξ − curvature · α^q / q.

| loss | upper | curvature | q |
|---|---|---|---|
| ``C ξ`` | C | 0 | |
| ``C ξ^p`` | ∞ | ``(pC)^(1−q)`` | ``p / (p − 1)`` |
| Huber | C | σ / C | 2 |
| the constraint ξ = 0 | ∞ | 0 | |

With ``β = Σ sign·α`` over a row's terms, ``w = Σ β_i x_i``. Any α in range, with ``Σβ = 0`` if
the bias is free, gives the lower bound ``Σ (α·target − curvature·α^q/q) − ½‖w‖²``.
"""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from rampsvm.arrays import Bools, Floats, Ints
from rampsvm.losses import Loss


@dataclass(frozen=True, eq=False)
class Terms:
    """Each array has shape (sides, rows). A row whose `upper` is 0 is left out."""

    sign: Floats
    target: Floats
    upper: Floats
    knee: Floats | None = None
    """The α at which the shortfall is 1, ``curvature^(−1/(q−1))``; None without curvature."""
    q: float = 2.0

    @property
    def hard(self) -> bool:
        """Whether the terms are constraints."""
        return self.knee is None and bool(np.isinf(self.upper).any())

    def take(self, rows: Ints | Bools | slice) -> "Terms":
        knee = None if self.knee is None else self.knee[:, rows]
        return Terms(self.sign[:, rows], self.target[:, rows], self.upper[:, rows], knee, self.q)

    def weighted(self, factors: Floats | float) -> "Terms":
        """The terms with each row's loss multiplied by a positive factor."""
        knee = None if self.knee is None else self.knee * factors
        return replace(self, upper=self.upper * factors, knee=knee)

    def only(self, kept: Bools) -> "Terms":
        return replace(self, upper=np.where(kept, self.upper, 0.0))

    def shortfall(self, scores: Floats) -> Floats:
        """``target − sign·f``, which is negative where a term is more than met."""
        return self.target - self.sign * scores

    def signed(self, alpha: Floats) -> Floats:
        """β, one value a row."""
        return np.einsum("sn,sn->n", self.sign, alpha)

    def allowance(self, alpha: Floats) -> Floats | float:
        """``curvature·α^(q−1)``: the shortfall for which α is the maximiser."""
        return 0.0 if self.knee is None else (alpha / self.knee) ** (self.q - 1)

    def gain(self, alpha: Floats) -> float:
        """The part of the dual value that does not depend on the features."""
        return float(np.vdot(alpha, self.target - self.allowance(alpha) / self.q))

    def loss(self, scores: Floats) -> float:
        """The total loss; for constraints 0, whether they are met or not."""
        if self.hard:
            return 0.0
        shortfall = np.maximum(self.shortfall(scores), 0)
        if self.knee is None:
            return float(np.vdot(self.upper, shortfall))
        best = self.maximiser(scores)
        with np.errstate(over="ignore", invalid="ignore"):
            return float(np.vdot(best, shortfall - self.allowance(best) / self.q))

    def maximiser(self, scores: Floats) -> Floats:
        """The α that attains each curved term's value, which is the term's slope."""
        assert self.knee is not None
        shortfall = np.maximum(self.shortfall(scores), 0)
        with np.errstate(over="ignore"):
            return np.minimum(self.knee * shortfall ** (1 / (self.q - 1)), self.upper)

    def balanced(self, alpha: Floats) -> Floats:
        """α with its heavier sign scaled down until ``Σβ = 0``."""
        positive = self.sign > 0
        up, down = float(np.vdot(alpha, positive)), float(np.vdot(alpha, ~positive))
        if up == down:
            return alpha
        return alpha * np.where(positive == (up > down), min(up, down) / max(up, down), 1.0)


class Fit(NamedTuple):
    """A convex solver's answer, which is also a warm start for the next solve."""

    w: Floats
    """Empty with a kernel."""
    b: float
    alpha: Floats
    scores: Floats
    primal: float
    """The objective of w and b; for constraints, after scaling them up until all are met."""
    dual: float
    """A valid lower bound; infinite if the constraints cannot be met."""

    def within(self, gap: float) -> bool:
        return self.dual >= self.primal * (1 - gap)


def primal_value(terms: Terms, squared_norm: float, scores: Floats) -> float:
    """The objective. Under constraints, that of the least multiple of the model that meets them."""
    if not terms.hard:
        return squared_norm / 2 + terms.loss(scores)
    least = least_margin(terms, scores)
    return squared_norm / (2 * least**2) if least > 1e-100 else np.inf


def least_margin(terms: Terms, scores: Floats) -> float:
    return float(np.min(terms.sign * scores, where=terms.upper > 0, initial=np.inf))


def hinge_terms(y: Floats, costs: Floats) -> Terms:
    return Terms(y[None], np.ones((1, len(y))), costs[None])


def terms_of(loss: Loss, y: Floats, costs: Floats) -> Terms:
    """The terms of a convex loss. For a capped loss, those of the hinge."""
    unlimited = np.where(costs > 0, np.inf, 0.0)
    scale = np.where(costs > 0, costs, 1.0)
    if not loss.regression:
        terms, p = hinge_terms(y, costs), loss.exponent
        if loss.name == "hard-margin":
            return replace(terms, upper=unlimited[None])
        if p == 1:
            return terms
        return replace(terms, upper=unlimited[None], knee=p * scale[None], q=p / (p - 1))
    sign = np.outer([1.0, -1.0], np.ones(len(y)))
    tube = loss.epsilon if loss.name == "epsilon-insensitive" else 0.0
    upper = unlimited if loss.name == "gaussian" else costs
    knee = {"gaussian": scale, "huber": scale / loss.sigma}.get(loss.name)
    both = np.ones((2, 1))
    return Terms(sign, sign * y - tube, both * upper, None if knee is None else both * knee)


def dual_bias(bias: str, terms: Terms, beta: Floats, scores: Floats) -> float:
    """The b that goes with signed multipliers, whose scores without b are given."""
    if bias == "free":
        return best_bias(terms, scores)
    return float(beta.sum()) if bias == "penalized" else 0.0


def best_bias(terms: Terms, scores: Floats) -> float:
    """The b that is best for scores without one; the middle if a whole range is best."""
    live = terms.upper > 0
    kinks = (terms.sign * terms.target - scores)[live]
    if terms.hard:
        positive = terms.sign[live] > 0
        return float(kinks[positive].max() + kinks[~positive].min()) / 2
    if terms.knee is None:
        # The slope starts at minus the weight of the positive terms and rises at every kink.
        order = np.argsort(kinks)
        risen = np.cumsum(terms.upper[live][order])
        needed = terms.upper[terms.sign > 0].sum()
        ends = np.searchsorted(risen, [needed * (1 - 1e-12), needed * (1 + 1e-12)])
        return float(kinks[order[np.minimum(ends, len(order) - 1)]].mean())
    low, high = float(kinks.min()), float(kinks.max())
    for _ in range(60):
        middle = (low + high) / 2
        if terms.signed(terms.maximiser(scores + middle)).sum() > 0:
            low = middle
        else:
            high = middle
    return (low + high) / 2
