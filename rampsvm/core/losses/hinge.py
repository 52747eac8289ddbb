"""A power of the shortfall from a margin of 1. Under a budget, their sum is limited instead."""

from typing import ClassVar

import numpy as np

from rampsvm.core.loss import Loss
from rampsvm.core.terms import Terms, hinge_terms
from rampsvm.numerics.arrays import Floats


class Hinge(Loss):
    name = "hinge"
    parameters: ClassVar[tuple[str, ...]] = ("power", "budget")

    def of_rows(self, y: Floats, scores: Floats) -> Floats:
        return np.maximum(1 - y * scores, 0) ** self.exponent

    def terms(self, y: Floats, costs: Floats) -> Terms:
        return hinge_terms(y, costs).to_the_power(self.exponent)
