"""The ε-insensitive loss, up to a cap: one ramp on each side of the tube."""

import numpy as np

from rampsvm.core.loss import CappedLoss
from rampsvm.core.terms import Terms, residual_terms
from rampsvm.numerics.arrays import Floats


class RampRegression(CappedLoss):
    name = "ramp-regression"
    parameters = ("cap", "epsilon")
    regression = True

    @property
    def height(self) -> float:
        return self.cap

    def shortfall(self, y: Floats, scores: Floats) -> Floats:
        return np.abs(y - scores) - self.epsilon

    def terms(self, y: Floats, costs: Floats) -> Terms:
        return residual_terms(y, costs, self.epsilon)
