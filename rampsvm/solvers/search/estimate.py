"""Estimates the work in a search tree by sampling it, level by level.

Each level is expanded and then thinned at random to a few nodes, whose weights grow to stand for
those left out (Knuth, Math. Comp. 29, 1975; Chen, SIAM J. Computing 21, 1992). Nodes far below the
cut-off have the large subtrees, so they are kept more often.
"""

import math

import numpy as np

from rampsvm.solvers.effort import ESTIMATING_DIVE
from rampsvm.solvers.search.dive import Node
from rampsvm.solvers.search.tree import Tree

_LEVELS = 400  # a deeper tree counts as too large
_USUAL_LEVELS = 50  # over which the effort is spread
_NARROWEST = 3  # a single path says almost nothing
_SKEW = 8  # a narrow sample is right on average, but mostly misses the large subtrees


def estimate_work(tree: Tree, effort: float, enough: float, rng: np.random.Generator) -> float:
    """The work to exhaust the tree from its root, or `enough` if that is less.

    Spends about `effort`, and gives up with `enough` after ten times as much.
    """
    search, control = tree.searches[0], tree.control
    overhead, until = ESTIMATING_DIVE + search.restart_work / 4, control.work + 10 * effort
    width = max(_NARROWEST, round(effort / _USUAL_LEVELS / (overhead + tree.work_per_node)))
    limits = tree.limits(1, math.inf)._replace(wanted=-math.inf)
    level = search.roots(tree.heuristic.value)
    weights = np.full(len(level), 1 + _SKEW / width)
    total = 0.0
    for _ in range(_LEVELS):
        children: list[Node] = []
        inherited: list[float] = []
        for node, weight in zip(level, weights, strict=True):
            if control.work > until or control.limit_reached():
                return enough
            dive = search.dive(node, limits)
            control.work += dive.work + overhead
            total += weight * dive.work
            children += dive.left
            inherited += [weight] * len(dive.left)
        if not children or total > enough:
            return min(total, enough)
        level, weights = _thin(children, np.array(inherited), limits.cutoff, width, rng)
    return enough


def _thin(
    nodes: list[Node], weights: np.ndarray, cutoff: float, width: int, rng: np.random.Generator
) -> tuple[list[Node], np.ndarray]:
    if len(nodes) <= width:
        return nodes, weights
    room = np.array([1 - node.bound / cutoff for node in nodes])
    promise = weights * (room + 1e-6) ** 2
    chance = np.minimum(width * promise / promise.sum(), 1.0)
    marks = np.floor(np.cumsum(np.append(rng.random(), chance)))  # systematic sampling
    kept = np.flatnonzero(np.diff(marks))
    return [nodes[k] for k in kept], weights[kept] / chance[kept]
