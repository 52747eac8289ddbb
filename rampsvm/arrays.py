"""Array types, and the few operations that dense and sparse matrices spell differently."""

from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

Floats: TypeAlias = NDArray[np.float64]
Ints: TypeAlias = NDArray[np.int64]
Bools: TypeAlias = NDArray[np.bool_]
Matrix: TypeAlias = Any
"""A two-dimensional float64 array or a SciPy CSR array."""

EPSILON = float(np.finfo(np.float64).eps)


def is_sparse(X: Matrix) -> bool:
    return hasattr(X, "tocsr")  # spares dense problems the import of scipy.sparse


def squared_norms(X: Matrix) -> Floats:
    """The squared length of each row."""
    if is_sparse(X):
        return np.asarray(X.power(2).sum(axis=1)).ravel()
    return np.einsum("ij,ij->i", X, X)
