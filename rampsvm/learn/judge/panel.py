"""Asks every judge that suits the data, and chooses the kernel on the way."""

from collections.abc import Sequence
from typing import NamedTuple

from rampsvm.learn.judge.candidates import Candidate, first_candidates
from rampsvm.learn.judge.forest import grow_forest
from rampsvm.learn.judge.judges import JUDGES, Boosting, Data, is_a_table
from rampsvm.learn.judge.trials import Trial, on_all_rows, try_kernels
from rampsvm.learn.workers import Workers
from rampsvm.numerics.arrays import Floats, Ints

_MANY_FEATURES = 40
_FLATTERY = 0.97  # of a trial's squared error, by its calibration on the same rows
_IDLE = 0.002  # of all features' importance
_FOREST_CLASSES = 50  # each node of a tree holds a number for each


class Panel(NamedTuple):
    best: Trial
    """The kernel for the fit. Its outputs may be of a sample only."""
    outputs: list[Floats]
    """Of the forest and the kernels, which estimate the targets by least squares."""
    probabilities: list[Floats]
    """Of the other judges. In a regression they are values too."""


def ask_judges(
    data: Data, sample: Ints, seed: int, workers: Workers, given: Sequence[Candidate] = ()
) -> Panel:
    """Kernels are compared on the `sample`. With `given` candidates, only those judge.

    Where boosting suits, the forest only weighs the features. A kernel then judges too only if it
    beats boosting though it has seen just the sample.
    """
    judges = [] if given else [kind() for kind in JUDGES if kind.suits(data)]
    has_boosting = any(isinstance(judge, Boosting) for judge in judges)
    outputs, importances = [], None
    if not given and is_a_table(data.X) and data.targets.shape[1] <= _FOREST_CLASSES:
        workers.progress("growing a forest", 0, 1)
        votes, importances = grow_forest(*(data.take(sample) if has_boosting else data), seed)
        outputs += [] if has_boosting else [votes]
        if has_boosting and len(importances) > _MANY_FEATURES:  # each adds to a large fit's time
            importances = importances * (importances > _IDLE * importances.sum())
    candidates = given or first_candidates(data.X[:: 1 + len(data.y) // 20_000], importances)
    trials = try_kernels(data.take(sample), candidates, workers)
    probabilities = [judge.held_out(data, seed, workers) for judge in judges]
    if has_boosting and _is_outdone(trials[0], probabilities[0][sample], data.take(sample)):
        return Panel(trials[0], [], probabilities)
    if len(sample) < len(data.weights):
        trials = [on_all_rows(data, trials[0], workers)]
    return Panel(trials[0], outputs + [trial.outputs for trial in trials], probabilities)


def _is_outdone(trial: Trial, outputs: Floats, data: Data) -> bool:
    ours, theirs = trial.errors.sum(), data.weights @ ((outputs - data.targets) ** 2).sum(axis=1)
    return bool(ours > _FLATTERY * theirs)
