"""Projects onto the affine hull of a few rows, which come and go.

The projection of x is ``Σ mix_s x_s`` over the rows in the *slots*. Each mix_s is an affine
function of x, and its gradient is kept: together they are the pseudo-inverse of the rows. A row
comes or goes by one rank-one update, which has none of the triangular loops that make a small QR
factorisation slow. But each update feeds on the errors of the last, so that they grow
exponentially, and the gradients have to be rebuilt from the rows every so often.

Differences are taken from one of the rows, the *anchor*. If not `affine`, it is the rows'
linear span, and its origin is X's last row, which is zero. A row whose unit is 0 is a direction and
not a point: it adds to the span, no anchor is taken from it, and it cannot be the anchor.
"""

from typing import NamedTuple

import numpy as np

from rampsvm.numerics.arrays import Floats, Ints
from rampsvm.numerics.jit import Record, inlined, vectorised
from rampsvm.numerics.simd import DOUBLES, highest, larger, load, padded, spread, store, total
from rampsvm.numerics.vectors import combine

EMPTY = -1

_DEPENDENT = 1e-22  # these compare squared lengths
_CANCELLED = 1e-4  # a remainder this much shorter has lost two digits
_SHRUNK = 1e5  # a gradient this much shorter than it was is mostly rounding
_ILL_CONDITIONED = 1e7  # beyond it, one projection is not accurate enough
_OLD, _OLDEST, _OLDEST_IF_ROUGH = 10, 20, 70  # removals since the last rebuild


class BasisState(Record):
    affine: int
    slots: int  # so many have been used
    count: int  # so many are filled
    anchor: int  # a slot, or EMPTY
    has_directions: bool
    age: int  # removals since the last rebuild
    norm: float  # the gradients' sum of squares
    is_accurate: bool


class Basis(NamedTuple):
    gradients: Floats
    """One column a slot; zero for an empty one."""
    longest: Floats
    """The largest square that each gradient has had."""
    row: Ints
    """Each slot's row of X, or EMPTY, which also names X's last row."""
    units: Floats
    """Of all X's rows."""
    mix: Floats
    remainder: Floats
    """The row last projected, less its projection."""
    normal: Floats
    """The gradient of the slot last emptied."""
    scratch: Floats
    state: BasisState


def new_basis(features: int, affine: bool, units: Floats) -> Basis:
    slots = padded(features + 1)
    state = BasisState.zeros()
    state.affine, state.anchor, state.has_directions = affine, EMPTY, not units[:-1].all()
    gradients, row = np.zeros((features, slots)), np.full(slots, EMPTY)
    (longest, mix, scratch), (remainder, normal) = (
        np.zeros((3, slots)),
        np.zeros((2, padded(features))),
    )
    return Basis(gradients, longest, row, units, mix, remainder, normal, scratch, state)


@inlined
def origin_row(basis: Basis) -> int:
    return EMPTY if basis.state.anchor == EMPTY else basis.row[basis.state.anchor]


@inlined
def would_anchor(basis: Basis, row: int) -> bool:
    """Whether the row would be an affine hull's first point, which needs no projection."""
    return basis.state.anchor == EMPTY and basis.state.affine > 0 and basis.units[row] > 0


@inlined
def project(basis: Basis, X: Floats, row: int) -> float:
    """Fill `mix` and `remainder`. Returns the latter's squared length, or 0 within the hull."""
    state, origin, squares = basis.state, X[origin_row(basis)], spread(0.0)
    x, unit, is_anchored = X[row], basis.units[row], state.anchor != EMPTY
    for start in range(0, len(x), DOUBLES):
        difference = load(x, start) - spread(unit) * load(origin, start)
        store(basis.remainder, start, difference)
        squares = squares + difference * difference
    whole = left = total(squares)
    fills_space = state.count - is_anchored == len(basis.gradients)
    state.is_accurate, weight = whole * state.norm < _ILL_CONDITIONED, 0.0
    for again in range(2):  # a second pass repairs heavy cancellation
        weight = _mix_remainder(basis, again > 0)
        if fills_space and (again or state.is_accurate):
            break
        left = _subtract_mix(basis, X, origin)
        if left > _CANCELLED * whole and not fills_space:
            break
    if is_anchored:
        for slot in range(state.slots * state.has_directions):
            weight -= basis.mix[slot] * (1 - basis.units[basis.row[slot]])
        basis.mix[state.anchor] += unit - weight
    return left if left > _DEPENDENT * whole and not fills_space else 0.0


@inlined
def _mix_remainder(basis: Basis, add: bool) -> float:
    """Put the remainder's mix in `scratch`, and in or on `mix`. Returns the sum of `mix`."""
    weights = spread(0.0)
    for start in range(0, basis.state.slots, DOUBLES):
        part = combine(spread(0.0), basis.remainder, basis.gradients, start)
        store(basis.scratch, start, part)
        mix = part + load(basis.mix, start) if add else part
        store(basis.mix, start, mix)
        weights = weights + mix
    return total(weights)


