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
from rampsvm.solvers.search.dive import Dive, Limits, Node, Search

TASK_WORK = 4e8  # some tens of times what a task costs the coordinator and the scheduler
_SLOTS_SERVED = 8
TASKS_A_SLOT = 2  # so that the next is there when one ends
_DIVE_WORK = 2e7
_POLL_SECONDS = 0.2

NewSearch = Callable[[Search | None], Search]


def task_work(slots: int) -> float:
    """Tasks lengthen with the cluster, so that the coordinator keeps up."""
    return TASK_WORK * max(slots / _SLOTS_SERVED, 1)


class Crew:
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
                self._sent[new_search] = self.client.submit(_Workshop, new_search, pure=False)
        future = self.client.submit(
            _search_below, self._sent[new_search], _Parcel(nodes, limits), pure=False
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
            self.control.interrupted = True
            self.control.notes.message = "the Dask scheduler was lost"
            return Dive(nodes, math.inf, 0, 0.0, None)
        self.tasks.append(dive.work)
        return dive

    def _is_over(self) -> bool:
        """Only the solve's own thread may call the user back."""
        control = self.control
        if threading.current_thread() is self._thread:
            return control.should_stop()
        return control.interrupted or control.seconds_left == 0


class _Parcel:
    """Dask would look through a list or a tuple for tasks, which is slow."""

    def __init__(self, nodes: list[Node], limits: Limits) -> None:
        self.nodes, self.limits = nodes, limits


class _Workshop:
    """On a worker: each thread's workspace, made at its first task."""

    def __init__(self, new_search: NewSearch) -> None:
        self.new_search, self.searches = new_search, dict[int, Search]()

    def __reduce__(self) -> tuple[Any, ...]:
        return _Workshop, (self.new_search,)

    def search(self) -> Search:
        if (thread := threading.get_ident()) not in self.searches:
            self.searches[thread] = self.new_search(next(iter(self.searches.values()), None))
        return self.searches[thread]


def _search_below(workshop: _Workshop, parcel: _Parcel) -> Dive:
    """Depth first, until the work is done or a better model is found."""
    search, waiting, limits = workshop.search(), parcel.nodes[::-1], parcel.limits
    floor, nodes, work, found = math.inf, 0, 0.0, None
    while waiting and work < limits.work and nodes < limits.nodes and found is None:
        piece = min(max(_DIVE_WORK, search.restart_work), limits.work - work)
        dive = search.dive(waiting.pop(), limits._replace(nodes=limits.nodes - nodes, work=piece))
        waiting += dive.left
        floor = min(floor, dive.floor)
        nodes = nodes + dive.nodes
        work = work + dive.work
        found = dive.found
    return Dive(waiting, floor, nodes, work, found)


@contextmanager
def sharing_the_tree(control: Control) -> Iterator[None]:
    if (address := control.settings.scheduler) is None:
        yield
        return
    try:
        with CLOCK.paused():
            client = cluster.connect(address)
    except cluster.Unreachable as error:
        raise InputError(str(error)) from None
    with client:
        control.crew = crew = Crew(control, client)
        yield
        control.notes.details["tasks"] = len(crew.tasks)
