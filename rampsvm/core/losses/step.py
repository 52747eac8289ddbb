"""1 for a row that misses the margin: Brooks' hard-margin loss (Operations Research 59, 2011)."""

import numpy as np

from rampsvm.core.loss import MET, CappedLoss
from rampsvm.numerics.arrays import Floats


class Step(CappedLoss):
    name = "step"
    jumps = True
    height = 1.0

    def of_rows(self, y: Floats, scores: Floats) -> Floats:
        return np.where(y * scores >= MET, 0.0, 1.0)
