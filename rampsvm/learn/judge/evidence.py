"""How likely each label is to be right, by models that did not see it.

1. `islands` are judged first, and those in doubt take no further part.
2. The `panel` gives each row's outputs from models that did not see it.
3. `noise` joins these, and tells overlap from flipped labels.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from rampsvm.learn.folds import groups_per_class, sample_rows
from rampsvm.learn.judge.candidates import Candidate
from rampsvm.learn.judge.islands import find_islands
from rampsvm.learn.judge.judges import Data
from rampsvm.learn.judge.noise import fit_noise
from rampsvm.learn.judge.panel import ask_judges
from rampsvm.learn.judge.trials import EXACT_ROWS, Trial
from rampsvm.learn.task import Task
from rampsvm.learn.workers import Workers
from rampsvm.numerics.arrays import Bools, Floats, Ints

SUSPECT = 0.35
"""The probability of a wrong label from which a row is listed. To look costs less than to miss."""
ASSUMED_NOISE = 0.1
"""The share of labels taken to be drawn anew, beyond the flips found: our users expect some."""

_FEWEST_GROUPS = 3  # of a class, for one to be recognised by the others
_FLOOR = 1e-3  # a model that is surer than this has been lucky
_LEAST_PROBABILITY = 0.1  # is added before a logarithm, since a ridge's outputs may be below 0


class Evidence(NamedTuple):
    best: Trial
    flips: Floats
    truth: Floats
    """For each row, the probability of each class, under `ASSUMED_NOISE` too."""
    margins: Floats
    is_judged: Bools
    """The rows that `flips` are of: those with a weight, and in no doubtful island."""
    notes: list[str]


def weigh_evidence(
    task: Task, seed: int, workers: Workers, given: Sequence[Candidate] = ()
) -> Evidence:
    """With `given` candidates, only those are tried."""
    one_hot = 1.0 * (task.y[:, None] == np.arange(task.class_count))
    islands = find_islands(task, np.sort(sample_rows(task, EXACT_ROWS, seed)))
    is_judged = task.weights > 0
    for island in islands:
        is_judged[island.rows] &= island.doubt < SUSPECT
    rows = np.flatnonzero(is_judged)
    rest = task.take(rows)
    labels = rest.labels
    data = Data(rest.X, one_hot[rows], labels.weights, rest.groups)

    sample = np.sort(sample_rows(rest, EXACT_ROWS, seed))
    best, outputs, probabilities = ask_judges(data, sample, seed, workers, given)
    scores = [np.log(each + _FLOOR) for each in probabilities]
    if outputs := [_rescaled(each, data) for each in outputs]:
        # With this too, the softmax can follow outputs that are already right as probabilities.
        least = _LEAST_PROBABILITY * min(1, 4 / task.class_count)
        scores += [*outputs, np.log(np.clip(np.mean(outputs, axis=0), 0, 1) + least)]
    noise, mean = fit_noise(scores, labels), np.mean(outputs + probabilities, axis=0)

    truth, margins = one_hot, np.ones(len(task.y))
    is_open = ~(rest.trusted | _is_unrecognisable(rest))
    truth[rows[is_open]] = noise.truth(ASSUMED_NOISE)[is_open]
    margins[rows] = margins_of(mean, rest.y)
    for members, said, doubt in islands:
        truth[members] *= 1 - doubt
        truth[members, said.codes] += doubt
        if doubt >= SUSPECT:
            margins[members] = said.margins_of(task.y[members])
    notes = [
        f"{len(island.rows):,} rows form a clump apart, which the linear ramp model gives up"
        for island in islands
    ]
    return Evidence(best, noise.flips, truth, margins, is_judged, notes)


def _rescaled(outputs: Floats, data: Data) -> Floats:
    """Shrinks the outputs along each of their principal axes to what the labels bear out.

    A model may tell some classes apart well and others not at all. One slope for both would leave
    the confusion of the latter to be explained by flips.
    """
    centred, labels = outputs - data.mean, data.targets - data.mean
    axes = np.linalg.eigh((centred.T * data.weights) @ centred)[1]
    along = centred @ axes
    slopes = data.weights @ (along * (labels @ axes)) / (data.weights @ along**2 + 1e-9)
    return (along * np.maximum(slopes, 0)) @ axes.T + data.mean


def _is_unrecognisable(task: Task) -> Bools:
    """The rows of classes that occur in too few groups."""
    groups = np.arange(len(task.y)) if task.groups is None else task.groups
    return groups_per_class(task.y, groups)[task.y] < _FEWEST_GROUPS


def margins_of(outputs: Floats, y: Ints) -> Floats:
    """Each row's output for its class, less the largest for another."""
    is_own = y[:, None] == np.arange(outputs.shape[1])
    return outputs[is_own] - np.where(is_own, -np.inf, outputs).max(axis=1)
