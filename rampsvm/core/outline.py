"""The names and sizes of a problem's data, by which a variant's value is read."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from rampsvm.core.constraints import Constraints


@dataclass(frozen=True)
class Outline:
    d: int
    feature_names: Sequence[Any] | None

    def constraints(self, given: Any) -> Constraints | None:
        """From any of the forms that `Problem` takes."""
        return Constraints.of(given, self.d, self.feature_names)

    def signs(self, given: Any) -> Constraints | None:
        return Constraints.of_signs(given, self.d, self.feature_names)
