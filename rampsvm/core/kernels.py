"""Kernels: their values, and what their Gram matrices allow."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from rampsvm.core import options as defaults
from rampsvm.core.errors import InputError, check_choice, check_number
from rampsvm.core.limits import MAGNITUDE, densify
from rampsvm.core.options import check_options
from rampsvm.numerics.arrays import (
    EPSILON,
    Floats,
    Matrix,
    is_sparse,
    squared_norms,
    terms_in_a_row,
)

KernelFunction = Callable[[Matrix, Matrix], Matrix]
Filler = Callable[[Matrix, Floats], None]
_BLOCK_CELLS = 1 << 16  # half a megabyte, which stays in the processor's cache
_CENTRE_ROWS = 64  # any centre is valid, and a rough median is near most rows
_FAR = 4.0  # of γ‖x − centre‖², which the default gamma makes about 1
_FAR_IN_A_MATRIX = 0.1  # a whole matrix is computed once, so it can afford to mend most entries


@dataclass(frozen=True)
class Kernel:
    """A kernel with its parameters resolved, named as in scikit-learn."""

    kind: str | KernelFunction = "linear"
    gamma: float = 1.0
    degree: int = defaults.DEGREE
    coef0: float = defaults.COEF0

    def __post_init__(self) -> None:
        if not callable(self.kind):
            check_options(kernel=self.kind)
        check_number("gamma", self.gamma, above=0)
        check_options(degree=self.degree, coef0=self.coef0)

    @property
    def name(self) -> str:
        return "callable" if callable(self.kind) else self.kind

    @property
    def linear(self) -> bool:
        return self.name == "linear"

    @property
    def radial(self) -> bool:
        """Whether it is ``exp(−γ distance)``: the squared Euclidean one, or the Manhattan one."""
        return self.name in ("rbf", "laplacian")

    @property
    def surely_definite(self) -> bool:
        """Whether every Gram matrix of this kernel is positive semidefinite."""
        return self.linear or self.radial or (self.name == "poly" and self.coef0 >= 0)

    def against(self, B: Matrix, far: float = _FAR) -> Filler:
        """A function that writes ``K(A, B)`` for any rows A. Not for a precomputed kernel."""
        if self.name == "rbf":
            return _rbf_against(B, self.gamma, far)
        if self.name == "laplacian":
            return _laplacian_against(B, self.gamma)
        transposed = B.T.tocsr() if is_sparse(B) else B.T

        def fill(A: Matrix, out: Floats) -> None:
            if callable(self.kind):
                out[:] = _call(self.kind, A, B)
            else:
                out[:] = self._of_products(densify(A @ transposed))

        return fill

    def _of_products(self, products: Floats) -> Floats:
        if self.linear:
            return products
        base = self.gamma * products + self.coef0
        if self.name == "sigmoid":
            return np.tanh(base)
        power = base.copy()
        for _ in range(self.degree - 1):  # many times faster than the power function
            power *= base
        return power

    def matrix(self, A: Matrix, B: Matrix, rough: bool = False) -> Floats:
        """`rough` is quicker, and gives up the last digit or two."""
        values = np.empty((A.shape[0], B.shape[0]))
        self.against(B, _FAR if rough else _FAR_IN_A_MATRIX)(A, values)
        return values

    def diagonal(self, X: Matrix) -> Floats:
        if callable(self.kind):
            blocks = (X[first : first + 256] for first in range(0, X.shape[0], 256))
            return np.concatenate([self.matrix(block, block).diagonal() for block in blocks])
        return np.ones(X.shape[0]) if self.radial else self._of_products(squared_norms(X))

    def rounding(self, X: Matrix, by_matrix: bool = False) -> Floats:
        """A vector e such that entry (i, j) of the computed ``K(X, X)`` is within ``e_i e_j``.

        `matrix` is the more accurate way. A callable or precomputed kernel is exact: its values
        as given state the problem.
        """
        terms = terms_in_a_row(X)
        if self.name == "rbf":
            far = _FAR_IN_A_MATRIX if by_matrix else _FAR
            error = _exponent_rounding(terms) * (3 * far + 1) + 8 * EPSILON
            return np.full(X.shape[0], np.sqrt(error))
        if self.name == "laplacian":  # the exponent x has only a relative error, and x exp(−x) < ½
            return np.full(X.shape[0], np.sqrt((terms + 8) * EPSILON))
        if self.name in ("callable", "precomputed"):
            return np.zeros(X.shape[0])
        # The terms of γ a·b + coef0 sum to at most the geometric mean of these sizes.
        sizes = self.gamma * squared_norms(X) + abs(self.coef0)
        degree = self.degree if self.name == "poly" else 1
        return np.sqrt(degree * (terms + 4) / 2 * EPSILON * sizes**degree)

    def expand(self, A: Matrix, B: Matrix, coefficients: Floats) -> Floats:
        """``K(A, B) @ coefficients``."""
        return self.expansion(B, coefficients)(A)

    def expansion(self, B: Matrix, coefficients: Floats) -> Callable[[Matrix], Floats]:
        """`expand` as a function of A. It works in blocks that stay in the processor's cache."""
        if not B.shape[0]:
            return lambda A: np.zeros((A.shape[0], *coefficients.shape[1:]))
        fill = self.against(B)
        width = max(B.shape[1], coefficients[0].size)  # of the two products
        block = max(32, _BLOCK_CELLS // B.shape[0], min(width, 256))

        def expand(A: Matrix) -> Floats:
            scores = np.zeros((A.shape[0], *coefficients.shape[1:]))
            scratch = np.empty((min(block, A.shape[0]), B.shape[0]))
            for first in range(0, A.shape[0], block):
                rows = A[first : first + block]
                fill(rows, values := scratch[: rows.shape[0]])
                scores[first : first + block] = values @ coefficients
            return scores

        return expand

    def check_range(self, X: Matrix) -> None:
        """Refuse a polynomial whose values would overflow."""
        if self.name != "poly":
            return
        base = self.gamma * squared_norms(X).max() + abs(self.coef0)
        if base > MAGNITUDE ** (2 / self.degree):
            raise InputError(
                f"the poly kernel overflows: its values reach {base:.3g}^{self.degree}. "
                "Scale the features, or lower gamma or the degree"
            )


def _call(function: KernelFunction, A: Matrix, B: Matrix) -> Floats:
    values = np.asarray(densify(function(A, B)), dtype=float)
    if values.shape != (A.shape[0], B.shape[0]) or not np.isfinite(values).all():
        raise InputError(
            "the kernel function must return finite numbers, in a matrix of shape "
            f"{(A.shape[0], B.shape[0])}; got shape {values.shape}"
        )
    return values


def _laplacian_against(B: Matrix, gamma: float) -> Filler:
    from rampsvm.numerics.exponential import exponentiate
    from rampsvm.numerics.manhattan import fill_manhattan

    is_used = None if is_sparse(B) else B.any(axis=0)  # another column adds the same for all of B
    columns = None if is_sparse(B) else np.ascontiguousarray(B.T[is_used])

    def fill(A: Matrix, out: Floats) -> None:
        if columns is None or is_used is None:
            from sklearn.metrics.pairwise import manhattan_distances

            np.multiply(manhattan_distances(A, B), -gamma, out=out)
        else:
            A = densify(A)
            fill_manhattan(out, np.ascontiguousarray(A[:, is_used]), columns, -float(gamma))
            if (rest := np.abs(A[:, ~is_used]).sum(axis=1)).any():
                out -= gamma * rest[:, None]
        exponentiate(out.reshape(-1))

    return fill


def _rbf_against(B: Matrix, gamma: float, far: float) -> Filler:
    """The exponent is ``2γ a·b − γ‖a‖² − γ‖b‖²``, which is one matrix product.

    Its terms cancel far from the origin. So dense rows are centred, and the entries that are still
    in doubt are computed again from the rows' differences.
    """
    from rampsvm.numerics.exponential import exponentiate

    if is_sparse(B):
        transposed, offsets = (2 * gamma * B).T.tocsr(), gamma * squared_norms(B)
    else:
        centre = np.median(B[:: 1 + len(B) // _CENTRE_ROWS], axis=0)
        centred = B - centre
        right = np.vstack([2 * gamma * centred.T, -gamma * squared_norms(centred), np.ones(len(B))])

    def fill(A: Matrix, out: Floats) -> None:
        if is_sparse(B):
            A = A if is_sparse(A) else type(B)(A)
            spread = gamma * squared_norms(A)
            np.subtract(densify(A @ transposed), offsets, out=out)
            out -= spread[:, None]
        else:
            A = densify(A)
            spread = gamma * squared_norms(centred := A - centre)
            np.matmul(np.column_stack([centred, np.ones(len(A)), -spread]), right, out=out)
        if spread.max(initial=0) > far:
            _mend_exponents(out, A, B, gamma, spread, far)
        exponentiate(out.reshape(-1))

    return fill


def _mend_exponents(
    exponents: Floats, A: Matrix, B: Matrix, gamma: float, spread: Floats, F: float
) -> None:
    """Recompute the entries whose kernel value may be off by more than ``κ (3F + 1)``.

    With s for a row's `spread`, an exponent x is off by at most ``κ (s_a + s_b)``. The triangle
    inequality gives ``s_b ≤ 2 s_a + 2|x|``, so ``K = exp(x)`` is off by ``κ (3 s_a K + 1)`` at
    most. That is small enough wherever ``s_a K ≤ F``.
    """
    far, terms = np.flatnonzero(spread > F), max(terms_in_a_row(A), terms_in_a_row(B))
    harmless = np.log(F / spread[far]) - 3 * _exponent_rounding(terms) * spread[far]
    places = np.flatnonzero(~(exponents[far] <= harmless[:, None]))
    for first in range(0, len(places), block := 1 + _BLOCK_CELLS // terms):
        i, j = np.divmod(places[first : first + block], B.shape[0])
        exponents[far[i], j] = -gamma * squared_norms(A[far[i]] - B[j])


def _exponent_rounding(terms: int) -> float:
    """κ: for centring, the two squared norms, and the product that joins them."""
    return (1.5 * terms + 6) * EPSILON


def resolve_gamma(gamma: float | str, X: Matrix, weights: Floats) -> float:
    """``"scale"`` is 1 / (features × variance of all cells), and ``"auto"`` 1 / features.

    Rows count by their weight, so that a weight of 2 equals a duplicate.
    """
    if not isinstance(gamma, str):
        return gamma
    check_choice("gamma, if not a number,", gamma, ("scale", "auto"))
    d = X.shape[1]
    if gamma == "auto":
        return 1 / d
    share = weights / (weights.sum() * d)
    mean = float(share @ np.asarray(X.sum(axis=1)).ravel())
    if is_sparse(X):  # deviations are squared, since a difference of squares would cancel
        entries = np.diff(X.indptr)
        variance = float(np.repeat(share, entries) @ (X.data - mean) ** 2)
        variance += float(share @ (d - entries)) * mean**2
    else:
        variance = float(share @ squared_norms(X - mean))
    return 1 / (d * variance) if variance > (EPSILON * d * mean) ** 2 else 1.0


def eigenvalue_noise(eigenvalues: Floats) -> float:
    """How far rounding can move the eigenvalues of a Gram matrix."""
    return 8 * len(eigenvalues) * EPSILON * float(np.abs(eigenvalues).max())


def negative_eigenvalue(gram: Floats) -> float | None:
    """The least eigenvalue, if it is negative beyond rounding.

    Each row has its own allowance, so that one of huge values cannot excuse the others.
    """
    noise = 8 * len(gram) * EPSILON * np.abs(gram).sum(axis=1)
    try:
        np.linalg.cholesky(gram + np.diag(noise + 1e-300))  # the cheaper test
    except np.linalg.LinAlgError:
        return float(np.linalg.eigvalsh(gram)[0])
    return None
