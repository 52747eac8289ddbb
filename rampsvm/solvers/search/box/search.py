"""The box search: branch on ``θ = (w, b)``. It suits few features and any number of rows.

`relaxation` relaxes the objective over a box, and `interior` finds multipliers α for the hinges.
Any ``0 ≤ α ≤ slope`` gives a function below the objective that separates by coordinate:

    constant + Σ α·target + Σ_j (½ ridge_j θ_j² − G_j θ_j),    G = linear + Σ α a.

Its minimum over the box is the bound. Where it exceeds the cut-off, the box is cut away.

That bound is exact in small boxes. Large ones get the stronger bound of `corners`.
"""

import math

import numpy as np

from rampsvm.core.settings import Settings
from rampsvm.numerics.arrays import EPSILON, Floats
from rampsvm.numerics.jit import compiled, entry_point, inlined
from rampsvm.numerics.vectors import copy, dot, fill_scores
from rampsvm.presolve.reduced import Reduced
from rampsvm.solvers import effort
from rampsvm.solvers.search.box.clusters import (
    gather,
    is_full,
    new_clusters,
)
from rampsvm.solvers.search.box.cone_penalty import (
    add_penalty,
    cut_small_tau,
    penalty_error,
)
from rampsvm.solvers.search.box.corners.bound import (
    bound_by_corners,
    cut_slabs,
    measure_sides,
    pop_multipliers,
    push_multipliers,
    suits,
)
from rampsvm.solvers.search.box.interior import lowest_point, solve
from rampsvm.solvers.search.box.leaves import close, close_by_envelopes
from rampsvm.solvers.search.box.outlier_limit import adapt_to_corners, adapt_to_envelopes, charge
from rampsvm.solvers.search.box.relaxation import (
    BOUND,
    CONSTANT,
    MULTIPLIERS,
    UNSETTLED,
    Box,
    MarginTable,
    Relaxation,
    relax,
    settle,
    start_relaxation,
)
from rampsvm.solvers.search.box.sides import TAU_WEIGHT, widest_by_error
from rampsvm.solvers.search.box.trial import try_point, try_ray
from rampsvm.solvers.search.box.workspace import Workspace, new_workspace
from rampsvm.solvers.search.dive import NODE_BYTES, Dive, Limits, Node
from rampsvm.solvers.search.journal import (
    SPLIT,
    ends_the_dive,
    is_kept,
    note,
)

_RESOLVE_BELOW = 0.3  # a box shrunk to this share is bounded again, and not halved
_TOO_CLOSE = 1 - 3e-4  # of the cut-off: from here on it takes the envelopes' exact multipliers
_TOO_LOW = 0.2  # there the penalty's curvature matters most, which the envelopes keep
_FIRST_STEPS = 4  # on the corners' multipliers, at a dive's first box, which inherits none
_WARM_SCANS, _LONGEST_RESTART = 600, 3e7  # a dive of so many scans spends little on warming up


class BoxSearch:
    """One thread's workspace. A node's content is its box's lower corner, upper corner and θ.

    Its level is the multiplier of `outlier_limit`.
    """

    name = "box"
    node_bytes = NODE_BYTES

    def __init__(
        self,
        reduced: Reduced,
        settings: Settings,
        other: "BoxSearch | None" = None,
        journal: bool = False,
    ) -> None:
        """`other` is another thread's search of the same problem, whose clusters are shared."""
        self.reduced = reduced
        clusters = other.space.clusters if other else new_clusters(reduced, settings)
        self.space: Workspace = new_workspace(reduced, settings, clusters, journal)
        self.journal = self.space.journal
        self.size, count = self.space.table.A.shape
        self.restart_work: float = (
            0 if len(clusters.rows) else effort.DIVE_PER_CELL * reduced.X.size
        )
        if len(self.space.corners.stacked):  # whose multipliers start cold
            scan = effort.CORNER_SCAN.per_cell * (count << self.size)
            self.restart_work = max(self.restart_work, min(_WARM_SCANS * scan, _LONGEST_RESTART))

    def roots(self, objective: float) -> list[Node]:
        reach = self.reduced.reach(objective)[: self.size]
        return [Node(0.0, np.concatenate([-reach, reach, np.zeros(self.size)]))]

    def dive(self, node: Node, limits: Limits) -> Dive:
        space, box, used = self.space, self.space.box, 3 * self.size
        limits.write(space.dive, node)
        box.memory[:used], box.memory[used:] = node.content, 0.0
        box.scalars[UNSETTLED], box.scalars[BOUND] = len(space.table.price), node.bound
        box.scalars[CONSTANT] = space.table.facts.paid
        box.scalars[MULTIPLIERS:] = node.level
        return self._run()

    def resume(self, limits: Limits) -> Dive:
        limits.lower(self.space.dive)
        return self._run()

    def _run(self) -> Dive:
        space, box = self.space, self.space.box
        _dive(space)
        boxes = list(space.stack[: space.dive.depth])
        if space.dive.open:
            boxes.append(box.memory)
        return Dive.read(space.dive, [self._node(memory) for memory in boxes], space.found)

    def _node(self, memory: Floats) -> Node:
        """A node has room for one multiplier. Any is valid, so two limits share their mean."""
        scalars = memory[-len(self.space.box.scalars) :].tolist()
        limits = len(self.space.table.max_outliers)
        level = sum(scalars[MULTIPLIERS : MULTIPLIERS + limits]) / max(limits, 1)
        return Node(scalars[BOUND], memory[: 3 * self.size].copy(), level)


