"""The open nodes of one search, and the threads that dive below them.

Dives start from the node with the lowest bound, so the proved bound rises all the time. When the
pool is full they start from the newest node instead, which keeps it from growing.
"""

import heapq
import itertools
import math
import threading
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor

from rampsvm.core.control import Control
from rampsvm.solvers.heuristics.primal import PrimalHeuristic
from rampsvm.solvers.search.dive import Dive, Limits, Node, Search

_POOL_BYTES = 200 << 20  # beyond it the search goes depth first
_DIVE_WORK = 3e6  # milliseconds, against tens of microseconds in Python
_LONGEST_DIVE = 2e7  # threads share nodes, and the clock is read, only between dives
_DIVES = 500  # as a tree outgrows so many dives they lengthen, to spend less time in Python


class Tree:
    def __init__(
        self,
        new_search: Callable[[Search | None], Search],
        heuristic: PrimalHeuristic,
        ceiling: float = math.inf,
        searches: list[Search] | None = None,
    ) -> None:
        """The tree cuts off at `ceiling` if that is below the incumbent.

        `new_search` makes a thread's workspace, given another thread's to share data with.
        """
        self.new_search, self.heuristic = new_search, heuristic
        self.control: Control = heuristic.control
        self.ceiling = ceiling
        self.searches = searches or [new_search(None)]
        self.work = 0.0
        self._floor = math.inf
        self._heap: list[tuple[float, int, Node]] = []
        self._overflow: list[tuple[float, Node]] = []
        """A stack. Each node comes with the least bound of it and those below it."""
        self._running: dict[int, float] = {}
        self._serial = itertools.count()
        self._changed = threading.Condition()
        self._failed = False
        self._dive_work = max(_DIVE_WORK, self.searches[0].restart_work)
        self._pool_nodes = _POOL_BYTES // self.searches[0].node_bytes
        for root in self.searches[0].roots(min(heuristic.value, ceiling)):
            self._push(root)

    def below(self, ceiling: float) -> "Tree":
        """A new tree that shares this one's workspaces."""
        return Tree(self.new_search, self.heuristic, min(ceiling, self.ceiling), self.searches)

    @property
    def name(self) -> str:
        return self.searches[0].name

    @property
    def exhausted(self) -> bool:
        return not (self._heap or self._overflow or self._running)

    @property
    def bound(self) -> float:
        """Every model lies in a node that is closed, waiting or being searched."""
        waiting = [entry[0] for entry in self._heap[:1] + self._overflow[-1:]]
        return min([self._floor, self.ceiling, *waiting, *self._running.values()])

    def _limits(self, nodes: int, work: float) -> Limits:
        value, gap = self.heuristic.value, self.control.target_gap
        return Limits(
            min(value * (1 - gap), self.ceiling), value * (1 - min(gap / 20, 1e-6)), nodes, work
        )

    def grow(self, work: float, threads: int = 1) -> None:
        """Search until so much work is done, the tree is exhausted or a limit is reached."""
        until = self.work + work
        while len(self.searches) < threads:
            self.searches.append(self.new_search(self.searches[0]))
        if threads == 1:
            self._dive_until(0, until)
            return
        with ThreadPoolExecutor(threads - 1) as pool:
            helpers = [pool.submit(self._dive_until, k, until) for k in range(1, threads)]
            self._dive_until(0, until)
            for helper in helpers:
                helper.result()

    def _dive_until(self, thread: int, until: float) -> None:
        try:
            while task := self._take(thread, until):
                self._hand_in(thread, self.searches[thread].dive(*task))
        except BaseException:
            with self._changed:  # or the other threads would wait for this one's nodes
                self._failed = True
                self._changed.notify_all()
            raise

    def _take(self, thread: int, until: float) -> tuple[Node, Limits] | None:
        control = self.control
        with self._changed:
            while not (self._failed or self.exhausted or self.work >= until):
                if control.proved or control.limit_reached():
                    break
                if not (self._heap or self._overflow):
                    self._changed.wait()
                    continue
                node = self._overflow.pop()[1] if self._overflow else heapq.heappop(self._heap)[2]
                share = max(1, control.nodes_left // (16 * len(self.searches)))
                work = max(self._dive_work, min(self.work / _DIVES, _LONGEST_DIVE))
                limits = self._limits(share, min(work, until - self.work))
                if node.bound < limits.cutoff:
                    self._running[thread] = node.bound
                    return node, limits
                self._floor = min(self._floor, node.bound)
            control.raise_bound(self.bound)
            return None

    def _hand_in(self, thread: int, dive: Dive) -> None:
        with self._changed:
            self._floor = min(self._floor, dive.floor)
            for node in dive.left:
                self._push(node)
            del self._running[thread]
            self.work += dive.work
            self.control.work += dive.work
            self.control.nodes += dive.nodes
            if dive.found is not None:
                self.heuristic.submit(dive.found)
            self.control.raise_bound(self.bound)
            self._changed.notify_all()

    def _push(self, node: Node) -> None:
        if len(self._heap) < self._pool_nodes:
            heapq.heappush(self._heap, (node.bound, -next(self._serial), node))
        else:
            below = self._overflow[-1][0] if self._overflow else math.inf
            self._overflow.append((min(node.bound, below), node))
