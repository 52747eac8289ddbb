"""The data to learn from, and the problems that it is split into."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import combinations
from typing import Any

import numpy as np
from numpy.typing import NDArray

from rampsvm.core import inputs
from rampsvm.core.errors import InputError, check_limit
from rampsvm.core.kernels import Kernel
from rampsvm.core.limits import densify
from rampsvm.core.options import GAMMA, KERNEL, LOSS, LOSSES, WITH_GAMMA, variants_among
from rampsvm.core.problem import Problem
from rampsvm.learn.copies import find_copies, linked_groups
from rampsvm.learn.judge.noise import Labels
from rampsvm.numerics.arrays import Bools, Floats, Ints, Matrix, is_sparse

_CLASSES = 5_000  # each row has a probability for each
_CLASSES_IN_PAIRS = 200  # which makes 19,900 pairs to solve
_FEW_CLASSES = 8  # up to which their pairs are as quick, and as accurate
_FEW_ROWS, _HELD_GRAM_ROWS = 300, 7_000  # between, the whole matrix is quicker than its columns
_SHARED_GRAM_ROWS = 9_000  # 650 MB; with more, each solve computes the columns that it needs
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
    by_class: bool = False
    """Whether each class has a function against all others, in place of one for each pair."""
    sample: Bools | None = None
    """If the rows are very many: those that the problems have. The others have no weight."""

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

    def with_a_function_for_each_class_if_many(self, is_stated: bool) -> "Task":
        """A model that the user has stated, such as by its C, has pairs as long as it can."""
        if variants_among(self.options):
            check_limit(
                self.class_count, _CLASSES_IN_PAIRS, "classes", "A variant is for each pair."
            )
        is_stated = is_stated or bool(variants_among(self.options))
        most = _CLASSES_IN_PAIRS if is_stated else _FEW_CLASSES
        return replace(self, by_class=self.by_class or self.class_count > most)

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
        names = ("y", "weights", "sample_weights", "trusted", "groups", "copies", "sample")
        parts = {name: each[rows] for name in names if (each := getattr(self, name)) is not None}
        return replace(self, X=self.features(rows, rows), **parts)

    def weighted(self, weights: Floats) -> "Task":
        return replace(self, weights=weights)

    def but(self, **options: Any) -> "Task":
        return replace(self, options={**self.options, **options})

    @property
    def pairs(self) -> list[tuple[int, int]]:
        """The negative and the positive class of each function. −1 stands for all the others."""
        if self.by_class:
            return [(-1, j) for j in range(self.class_count)]
        return list(combinations(range(self.class_count), 2))

    def part(self, i: int, j: int) -> tuple[Ints, Problem | float]:
        """A pair's rows and problem; or its constant decision, if a class has no weight."""
        is_sampled = np.ones(len(self.y), bool) if self.sample is None else self.sample
        if self.classes is None:
            rows = np.flatnonzero(is_sampled)
            return rows, self.take(rows)._problem(self.y[rows])
        if self.by_class:
            rows, shared = self._shared_problem
            is_member = self.y[rows] == j
            if not 0 < is_member.sum() < len(rows):
                return rows, 1.0 if is_member.any() else -1.0
            return rows, shared.with_labels(
                2.0 * is_member - 1, ["others", self.classes.tolist()[j]]
            )
        rows = np.flatnonzero(((self.y == i) | (self.y == j)) & is_sampled)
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

    @cached_property
    def _shared_problem(self) -> tuple[Ints, Problem]:
        """The rows that have a weight. One kernel matrix of them serves every class."""
        rows = np.flatnonzero(self.weights > 0)
        return rows, self.take(rows)._problem(self.y[rows] == self.y[rows[0]])

    def _problem(self, y: NDArray[Any], names: list[Any] | None = None) -> Problem:
        problem = Problem(
            self.X, y, sample_weight=self.weights, trusted=self.trusted, **self.options
        )
        problem.classes = names
        most = _SHARED_GRAM_ROWS if self.by_class else _HELD_GRAM_ROWS
        if problem.kernel.radial and _FEW_ROWS < problem.n <= most:
            problem.hold_rough_gram()
        return problem
