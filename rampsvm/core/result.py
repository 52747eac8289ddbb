"""What is answered, and its form as a JSON record."""

import functools
import math
import os
import platform
import re
import sys
from dataclasses import dataclass, field, fields
from enum import StrEnum
from pathlib import Path
from typing import Any

import numpy as np

from rampsvm.core.errors import InputError
from rampsvm.core.model import Model
from rampsvm.core.problem import Problem
from rampsvm.core.records import pack_vector, plain
from rampsvm.core.version import VERSION
from rampsvm.numerics.arrays import Floats, Ints

RECORD_FORMAT = 5


class Status(StrEnum):
    """Why a solve ended. Each member equals its string."""

    OPTIMAL = "optimal"
    TIME_LIMIT = "time_limit"
    NODE_LIMIT = "node_limit"
    INTERRUPTED = "interrupted"
    HEURISTIC = "heuristic"
    INFEASIBLE = "infeasible"
    INACCURATE = "inaccurate"
    ERROR = "error"

    def __repr__(self) -> str:
        return repr(self.value)


def relative_gap(objective: float, bound: float) -> float:
    """``(objective − bound) / objective``: the one gap of every solver."""
    if math.isinf(objective):
        return math.inf
    return (objective - bound) / abs(objective) if objective else 0.0


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Result:
    """The best model found, and what is proved about it.

    Attributes
    ----------
    status : Status
        ``optimal`` only if `gap` is within the requested gap.
    objective, bound, gap : float or None
        The model's objective, recomputed from the data; a lower bound on every model's; and
        their relative difference. `objective` and `gap` are None if no model is feasible or found.
    w, b : array of shape (d,) or None, float or None
        The model in the data's own units. With a kernel w is None.
    support, dual_coef : arrays
        Row numbers and signed multipliers: ``f(x) = Σ dual_coef[k] K(X[support[k]], x) + b``.
    outliers : array of int
        The rows that pay the full ramp or step loss.
    classes : list or None
        The labels for −1 and +1.
    nodes, seconds, phases
        Search nodes, and wall time in all and by phase, without compilation. After a checkpoint,
        `nodes` and `seconds` are the totals of all runs.
    cpu_seconds, timestamp, solver_version
        The processor time of this process and the solver's; when the solve began, in UTC; and
        the solver's name and version.
    given : dict or None
        All that a general solver was given: its ``start``, ``tightening`` and ``settings``.
    trace : list of (seconds, objective, bound)
        Progress over time.
    proof : str or None
        The path of its proof file, if one was asked for.
    message, warnings, details
        Why the status is not ``optimal``; advice on the model; facts that one solver adds.
    """

    n: int | None = None
    d: int | None = None
    loss: str
    C: float
    solver: str
    status: Status
    message: str | None = None
    objective: float | None = None
    bound: float | None = None
    gap: float | None = None
    nodes: int = 0
    seconds: float = 0.0
    w: Floats | None = None
    b: float | None = None
    support: Ints = field(default_factory=lambda: np.empty(0, dtype=np.int64))
    dual_coef: Floats = field(default_factory=lambda: np.empty(0))
    outliers: Ints = field(default_factory=lambda: np.empty(0, dtype=np.int64))
    classes: list[Any] | None = None
    warnings: list[str] = field(default_factory=list)
    details: dict[str, Any] = field(default_factory=dict)
    phases: dict[str, float] = field(default_factory=dict)
    trace: list[tuple[float, float, float]] = field(default_factory=list)
    problem: dict[str, Any] = field(default_factory=dict)
    settings: dict[str, Any] = field(default_factory=dict)
    data_hash: str | None = None
    proof: str | None = None
    solver_version: str | None = None
    given: dict[str, Any] | None = None
    cpu_seconds: float | None = None
    timestamp: str | None = None

    def __repr__(self) -> str:
        return (
            f"Result(status={self.status!r}, objective={self.objective}, bound={self.bound}, "
            f"outliers={len(self.outliers)}, solver={self.solver!r}, seconds={self.seconds:.3g})"
        )

    def to_record(self, instance: str | None = None) -> dict[str, Any]:
        """The result as plain JSON values, as ``rampsvm solve --json`` prints it."""
        values = {each.name: getattr(self, each.name) for each in fields(self)}
        values["w"] = None if self.w is None else pack_vector(self.w)
        return plain(
            {
                "format": RECORD_FORMAT,
                "instance": instance,
                **values,
                "versions": versions(),
                "machine": machine(),
            }
        )


def model_of(result: Result, problem: Problem | None = None) -> Model:
    """The result's model, after checking that it is of the problem, if one is given."""
    if problem is not None and result.data_hash != problem.data_hash():
        raise InputError("the result is not of this problem's data")
    if result.b is None or result.n is None:
        raise InputError(f"the result has no model: its status is {result.status}")
    return Model.from_parts(result.n, result.w, result.b, result.support, result.dual_coef)


def versions() -> dict[str, str]:
    """Ours, Python's, and those of the numerical libraries that are loaded."""
    libraries = ("numpy", "scipy", "numba", "pyomo", "pyscipopt")
    loaded = {name: getattr(sys.modules.get(name), "__version__", None) for name in libraries}
    known = {name: version for name, version in loaded.items() if version}
    return {"rampsvm": VERSION, "python": platform.python_version(), **known}


@functools.cache
def machine() -> str:
    listing = Path("/proc/cpuinfo")
    named = re.search(r"model name\s*: (.*)", listing.read_text()) if listing.exists() else None
    processor = named[1] if named else platform.processor()
    return f"{processor}, {os.cpu_count()} cores, {platform.system()} {platform.machine()}"
