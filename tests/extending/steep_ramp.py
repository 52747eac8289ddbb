"""A ramp that rises three times as fast."""

from rampsvm.core.loss import CappedLoss


class SteepRamp(CappedLoss):
    name = "steep-ramp"
    slope = 3.0
    height = 1.0
