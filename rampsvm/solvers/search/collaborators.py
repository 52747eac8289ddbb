"""What a search is handed besides its problem: its links to a proof, a checkpoint and a cluster."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any, Protocol

from rampsvm.numerics.arrays import Floats, Ints
from rampsvm.solvers.search.remote import Cluster

SearchState = dict[str, Any]
"""Numbers, texts, lists and arrays, as a checkpoint stores them."""


class BoundedGroup(Protocol):
    """Some rows, with a share of the norm and a lower bound on what the two cost together."""

    rows: Ints
    share: float

    @property
    def bound(self) -> float: ...


@dataclass
class Evidence:
    """How the bound was found, so that a proof can find it in the same way."""

    groups: Sequence[BoundedGroup] = ()
    multipliers: Floats | None = None
    """A convex solver's α."""


@dataclass
class Resumption:
    """Where a search and a checkpoint meet. Without a checkpoint, it does nothing."""

    saved: SearchState = field(default_factory=dict)
    """The state in which an earlier run left its search."""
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


@dataclass(frozen=True)
class Collaborators:
    evidence: Evidence = field(default_factory=Evidence)
    resumption: Resumption = field(default_factory=Resumption)
    cluster: Cluster | None = None
