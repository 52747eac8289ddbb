"""Projects onto the affine hull of a few rows, which come and go.

The projection of x is ``Σ mix_s x_s`` over the rows in the *slots*. Each mix_s is an affine
function of x, and its gradient is kept: together they are the pseudo-inverse of the rows. A row
comes or goes by one rank-one update, which has none of the triangular loops that make a small QR
factorisation slow. But each update feeds on the errors of the last, so that they grow
exponentially, and the gradients have to be rebuilt from the rows every so often.

Differences are taken from one of the rows, the *anchor*. A hull that is not `affine` is the rows'
linear span, and its origin is X's last row, which is zero.
"""

from typing import Any, NamedTuple

import numpy as np

from rampsvm.arrays import Floats, Ints
from rampsvm.blocks import DOUBLES, highest, larger, load, padded, spread, store, total
from rampsvm.jit import inlined, record, vectorised
from rampsvm.vectors import combine

EMPTY = -1

_DEPENDENT = 1e-22  # these compare squared lengths
_CANCELLED = 1e-4
_SHRUNK = 1e5
_ILL_CONDITIONED = 1e7
_OLD, _OLDEST, _OLDEST_IF_ROUGH = 10, 20, 70  # removals since the last rebuild


class Hull(NamedTuple):
    gradients: Floats
    """One column a slot; zero for an empty one."""
    longest: Floats
    """The largest square that each gradient has had."""
    row: Ints
    """Each slot's row of X, or EMPTY, which also names X's last row."""
    mix: Floats
    remainder: Floats
    """The row last projected, less its projection."""
    normal: Floats
    """The gradient of the slot last emptied."""
    scratch: Floats
    state: Any
    """`slots` have been used and `count` are filled. `norm` is the gradients' sum of squares."""


def new_hull(features: int, affine: bool) -> Hull:
    slots = padded(features + 1)
    state = record(
        affine=int, slots=int, count=int, anchor=int, age=int, norm=float, is_accurate=bool
    )
    state.affine = affine
    gradients, row = np.zeros((features, slots)), np.full(slots, EMPTY)
    (longest, mix, scratch), (remainder, normal) = (
        np.zeros((3, slots)),
        np.zeros((2, padded(features))),
    )
    return Hull(gradients, longest, row, mix, remainder, normal, scratch, state)


@inlined
def origin_row(hull: Hull) -> int:
    return hull.row[hull.state.anchor] if hull.state.affine else EMPTY


@inlined
def project(hull: Hull, X: Floats, x: Floats) -> float:
    """Fill `mix` and `remainder`. Returns the latter's squared length, or 0 if x is in the hull."""
    state, origin, squares = hull.state, X[origin_row(hull)], spread(0.0)
    for start in range(0, len(x), DOUBLES):
        difference = load(x, start) - load(origin, start)
        store(hull.remainder, start, difference)
        squares = squares + difference * difference
    whole = left = total(squares)
    fills_space = state.count - state.affine == len(hull.gradients)
    state.is_accurate, weight = whole * state.norm < _ILL_CONDITIONED, 0.0
    for again in range(2):  # a second pass repairs heavy cancellation
        weight = _mix_remainder(hull, again > 0)
        if fills_space and (again or state.is_accurate):
            break
        left = _subtract_mix(hull, X, origin)
        if left > _CANCELLED * whole and not fills_space:
            break
    if state.affine:
        hull.mix[state.anchor] += 1 - weight
    return left if left > _DEPENDENT * whole and not fills_space else 0.0


@inlined
def _mix_remainder(hull: Hull, add: bool) -> float:
    """Put the remainder's mix in `scratch`, and in or on `mix`. Returns the sum of `mix`."""
    weights = spread(0.0)
    for start in range(0, hull.state.slots, DOUBLES):
        part = combine(spread(0.0), hull.remainder, hull.gradients, start)
        store(hull.scratch, start, part)
        mix = part + load(hull.mix, start) if add else part
        store(hull.mix, start, mix)
        weights = weights + mix
    return total(weights)


@inlined
def _subtract_mix(hull: Hull, X: Floats, origin: Floats) -> float:
    """Take the mix in `scratch` off the remainder. Returns the squared length that is left."""
    squares = spread(0.0)
    for start in range(0, len(origin), DOUBLES):
        left, base = load(hull.remainder, start), load(origin, start)
        for slot in range(hull.state.slots):
            left = left - spread(hull.scratch[slot]) * (load(X[hull.row[slot]], start) - base)
        store(hull.remainder, start, left)
        squares = squares + left * left
    return total(squares)


