"""Held-out residuals of a regression, by models that wrong values do not bend.

A forest is fitted to the targets' ranks, which a wrong value can change only so much. The rows
that it misses by far are left out of the next fit, and so on: first a second forest, for the
features' importances, and then least squares under each kernel.
"""

from typing import NamedTuple

import numpy as np

from rampsvm.learn.auto.candidates import first_candidates, is_narrow
from rampsvm.learn.auto.forest import grow_forest
from rampsvm.learn.auto.trials import EXACT_ROWS, Data, Trial, try_kernels
from rampsvm.learn.folds import sample_rows
from rampsvm.learn.targets import target_scale, typical_size
from rampsvm.learn.training import Task
from rampsvm.learn.workers import Workers
from rampsvm.numerics.arrays import Floats

FAR = 10.0
"""Median residuals. Real tables have heavy tails, so a nearer row may well be right."""
_HUBER = 2.0  # median residuals, beyond which a row's weight falls, as under Huber's loss
_LEAST_SIZE = 0.02  # of the targets' scale; smaller residuals are the kernel's own, and no noise
_ROUNDS = 2


class Residuals(NamedTuple):
    best: Trial
    values: Floats
    size: float
    """The median size of a residual."""


def hold_out_residuals(task: Task, seed: int, workers: Workers) -> Residuals:
    y, weights = task.y, task.independent_weights
    least_size = _LEAST_SIZE * target_scale(task)

    def without_far_rows(predicted: Floats) -> Data:
        size = max(typical_size(y - predicted, task), least_size)
        distance = np.abs(y - predicted) / size
        is_near = (distance < FAR) | task.trusted
        trust = is_near * _HUBER / np.maximum(distance, _HUBER)
        return Data(task.X, np.where(is_near, y, predicted)[:, None], weights * trust, task.groups)

    importances = None
    if is_narrow(task.X):
        values, code, counts = np.unique(y, return_inverse=True, return_counts=True)
        ranks = np.cumsum(counts) - counts / 2
        outputs = grow_forest(task.X, ranks[code, None], weights, task.groups, seed).outputs
        data = without_far_rows(np.interp(outputs[:, 0], ranks, values))
        importances = grow_forest(*data, seed).importances
    else:
        data = without_far_rows(np.full(len(y), np.median(y)))
    candidates = first_candidates(task.X, importances)
    sample = np.sort(sample_rows(task, EXACT_ROWS, seed))
    for _ in range(_ROUNDS):
        trials = try_kernels(data, candidates, sample, workers)
        candidates = [trial.candidate for trial in trials[:2]]
        data = without_far_rows(trials[0].outputs[:, 0])
    residuals = y - trials[0].outputs[:, 0]
    return Residuals(trials[0], residuals, max(typical_size(residuals, task), least_size))
