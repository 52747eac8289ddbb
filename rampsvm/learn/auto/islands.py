"""Clumps of rows that lie apart, and that the linear ramp model gives up.

Under a flexible kernel such rows vouch for each other, whatever their label. So they are judged by
a linear model of the other rows. One that it gives up is probably wrong if it is also far tighter
than its class, as copies and stuck sensors are. Otherwise it may be a class's second mode.
"""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from rampsvm.core.settings import Settings
from rampsvm.learn.auto.candidates import Candidate, distances, views
from rampsvm.learn.decision import Judgement
from rampsvm.learn.training import Task, train
from rampsvm.numerics.arrays import Floats, Ints, scale_columns

_APART = 1.5  # times the longest link inside, to the nearest other row
_FEWEST, _LEAST_SHARE = 5, 0.02  # fewer rows cannot outvote the rest
_MOST_SHARE = 0.3  # of all rows; beyond it, clumps are simply what the data is made of
_PURE, _MOST_OF_CLASS = 0.8, 0.75
_TIGHT = 3  # by chance, the logarithm of k rows' spacing varies by about 1 / √k
_C = 3.0  # for rows of unit variance
_DOUBT_IF_TIGHT, _DOUBT = 0.95, 0.2


class Island(NamedTuple):
    rows: Ints
    said: Judgement
    doubt: float
    """The chance that its labels are wrong."""


def find_islands(task: Task, sample: Ints) -> list[Island]:
    """Looks among the rows of the sample, and then takes in all others that lie as near."""
    scaled = (replace(task, X=scale_columns(task.X, view)) for view in views(task.X[sample])[::-1])
    return next(filter(None, (_islands(each, sample) for each in scaled)), [])


def _islands(task: Task, sample: Ints) -> list[Island]:
    from sklearn.metrics import pairwise_distances_argmin_min

    part = task.take(sample)
    apart = distances(part.X)
    clumps = [(rows, reach) for rows, reach in _clumps(apart) if _is_offshoot(part, rows)]
    inside = np.isin(np.arange(len(sample)), [row for rows, _ in clumps for row in rows])
    if not 0 < inside.mean() <= _MOST_SHARE:
        return []
    C = _C * Candidate.shaped("linear", 1, part.X, np.ones(part.X.shape[1])).scales[0] ** 2
    options = {"loss": "ramp", "kernel": "linear", "C": C / part.sample_weights.mean()}
    rest = replace(part, options=options, weights=part.sample_weights * ~inside)
    function, found = train(rest, Settings("heuristic", None, 1e-3), effort=0).function, []
    for rows, reach in clumps:
        if np.median(function.judge(part.X[rows]).margins_of(part.y[rows])) < -1:
            label = np.bincount(part.y[rows]).argmax()
            kin = np.flatnonzero((part.y == label) & ~inside)
            usual = _spacing(apart, kin, k := len(rows))
            is_tight = _spacing(apart, rows, k) < usual * np.exp(-_TIGHT / k**0.5)
            near = pairwise_distances_argmin_min(task.X, part.X[rows])[1] <= reach
            members = np.flatnonzero(near & (task.y == label))
            said = function.judge(task.X[members])
            found.append(Island(members, said, _DOUBT_IF_TIGHT if is_tight else _DOUBT))
    return found


def _spacing(apart: Floats, rows: Ints, neighbours: int) -> float:
    """The mean distance from each of the rows to so many of the nearest among them."""
    return float(np.sort(apart[np.ix_(rows, rows)])[:, :neighbours].mean()) if len(rows) else 0.0


def _clumps(apart: Floats) -> list[tuple[Ints, float]]:
    """The largest single-linkage clusters that lie apart, each with how near a member must be."""
    from scipy.cluster.hierarchy import linkage, to_tree

    n, found = len(apart), []
    waiting = [to_tree(linkage(apart[np.triu_indices(n, 1)], "single"))]
    while waiting:
        parent = waiting.pop()
        for node in (parent.left, parent.right):
            if node.count < max(_FEWEST, _LEAST_SHARE * n):
                continue
            if (
                node.count <= _MOST_SHARE * n
                and parent.dist > _APART * node.dist + 1e-6 * apart.max()
            ):
                found.append((np.array(node.pre_order()), (node.dist + parent.dist) / 2))
            else:
                waiting.append(node)
    return found


def _is_offshoot(task: Task, rows: Ints) -> bool:
    """Whether the rows are of one class, which lives elsewhere too, and none is trusted."""
    counts = np.bincount(task.y[rows])
    is_small = len(rows) < _MOST_OF_CLASS * np.sum(task.y == counts.argmax())
    return bool(is_small and counts.max() > _PURE * len(rows) and not task.trusted[rows].any())
