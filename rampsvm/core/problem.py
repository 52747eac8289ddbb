"""What is asked: the data, the objective, and the restrictions on the model."""

import copy
import hashlib
from collections.abc import Mapping
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from rampsvm.core import inputs, limits
from rampsvm.core import options as defaults
from rampsvm.core.errors import InputError, check_limit
from rampsvm.core.kernels import Kernel, KernelFunction
from rampsvm.core.loss import check_shape
from rampsvm.core.model import Model
from rampsvm.core.objective import Objective
from rampsvm.core.outline import Outline, row_set
from rampsvm.core.restrictions import RESTRICTIONS, Restrictions
from rampsvm.core.terms import Terms
from rampsvm.core.variant import variants
from rampsvm.numerics.arrays import Floats, Ints, Matrix, is_sparse, take_columns

if TYPE_CHECKING:
    from rampsvm.core.result import Result


class Problem(Objective):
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
        Rows that can never be outliers. Under a capped loss they pay the hinge loss, with no cap.
    constraints : scipy.optimize.LinearConstraint, or a list of them, optional
        On ``(w, b)``: A has d + 1 columns, the last for b.
    sign : dict, optional
        ``"+"`` or ``"-"`` for some weights, by a DataFrame's column name or by number from 0.
    max_outliers : int or dict, optional
        At most so many outliers: in all, or with ``{label: K}`` of each class that is named. Every
        other row needs a margin of ``1 − cap``, or under the step loss of 1.
    max_features : int, optional
        At most so many entries of w are not 0.
    keep, give_up : mask, row numbers or pandas Index, optional
        Rows that must have that margin, and rows that pay the cap wherever they lie.
    **other_variants
        The keywords of any variants that a contributor has added.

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
        max_outliers: int | Mapping[Any, int] | None = None,
        max_features: int | None = None,
        keep: ArrayLike | None = None,
        give_up: ArrayLike | None = None,
        **other_variants: Any,
    ) -> None:
        defaults.check_options(C=C, norm=norm, bias=bias)
        check_limit(C, limits.MAGNITUDE, "C")
        self.C = float(C)
        self.norm = norm
        self.bias = bias
        self.loss = defaults.LOSSES[loss](cap, power, budget, epsilon, sigma)
        check_shape(self.loss)

        samples = inputs.check_samples(
            X, y, sample_weight, trusted, class_weight, self.loss.regression, kernel, gamma
        )
        self._take_samples(samples)
        self.kernel = Kernel(kernel, samples.gamma, degree, coef0)
        self.repair_kernel = repair_kernel
        self._check_kernel()

        asked = {
            "constraints": constraints,
            "sign": sign,
            "max_outliers": max_outliers,
            "max_features": max_features,
            "keep": keep,
            "give_up": give_up,
            **other_variants,
        }
        self.restrictions = self._read_variants(asked, Outline(self.n, self.d, self.classes, X))
        self.check_rows_given_up()

    def _take_samples(self, samples: inputs.Samples) -> None:
        self.X = samples.X
        self.n, self.d = samples.X.shape
        self.weights = samples.weights
        self.trusted = samples.trusted & self.loss.capped  # under a convex loss all rows are alike
        self.costs = self._costs()
        if samples.classes is None:
            self.classes = None
            self.y = samples.y
            return
        self.classes = samples.classes.tolist()
        self.y = 2.0 * samples.y - 1.0
        if len(samples.classes) > 2:
            raise InputError(
                f"the labels have {len(samples.classes)} classes, such as {self.classes[:4]}, and "
                "solve takes two. Use `rampsvm fit` or RampSVC for more, or a regression loss"
            )

    def _costs(self) -> Floats:
        """Each row's C_i. Solvers assume a slope of 1, so any other is made a part of the cost."""
        return self.C * self.loss.scale * self.weights

    def _check_kernel(self) -> None:
        if self.norm == "l1" and not self.kernel.linear:
            raise InputError("the l1 norm needs the linear kernel: a kernel model has no w")
        self.kernel.check_range(self.X)
        if self.kernel.name == "precomputed":
            self.X = limits.densify(self.X)
            if not np.allclose(self.X, self.X.T, rtol=1e-6, atol=1e-9 * np.abs(self.X).max()):
                raise InputError("a precomputed kernel must be symmetric")

    def _read_variants(self, asked: Mapping[str, Any], data: Outline) -> Restrictions:
        """What these keywords require of a model, all together."""
        together = Restrictions()
        for keyword, value in asked.items():
            if keyword not in variants():
                raise TypeError(f"Problem got an unexpected keyword argument {keyword!r}")
            if value is None:
                continue
            variant = variants()[keyword]
            restrictions = variant.restrictions(variant.option.read(keyword, value), data)
            if restrictions.needs_a_capped_loss and not self.loss.capped:
                capped = ", ".join(defaults.LOSSES.that(capped=True))
                raise InputError(
                    f"{keyword} needs one of the losses {capped}; got {self.loss.name}"
                )
            if restrictions.needs_w and not self.kernel.linear:
                raise InputError(f"{keyword} needs the linear kernel: a kernel model has no w")
            together = together.together_with(restrictions)
        return together

    def check_rows_given_up(self) -> None:
        if self.restrictions.give_up is None:
            return
        for name, rows in (("kept", self.kept), ("trusted", self.trusted)):
            if (both := rows & self.given_up).any():
                raise InputError(f"row {both.argmax()} is both {name} and given up")
        if not self.weights[~self.given_up].any():
            raise InputError("every row is given up, so nothing is left to fit")

    def __setstate__(self, state: dict[str, Any]) -> None:
        """Also loads the pickles of earlier releases, where each restriction was an attribute."""
        vars(self).update(state)
        if "restrictions" not in state:
            self.restrictions = Restrictions(
                **{kind: vars(self).pop(kind, None) for kind in RESTRICTIONS}
            )

    def __repr__(self) -> str:
        return (
            f"Problem({self.n} × {self.d}, loss={self.loss.name!r}, C={self.C:g}, "
            f"kernel={self.kernel.name!r}, bias={self.bias!r})"
        )

    @property
    def variants(self) -> list[str]:
        """The names of what it has beyond a loss and ``½‖w‖²``."""
        if self.norm == "l1":
            return ["the l1 norm", *self.restrictions.kinds]
        return self.restrictions.kinds

    def terms(self) -> Terms:
        return self.loss.terms(self.y, self.costs)

    def predict(self, result: "Result", X: Any) -> NDArray[Any]:
        """The labels, or in a regression the values, that a result of this problem gives new rows.

        With a precomputed kernel, X has the kernel's values against the problem's own rows.
        """
        if result.b is None or result.data_hash != self.data_hash():
            raise InputError("the result has no model of this problem's data")
        X = inputs.as_matrix(X)
        if X.shape[1] != self.d:
            raise InputError(f"X has {X.shape[1]} columns, and the problem has {self.d}")
        if result.w is not None:
            scores = X @ result.w
        elif self.kernel.name == "precomputed":
            scores = X[:, result.support] @ result.dual_coef
        else:
            scores = self.kernel.expand(X, self.X[result.support], result.dual_coef)
        scores = scores + result.b
        return scores if self.classes is None else np.array(self.classes)[1 * (scores > 0)]

    # Related problems. Each shares with this one all that it does not change.

    def with_C(self, C: float) -> "Problem":
        changed = copy.copy(self)
        changed.C = C
        changed.costs = changed._costs()
        return changed

    def with_labels(self, y: Floats, classes: list[Any]) -> "Problem":
        changed = copy.copy(self)
        changed.y, changed.classes = y, classes
        return changed

    def with_l2_norm(self) -> "Problem":
        changed = copy.copy(self)
        changed.norm = "l2"
        return changed

    def with_restrictions(self, **kinds: Any) -> "Problem":
        """With these kinds of restriction replaced. None removes one."""
        changed = copy.copy(self)
        changed.restrictions = replace(self.restrictions, **kinds)
        return changed

    def plain(self) -> "Problem":
        """Without any variant."""
        changed = self.with_l2_norm()
        changed.restrictions = Restrictions()
        return changed

    def dense(self) -> "Problem":
        changed = copy.copy(self)
        changed.X = limits.densify(self.X)
        return changed

    def with_rows(self, rows: Ints, C: float) -> "Problem":
        """The problem of some rows alone, at another C. The Gram matrix must be definite."""
        part = copy.copy(self)
        part.forget_gram()
        part.repair_kernel = False
        part.n = len(rows)
        part.y = self.y[rows]
        part.weights = self.weights[rows]
        part.trusted = self.trusted[rows]
        part.restrictions = replace(
            self.restrictions,
            keep=row_set(self.kept[rows]),
            give_up=row_set(self.given_up[rows]),
        )
        if self.kernel.name == "precomputed" or self.repaired:
            part.kernel = Kernel("precomputed")
            part.X = self.gram[np.ix_(rows, rows)]
            part.d = len(rows)
        else:
            part.X = self.X[rows]
        return part.with_C(C)

    def with_columns(self, columns: Ints) -> "Problem":
        """The problem in which the other columns' weights are 0. The columns must be ascending.

        `Model.on_columns` and `Model.widened` carry models to it and back.
        """
        constraints = self.constraints and self.constraints.on_columns(columns)
        part = self.with_restrictions(constraints=constraints)
        vars(part).pop("units", None)  # a cached property, with one entry a column
        if not len(columns):  # one column of zeros stands in for none
            part.X = np.zeros((self.n, 1))
        elif is_sparse(self.X):
            part.X = take_columns(self.X, columns)
        else:
            part.X = self.X[:, columns]
        part.d = part.X.shape[1]
        return part

    # Models that ignore the features

    def constant_models(self) -> list[Model]:
        """Candidate models with w = 0. If the optimum is 0, one of them attains it."""
        intercepts = [0.0, -1.0, 1.0]
        if self.loss.regression:
            intercepts = [0.0, float(np.median(self.y))]
            y = self.y[self.weights > 0]
            low, high = y.max() - self.loss.epsilon, y.min() + self.loss.epsilon
            if low <= high:  # any b between them puts every target within ε
                intercepts += [(low + high) / 2, low, high]
        if self.constraints:
            intercepts += list(np.clip(intercepts, *self.constraints.range_of_constants()))
        return [self.constant_model(float(b)) for b in dict.fromkeys(intercepts)]

    def constant_model(self, b: float) -> Model:
        if self.kernel.linear:
            return Model(np.zeros(self.d), b)
        return Model(None, b, np.zeros(self.n))

    # What a record says of the problem

    def options(self) -> dict[str, Any]:
        """The keywords that state this problem again, weights aside."""
        return {
            "loss": self.loss.name,
            "C": self.C,
            **vars(self.loss),
            "norm": self.norm,
            "bias": self.bias,
            "kernel": self.kernel.name,
            "gamma": self.kernel.gamma,
            "degree": self.kernel.degree,
            "coef0": self.kernel.coef0,
            "repair_kernel": self.repair_kernel,
            **self.restrictions.to_record(self.classes),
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
