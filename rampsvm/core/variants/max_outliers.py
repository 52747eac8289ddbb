"""A limit on the number of rows that are given up."""

from typing import TYPE_CHECKING

from rampsvm.core.option import Count, Option
from rampsvm.core.restrictions import Restrictions
from rampsvm.core.variant import LARGEST_LIMIT, Variant

if TYPE_CHECKING:
    from rampsvm.core.outline import Outline


class MaxOutliers(Variant):
    name = "max-outliers"
    option = Option(Count(), None, "Give up at most so many rows.", metavar="K")

    def restrictions(self, value: int, data: "Outline") -> Restrictions:
        return Restrictions(max_outliers=int(min(value, LARGEST_LIMIT)))
