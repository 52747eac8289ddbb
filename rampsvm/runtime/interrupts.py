"""Turns Ctrl-C into a request to stop, so that the work done so far is kept."""

import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, Protocol


class Interruptible(Protocol):
    interrupted: bool


@contextmanager
def catching_interrupts(work: Interruptible, termination: bool = False) -> Iterator[None]:
    """Let the first Ctrl-C only set ``work.interrupted``. A second one raises as usual.

    With `termination` SIGTERM sets it too, however often that comes.
    """
    usual: dict[int, Any] = {signal.SIGINT: signal.default_int_handler}
    if termination:
        usual[signal.SIGTERM] = signal.SIG_DFL
    # Only the main thread may set handlers, and one that the user has set stays.
    in_main_thread = threading.current_thread() is threading.main_thread()
    ours = [kind for kind in usual if in_main_thread and signal.getsignal(kind) is usual[kind]]

    def interrupt(kind: int, _frame: object) -> None:
        if work.interrupted and kind == signal.SIGINT:
            raise KeyboardInterrupt
        work.interrupted = True

    for kind in ours:
        signal.signal(kind, interrupt)
    try:
        yield
    finally:
        for kind in ours:
            signal.signal(kind, usual[kind])