@entry_point
def _dive(space: Workspace) -> None:
    """Search depth first below the box, until it is done or a limit is reached."""
    dive, box = space.dive, space.box
    if len(space.clusters.rows) == 0 and not dive.is_resumed:
        settle(space.table, box)  # what its ancestors had settled, which is not counted again
    space.relaxation.state.work = dive.work
    while dive.nodes < dive.node_limit and dive.work < dive.work_limit and not dive.improved:
        if dive.depth == len(space.stack) or is_full(space.trail, space.table, box):
            return
        if ends_the_dive(space.journal):
            return
        is_open = _visit(space)
        dive.nodes += 1
        dive.work = space.relaxation.state.work
        if is_open:
            continue
        dive.closed_bound = min(dive.closed_bound, box.scalars[BOUND])
        if dive.depth == 0:
            dive.open = False
            return
        dive.depth -= 1
        copy(box.memory, space.stack[dive.depth], len(box.memory))
        pop_multipliers(space.corners, space.table, box, dive.depth)


@compiled
def _visit(space: Workspace) -> bool:
    """Bound the box, then shrink or halve it. Returns False to close it instead.

    Closing is always safe, because the caller then counts the box's bound in the closed bound.
    """
    table, box, relaxation, dive = space.table, space.box, space.relaxation, space.dive
    if dive.cone:
        dive.closed_bound = min(dive.closed_bound, dive.cutoff)
        if not cut_small_tau(box, space.stiffness, dive.cutoff):
            box.scalars[BOUND] = max(box.scalars[BOUND], dive.cutoff)
            return False
    if len(space.clusters.rows):
        relaxation.state.work += gather(space.clusters, space.trail, table, box)
    else:
        relaxation.state.work += settle(table, box)
    start_relaxation(box, relaxation)
    if not charge(table, box, relaxation, dive.cutoff):
        box.scalars[BOUND] = math.inf
        return False
    if dive.cone:
        add_penalty(box, space.stiffness, relaxation)
    if suits(space.corners, table, box):
        steps = 1 if dive.nodes else _FIRST_STEPS
        bound = bound_by_corners(space.corners, table, box, relaxation, dive.cutoff, steps)
        if bound > box.scalars[BOUND]:
            box.scalars[BOUND] = bound
        if box.scalars[BOUND] >= dive.cutoff:
            return close(space, bound, table.multiplier, int(box.scalars[UNSETTLED]))
        if _TOO_LOW * dive.cutoff < bound < _TOO_CLOSE * dive.cutoff:
            adapt_to_corners(table, box, space.corners.minorant.rows, dive.cutoff)
            return _split_by_corners(space)
    return _visit_by_envelopes(space)


@inlined
def _split_by_corners(space: Workspace) -> bool:
    box, dive, errors = space.box, space.dive, space.side_errors
    measure_sides(space.corners, space.table, box, errors)
    if dive.cone:
        error = penalty_error(box, space.stiffness, space.relaxation)
        errors[len(errors) - 1] += TAU_WEIGHT * error / dive.cutoff
    if dive.shrinking:
        dive.closed_bound = min(dive.closed_bound, dive.cutoff)
        if cut_slabs(space.corners.minorant.values, box, errors) < _RESOLVE_BELOW:
            return True
    worst = 0
    for j in range(len(errors)):
        worst = j if errors[j] > errors[worst] else worst
    return _halve(space, worst)


