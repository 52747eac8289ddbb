"""The hinge loss, up to a cap (Collobert et al., ICML 2006)."""

from rampsvm.core.loss import CappedLoss


class Ramp(CappedLoss):
    name = "ramp"
    parameters = ("cap",)

    @property
    def height(self) -> float:
        return self.cap
