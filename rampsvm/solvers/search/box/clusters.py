"""Lets the box search treat a cluster of nearby rows as one, when there are very many rows.

Over a box, take the range of all the margins in a cluster. The loss's envelope on that range is
convex, so by Jensen's inequality the cluster costs at least as much as one row at its centre of
price. If the loss is linear there, it costs exactly that.

The clusters are the nodes of a k-d tree. Each box takes the largest that widen its own ranges only
a little, so it sees a few thousand of them, and single rows once it is small enough.

A centre is a sum over at most n rows, so its rounding takes up to half of the table's error. The
other half covers the sums over clusters.
"""

import math
from typing import NamedTuple

import numpy as np

from rampsvm.core.settings import Settings
from rampsvm.numerics.arrays import Floats, Ints
from rampsvm.numerics.jit import compiled, entry_point, inlined
from rampsvm.numerics.vectors import fill
from rampsvm.presolve.reduced import Reduced
from rampsvm.solvers import effort
from rampsvm.solvers.effort import work_of
from rampsvm.solvers.search.box.relaxation import (
    CONSTANT,
    ROUNDING_LOSS,
    TRAIL_END,
    UNSETTLED,
    Box,
    MarginTable,
    margin_sizes,
    new_table,
    settle_row,
)

_WIDENING = 0.4  # of a margin's range: more loosens the bound, less adds clusters
_TRAIL_PER_CLUSTER = 16  # a dive that needs more hands its boxes back
_LEAST_ROWS = 100  # times 4 for each feature


class Clusters(NamedTuple):
    """The tree in preorder: cluster k of m rows is followed by its 2m − 2 descendants."""

    centre: Floats
    radius: Floats
    """How far the rows lie from the centre, in each coordinate."""
    price: Floats
    norm: Floats
    """The rows' largest, for the rounding allowance."""
    rows: Ints


def new_clusters(reduced: Reduced, settings: Settings) -> Clusters:
    """The tree of the rows of `new_table`, or an empty one if it would not pay."""
    n, d = reduced.X.shape
    pays = (
        n >= _LEAST_ROWS * 4**d
        and reduced.is_plain
        and not (reduced.loss.jumps or reduced.trusted.any())
    )
    if not (pays and settings.uses("clusters")):
        return _allocate(0, 1)
    table = new_table(reduced)
    clusters = _allocate(max(2 * len(table.price) - 1, 0), len(table.A))
    members = np.ascontiguousarray(np.vstack([table.A, table.price, table.norm]).T)
    _build(clusters, members, np.zeros_like(clusters.rows), d)
    return clusters


def _allocate(count: int, size: int) -> Clusters:
    return Clusters._make(
        [*np.zeros((2, count, size)), *np.zeros((2, count)), np.zeros(count, np.int64)]
    )


@entry_point
def _build(clusters: Clusters, members: Floats, first: Ints, features: int) -> None:
    """Each member is a row, its price and its norm. Cluster k's start at ``first[k]``."""
    for k in range(len(first)):
        clusters.rows[k] = count = clusters.rows[k] if k else len(members)
        own = members[first[k] : first[k] + count]
        j, middle = _describe(clusters, k, own, features)
        if count > 1:
            left = _partition(own, j, middle)
            left = left if 0 < left < count else count // 2
            first[k + 1], clusters.rows[k + 1] = first[k], left
            first[k + 2 * left], clusters.rows[k + 2 * left] = first[k] + left, count - left


@compiled
def _describe(clusters: Clusters, k: int, members: Floats, features: int) -> tuple[int, float]:
    """Fill in cluster k. Returns where to cut it: between the labels, or across its widest side."""
    size = clusters.centre.shape[1]
    for i in range(len(members)):
        clusters.price[k] += members[i, size]
        clusters.norm[k] = max(clusters.norm[k], members[i, size + 1])
    side, widest, middle = 0, -1.0, 0.0
    for j in range(size):
        least, most, moment = math.inf, -math.inf, 0.0
        for i in range(len(members)):
            least, most = min(least, members[i, j]), max(most, members[i, j])
            moment += members[i, size] * members[i, j]
        clusters.centre[k, j] = centre = moment / clusters.price[k]
        clusters.radius[k, j] = max(most - centre, centre - least)
        if most - least > widest or (j == features and most > least):
            side, widest, middle = j, most - least, (least + most) / 2
    return side, middle


