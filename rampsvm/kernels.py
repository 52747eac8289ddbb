"""Kernels: their values, and what their Gram matrices allow."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from rampsvm.arrays import EPSILON, Floats, Matrix, is_sparse, squared_norms
from rampsvm.choices import KERNELS
from rampsvm.errors import InputError, check_choice, check_count, check_number
from rampsvm.limits import MAGNITUDE, densify

KernelFunction = Callable[[Matrix, Matrix], Matrix]
_BLOCK_CELLS = 1 << 17


@dataclass(frozen=True)
class Kernel:
    """A kernel with its parameters resolved, named as in scikit-learn."""

    kind: str | KernelFunction = "linear"
    gamma: float = 1.0
    degree: int = 3
    coef0: float = 0.0

    def __post_init__(self) -> None:
        if not callable(self.kind):
            check_choice("kernel", self.kind, KERNELS)
        check_number("gamma", self.gamma, above=0)
        check_count("degree", self.degree, 1)
        check_number("coef0", self.coef0)

    @property
    def name(self) -> str:
        return "callable" if callable(self.kind) else self.kind

    @property
    def linear(self) -> bool:
        return self.name == "linear"

    @property
    def surely_definite(self) -> bool:
        """Whether every Gram matrix of this kernel is positive semidefinite."""
        return self.name in ("linear", "rbf") or (self.name == "poly" and self.coef0 >= 0)

    def matrix(self, A: Matrix, B: Matrix) -> Floats:
        """``K(a, b)`` for each row a of A and b of B. Not for a precomputed kernel."""
        if callable(self.kind):
            values = np.asarray(densify(self.kind(A, B)), dtype=float)
            if values.shape != (A.shape[0], B.shape[0]) or not np.isfinite(values).all():
                raise InputError(
                    "the kernel function must return finite numbers, in a matrix of shape "
                    f"{(A.shape[0], B.shape[0])}; got shape {values.shape}"
                )
            return values
        if self.name == "rbf":
            return np.exp(-self.gamma * _squared_distances(A, B))
        products = densify(A @ B.T)
        if self.linear:
            return products
        products = self.gamma * products + self.coef0
        return products**self.degree if self.name == "poly" else np.tanh(products)

    def expand(self, A: Matrix, B: Matrix, coefficients: Floats) -> Floats:
        """``K(A, B) @ coefficients``, in blocks that stay in the processor's cache."""
        scores = np.zeros(A.shape[0])
        if B.shape[0]:
            block = max(64, _BLOCK_CELLS // B.shape[0])
            for first in range(0, A.shape[0], block):
                rows = slice(first, first + block)
                scores[rows] = self.matrix(A[rows], B) @ coefficients
        return scores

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


def _squared_distances(A: Matrix, B: Matrix) -> Floats:
    if not (is_sparse(A) or is_sparse(B)):
        centre = B.mean(axis=0)  # far from 0, the expansion below would cancel to noise
        A, B = A - centre, B - centre
    distances = densify(A @ (-2 * B).T)
    distances += squared_norms(A)[:, None]
    distances += squared_norms(B)
    return np.maximum(distances, 0, out=distances)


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
    mean = float((share @ X).sum())
    if is_sparse(X):
        variance = float(share @ squared_norms(X)) - mean**2
    else:
        variance = float(share @ squared_norms(X - mean))
    return 1 / (d * variance) if variance > (EPSILON * d * mean) ** 2 else 1.0


def eigenvalue_noise(eigenvalues: Floats) -> float:
    """How far rounding can move the eigenvalues of a Gram matrix."""
    return 8 * len(eigenvalues) * EPSILON * float(np.abs(eigenvalues).max())
