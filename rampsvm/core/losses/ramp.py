"""The hinge loss, up to a cap (Collobert et al., ICML 2006)."""

import numpy as np

from rampsvm.core.loss import CappedLoss
from rampsvm.numerics.arrays import Floats


class Ramp(CappedLoss):
    name = "ramp"
    parameters = ("cap",)

    @property
    def height(self) -> float:
        return self.cap

    def of_rows(self, y: Floats, scores: Floats) -> Floats:
        return np.clip(1 - y * scores, 0, self.cap)
