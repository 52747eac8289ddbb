"""What a general solver declares, is given and answers. Each is a subclass in ``backends/``.

It runs in a child process, so all that passes is plain data. Nothing that it says is trusted.
"""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from enum import StrEnum
from typing import Any, ClassVar, NamedTuple, TypeAlias

import numpy as np

from rampsvm.numerics.arrays import Bools, Floats, Ints

Formula: TypeAlias = Any
"""A nonlinear expression: a float, ``("column", k)``, or an operation's name and its operands."""


@dataclass(frozen=True, eq=False)
class Program:
    """Minimise ``offset + cost·x + ½ Σ curvature·x² + more_cost`` with x and Ax in their ranges."""

    offset: float
    cost: Floats
    curvature: Floats
    more_cost: Formula | None
    lower: Floats
    upper: Floats
    integer: Bools
    starts: Ints
    columns: Ints
    entries: Floats
    """A, in compressed rows."""
    row_lower: Floats
    row_upper: Floats
    more_in_rows: dict[int, Formula] = field(default_factory=dict)
    """Added to these rows of Ax."""
    indicators: list[tuple[int, int]] = field(default_factory=list)
    """Pairs of columns: if the first is 1, the second is at most 0."""
    special_sets: list[tuple[int, list[int], list[float]]] = field(default_factory=list)
    """The level, columns and weights of each special ordered set."""

    def objective(self, x: Floats) -> float:
        """Without `more_cost`."""
        return self.offset + float(self.cost @ x + self.curvature @ x**2 / 2)

    def times(self, factor: float) -> "Program":
        """The program with its objective multiplied."""
        return replace(
            self,
            offset=factor * self.offset,
            cost=factor * self.cost,
            curvature=factor * self.curvature,
            more_cost=None if self.more_cost is None else ("product", factor, self.more_cost),
        )


@dataclass(frozen=True, eq=False)
class Request:
    gap: float
    seconds: float
    nodes: int
    threads: int
    seed: int
    log: bool
    options: dict[str, Any]
    start: Floats | None = None
    """A feasible solution."""

    @property
    def tolerance(self) -> float:
        """A feasibility tolerance at which the solver's gap means what ours does."""
        return float(np.clip(self.gap / 100, 1e-9, 1e-6))


class Outcome(NamedTuple):
    """The solver's claim, none of which has been checked."""

    status: str
    """In the solver's own words."""
    bound: float = -np.inf
    """Infinite if the solver found the program infeasible."""
    nodes: int = 0
    limit: str | None = None
    """What it ran out of, if anything: ``time``, ``nodes``, or ``other``."""
    duals: Any = None
    """Each row's multiplier, if the solver gives them."""
    objection: str | None = None
    """Why the solver did not work on the program as given, if so."""


class Ability(StrEnum):
    """What a model may need beyond a linear program."""

    INTEGERS = "integer variables"
    SQUARES = "quadratic objectives"
    SQUARES_WITH_INTEGERS = "quadratic objectives with integer variables"
    INDICATORS = "indicator constraints"
    SPECIAL_SETS = "SOS constraints"
    NONLINEAR = "nonlinear terms"


class Backend(ABC):
    name: ClassVar[str]
    title: ClassVar[str]
    abilities: ClassVar[frozenset[Ability]]

    @abstractmethod
    def version(self) -> str: ...

    @abstractmethod
    def check_options(self, options: Mapping[str, Any]) -> None:
        """Raise `InputError` for an option that the solver lacks, or a value that it refuses."""

    @abstractmethod
    def run(self, program: Program, request: Request) -> Outcome:
        """Solve, and report to `PARENT` on the way.

        Send it each ``solution`` (the columns' values), and if possible each ``bound`` (with the
        nodes so far) and the ``log``. A solver that ignores ``PARENT.wants_to_stop`` is killed.
        """
