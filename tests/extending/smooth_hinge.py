"""The hinge loss with its kink rounded off over a width σ."""

import numpy as np

from rampsvm.core.loss import Loss
from rampsvm.core.terms import Terms, hinge_terms
from rampsvm.numerics.arrays import Floats


class SmoothHinge(Loss):
    name = "smooth-hinge"
    parameters = ("sigma",)

    def of_rows(self, y: Floats, scores: Floats) -> Floats:
        short = np.maximum(1 - y * scores, 0)
        return np.where(short <= self.sigma, short**2 / (2 * self.sigma), short - self.sigma / 2)

    def terms(self, y: Floats, costs: Floats) -> Terms:
        return hinge_terms(y, costs).rounded(self.sigma)
