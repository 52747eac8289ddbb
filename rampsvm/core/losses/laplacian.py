"""The size of the residual."""

import numpy as np

from rampsvm.core.loss import Loss
from rampsvm.core.terms import Terms, residual_terms
from rampsvm.numerics.arrays import Floats


class Laplacian(Loss):
    name = "laplacian"
    regression = True

    def of_rows(self, y: Floats, scores: Floats) -> Floats:
        return np.abs(y - scores)

    def terms(self, y: Floats, costs: Floats) -> Terms:
        return residual_terms(y, costs)
