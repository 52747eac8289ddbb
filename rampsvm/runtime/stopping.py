"""Lets a time limit or Ctrl-C cut short work that has no partial result, or that never looks up.

Our own solvers ask the control whether to stop, and return what they have. Building a Gram matrix
or a Pyomo model instead calls `check_stop`, and a library's long call goes through `run_apart`.
"""

import math
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any

from rampsvm.runtime.child import RETURNED, WAITING, Child
from rampsvm.runtime.clock import CLOCK

_POLL_SECONDS = 0.05  # how soon a stop is noticed while the child is silent
_GRACE_SECONDS = 0.4  # for a library to stop by itself, which spares starting a new process


class Stopped(Exception):
    """The solve is out of time, or was interrupted."""


_should_stop: ContextVar[Callable[[], bool]] = ContextVar("should_stop", default=lambda: False)
_threads: ContextVar[int] = ContextVar("threads", default=1)


@contextmanager
def stoppable(should_stop: Callable[[], bool], threads: int) -> Iterator[None]:
    """Inside, `check_stop` and `run_apart` ask `should_stop`. Outside, they never stop."""
    asking, counting = _should_stop.set(should_stop), _threads.set(threads)
    try:
        yield
    finally:
        _should_stop.reset(asking)
        _threads.reset(counting)


def check_stop() -> None:
    if _should_stop.get()():
        raise Stopped


def run_apart(
    function: Callable[..., Any],
    *arguments: Any,
    listen: Callable[[str, Any], bool] = lambda kind, value: False,
) -> Any:
    """Call a function in a child process. Raises `Stopped` if that has to be killed.

    `listen` is given each message that the function sends, and returns True to stop it.
    """
    check_stop()
    child, deadline, is_busy = Child.of_this_thread(_threads.get()), math.inf, True
    cpu_before = child.cpu_seconds
    try:
        child.start(function, *arguments)
        while time.monotonic() < deadline:
            kind, value = child.receive(_POLL_SECONDS)
            if kind == RETURNED:
                is_busy = False
                return value
            has_enough = kind != WAITING and listen(kind, value)
            if deadline == math.inf and (has_enough or _should_stop.get()()):
                child.ask_to_stop()
                deadline = time.monotonic() + _GRACE_SECONDS
        raise Stopped
    finally:
        if is_busy:
            child.kill()
        CLOCK.add_cpu(child.cpu_seconds - cpu_before)
