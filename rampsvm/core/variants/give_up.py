"""Rows that pay the cap wherever they lie: ``z = 1``."""

from typing import TYPE_CHECKING, Any

from rampsvm.core.option import Option, RowNumbers
from rampsvm.core.restrictions import Restrictions
from rampsvm.core.variant import Variant

if TYPE_CHECKING:
    from rampsvm.core.outline import Outline


class GiveUp(Variant):
    name = "give-up"
    option = Option(RowNumbers(), None, "Rows, from 0, that are outliers.", metavar="ROWS")

    def restrictions(self, value: Any, data: "Outline") -> Restrictions:
        return Restrictions(give_up=data.rows("give_up", value))

    def stand_in(self, value: Any) -> Any:
        return [1]
