"""What a running solve shows to the user's callback and to the log."""

from dataclasses import dataclass, replace

from rampsvm.numerics.arrays import Floats


@dataclass(frozen=True, eq=False)
class Progress:
    """A running solve, as the ``progress`` callback sees it."""

    seconds: float
    objective: float
    bound: float
    gap: float
    nodes: int
    open_nodes: int = 0
    w: Floats | None = None
    b: float | None = None
    coef: Floats | None = None
    """These three are a copy of the incumbent. Only a kernel's model has `coef`."""

    def stop(self) -> None:
        """End the solve, as Ctrl-C does."""
        raise KeyboardInterrupt

    def without_model(self) -> "Progress":
        """The figures alone, which are cheap to send to another process."""
        return replace(self, w=None, b=None, coef=None)
