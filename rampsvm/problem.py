"""What is asked: the data and the objective. Every reported objective is computed here."""

import copy
import hashlib
import math
from collections.abc import Callable, Mapping
from dataclasses import asdict, dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from rampsvm import inputs, limits
from rampsvm.arrays import (
    EPSILON,
    Floats,
    Ints,
    absolute_product,
    is_sparse,
    take_columns,
    terms_in_a_row,
)
from rampsvm.choices import BIASES, NORMS
from rampsvm.errors import InputError, check_choice, check_number
from rampsvm.kernels import Kernel, KernelFunction, negative_eigenvalue, resolve_gamma
from rampsvm.losses import MET, Loss
from rampsvm.stopping import check_stop, run_apart

_SAMPLED_GRAM_ROWS = 600
_QUICK_GRAM_ROWS = 1_500  # decomposing so many takes half a second, which needs no stopping
_STRIP_ROWS = 128
_NEGLIGIBLE = 1e-10  # of an objective: a tenth of the smallest gap
_BUDGET_SLIP = 1e-8  # of each slack, and of the budget, is forgiven as solvers' tolerance


@dataclass(frozen=True, eq=False)
class Model:
    """``f(x) = w·x + b`` or, if w is None, ``f(x) = Σ coef_i K(x_i, x) + b`` over all rows.

    A linear model may carry `coef` too: the signed multipliers for which ``w = Σ coef_i x_i``.
    """

    w: Floats | None
    b: float
    coef: Floats | None = None

    @staticmethod
    def from_parts(n: int, w: Any, b: float, support: Any, dual_coef: Any) -> "Model":
        """From the fields of a result or a record, for a problem of n rows."""
        coef = np.zeros(n)
        coef[np.asarray(support, dtype=np.int64)] = dual_coef
        return Model(None if w is None else np.asarray(w, dtype=float), float(b), coef)

    @property
    def is_constant(self) -> bool:
        return not np.any(self.coef if self.w is None else self.w)

    def scaled(self, factor: float) -> "Model":
        w, coef = (None if part is None else part * factor for part in (self.w, self.coef))
        return Model(w, self.b * factor, coef)


class Valuation(NamedTuple):
    """A model's objective as computed, and the range that rounding leaves for the exact one."""

    least: float
    computed: float
    most: float

    @property
    def is_sharp(self) -> bool:
        return self.most <= self.computed + _NEGLIGIBLE * abs(self.computed)

    @property
    def reported(self) -> float:
        """What the model is said to cost: never noticeably less than it does."""
        return self.computed if self.is_sharp else self.most


