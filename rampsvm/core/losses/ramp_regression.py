"""The ε-insensitive loss, up to a cap: one ramp on each side of the tube."""

from rampsvm.core.loss import CappedLoss


class RampRegression(CappedLoss):
    name = "ramp-regression"
    parameters = ("cap", "epsilon")
    regression = True

    @property
    def height(self) -> float:
        return self.cap
