"""A limit on the number of weights that are not 0."""

from typing import TYPE_CHECKING

from rampsvm.core.option import Count, Option
from rampsvm.core.restrictions import Restrictions
from rampsvm.core.variant import LARGEST_LIMIT, Variant

if TYPE_CHECKING:
    from rampsvm.core.outline import Outline


class MaxFeatures(Variant):
    name = "max-features"
    option = Option(Count(), None, "Use at most so many features.", metavar="K")

    def restrictions(self, value: int, data: "Outline") -> Restrictions:
        return Restrictions(max_features=int(min(value, LARGEST_LIMIT)))
