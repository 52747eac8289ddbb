"""A process that runs functions for us, and can be killed when one will not stop.

It is spawned and not forked, since HiGHS hangs after a fork. Calls go to its stdin as pickled
``(function, arguments)``, and None asks the present call to stop. Pickled ``(kind, value)``
messages come back on its stdout, each with its processor time so far. It leads a process group,
which ends the moment stdin closes, so nothing that it starts outlives its parent.
"""

import contextlib
import gc
import importlib
import os
import pickle
import queue
import signal
import subprocess
import sys
import threading
import time
import traceback
from collections.abc import Callable, Iterator, Sequence
from typing import IO, Any

Message = tuple[str, Any]
RETURNED, WAITING = "returned", "waiting"
COLLECT_AFTER = 50_000
"""New objects, in a process of our own. At Python's 700, collecting slows the imports."""
_RAISED, _DIED = "raised", "died"
_THREAD_VARIABLES = ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS")

_children = threading.local()


class Died(Exception):
    """The child ended in the middle of a call. The message says how, and lacks a subject."""


class Child:
    def __init__(self, threads: int, modules: Sequence[str] = ()) -> None:
        """It imports the `modules` at once, while we go on with other work."""
        self.threads, self._parent = threads, os.getpid()
        # Our own path, in its order: the child then finds the very modules that we do.
        variables = {"PYTHONPATH": os.pathsep.join(os.path.abspath(entry) for entry in sys.path)}
        self.process: Any = subprocess.Popen(
            [sys.executable, "-P", "-c", f"import {__name__} as child; child.serve()", *modules],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            env=os.environ | variables | dict.fromkeys(_THREAD_VARIABLES, str(threads)),
            # Ctrl-C goes to the parent alone, which passes it on in good order.
            start_new_session=True,
            creationflags=getattr(subprocess, "CREATE_NEW_PROCESS_GROUP", 0),
        )
        self.cpu_seconds = 0.0
        self._is_killed = False
        self._inbox: queue.SimpleQueue[tuple[Message, float]] = queue.SimpleQueue()
        stream = (self.process.stdout, self._inbox)
        threading.Thread(target=_collect, args=stream, daemon=True).start()

    @staticmethod
    def of_this_thread(threads: int, modules: Sequence[str] = ()) -> "Child":
        """Each thread keeps one child from call to call. Its BLAS has so many threads."""
        child: Child | None = getattr(_children, "child", None)
        if child is None or not child._is_alive or child.threads != threads:
            child = _children.child = Child(threads, modules)
        return child

    @property
    def _is_alive(self) -> bool:
        return self._parent == os.getpid() and self.process.poll() is None

    def start(self, function: Callable[..., Any], *arguments: Any) -> None:
        self._send((function, arguments))

    def ask_to_stop(self) -> None:
        self._send(None)

    def receive(self, seconds: float) -> Message:
        """The next message, or `WAITING`. A call's last is `RETURNED`, unless this raises."""
        try:
            (kind, value), used = self._inbox.get(timeout=seconds)
        except queue.Empty:
            if self.process.poll() is not None:
                self.kill()  # its own children may hold the pipe open
            return WAITING, None
        self.cpu_seconds = max(self.cpu_seconds, used)
        if kind == _RAISED:
            raise value
        if kind == _DIED:
            self.kill()
            if self.process.returncode == -9:
                raise Died("was killed, most likely for want of memory")
            raise Died(f"crashed with exit code {self.process.returncode}")
        return kind, value

    def kill(self) -> None:
        """With every process that it has started."""
        if self._is_killed or self._parent != os.getpid():  # after a fork it is not ours
            return
        self._is_killed = True
        before = _cpu_of_ended_children()
        _kill_group(self.process.pid)
        self.process.kill()
        self.process.wait()
        self.cpu_seconds = max(self.cpu_seconds, _cpu_of_ended_children() - before)
        with contextlib.suppress(OSError):
            self.process.stdin.close()

    def __del__(self) -> None:
        self.kill()

    def _send(self, message: Any) -> None:
        with contextlib.suppress(OSError):  # `receive` tells of a death
            _write(message, self.process.stdin)


def _kill_group(leader: int) -> None:
    with contextlib.suppress(OSError, AttributeError):  # it has ended, or this is Windows
        os.killpg(leader, signal.SIGKILL)


def _cpu_of_ended_children() -> float:
    times = os.times()
    return times.children_user + times.children_system


def _write(message: Any, stream: IO[bytes]) -> None:
    pickle.dump(message, stream, pickle.HIGHEST_PROTOCOL)  # which streams arrays without a copy
    stream.flush()


def _collect(stream: IO[bytes], inbox: "queue.SimpleQueue[tuple[Message, float]]") -> None:
    try:
        with stream, contextlib.suppress(EOFError, OSError, pickle.UnpicklingError):
            while True:
                inbox.put(pickle.load(stream))
    finally:
        inbox.put(((_DIED, None), 0.0))


# The child's side


class _Parent:
    """What a function that runs in a child knows of its caller."""

    stream: IO[bytes]
    wants_to_stop = False
    _lock = threading.Lock()

    def send(self, kind: str, value: Any) -> None:
        try:
            with self._lock:
                _write(((kind, value), time.process_time()), self.stream)
        except OSError:
            _end()


PARENT = _Parent()


def serve() -> None:
    """The pipes leave the standard streams, which are for the code that runs here.

    A thread that waits on stdin would hang a forked pool, and on Windows an import of NumPy.
    """
    requests = os.fdopen(os.dup(0), "rb")
    PARENT.stream = os.fdopen(os.dup(1), "wb")
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)
    calls: queue.SimpleQueue[Any] = queue.SimpleQueue()
    threading.Thread(target=_listen, args=(requests, calls), daemon=True).start()
    gc.set_threshold(COLLECT_AFTER)
    for module in sys.argv[1:]:
        importlib.import_module(module)
    while True:
        PARENT.send(*_answer(*calls.get()))


def _answer(function: Callable[..., Any], arguments: tuple[Any, ...]) -> Message:
    try:
        return RETURNED, function(*arguments)
    except Exception as error:
        error.add_note(traceback.format_exc())
        return _RAISED, error


def _listen(requests: IO[bytes], calls: "queue.SimpleQueue[Any]") -> None:
    try:
        while True:
            call = pickle.load(requests)
            PARENT.wants_to_stop = call is None
            if call is not None:
                calls.put(call)
            del call  # or its arguments stay in memory until the next
    except EOFError:
        _end()
    except BaseException:
        traceback.print_exc()
        os._exit(1)


def _end() -> None:
    _kill_group(os.getpid())
    os._exit(0)


@contextlib.contextmanager
def silenced() -> Iterator[None]:
    """Drop what a library in the child prints."""
    streams = {stream: os.dup(stream) for stream in (1, 2)}
    with open(os.devnull, "wb") as nowhere:
        for stream in streams:
            os.dup2(nowhere.fileno(), stream)
    try:
        yield
    finally:
        for stream, usual in streams.items():
            os.dup2(usual, stream)
            os.close(usual)
