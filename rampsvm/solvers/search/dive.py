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
    floor: float
    nodes: int
    work: float
    depth: int
    open: bool
    improved: bool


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
        state.bound, state.floor, state.open, state.improved = node.bound, math.inf, True, False
        state.nodes = state.work = state.depth = 0


class Dive(NamedTuple):
    left: list[Node]
    """The open nodes."""
    floor: float
    """A lower bound on all that was closed or cut away."""
    nodes: int
    work: float
    found: Floats | None

    @staticmethod
    def read(state: DiveState, left: list[Node], found: Floats) -> "Dive":
        point = found.copy() if state.improved else None
        return Dive(left, float(state.floor), int(state.nodes), float(state.work), point)


class Search(Protocol):
    name: str
    restart_work: float
    """The least work that is worth a dive."""
    node_bytes: int
    """The memory that an open node takes, roughly."""

    def roots(self, objective: float) -> list[Node]:
        """Nodes that between them hold some optimum, given any model's objective."""

    def dive(self, node: Node, limits: Limits) -> Dive: ...
