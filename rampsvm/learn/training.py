"""Training: one solve, or one for each pair of classes."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from itertools import combinations, zip_longest
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from rampsvm.api import dispatch
from rampsvm.core import inputs
from rampsvm.core.errors import InputError, check_limit
from rampsvm.core.kernels import Kernel
from rampsvm.core.limits import densify
from rampsvm.core.model import Model
from rampsvm.core.options import GAMMA, KERNEL, LOSS, LOSSES, WITH_GAMMA
from rampsvm.core.problem import Problem
from rampsvm.core.result import Result, Status
from rampsvm.core.settings import Settings
from rampsvm.learn.copies import find_copies, linked_groups
from rampsvm.learn.decision import DecisionFunction
from rampsvm.learn.noise import Labels
from rampsvm.learn.workers import ALONE, Workers
from rampsvm.numerics.arrays import Bools, Floats, Ints, Matrix, is_sparse
from rampsvm.solvers.effort import PER_EFFORT
from rampsvm.solvers.heuristics.path import models_along, suits_a_path

_CLASSES = 200  # which makes 19,900 pairs to solve
_FEW = 5  # groups


@dataclass(frozen=True, eq=False)
class Task(inputs.Samples):
    """Data of any number of classes, and the keywords of its problems. Gamma is a number."""

    options: Mapping[str, Any]
    groups: Ints | None = None
    """Rows of one group are held out together."""
    copies: Ints | None = None
    """Once they have been looked for: a number for each row, which its copies share."""
    trusted_classes: Bools | None = None
    """For each class, whether every row with its label is right."""

    @staticmethod
    def of(
        X: Any,
        y: Any,
        sample_weight: Any,
        trusted: Any,
        options: Mapping[str, Any],
        groups: Any = None,
        trusted_classes: Any = None,
    ) -> "Task":
        options = {"loss": LOSS, "kernel": KERNEL, "gamma": GAMMA, **options}
        by_class, regression = options.pop("class_weight", None), LOSSES[options["loss"]].regression
        given = inputs.check_samples(
            X, y, sample_weight, trusted, by_class, regression, options["kernel"], options["gamma"]
        )
        if given.classes is not None:
            remedy = "For numeric targets use a regression loss."
            check_limit(len(given.classes), _CLASSES, "classes", remedy)
            classes, places = np.unique(given.classes, return_inverse=True)  # scikit-learn's order
            given = replace(given, classes=classes, y=places[given.y])
        del options["gamma"]
        gamma = {"gamma": given.gamma} if options["kernel"] in WITH_GAMMA else {}
        if groups is not None:
            groups = inputs.encode_labels(groups, len(given.y), "groups")[1]
        return Task(**vars(given), options=options | gamma, groups=groups).trusting(trusted_classes)

    def trusting(self, labels: Any) -> "Task":
        """With the rows of these classes trusted. A single label needs no list."""
        named = [] if labels is None else list(labels) if np.ndim(labels) else [labels]
        if not named:
            return self
        if self.classes is None:
            raise InputError("a regression has no classes to trust")
        is_trusted = np.zeros(len(self.classes), dtype=bool)
        for label in named:
            is_trusted[inputs.find_class(label, self.classes, "trusted_classes")] = True
        return replace(self, trusted=self.trusted | is_trusted[self.y], trusted_classes=is_trusted)

    def with_copies_grouped(self) -> "Task":
        n = len(self.y)
        copies = None
        if self.options["kernel"] != "precomputed":
            copies = find_copies(self.X, None if self.classes is None else self.y)
        if copies is None:
            return replace(self, copies=np.arange(n))
        groups = copies
        if self.groups is not None:
            links = np.column_stack([copies, n + self.groups])
            groups = linked_groups(links, 2 * n)[copies]
        if self.groups is not None and len(np.unique(groups)) < min(_FEW, self.groups.max() + 1):
            groups = self.groups  # stray copies may not chain the user's few groups into one
        return replace(self, copies=copies, groups=groups)

    @property
    def class_count(self) -> int:
        """A regression has one function, as two classes have."""
        return 2 if self.classes is None else len(self.classes)

    @property
    def has_free_intercept(self) -> bool:
        """Whether the options leave b to be moved after the fit."""
        limits = self.options.get("constraints")
        return self.options.get("bias") != "none" and not (limits and limits.A[:, -1].any())

    @cached_property
    def independent_weights(self) -> Floats:
        """How many independent rows each one counts as.

        Copies share the weight of one row. A class's total is its effective number of rows, by
        Kish's formula, so no weight on a whole class changes what its labels are evidence for.
        """
        copies = np.arange(len(self.y)) if self.copies is None else self.copies
        weights = self.sample_weights * (self.weights > 0)
        sizes = np.maximum(np.bincount(copies, weights > 0), 1)[copies]
        weights = weights / weights.max() / sizes
        classes = np.zeros(len(self.y), dtype=int) if self.classes is None else self.y
        totals, squares = np.bincount(classes, weights), np.bincount(classes, weights**2 * sizes)
        return weights * (totals / np.maximum(squares, 1e-300))[classes]

    @property
    def labels(self) -> Labels:
        nobody = np.zeros(self.class_count, dtype=bool)
        trusted = nobody if self.trusted_classes is None else self.trusted_classes
        return Labels(self.y, self.independent_weights, trusted)

    @property
    def class_factors(self) -> Floats:
        """Each class's weight, for one independent row."""
        totals = np.bincount(self.y, self.weights, self.class_count)
        counts = np.bincount(self.y, self.independent_weights, self.class_count)
        return totals / np.maximum(counts, 1e-300)

    @cached_property
    def class_order(self) -> list[int] | None:
        """With more than two classes, the order in which constraints hold: for each pair, on the
        function that is positive for its later class. None if no constraint depends on it.

        Numbers have an order. The alphabet's means nothing, so other labels get the one in which
        the classes' means best agree with the constraints.
        """
        limits = self.options.get("constraints")
        if self.class_count == 2 or limits is None or np.array_equal(limits.lb, -limits.ub):
            return None
        assert self.classes is not None
        keys = [inputs.label_key(label) for label in self.classes.tolist()]
        if not any(isinstance(key, str) for key in keys):
            return np.argsort(keys).tolist()
        normals = limits.one_sided()[0][:, :-1]
        used = np.flatnonzero(normals.any(axis=0))
        X = densify(self.X[:, used])
        spreads = np.where(X.std(axis=0) > 0, X.std(axis=0), 1.0)
        normals = normals[:, used] / spreads
        normals /= np.linalg.norm(normals, axis=1, keepdims=True) + 1e-300
        position = X / spreads @ normals.sum(axis=0)
        means = np.bincount(self.y, position) / np.bincount(self.y).clip(1)
        return np.argsort(means, kind="stable").tolist()

    def balanced(self) -> "Task":
        """With the same total weight for every class."""
        assert self.classes is not None
        factors = inputs.class_weights("balanced", self.classes, self.y, self.weights)
        return self.weighted(self.weights * factors[self.y])

    @property
    def kernel(self) -> Kernel:
        given = {k: self.options[k] for k in ("gamma", "degree", "coef0") if k in self.options}
        return Kernel(self.options["kernel"], **given)

    def gram(self, rows: Ints, training: Ints) -> Floats:
        """For a model with a free bias, to which the origin of linear features is all one."""
        X, kernel = self.features(rows, training), self.kernel
        if kernel.linear and not is_sparse(X):
            centre = self.X[training].mean(axis=0)
            return (X - centre) @ (self.X[training] - centre).T
        return (
            densify(X)
            if kernel.name == "precomputed"
            else kernel.matrix(X, self.X[training], rough=True)
        )

    def features(self, rows: Ints, training: Ints) -> Matrix:
        """The rows as a function trained on `training` takes them."""
        precomputed = self.options["kernel"] == "precomputed"
        return self.X[rows][:, training] if precomputed else self.X[rows]

    def take(self, rows: Ints) -> "Task":
        if np.array_equal(rows, np.arange(len(self.y))):
            return self
        names = ("y", "weights", "sample_weights", "trusted", "groups", "copies")
        parts = {name: each[rows] for name in names if (each := getattr(self, name)) is not None}
        return replace(self, X=self.features(rows, rows), **parts)

    def weighted(self, weights: Floats) -> "Task":
        return replace(self, weights=weights)

    def but(self, **options: Any) -> "Task":
        return replace(self, options={**self.options, **options})

    @property
    def pairs(self) -> list[tuple[int, int]]:
        return list(combinations(range(self.class_count), 2))

    def part(self, i: int, j: int) -> tuple[Ints, Problem | float]:
        """A pair's rows and problem; or its constant decision, if a class has no weight."""
        if self.classes is None:
            return np.arange(len(self.y)), self._problem(self.y)
        rows = np.flatnonzero((self.y == i) | (self.y == j))
        if not self.weights[self.y == j].any():
            return rows, -1.0
        if not self.weights[self.y == i].any():
            return rows, 1.0
        part, order = self.take(rows), self.class_order
        if order is not None and order.index(i) > order.index(j):
            limits = self.options["constraints"]
            part = part.but(constraints=replace(limits, A=-limits.A))
        if isinstance(named := self.options.get("max_outliers"), Mapping):
            by_code = {inputs.find_class(k, self.classes, "max_outliers"): named[k] for k in named}
            part = part.but(max_outliers={k: by_code[k] for k in (i, j) if k in by_code})
        return rows, part._problem(part.y, [self.classes.tolist()[k] for k in (i, j)])

    def _problem(self, y: NDArray[Any], names: list[Any] | None = None) -> Problem:
        problem = Problem(
            self.X, y, sample_weight=self.weights, trusted=self.trusted, **self.options
        )
        problem.classes = names
        return problem


