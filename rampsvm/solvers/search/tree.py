"""One search's tree, and the threads that dive below its open nodes."""

import math
import threading
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Any

from rampsvm.core.control import Control
from rampsvm.solvers.heuristics.primal import PrimalHeuristic
from rampsvm.solvers.search.dive import Dive, Limits, Node, Search
from rampsvm.solvers.search.pool import Pool
from rampsvm.solvers.search.remote import TASK_WORK, TASKS_A_SLOT, Crew, task_work

_DIVE_WORK = 3e6  # milliseconds, against tens of microseconds in Python
_LONGEST_DIVE = 2e7  # threads share nodes, and the clock is read, only between dives
_DIVES = 500  # as a tree outgrows so many dives they lengthen, to spend less time in Python
_TASKS_A_TURN = 12  # for each slot of a cluster, which is idle for half a task at a turn's end
_NODES_A_TASK = 200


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
        self._pool = Pool(self.searches[0].node_bytes)
        self._running: dict[int, float] = {}
        self._changed = threading.Condition()
        self._failed = False
        self._threads = 1
        self._crew: Crew | None = None
        self._dive_work = max(_DIVE_WORK, self.searches[0].restart_work)
        for root in self.searches[0].roots(min(heuristic.value, ceiling)):
            self._pool.push(root)

    def below(self, ceiling: float) -> "Tree":
        """A new tree that shares this one's workspaces."""
        return Tree(self.new_search, self.heuristic, min(ceiling, self.ceiling), self.searches)

    @property
    def name(self) -> str:
        return self.searches[0].name

    @property
    def exhausted(self) -> bool:
        return not (self._pool or self._running)

    @property
    def bound(self) -> float:
        """Every model lies in a node that is closed, waiting or being searched."""
        return min([self._floor, self.ceiling, self._pool.bound, *self._running.values()])

    def describe(self) -> dict[str, Any]:
        assert not self._running
        return {
            "ceiling": self.ceiling,
            "floor": self._floor,
            "work": self.work,
            **self._pool.describe(),
        }

    def restore(self, saved: dict[str, Any]) -> "Tree":
        self.ceiling, self._floor, self.work = saved["ceiling"], saved["floor"], saved["work"]
        self._pool.restore(saved)
        return self

    def grow(self, work: float, threads: int = 1) -> None:
        """Search until so much work is done, the tree is exhausted or a limit is reached.

        A tree that has outlived one task's work goes to the cluster, if there is one, for longer.
        """
        crew = self.control.crew
        if not isinstance(crew, Crew) or self.work <= TASK_WORK / 2:
            crew = None
        self._crew = crew
        if crew:
            slots = crew.slots
            threads = TASKS_A_SLOT * slots
            work = max(work, min(self.work, _TASKS_A_TURN * slots * task_work(slots)))
        until, self._threads = self.work + work, threads
        while len(self.searches) < threads and not crew:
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
                if self._crew:
                    self._hand_in(thread, self._crew.dive(self.new_search, nodes, limits))
                else:
                    self._hand_in(thread, self.searches[thread].dive(nodes[0], limits))
        except BaseException:
            with self._changed:  # or the other threads would wait for this one's nodes
                self._failed = True
                self._changed.notify_all()
            raise

    def _take(self, thread: int, until: float) -> tuple[list[Node], Limits] | None:
        control = self.control
        with self._changed:
            while not (self._failed or self.exhausted or self.work >= until):
                if control.proved or control.limit_reached():
                    break
                if not self._pool:
                    self._changed.wait()
                    continue
                limits = self._limits(until)
                count = (
                    min(1 + len(self._pool) // (self._threads + 1), _NODES_A_TASK)
                    if self._crew
                    else 1
                )
                taken = [self._pool.pop() for _ in range(count)]
                self._floor = min(
                    [self._floor, *(n.bound for n in taken if n.bound >= limits.cutoff)]
                )
                if nodes := [node for node in taken if node.bound < limits.cutoff]:
                    self._running[thread] = min(node.bound for node in nodes)
                    return nodes, limits
            control.raise_bound(self.bound)
            return None

    def _limits(self, until: float) -> Limits:
        """Dives shorten towards the end, so that the threads finish together."""
        value, gap = self.heuristic.value, self.control.target_gap
        work = max(self._dive_work, min(self.work / _DIVES, _LONGEST_DIVE))
        work = min(
            work, max((until - self.work) / self._threads, min(until - self.work, _DIVE_WORK))
        )
        if self._crew:  # until there are nodes for all, a task only makes more
            full = task_work(self._threads // TASKS_A_SLOT)
            work = full if len(self._pool) > self._threads else TASK_WORK / 10
        nodes = max(1, self.control.nodes_left // (16 * self._threads))
        return Limits(
            min(value * (1 - gap), self.ceiling), value * (1 - min(gap / 20, 1e-6)), nodes, work
        )

    def _hand_in(self, thread: int, dive: Dive) -> None:
        with self._changed:
            self._floor = min(self._floor, dive.floor)
            for node in dive.left:
                self._pool.push(node)
            del self._running[thread]
            self.work += dive.work
            self.control.statistics.work += dive.work
            self.control.statistics.nodes += dive.nodes
            self.control.statistics.open_nodes = len(self._pool) + len(self._running)
            if dive.found is not None:
                self.heuristic.submit(dive.found)
            self.control.raise_bound(self.bound)
            self._changed.notify_all()
