"""When a solver's finding that no model separates the classes can be believed."""

import numpy as np

from rampsvm.core.kernels import Kernel, eigenvalue_noise
from rampsvm.core.limits import densify
from rampsvm.core.problem import Problem
from rampsvm.numerics.arrays import identical_rows


def contradicts(problem: Problem) -> bool:
    """Whether two rows of positive weight have the same features and opposite labels."""
    live = problem.weights > 0
    X, y = densify(problem.X[live]), problem.y[live]
    return len(identical_rows(X, y)[0]) > len(identical_rows(X, np.zeros_like(y))[0])


def can_be_inseparable(problem: Problem) -> bool:
    """Whether a finding that the features allow no separation also holds for the kernel.

    A radial kernel separates any distinct points, though by margins that rounding may hide. Another
    kernel's features are believed if their rank is clear, and no row dwarfs the others.
    """
    if problem.kernel.linear or contradicts(problem):
        return True
    if problem.kernel.radial:
        return False
    diagonal, values = problem.diagonal, problem.positive_spectrum[0]
    if problem.kernel.name == "poly" and _rank_when_scaled(problem) > len(values):
        return False  # a column dwarfs another, whose features rounding has hidden
    even = diagonal.max() <= 1e6 * np.min(diagonal, where=diagonal > 0, initial=np.inf)
    return bool(even and values.min() >= 1e6 * eigenvalue_noise(problem.spectrum[0]))


def _rank_when_scaled(problem: Problem) -> int:
    """A polynomial kernel spans the same functions however the columns are scaled."""
    X, kernel = densify(problem.X), problem.kernel
    X = X - X.mean(axis=0) if kernel.coef0 else X
    X = X / np.where(X.any(axis=0), np.abs(X).max(axis=0), 1.0)
    tame = Kernel("poly", 1 / problem.d, kernel.degree, float(kernel.coef0 != 0))
    values = np.linalg.eigvalsh(tame.matrix(X, X)).astype(float)
    return int((values > eigenvalue_noise(values)).sum())
