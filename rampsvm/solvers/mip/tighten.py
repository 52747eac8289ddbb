"""Tightens the ranges of a ramp or step model with the relaxations of our own searches.

Only models no worse than the incumbent matter. With few features, the box search refines a cover
of all of those; the ranges of w, b and each margin are then read off the boxes. With many, the
sample search probes rows: if giving a row up (or keeping it) costs more than the incumbent
whatever else is done, its z is fixed. Each fixed row strengthens the later probes.
"""

import heapq
import itertools
import math
from collections.abc import Callable
from dataclasses import replace

import numpy as np

from rampsvm.core.control import Control
from rampsvm.core.model import Model
from rampsvm.numerics.arrays import Floats
from rampsvm.presolve.reduced import Reduced
from rampsvm.presolve.restate import is_reducible, presolve
from rampsvm.solvers.effort import TIGHTENING_DIVE
from rampsvm.solvers.mip.layout import Layout
from rampsvm.solvers.mip.ranges import SAFETY, Ranges
from rampsvm.solvers.search.box.search import BoxSearch
from rampsvm.solvers.search.dive import Limits, Node
from rampsvm.solvers.search.sample.search import SampleSearch

_COVER_FEATURES = 6  # with more, the cover stays too coarse to fix rows
_WORK = 2e9  # about two seconds
_WORK_PER_SQUARED_ROW = 3e5  # the solver finishes a small model sooner than we tighten it
_SHARE_OF_TIME = 0.3  # the solver needs the rest
_BOXES_A_BLOCK = 1 << 20  # 8 MB for each array of ranges


def tighten(
    layout: Layout, ranges: Ranges, objective: float, control: Control, may_fix: bool = True
) -> tuple[Ranges, float]:
    """Narrower ranges, and a lower bound on the optimum that comes with them.

    The ranges of w, b and the margins hold for every model whose objective is at most `objective`.
    Fixing z also assumes that each row takes its cheaper option, so `may_fix` must be False if
    other constraints could forbid that. Other variants than the l1 norm count as such constraints.
    """
    problem = layout.problem
    moves_b = not (problem.constraints and problem.constraints.A[:, -1].any())
    if not (is_reducible(problem) and moves_b) or problem.loss.regression or objective <= 0:
        return ranges, 0.0
    may_fix &= set(problem.variants) <= {"the l1 norm"}
    cutoff, problem = objective * SAFETY, problem.plain()
    if layout.problem.norm == "l1":
        # ‖w‖₁ ≤ U gives ½‖w‖₂² ≤ ½U‖w‖₁. So ½U times the l1 objective is at least the
        # l2 objective with costs ½U times as high.
        problem, cutoff = problem.with_C(problem.C * cutoff / 2), cutoff**2 / 2
    reduced = presolve(problem)
    leaves_span = not may_fix or layout.problem.norm == "l1"
    if leaves_span and reduced.X.shape[1] < problem.d + (problem.bias == "penalized"):
        return ranges, 0.0  # its optimum may need the directions that presolve dropped
    deadline = control.statistics.seconds + _SHARE_OF_TIME * control.limits.seconds_left

    allowance = min(_WORK, _WORK_PER_SQUARED_ROW * len(reduced.y) ** 2)

    def is_spent(work: float) -> bool:
        return work >= allowance or control.should_stop() or control.statistics.seconds >= deadline

    bound = 0.0
    if problem.kernel.linear and reduced.X.shape[1] <= _COVER_FEATURES:
        boxes = _cover(BoxSearch(reduced, control.settings), cutoff, control.target_gap, is_spent)
        if boxes:  # else no model is as good as `objective`, and any ranges will do
            ranges = _read_ranges(layout, reduced, boxes, ranges, may_fix)
        bound = min([cutoff, *(box.bound for box in boxes)]) * objective / cutoff
    elif may_fix:
        ranges = _probe(layout, reduced, ranges, cutoff, control, is_spent)
    return ranges, bound


def _cover(
    search: BoxSearch, cutoff: float, gap: float, is_spent: Callable[[float], bool]
) -> list[Node]:
    """Boxes that hold every model below the cut-off, refined where the bound is lowest."""
    serial = itertools.count()
    heap = [(0.0, next(serial), root) for root in search.roots(cutoff)]
    stuck: list[Node] = []
    work = 0.0
    while heap and heap[0][0] < cutoff * (1 - max(gap, 1e-5)) and not is_spent(work):
        node = heapq.heappop(heap)[2]
        nodes = 8 + int(work / 2e6)  # longer dives as the cover proves to be large
        dive = search.dive(node, Limits(cutoff, -math.inf, nodes, math.inf))
        work += dive.work + TIGHTENING_DIVE
        if dive.closed_bound < cutoff:  # rounding closed a part that may hold such a model
            stuck.append(node)
            continue
        for child in dive.left:
            heapq.heappush(heap, (child.bound, next(serial), child))
    return stuck + [entry[2] for entry in heap]


