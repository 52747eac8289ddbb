"""How likely each label is to be right, by models that did not see it.

1. `islands` are judged first, and those in doubt take no further part.
2. Each candidate kernel gives held-out outputs at its best ridge. `noise` joins the best three.
3. The targets move towards the likely classes, and those three are tried with weighted features.
4. `noise` joins the best three of all, which is the verdict.

That takes a sample of the rows if there are many. All rows are then judged by the best kernels'
low-rank forms.
"""

from collections.abc import Sequence
from functools import partial
from typing import NamedTuple

import numpy as np

from rampsvm.learn.auto import candidates as kernels
from rampsvm.learn.auto.candidates import Candidate, LowRank
from rampsvm.learn.auto.islands import find_islands
from rampsvm.learn.auto.ridge import Ridge
from rampsvm.learn.held_out import sample_rows, smooth_accuracy
from rampsvm.learn.noise import fit_noise
from rampsvm.learn.training import Task
from rampsvm.learn.workers import Workers
from rampsvm.numerics.arrays import Floats, Ints

SUSPECT = 0.3
"""The chance of a wrong label from which a row is listed. To look costs less than to miss."""

_RIDGES = 10.0 ** np.arange(-3, 2.1, 0.5)
_EXACT_ROWS = 1_000  # decomposed in a tenth of a second
_FEATURE_CELLS, _LEAST_RANK = 4e7, 200  # 320 MB
_JOINED = 3
_WIDTH = 0.5  # of the median margin, from which a row counts as right or wrong
_MOVE = 0.7  # of the way from the labels to the likely classes. Further, rows confirm themselves
_SHARPER = 3  # more rows can afford a narrower kernel than the sample chose
_FEWEST_ROWS = 3  # of a class, for one to be recognised by the others


class Evidence(NamedTuple):
    best: Candidate
    ridge: float
    truth: Floats
    """For each row, the chance of each class."""
    margins: Floats
    notes: list[str]


_Fit = tuple[Candidate, Ridge]


class _Trial(NamedTuple):
    candidate: Candidate
    ridge: float
    outputs: Floats
    score: float


def weigh_evidence(
    task: Task, seed: int, workers: Workers, given: Sequence[Candidate] = ()
) -> Evidence:
    """With `given` candidates, only those are tried, and their features keep their weights."""
    assert task.classes is not None
    truth, margins = np.eye(len(task.classes))[task.y], np.ones(len(task.y))
    islands = find_islands(task, np.sort(sample_rows(task, _EXACT_ROWS, seed)))
    is_open = task.weights > 0
    for island in islands:
        is_open[island.rows] = island.doubt < SUSPECT
    rest = task.take(rows := np.flatnonzero(is_open))
    sample = rest.take(np.sort(sample_rows(rest, _EXACT_ROWS, seed)))
    trials, likely = _on_sample(sample, workers, given)
    if len(sample.y) < len(rest.y):
        trials, likely = _on_all_rows(
            rest, [trial.candidate for trial in trials], seed, workers, given
        )
    truth[rows] = likely
    margins[rows] = margins_of(np.mean([trial.outputs for trial in trials], axis=0), rest.y)
    for members, said, doubt in islands:
        truth[members] = (1 - doubt) * truth[members] + doubt * np.eye(truth.shape[1])[said.codes]
        margins[members] = margins[members] if doubt < SUSPECT else said.margins_of(task.y[members])
    notes = [
        f"{len(island.rows):,} rows form a clump apart, which the linear ramp model gives up"
        for island in islands
    ]
    return Evidence(trials[0].candidate, trials[0].ridge, truth, margins, notes)


def margins_of(outputs: Floats, y: Ints) -> Floats:
    """Each row's output for its class, less the largest for another."""
    is_own = y[:, None] == np.arange(outputs.shape[1])
    return outputs[is_own] - np.where(is_own, -np.inf, outputs).max(axis=1)


