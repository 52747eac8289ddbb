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
    from rampsvm.learn.estimators import ConvexSVC, ConvexSVR, RampSVC, RampSVCCV
    from rampsvm.learn.suspects import audit
    from rampsvm.modelling import build_model, export_model, solve_model
    from rampsvm.plots.fits import plot_fit, plot_margins, plot_progress
    from rampsvm.problem import Problem
    from rampsvm.result import Result, Status

__all__ = [
    "ConvexSVC",
    "ConvexSVR",
    "Diagnostics",
    "InputError",
    "Problem",
    "RampSVC",
    "RampSVCCV",
    "Result",
    "Status",
    "__version__",
    "audit",
    "build_model",
    "diagnose",
    "export_model",
    "plot_fit",
    "plot_margins",
    "plot_progress",
    "solve",
    "solve_model",
]

_HOMES = {
    "diagnostics": ("Diagnostics", "diagnose"),
    "dispatch": ("solve",),
    "errors": ("InputError",),
    "learn.estimators": ("ConvexSVC", "ConvexSVR", "RampSVC", "RampSVCCV"),
    "learn.suspects": ("audit",),
    "modelling": ("build_model", "export_model", "solve_model"),
    "plots.fits": ("plot_fit", "plot_margins", "plot_progress"),
    "problem": ("Problem",),
    "result": ("Result", "Status"),
}


def __getattr__(name: str) -> Any:
    for home, names in _HOMES.items():
        if name in names:
            return getattr(import_module(f"rampsvm.{home}"), name)
    raise AttributeError(f"module 'rampsvm' has no attribute {name!r}")


def __dir__() -> list[str]:
    return list(__all__)
