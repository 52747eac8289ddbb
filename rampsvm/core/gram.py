"""The Gram matrix of a problem's rows: its values, its spectrum, and their rounding."""

import math
from collections.abc import Callable
from functools import cached_property, partial
from typing import Any

import numpy as np

from rampsvm.core import limits
from rampsvm.core.errors import check_limit
from rampsvm.core.kernels import Kernel, eigenvalue_noise, negative_eigenvalue
from rampsvm.numerics.arrays import EPSILON, Floats, Ints, Matrix
from rampsvm.runtime.stopping import check_stop, run_apart

_SAMPLED_GRAM_ROWS = 600  # decomposed in a twentieth of a second
_QUICK_GRAM_ROWS = 1_500  # in half a second, which needs no stopping
_CACHED_CELLS = 100_000  # which stay in the processor's cache
_STRIP_ROWS = 256  # enough for BLAS, and a few hundredths of a second at the most rows


class Gram:
    """The part of a `Problem` that its kernel makes. Everything is computed when first needed."""

    X: Matrix
    n: int
    kernel: Kernel
    repair_kernel: bool

    def forget_gram(self) -> None:
        """Drop all that has been computed, because the rows are about to change."""
        vars(self).pop("_rough_gram", None)
        for name, attribute in vars(Gram).items():
            if isinstance(attribute, cached_property):
                vars(self).pop(name, None)

    @cached_property
    def _given_gram(self) -> Floats:
        if self.kernel.name == "precomputed":
            return self.X if np.array_equal(self.X, self.X.T) else (self.X + self.X.T) / 2
        check_limit(self.n, limits.GRAM_ROWS, "rows in a dense Gram matrix")
        return _symmetric(self.n, lambda rows, upto: self.kernel.matrix(self.X[rows], self.X[upto]))

    def rough_gram(self) -> Floats:
        """A new matrix, which is within `gram_rounding` and far quicker to make than `gram`."""
        if (held := self._held) is not None:
            return held.copy()
        matrix = partial(self.kernel.matrix, rough=True)
        return _symmetric(self.n, lambda rows, upto: matrix(self.X[rows], self.X[upto]))

    def hold_rough_gram(self) -> None:
        """For many solves on these rows. Only one that needs `gram` itself then makes it."""
        self._rough_gram = self.rough_gram()

    @property
    def _held(self) -> Floats | None:
        return self.gram if self.holds_gram else vars(self).get("_rough_gram")

    def _decompose(self, function: Callable[[Floats], Any]) -> Any:
        gram = self._given_gram
        return function(gram) if self.n <= _QUICK_GRAM_ROWS else run_apart(function, gram)

    @cached_property
    def spectrum(self) -> tuple[Floats, Floats]:
        """The eigenvalues, ascending, and the eigenvectors of the Gram matrix as given."""
        check_limit(self.n, limits.GRAM_ROWS, "rows in a Gram matrix to decompose")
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

    @property
    def positive_spectrum(self) -> tuple[Floats, Floats]:
        """`spectrum`, without the eigenvalues that may be rounding alone."""
        values, vectors = self.spectrum
        kept = values > eigenvalue_noise(values) / 8
        if not kept.any():  # the zero kernel: one feature, which is 0 in every row
            return np.ones(1), np.zeros((self.n, 1))
        return values[kept], vectors[:, kept]

    def gram_against(self, columns: Ints) -> Callable[[Ints, Floats], object]:
        """A function that writes the block of any rows with these columns."""
        if (held := self._held) is not None:
            return lambda rows, out: held[rows].take(columns, axis=1, out=out, mode="clip")
        fill = self.kernel.against(self.X[columns])
        return lambda rows, out: fill(self.X[rows], out)

    def gram_times(self, coef: Floats, rows: Ints | slice = slice(None)) -> Floats:
        """``(K @ coef)[rows]``."""
        support = np.flatnonzero(coef)
        if (held := self._held) is not None:
            parts = np.array_split(support, 1 + len(support) * self.n // _CACHED_CELLS)
            return np.sum([coef[part] @ held[part] for part in parts], axis=0)[rows]
        return self.kernel.expand(self.X[rows], self.X[support], coef[support])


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
