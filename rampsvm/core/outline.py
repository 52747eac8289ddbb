"""The names and sizes of a problem's data, by which a variant's value is read."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from rampsvm.core import inputs
from rampsvm.core.constraints import Constraints
from rampsvm.core.errors import InputError
from rampsvm.core.restrictions import ByClass, RowSet
from rampsvm.numerics.arrays import Bools


@dataclass(frozen=True)
class Outline:
    n: int
    d: int
    classes: list[Any] | None
    given: Any
    """X as it was given. A DataFrame has names for its rows and columns."""

    def constraints(self, given: Any) -> Constraints | None:
        """From any of the forms that `Problem` takes."""
        return Constraints.of(given, self.d, getattr(self.given, "columns", None))

    def signs(self, given: Any) -> Constraints | None:
        return Constraints.of_signs(given, self.d, getattr(self.given, "columns", None))

    def rows(self, keyword: str, given: Any) -> RowSet | None:
        """From a mask, row numbers or a pandas Index."""
        given = list(given) if isinstance(given, set | frozenset) else given
        numbers = inputs.row_numbers(keyword, given, self.given)
        return row_set(inputs.as_mask(keyword, numbers, self.n))

    def by_class(self, keyword: str, given: Mapping[Any, int]) -> ByClass | None:
        if self.classes is None:
            raise InputError(f"{keyword} names classes, and a regression has none")
        classes = np.array(self.classes, dtype=object)
        places = {inputs.find_class(label, classes, keyword): given[label] for label in given}
        if len(places) < len(given):
            raise InputError(f"{keyword} names a class twice")
        return (places.get(0), places.get(1)) if places else None


def row_set(mask: Bools) -> RowSet | None:
    return tuple(np.flatnonzero(mask).tolist()) or None
