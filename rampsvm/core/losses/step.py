"""1 for a row that misses the margin: Brooks' hard-margin loss (Operations Research 59, 2011)."""

from rampsvm.core.loss import CappedLoss


class Step(CappedLoss):
    name = "step"
    jumps = True
    height = 1.0
