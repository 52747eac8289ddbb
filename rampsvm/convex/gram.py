"""Blocks of a problem's Gram matrix, computed as they are needed."""

import math
from collections.abc import Callable

import numpy as np

from rampsvm.arrays import EPSILON, Floats, Ints, is_sparse, squared_norms
from rampsvm.problem import Problem


class Gram:
    def __init__(self, problem: Problem) -> None:
        self.problem, self.n, self.X = problem, problem.n, problem.X
        self.whole = problem.gram if problem.holds_gram else None
        self.diagonal = (
            problem.kernel.diagonal(self.X) if self.whole is None else self.whole.diagonal()
        )
        self.largest = float(np.abs(self.diagonal).max())
        self._spread = np.zeros(self.n)
        if problem.kernel.name == "rbf":
            centred = self.X if is_sparse(self.X) else self.X - self.X.mean(axis=0)
            self._spread = problem.kernel.gamma * squared_norms(centred)

    def against(self, columns: Ints) -> Callable[[Ints, Floats], object]:
        """A function that writes the block of any rows with these columns."""
        if (whole := self.whole) is not None:
            return lambda rows, out: whole[rows].take(columns, axis=1, out=out)
        fill = self.problem.kernel.against(self.X[columns])
        return lambda rows, out: fill(self.X[rows], out)

    def times(self, beta: Floats, rows: Ints) -> Floats:
        """``(Kβ)[rows]``."""
        support = np.flatnonzero(beta)
        if self.whole is not None:
            return (beta[support] @ self.whole[support])[rows]
        return self.problem.kernel.expand(self.X[rows], self.X[support], beta[support])

    def error(self, beta: Floats) -> float:
        """An allowance for the rounding in ``βᵀKβ``.

        Entry (i, j) is at most ``√(K_ii K_jj)``, and an RBF entry loses more to cancellation the
        farther its rows are from the centre. Sums of n terms are allowed ``√n`` roundings, which
        holds with overwhelming probability (Higham and Mary, SIAM J. Sci. Computing 41, 2019).
        """
        size = np.abs(beta) * np.sqrt(np.abs(self.diagonal))
        total, terms = float(size.sum()), 8 + min(self.problem.d, 64) ** 0.5
        rounding = terms * self.problem.kernel.degree + math.sqrt(np.count_nonzero(beta))
        return EPSILON * total * (rounding * total + 2 * terms * float(size @ self._spread))
