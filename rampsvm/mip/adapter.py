"""What is asked of a general solver, and what it answers."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple

from rampsvm.control import Control


@dataclass(frozen=True)
class Request:
    control: Control
    gap: float
    nodes: int
    warm: bool = False
    """Whether the variables hold a feasible start."""
    on_solution: Callable[[], None] = lambda: None
    """Called whenever the variables hold a new solution. The last one stays in them."""
    on_bound: Callable[[float], None] = lambda bound: None

    @property
    def stop_when_proved(self) -> bool:
        """A gap tighter than the user's is only a means to theirs."""
        return self.gap < self.control.target_gap

    @property
    def tolerance(self) -> float:
        """A feasibility tolerance at which the solver's gap means what ours does."""
        return min(max(self.gap / 100, 1e-9), 1e-6)


class Outcome(NamedTuple):
    """The solver's claim, none of which has been checked."""

    status: str
    """In the solver's own words."""
    bound: float = 0.0
    """In the objective's own sense; infinite if the solver found the model infeasible."""
    duals: Any = None
    """Maps each constraint to its multiplier, if the solver gives them."""
