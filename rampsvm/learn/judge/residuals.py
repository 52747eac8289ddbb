"""Held-out residuals of a regression, by models that wrong values do not bend.

A forest is fitted to the targets' ranks, which a wrong value can change only so much. The rows
that it misses by far are left out of the panel's fits. So is a clump of wrong values, which would
vouch for each other. A residual is measured against those of the rows with a like prediction,
since large targets often have large errors.
"""

from collections.abc import Sequence
from dataclasses import replace
from itertools import chain
from typing import NamedTuple

import numpy as np
from scipy.ndimage import median_filter

from rampsvm.core.settings import Settings
from rampsvm.learn.folds import sample_rows
from rampsvm.learn.judge.candidates import Candidate
from rampsvm.learn.judge.forest import grow_forest
from rampsvm.learn.judge.judges import Data, is_a_table
from rampsvm.learn.judge.panel import ask_judges
from rampsvm.learn.judge.trials import EXACT_ROWS, Trial
from rampsvm.learn.scaling import standard_scales
from rampsvm.learn.targets import target_scale, typical_size, with_parameters
from rampsvm.learn.task import Task
from rampsvm.learn.training import train
from rampsvm.learn.workers import Workers
from rampsvm.numerics.arrays import Bools, Floats, Ints, scale_columns

FAR = 10.0
"""Local median residuals. Real tables have heavy tails, so a nearer row may well be right."""
FAR_OFF = 5.5
"""From so many a row is listed. To look costs less than to miss."""
_HUBER = 2.0  # median residuals, beyond which a row's weight falls, as under Huber's loss
_LEAST_SIZE = 0.01  # of the targets' scale; smaller residuals are the kernel's own, and no noise
_LEAST_SHARE = 0.2  # of the median of all residuals, since a local one may be small by chance
_ROUNDS = 2
_ROWS_A_FEATURE = 20  # with fewer, a linear model's own rows flatter it
_LINEAR_ROWS = 400


class Residuals(NamedTuple):
    predicted: Floats
    sizes: Floats
    """For each row, the median size of a residual at its prediction."""
    distances: Floats
    """Each residual, in those sizes."""


def residuals_of(task: Task, predicted: Floats) -> Residuals:
    errors, order = np.abs(task.y - predicted), np.argsort(predicted)
    counted = order[task.weights[order] > 0]
    window = int(np.clip(2 * np.sqrt(len(counted)), 15, 301)) | 1
    local = median_filter(errors[counted], window, mode="mirror")
    least = max(_LEAST_SHARE * typical_size(errors, task), _LEAST_SIZE * target_scale(task))
    sizes = np.maximum(np.interp(predicted, predicted[counted], local), least)
    return Residuals(predicted, sizes, errors / sizes)


def hold_out_residuals(
    task: Task, seed: int, workers: Workers, given: Sequence[Candidate] = ()
) -> tuple[Trial, Residuals]:
    """And the best kernel. With `given` candidates, only those judge."""
    y, weights = task.y, task.independent_weights
    predicted = np.full(len(y), np.median(y))
    if is_a_table(task.X):
        values, code, counts = np.unique(y, return_inverse=True, return_counts=True)
        ranks = np.cumsum(counts) - counts / 2
        outputs = grow_forest(task.X, ranks[code, None], weights, task.groups, seed).outputs
        predicted = np.interp(outputs[:, 0], ranks, values)
    sample = np.sort(sample_rows(task, EXACT_ROWS, seed))
    few = sample_rows(task, _LINEAR_ROWS, seed)
    if is_a_table(task.X) and len(few) >= _ROWS_A_FEATURE * task.X.shape[1]:
        linear = _by_linear_ramp(task, few, seed)
        if (clump := _clump_apart(task, linear, predicted)).any():
            task, predicted = task.weighted(task.weights * ~clump), linear
    for _ in range(_ROUNDS if len(y) <= EXACT_ROWS else 1):
        distances = residuals_of(task, predicted).distances
        is_near = (distances < FAR) | task.trusted
        trust = is_near * _HUBER / np.maximum(distances, _HUBER)
        data = Data(task.X, np.where(is_near, y, predicted)[:, None], weights * trust, task.groups)
        best, *of_judges = ask_judges(data, sample, seed, workers, given)
        predicted = min(
            (each[:, 0] for each in chain(*of_judges)), key=lambda p: trust @ np.abs(y - p)
        )
        given = [best.candidate]
    return best, residuals_of(task, predicted)


def _by_linear_ramp(task: Task, sample: Ints, seed: int) -> Floats:
    X = scale_columns(task.X, standard_scales(task.X[sample]))
    options = {"loss": "ramp-regression", "kernel": "linear", "C": target_scale(task)}
    settings = Settings("heuristic", None, 1e-3, seed=seed)
    part = replace(task, X=X, options=options).take(sample)
    return train(with_parameters(part, settings), settings, effort=0).function.judge(X).decisions


def _clump_apart(task: Task, linear: Floats, flexible: Floats) -> Bools:
    """The rows far from a plane that fits the others better than a flexible model does.

    Where the truth bends away from the plane, the residuals grow by degrees. So a gap must lie
    between these rows and the rest.
    """
    errors = np.abs(task.y - linear)
    size = max(typical_size(errors, task), _LEAST_SIZE * target_scale(task))
    is_off = (errors > FAR_OFF * size) & ~task.trusted
    if not is_off.any() or size > typical_size(task.y - flexible, task):
        return np.zeros_like(is_off)
    low, middle = np.quantile(errors[is_off], [0.1, 0.5])
    return is_off & (errors > FAR * size) & (low > max(middle / 2, FAR * size))
