"""What a variant declares. Each is a subclass in a file of its own, in ``variants/``.

Those files import no library, since ``--help`` reads them.
"""

import functools
from abc import ABC, abstractmethod
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any, ClassVar

from rampsvm.core.option import Option, RowNumbers
from rampsvm.core.options import VARIANTS
from rampsvm.core.restrictions import Restrictions

if TYPE_CHECKING:
    from rampsvm.core.outline import Outline

LARGEST_LIMIT = 2**53  # a larger whole number is not exact in a record or a proof


class Variant(ABC):
    """A keyword of `Problem` that rules some models out.

    It states them as `Restrictions`. The searches' rows, the Pyomo rows, the record and the proof
    all follow from those, and the flag and the plan's key from its `option`.
    """

    name: ClassVar[str]
    """As on the command line. The keyword has underscores for its hyphens."""
    option: ClassVar[Option]

    @abstractmethod
    def restrictions(self, value: Any, data: "Outline") -> Restrictions:
        """Raises `InputError` if the value does not suit the data."""

    def stand_in(self, value: Any) -> Any:
        """A like value that suits any data, by which a request is checked before files are read."""
        return value


@functools.cache
def variants() -> dict[str, Variant]:
    """Every variant, by its keyword."""
    return {name.replace("-", "_"): VARIANTS[name]() for name in VARIANTS.names}


def of_rows() -> list[str]:
    """The keywords that name rows, which mean nothing once rows are split into folds or pairs."""
    return [name for name, each in variants().items() if isinstance(each.option.kind, RowNumbers)]


def with_stand_ins(options: Mapping[str, Any]) -> dict[str, Any]:
    """Keywords of `Problem`, with each variant's value replaced by its stand-in."""
    replaced = dict(options)
    for keyword, variant in variants().items():
        if replaced.get(keyword) is not None:
            replaced[keyword] = variant.stand_in(replaced[keyword])
    return replaced