@inlined
def _subtract_mix(basis: Basis, X: Floats, origin: Floats) -> float:
    """Take the mix in `scratch` off the remainder. Returns the squared length that is left."""
    squares = spread(0.0)
    for start in range(0, len(origin), DOUBLES):
        left, base = load(basis.remainder, start), load(origin, start)
        for slot in range(basis.state.slots):
            row = basis.row[slot]
            offset = load(X[row], start) - spread(basis.units[row]) * base
            left = left - spread(basis.scratch[slot]) * offset
        store(basis.remainder, start, left)
        squares = squares + left * left
    return total(squares)


@inlined
def free_slot(basis: Basis) -> int:
    state = basis.state
    if state.count < state.slots:
        for slot in range(state.slots):
            if basis.row[slot] == EMPTY:
                return slot
    if state.slots % DOUBLES == 0:
        _zero_block(basis, state.slots)
    state.slots += 1
    return state.slots - 1


@inlined
def append(basis: Basis, slot: int, row: int, squared_length: float) -> None:
    """Put the row just projected into a free slot."""
    state = basis.state
    basis.row[slot] = row
    state.count += 1
    if would_anchor(basis, row):
        state.anchor = slot
    elif squared_length > 0:
        basis.mix[slot] = -1.0
        _subtract_outer(basis, 1 / squared_length, basis.remainder, basis.mix)


@inlined
def remove(basis: Basis, X: Floats, slot: int, rough: bool) -> float:
    """Empty a slot: make the other gradients orthogonal to its own. Returns that one's square."""
    state = basis.state
    basis.row[slot], basis.longest[slot] = EMPTY, 0.0
    state.count, state.age = state.count - 1, state.age + 1
    is_adrift = slot == state.anchor and not _move_anchor(basis)
    for j in range(len(basis.gradients)):
        basis.normal[j] = basis.gradients[j, slot]
    for start in range(0, state.slots, DOUBLES):
        store(basis.scratch, start, combine(spread(0.0), basis.normal, basis.gradients, start))
    own, is_spoilt = basis.scratch[slot], True
    if own > 0:
        for start in range(0, state.slots, DOUBLES):
            store(basis.scratch, start, load(basis.scratch, start) / spread(own))
        is_spoilt = _subtract_outer(basis, 1.0, basis.normal, basis.scratch)
    is_old = state.age > (_OLDEST_IF_ROUGH if rough else _OLDEST)
    if is_spoilt or is_old or is_adrift or state.count <= state.affine:
        _rebuild(basis, X)
        state.is_accurate = False
    return own


@inlined
def _move_anchor(basis: Basis) -> bool:
    """False if no point is left."""
    for slot in range(basis.state.slots):
        if basis.units[basis.row[slot]] > 0:
            basis.state.anchor = slot
            return True
    basis.state.anchor = EMPTY
    return False


@inlined
def project_again(basis: Basis, slot: int, squared_length: float, squared_normal: float) -> float:
    """As `project` for the same row, after one `remove` that left the basis accurate.

    It does not read the rows, and so is quicker, but lets rounding errors add up.
    """
    share = basis.mix[slot]
    for start in range(0, basis.state.slots, DOUBLES):
        store(basis.mix, start, load(basis.mix, start) - spread(share) * load(basis.scratch, start))
    kept, added = spread(1.0 if squared_length > 0 else 0.0), spread(share / squared_normal)
    for start in range(0, len(basis.normal), DOUBLES):
        remainder = kept * load(basis.remainder, start) + added * load(basis.normal, start)
        store(basis.remainder, start, remainder)
    return squared_length + share * share / squared_normal


@inlined
def _subtract_outer(basis: Basis, factor: float, by_feature: Floats, by_slot: Floats) -> bool:
    """Take a multiple of an outer product off the gradients.

    Returns whether one of them is now so much shorter than it once was that rounding swamps it.
    """
    norm = lost = spread(0.0)
    for start in range(0, basis.state.slots, DOUBLES):
        line, squares = spread(factor) * load(by_slot, start), spread(0.0)
        for j in range(len(basis.gradients)):
            updated = load(basis.gradients[j], start) - spread(by_feature[j]) * line
            store(basis.gradients[j], start, updated)
            squares = squares + updated * updated
        longest = larger(squares, load(basis.longest, start))
        store(basis.longest, start, longest)
        norm, lost = norm + squares, larger(longest - spread(_SHRUNK) * squares, lost)
    basis.state.norm = total(norm)
    return highest(lost) > 0


@inlined
def _zero_block(basis: Basis, start: int) -> None:
    store(basis.mix, start, spread(0.0))
    store(basis.longest, start, spread(0.0))
    for j in range(len(basis.gradients)):
        store(basis.gradients[j], start, spread(0.0))


@inlined
def refresh(basis: Basis, X: Floats) -> None:
    """Rebuild early, so that the many runs from a snapshot need not each do it."""
    if basis.state.age > _OLD:
        _rebuild(basis, X)


@vectorised
def _rebuild(basis: Basis, X: Floats) -> None:
    state = basis.state
    state.count, state.age, state.norm, state.anchor = 0, 0, 0.0, EMPTY
    for start in range(0, state.slots, DOUBLES):
        _zero_block(basis, start)
    for slot in range(state.slots):
        row = basis.row[slot]
        if row != EMPTY:
            append(basis, slot, row, 0.0 if would_anchor(basis, row) else project(basis, X, row))
