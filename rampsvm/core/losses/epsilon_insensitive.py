"""The size of the residual beyond a tube of half-width ε."""

import numpy as np

from rampsvm.core.loss import Loss
from rampsvm.core.terms import Terms, residual_terms
from rampsvm.numerics.arrays import Floats


class EpsilonInsensitive(Loss):
    name = "epsilon-insensitive"
    parameters = ("epsilon",)
    regression = True

    def of_rows(self, y: Floats, scores: Floats) -> Floats:
        return np.maximum(np.abs(y - scores) - self.epsilon, 0)

    def terms(self, y: Floats, costs: Floats) -> Terms:
        return residual_terms(y, costs, self.epsilon)