@compiled
def _partition(members: Floats, j: int, middle: float) -> int:
    left = 0
    for i in range(len(members)):
        if members[i, j] < middle:
            for column in range(members.shape[1]):
                moved = members[i, column]
                members[i, column], members[left, column] = members[left, column], moved
            left += 1
    return left


def new_trail(clusters: Clusters) -> Ints:
    """Room for the clusters that each box of a dive has left unsettled, one box after another."""
    return np.zeros(_TRAIL_PER_CLUSTER * len(clusters.rows), np.int64)


@compiled
def gather(clusters: Clusters, trail: Ints, table: MarginTable, box: Box) -> float:
    """Settle what the box settles, and fill the table with the rest. Returns the work done.

    Starts from the clusters that a larger box left at the end of the trail, or else from the root.
    """
    end = int(box.scalars[TRAIL_END])
    first = end - int(box.scalars[UNSETTLED])
    if end == 0:
        box.scalars[CONSTANT], box.scalars[ROUNDING_LOSS] = table.facts.paid, 0.0
        fill(box.linear, 0.0, len(box.linear))
        trail[0], first, end = 0, 0, 1
    box.scalars[UNSETTLED] = visits = 0
    terms = margin_sizes(table, box)
    for position in range(first, end):
        k = trail[position]
        stop = k + 2 * clusters.rows[k] - 1
        while k < stop:
            is_taken = _take_whole(clusters, k, trail[end:], table, box, terms)
            k += 2 * clusters.rows[k] - 1 if is_taken else 1
            visits += 1
    box.scalars[TRAIL_END] = end + box.scalars[UNSETTLED]
    return work_of(effort.CLUSTERS, visits, visits * len(box.linear))


@compiled
def is_full(trail: Ints, table: MarginTable, box: Box) -> bool:
    """Whether the trail may lack room for the box's clusters, so that the dive must end."""
    return len(trail) > 0 and box.scalars[TRAIL_END] + len(table.price) >= len(trail)


@inlined
def _take_whole(
    clusters: Clusters,
    k: int,
    trail: Ints,
    table: MarginTable,
    box: Box,
    terms: tuple[float, float],
) -> bool:
    """Settle the cluster or add it to the table. Returns False if it has to be split instead."""
    low, high, widening = _ranges(clusters, k, box.lower, box.upper)
    is_narrow = 2 * widening <= _WIDENING * (high - low) or clusters.rows[k] == 1
    error = table.facts.rounding * (clusters.norm[k] * terms[0] + terms[1])
    low, high, price = low - widening, high + widening + 2 * error, clusters.price[k]
    slope = price * table.facts.slope_per_price
    if settle_row(box, clusters.centre[k], (price, slope, table.facts.kink, 0.0), low, high, error):
        return True
    if is_narrow:
        i = int(box.scalars[UNSETTLED])
        for j in range(len(box.linear)):
            table.A[j, i] = clusters.centre[k, j]
        table.price[i], table.slope[i] = price, slope
        table.low[i], table.high[i], table.error[i] = low, high, error
        trail[i], box.scalars[UNSETTLED] = k, i + 1
    return is_narrow


@inlined
def _ranges(clusters: Clusters, k: int, lower: Floats, upper: Floats) -> tuple[float, float, float]:
    """The range of the centre's margin over a box, and how far the rows' margins may differ."""
    low = high = widening = 0.0
    for j in range(len(lower)):
        a, b = clusters.centre[k, j] * lower[j], clusters.centre[k, j] * upper[j]
        low, high = low + min(a, b), high + max(a, b)
        widening += clusters.radius[k, j] * max(-lower[j], upper[j])
    return low, high, widening


@compiled
def loss_at(clusters: Clusters, table: MarginTable, theta: Floats) -> float:
    """The ramp loss of all the rows."""
    k, loss, kink = 0, table.facts.paid, table.facts.kink
    while k < len(clusters.rows):
        margin, _, widening = _ranges(clusters, k, theta, theta)
        if clusters.rows[k] > 1 and min(abs(margin - 1), abs(margin - kink)) < widening:
            k += 1
            continue
        loss += clusters.price[k] * min(max((1 - margin) * table.facts.slope_per_price, 0.0), 1.0)
        k += 2 * clusters.rows[k] - 1
    return loss
