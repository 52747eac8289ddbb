"""An order of the rows that keeps near ones together."""

import numpy as np

from rampsvm.numerics.arrays import Ints, Matrix, squared_norms

_SAMPLE = 2_000  # rows, which show the principal axis
_STEPS = 4  # of the power method, which need not find the principal axis exactly


def near_blocks(X: Matrix, most: int, rows: Ints | None = None) -> list[Ints]:
    """Of at most so many rows. The rows are cut across their principal axis, again and again."""
    rows = np.arange(X.shape[0]) if rows is None else rows
    if (count := -(-len(rows) // most)) == 1:
        return [rows]
    part = X[rows[:: 1 + len(rows) // _SAMPLE]]
    distances = squared_norms(part) - 2 * part @ np.asarray(part.mean(axis=0)).ravel()
    position = 1.0 * (distances == distances.max())
    for _ in range(_STEPS):
        axis = part.T @ (position - position.mean())
        position = part @ (axis := axis / (np.abs(axis).max() or 1.0))
    halves = np.split(rows[np.argsort(X[rows] @ axis)], [len(rows) * (count // 2) // count])
    return [block for half in halves for block in near_blocks(X, most, half)]
