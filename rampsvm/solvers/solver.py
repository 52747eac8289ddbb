"""What `solve` asks of a solver: whether it takes a problem, which options it uses, and to run."""

from abc import ABC, abstractmethod
from collections.abc import Collection, Mapping
from typing import Any

from rampsvm.core.control import Control
from rampsvm.core.errors import InputError
from rampsvm.core.problem import Problem
from rampsvm.core.result import Status
from rampsvm.core.settings import Settings


class Solver(ABC):
    """A solver offers models and raises the bound. Only the verdict calls a result optimal."""

    name: str
    takes: str
    """The problems that it solves, in words, for ``rampsvm solvers``."""
    has_own_log = False
    """Whether it prints its own log, in place of our table of progress."""

    def check(self, problem: Problem, settings: Settings) -> None:
        """Raise `InputError` if this solver cannot take the problem with these settings."""
        if settings.checkpoint is not None:
            raise InputError(f"a checkpoint needs the native solver, not {self.name}")
        if settings.scheduler is not None:
            raise InputError(f"a shared tree needs the native solver, not {self.name}")
        if settings.proof is not None:
            raise InputError(f"a proof does not cover the {self.name} solver")

    def check_options(self, options: Mapping[str, Any]) -> None:
        """Raise `InputError` for a fault in the user's ``solver_options``."""
        if options:
            raise InputError(f"the {self.name} solver takes no solver options")

    def for_problem(self, problem: Problem) -> "Solver":
        """The solver that does the work: this one, unless it hands such a problem to another."""
        return self

    def options_used(self, problem: Problem, settings: Settings) -> Collection[str]:
        """The settings and accelerations that have an effect. Any other gets a warning."""
        return ()

    def load(self) -> None:  # noqa: B027  (most solvers have nothing to load)
        """Import what is slow to import, while the clock is paused."""

    @abstractmethod
    def run(self, control: Control) -> Status | None:
        """Solve ``control.problem``, until the gap is closed or ``control.should_stop()``.

        Return `Status.HEURISTIC` if no proof was attempted, and otherwise None.
        """
