"""The declarations of `Problem`'s options, and the choices that options have.

This module imports no library, so that ``--help`` is instant.
"""

import functools
import pkgutil
import re
from collections.abc import Mapping
from importlib import import_module
from pathlib import Path
from typing import Any

from rampsvm.core.errors import InputError, check_choice
from rampsvm.core.option import ClassWeights, Count, Number, NumberOrWord, OneOf, Option, Switch


class Folder:
    """A package with one class in each file. ``two_words.py`` holds the one named ``two-words``."""

    def __init__(self, kind: str, package: str) -> None:
        self.kind, self.package = kind, package
        path = Path(__file__).parents[1].joinpath(*package.split("."))
        self.names = tuple(m.name.replace("_", "-") for m in pkgutil.iter_modules([str(path)]))

    def __getitem__(self, name: str) -> Any:
        check_choice(self.kind, name, self.names)
        return self._load(name)

    @functools.cache  # noqa: B019 (the folders live as long as the program)
    def _load(self, name: str) -> Any:
        module = import_module(f"rampsvm.{self.package}.{name.replace('-', '_')}")
        for each in vars(module).values():
            is_defined_here = isinstance(each, type) and each.__module__ == module.__name__
            if is_defined_here and getattr(each, "name", None) == name:
                return each
        raise LookupError(f"{module.__name__} has no class whose name is {name!r}")

    def that(self, **declare: bool) -> tuple[str, ...]:
        """The names of the classes that declare these attributes."""
        return tuple(
            name
            for name in self.names
            if all(getattr(self[name], k) == v for k, v in declare.items())
        )


LOSSES = Folder("loss", "core.losses")
VARIANTS = Folder("variant", "core.variants")
METHODS = Folder("solver", "solvers.methods")
BACKENDS = Folder("solver", "solvers.mip.backends")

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
ACCELERATIONS += ("corners", "cores", "learning", "lookahead", "perspective")
FORMATS: tuple[str, ...] = ("brooks", "libsvm", "delimited", "arff", "xlsx", "parquet", "npz")
FORMATS += ("npy", "jsonl", "json", "mat", "stata", "spss")  # these are told by their suffixes
RECIPES = ("diffuse", "cluster", "clean")

BACKEND = "scip"  # the general solver that takes every model
LINEAR_BACKEND = "highs"  # the faster one on a linear program
EFFORT = 1.0  # the learners' limit on a search; see `solvers.effort`

# The defaults have names, because public signatures show them.
LOSS = "ramp"
C = 1.0
CAP = 2.0
POWER = 1.0
EPSILON = 0.1
SIGMA = 1.0
NORM = "l2"
BIAS = "free"
KERNEL = "linear"
GAMMA = "scale"
DEGREE = 3
COEF0 = 0.0

PROBLEM_OPTIONS = {
    "loss": Option(OneOf(LOSSES.names), LOSS, "What a row costs."),
    "C": Option(Number(above=0), C, "Weight of the loss.", flag="-C"),
    "cap": Option(Number(above=0), CAP, "Height of the ramp; in a regression, in y's units."),
    "power": Option(Number(at_least=1), POWER, "Power of the hinge loss."),
    "budget": Option(Number(at_least=0), None, "With hinge: a limit on the sum of the slacks."),
    "epsilon": Option(Number(at_least=0), EPSILON, "Half-width of the regression tube."),
    "sigma": Option(Number(above=0), SIGMA, "Where the Huber loss turns linear."),
    "norm": Option(OneOf(NORMS), NORM, "Penalty on w."),
    "bias": Option(OneOf(BIASES), BIAS, "Whether b is free, 0, or penalised like w."),
    "kernel": Option(OneOf(KERNELS), KERNEL, "Kernel."),
    "gamma": Option(NumberOrWord(), GAMMA, "The kernel's gamma.", metavar="FLOAT"),
    "degree": Option(Count(1, 1000), DEGREE, "Degree of the poly kernel."),
    "coef0": Option(Number(), COEF0, "Offset of the poly and sigmoid kernels."),
    "repair_kernel": Option(Switch(), False, "Clip an indefinite kernel's eigenvalues."),
    "class_weight": Option(
        ClassWeights(), None, "A weight for each class.", metavar="balanced|LABEL=W,..."
    ),
}
"""Each variant declares its own option; see `variant`."""

VARIANT_KEYWORDS = tuple(name.replace("-", "_") for name in VARIANTS.names)
PROBLEM_KEYWORDS = (*PROBLEM_OPTIONS, *VARIANT_KEYWORDS)


def check_options(**values: Any) -> None:
    """Raise `InputError` unless each of these options of `Problem` has a valid value."""
    for name, value in values.items():
        PROBLEM_OPTIONS[name].read(name, value)


def split_assignments(text: str) -> list[str]:
    """The items of ``name=value,name=value``. A name may hold a comma."""
    return re.findall(r"([^=]*(?:=[^,]*)?)(?:,|$)", text)[:-1]


def read_signs(sign: Any) -> dict[Any, str]:
    """A + or a - for each name. From a mapping, or from text such as ``age=+,debt=-``."""
    if sign is None:
        return {}
    if isinstance(sign, str):
        items = (item.strip().rpartition("=") for item in split_assignments(sign))
        sign = {name: value for name, _, value in items}
    spellings = {"+": "+", "1": "+", "-": "-", "-1": "-"}
    try:
        return {name: spellings[str(value).strip()] for name, value in sign.items()}
    except (AttributeError, KeyError):
        raise InputError("sign must give features a + or a -, such as age=+,debt=-") from None


def variants_among(options: Mapping[str, Any]) -> list[str]:
    """Those of these keywords of `Problem` that make it a variant."""
    found = ["norm"] if options.get("norm") not in (None, NORM) else []
    return found + [name for name in VARIANT_KEYWORDS if options.get(name) is not None]
