"""What is asked: the data and the objective. Every reported objective is computed here."""

import copy
import hashlib
import math
from collections.abc import Mapping
from dataclasses import asdict
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from rampsvm.core import inputs, limits
from rampsvm.core import options as defaults
from rampsvm.core.constraints import Constraints
from rampsvm.core.errors import InputError, check_choice, check_count, check_number
from rampsvm.core.gram import Gram
from rampsvm.core.kernels import Kernel, KernelFunction
from rampsvm.core.loss import MET, CappedLoss, Loss, check_shape
from rampsvm.core.model import Model, Valuation
from rampsvm.core.options import BIASES, NORMS
from rampsvm.core.terms import Terms
from rampsvm.numerics.arrays import (
    EPSILON,
    Floats,
    Ints,
    Matrix,
    absolute_product,
    is_sparse,
    take_columns,
    terms_in_a_row,
)

SLIP = 1e-9
"""Of `Problem.unit`, by which a row may lie beyond the kink and not count as an outlier."""
_BUDGET_SLIP = 1e-8  # of each slack, and of the budget, is forgiven as solvers' tolerance


class Problem(Gram):
    """Minimise ``½‖w‖² + Σ C_i loss_i``, where ``C_i = C × sample weight × class weight``.

    Parameters
    ----------
    X : array or sparse matrix of shape (n, d)
        The features, or the n × n Gram matrix if the kernel is ``"precomputed"``. Never changed.
    y : array of shape (n,)
        Two labels, of which the one that sorts last is +1; or the targets of a regression.
    loss : str, default "ramp"
        ``ramp``, ``step``, ``hinge``, ``squared-hinge``, ``hard-margin``, or for regression
        ``ramp-regression``, ``epsilon-insensitive``, ``laplacian``, ``gaussian`` or ``huber``.
    C : float, default 1
        The weight of the loss.
    cap : float, default 2
        The height of the ramp loss, or of ``ramp-regression``.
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
        Rows that are never given up: under a capped loss they pay their whole shortfall.
    constraints : scipy.optimize.LinearConstraint, or a list of them, optional
        On ``(w, b)``: A has d + 1 columns, the last for b.
    sign : dict, optional
        ``"+"`` or ``"-"`` for some weights, by a DataFrame's column name or by number from 0.
    max_outliers : int, optional
        At most so many rows may be given up. The others stay at or above the kink.
    max_features : int, optional
        At most so many entries of w are not 0.

    Raises
    ------
    InputError
        If the data or an option is invalid.
    """

    constraints: Constraints | None = None  # these three also for a pickle from before them
    max_outliers: int | None = None
    max_features: int | None = None

    def __init__(
        self,
        X: Any,
        y: ArrayLike,
        *,
        loss: str = defaults.LOSS,
        C: float = defaults.C,
        cap: float = defaults.CAP,
        power: float = defaults.POWER,
        budget: float | None = None,
        epsilon: float = defaults.EPSILON,
        sigma: float = defaults.SIGMA,
        norm: str = defaults.NORM,
        bias: str = defaults.BIAS,
        kernel: str | KernelFunction = defaults.KERNEL,
        gamma: float | str = defaults.GAMMA,
        degree: int = defaults.DEGREE,
        coef0: float = defaults.COEF0,
        repair_kernel: bool = False,
        sample_weight: ArrayLike | None = None,
        class_weight: str | Mapping[Any, float] | None = None,
        trusted: ArrayLike | None = None,
        constraints: Any = None,
        sign: Mapping[Any, str] | None = None,
        max_outliers: int | None = None,
        max_features: int | None = None,
    ) -> None:
        check_number("C", C, above=0)
        limits.check_limit(C, limits.MAGNITUDE, "C")
        check_choice("norm", norm, NORMS)
        check_choice("bias", bias, BIASES)
        self.loss: Loss = defaults.LOSSES[loss](cap, power, budget, epsilon, sigma)
        check_shape(self.loss)
        self.C, self.norm, self.bias, self.repair_kernel = float(C), norm, bias, repair_kernel
        given = inputs.check_samples(
            X, y, sample_weight, trusted, class_weight, self.loss.regression, kernel, gamma
        )
        self.X, self.y, self.weights = given.X, given.y, given.weights
        (self.n, self.d), self.costs = self.X.shape, self.C * self.weights
        self.trusted = given.trusted & self.loss.capped
        self.kernel = Kernel(kernel, given.gamma, degree, coef0)
        self.constraints = Constraints.of(constraints, sign, self.d, getattr(X, "columns", None))
        self.max_outliers = self._count("max_outliers", max_outliers)
        self.max_features = self._count("max_features", max_features)
        self._check_kernel()
        self.classes = None if given.classes is None else given.classes.tolist()
        if self.classes is not None:
            self.y = 2.0 * given.y - 1.0
            if len(self.classes) > 2:
                raise InputError(
                    f"the labels have {len(self.classes)} classes, such as {self.classes[:4]}, and "
                    "solve takes two. Use `rampsvm fit` or RampSVC for more, or a regression loss"
                )

    def _count(self, name: str, limit: int | None) -> int | None:
        if limit is None:
            return None
        check_count(name, limit, 0)
        if not self.loss.capped:
            capped = ", ".join(defaults.LOSSES.that(capped=True))
            raise InputError(f"{name} needs one of the losses {capped}; got {self.loss.name}")
        return int(min(limit, 2**53))

    def _check_kernel(self) -> None:
        if not self.kernel.linear and (on_w := [v for v in self.variants if v != "max_outliers"]):
            raise InputError(f"{on_w[0]} needs the linear kernel: a kernel model has no w")
        self.kernel.check_range(self.X)
        if self.kernel.name == "precomputed":
            self.X = limits.densify(self.X)
            if not np.allclose(self.X, self.X.T, rtol=1e-6, atol=1e-9 * np.abs(self.X).max()):
                raise InputError("a precomputed kernel must be symmetric")

    def __repr__(self) -> str:
        return (
            f"Problem({self.n} × {self.d}, loss={self.loss.name!r}, C={self.C:g}, "
            f"kernel={self.kernel.name!r}, bias={self.bias!r})"
        )

    @property
    def capped_loss(self) -> CappedLoss:
        assert isinstance(self.loss, CappedLoss)
        return self.loss

    @property
    def variants(self) -> list[str]:
        """In words, what it has beyond a loss and ``½‖w‖²``."""
        has = {
            "the l1 norm": self.norm == "l1",
            "a constraint": self.constraints is not None,
            "max_outliers": self.max_outliers is not None,
            "max_features": self.max_features is not None,
        }
        return [name for name in has if has[name]]

    @cached_property
    def unit(self) -> float:
        """The size of a decision value that tolerances are relative to."""
        if not self.loss.regression:
            return 1.0
        spread = float(np.abs(self.y - np.median(self.y)).mean()) or 1.0
        return min(spread, self.loss.cap) if self.loss.capped else spread

    @cached_property
    def units(self) -> Floats:
        """The same for each entry of ``(w, b)``."""
        sizes = abs(self.X).max(axis=0)
        sizes = sizes.toarray().ravel() if is_sparse(sizes) else sizes
        return self.unit / np.append(np.maximum(sizes, 1.0), 1.0)

    def terms(self) -> Terms:
        return self.loss.terms(self.y, self.costs)

    def with_C(self, C: float) -> "Problem":
        """The same problem at another C. It shares the data, and what is known of the kernel."""
        twin = copy.copy(self)
        twin.C, twin.costs = C, C * self.weights
        return twin

    def but(self, **variants: Any) -> "Problem":
        """The same data and loss, with another norm, other constraints or other limits."""
        twin = copy.copy(self)
        vars(twin).update(variants)
        return twin

    def with_l2_norm(self, C: float) -> "Problem":
        return self.with_C(C).but(norm="l2")

    def plain(self) -> "Problem":
        return self.but(norm="l2", constraints=None, max_outliers=None, max_features=None)

    def with_rows(self, rows: Ints, C: float) -> "Problem":
        """The problem of some rows alone, at another C. The Gram matrix must be definite."""
        twin = object.__new__(Problem)
        cached = {name for name, each in vars(Gram).items() if isinstance(each, cached_property)}
        vars(twin).update({k: v for k, v in vars(self).items() if k not in cached})
        twin.n, twin.C, twin.costs = len(rows), C, C * self.weights[rows]
        twin.y, twin.weights, twin.trusted = self.y[rows], self.weights[rows], self.trusted[rows]
        if self.kernel.name == "precomputed" or self.repaired:
            twin.kernel, twin.X, twin.d = (
                Kernel("precomputed"),
                self.gram[np.ix_(rows, rows)],
                twin.n,
            )
        else:
            twin.X = self.X[rows]
        twin.repair_kernel = False
        return twin

    def with_columns(self, columns: Ints) -> "Problem":
        """The problem in which the other columns' weights are 0. These must be ascending."""
        twin = self.but(constraints=self.constraints and self.constraints.on_columns(columns))
        vars(twin).pop("units", None)
        twin.X = take_columns(self.X, columns) if is_sparse(self.X) else self.X[:, columns]
        twin.d = len(columns)
        return twin

    # The objective

    def scores(self, model: Model) -> Floats:
        """The decision value of each row."""
        if model.w is not None:
            return self.X @ model.w + model.b
        assert model.coef is not None
        if not model.coef.any():
            return np.full(self.n, model.b)
        return (
            self.gram @ model.coef if self.holds_gram else self.gram_times(model.coef)
        ) + model.b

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
        penalty = self._penalty(model, scores)
        losses = self.loss.values(self.y, scores, self.trusted)
        computed = self._total(penalty, losses)
        if model.is_constant or math.isinf(penalty):
            return Valuation(computed, computed, computed)
        error = self.score_error(model)
        slip = 0.0 if model.w is not None else float(np.abs(model.coef) @ error) / 2  # type: ignore[arg-type]
        # No loss has a peak, so over an interval of scores it is greatest at one of the ends.
        ends = [self.loss.values(self.y, scores + way * error, self.trusted) for way in (-1, 1)]
        least = self._total(penalty - slip, np.minimum(losses, np.minimum(*ends)))
        most = self._total(penalty + slip, np.maximum(*ends))
        return Valuation(least, computed, math.inf if self._overspends(scores, error) else most)

    def _overspends(self, scores: Floats, error: Floats | float = 0.0) -> bool:
        limit = self.max_outliers
        return limit is not None and len(self._beyond_the_kink(scores, error)) > limit

    def _beyond_the_kink(self, scores: Floats, error: Floats | float = 0.0) -> Ints:
        loss = self.capped_loss
        excess = loss.shortfall(self.y, scores) + error - loss.height / loss.slope
        return np.flatnonzero((excess > SLIP * self.unit) & (self.weights > 0) & ~self.trusted)

    def _allows(self, model: Model, scores: Floats) -> bool:
        if not np.isfinite(scores).all() or (self.bias == "none" and model.b != 0):
            return False
        if (w := model.w) is not None:
            if self.constraints and not self.constraints.hold(np.append(w, model.b)):
                return False
            if self.max_features is not None and np.count_nonzero(w) > self.max_features:
                return False
        return not self._overspends(scores)

    def _penalty(self, model: Model, scores: Floats) -> float:
        if not self._allows(model, scores):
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

    def mended(self, model: Model) -> Model:
        """On the constraints, if it misses them only by a solver's tolerance."""
        if self.constraints is None or model.w is None:
            return model
        theta = np.append(model.w, model.b)
        if self.constraints.hold(theta):
            return model
        is_free = theta != 0 if self.max_features is not None else np.ones(len(theta), dtype=bool)
        is_free[-1] = self.bias != "none"
        theta = self.constraints.mend(theta, self.units, is_free)
        return Model(theta[:-1], float(theta[-1]), model.coef)

    def meet_margins(
        self, model: Model, within: float = 1e-6, scores: Floats | None = None
    ) -> Model:
        """Inflate a classifier just enough that rounding breaks no margin near 1.

        Pass its `scores` if they are known: with a kernel they are dear.
        """
        margins = self.y * (self.scores(model) if scores is None else scores)
        error = self.score_error(model)
        near = (np.abs(margins - 1) < within + error) & (self.weights > 0)
        # Three errors: of these scores, of the scaled coefficients, and of their scores.
        least = float(np.min(margins - 3 * error, where=near, initial=1.0))
        return self.mended(model.scaled(1 / least)) if 0 < least < 1 else model

    def outliers(self, scores: Floats) -> Ints:
        """The rows of positive weight that pay the cap. Under a limit, not those on the kink."""
        if not self.loss.capped:
            return np.empty(0, dtype=np.int64)
        if self.max_outliers is not None:
            return self._beyond_the_kink(scores)
        full = self.loss.values(self.y, scores) >= self.capped_loss.height * MET
        return np.flatnonzero(full & (self.weights > 0) & ~self.trusted)

    def constant_models(self) -> list[Model]:
        """The likeliest to be best. If any model costs nothing, one of these does."""
        levels = [0.0, -1.0, 1.0]
        if self.loss.regression:
            y = self.y[self.weights > 0]
            low, high = y.max() - self.loss.epsilon, y.min() + self.loss.epsilon
            levels = [
                0.0,
                np.median(self.y),
                *([(low + high) / 2, low, high] if low <= high else []),
            ]
        if self.constraints:
            levels += list(np.clip(levels, *self.constraints.range_of_constants()))
        return [self.constant_model(float(b)) for b in dict.fromkeys(levels)]

    def constant_model(self, b: float) -> Model:
        if self.kernel.linear:
            return Model(np.zeros(self.d), b)
        return Model(None, b, np.zeros(self.n))

    # What a record says of the problem

    def options(self) -> dict[str, Any]:
        """The keywords that state this problem again, weights aside."""
        variants = {
            "constraints": self.constraints and self.constraints.to_record(),
            "max_outliers": self.max_outliers,
            "max_features": self.max_features,
        }
        return {
            "loss": self.loss.name,
            "C": self.C,
            **asdict(self.loss),
            "norm": self.norm,
            "bias": self.bias,
            "kernel": self.kernel.name,
            "gamma": self.kernel.gamma,
            "degree": self.kernel.degree,
            "coef0": self.kernel.coef0,
            "repair_kernel": self.repair_kernel,
            **{name: value for name, value in variants.items() if value is not None},
        }

    def data_hash(self) -> str:
        """SHA-256 of the features, the coded labels, the weights and the trusted rows."""
        return hash_of_data(self.X, self.y, self.weights, np.flatnonzero(self.trusted))


def hash_of_data(X: Matrix, y: ArrayLike, weights: ArrayLike, trusted: ArrayLike) -> str:
    parts = [X.shape, y, weights, trusted]
    parts += [X.indptr, X.indices, X.data] if is_sparse(X) else [X]
    digest = hashlib.sha256()
    for part in parts:
        digest.update(np.ascontiguousarray(part, dtype="<f8").data)
    return digest.hexdigest()