def _read_ranges(
    layout: Layout, reduced: Reduced, boxes: list[Node], ranges: Ranges, may_fix: bool
) -> Ranges:
    problem = layout.problem
    lower, upper, _ = np.split(np.array([box.content for box in boxes]), 3, axis=1)
    units = np.eye(reduced.X.shape[1] + 1)[: lower.shape[1]]
    # Row k of `images` is the layout's (w, b) for the k-th unit vector of the boxes' coordinates.
    images = np.array([np.append(*layout.point_of(_unscaled(reduced, unit))) for unit in units])
    least, most = _extremes(lower, upper, images)
    to_margins = images @ (np.column_stack([layout.X, np.ones(problem.n)]).T * problem.y)
    low, high = _extremes(lower, upper, to_margins)
    fixed = ranges.fixed
    if may_fix:
        fixed = np.where(
            low >= problem.capped_loss.kink, 0, np.where(high < problem.capped_loss.kink, 1, -1)
        )
    big_m = np.clip(1 - low, 0.0, ranges.big_m)
    return Ranges(np.maximum(least, ranges.lower), np.minimum(most, ranges.upper), big_m, fixed)


def _unscaled(reduced: Reduced, point: Floats) -> Model:
    return reduced.restore(point, meet=False)


def _extremes(lower: Floats, upper: Floats, forms: Floats) -> tuple[Floats, Floats]:
    """The range of each column of `forms`, as a linear function, over all the boxes."""
    least, most = np.full(forms.shape[1], np.inf), np.full(forms.shape[1], -np.inf)
    block = max(1, _BOXES_A_BLOCK // forms.shape[1])
    for first in range(0, len(lower), block):
        low, high = lower[first : first + block], upper[first : first + block]
        middle = (low + high) / 2 @ forms
        radius = ((high - low) / 2 + (SAFETY - 1) * (abs(low) + abs(high))) @ np.abs(forms)
        least = np.minimum(least, (middle - radius).min(axis=0))
        most = np.maximum(most, (middle + radius).max(axis=0))
    return least, most


def _probe(
    layout: Layout,
    reduced: Reduced,
    ranges: Ranges,
    cutoff: float,
    control: Control,
    is_spent: Callable[[float], bool],
) -> Ranges:
    """Fix each row to the incumbent's choice where the opposite one is proved worse."""
    assert control.incumbent.model is not None
    search = SampleSearch(reduced, control.settings)
    excess = reduced.margins(reduced.locate(control.incumbent.model)) - reduced.loss.kink + 1e-7
    waiting = [int(row if excess[row] >= 0 else ~row) for row in np.argsort(-np.abs(excess))]
    decided: list[int] = []
    work, allowance = 0.0, 2e5
    while waiting and not is_spent(work):
        for code in list(waiting):
            if is_spent(work):
                break
            opposite = Node(0.0, np.array([*decided, ~code], dtype=np.int64))
            dive = search.dive(opposite, Limits(cutoff, -math.inf, 2**62, allowance))
            work += dive.work + TIGHTENING_DIVE
            if not dive.left and dive.closed_bound >= cutoff:
                decided.append(code)
                waiting.remove(code)
        allowance *= 4
    choice = np.full(len(excess) + 1, -1)  # the last entry serves the rows of weight 0
    for code in decided:
        choice[max(code, ~code)] = code < 0
    return _limit_by_fixed_rows(
        layout, replace(ranges, fixed=choice[reduced.sample_of_row]), cutoff
    )


def _limit_by_fixed_rows(layout: Layout, ranges: Ranges, cutoff: float) -> Ranges:
    """Rows given up use part of the objective, and a kept row holds up its class's margins."""
    problem, X = layout.problem, layout.X
    if problem.norm == "l1":
        return ranges
    paid = problem.capped_loss.height * problem.costs[ranges.fixed == 1].sum()
    W = math.sqrt(2 * max(cutoff - paid, 0.0)) * SAFETY
    big_m = ranges.big_m.copy()
    for row in np.flatnonzero(ranges.fixed == 0):
        distance = np.linalg.norm(X - X[row], axis=1)
        held = np.minimum(big_m, 1 - problem.capped_loss.kink + W * distance)
        big_m = np.where(problem.y == problem.y[row], held, big_m)
    reach = np.append(np.full(X.shape[1], W), np.inf)
    lower, upper = np.maximum(ranges.lower, -reach), np.minimum(ranges.upper, reach)
    return Ranges(lower, upper, big_m, ranges.fixed)
