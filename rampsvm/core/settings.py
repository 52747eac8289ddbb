"""How to solve: the solver, its limits and its switches. `rampsvm.solve` documents each.

Each setting is declared here once. Its flag, its key in a plan and its place in a record follow.
"""

import functools
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, fields
from enum import Flag, auto
from typing import Any

from rampsvm.core.option import (
    Count,
    Directory,
    Kind,
    Number,
    NumberOrOneARow,
    OneOf,
    Option,
    Pairs,
    Seconds,
    SomeOf,
    Switch,
    Tolerance,
)
from rampsvm.core.options import ACCELERATIONS, FORMULATIONS, SEARCHES, SOLVERS

_MOST_THREADS = 1_024  # each has a workspace of its own

BigM = float | Sequence[float]
"""One M for all rows, or one for each."""


class Trait(Flag):
    """What the rest of the program has to know about a setting."""

    NONE = 0
    SHAPES_THE_SEARCH = auto()
    """A checkpoint can be resumed only under the same value."""
    FOR_SOME_SOLVERS = auto()
    """A solver that has no use for it gives a warning."""
    FOR_GENERAL_SOLVERS = auto()
    """A plan does not cross it with our own solvers."""
    NEEDS_PYOMO = auto()
    """Our own solvers refuse it, and ``auto`` then chooses a general solver."""
    NAMES_A_PLACE = auto()
    """A folder or an address. Runs are compared by whether they have one, and not by which."""


def _setting(kind: Kind, default: Any, help: str, traits: Trait = Trait.NONE, **more: Any) -> Any:
    metadata = {"option": Option(kind, default, help, **more), "traits": traits}
    if isinstance(default, dict):
        return field(default_factory=dict, metadata=metadata)
    return field(default=default, metadata=metadata)


@dataclass(frozen=True)
class Settings:
    solver: str = _setting(OneOf(SOLVERS), "auto", "Solver.")
    time_limit: float | None = _setting(
        Seconds(at_least=0), 60.0, "For each solve.", metavar="SECONDS", allows_none=True
    )
    gap: float = _setting(
        Tolerance(at_least=0), 1e-4, "Relative gap that counts as optimal.", Trait.SHAPES_THE_SEARCH
    )
    threads: int = _setting(Count(1, _MOST_THREADS), 1, "Threads inside one solve.")
    seed: int = _setting(Count(), 0, "Seed of the random choices.", Trait.SHAPES_THE_SEARCH)
    node_limit: int | None = _setting(
        Count(), None, "Search nodes for each solve.", Trait.FOR_SOME_SOLVERS
    )
    search: str = _setting(
        OneOf(SEARCHES), "auto", "Native search.", Trait.SHAPES_THE_SEARCH | Trait.FOR_SOME_SOLVERS
    )
    disable: Sequence[str] = _setting(
        SomeOf(ACCELERATIONS), (), "Accelerations to switch off.", Trait.SHAPES_THE_SEARCH
    )
    cache_mb: float = _setting(Number(above=0), 200.0, "Memory for kernel columns.")
    formulation: str | None = _setting(
        OneOf(FORMULATIONS), None, "Pyomo model.", Trait.FOR_GENERAL_SOLVERS | Trait.NEEDS_PYOMO
    )
    tighten: bool = _setting(
        Switch(),
        True,
        "Narrow the Pyomo model's ranges and big-Ms first.",
        Trait.FOR_GENERAL_SOLVERS | Trait.FOR_SOME_SOLVERS,
    )
    cold: bool = _setting(
        Switch(),
        False,
        "Give a general solver the textbook model alone.",
        Trait.FOR_GENERAL_SOLVERS | Trait.FOR_SOME_SOLVERS,
    )
    relax: bool = _setting(
        Switch(),
        False,
        "Have a general solver solve only the continuous relaxation.",
        Trait.FOR_GENERAL_SOLVERS | Trait.NEEDS_PYOMO,
    )
    big_m: float | Sequence[float] | None = _setting(
        NumberOrOneARow(above=0),
        None,
        "One M for all rows.",
        Trait.FOR_GENERAL_SOLVERS | Trait.NEEDS_PYOMO,
        metavar="M",
    )
    solver_options: Mapping[str, Any] = _setting(
        Pairs(),
        {},
        "Passed to a general solver.",
        Trait.FOR_GENERAL_SOLVERS | Trait.NEEDS_PYOMO,
        metavar="NAME=VALUE",
        flag="--option",
    )
    log: bool = _setting(Switch(), False, "Print the solver's log on stderr.")
    proof: str | None = _setting(
        Directory(), None, "Write a proof file here, for rampsvm check.", Trait.NAMES_A_PLACE
    )
    checkpoint: str | None = _setting(
        Directory(), None, "Save the search here, and go on from it.", Trait.NAMES_A_PLACE
    )
    scheduler: str | None = _setting(
        Kind(),
        None,
        "Run on this Dask cluster.",
        Trait.NAMES_A_PLACE | Trait.FOR_SOME_SOLVERS,
        metavar="ADDRESS",
    )

    def __post_init__(self) -> None:
        for name, option in SETTINGS.items():
            object.__setattr__(self, name, option.read(name, getattr(self, name)))

    @staticmethod
    def among(given: Mapping[str, Any], **more: Any) -> "Settings":
        """From a function's arguments, of which those that are not settings are passed over."""
        return Settings(**{name: given[name] for name in SETTINGS if name in given}, **more)

    def to_record(self) -> dict[str, Any]:
        return vars(self) | {"solver_options": dict(self.solver_options)}

    def changed(self, trait: Trait) -> list[str]:
        """The settings with this trait that differ from their defaults."""
        names = settings_with(trait)
        return [name for name in names if getattr(self, name) != SETTINGS[name].default]

    def uses(self, acceleration: str) -> bool:
        return acceleration not in self.disable


SETTINGS: dict[str, Option] = {each.name: each.metadata["option"] for each in fields(Settings)}


@functools.cache
def settings_with(trait: Trait) -> tuple[str, ...]:
    return tuple(each.name for each in fields(Settings) if trait in each.metadata["traits"])
