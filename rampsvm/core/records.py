"""Values as they are stored in JSON."""

import math
from typing import Any

import numpy as np

from rampsvm.core.errors import check_limit
from rampsvm.core.limits import FEATURES
from rampsvm.numerics.arrays import Floats, is_mostly_empty


def pack_vector(values: Floats) -> Any:
    """The vector as it is stored: whole, or by its entries if it is long and mostly 0."""
    indices = np.flatnonzero(values != 0)
    if not is_mostly_empty(len(values), len(indices)):
        return values
    return {"size": len(values), "indices": indices, "values": values[indices]}


def unpack_vector(stored: Any) -> Any:
    """The inverse of `pack_vector`."""
    if not isinstance(stored, dict):
        return stored
    check_limit(stored["size"] - 1, FEATURES, "features")  # a constraint has one more, for b
    vector = np.zeros(stored["size"])
    vector[np.array(stored["indices"], dtype=np.int64)] = stored["values"]
    return vector


def plain(value: Any) -> Any:
    """The value in types that strict JSON holds. A number that is not finite becomes None."""
    if isinstance(value, np.ndarray | np.generic):
        value = value.tolist()
    if isinstance(value, dict):
        return {str(key): plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [plain(item) for item in value]
    if isinstance(value, float):
        return value if math.isfinite(value) else None
    return value if value is None or isinstance(value, int) else str(value)