@compiled
def _visit_by_envelopes(space: Workspace) -> bool:
    table, box, relaxation, dive = space.table, space.box, space.relaxation, space.dive
    relax(table, box, relaxation)
    solve(table, box, relaxation, space.path, dive.cutoff)
    bound, rounding_loss = _certify(table, box, relaxation, space.path.alpha, space.G)
    if bound > box.scalars[BOUND]:
        box.scalars[BOUND] = bound
    if box.scalars[BOUND] >= dive.cutoff:
        return close_by_envelopes(space, bound)
    margins = space.products
    fill_scores(margins, table.A, box.theta, 0.0, int(box.scalars[UNSETTLED]))
    if dive.cone:
        try_ray(space, margins)
    else:
        try_point(space, margins)
    adapt_to_envelopes(table, box, margins, dive.cutoff)
    if bound + 3 * rounding_loss >= dive.cutoff and not dive.improved:
        # Only rounding keeps the box open, and it would keep all its parts open.
        return close_by_envelopes(space, bound)
    error_in_tau = penalty_error(box, space.stiffness, relaxation) if dive.cone else 0.0
    if dive.shrinking and bound < dive.cutoff:
        dive.closed_bound = min(dive.closed_bound, dive.cutoff)
        if _shrink(box, relaxation.ridge, space.G, dive.cutoff - bound) < _RESOLVE_BELOW:
            return True
    return _halve(space, widest_by_error(space, margins, error_in_tau))


@compiled
def _certify(
    table: MarginTable, box: Box, relaxation: Relaxation, alpha: Floats, G: Floats
) -> tuple[float, float]:
    """The bound that α proves, and how much of it was given away to rounding. Fills G."""
    k = relaxation.state.hinges
    for i in range(k):
        alpha[i] = min(alpha[i], relaxation.slope[i]) if alpha[i] > 0 else 0.0
    bound = relaxation.state.constant + dot(alpha, relaxation.target, k)
    size = abs(relaxation.state.constant) + abs(bound)
    for j in range(len(G)):
        G[j] = relaxation.linear[j] + dot(table.A[j], alpha, k)
        theta = lowest_point(relaxation.ridge[j], G[j], box.lower[j], box.upper[j])
        bound += (relaxation.ridge[j] * theta / 2 - G[j]) * theta
        size += relaxation.ridge[j] * theta * theta
    margin = table.facts.rounding * size  # the rows' own terms are covered by their error
    return bound - margin, margin + relaxation.state.rounding_loss + dot(alpha, table.error, k)


@compiled
def _shrink(box: Box, ridge: Floats, G: Floats, slack: float) -> float:
    """Cut away where one coordinate alone uses up the slack. Returns the share of volume left.

    A step δ from the coordinate's best value raises the bound by ``|slope|·δ + ½ ridge·δ²``.
    """
    volume = 1.0
    for j in range(len(G)):
        lower, upper = box.lower[j], box.upper[j]
        best = lowest_point(ridge[j], G[j], lower, upper)
        slope = abs(ridge[j] * best - G[j])
        reach = 2 * slack / (slope + math.sqrt(slope * slope + 2 * ridge[j] * slack))
        reach = reach * (1 + 1e-9) + 8 * EPSILON * abs(best)
        if reach < upper - lower:
            box.lower[j], box.upper[j] = max(lower, best - reach), min(upper, best + reach)
            volume *= (box.upper[j] - box.lower[j]) / (upper - lower)
    return volume


@compiled
def _halve(space: Workspace, j: int) -> bool:
    """Stack one half of the box and go on with the half that holds θ. False if it is too thin."""
    box = space.box
    lower, upper = box.lower[j], box.upper[j]
    middle = (lower + upper) / 2
    if not lower < middle < upper:
        return close(space, 0.0, space.G, 0)
    in_lower = box.theta[j] < middle
    if is_kept(space.journal):
        for number in (float(SPLIT), float(j), middle, 1.0 * in_lower):
            note(space.journal, number)
    box.lower[j], box.upper[j] = (middle, upper) if in_lower else (lower, middle)
    copy(space.stack[space.dive.depth], box.memory, len(box.memory))
    push_multipliers(space.corners, space.table, box, space.dive.depth)
    space.dive.depth += 1
    box.lower[j], box.upper[j] = (lower, middle) if in_lower else (middle, upper)
    return True
