"""What a general solver declares, is given and answers. Each is a subclass in ``backends/``.

It runs in a child process, so all that passes is plain data. Nothing that it says is trusted.
"""

import io
import math
import operator
import time
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from contextlib import nullcontext
from dataclasses import dataclass, field, replace
from enum import StrEnum
from fnmatch import fnmatchcase
from importlib.util import find_spec
from typing import Any, ClassVar, NamedTuple, TypeAlias

import numpy as np

from rampsvm.core.errors import InputError
from rampsvm.numerics.arrays import Bools, Floats, Ints
from rampsvm.runtime.child import PARENT, silenced

Formula: TypeAlias = Any
"""A nonlinear expression: a float, ``("column", k)``, or an operation's name and its operands."""

_ARITHMETIC: dict[str, Callable[..., Any]] = {
    "sum": lambda *terms: sum(terms),
    "product": operator.mul,
    "quotient": operator.truediv,
    "power": operator.pow,
    "neg": operator.neg,
}
_REPORT_SECONDS = 0.02  # so that reporting costs a solver next to nothing
_INFINITE = 1e20  # as solvers write it, or larger


def evaluate(formula: Formula, columns: Sequence[Any], functions: Mapping[str, Any]) -> Any:
    """The formula in a solver's variables, with its own functions for all but arithmetic."""
    if not isinstance(formula, tuple):
        return float(formula)
    name, *operands = formula
    if name == "column":
        return columns[operands[0]]
    operation = functions.get(name) or _ARITHMETIC[name]
    return operation(*(evaluate(operand, columns, functions) for operand in operands))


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

    @property
    def compressed(self) -> tuple[Any, tuple[int, int]]:
        """A, as the arguments of SciPy's ``csr_array``."""
        return (self.entries, self.columns, self.starts), (len(self.row_lower), len(self.cost))

    def sides(self) -> tuple[Ints, str, Floats]:
        """The rows as constraints of one end: the row of each, E, G or L as in MPS, and the end."""
        equal = self.row_lower == self.row_upper
        ends = np.stack([self.row_lower, self.row_lower, self.row_upper])
        rows, kinds = np.nonzero((np.isfinite(ends) & [equal, ~equal, ~equal]).T)
        return rows, "".join("EGL"[kind] for kind in kinds), ends[kinds, rows]

    def by_row(self, duals: Floats) -> Floats:
        """The rows' multipliers, from those of their `sides`."""
        return np.bincount(self.sides()[0], duals, len(self.row_lower)).astype(float)

    def relaxed(self) -> "Program":
        """With no variable held to whole values, and without the constraints that rest on that."""
        return replace(self, integer=np.zeros_like(self.integer), indicators=[], special_sets=[])

    def constraints_alone(self) -> "Program":
        return replace(self.times(0.0), more_cost=None)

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
    hint: Floats | None = None
    """The values that a user's own model came with, unchecked. NaN stands for none."""

    @property
    def first_values(self) -> Floats | None:
        return self.hint if self.start is None else self.start

    @property
    def tolerance(self) -> float:
        """A feasibility tolerance at which the solver's gap means what ours does."""
        return float(np.clip(self.gap / 100, 1e-9, 1e-6))

    def below(self, optimum: float) -> float:
        """The bound that a continuous program's optimum gives, at that tolerance."""
        return optimum - abs(optimum) * self.tolerance / 10

    def settings(
        self, ours: dict[str, Any], given: dict[str, Any], seconds: str, nodes: str
    ) -> dict[str, Any]:
        """The user's settings over ours, but the lower of each limit under the solver's names."""
        limits = {seconds: self.seconds, nodes: self.nodes}
        return ours | given | {k: min(v, given.get(k, v), key=float) for k, v in limits.items()}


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

    def under(self, cutoff: float | None) -> "Outcome":
        """A user's cut-off hides all solutions above it, so no bound counts beyond it."""
        if cutoff is None or self.bound <= cutoff:
            return self
        return self._replace(bound=cutoff, limit="other")


class NamedStart(NamedTuple):
    """A solution of an exported model, under the file's own names."""

    kind: str
    """``lp``, ``mps`` or ``nl``."""
    values: dict[str, float]
    indicators: dict[str, float]
    """The body of each indicator constraint."""
    curved: float
    """The nonlinear part of the objective."""


