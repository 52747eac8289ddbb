"""The few kinds of restriction that every solver, Pyomo model and proof takes.

Each variant is stated in these, as each convex loss is stated in `terms`.
"""

from dataclasses import dataclass, fields
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from rampsvm.core.constraints import Constraints


@dataclass(frozen=True, eq=False)
class Restrictions:
    """None stands for no restriction of that kind."""

    constraints: "Constraints | None" = None
    max_outliers: int | None = None
    max_features: int | None = None

    @property
    def kinds(self) -> list[str]:
        """The names of those that are present."""
        return [name for name in RESTRICTIONS if getattr(self, name) is not None]

    @property
    def needs_w(self) -> bool:
        return self.constraints is not None or self.max_features is not None

    @property
    def needs_a_capped_loss(self) -> bool:
        return any(kind != "constraints" for kind in self.kinds)

    def together_with(self, other: "Restrictions") -> "Restrictions":
        constraints = self.constraints or other.constraints
        if constraints is not None:
            constraints = constraints.joined([self.constraints, other.constraints])
        return Restrictions(
            constraints,
            _least(self.max_outliers, other.max_outliers),
            _least(self.max_features, other.max_features),
        )

    def to_record(self) -> dict[str, Any]:
        """The keywords of `Problem` that state these restrictions again."""
        record = {kind: getattr(self, kind) for kind in self.kinds}
        if self.constraints is not None:
            record["constraints"] = self.constraints.to_record()
        return record


RESTRICTIONS = tuple(each.name for each in fields(Restrictions))


def _least(one: int | None, other: int | None) -> int | None:
    return min((limit for limit in (one, other) if limit is not None), default=None)
