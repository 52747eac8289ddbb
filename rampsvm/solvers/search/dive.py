"""What the tree asks of a search: one depth-first dive below a node, a few milliseconds long."""

import math
from typing import NamedTuple, Protocol

import numpy as np

from rampsvm.numerics.arrays import Floats
from rampsvm.numerics.jit import Record

NODE_BYTES = 600  # a tuple and a small array in a heap


class DiveState(Record):
    """`Limits` and `Dive`, as compiled code reads and writes them."""

    cutoff: float
    wanted: float
    node_limit: int
    work_limit: float
    bound: float
    closed_bound: float
    nodes: int
    work: float
    depth: int
    open: bool
    improved: bool
    is_resumed: bool


class Node(NamedTuple):
    bound: float
    content: np.ndarray
    """All that a search needs to take the node up again."""
    level: float = 0.0
    activity: np.ndarray | float | None = 0.0
    """What the sample search has learnt at the node's ancestors; see `cores` and `activity`."""


class Limits(NamedTuple):
    cutoff: float
    """Close whatever cannot go below this."""
    wanted: float
    """Stop at a model below this."""
    nodes: int
    work: float

    def write(self, state: DiveState, node: Node) -> None:
        state.cutoff, state.wanted, state.node_limit, state.work_limit = self
        state.bound, state.closed_bound, state.open, state.improved = (
            node.bound,
            math.inf,
            True,
            False,
        )
        state.nodes = state.work = state.depth = 0
        state.is_resumed = False

    def lower(self, state: DiveState) -> None:
        """Let a dive that stopped at a better model go on, under this cut-off."""
        state.cutoff = min(self.cutoff, state.cutoff)
        state.wanted = min(self.wanted, state.wanted)
        state.improved = False
        state.is_resumed = True


class Dive(NamedTuple):
    left: list[Node]
    """The open nodes."""
    closed_bound: float
    """A lower bound on all that was closed or cut away."""
    nodes: int
    work: float
    found: Floats | None

    @staticmethod
    def read(state: DiveState, left: list[Node], found: Floats) -> "Dive":
        point = found.copy() if state.improved else None
        return Dive(left, float(state.closed_bound), int(state.nodes), float(state.work), point)


class Search(Protocol):
    name: str
    restart_work: float
    """The least work that is worth a dive."""
    node_bytes: int
    """The memory that an open node takes, roughly."""

    def roots(self, objective: float) -> list[Node]:
        """Nodes that between them hold some optimum, given any model's objective."""

    def dive(self, node: Node, limits: Limits) -> Dive:
        """Search below the node, until it is closed, a limit is reached or a model is found."""

    def resume(self, limits: Limits) -> Dive:
        """Go on with a dive that found a model, which is quicker than taking up its nodes again.

        The result replaces the earlier one, whose nodes and work it includes.
        """


class DepthFirst:
    """A tree on one thread, which takes its newest node first and so holds few open ones."""

    def __init__(self, search: Search, roots: list[Node]) -> None:
        self.search = search
        self.waiting = roots
        self.closed_bound = math.inf
        """A lower bound on all that was closed or cut away."""
        self.nodes = 0
        self.work = 0.0

    @property
    def bound(self) -> float:
        return min([self.closed_bound, *(node.bound for node in self.waiting)])

    def dive(self, limits: Limits) -> Dive:
        dive = self.search.dive(self.waiting.pop(), limits)
        self.waiting += dive.left
        self.closed_bound = min(self.closed_bound, dive.closed_bound)
        self.nodes += dive.nodes
        self.work += dive.work
        return dive
