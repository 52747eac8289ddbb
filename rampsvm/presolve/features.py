"""A kernel as explicit features, and the way back to its coefficients."""

import numpy as np

from rampsvm.core.kernels import eigenvalue_noise
from rampsvm.core.model import Model
from rampsvm.core.problem import Problem
from rampsvm.numerics.arrays import Floats


def kernel_features(problem: Problem) -> Floats:
    """Rows whose inner products are the Gram matrix, up to the rounding of its entries."""
    values, vectors = problem.positive_spectrum
    return vectors * np.sqrt(values)


def kernel_coefficients(problem: Problem, w: Floats) -> Floats:
    """The coefficients whose kernel expansion equals ``kernel_features(problem) @ w``."""
    values, vectors = problem.positive_spectrum
    return vectors @ (w / np.sqrt(values))


def kernel_weights(problem: Problem, model: Model) -> Floats:
    """The inverse of `kernel_coefficients`."""
    assert model.coef is not None
    return kernel_features(problem).T @ model.coef


def kernel_remainder(problem: Problem) -> float:
    """A δ with ``K ⪯ FFᵀ + δI`` for the Gram matrix K and the features F; 0 if linear.

    So with K in place of FFᵀ, the dual value of multipliers α is lower by ``½δ‖α‖²`` at most.
    One part of δ is the decomposition's rounding, and the other that of K's entries.
    """
    if problem.kernel.linear:
        return 0.0
    entries = problem.kernel.rounding(problem.X, by_matrix=True)
    return eigenvalue_noise(problem.spectrum[0]) / 4 + float(entries @ entries)
