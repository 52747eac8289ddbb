"""Half the squared residual."""

from rampsvm.core.loss import Loss
from rampsvm.core.terms import Terms, residual_terms
from rampsvm.numerics.arrays import Floats


class Gaussian(Loss):
    name = "gaussian"
    regression = True
    exponent = 2.0

    def of_rows(self, y: Floats, scores: Floats) -> Floats:
        return (y - scores) ** 2 / 2

    def terms(self, y: Floats, costs: Floats) -> Terms:
        return residual_terms(y, costs / 2).to_the_power(2.0)
