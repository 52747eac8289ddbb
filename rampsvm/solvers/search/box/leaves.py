"""Closes a box, and notes why if a proof is being written. Both return False, as a visit does."""

from rampsvm.numerics.arrays import Floats
from rampsvm.numerics.jit import compiled, inlined
from rampsvm.solvers.search.box.interior import lowest_point
from rampsvm.solvers.search.box.relaxation import BOUND
from rampsvm.solvers.search.box.workspace import Workspace
from rampsvm.solvers.search.journal import LEAF, is_kept, note, note_multipliers


@inlined
def close_by_envelopes(space: Workspace, bound: float) -> bool:
    box, relaxation = space.box, space.relaxation
    if is_kept(space.journal):
        for j in range(len(box.theta)):
            box.theta[j] = lowest_point(relaxation.ridge[j], space.G[j], box.lower[j], box.upper[j])
    return close(space, bound, space.path.alpha, relaxation.state.hinges)


@compiled
def close(space: Workspace, bound: float, alpha: Floats, count: int) -> bool:
    """In a proof, a leaf has only the bound of its own multipliers, and of the tangent at θ."""
    journal, box = space.journal, space.box
    if is_kept(journal):
        box.scalars[BOUND] = bound if bound > 0 else 0.0
        note(journal, LEAF)
        for j in range(len(box.theta)):
            note(journal, box.theta[j] if bound > 0 else 0.0)
        count = count if bound > 0 else 0
        _prune(space, alpha, count, max(bound - space.dive.cutoff, 0.0))
        note_multipliers(journal, space.table.number, space.errors, count)
    return False


@compiled
def _prune(space: Workspace, alpha: Floats, count: int, surplus: float) -> None:
    """Put in `errors` the multipliers that the leaf needs. Without α it loses at most α × ξ."""
    for i in range(count):
        loses = alpha[i] * (1 - space.table.low[i])
        space.errors[i] = alpha[i] if 2 * count * loses >= surplus else 0.0
