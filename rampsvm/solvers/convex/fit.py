"""A convex solver's answer, its value, and its b."""

from typing import NamedTuple

import numpy as np

from rampsvm.core.terms import Terms
from rampsvm.numerics.arrays import Floats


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
