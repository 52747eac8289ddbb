"""What the tree asks of a search: one depth-first dive below a node, a few milliseconds long."""

import math
from typing import Any, NamedTuple, Protocol

import numpy as np

from rampsvm.arrays import Floats
from rampsvm.jit import record

RESTART_WORK_PER_CELL = 40  # a dive must outweigh reading all the data to start it
NODE_BYTES = 600


class Node(NamedTuple):
    bound: float
    content: np.ndarray
    """All that a search needs to take the node up again."""
    legacy: Any = None
    """What the search has learnt at the node's ancestors."""


class Limits(NamedTuple):
    cutoff: float
    """Close whatever cannot go below this."""
    wanted: float
    """Stop at a model below this."""
    nodes: int
    work: float

    def write(self, state: Any, node: Node) -> None:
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
    def read(state: Any, left: list[Node], found: Floats) -> "Dive":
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


def new_dive(**more: type) -> Any:
    """The scalars of a dive, as compiled code reads and writes them."""
    return record(
        cutoff=float,
        wanted=float,
        node_limit=int,
        work_limit=float,
        bound=float,
        floor=float,
        nodes=int,
        work=float,
        depth=int,
        open=bool,
        improved=bool,
        **more,
    )
