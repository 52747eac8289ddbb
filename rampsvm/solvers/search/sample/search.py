"""The sample search: branch on rows. It suits many features, kernels, and few outliers.

A node has decided some rows. A *kept* row pays its hinge and stays above the kink (under the step
loss, it meets the margin). A row *given up* pays its price and stays below the kink. The others pay
nothing, so the node's convex value is a lower bound, and no big-M is needed. `cores` raises it.
A node that gives up more rows than ``max_outliers`` holds no model.

A node is written as its decisions in order: ``row`` if kept, ``~row`` if given up.
"""

import math
from typing import NamedTuple

import numpy as np

from rampsvm.core.settings import Settings
from rampsvm.numerics.arrays import Floats, Ints, Singles
from rampsvm.numerics.jit import compiled, entry_point
from rampsvm.numerics.vectors import copy
from rampsvm.presolve.reduced import Reduced
from rampsvm.solvers import effort
from rampsvm.solvers.active_set.certificate import certified_value, solve_up_to
from rampsvm.solvers.active_set.constraints import PaddedRows, fill_margins, rows_of
from rampsvm.solvers.active_set.snapshots import (
    Snapshots,
    new_snapshots,
    restore,
    save,
    saved_height,
    snapshot_bytes,
)
from rampsvm.solvers.active_set.solver import (
    ActiveSet,
    clear,
    give_up,
    keep,
    new_active_set,
    optimise,
)
from rampsvm.solvers.effort import work_of
from rampsvm.solvers.heuristics.insertion import objective_at
from rampsvm.solvers.search.dive import NODE_BYTES, Dive, DiveState, Limits, Node
from rampsvm.solvers.search.journal import (
    BRANCH,
    NODE,
    ends_the_dive,
    is_kept,
    new_journal,
    note,
    note_multipliers,
)
from rampsvm.solvers.search.sample.activity import learn
from rampsvm.solvers.search.sample.branching import (
    best_row,
    price_weights,
    strong_branch,
    weigh_rows,
)
from rampsvm.solvers.search.sample.cores import Cores, bound_from_cores, new_cores, raise_level
from rampsvm.solvers.search.sample.ledger import new_ledger, settle

_LOOKAHEAD = 3  # each try costs a solve, and the gain is small
_INHERITED_ROWS = 5_000  # 20 kB for each open node
_STACK_BYTES = 64 << 20  # a deeper dive hands its nodes back to the tree


class SampleDive(DiveState):
    cores: bool
    learning: bool
    tries: int


class Stack(NamedTuple):
    """The branchings whose second child, which gives the row up, is still to come."""

    saved: Snapshots
    row: Ints
    bound: Floats
    level: Floats
    activity: Singles


class Scratch(NamedTuple):
    margins: Floats
    """Under the node's own model."""
    trial: Floats
    weights: Floats
    priorities: Floats
    found: Floats
    """The best point seen."""
    dive: SampleDive


