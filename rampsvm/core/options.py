"""Each option's choices and default. Imports no library, so that ``--help`` is instant."""

import pkgutil
import re
from collections.abc import Mapping
from importlib import import_module
from pathlib import Path
from typing import Any

from rampsvm.core.errors import check_choice


class Folder:
    """A package with one class in each file. ``two_words.py`` holds the one named ``two-words``."""

    def __init__(self, kind: str, package: str) -> None:
        self.kind, self.package = kind, package
        path = Path(__file__).parents[1].joinpath(*package.split("."))
        self.names = tuple(m.name.replace("_", "-") for m in pkgutil.iter_modules([str(path)]))

    def __getitem__(self, name: str) -> Any:
        check_choice(self.kind, name, self.names)
        module = import_module(f"rampsvm.{self.package}.{name.replace('-', '_')}")
        classes = (each for each in vars(module).values() if isinstance(each, type))
        own = (each for each in classes if each.__module__ == module.__name__)  # not imported
        return next(each for each in own if getattr(each, "name", None) == name)

    def that(self, **declare: bool) -> tuple[str, ...]:
        """The names of the classes that declare these attributes."""
        return tuple(
            name
            for name in self.names
            if all(getattr(self[name], k) == v for k, v in declare.items())
        )


LOSSES = Folder("loss", "core.losses")
METHODS = Folder("solver", "solvers.methods")
BACKENDS = Folder("solver", "solvers.mip.backends")

# Of these, the first is the default wherever there is one.
BIASES = ("free", "none", "penalized")
NORMS = ("l2", "l1")
KERNELS = ("linear", "poly", "rbf", "laplacian", "sigmoid", "precomputed")
AUTO = "auto"  # no kernel, but the learners' word for choosing one, or a regression's cap
WITH_GAMMA = ("poly", "rbf", "laplacian", "sigmoid")
KERNELS_WITH = {"gamma": WITH_GAMMA, "degree": ("poly",), "coef0": ("poly", "sigmoid")}
SOLVERS = ("auto", *METHODS.names, *BACKENDS.names)
SEARCHES = ("auto", "box", "sample")
FORMULATIONS = ("big-m", "indicator", "primal", "dual")
ACCELERATIONS: tuple[str, ...] = ("insertion", "ladder", "groups", "shrinking", "cones", "clusters")
ACCELERATIONS += ("corners", "cores", "learning", "lookahead")
FORMATS: tuple[str, ...] = ("brooks", "libsvm", "delimited", "arff", "xlsx", "parquet", "npz")
FORMATS += ("npy", "jsonl", "json", "mat", "stata", "spss")  # these are told by their suffixes
RECIPES = ("diffuse", "cluster", "clean")

LOSS, C, CAP, POWER, EPSILON, SIGMA = "ramp", 1.0, 2.0, 1.0, 0.1, 1.0
GAMMA, DEGREE, COEF0 = "scale", 3, 0.0  # as in scikit-learn
TIME_LIMIT, GAP, THREADS, SEED, CACHE_MB, EFFORT = 60.0, 1e-4, 1, 0, 200.0, 1.0
BIAS, NORM, KERNEL, SOLVER, SEARCH = BIASES[0], NORMS[0], KERNELS[0], SOLVERS[0], SEARCHES[0]
BACKEND, LINEAR_BACKEND = "scip", "highs"  # the one that takes every model; the faster on an LP

VARIANTS = {"norm": NORM, **dict.fromkeys(("constraints", "sign", "max_outliers", "max_features"))}
"""Keywords of `Problem`, with their values in a plain one."""


def split_assignments(text: str) -> list[str]:
    """The items of ``name=value,name=value``. A name may hold a comma."""
    return re.findall(r"([^=]*(?:=[^,]*)?)(?:,|$)", text)[:-1]


def variants_among(options: Mapping[str, Any]) -> list[str]:
    given = {name: options.get(name) for name in VARIANTS}
    return [name for name, value in given.items() if value is not None and str(value) != NORM]
