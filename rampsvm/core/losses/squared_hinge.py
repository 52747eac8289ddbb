"""The L2-SVM."""

from rampsvm.core.losses.hinge import Hinge


class SquaredHinge(Hinge):
    name = "squared-hinge"
    parameters = ()
    exponent = 2.0
