"""A limit on the number of rows that are given up: in all, or of each class."""

from typing import TYPE_CHECKING, Any

from rampsvm.core.option import CountsByClass, Option
from rampsvm.core.restrictions import Restrictions
from rampsvm.core.variant import LARGEST_LIMIT, Variant

if TYPE_CHECKING:
    from rampsvm.core.outline import Outline


class MaxOutliers(Variant):
    name = "max-outliers"
    option = Option(CountsByClass(), None, "Give up at most so many rows.", metavar="K|LABEL=K,...")

    def restrictions(self, value: Any, data: "Outline") -> Restrictions:
        if not isinstance(value, dict):
            return Restrictions(max_outliers=int(min(value, LARGEST_LIMIT)))
        limits = {label: int(min(most, LARGEST_LIMIT)) for label, most in value.items()}
        return Restrictions(max_outliers=data.by_class("max_outliers", limits))

    def stand_in(self, value: Any) -> Any:
        value = self.option.read("max_outliers", value)
        return {1: 1} if isinstance(value, dict) else value
