"""Saved states of the active-set solver, to go back to after trying demands.

Demands form a stack, so those of an earlier state are still in place: a snapshot needs only their
number and their multipliers. It is void once the solver has gone back to a still earlier one.
"""

from typing import NamedTuple

import numpy as np

from rampsvm.arrays import Floats, Ints
from rampsvm.convex.active_set import ActiveSet
from rampsvm.jit import inlined, vectorised
from rampsvm.vectors import block_copy


class Snapshots(NamedTuple):
    """Each array has one entry a snapshot."""

    counts: Ints
    scalars: Floats
    w: Floats
    by_demand: Floats
    by_slot: Floats
    indices: Ints


def snapshot_bytes(qp: ActiveSet) -> int:
    return 3 * qp.demands.alpha.nbytes + qp.hull.gradients.nbytes


def new_snapshots(qp: ActiveSet, number: int) -> Snapshots:
    d, slots = qp.hull.gradients.shape
    return Snapshots(
        np.zeros((number, 5), np.int64),
        np.zeros((number, 3)),
        np.zeros((number, len(qp.w))),
        np.zeros((number, 3, len(qp.demands.alpha))),
        np.zeros((number, d + 4, slots)),
        np.zeros((number, 2, slots), np.int64),
    )


@vectorised
def save(qp: ActiveSet, saved: Snapshots, k: int) -> None:
    state, hull, counts, scalars = qp.state, qp.hull.state, saved.counts[k], saved.scalars[k]
    counts[0], counts[1], counts[2], counts[3] = state.height, hull.slots, hull.count, hull.anchor
    counts[4] = hull.age
    scalars[0], scalars[1], scalars[2] = state.b, state.value, hull.norm
    _move_arrays(qp, saved, k, True)


@vectorised
def restore(qp: ActiveSet, saved: Snapshots, k: int) -> None:
    state, hull, counts, scalars = qp.state, qp.hull.state, saved.counts[k], saved.scalars[k]
    state.height, hull.slots, hull.count, hull.anchor = counts[0], counts[1], counts[2], counts[3]
    hull.age = counts[4]
    state.b, state.value, hull.norm = scalars[0], scalars[1], scalars[2]
    _move_arrays(qp, saved, k, False)


def saved_height(saved: Snapshots, k: int) -> int:
    return int(saved.counts[k, 0])


@inlined
def _move_arrays(qp: ActiveSet, saved: Snapshots, k: int, saving: bool) -> None:
    height, slots, d = qp.state.height, qp.hull.state.slots, len(qp.hull.gradients)
    _move(qp.w, saved.w[k], d, saving)
    for j, line in enumerate((qp.demands.alpha, qp.demands.least, qp.demands.most)):
        _move(line, saved.by_demand[k, j], height, saving)
    for j in range(d):
        _move(qp.hull.gradients[j], saved.by_slot[k, j], slots, saving)
    for j, line in enumerate((qp.signed, qp.low, qp.high, qp.hull.longest)):
        _move(line, saved.by_slot[k, d + j], slots, saving)
    for j, indices in enumerate((qp.position, qp.hull.row)):
        _move(indices, saved.indices[k, j], slots, saving)
    qp.state.work += 90 + 0.4 * height + 0.15 * slots * d


@inlined
def _move(live: np.ndarray, kept: np.ndarray, count: int, saving: bool) -> None:
    """Blocks move bits unchanged, so they carry 64-bit integers as well."""
    if saving:
        block_copy(kept, live, count)
    else:
        block_copy(live, kept, count)
