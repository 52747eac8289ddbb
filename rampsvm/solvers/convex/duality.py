"""Lower bounds for linear models, from any multipliers and safe against rounding."""

import math

import numpy as np

from rampsvm.core.terms import Terms
from rampsvm.numerics.arrays import EPSILON, Floats, Matrix, squared_norms

_COINCIDE = 1e-11  # the interior point gets no nearer to 0 than this


class Design:
    """The features of a linear problem, and its bias mode."""

    def __init__(
        self, X: Matrix, bias: str, norms: Floats | None = None, remainder: float = 0.0
    ) -> None:
        """For features that stand for a kernel, `remainder` is `presolve.kernel_remainder`."""
        self.X, self.bias, self.remainder = X, bias, remainder
        self.n, self.d = X.shape
        self.norms = np.sqrt(squared_norms(X)) if norms is None else norms

    def take(self, rows: np.ndarray) -> "Design":
        return Design(self.X[rows], self.bias, self.norms[rows], self.remainder)

    def squared_norm(self, w: Floats, b: float) -> float:
        return float(w @ w) + (b * b if self.bias == "penalized" else 0.0)

    def dual_value(self, terms: Terms, alpha: Floats) -> float:
        """The bound that α proves; infinite if it shows that constraints cannot be met.

        Each sum of k products is off by at most ``kε`` times the sum of their sizes. That is
        added to ``‖w‖`` and taken from the gain. What rounding leaves of ``Σβ = 0`` is multiplied
        by b, and some optimum has ``|b| ≤ max|target| + ‖w‖ max‖x‖``.
        """
        if self.bias == "free":
            alpha = terms.balanced(alpha)
        beta = terms.signed(alpha)
        size = np.abs(beta)
        w = self.X.T @ beta
        b = float(beta.sum()) if self.bias == "penalized" else 0.0
        rounding = EPSILON * (np.count_nonzero(alpha) + 8)
        total = float(alpha.sum())
        error = rounding * total * (float(self.norms.max()) + (self.bias == "penalized"))
        norm = math.sqrt(self.squared_norm(w, b) + self.remainder * float(size @ size)) + error
        if terms.hard:
            if total > 0 and self._cancels(beta):
                return math.inf
            # The best multiple of α gives this value.
            return (total / norm) ** 2 / 2 * (1 - 4 * rounding) if total > 0 else 0.0
        slop = rounding * total * float(np.abs(terms.target).max())
        return terms.gain(alpha) - slop - norm**2 / 2 * (1 + rounding)

    def rules_out(self, terms: Terms, alpha: Floats, allowed: float) -> bool:
        """Whether α shows that no model at all keeps the loss within `allowed`."""
        alpha = terms.balanced(alpha) if self.bias == "free" else alpha
        beta = terms.signed(alpha)
        return terms.gain(alpha) > allowed * (1 + 1e-7) and self._cancels(beta)

    def _cancels(self, beta: Floats) -> bool:
        """Whether ``Σ β_i x_i`` vanishes to 11 digits in every column: the two hulls meet."""
        beta = np.where(np.abs(beta) > 1e-13 * np.abs(beta).max(), beta, 0.0)
        size, w = np.abs(beta), self.X.T @ beta
        if self.bias == "penalized" and abs(beta.sum()) > _COINCIDE * size.sum():
            return False
        if np.linalg.norm(w) > _COINCIDE * (size @ self.norms):  # cheaper than what follows
            return False
        return bool((np.abs(w) <= _COINCIDE * (abs(self.X).T @ size)).all())