def _on_sample(
    task: Task, workers: Workers, given: Sequence[Candidate]
) -> tuple[list[_Trial], Floats]:
    def decompose(stage: str, candidates: Sequence[Candidate]) -> list[_Fit]:
        ridges = list(workers.map(stage, partial(_exact, task), candidates, threads=True))
        return list(zip(candidates, ridges, strict=True))

    def lead(fits: list[_Fit], truth: Floats | None) -> tuple[list[_Fit], list[_Trial]]:
        trials = [_try(task, *fit, truth) for fit in fits]
        best = np.argsort([-trial.score for trial in trials], kind="stable")[:_JOINED]
        return [fits[k] for k in best], [trials[k] for k in best]

    fits = decompose("trying kernels", given or kernels.first_candidates(task.X))
    leaders, trials = lead(fits, None)
    truth = _truth(task, trials)
    if not given and kernels.is_narrow(task.X):
        ((best, ridge), *_), trials = lead(leaders, truth)
        coefficients = ridge.coefficients(_targets(task, truth), trials[0].ridge)
        scales = kernels.relevant_scales(best, task.X, coefficients)
        fits += decompose("weighing features", [c.reshaped(task.X, scales) for c, _ in leaders])
    leaders, trials = lead(fits, truth)
    truth = _truth(task, trials)
    return lead(leaders, truth)[1], truth


def _on_all_rows(
    task: Task, best: list[Candidate], seed: int, workers: Workers, given: Sequence[Candidate]
) -> tuple[list[_Trial], Floats]:
    if not given and not best[0].kernel.linear:
        best = [*best[:-1], best[0].reshaped(task.X, best[0].scales, _SHARPER)]
    rank = int(np.clip(_FEATURE_CELLS / len(task.y), _LEAST_RANK, _EXACT_ROWS))
    landmarks = sample_rows(task, rank, seed)
    trials = workers.map(
        "judging all rows", partial(_low_rank, task, landmarks), best, threads=True
    )
    ranked = sorted(trials, key=lambda trial: -trial.score)
    return ranked, _truth(task, ranked)


def _weights(task: Task) -> Floats:
    return task.sample_weights / task.sample_weights.mean()


def _exact(task: Task, candidate: Candidate) -> Ridge:
    rows = candidate.rows(task.X)
    return Ridge.of_gram(
        candidate.kernel.matrix(rows, rows, rough=True), _weights(task), task.groups
    )


def _low_rank(task: Task, landmarks: Ints, candidate: Candidate) -> _Trial:
    rows = candidate.rows(task.X)
    features = LowRank.on(candidate.kernel, rows[landmarks]).features(rows, with_constant=True)
    ridge = Ridge.of_features(features, _weights(task), task.groups)
    return _try(task, candidate, ridge, _truth(task, [_try(task, candidate, ridge, None)]))


def _targets(task: Task, truth: Floats | None) -> Floats:
    assert task.classes is not None
    labels = np.eye(len(task.classes))[task.y]
    return labels if truth is None else labels + _MOVE * (truth - labels)


def _try(task: Task, candidate: Candidate, fit: Ridge, truth: Floats | None) -> _Trial:
    """At the ridge whose held-out outputs agree best with the labels as given.

    The best of many flexible fits owes much of its score to chance, so each pays for its freedom.
    """

    def trial(ridge: float, outputs: Floats) -> _Trial:
        score = smooth_accuracy(margins_of(outputs, task.y), task.weights, _WIDTH)
        return _Trial(candidate, ridge, outputs, score - fit.freedom(ridge) ** 0.5 / len(task.y))

    trials = map(trial, _RIDGES, fit.held_out(_targets(task, truth), _RIDGES))
    return max(trials, key=lambda each: each.score)


def _truth(task: Task, trials: list[_Trial]) -> Floats:
    outputs = [trial.outputs for trial in trials]
    truth = fit_noise(outputs, task.y, task.sample_weights).truth(outputs, task.y)
    is_kept = task.trusted | (np.bincount(task.y)[task.y] < _FEWEST_ROWS)
    return np.where(is_kept[:, None], _targets(task, None), truth)
