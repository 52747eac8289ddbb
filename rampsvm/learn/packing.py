"""A model's matrices as JSON: small ones as rows of numbers, and large ones compactly."""

import base64
from typing import Any

import numpy as np

from rampsvm.core.limits import densify
from rampsvm.numerics.arrays import Floats, Matrix, is_sparse

_SMALL = 2_000  # cells, which people may want to read
_LARGE = 200_000  # numbers, from which they are kept in single precision


def pack(matrix: Matrix, may_round: bool = False) -> Any:
    """A dense matrix that is mostly zeros is stored without them, and comes back dense.

    `may_round` suits data, which has few digits, and not coefficients, which may cancel.
    """
    if not is_sparse(matrix):
        if matrix.size <= _SMALL:
            return matrix
        if 2 * np.count_nonzero(matrix) > matrix.size:
            centre = np.median(matrix, axis=0) * (may_round and matrix.size > _LARGE)
            return {"centre": centre, "cells": _encoded(matrix - centre, may_round)}
    from scipy.sparse import csr_array

    rows = csr_array(matrix)
    parts = {"data": _encoded(rows.data), "indices": _encoded(rows.indices), "indptr": rows.indptr}
    return parts | {"dense": not is_sparse(matrix)}


def unpack(packed: Any, width: int) -> Matrix:
    """Raises ValueError, or another such error, for a damaged matrix."""
    if not isinstance(packed, dict):
        return _finite(packed).reshape(len(packed), width)
    if "cells" in packed:
        return _finite(packed["cells"]).reshape(-1, width) + _finite(packed["centre"])
    from scipy.sparse import csr_array

    parts = _finite(packed["data"]), _finite(packed["indices"]).astype(int), packed["indptr"]
    rows = csr_array(parts, (len(packed["indptr"]) - 1, width))
    rows.check_format()
    return densify(rows) if packed.get("dense") else rows


def _encoded(values: np.ndarray, may_round: bool = False) -> Any:
    if values.size <= _SMALL:
        return values
    kind = "<i4" if values.dtype.kind == "i" else "<f8"
    if may_round and values.size > _LARGE and np.abs(values).max() < np.finfo("f4").max:
        kind = "<f4"
    return {"type": kind, "base64": base64.b64encode(values.astype(kind).tobytes()).decode()}


def _finite(values: Any) -> Floats:
    if isinstance(values, dict):
        values = np.frombuffer(base64.b64decode(values["base64"], validate=True), values["type"])
    array = np.array(values, dtype=float)
    if not np.isfinite(array).all():
        raise ValueError("a number is missing")
    return array
