"""Runs the searches and the heuristic in rounds of growing length, until one search is done.

Neither search wins everywhere, and n and d do not tell which will. So each gets a short try. After
that, every round estimates the size of both trees and spends its work on the smaller.
"""

import math
from functools import partial

from rampsvm.errors import InputError
from rampsvm.heuristics.improver import Improver
from rampsvm.search.box import BoxSearch
from rampsvm.search.estimate import estimate_work
from rampsvm.search.sample import SampleSearch
from rampsvm.search.tree import RESTART_WORK_PER_CELL, Tree

_BOX_FEATURES = 12
_FEW_FEATURES = 3
_FEW_ROWS = 40
_FIRST_TRY = 5e6
_FIRST_ROUND = 1e8
_GROWTH = 3
_HEURISTIC_SHARE = 0.1
_HOPELESS = 1e14


def prove(improver: Improver) -> None:
    """Raise the control's bound until the gap is closed or a limit is reached."""
    control = improver.control
    if RESTART_WORK_PER_CELL * improver.reduced.X.size > control.work_limit:
        control.work = control.work_limit  # not even one dive
        return
    trees = _plant(improver)

    def finished() -> bool:
        return control.proved or any(t.exhausted for t in trees) or bool(control.limit_reached())

    def grow(tree: Tree, work: float, threads: int) -> None:
        control.details["search"] = tree.name
        with control.phase("search"):
            tree.grow(work, threads)

    for tree in trees:
        if not finished():
            grow(tree, _FIRST_TRY, 1)
    work = _FIRST_ROUND
    while not finished():
        with control.phase("heuristic"):
            improver.walk(moves=10**9, work=_HEURISTIC_SHARE * work)
        with control.phase("estimate"):
            chosen = _choose(trees, work)
        grow(chosen, work * control.settings.threads, control.settings.threads)
        work *= _GROWTH


def _plant(improver: Improver) -> list[Tree]:
    reduced, settings = improver.reduced, improver.control.settings
    d, linear = reduced.X.shape[1], reduced.problem.kernel.linear and not reduced.trusted.any()
    if settings.search == "box" and not linear:
        raise InputError(
            "the box search takes neither kernels nor trusted rows; use search auto or sample"
        )
    box = linear and d <= _BOX_FEATURES
    sample = not box or d > _FEW_FEATURES or len(reduced.y) <= _FEW_ROWS
    if settings.search != "auto":
        box, sample = settings.search == "box", settings.search == "sample"
    kinds = [kind for kind, used in ((SampleSearch, sample), (BoxSearch, box)) if used]
    kinds = kinds[::-1] if d <= _FEW_FEATURES else kinds
    return [Tree(partial(kind, reduced, settings), improver) for kind in kinds]


def _choose(trees: list[Tree], work: float) -> Tree:
    """The tree with the least work left; if all are hopeless, the one with the best bound."""
    if len(trees) == 1:
        return trees[0]
    width = round(6 * math.sqrt(work / _FIRST_ROUND))
    least, chosen = _HOPELESS, None
    for tree in sorted(trees, key=lambda tree: -tree.work):
        total = estimate_work(tree, width, least + tree.work, tree.improver.rng)
        left = max(total - tree.work, tree.work / 2)  # a tree that outlives its estimate
        if left < least:
            least, chosen = left, tree
    return chosen or max(trees, key=lambda tree: tree.bound)
