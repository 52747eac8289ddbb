"""Ramp-loss support vector machines, solved to proven optimality.

The names in ``__all__`` are the public interface; every module below is internal. They load on
first use, so that the command line starts without NumPy.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from rampsvm import moved  # noqa: F401 (which lets released pickles open)
from rampsvm.core.version import VERSION as __version__

if TYPE_CHECKING:
    from rampsvm.api.diagnostics import Diagnostics, diagnose
    from rampsvm.api.dispatch import solve
    from rampsvm.api.modelling import build_model, export_model, solve_model
    from rampsvm.api.path import solve_path
    from rampsvm.api.reading import read_problem
    from rampsvm.api.sensitivity import sensitivity
    from rampsvm.core.errors import InputError
    from rampsvm.core.problem import Problem
    from rampsvm.core.progress import Progress
    from rampsvm.core.result import Result, Status
    from rampsvm.learn.audit import audit
    from rampsvm.learn.estimators import ConvexSVC, ConvexSVR, RampSVC, RampSVCCV, RampSVR
    from rampsvm.learn.saved import load_model
    from rampsvm.plots.fits import plot_fit, plot_margins, plot_progress

__all__ = [
    "ConvexSVC",
    "ConvexSVR",
    "Diagnostics",
    "InputError",
    "Problem",
    "Progress",
    "RampSVC",
    "RampSVCCV",
    "RampSVR",
    "Result",
    "Status",
    "__version__",
    "audit",
    "build_model",
    "diagnose",
    "export_model",
    "load_model",
    "plot_fit",
    "plot_margins",
    "plot_progress",
    "read_problem",
    "sensitivity",
    "solve",
    "solve_model",
    "solve_path",
]

_HOMES = {
    "api.diagnostics": ("Diagnostics", "diagnose"),
    "api.dispatch": ("solve",),
    "api.modelling": ("build_model", "export_model", "solve_model"),
    "api.path": ("solve_path",),
    "api.reading": ("read_problem",),
    "api.sensitivity": ("sensitivity",),
    "core.errors": ("InputError",),
    "core.problem": ("Problem",),
    "core.progress": ("Progress",),
    "core.result": ("Result", "Status"),
    "learn.estimators": ("ConvexSVC", "ConvexSVR", "RampSVC", "RampSVCCV", "RampSVR"),
    "learn.saved": ("load_model",),
    "learn.audit": ("audit",),
    "plots.fits": ("plot_fit", "plot_margins", "plot_progress"),
}


def __getattr__(name: str) -> Any:
    for home, names in _HOMES.items():
        if name in names:
            return getattr(import_module(f"rampsvm.{home}"), name)
    raise AttributeError(f"module 'rampsvm' has no attribute {name!r}")


def __dir__() -> list[str]:
    return list(__all__)
