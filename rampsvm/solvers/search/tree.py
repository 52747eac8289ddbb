"""One search's tree, and the threads that dive below its open nodes.

A *dive* is one compiled, depth-first search below an open node. *Work* is counted in estimated
nanoseconds; see `effort`. On a cluster a dive is longer and is called a *task*, and each thread of
each worker is a *slot*.
"""

import math
import threading
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Any

from rampsvm.core.control import Control
from rampsvm.solvers.heuristics.primal import PrimalHeuristic
from rampsvm.solvers.search.dive import Dive, Limits, Node, Search
from rampsvm.solvers.search.pool import Pool
from rampsvm.solvers.search.remote import TASK_WORK, TASKS_IN_FLIGHT, Cluster, task_work

_DIVE_WORK = 4e6  # a few milliseconds, which dwarfs Python's overhead for each dive
_LONGEST_DIVE = 2e7  # threads share nodes, and the clock is read, only between dives
_DIVE_SHARE = 0.5  # of the tree's work so far, for a dive between the two lengths above
_NODE_SHARE = 16  # under a node limit, a dive may use a 16th of its thread's remaining nodes
_TASKS_A_CALL = 12  # of `grow`, for each slot. A slot idles for half a task when the call ends
_NODES_A_TASK = 200


class Tree:
    """A best-first tree. It prunes the nodes whose bound reaches the incumbent, or its ceiling."""

    def __init__(
        self,
        new_search: Callable[[Search | None], Search],
        heuristic: PrimalHeuristic,
        ceiling: float = math.inf,
        cluster: Cluster | None = None,
        searches: list[Search] | None = None,
    ) -> None:
        """Each thread needs a `Search` of its own, and `searches` are any that exist already.

        ``new_search(other)`` makes one more, which may share data with `other`.
        """
        self.new_search = new_search
        self.heuristic = heuristic
        self.control: Control = heuristic.control
        self.ceiling = ceiling
        self.cluster = cluster
        self.searches = searches or [new_search(None)]
        self.work = 0.0
        self._closed_bound = math.inf
        self._pool = Pool(self.searches[0].node_bytes)
        self._running: dict[int, float] = {}
        """For each thread that is diving, the bound of its node."""
        self._changed = threading.Condition()
        self._failed = False
        self._threads = 1
        self._remote: Cluster | None = None
        """The cluster, while the dives go to it."""
        self._dive_work = max(_DIVE_WORK, self.searches[0].restart_work)
        for root in self.searches[0].roots(min(heuristic.value, ceiling)):
            self._pool.push(root)

    def below(self, ceiling: float) -> "Tree":
        """A new tree that looks only for objectives below `ceiling`."""
        ceiling = min(ceiling, self.ceiling)
        return Tree(self.new_search, self.heuristic, ceiling, self.cluster, self.searches)

    @property
    def name(self) -> str:
        return self.searches[0].name

    @property
    def exhausted(self) -> bool:
        return not (self._pool or self._running)

    @property
    def bound(self) -> float:
        """Every model lies in a node that is closed, waiting or being searched."""
        return min([self._closed_bound, self.ceiling, self._pool.bound, *self._running.values()])

    def describe(self) -> dict[str, Any]:
        assert not self._running
        return {
            "ceiling": self.ceiling,
            "floor": self._closed_bound,
            "work": self.work,
            **self._pool.describe(),
        }

    def restore(self, saved: dict[str, Any]) -> "Tree":
        self.ceiling, self._closed_bound, self.work = (
            saved["ceiling"],
            saved["floor"],
            saved["work"],
        )
        self._pool.restore(saved)
        return self

    def grow(self, work: float, threads: int = 1) -> None:
        """Search until so much work is done, the tree is exhausted or a limit is reached.

        Once the tree has had half a task's work, its dives go to the cluster, if there is one. The
        call may then exceed `work`, so that every slot is kept busy.
        """
        self._remote = self.cluster if self.work > TASK_WORK / 2 else None
        if self._remote:
            slots = self._remote.slots
            threads = TASKS_IN_FLIGHT * slots
            work = max(work, min(self.work, _TASKS_A_CALL * slots * task_work(slots)))
        until = self.work + work
        self._threads = threads
        while len(self.searches) < threads and not self._remote:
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
                nodes, limits = task
                if self._remote:
                    self._hand_in(thread, self._remote.dive(self.new_search, nodes, limits))
                else:
                    self._hand_in(thread, self._dive(self.searches[thread], nodes[0], limits))
        except BaseException:
            with self._changed:  # or the other threads would wait for this one's nodes
                self._failed = True
                self._changed.notify_all()
            raise

    def _dive(self, search: Search, node: Node, limits: Limits) -> Dive:
        """Each better model is taken up at once, and the dive goes on under the lower cut-off."""
        dive = search.dive(node, limits)
        while dive.found is not None and dive.left:
            with self._changed:
                self.heuristic.submit(dive.found)
                limits = self._limits(self.work)
            dive = search.resume(limits)
        return dive

    def _take(self, thread: int, until: float) -> tuple[list[Node], Limits] | None:
        """Wait for open nodes, and return them with their limits. None tells the thread to stop."""
        control = self.control
        with self._changed:
            while not (self._failed or self.exhausted or self.work >= until):
                if control.proved or control.limit_reached():
                    break
                if not self._pool:
                    self._changed.wait()
                    continue
                limits = self._limits(until)
                if nodes := self._pop_unpruned(limits.cutoff):
                    self._running[thread] = min(node.bound for node in nodes)
                    return nodes, limits
            control.raise_bound(self.bound)
            return None

    def _pop_unpruned(self, cutoff: float) -> list[Node]:
        """Take one node for a dive, or several for a task. Those at the cut-off are closed."""
        count = 1
        if self._remote:
            count = min(1 + len(self._pool) // (self._threads + 1), _NODES_A_TASK)
        unpruned = []
        for _ in range(count):
            node = self._pool.pop()
            if node.bound < cutoff:
                unpruned.append(node)
            else:
                self._closed_bound = min(self._closed_bound, node.bound)
        return unpruned

    def _limits(self, until: float) -> Limits:
        best, gap = self.heuristic.value, self.control.target_gap
        # A dive returns early if it beats the incumbent by this share, so that all threads gain.
        least_gain = min(gap / 20, 1e-6)
        return Limits(
            cutoff=min(best * (1 - gap), self.ceiling),
            wanted=best * (1 - least_gain),
            nodes=max(1, self.control.limits.nodes_left // (_NODE_SHARE * self._threads)),
            work=self._work_of_a_task() if self._remote else self._work_of_a_dive(until),
        )

    def _work_of_a_dive(self, until: float) -> float:
        """Dives shorten towards the end of a call, so that the threads finish together."""
        usual = max(self._dive_work, min(_DIVE_SHARE * self.work, _LONGEST_DIVE))
        remaining = until - self.work
        fair_share = max(remaining / self._threads, min(remaining, _DIVE_WORK))
        return min(usual, fair_share)

    def _work_of_a_task(self) -> float:
        """Until there are nodes for all slots, a task is short and only makes more."""
        if len(self._pool) <= self._threads:
            return TASK_WORK / 10
        return task_work(self._threads // TASKS_IN_FLIGHT)

    def _hand_in(self, thread: int, dive: Dive) -> None:
        with self._changed:
            self._closed_bound = min(self._closed_bound, dive.closed_bound)
            for node in dive.left:
                self._pool.push(node)
            del self._running[thread]
            self.work += dive.work
            self.control.spend(dive.work, dive.nodes)
            self.control.statistics.open_nodes = len(self._pool) + len(self._running)
            if dive.found is not None:
                self.heuristic.submit(dive.found)
            self.control.raise_bound(self.bound)
            self._changed.notify_all()
