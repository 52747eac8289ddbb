"""Ramp-loss support vector machines, solved to proven optimality.

The names in ``__all__`` are the public interface; every module below is internal. They load on
first use, so that the command line starts without NumPy.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from rampsvm.version import VERSION as __version__

if TYPE_CHECKING:
    from rampsvm.diagnostics import Diagnostics, diagnose
    from rampsvm.dispatch import solve
    from rampsvm.errors import InputError
    from rampsvm.modelling import build_model, export_model, solve_model
    from rampsvm.problem import Problem
    from rampsvm.result import Result, Status

__all__ = [
    "Diagnostics",
    "InputError",
    "Problem",
    "Result",
    "Status",
    "__version__",
    "build_model",
    "diagnose",
    "export_model",
    "solve",
    "solve_model",
]

_HOMES = {
    "Diagnostics": "diagnostics",
    "InputError": "errors",
    "Problem": "problem",
    "Result": "result",
    "Status": "result",
    "build_model": "modelling",
    "diagnose": "diagnostics",
    "export_model": "modelling",
    "solve": "dispatch",
    "solve_model": "modelling",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'rampsvm' has no attribute {name!r}")
    return getattr(import_module(f"rampsvm.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return list(__all__)
