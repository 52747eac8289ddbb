"""Rows that may not be given up: ``z = 0``."""

from typing import TYPE_CHECKING, Any

from rampsvm.core.option import Option, RowNumbers
from rampsvm.core.restrictions import Restrictions
from rampsvm.core.variant import Variant

if TYPE_CHECKING:
    from rampsvm.core.outline import Outline


class Keep(Variant):
    name = "keep"
    option = Option(RowNumbers(), None, "Rows, from 0, that may not be outliers.", metavar="ROWS")

    def restrictions(self, value: Any, data: "Outline") -> Restrictions:
        return Restrictions(keep=data.rows("keep", value))

    def stand_in(self, value: Any) -> Any:
        return [0]