@inlined
def free_slot(hull: Hull) -> int:
    state = hull.state
    if state.count < state.slots:
        for slot in range(state.slots):
            if hull.row[slot] == EMPTY:
                return slot
    if state.slots % DOUBLES == 0:
        _zero_block(hull, state.slots)
    state.slots += 1
    return state.slots - 1


@inlined
def append(hull: Hull, slot: int, row: int, squared_length: float) -> None:
    """Put the row just projected into a free slot. An affine hull's first needs no projection."""
    state = hull.state
    hull.row[slot] = row
    state.count += 1
    if state.count == state.affine:
        state.anchor = slot
    elif squared_length > 0:
        hull.mix[slot] = -1.0
        _subtract_outer(hull, 1 / squared_length, hull.remainder, hull.mix)


@inlined
def remove(hull: Hull, X: Floats, slot: int, rough: bool) -> float:
    """Empty a slot: make the other gradients orthogonal to its own. Returns that one's square."""
    state = hull.state
    hull.row[slot], hull.longest[slot] = EMPTY, 0.0
    state.count, state.age = state.count - 1, state.age + 1
    if slot == state.anchor and state.count:
        state.anchor = 0
        while hull.row[state.anchor] == EMPTY:
            state.anchor += 1
    for j in range(len(hull.gradients)):
        hull.normal[j] = hull.gradients[j, slot]
    for start in range(0, state.slots, DOUBLES):
        store(hull.scratch, start, combine(spread(0.0), hull.normal, hull.gradients, start))
    own, is_spoilt = hull.scratch[slot], True
    if own > 0:
        for start in range(0, state.slots, DOUBLES):
            store(hull.scratch, start, load(hull.scratch, start) / spread(own))
        is_spoilt = _subtract_outer(hull, 1.0, hull.normal, hull.scratch)
    is_old = state.age > (_OLDEST_IF_ROUGH if rough else _OLDEST)
    if is_spoilt or is_old or state.count <= state.affine:
        _rebuild(hull, X)
        state.is_accurate = False
    return own


@inlined
def project_again(hull: Hull, slot: int, squared_length: float, squared_normal: float) -> float:
    """As `project` for the same row, after one `remove` that left the hull accurate.

    It does not read the rows, and so is quicker, but lets rounding errors add up.
    """
    share = hull.mix[slot]
    for start in range(0, hull.state.slots, DOUBLES):
        store(hull.mix, start, load(hull.mix, start) - spread(share) * load(hull.scratch, start))
    kept, added = spread(1.0 if squared_length > 0 else 0.0), spread(share / squared_normal)
    for start in range(0, len(hull.normal), DOUBLES):
        remainder = kept * load(hull.remainder, start) + added * load(hull.normal, start)
        store(hull.remainder, start, remainder)
    return squared_length + share * share / squared_normal


@inlined
def _subtract_outer(hull: Hull, factor: float, by_feature: Floats, by_slot: Floats) -> bool:
    """Take a multiple of an outer product off the gradients.

    Returns whether one of them is now so much shorter than it once was that rounding swamps it.
    """
    norm = lost = spread(0.0)
    for start in range(0, hull.state.slots, DOUBLES):
        line, squares = spread(factor) * load(by_slot, start), spread(0.0)
        for j in range(len(hull.gradients)):
            updated = load(hull.gradients[j], start) - spread(by_feature[j]) * line
            store(hull.gradients[j], start, updated)
            squares = squares + updated * updated
        longest = larger(squares, load(hull.longest, start))
        store(hull.longest, start, longest)
        norm, lost = norm + squares, larger(longest - spread(_SHRUNK) * squares, lost)
    hull.state.norm = total(norm)
    return highest(lost) > 0


@inlined
def _zero_block(hull: Hull, start: int) -> None:
    store(hull.mix, start, spread(0.0))
    store(hull.longest, start, spread(0.0))
    for j in range(len(hull.gradients)):
        store(hull.gradients[j], start, spread(0.0))


@inlined
def refresh(hull: Hull, X: Floats) -> None:
    """Rebuild early, so that the many runs from a snapshot need not each do it."""
    if hull.state.age > _OLD:
        _rebuild(hull, X)


@vectorised
def _rebuild(hull: Hull, X: Floats) -> None:
    state = hull.state
    state.count, state.age, state.norm = 0, 0, 0.0
    for start in range(0, state.slots, DOUBLES):
        _zero_block(hull, start)
    for slot in range(state.slots):
        row = hull.row[slot]
        if row != EMPTY:
            is_first = state.count < state.affine
            append(hull, slot, row, 0.0 if is_first else project(hull, X, X[row]))
