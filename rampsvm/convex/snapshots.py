"""Saved states of the active-set solver, to go back to after trying demands.

Demands form a stack, so those of an earlier state are still in place: a snapshot needs only their
number and their multipliers. It is void once the solver has gone back to a still earlier one.
"""

from typing import NamedTuple

import numpy as np

from rampsvm.arrays import Floats, Ints
from rampsvm.convex.active_set import ActiveSet
from rampsvm.convex.factor import copy
from rampsvm.jit import vectorised


class Snapshots(NamedTuple):
    """Each array has one entry a slot."""

    size: Ints
    active_count: Ints
    b: Floats
    value: Floats
    w: Floats
    alpha: Floats
    active: Ints
    low: Floats
    high: Floats
    basis: Floats
    triangle: Floats


def snapshot_bytes(qp: ActiveSet) -> int:
    return qp.demands.alpha.nbytes + qp.factor.basis.nbytes + qp.factor.triangle.nbytes


def new_snapshots(qp: ActiveSet, slots: int) -> Snapshots:
    def like(array: np.ndarray) -> np.ndarray:
        return np.empty((slots, *array.shape), dtype=array.dtype)

    return Snapshots(
        np.zeros(slots, dtype=np.int64),
        np.zeros(slots, dtype=np.int64),
        np.zeros(slots),
        np.zeros(slots),
        like(qp.w),
        like(qp.demands.alpha),
        like(qp.active),
        like(qp.low),
        like(qp.high),
        like(qp.factor.basis),
        like(qp.factor.triangle),
    )


@vectorised
def save(qp: ActiveSet, saved: Snapshots, slot: int) -> None:
    state, d = qp.state, len(qp.w)
    saved.size[slot], saved.active_count[slot] = state.height, state.active
    saved.b[slot], saved.value[slot] = state.b, state.value
    copy(saved.w[slot], qp.w, d)
    copy(saved.alpha[slot], qp.demands.alpha, state.height)
    for j in range(state.active):
        saved.active[slot, j] = qp.active[j]
        saved.low[slot, j], saved.high[slot, j] = qp.low[j], qp.high[j]
    for j in range(min(state.active, len(qp.factor.basis))):
        copy(saved.basis[slot, j], qp.factor.basis[j], d)
        copy(saved.triangle[slot, j], qp.factor.triangle[j], j + 1)
    state.work += 30 + 0.2 * (state.height + state.active * (d + 40))


@vectorised
def restore(qp: ActiveSet, saved: Snapshots, slot: int) -> None:
    state, d = qp.state, len(qp.w)
    state.height, state.active = saved.size[slot], saved.active_count[slot]
    state.b, state.value = saved.b[slot], saved.value[slot]
    copy(qp.w, saved.w[slot], d)
    copy(qp.demands.alpha, saved.alpha[slot], state.height)
    for j in range(state.active):
        qp.active[j] = saved.active[slot, j]
        qp.low[j], qp.high[j] = saved.low[slot, j], saved.high[slot, j]
    for j in range(min(state.active, len(qp.factor.basis))):
        copy(qp.factor.basis[j], saved.basis[slot, j], d)
        copy(qp.factor.triangle[j], saved.triangle[slot, j], j + 1)
    state.work += 30 + 0.2 * (state.height + state.active * (d + 40))