class Training(NamedTuple):
    function: DecisionFunction
    results: list[Result | None]
    """One a pair, with rows numbered within the pair."""
    outliers: Ints
    warnings: list[str]


def train(
    task: Task,
    settings: Settings,
    effort: float = math.inf,
    starts: Sequence[Result | None] = (),
    workers: Workers = ALONE,
) -> Training:
    """`effort` limits each solve's search, and `starts` are an earlier training's results."""
    results: list[Result | None] = []
    supports, outliers, intercepts = [], [], []
    work = list(zip_longest(task.pairs, starts))
    for rows, found in workers.map("fitting", partial(_solve, task, settings, effort), work):
        if isinstance(found, float):
            results.append(None)
            supports.append(rows[:0])
            intercepts.append(found)
            continue
        assert found.b is not None
        results.append(found)
        supports.append(rows[found.support])
        outliers.append(rows[found.outliers])
        intercepts.append(found.b)
    function = _assemble(task, results, supports, np.array(intercepts))
    warnings = list(dict.fromkeys(w for result in results if result for w in result.warnings))
    return Training(function, results, np.unique(np.concatenate(outliers)), warnings)


def train_along(
    task: Task, Cs: Floats, settings: Settings, effort: float
) -> list[DecisionFunction]:
    """By the heuristic, for each C in turn, each time from the last models too."""
    first, paths = task.but(C=Cs[0]), []
    for pair in task.pairs:
        _, problem = first.part(*pair)
        if isinstance(problem, float) or not suits_a_path(problem):
            break
        paths.append(models_along(problem, Cs, settings.seed, effort * PER_EFFORT))
    else:
        return [_linear_function(task, models) for models in zip(*paths, strict=True)]
    functions, starts = [], list[Result | None]()
    for C in Cs:
        function, starts, _, _ = train(task.but(C=C), settings, effort, starts)
        functions.append(function)
    return functions