class Reporter:
    """Paces what a solver's callback sends."""

    def __init__(self) -> None:
        self._due = 0.0

    def is_due(self) -> bool:
        if due := (now := time.monotonic()) >= self._due:
            self._due = now + _REPORT_SECONDS
        return due

    def bound(self, bound: float, nodes: int) -> None:
        PARENT.send("bound", (bound if abs(bound) < _INFINITE else -math.inf, nodes))


class Log(io.StringIO):
    """A stream for a solver's log."""

    def write(self, text: str) -> int:
        PARENT.send("log", text)
        return len(text)


class Ability(StrEnum):
    """What a model may need beyond a linear program."""

    INTEGERS = "integer variables"
    SQUARES = "quadratic objectives"
    SQUARES_WITH_INTEGERS = "quadratic objectives with integer variables"
    INDICATORS = "indicator constraints"
    SPECIAL_SETS = "SOS constraints"
    NONLINEAR = "nonlinear terms"


def _spelt(option: str) -> str:
    return option.replace("_", "").lower()


class Backend(ABC):
    name: ClassVar[str]
    title: ClassVar[str]
    package: ClassVar[str]
    """What is imported, and what pip installs."""
    abilities: ClassVar[frozenset[Ability]]
    start_suffix: ClassVar[str | None] = None
    """Ends the name of an exported start, if there is a `start_text`."""
    objective_options: ClassVar[tuple[str, ...]] = ()
    """Its options that are in the objective's units, in lower case and without underscores."""
    harmless_options: ClassVar[tuple[str, ...]] = ()
    """Patterns for the options that are known to leave its bound valid, spelt in the same way."""
    reads: ClassVar[tuple[str, ...]] = ("lp", "mps")

    @classmethod
    def is_installed(cls) -> bool:
        return find_spec(cls.package) is not None

    @classmethod
    def installation(cls) -> str:
        return f"pip install {cls.package}"

    def too_large(self, program: Program) -> InputError:
        kind = "quadratic model" if program.curvature.any() else "model"
        return InputError(
            f"{self.title}'s size-limited licence refuses this {kind} of {len(program.cost):,} "
            f"variables and {len(program.sides()[0]):,} constraints. Use a full licence, or the "
            "native solver"
        )

    def scaled_options(self, options: Mapping[str, Any], factor: float) -> dict[str, Any]:
        """The user's options, for a program whose objective has been multiplied."""
        scaled = dict(options)
        for name, value in options.items():
            if _spelt(name) in self.objective_options:
                scaled[name] = float(value) * factor
        return scaled

    def doubtful_options(self, options: Mapping[str, Any]) -> list[str]:
        """Those under which its bound is not believed."""
        return [
            name
            for name in options
            if not any(fnmatchcase(_spelt(name), pattern) for pattern in self.harmless_options)
        ]

    def solve(self, program: Program, request: Request) -> Outcome:
        """`run`, in which ``infeasible`` counts only if the constraints alone are found so.

        A solver also says it of an optimum that is beyond its own infinity.
        """
        with nullcontext() if request.log else silenced():
            outcome = self.run(program, request)
            if outcome.bound < math.inf:
                return outcome
            if self.run(program.constraints_alone(), request).bound == math.inf:
                return outcome
        doubt = f"{self.title} calls the model infeasible, but not its constraints alone"
        return outcome._replace(bound=-math.inf, objection=doubt)

    def start_text(self, start: NamedStart) -> str:
        raise NotImplementedError

    @abstractmethod
    def version(self) -> str: ...

    @abstractmethod
    def check_options(self, options: Mapping[str, Any]) -> None:
        """Raise `InputError` for an option that the solver lacks, or a value that it refuses."""

    @abstractmethod
    def run(self, program: Program, request: Request) -> Outcome:
        """Solve, and report to `PARENT` on the way.

        Send it the ``settings`` that are not the solver's defaults, each ``solution`` (the columns'
        values), and if possible the ``bound`` (with the nodes so far) and the ``log``. A solver
        that ignores ``PARENT.wants_to_stop`` is killed.
        """
