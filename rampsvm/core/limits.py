"""Stated limits on size. Each is checked before the memory that it guards is allocated."""

from rampsvm.core.errors import check_limit
from rampsvm.numerics.arrays import Floats, Matrix, is_sparse

FILE_BYTES = 2_000_000_000  # a file is read whole, and takes several times its size
EXPANSION = 250
"""How many times its size a compressed file may expand to, beyond the first 64 MB."""
COLUMNS = 100_000  # each is a Python object
FEATURES = 20_000_000  # a dense w of 160 MB
DENSE_CELLS = 500_000_000  # 4 GB
GRAM_ROWS = 10_000  # 800 MB, and minutes to decompose
PYOMO_CELLS = 2_000_000  # each is a Python object
MAGNITUDE = 1e50  # products of six such numbers still fit a float


def densify(X: Matrix) -> Floats:
    if not is_sparse(X):
        return X
    check_limit(X.shape[0] * X.shape[1], DENSE_CELLS, "cells in the data as a dense matrix")
    return X.toarray()