def _linear_function(task: Task, models: Sequence[Model]) -> DecisionFunction:
    coef = np.array([model.w for model in models])
    intercepts = np.array([model.b for model in models])
    return DecisionFunction(task.classes, task.kernel, coef, intercepts, np.empty(0, int), None)


def _solve(
    task: Task, settings: Settings, effort: float, work: tuple[tuple[int, int], Result | None]
) -> tuple[Ints, Result | float]:
    pair, start = work
    rows, problem = task.part(*pair)
    if isinstance(problem, float):
        return rows, problem
    result = dispatch.run(problem, settings, start, work_limit=effort * PER_EFFORT)
    if result.status is Status.INTERRUPTED:
        raise KeyboardInterrupt
    if result.b is None:
        remedy = "loosen them, or raise the effort" if problem.variants else "use a soft margin"
        raise InputError(f"no model meets the constraints ({result.status}); {remedy}")
    return rows, result


def _assemble(
    task: Task, results: list[Result | None], supports: list[Ints], intercepts: Floats
) -> DecisionFunction:
    kernel, support = task.kernel, np.unique(np.concatenate(supports))
    coef = np.zeros((len(results), task.X.shape[1] if kernel.linear else len(support)))
    for row, result, used in zip(coef, results, supports, strict=True):
        if result is not None and result.w is not None:
            np.copyto(row, result.w, where=result.w != 0)  # a wide row's zeros take no memory
        elif result is not None:
            row[np.searchsorted(support, used)] = result.dual_coef
    vectors = None if kernel.name in ("linear", "precomputed") else task.X[support]
    return DecisionFunction(task.classes, kernel, coef, intercepts, support, vectors)
