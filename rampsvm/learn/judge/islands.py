"""Clumps of rows that lie apart, and that the linear ramp model gives up.

Under a flexible kernel such rows vouch for each other, whatever their label. So they are judged by
a linear model of the other rows, and by their nearest neighbours outside. A clump that both reject
is probably wrong if it is also far tighter than its class, as copies and stuck sensors are.
Otherwise it may be a class's second mode.
"""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from rampsvm.core.settings import Settings
from rampsvm.learn.decision import Judgement
from rampsvm.learn.judge.candidates import Candidate
from rampsvm.learn.scaling import distances, standard_scales
from rampsvm.learn.task import Task
from rampsvm.learn.training import train
from rampsvm.numerics.arrays import Floats, Ints, scale_columns

_APART = 1.5  # times the longest link inside, to the nearest other row
_FEWEST, _LEAST_SHARE = 5, 0.02  # fewer rows cannot outvote the rest
_MOST_SHARE = 0.3  # of all rows; beyond it, clumps are simply what the data is made of
_PURE, _MOST_OF_CLASS = 0.8, 0.75
_TIGHT = 3  # by chance, the logarithm of k rows' spacing varies by about 1 / √k
_NEIGHBOURS = 20  # outside the clump, which must speak against its label too
_C = 3.0  # for rows of unit variance
_DOUBT_IF_TIGHT, _DOUBT = 0.95, 0.2


class Island(NamedTuple):
    rows: Ints
    said: Judgement
    doubt: float
    """The chance that its labels are wrong."""


def find_islands(task: Task, sample: Ints) -> list[Island]:
    """Looks among the rows of the sample, and then takes in all others that lie as near."""
    scales = standard_scales(task.X[sample])
    found = _islands(replace(task, X=scale_columns(task.X, scales)), sample)
    if found or np.isin(scales, (0, 1)).all():
        return found
    return _islands(task, sample)  # a far clump widens the very spreads that it is scaled by


def _islands(task: Task, sample: Ints) -> list[Island]:
    from sklearn.metrics import pairwise_distances_argmin_min

    part = task.take(sample)
    apart = distances(part.X)
    clumps = [(rows, reach) for rows, reach in _clumps(apart) if _is_offshoot(part, rows)]
    inside = np.isin(np.arange(len(sample)), [row for rows, _ in clumps for row in rows])
    if not 0 < inside.mean() <= _MOST_SHARE:
        return []
    C = _C * Candidate.linear(part.X, np.ones(part.X.shape[1])).view.scales[0] ** 2
    options = {"loss": "ramp", "kernel": "linear", "C": C}
    # Unbalanced, the model could give up a rare class, and every clump of it.
    rest = replace(part, options=options, weights=part.labels.weights * ~inside).balanced()
    function, found = train(rest, Settings("heuristic", None, 1e-3), effort=0).function, []
    for rows, reach in clumps:
        label = np.bincount(part.y[rows]).argmax()
        margins = function.judge(part.X[rows]).margins_of(part.y[rows])
        nearest = np.argsort(apart[np.ix_(rows, ~inside)].mean(axis=0))[:_NEIGHBOURS]
        support = np.mean(part.y[~inside][nearest] == label)
        if np.median(margins) < -1 and support < np.mean(part.y == label):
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
