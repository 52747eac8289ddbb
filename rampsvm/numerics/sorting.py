"""Sorting for compiled callers, which cannot allocate."""

from rampsvm.numerics.arrays import Floats, Ints
from rampsvm.numerics.jit import compiled


@compiled
def order_by(order: Ints, keys: Floats, spare: Ints) -> None:
    """Fill `order` with the places of the keys, the highest key first. It is a merge sort."""
    count = len(order)
    for i in range(count):
        order[i] = i
    width = 1
    while width < count:  # two passes at a time, so that the result ends in `order`
        _merge_runs(spare, order, keys, width)
        _merge_runs(order, spare, keys, 2 * width)
        width *= 4


@compiled
def _merge_runs(target: Ints, source: Ints, keys: Floats, width: int) -> None:
    """Merge each two neighbouring runs of this width."""
    count = len(source)
    for start in range(0, count, 2 * width):
        middle = min(start + width, count)
        end = min(middle + width, count)
        left, right = start, middle
        for i in range(start, end):
            if left < middle and right < end:
                takes_left = keys[source[left]] >= keys[source[right]]
            else:
                takes_left = left < middle
            target[i] = source[left if takes_left else right]
            left += takes_left
            right += 1 - takes_left
