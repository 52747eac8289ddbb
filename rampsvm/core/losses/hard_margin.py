"""Every row must meet the margin."""

import numpy as np

from rampsvm.core.loss import MET, Loss
from rampsvm.core.terms import Terms, hinge_terms
from rampsvm.numerics.arrays import Floats


class HardMargin(Loss):
    name = "hard-margin"
    jumps = True

    def of_rows(self, y: Floats, scores: Floats) -> Floats:
        return np.where(y * scores >= MET, 0.0, np.inf)

    def terms(self, y: Floats, costs: Floats) -> Terms:
        return hinge_terms(y, costs).as_constraints()
