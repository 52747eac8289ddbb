"""The few kinds of restriction that every solver, Pyomo model and proof takes.

Each variant is stated in these, as each convex loss is stated in `terms`.
"""

from collections.abc import Sequence
from dataclasses import dataclass, fields
from typing import TYPE_CHECKING, Any

from rampsvm.core.errors import InputError

if TYPE_CHECKING:
    from rampsvm.core.constraints import Constraints

RowSet = tuple[int, ...]
"""Row numbers, ascending."""
ByClass = tuple[int | None, int | None]
"""A limit for the class −1 and one for the class +1. None stands for no limit."""


@dataclass(frozen=True, eq=False)
class Restrictions:
    """None stands for no restriction of that kind."""

    constraints: "Constraints | None" = None
    max_outliers: int | ByClass | None = None
    max_features: int | None = None
    keep: RowSet | None = None
    give_up: RowSet | None = None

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
            _both_limits(self.max_outliers, other.max_outliers),
            _least(self.max_features, other.max_features),
            _union(self.keep, other.keep),
            _union(self.give_up, other.give_up),
        )

    def to_record(self, classes: Sequence[Any] | None) -> dict[str, Any]:
        """The keywords of `Problem` that state these restrictions again."""
        record = {kind: getattr(self, kind) for kind in self.kinds}
        if self.constraints is not None:
            record["constraints"] = self.constraints.to_record()
        if isinstance(self.max_outliers, tuple):
            named = zip(classes or (), self.max_outliers, strict=True)
            record["max_outliers"] = {label: most for label, most in named if most is not None}
        return record


RESTRICTIONS = tuple(each.name for each in fields(Restrictions))


def _least(one: int | None, other: int | None) -> int | None:
    return min((limit for limit in (one, other) if limit is not None), default=None)


def _both_limits(one: int | ByClass | None, other: int | ByClass | None) -> int | ByClass | None:
    if one is None or other is None:
        return other if one is None else one
    if isinstance(one, int) and isinstance(other, int):
        return min(one, other)
    if isinstance(one, tuple) and isinstance(other, tuple):
        return _least(one[0], other[0]), _least(one[1], other[1])
    raise InputError("outliers can be limited in all or by class, but not both")


def _union(one: RowSet | None, other: RowSet | None) -> RowSet | None:
    return tuple(sorted({*(one or ()), *(other or ())})) or None
