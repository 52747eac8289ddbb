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

import numpy as np

from rampsvm.numerics.arrays import Bools, Floats, Ints


@dataclass(frozen=True, eq=False)
class Terms:
    """Each array has shape (sides, rows). A row's sides share `upper`; 0 leaves it out."""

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

    @property
    def is_rounded(self) -> bool:
        """Whether the terms are curved near the kink, and linear beyond."""
        return self.knee is not None and bool(np.isfinite(self.upper).all())

    def as_constraints(self) -> "Terms":
        return replace(self, upper=np.where(self.upper > 0, np.inf, 0.0))

    def to_the_power(self, p: float) -> "Terms":
        """``C ξ^p`` in place of ``C ξ``."""
        if p == 1:
            return self
        knee = p * np.where(self.upper > 0, self.upper, 1.0)
        return replace(self.as_constraints(), knee=knee, q=p / (p - 1))

    def rounded(self, width: float) -> "Terms":
        """``C ξ²/2σ`` up to the width σ, and ``C (ξ − σ/2)`` beyond, in place of ``C ξ``."""
        return replace(self, knee=np.where(self.upper > 0, self.upper, 1.0) / width)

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


def hinge_terms(y: Floats, costs: Floats) -> Terms:
    return Terms(y[None], np.ones((1, len(y))), costs[None])


def residual_terms(y: Floats, costs: Floats, tube: float = 0.0) -> Terms:
    sign = np.outer([1.0, -1.0], np.ones(len(y)))
    return Terms(sign, sign * y - tube, np.vstack([costs, costs]))
