"""The open nodes of a tree.

The node with the lowest bound goes first, so the proved bound rises all the time. When the pool is
full the newest goes first instead, which keeps it from growing.
"""

import heapq
import itertools
import math
from typing import Any

import numpy as np

from rampsvm.solvers.search.dive import Node

_BYTES = 200 << 20


class Pool:
    def __init__(self, node_bytes: int) -> None:
        self._room, self._serial = _BYTES // node_bytes, itertools.count()
        self._heap: list[tuple[float, int, Node]] = []
        self._overflow: list[tuple[float, Node]] = []
        """A stack. Each node comes with the least bound of it and those below it."""

    def __len__(self) -> int:
        return len(self._heap) + len(self._overflow)

    @property
    def bound(self) -> float:
        return min((entry[0] for entry in self._heap[:1] + self._overflow[-1:]), default=math.inf)

    def push(self, node: Node) -> None:
        if len(self._heap) < self._room:
            heapq.heappush(self._heap, (node.bound, -next(self._serial), node))
        else:
            below = self._overflow[-1][0] if self._overflow else math.inf
            self._overflow.append((min(node.bound, below), node))

    def pop(self) -> Node:
        return self._overflow.pop()[1] if self._overflow else heapq.heappop(self._heap)[2]

    def describe(self) -> dict[str, Any]:
        """As arrays, the oldest node first."""
        nodes = [node for _, _, node in sorted(self._heap, key=lambda entry: -entry[1])]
        nodes += [node for _, node in self._overflow]
        learnt = [
            n.activity if isinstance(n.activity, np.ndarray) else np.empty(0, np.float32)
            for n in nodes
        ]
        return {
            "bounds": np.array([node.bound for node in nodes], float),
            "levels": np.array([node.level for node in nodes], float),
            "contents": _joined([node.content for node in nodes]),
            "activities": _joined(learnt),
        }

    def restore(self, saved: dict[str, Any]) -> None:
        self._heap, self._overflow = [], []
        parts = _parted(*saved["contents"]), saved["levels"].tolist(), _parted(*saved["activities"])
        for bound, content, level, activity in zip(saved["bounds"].tolist(), *parts, strict=True):
            self.push(Node(bound, content, level, activity if len(activity) else 0.0))


def _joined(parts: list[np.ndarray]) -> list[np.ndarray]:
    """All their entries, and where each ends."""
    return [np.concatenate(parts or [np.empty(0)]), np.cumsum([len(p) for p in parts], dtype=int)]


def _parted(entries: np.ndarray, ends: np.ndarray) -> list[np.ndarray]:
    return np.split(entries, ends)[:-1]
