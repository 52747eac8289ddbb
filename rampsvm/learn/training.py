"""A trained predictor, and its training: one solve, or one for each pair of classes."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import combinations
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from rampsvm.api import dispatch
from rampsvm.core import inputs
from rampsvm.core.errors import InputError
from rampsvm.core.kernels import Kernel
from rampsvm.core.limits import check_limit
from rampsvm.core.options import GAMMA, KERNEL, LOSS, LOSSES, WITH_GAMMA
from rampsvm.core.problem import Problem
from rampsvm.core.result import Result, Status
from rampsvm.core.settings import Settings
from rampsvm.numerics.arrays import Floats, Ints, Matrix
from rampsvm.solvers.effort import PER_EFFORT

_CLASSES = 200  # which makes 19,900 pairs to solve


@dataclass(frozen=True, eq=False)
class DecisionFunction:
    """One decision function for each pair of classes (i, j), i < j, positive for j."""

    classes: NDArray[Any] | None
    kernel: Kernel
    coef: Floats
    """One row a pair: w, or with a kernel the coefficients of `vectors`."""
    intercepts: Floats
    support: Ints = field(default_factory=lambda: np.empty(0, dtype=np.int64))
    vectors: Matrix | None = None
    libsvm_ties: bool = False
    """Whether a tied vote goes to the last class, and not to the most confident one."""

    @property
    def pairs(self) -> list[tuple[int, int]]:
        return list(combinations(range(2 if self.classes is None else len(self.classes)), 2))

    def pair_scores(self, X: Matrix) -> Floats:
        if self.kernel.linear:
            return X @ self.coef.T + self.intercepts
        if self.kernel.name == "precomputed":
            return X[:, self.support] @ self.coef.T + self.intercepts
        return self.kernel.expand(X, self.vectors, self.coef.T) + self.intercepts

    def decide(self, X: Matrix) -> Floats:
        """One value a row; with more than two classes, each class's votes and a tie-break."""
        scores = self.pair_scores(X)
        if self.classes is None or len(self.classes) == 2:
            return scores[:, 0]
        votes, confidence = np.zeros((2, len(scores), len(self.classes)))
        for (i, j), column in zip(self.pairs, scores.T, strict=True):
            votes[:, j] += column > 0
            votes[:, i] += column <= 0
            confidence[:, j] += column
            confidence[:, i] -= column
        if self.libsvm_ties:
            return votes + np.arange(len(self.classes)) / (3 * len(self.classes))
        return votes + confidence / (3 * (np.abs(confidence) + 1))

    def label(self, decisions: Floats) -> NDArray[Any]:
        if self.classes is None:
            return decisions
        return self.classes[
            decisions.argmax(axis=1) if decisions.ndim == 2 else 1 * (decisions > 0)
        ]

    def margins(self, X: Matrix, codes: Ints) -> Floats:
        """Each row's lowest margin in the pairs that hold its class."""
        least = np.full(len(codes), np.inf)
        for (i, j), column in zip(self.pairs, self.pair_scores(X).T, strict=True):
            least = np.minimum(
                least, np.select([codes == j, codes == i], [column, -column], np.inf)
            )
        return least


@dataclass(frozen=True, eq=False)
class Task(inputs.Samples):
    """Data of any number of classes, and the keywords of its problems. Gamma is a number."""

    options: Mapping[str, Any]

    @staticmethod
    def of(X: Any, y: Any, sample_weight: Any, trusted: Any, options: Mapping[str, Any]) -> "Task":
        options = {"loss": LOSS, "kernel": KERNEL, "gamma": GAMMA, **options}
        by_class, regression = options.pop("class_weight", None), LOSSES[options["loss"]].regression
        given = inputs.check_samples(
            X, y, sample_weight, trusted, by_class, regression, options["kernel"], options["gamma"]
        )
        if given.classes is not None:
            remedy = "For numeric targets use a regression loss."
            check_limit(len(given.classes), _CLASSES, "classes", remedy)
        del options["gamma"]
        gamma = {"gamma": given.gamma} if options["kernel"] in WITH_GAMMA else {}
        return Task(**vars(given), options=options | gamma)

    def features(self, rows: Ints, training: Ints) -> Matrix:
        """The rows as a function trained on `training` takes them."""
        precomputed = self.options["kernel"] == "precomputed"
        return self.X[rows][:, training] if precomputed else self.X[rows]

    def take(self, rows: Ints) -> "Task":
        if len(rows) == len(self.y):
            return self
        X = self.features(rows, rows)
        return replace(
            self, X=X, y=self.y[rows], weights=self.weights[rows], trusted=self.trusted[rows]
        )

    def but(self, **options: Any) -> "Task":
        return replace(self, options={**self.options, **options})

    def parts(self) -> Iterator[tuple[Ints, Problem | float]]:
        """Each pair's rows and problem; or its constant decision, if a class has no weight."""
        if self.classes is None:
            yield np.arange(len(self.y)), self._problem(self.y)
            return
        present = np.bincount(self.y, self.weights, len(self.classes)) > 0
        for i, j in combinations(range(len(self.classes)), 2):
            rows = np.flatnonzero((self.y == i) | (self.y == j))
            if present[i] and present[j]:
                part = self.take(rows)
                yield rows, part._problem(part.y, [self.classes.tolist()[k] for k in (i, j)])
            else:
                yield rows, 1.0 if present[j] else -1.0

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
    task: Task, settings: Settings, effort: float = math.inf, starts: Sequence[Result | None] = ()
) -> Training:
    """`effort` limits each solve's search, and `starts` are an earlier training's results."""
    results: list[Result | None] = []
    supports, outliers, intercepts, kernel = [], [], [], Kernel()
    for k, (rows, problem) in enumerate(task.parts()):
        if isinstance(problem, float):
            results.append(None)
            supports.append(rows[:0])
            intercepts.append(problem)
            continue
        start = starts[k] if starts else None
        result = dispatch.run(problem, settings, start, work_limit=effort * PER_EFFORT)
        if result.status is Status.INTERRUPTED:
            raise KeyboardInterrupt
        if result.b is None:
            raise InputError(f"no model meets the constraints ({result.status}); use a soft margin")
        kernel = problem.kernel
        results.append(result)
        supports.append(rows[result.support])
        outliers.append(rows[result.outliers])
        intercepts.append(result.b)
    function = _assemble(task, kernel, results, supports, np.array(intercepts))
    warnings = list(dict.fromkeys(w for result in results if result for w in result.warnings))
    return Training(function, results, np.unique(np.concatenate(outliers)), warnings)


def _assemble(
    task: Task,
    kernel: Kernel,
    results: list[Result | None],
    supports: list[Ints],
    intercepts: Floats,
) -> DecisionFunction:
    support = np.unique(np.concatenate(supports))
    coef = np.zeros((len(results), task.X.shape[1] if kernel.linear else len(support)))
    for row, result, used in zip(coef, results, supports, strict=True):
        if result is not None and result.w is not None:
            np.copyto(row, result.w, where=result.w != 0)  # a wide row's zeros take no memory
        elif result is not None:
            row[np.searchsorted(support, used)] = result.dual_coef
    vectors = None if kernel.name in ("linear", "precomputed") else task.X[support]
    return DecisionFunction(task.classes, kernel, coef, intercepts, support, vectors)