class Problem:
    """Minimise ``½‖w‖² + Σ C_i loss_i``, where ``C_i = C × sample weight × class weight``.

    Parameters
    ----------
    X : array or sparse matrix of shape (n, d)
        The features, or the n × n Gram matrix if the kernel is ``"precomputed"``. Never changed.
    y : array of shape (n,)
        Two labels, of which the one that sorts last is +1; or the targets of a regression.
    loss : str, default "ramp"
        ``ramp``, ``step``, ``hinge``, ``squared-hinge``, ``hard-margin``, or for regression
        ``epsilon-insensitive``, ``laplacian``, ``gaussian`` or ``huber``.
    C : float, default 1
        The weight of the loss.
    cap : float, default 2
        The height of the ramp loss.
    power : float, default 1
        The power of the hinge loss, at least 1.
    budget : float, optional
        With ``hinge``: minimise ``½‖w‖²`` while the weighted slacks sum to at most this.
    epsilon, sigma : float, default 0.1 and 1
        The half-width of the free tube, and where the Huber loss turns linear.
    norm : {"l2", "l1"}
        ``l1`` puts ``‖w‖₁`` in place of ``½‖w‖²``.
    bias : {"free", "none", "penalized"}
        b is free, is 0, or adds ``½b²`` (``|b|`` under the l1 norm).
    kernel, gamma, degree, coef0
        As in scikit-learn's ``SVC``, but the default kernel is ``"linear"``.
    repair_kernel : bool, default False
        Clip the negative eigenvalues of an indefinite Gram matrix.
    sample_weight : array of shape (n,), optional
    class_weight : "balanced" or dict, optional
    trusted : mask, row numbers or pandas Index, optional
        Rows that are never given up: under a ramp or step loss they pay the uncapped hinge.

    Raises
    ------
    InputError
        If the data or an option is invalid.
    """

    def __init__(
        self,
        X: Any,
        y: ArrayLike,
        *,
        loss: str = "ramp",
        C: float = 1.0,
        cap: float = 2.0,
        power: float = 1.0,
        budget: float | None = None,
        epsilon: float = 0.1,
        sigma: float = 1.0,
        norm: str = "l2",
        bias: str = "free",
        kernel: str | KernelFunction = "linear",
        gamma: float | str = "scale",
        degree: int = 3,
        coef0: float = 0.0,
        repair_kernel: bool = False,
        sample_weight: ArrayLike | None = None,
        class_weight: str | Mapping[Any, float] | None = None,
        trusted: ArrayLike | None = None,
    ) -> None:
        check_number("C", C, above=0)
        limits.check_limit(C, limits.MAGNITUDE, "C")
        check_choice("norm", norm, NORMS)
        check_choice("bias", bias, BIASES)
        self.loss = Loss(loss, cap, power, budget, epsilon, sigma)
        self.C, self.norm, self.bias, self.repair_kernel = float(C), norm, bias, repair_kernel
        self.X = inputs.as_matrix(X)
        self.n, self.d = self.X.shape
        self.weights = inputs.as_weights(sample_weight, self.n)
        trusted = inputs.row_numbers("trusted", trusted, X)
        self.trusted = inputs.as_mask("trusted", trusted, self.n) & self.loss.capped
        uses_gamma = kernel in ("poly", "rbf", "sigmoid")
        gamma = resolve_gamma(gamma, self.X, self.weights) if uses_gamma else 1.0
        self.kernel = Kernel(kernel, gamma, degree, coef0)
        self._check_kernel()
        self.classes: list[Any] | None = None
        if not self.loss.regression:
            self._set_labels(y, class_weight)
        elif class_weight is not None:
            raise InputError(f"class_weight does not apply to the regression loss {loss}")
        else:
            self.y = inputs.as_vector("y", y, self.n)
        self.costs = self.C * self.weights

    def _set_labels(self, y: ArrayLike, class_weight: Any) -> None:
        classes, codes = inputs.encode_labels(y, self.n)
        if len(classes) > 2:
            raise InputError(
                f"the labels have {len(classes)} classes, such as {classes[:4].tolist()}, and "
                "solve takes two. Use `rampsvm fit` or RampSVC for more, or a regression loss"
            )
        factors = inputs.class_weights(class_weight, classes, codes, self.weights)
        self.weights = self.weights * factors[codes]
        inputs.check_two_classes(classes, codes, self.weights)
        self.classes = classes.tolist()
        self.y = 2.0 * codes - 1.0

    def _check_kernel(self) -> None:
        if self.norm == "l1" and not self.kernel.linear:
            raise InputError("the l1 norm needs the linear kernel: a kernel model has no w")
        self.kernel.check_range(self.X)
        if self.kernel.name == "precomputed":
            if self.n != self.d:
                raise InputError(f"a precomputed kernel must be square; got {self.n} × {self.d}")
            self.X = limits.densify(self.X)
            if not np.allclose(self.X, self.X.T, rtol=1e-6, atol=1e-9 * np.abs(self.X).max()):
                raise InputError("a precomputed kernel must be symmetric")

    def __repr__(self) -> str:
        return (
            f"Problem({self.n} × {self.d}, loss={self.loss.name!r}, C={self.C:g}, "
            f"kernel={self.kernel.name!r}, bias={self.bias!r})"
        )

    def with_l2_norm(self, C: float) -> "Problem":
        """The same data and loss under the l2 norm, which our own solvers need."""
        twin = copy.copy(self)
        twin.norm, twin.C, twin.costs = "l2", C, C * self.weights
        return twin

    def with_columns(self, columns: Ints) -> "Problem":
        """The same problem, given that X is sparse and has no entries in the other columns."""
        twin = copy.copy(self)
        twin.X, twin.d = take_columns(self.X, columns), len(columns)
        return twin

    # The Gram matrix

    @cached_property
    def _given_gram(self) -> Floats:
        if self.kernel.name == "precomputed":
            return self.X if np.array_equal(self.X, self.X.T) else (self.X + self.X.T) / 2
        limits.check_limit(self.n, limits.GRAM_ROWS, "rows in a dense Gram matrix")
        return _symmetric(self.n, lambda rows, upto: self.kernel.matrix(self.X[rows], self.X[upto]))

    def _decompose(self, function: Callable[[Floats], Any]) -> Any:
        gram = self._given_gram
        return function(gram) if self.n <= _QUICK_GRAM_ROWS else run_apart(function, gram)

    @cached_property
    def spectrum(self) -> tuple[Floats, Floats]:
        """The eigenvalues, ascending, and the eigenvectors of the Gram matrix as given."""
        limits.check_limit(self.n, limits.GRAM_ROWS, "rows in a Gram matrix to decompose")
        values, vectors = self._decompose(np.linalg.eigh)
        return values, vectors

    @cached_property
    def negative_eigenvalue(self) -> float | None:
        """A number below 0 that the Gram matrix as given has an eigenvalue at or below, if any.

        A sample of a large matrix's rows usually shows one: the whole has a lower one still.
        """
        if self.kernel.surely_definite:
            return None
        if self.n > _SAMPLED_GRAM_ROWS:
            rows = np.linspace(0, self.n - 1, _SAMPLED_GRAM_ROWS).astype(int)
            X = self.X[rows]
            sample = X[:, rows] if self.kernel.name == "precomputed" else self.kernel.matrix(X, X)
            found = negative_eigenvalue((sample + sample.T) / 2)
            if found is not None or self.n > limits.GRAM_ROWS:
                return found
        return self._decompose(negative_eigenvalue)

    @property
    def repaired(self) -> bool:
        return self.repair_kernel and self.negative_eigenvalue is not None

    @property
    def definite(self) -> bool:
        """Whether ``‖w‖²`` is known to be a norm. If not, there is no bound and no optimum."""
        if self.kernel.surely_definite or self.repaired:
            return True
        return self.negative_eigenvalue is None and self.n <= limits.GRAM_ROWS

    @property
    def holds_gram(self) -> bool:
        """Whether `gram` is in memory, or is the only way to the kernel's values."""
        return self.kernel.name == "precomputed" or self.repaired or "_given_gram" in vars(self)

    @cached_property
    def gram(self) -> Floats:
        """The Gram matrix of the problem that is solved."""
        if not self.repaired:
            return self._given_gram
        values, vectors = self.spectrum
        factor = vectors[:, values > 0] * np.sqrt(values[values > 0])
        return _symmetric(self.n, lambda rows, upto: factor[rows] @ factor[upto].T)

    @cached_property
    def diagonal(self) -> Floats:
        return self.gram.diagonal() if self.holds_gram else self.kernel.diagonal(self.X)

    @cached_property
    def gram_rounding(self) -> Floats:
        """See `Kernel.rounding`."""
        return self.kernel.rounding(self.X)

    def expansion_error(self, coef: Floats) -> Floats:
        """For each row, how far the computed ``K @ coef`` may be from the exact one.

        Entry (i, j) is at most ``√(K_ii K_jj)``. A sum of k terms is allowed ``8 + √k`` roundings,
        which holds with overwhelming probability (Higham and Mary, SIAM J. Sci. Comput. 41, 2019).
        """
        sizes, lengths = np.abs(coef), np.sqrt(np.abs(self.diagonal))
        summing = EPSILON * (8 + math.sqrt(np.count_nonzero(coef))) * (sizes @ lengths)
        return summing * lengths + (sizes @ self.gram_rounding) * self.gram_rounding

    # The objective

    def scores(self, model: Model) -> Floats:
        """The decision value of each row."""
        if model.w is not None:
            return self.X @ model.w + model.b
        assert model.coef is not None
        if not model.coef.any():
            return np.full(self.n, model.b)
        if self.holds_gram:
            return self.gram @ model.coef + model.b
        support = np.flatnonzero(model.coef)
        return self.kernel.expand(self.X, self.X[support], model.coef[support]) + model.b

    def squared_norm(self, model: Model, scores: Floats) -> float:
        """``‖w‖²`` in the kernel's feature space."""
        if model.w is not None:
            return float(model.w @ model.w)
        assert model.coef is not None
        return float(model.coef @ (scores - model.b))

    def score_error(self, model: Model) -> Floats:
        """For each row, how far anyone's floating-point decision value may be from the exact."""
        if model.is_constant:
            return np.zeros(self.n)
        if model.w is None:
            assert model.coef is not None
            return self.expansion_error(model.coef) + EPSILON * abs(model.b)
        sizes = absolute_product(self.X, np.abs(model.w))
        return (terms_in_a_row(self.X) + 3) / 2 * EPSILON * (sizes + abs(model.b)) * (sizes > 0)

    def objective(self, model: Model, scores: Floats | None = None) -> float:
        """The model's objective as computed, which is infinite if it breaks a constraint."""
        scores = self.scores(model) if scores is None else scores
        losses = self.loss.values(self.y, scores, self.trusted)
        return self._total(self._penalty(model, scores), losses)

    def value(self, model: Model, scores: Floats) -> Valuation:
        """The objective, with its range when each decision value is off by its rounding."""
        penalty, losses = (
            self._penalty(model, scores),
            self.loss.values(self.y, scores, self.trusted),
        )
        computed = self._total(penalty, losses)
        if model.is_constant or math.isinf(penalty):
            return Valuation(computed, computed, computed)
        error = self.score_error(model)
        slip = 0.0 if model.w is not None else float(np.abs(model.coef) @ error) / 2  # type: ignore[arg-type]
        # No loss has a peak, so over an interval of scores it is greatest at one of the ends.
        ends = [self.loss.values(self.y, scores + way * error, self.trusted) for way in (-1, 1)]
        least = self._total(penalty - slip, np.minimum(losses, np.minimum(*ends)))
        return Valuation(least, computed, self._total(penalty + slip, np.maximum(*ends)))

    def _penalty(self, model: Model, scores: Floats) -> float:
        if not np.isfinite(scores).all() or (self.bias == "none" and model.b != 0):
            return math.inf
        b = model.b if self.bias == "penalized" else 0.0
        if self.norm == "l1":
            assert model.w is not None
            return float(np.abs(model.w).sum()) + abs(b)
        return (self.squared_norm(model, scores) + b * b) / 2

    def _total(self, penalty: float, losses: Floats) -> float:
        if math.isinf(penalty):
            return math.inf
        losses = np.where(self.weights > 0, losses, 0.0)
        if self.loss.budget is None:
            return penalty + self.C * float(self.weights @ losses)
        spent = self.weights @ np.maximum(losses - _BUDGET_SLIP, 0)
        return penalty if spent <= self.loss.budget * (1 + _BUDGET_SLIP) else math.inf

    def meet_margins(self, model: Model, within: float = 1e-6) -> Model:
        """Inflate a classifier just enough that rounding breaks no margin near 1."""
        margins, error = self.y * self.scores(model), self.score_error(model)
        near = (np.abs(margins - 1) < within + error) & (self.weights > 0)
        # Three errors: of these scores, of the scaled coefficients, and of their scores.
        least = float(np.min(margins - 3 * error, where=near, initial=1.0))
        return model.scaled(1 / least) if 0 < least < 1 else model

    def outliers(self, scores: Floats) -> Ints:
        """The rows of positive weight that pay the full ramp or step loss."""
        if not self.loss.capped:
            return np.empty(0, dtype=np.int64)
        full = self.loss.values(self.y, scores) >= self.loss.height * MET
        return np.flatnonzero(full & (self.weights > 0) & ~self.trusted)

    def constant_model(self, b: float) -> Model:
        if self.kernel.linear:
            return Model(np.zeros(self.d), b)
        return Model(None, b, np.zeros(self.n))

    # What a record says of the problem

    def options(self) -> dict[str, Any]:
        """The keywords that state this problem again, weights aside."""
        loss = asdict(self.loss)
        return {
            "loss": loss.pop("name"),
            "C": self.C,
            **loss,
            "norm": self.norm,
            "bias": self.bias,
            "kernel": self.kernel.name,
            "gamma": self.kernel.gamma,
            "degree": self.kernel.degree,
            "coef0": self.kernel.coef0,
            "repair_kernel": self.repair_kernel,
        }

    def data_hash(self) -> str:
        """SHA-256 of the features, the coded labels, the weights and the trusted rows."""
        parts = [np.array(self.X.shape), self.y, self.weights, np.flatnonzero(self.trusted)]
        parts += [self.X.indptr, self.X.indices, self.X.data] if is_sparse(self.X) else [self.X]
        digest = hashlib.sha256()
        for part in parts:
            digest.update(np.ascontiguousarray(part, dtype="<f8").data)
        return digest.hexdigest()


def _symmetric(n: int, entries: Callable[[slice, slice], Floats]) -> Floats:
    """A symmetric matrix from strips of its lower triangle, between which a solve may stop."""
    matrix = np.empty((n, n))
    for first in range(0, n, _STRIP_ROWS):
        if n > _QUICK_GRAM_ROWS:
            check_stop()
        rows, upto = slice(first, first + _STRIP_ROWS), slice(first + _STRIP_ROWS)
        strip = entries(rows, upto)
        strip[:, rows] = (strip[:, rows] + strip[:, rows].T) / 2
        matrix[rows, upto], matrix[upto, rows] = strip, strip.T
    return matrix
