"""Quadratic for residuals up to σ, and linear beyond."""

import numpy as np

from rampsvm.core.loss import Loss
from rampsvm.core.terms import Terms, residual_terms
from rampsvm.numerics.arrays import Floats


class Huber(Loss):
    name = "huber"
    parameters = ("sigma",)
    regression = True

    def of_rows(self, y: Floats, scores: Floats) -> Floats:
        size = np.abs(y - scores)
        return np.where(size <= self.sigma, size**2 / (2 * self.sigma), size - self.sigma / 2)

    def terms(self, y: Floats, costs: Floats) -> Terms:
        return residual_terms(y, costs).rounded(self.sigma)
