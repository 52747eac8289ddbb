"""Manhattan distances between dense rows, in a form that the compiler vectorises."""

from rampsvm.numerics.arrays import Floats
from rampsvm.numerics.jit import entry_point, vectorised

_BLOCK = 256  # rows of B, whose sums stay in the fastest cache


@entry_point
def fill_manhattan(out: Floats, A: Floats, columns: Floats, factor: float) -> None:
    """Sets ``out[i, j]`` to the factor times the distance from A's row i to B's row j.

    `columns` is B, transposed. A sum of sizes has only a relative error, in whatever order.
    """
    for first in range(0, out.shape[1], _BLOCK):
        last = min(first + _BLOCK, out.shape[1])
        for i in range(len(A)):
            _fill_block(out[i, first:last], A[i], columns, first, factor)


@vectorised
def _fill_block(sums: Floats, row: Floats, columns: Floats, first: int, factor: float) -> None:
    for j in range(len(sums)):
        sums[j] = 0.0
    paired = len(row) // 2 * 2
    for k in range(0, paired, 2):
        one, two, a, b = columns[k, first:], columns[k + 1, first:], row[k], row[k + 1]
        for j in range(len(sums)):
            sums[j] += abs(a - one[j]) + abs(b - two[j])
    for k in range(paired, len(row)):
        one, a = columns[k, first:], row[k]
        for j in range(len(sums)):
            sums[j] += abs(a - one[j])
    for j in range(len(sums)):
        sums[j] *= factor
