"""A sign for some of the weights."""

from typing import TYPE_CHECKING, Any

from rampsvm.core.option import Option, Words
from rampsvm.core.options import read_signs
from rampsvm.core.restrictions import Restrictions
from rampsvm.core.variant import Variant

if TYPE_CHECKING:
    from rampsvm.core.outline import Outline


class Sign(Variant):
    name = "sign"
    option = Option(Words(), None, "Signs of some weights.", metavar="COLUMN=+|-,...")

    def restrictions(self, value: Any, data: "Outline") -> Restrictions:
        return Restrictions(constraints=data.signs(value))

    def stand_in(self, value: Any) -> Any:
        return {0: "+"} if read_signs(value) else None
