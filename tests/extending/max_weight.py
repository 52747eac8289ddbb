"""A limit on the size of every weight."""

from rampsvm.core.option import Number, Option
from rampsvm.core.restrictions import Restrictions
from rampsvm.core.variant import Variant


class MaxWeight(Variant):
    name = "max-weight"
    option = Option(Number(at_least=0), None, "No weight is larger than this.")

    def restrictions(self, value, data):
        rows = [{j: 1.0, "lower": -value, "upper": value} for j in range(data.d)]
        return Restrictions(constraints=data.constraints(rows))
