"""What a solver hands to the result, the proof and the checkpoint, and is handed by a cluster."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any, Protocol

from rampsvm.numerics.arrays import Floats, Ints

SearchState = dict[str, Any]
"""Numbers, texts, lists and arrays, as a checkpoint stores them."""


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


class BoundedGroup(Protocol):
    """Some rows, with a share of the norm and a lower bound on what the two cost together."""

    rows: Ints
    share: float

    @property
    def bound(self) -> float: ...


@dataclass
class Evidence:
    """How the bound was found, so that a proof can follow the same way."""

    search: str | None = None
    """The name of the search that ran last."""
    groups: Sequence[BoundedGroup] = ()
    multipliers: Floats | None = None
    """A convex solver's α."""


@dataclass
class Resumption:
    """Where a search and a checkpoint meet. Without a checkpoint, it does nothing."""

    saved: SearchState = field(default_factory=dict)
    """What the search of an earlier run said of itself."""
    describe: Callable[[], SearchState] | None = None
    """Set by the search that is running."""
    at_rest: Callable[[], None] = lambda: None
    """Set by the checkpoint. The search calls it whenever it could be described."""

    def begin(self, describe: Callable[[], SearchState]) -> SearchState:
        """A search takes over. Returns the state to go on from, which no later search gets."""
        saved = self.saved
        self.saved = {}
        self.describe = describe
        return saved

    def state(self) -> SearchState:
        """Until a search has begun, the earlier run's state is the latest."""
        return self.saved if self.describe is None else self.describe()


class Workers(Protocol):
    """A cluster that shares the tree."""

    @property
    def slots(self) -> int: ...