class SampleSearch:
    """One thread's workspace."""

    name = "sample"

    def __init__(
        self, reduced: Reduced, settings: Settings, other: object = None, journal: bool = False
    ) -> None:
        self.rows = rows_of(reduced)
        n, d = reduced.X.shape
        self.restart_work: float = effort.DIVE_PER_CELL * n * d
        self.node_bytes = NODE_BYTES + 4 * n * (n <= _INHERITED_ROWS)
        self.qp = new_active_set(self.rows, walled=True)
        self.journal = new_journal(n, journal)
        self.cores = new_cores(self.rows, new_ledger(reduced), self.journal)
        self.activity = self.cores.chooser.activity[:n]
        depth = max(2, min(n + 2, _STACK_BYTES // snapshot_bytes(self.qp)))
        saved, row = new_snapshots(self.qp, depth), np.zeros(depth, np.int64)
        activity = np.zeros((depth, n), np.float32)
        self.stack = Stack._make([saved, row, *np.zeros((2, depth)), activity])
        dive = SampleDive.zeros()
        dive.cores, dive.learning = settings.uses("cores"), settings.uses("learning")
        dive.tries = _LOOKAHEAD if settings.uses("lookahead") else 1
        priorities = price_weights(self.rows, self.cores)
        self.scratch = Scratch._make([*np.zeros((3, n)), priorities, np.zeros(d + 1), dive])

    def roots(self, objective: float) -> list[Node]:
        return [Node(0.0, np.flatnonzero(np.isinf(self.rows.prices)))]  # the trusted rows are kept

    def dive(self, node: Node, limits: Limits) -> Dive:
        limits.write(self.scratch.dive, node)
        self.cores.state.level = node.level
        if node.activity is not None:
            self.activity[:] = node.activity
        return self._run(node.content)

    def resume(self, limits: Limits) -> Dive:
        limits.lower(self.scratch.dive)
        return self._run(np.empty(0, np.int64))

    def _run(self, decisions: Ints) -> Dive:
        state, constraints = self.scratch.dive, self.qp.constraints
        _dive(self.qp, self.rows, self.stack, self.cores, self.scratch, decisions)
        rows = constraints.row[: self.qp.state.height]
        path = np.where(constraints.sign[: len(rows)] == self.rows.y[rows], rows, ~rows)
        left = [self._second_child(k, path) for k in range(state.depth)]
        if state.open:
            left.append(Node(state.bound, path, self.cores.state.level, _to_pass_on(self.activity)))
        return Dive.read(state, left, self.scratch.found)

    def _second_child(self, k: int, path: Ints) -> Node:
        stack = self.stack
        decisions = path[: saved_height(stack.saved, k) + 1].copy()
        decisions[-1] = ~stack.row[k]
        return Node(stack.bound[k], decisions, stack.level[k], _to_pass_on(stack.activity[k]))


def _to_pass_on(activity: Singles) -> Singles | None:
    """None if there are too many rows to store it, and the workspace's own has to do."""
    return activity.copy() if len(activity) <= _INHERITED_ROWS else None


@entry_point
def _dive(
    qp: ActiveSet, rows: PaddedRows, stack: Stack, cores: Cores, scratch: Scratch, decisions: Ints
) -> None:
    search_below(qp, rows, stack, cores, scratch, decisions)


@compiled
def search_below(
    qp: ActiveSet, rows: PaddedRows, stack: Stack, cores: Cores, scratch: Scratch, decisions: Ints
) -> None:
    """Search depth first below a node, until it is done or a limit is reached."""
    dive, activity, n = scratch.dive, cores.chooser.activity, len(rows.y)
    if not dive.is_resumed:
        _replay(qp, rows, decisions)
        optimise(qp, rows, max(dive.cutoff - settle(cores.ledger, qp, rows), 0.0))
    qp.state.work = dive.work
    while dive.nodes < dive.node_limit and dive.work < dive.work_limit and not dive.improved:
        k = dive.depth
        if k == len(stack.row) or ends_the_dive(cores.journal):
            return
        paid = settle(cores.ledger, qp, rows)
        if paid == math.inf:
            row, dive.bound = -1, math.inf
        else:
            row = _visit(qp, rows, stack.saved, cores, scratch, paid)
            if is_kept(cores.journal):
                note(cores.journal, BRANCH)
                note(cores.journal, row)
        dive.nodes += 1
        dive.work = qp.state.work
        if row >= 0:
            stack.row[k], stack.bound[k] = row, dive.bound
            stack.level[k], dive.depth = cores.state.level, k + 1
            copy(stack.activity[k], activity, n)
            keep(qp, rows, row)
            continue
        dive.closed_bound = min(dive.closed_bound, dive.bound)
        if k == 0:
            dive.open = False
            return
        dive.depth = k = k - 1
        restore(qp, stack.saved, k)
        copy(activity, stack.activity[k], n)
        give_up(qp, rows, stack.row[k])
        dive.bound, cores.state.level = stack.bound[k], stack.level[k]


@compiled
def _replay(qp: ActiveSet, rows: PaddedRows, decisions: Ints) -> None:
    """Give the solver a node's constraints."""
    clear(qp)
    for code in decisions:
        if code >= 0:
            keep(qp, rows, code)
        else:
            give_up(qp, rows, ~code)


@compiled
def _visit(
    qp: ActiveSet, rows: PaddedRows, saved: Snapshots, cores: Cores, scratch: Scratch, paid: float
) -> int:
    """Raise ``dive.bound`` for the solver's node. Returns the row to branch on, or −1 to close it.

    Closing is always safe, because the caller then counts the node's bound in the closed bound.
    """
    dive, state, rounding = scratch.dive, cores.state, rows.facts.rounding
    # One rounding is the cores' slack. The others cover the sums of prices here and there.
    state.room, state.slack = dive.cutoff * (1 + 5 * rounding) - paid, dive.cutoff * rounding
    value = solve_up_to(qp, rows, state.room)
    if is_kept(cores.journal):  # which has only the last multipliers
        value = certified_value(qp, rows)
        note(cores.journal, NODE)
        note_multipliers(cores.journal, qp.constraints.row, qp.constraints.alpha, qp.state.height)
    state.level, state.count = max(state.level, value), 0
    dive.bound = max(dive.bound, (paid + state.level) * (1 - rounding))
    if dive.bound >= dive.cutoff or qp.state.value >= state.room:
        return -1
    _try_model(qp, rows, scratch, scratch.margins)
    weigh_rows(qp, cores, scratch.margins, scratch.priorities, scratch.weights)
    if best_row(scratch.margins, scratch.weights) < 0:
        return -1
    save(qp, saved, dive.depth)
    if dive.cores:
        dive.closed_bound = min(dive.closed_bound, dive.cutoff)  # for the models below the level
        if raise_level(qp, rows, saved, dive.depth, cores):
            dive.bound = dive.cutoff
            return -1
        if not is_kept(cores.journal):  # a proof has no use for a bound short of the cut-off
            dive.bound = max(dive.bound, (paid + bound_from_cores(cores)) * (1 - 3 * rounding))
        _try_model(qp, rows, scratch, scratch.trial)
        if dive.learning:
            learn(cores.chooser, scratch.trial)
        restore(qp, saved, dive.depth)
        weigh_rows(qp, cores, scratch.margins, scratch.priorities, scratch.weights)
    margins, weights = scratch.margins, scratch.weights
    return strong_branch(qp, rows, saved, dive.depth, margins, weights, dive.tries, state.room)


@compiled
def _try_model(qp: ActiveSet, rows: PaddedRows, scratch: Scratch, margins: Floats) -> None:
    """Fill in the margins of the solver's model, and note it if it beats the best one seen."""
    d = len(rows.columns)
    fill_margins(margins, rows, qp.w, qp.state.b)
    qp.state.work += work_of(effort.MARGINS, len(margins), len(margins) * d)
    value = objective_at(qp, rows, margins)
    if value < scratch.dive.wanted:
        scratch.dive.wanted, scratch.dive.improved = value, True
        copy(scratch.found, qp.w, d)
        scratch.found[d] = qp.state.b
