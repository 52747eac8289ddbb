"""Linear constraints on w and b."""

from typing import TYPE_CHECKING, Any

from rampsvm.core.option import ConstraintTable, Option
from rampsvm.core.restrictions import Restrictions
from rampsvm.core.variant import Variant

if TYPE_CHECKING:
    from rampsvm.core.outline import Outline


class LinearConstraints(Variant):
    name = "constraints"
    option = Option(ConstraintTable(), None, "Table of limits on w and b.", metavar="FILE")

    def restrictions(self, value: Any, data: "Outline") -> Restrictions:
        return Restrictions(constraints=data.constraints(value))

    def stand_in(self, value: Any) -> Any:
        return {0: 1.0, "lower": 0.0}
