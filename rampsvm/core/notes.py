"""What a solver has to tell the user, beyond its model and its bound."""

from dataclasses import dataclass, field
from typing import Any


@dataclass
class Notes:
    """For the user, in the result. No decision depends on these."""

    message: str | None = None
    """Why the result is not optimal."""
    warnings: list[str] = field(default_factory=list)
    details: dict[str, Any] = field(default_factory=dict)
    given: dict[str, Any] = field(default_factory=dict)
    """What a general solver was given."""
    solver_version: str | None = None
    """That of a general solver."""
    proof: str | None = None
    """The path of the proof file."""


class Advice(str):
    """A warning that a model is useless as a classifier, which moving its threshold may mend."""
