"""The sample search: branch on rows. It suits many features, kernels, and few outliers.

A node has decided some rows. A *kept* row pays its hinge and stays above the kink (under the step
loss, it meets the margin). A row *given up* pays its price and stays below the kink. The others pay
nothing, so the node's convex value is a lower bound, and no big-M is needed.

A node is written as its decisions in order: ``row`` if kept, ``~row`` if given up.
"""

import math
from typing import NamedTuple

import numpy as np

from rampsvm.arrays import Floats, Ints
from rampsvm.convex.active_set import (
    ActiveSet,
    Rows,
    clear,
    fill_margins,
    give_up,
    keep,
    new_active_set,
    optimise,
    rows_of,
)
from rampsvm.convex.snapshots import Snapshots, new_snapshots, restore, save, snapshot_bytes
from rampsvm.jit import compiled, entry_point
from rampsvm.presolve import Reduced
from rampsvm.search.dive import Dive, Limits, Node, new_dive
from rampsvm.search.sample_bound import (
    Scratch,
    core_bound,
    hide_decided,
    most_violated,
    solve_up_to,
    try_model,
)
from rampsvm.settings import Settings

_AGAIN = -2  # rows were fixed, so the node is worth another visit
_LOOKAHEAD = 4
_STACK_BYTES = 64 << 20


class Stack(NamedTuple):
    """The branchings whose second child, which gives the row up, is still to come."""

    saved: Snapshots
    row: Ints
    bound: Floats
    paid: Floats


class SampleSearch:
    """One thread's workspace."""

    name = "sample"

    def __init__(self, reduced: Reduced, settings: Settings) -> None:
        self.rows = rows_of(reduced)
        n, d = self.rows.X.shape
        self.qp = new_active_set(self.rows, wall=self.rows.facts.kink)
        depth = max(2, min(n + 2, _STACK_BYTES // snapshot_bytes(self.qp)))
        whole = np.zeros(depth, dtype=np.int64)
        self.stack = Stack(new_snapshots(self.qp, depth), whole, np.zeros(depth), np.zeros(depth))
        shortlist = np.zeros(_LOOKAHEAD if settings.uses("lookahead") else 1, dtype=np.int64)
        dive = new_dive(cores=bool, fixing=bool, spare=float)
        dive.cores, dive.fixing = settings.uses("cores"), settings.uses("fixing")
        self.scratch = Scratch._make([*np.zeros((3, n)), shortlist, np.zeros(d + 1), dive])

    def roots(self, objective: float) -> list[Node]:
        return [Node(0.0, np.flatnonzero(np.isinf(self.rows.prices)))]  # the trusted rows are kept

    def dive(self, node: Node, limits: Limits) -> Dive:
        state, stack, demands = self.scratch.dive, self.stack, self.qp.demands
        limits.write(state, node)
        _dive(self.qp, self.rows, stack, self.scratch, node.content)
        size = self.qp.state.height
        rows = demands.row[:size]
        path = np.where(demands.sign[:size] == self.rows.y[rows], rows, ~rows)
        left = [
            Node(stack.bound[k], np.append(path[: stack.saved.size[k]], ~stack.row[k]))
            for k in range(state.depth)
        ]
        if state.open:
            left.append(Node(state.bound, path))
        return Dive.read(state, left, self.scratch.found)


@entry_point
def _dive(qp: ActiveSet, rows: Rows, stack: Stack, scratch: Scratch, decisions: Ints) -> None:
    """Search depth first below a node, until it is done or a limit is reached."""
    dive = scratch.dive
    paid = _replay(qp, rows, decisions, dive.cutoff)
    qp.state.work = 0.0
    while dive.nodes < dive.node_limit and dive.work < dive.work_limit and not dive.improved:
        if dive.depth == len(stack.row):
            return
        row = _visit(qp, rows, stack.saved, scratch, paid)
        dive.nodes += 1
        dive.work = qp.state.work
        k = dive.depth
        if row == _AGAIN:
            continue
        if row >= 0:
            stack.row[k], stack.bound[k], stack.paid[k] = row, dive.bound, paid + rows.prices[row]
            dive.depth = k + 1
            keep(qp, rows, row)
            continue
        dive.floor = min(dive.floor, dive.bound)
        if k == 0:
            dive.open = False
            return
        dive.depth = k = k - 1
        restore(qp, stack.saved, k)
        give_up(qp, rows, stack.row[k])
        dive.bound, paid = stack.bound[k], stack.paid[k]


@compiled
def _replay(qp: ActiveSet, rows: Rows, decisions: Ints, cutoff: float) -> float:
    """Set the solver up for a node. Returns the prices of its rows given up."""
    clear(qp)
    paid = 0.0
    for code in decisions:
        if code >= 0:
            keep(qp, rows, code)
        else:
            give_up(qp, rows, ~code)
            paid += rows.prices[~code]
    optimise(qp, rows, cutoff - paid)
    return paid


@compiled
def _visit(qp: ActiveSet, rows: Rows, saved: Snapshots, scratch: Scratch, paid: float) -> int:
    """Raise ``dive.bound`` for the solver's node. Returns the row to branch on, or −1 to close it.

    Closing is always safe, because the caller then counts the node's bound in the floor.
    """
    dive, shrink = scratch.dive, 1 - rows.facts.rounding
    room = dive.cutoff / shrink**2 - paid
    convex = solve_up_to(qp, rows, room)
    dive.bound = max(dive.bound, (paid + convex) * shrink)
    if dive.bound >= dive.cutoff or qp.state.value >= room:
        return -1
    fill_margins(scratch.margins, rows, qp.w, qp.state.b)
    qp.state.work += 200 + len(scratch.margins) * (3 + 0.12 * len(qp.w))
    try_model(qp, rows, scratch, scratch.margins)
    hide_decided(qp, scratch.taken)
    if most_violated(scratch.margins, scratch.taken) < 0:
        return -1
    save(qp, saved, dive.depth)
    if dive.cores:
        raised = core_bound(qp, rows, saved, dive.depth, scratch, convex, room)
        dive.bound = max(dive.bound, (paid + raised) * shrink)
        restore(qp, saved, dive.depth)
        if dive.bound >= dive.cutoff:
            return -1
        if dive.fixing and _keep_unaffordable(qp, rows, scratch):
            dive.floor = min(dive.floor, dive.cutoff)
            return _AGAIN
        hide_decided(qp, scratch.taken)
    return _dearest_row(qp, rows, saved, scratch, room)


@compiled
def _keep_unaffordable(qp: ActiveSet, rows: Rows, scratch: Scratch) -> bool:
    """Keep each row outside the cores whose price, added to their bound, reaches the cut-off."""
    height = qp.state.height
    for row in range(len(rows.y)):
        if scratch.taken[row] == 0 and rows.prices[row] >= scratch.dive.spare:
            keep(qp, rows, row)
    return qp.state.height > height


@compiled
def _dearest_row(qp: ActiveSet, rows: Rows, saved: Snapshots, scratch: Scratch, room: float) -> int:
    """Of the few most violated rows, the one that is dearest to keep."""
    dearest, highest = -1, -math.inf
    for _ in range(len(scratch.shortlist)):
        row = most_violated(scratch.margins, scratch.taken)
        if row < 0 or highest >= room:
            break
        scratch.taken[row] = math.inf
        keep(qp, rows, row)
        optimise(qp, rows, room)
        if dearest < 0 or qp.state.value > highest:
            dearest, highest = row, qp.state.value
        restore(qp, saved, scratch.dive.depth)
    return dearest
