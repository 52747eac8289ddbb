"""How to solve: the solver, its limits and its switches. `rampsvm.solve` documents each."""

import math
import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, fields
from typing import Any

from rampsvm.core import options as defaults
from rampsvm.core.errors import InputError, check_choice, check_count, check_number
from rampsvm.core.limits import check_limit
from rampsvm.core.options import ACCELERATIONS, FORMULATIONS, SEARCHES, SOLVERS

SMALLEST_GAP = 1e-9  # a step margin counts as met within this, so less has no meaning
_THREADS = 1_024  # each has a workspace of its own


@dataclass(frozen=True)
class Settings:
    solver: str = defaults.SOLVER
    time_limit: float | None = defaults.TIME_LIMIT
    gap: float = defaults.GAP
    threads: int = defaults.THREADS
    seed: int = defaults.SEED
    node_limit: int | None = None
    search: str = defaults.SEARCH
    disable: Sequence[str] = ()
    cache_mb: float = defaults.CACHE_MB
    formulation: str | None = None
    tighten: bool = True
    cold: bool = False
    big_m: float | None = None
    solver_options: Mapping[str, Any] = field(default_factory=dict)
    log: bool = False
    proof: str | None = None
    checkpoint: str | None = None
    scheduler: str | None = None
    """On whose workers the tree is shared."""

    def __post_init__(self) -> None:
        check_choice("solver", self.solver, SOLVERS)
        check_choice("search", self.search, SEARCHES)
        check_number("gap", self.gap, at_least=0)
        check_count("threads", self.threads, 1)
        check_limit(self.threads, _THREADS, "threads")
        check_count("seed", self.seed, 0)
        check_number("cache_mb", self.cache_mb, above=0)
        if self.cold not in (True, False):
            raise InputError(f"cold must be true or false; got {self.cold!r}")
        if self.gap >= 1:
            raise InputError(f"gap is a fraction below 1, such as 0.01 for 1%; got {self.gap}")
        if self.time_limit == math.inf:
            object.__setattr__(self, "time_limit", None)
        if self.time_limit is not None:
            check_number("time_limit", self.time_limit, at_least=0)
        if self.node_limit is not None:
            check_count("node_limit", self.node_limit, 0)
        if self.formulation is not None:
            check_choice("formulation", self.formulation, FORMULATIONS)
        if self.big_m is not None:
            check_number("big_m", self.big_m, above=0)
        for name in self.disable:
            check_choice("each name in disable", name, ACCELERATIONS)
        for name in ("proof", "checkpoint"):
            if not isinstance(folder := getattr(self, name), str | os.PathLike | None):
                raise InputError(f"{name} must name a folder; got {folder!r}")
            object.__setattr__(self, name, folder and os.fspath(folder))
        object.__setattr__(self, "disable", tuple(self.disable))
        object.__setattr__(self, "solver_options", dict(self.solver_options or {}))
        object.__setattr__(self, "gap", max(self.gap, SMALLEST_GAP))

    @staticmethod
    def among(given: Mapping[str, Any], **more: Any) -> "Settings":
        """From a function's arguments, of which those that are not settings are passed over."""
        return Settings(
            **{each.name: given[each.name] for each in fields(Settings) if each.name in given},
            **more,
        )

    def uses(self, acceleration: str) -> bool:
        return acceleration not in self.disable
