"""Saved states of the active-set solver, to go back to after trying constraints.

Constraints form a stack, so an earlier state's are still in place: a snapshot needs only their
number and their multipliers. It is void once the solver has gone back to a still earlier one.
"""

from typing import NamedTuple

import numpy as np

from rampsvm.numerics.arrays import Floats, Ints
from rampsvm.numerics.jit import inlined, vectorised
from rampsvm.numerics.vectors import block_copy
from rampsvm.solvers import effort
from rampsvm.solvers.active_set.solver import ActiveSet
from rampsvm.solvers.effort import work_of


class Snapshots(NamedTuple):
    """Each array has one entry a snapshot."""

    counts: Ints
    scalars: Floats
    w: Floats
    by_constraint: Floats
    by_slot: Floats
    indices: Ints


def snapshot_bytes(qp: ActiveSet) -> int:
    return 3 * qp.constraints.alpha.nbytes + qp.basis.gradients.nbytes


def new_snapshots(qp: ActiveSet, number: int) -> Snapshots:
    d, slots = qp.basis.gradients.shape
    return Snapshots(
        np.zeros((number, 5), np.int64),
        np.zeros((number, 3)),
        np.zeros((number, len(qp.w))),
        np.zeros((number, 3, len(qp.constraints.alpha))),
        np.zeros((number, d + 4, slots)),
        np.zeros((number, 2, slots), np.int64),
    )


@vectorised
def save(qp: ActiveSet, saved: Snapshots, k: int) -> None:
    state, basis, counts, scalars = qp.state, qp.basis.state, saved.counts[k], saved.scalars[k]
    counts[0] = state.height
    counts[1] = basis.slots
    counts[2] = basis.count
    counts[3] = basis.anchor
    counts[4] = basis.age
    scalars[0], scalars[1], scalars[2] = state.b, state.value, basis.norm
    _move_arrays(qp, saved, k, True)


@vectorised
def restore(qp: ActiveSet, saved: Snapshots, k: int) -> None:
    state, basis, counts, scalars = qp.state, qp.basis.state, saved.counts[k], saved.scalars[k]
    state.height = counts[0]
    basis.slots = counts[1]
    basis.count = counts[2]
    basis.anchor = counts[3]
    basis.age = counts[4]
    state.b, state.value, basis.norm = scalars[0], scalars[1], scalars[2]
    _move_arrays(qp, saved, k, False)


def saved_height(saved: Snapshots, k: int) -> int:
    return int(saved.counts[k, 0])


@inlined
def _move_arrays(qp: ActiveSet, saved: Snapshots, k: int, saving: bool) -> None:
    height, slots, d = qp.state.height, qp.basis.state.slots, len(qp.basis.gradients)
    _move(qp.w, saved.w[k], d, saving)
    for j, line in enumerate((qp.constraints.alpha, qp.constraints.least, qp.constraints.most)):
        _move(line, saved.by_constraint[k, j], height, saving)
    for j in range(d):
        _move(qp.basis.gradients[j], saved.by_slot[k, j], slots, saving)
    for j, line in enumerate((qp.signed, qp.low, qp.high, qp.basis.longest)):
        _move(line, saved.by_slot[k, d + j], slots, saving)
    for j, indices in enumerate((qp.position, qp.basis.row)):
        _move(indices, saved.indices[k, j], slots, saving)
    qp.state.work += work_of(effort.SNAPSHOT, height, slots * d)


@inlined
def _move(live: np.ndarray, kept: np.ndarray, count: int, saving: bool) -> None:
    """Blocks move bits unchanged, so they carry 64-bit integers as well."""
    if saving:
        block_copy(kept, live, count)
    else:
        block_copy(live, kept, count)
