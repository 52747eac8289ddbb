"""The penalty ``½‖w‖²`` over a cone's box, in the coordinates that `cone` describes.

There it is ``N(v) / 2τ²`` with ``N(v) = face + Σ stiffness_j v_j²``, which is not convex. Let ρ² be
the least N over the box, and T the largest τ. Then

    N / 2τ²  ≥  ρ² / 2τ² + (N − ρ²) / 2T²,

and the first term lies above any parabola that touches it with its least curvature, ``3ρ²/T⁴``.
That minorant is convex and separates by coordinate. Its error vanishes with the width of τ.
"""

import math

from rampsvm.numerics.arrays import Floats
from rampsvm.numerics.jit import compiled
from rampsvm.solvers.search.box.relaxation import CONSTANT, Box, Relaxation

# `stiffness` has one entry for each v_j, and the face's own in the place of τ, which comes last.


@compiled
def _least_norm(box: Box, stiffness: Floats) -> float:
    last = len(stiffness) - 1
    total = stiffness[last]
    for j in range(last):
        total += stiffness[j] * max(box.lower[j], -box.upper[j], 0.0) ** 2
    return total * (1 - 1e-14)


@compiled
def cut_small_tau(box: Box, stiffness: Floats, cutoff: float) -> bool:
    """Cut away the τ at which the penalty alone reaches the cut-off. False if nothing is left."""
    last, room = len(stiffness) - 1, cutoff - box.scalars[CONSTANT] * (1 - 1e-10)
    if room <= 0:
        return False
    least = math.sqrt(_least_norm(box, stiffness) / (2 * room)) * (1 - 1e-14)
    box.lower[last] = max(box.lower[last], least)
    return box.lower[last] < box.upper[last]


@compiled
def add_penalty(box: Box, stiffness: Floats, relaxation: Relaxation) -> None:
    """Add the minorant to the relaxation of the rows."""
    last, least = len(stiffness) - 1, _least_norm(box, stiffness)
    lower, top = box.lower[last], box.upper[last]
    touch = (min(max(box.theta[last], lower), top) + (lower + top) / 2) / 2
    value, curvature = least / (2 * touch**2), 3 * least / top**4
    for j in range(last):
        relaxation.ridge[j] = stiffness[j] / top**2
    relaxation.ridge[last] = curvature
    relaxation.linear[last] += 2 * value / touch + curvature * touch
    relaxation.state.constant += 3 * value + curvature * touch**2 / 2
    relaxation.state.constant += (stiffness[last] - least) / (2 * top**2)


@compiled
def true_penalty(theta: Floats, stiffness: Floats) -> float:
    last = len(stiffness) - 1
    total = stiffness[last]
    for j in range(last):
        total += stiffness[j] * theta[j] ** 2
    return total / (2 * theta[last] ** 2)


@compiled
def penalty_error(box: Box, stiffness: Floats, relaxation: Relaxation) -> float:
    """How far the minorant is below the penalty at the relaxed solution."""
    below = relaxation.state.constant - box.scalars[CONSTANT]
    for j in range(len(stiffness)):
        below += (relaxation.ridge[j] * box.theta[j] / 2 - relaxation.linear[j]) * box.theta[j]
    return true_penalty(box.theta, stiffness) - below
