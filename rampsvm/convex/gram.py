"""Blocks of a problem's Gram matrix, computed as they are needed."""

from collections.abc import Callable

import numpy as np

from rampsvm.arrays import Floats, Ints
from rampsvm.problem import Problem


class Gram:
    def __init__(self, problem: Problem) -> None:
        self.problem, self.n, self.X = problem, problem.n, problem.X
        self.whole = problem.gram if problem.holds_gram else None
        self.diagonal = problem.diagonal
        self.largest = float(np.abs(self.diagonal).max())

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
