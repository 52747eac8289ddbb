"""The connection to a Dask scheduler."""

from typing import Any

_CONNECT_SECONDS = 20  # a scheduler that has just been started needs a few


class Unreachable(Exception):
    pass


def connect(address: str) -> Any:
    """A client, once there is a worker."""
    try:
        import distributed
    except ImportError:
        raise Unreachable('--scheduler needs Dask: pip install ".[cluster]" in the clone') from None
    try:
        client = distributed.Client(address, timeout=_CONNECT_SECONDS, set_as_default=False)
        client.wait_for_workers(1, timeout=6 * _CONNECT_SECONDS)
    except (OSError, TypeError, ValueError) as error:
        raise Unreachable(f"cannot use the Dask scheduler at {address}: {error}") from None
    return client


def is_lost(client: Any) -> bool:
    """Whether the connection to the scheduler has broken."""
    return bool(client.status != "running")


def slots(client: Any) -> int:
    """The workers' threads at present; 0 if the scheduler is gone."""
    try:
        return 0 if is_lost(client) else sum(client.nthreads().values())
    except (OSError, RuntimeError):
        return 0
