"""One tree on a Dask cluster. A task is some open nodes and a slice of work.

The tree sees each task as a long dive, on a thread that only waits. It forgets the nodes only when
the task returns, so a lost worker costs time and never a subtree. Dask schedules and retries.
"""

import math
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import CancelledError
from contextlib import contextmanager
from typing import Any

from rampsvm.core.control import Control
from rampsvm.core.errors import InputError
from rampsvm.runtime import cluster
from rampsvm.runtime.clock import CLOCK
from rampsvm.solvers.search.dive import DepthFirst, Dive, Limits, Node, Search

TASK_WORK = 4e8  # some tens of times what a task costs the coordinator and the scheduler
_SLOTS_SERVED = 8
TASKS_IN_FLIGHT = 2  # for each slot, so that the next is there when one ends
_DIVE_WORK = 2e7
_POLL_SECONDS = 0.2

NewSearch = Callable[[Search | None], Search]


def task_work(slots: int) -> float:
    """Tasks lengthen with the cluster, so that the coordinator keeps up."""
    return TASK_WORK * max(slots / _SLOTS_SERVED, 1)


class Cluster:
    def __init__(self, control: Control, client: Any) -> None:
        self.control, self.client, self._thread = control, client, threading.current_thread()
        self._sent: dict[NewSearch, Any] = {}
        self._sending = threading.Lock()
        self.tasks: list[float] = []
        """The work of each."""

    @property
    def slots(self) -> int:
        return max(cluster.slots(self.client), 1)

    def dive(self, new_search: NewSearch, nodes: list[Node], limits: Limits) -> Dive:
        from distributed import KilledWorker

        with self._sending:  # as a task, which Dask can run again if its worker dies
            if new_search not in self._sent:
                self._sent[new_search] = self.client.submit(_Workspaces, new_search, pure=False)
        future = self.client.submit(
            _search_below, self._sent[new_search], _Task(nodes, limits), pure=False
        )
        finished = threading.Event()
        future.add_done_callback(lambda _: finished.set())
        waited = 0
        while not finished.wait(_POLL_SECONDS):
            waited += self._is_over()
            if waited > 5:  # its worker may be gone, and no other there
                future.cancel()
                return Dive(nodes, math.inf, 0, 0.0, None)
        try:
            dive: Dive = future.result()
        except KilledWorker:
            self._sent.pop(new_search, None)
            return Dive(nodes, math.inf, 0, 0.0, None)
        except (CancelledError, OSError):
            self.control.limits.interrupted = True
            self.control.notes.message = "the Dask scheduler was lost"
            return Dive(nodes, math.inf, 0, 0.0, None)
        self.tasks.append(dive.work)
        return dive

    def _is_over(self) -> bool:
        """Only the solve's own thread may call the user back."""
        control = self.control
        if threading.current_thread() is self._thread:
            return control.should_stop()
        return control.limits.is_time_up


class _Task:
    """Dask would look through a list or a tuple for tasks, which is slow."""

    def __init__(self, nodes: list[Node], limits: Limits) -> None:
        self.nodes, self.limits = nodes, limits


class _Workspaces:
    """On a worker: each thread's workspace, made at its first task."""

    def __init__(self, new_search: NewSearch) -> None:
        self.new_search, self.searches = new_search, dict[int, Search]()

    def __reduce__(self) -> tuple[Any, ...]:
        return _Workspaces, (self.new_search,)

    def search(self) -> Search:
        if (thread := threading.get_ident()) not in self.searches:
            self.searches[thread] = self.new_search(next(iter(self.searches.values()), None))
        return self.searches[thread]


def _search_below(workspaces: _Workspaces, task: _Task) -> Dive:
    """Depth first, until the work is done or a better model is found."""
    search, limits = workspaces.search(), task.limits
    tree = DepthFirst(search, task.nodes[::-1])
    found = None
    while tree.waiting and tree.work < limits.work and tree.nodes < limits.nodes and found is None:
        work = min(max(_DIVE_WORK, search.restart_work), limits.work - tree.work)
        found = tree.dive(limits._replace(nodes=limits.nodes - tree.nodes, work=work)).found
    return Dive(tree.waiting, tree.closed_bound, tree.nodes, tree.work, found)


@contextmanager
def sharing_the_tree(control: Control) -> Iterator[Cluster | None]:
    """Around a solve: connect to the scheduler, if the settings name one."""
    if (address := control.settings.scheduler) is None:
        yield None
        return
    try:
        with CLOCK.paused():
            client = cluster.connect(address)
    except cluster.Unreachable as error:
        raise InputError(str(error)) from None
    with client:
        workers = Cluster(control, client)
        yield workers
        control.notes.details["tasks"] = len(workers.tasks)
