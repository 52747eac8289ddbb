"""Tries kernels by least squares, and ranks them by their held-out squared error.

For classes, the targets are 0 and 1. The squared error is then the Brier score, which is proper:
unlike accuracy, it rewards a model for ranking a rare class.

Each family of kernels moves its ridge and its sharpness while that gains. That takes a sample of
the rows if there are many. The best is then fitted to all rows, in blocks of near ones.
"""

from collections.abc import Callable, Sequence
from functools import partial
from typing import NamedTuple

import numpy as np
from scipy.optimize import isotonic_regression

from rampsvm.learn.judge.candidates import Candidate
from rampsvm.learn.judge.judges import Data, is_a_table
from rampsvm.learn.judge.ridge import FeatureRidge, GramRidge, Ridge
from rampsvm.learn.workers import Workers
from rampsvm.numerics.arrays import Floats, Ints, is_sparse
from rampsvm.numerics.bisection import near_blocks
from rampsvm.runtime.blas import blas_threads

EXACT_ROWS = 1_500  # are factorised in a twentieth of a second
_BLOCK_ROWS = 2_000
_FIRST_RIDGE, _RIDGE_STEP, _RIDGES = 1.0, 3.0, (0.01, 30.0)
_SHARPNESS_STEP, _SHARPNESSES = 3.0, (0.3, 30.0)
_LEAST_WEIGHT = 1e-6  # a row of less still gets an output, and has no say
_DOUBT = 2.0
"""Standard errors by which a sharper kernel, or a less dependable family, must be better."""


class Trial(NamedTuple):
    candidate: Candidate
    ridge: float
    outputs: Floats
    """Each row's, from a model that did not see it."""
    errors: Floats
    """Each row's weighted squared error."""

    def beats(self, other: "Trial", doubt: float = 0.0) -> bool:
        gains = other.errors - self.errors
        return bool(gains.mean() > doubt * gains.std() / np.sqrt(len(gains)))


def try_kernels(data: Data, candidates: Sequence[Candidate], workers: Workers) -> list[Trial]:
    """The best trial of each candidate's family, the winner first. The rows must be few."""
    search = partial(_search, partial(_fit_exactly, data))
    # These fits alternate between NumPy's BLAS and SciPy's. Given threads, the idle ones of each
    # library take the cores from the other, which doubles the time.
    with blas_threads(1):
        return _ranked(list(workers.map("trying kernels", search, candidates, threads=True)), data)


def on_all_rows(data: Data, trial: Trial, workers: Workers) -> Trial:
    """A trial that was made on a sample. A row learns most from its neighbours, so each block of
    near rows is fitted alone. The middle block chooses again, since more rows may suit a sharper
    kernel.
    """
    candidate = trial.candidate
    if candidate.kernel.linear and is_a_table(data.X):
        return _fit_exactly(data, candidate, trial.ridge)
    blocks = near_blocks(candidate.view.of(data.X), _BLOCK_ROWS)
    outputs = np.empty_like(data.targets)
    with blas_threads(1):
        middle = data.take(blocks[len(blocks) // 2])
        trial = _search(partial(_fit_exactly, middle), candidate, trial.ridge)

        def fit(rows: Ints) -> None:
            block = data.take(rows)
            ridge = _ridge_of(block, trial.candidate)
            outputs[rows] = ridge.held_out(block.targets - block.mean, trial.ridge) + block.mean

        list(workers.map("judging by a kernel", fit, blocks, threads=True))
    return trial._replace(outputs=outputs)


def _ranked(trials: list[Trial], data: Data) -> list[Trial]:
    """The winner is the linear trial if none is better. Else the first that none clearly beats."""
    if data.targets.shape[1] > 1:
        trials = [trial._replace(errors=_calibrated_errors(trial, data)) for trial in trials]
    by_error = sorted(trials, key=lambda trial: trial.errors.sum())
    winner = by_error[0]
    if not winner.candidate.kernel.linear:
        winner = next(trial for trial in trials if not by_error[0].beats(trial, _DOUBT))
    return [winner, *(trial for trial in by_error if trial is not winner)]


def _calibrated_errors(trial: Trial, data: Data) -> Floats:
    """After the best rising map of each class's outputs.

    A linear function can rank the rows perfectly, and still be far from their probabilities.
    """
    errors = np.zeros(len(data.weights))
    for outputs, targets in zip(trial.outputs.T, data.targets.T, strict=True):
        order = np.argsort(outputs)
        fitted = isotonic_regression(targets[order], weights=data.weights[order] + _LEAST_WEIGHT).x
        errors[order] += (fitted - targets[order]) ** 2
    return data.weights * errors


def _search(
    fit: Callable[[Candidate, float], Trial], candidate: Candidate, ridge: float = _FIRST_RIDGE
) -> Trial:
    """The candidate at its best sharpness."""
    best = fit(candidate, ridge)
    if candidate.sharpness is None:
        return best
    for step, doubt in ((_SHARPNESS_STEP, _DOUBT), (1 / _SHARPNESS_STEP, 0.0)):
        while _SHARPNESSES[0] <= (best.candidate.sharpness or 0) * step <= _SHARPNESSES[1]:
            trial = fit(best.candidate.sharpened(step), best.ridge)
            if not trial.beats(best, doubt):
                break
            best = trial
        if best.candidate is not candidate:
            break
    return best


def _ridge_of(data: Data, candidate: Candidate) -> Ridge:
    rows, weights = candidate.rows(data.X), np.maximum(data.weights, _LEAST_WEIGHT)
    if candidate.kernel.linear and not is_sparse(rows) and rows.shape[1] < len(rows):
        return FeatureRidge(np.column_stack([rows, np.ones(len(rows))]), weights, data.groups)
    return GramRidge(candidate.kernel.matrix(rows, rows, rough=True), weights, data.groups)


def _fit_exactly(data: Data, candidate: Candidate, first_ridge: float) -> Trial:
    """At the best ridge."""
    fit = _ridge_of(data, candidate)
    mean = data.mean

    def at(ridge: float) -> Trial:
        outputs = fit.held_out(data.targets - mean, ridge) + mean
        errors = data.weights * ((outputs - data.targets) ** 2).sum(axis=1)
        return Trial(candidate, ridge, outputs, errors)

    best = at(first_ridge)
    for step in (_RIDGE_STEP, 1 / _RIDGE_STEP):
        while _RIDGES[0] <= best.ridge * step <= _RIDGES[1]:
            trial = at(best.ridge * step)
            if not trial.beats(best):
                break
            best = trial
        if best.ridge != first_ridge:
            break
    return best
