"""``kernel="auto"``: from the evidence to one ramp-loss problem, and back to the caller's rows."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from rampsvm.core.errors import InputError
from rampsvm.core.options import LOSSES, variants_among
from rampsvm.learn.auto.candidates import LowRank
from rampsvm.learn.auto.evidence import weigh_evidence
from rampsvm.learn.held_out import Folds, sample_rows, usable
from rampsvm.learn.selection import Selection, best_cell, ordinary_svms
from rampsvm.learn.training import Task, Training
from rampsvm.learn.workers import Workers
from rampsvm.numerics.arrays import Floats, Ints, scale_columns

_COSTS = np.array([0.7, 2, 6, 20])  # over the ridge, which plays the part of 1 / C
_LEAST_RIDGE = 0.03  # less is chosen for the targets' smoothness, which the labels lack
_LEAST_CHANCE = 0.25  # of a right label, below which a row is set aside
_EXACT_ROWS = 40_000  # in a pair of classes; up to here SMO is quicker than dense features
_RANK = 400


class Choice(NamedTuple):
    task: Task
    selection: Selection
    scales: Floats
    set_aside: Ints
    notes: list[str]
    low_rank: LowRank | None = None
    landmarks: Ints | None = None

    def lift(self, training: Training) -> Training:
        """The training of `task`, for the features as they were given."""
        function = training.function
        if self.low_rank and self.landmarks is not None:
            kernel, vectors, mixing = self.low_rank
            expansion: dict[str, Any] = {
                "coef": function.coef @ mixing.T,
                "support": self.landmarks,
            }
            function = replace(function, kernel=kernel, vectors=vectors, **expansion)
        if function.kernel.linear:
            function = replace(function, coef=function.coef * self.scales)
        elif (self.scales != 1).any():
            function = replace(function, scales=self.scales)
        outliers = np.union1d(training.outliers, self.set_aside)
        return training._replace(function=function, outliers=outliers)


def check_takes(options: Mapping[str, Any]) -> None:
    if options["loss"] not in LOSSES.that(capped=True, regression=False):
        raise InputError("the kernel auto needs a classifier that can give rows up: ramp or step")
    if variants := variants_among(options):
        raise InputError(f"the kernel auto cannot take {variants[0]}; name a kernel")


def choose(
    given: Task, Cs: Floats | None, folds: Folds, scoring: Any, seed: int, workers: Workers
) -> Choice:
    """Each row weighs as much as its label is likely to be right."""
    check_takes(given.options)
    evidence = weigh_evidence(given, seed, workers)
    kernel, scales, _ = evidence.best
    right = evidence.truth[np.arange(len(given.y)), given.y]
    weights = given.weights * np.where(right > _LEAST_CHANCE, right, 0.0)
    weights = np.where(np.bincount(given.y, weights)[given.y] > 0, weights, given.weights)
    task = replace(given, X=scale_columns(given.X, scales), weights=weights).but(kernel=kernel.name)
    task = task if kernel.linear else task.but(gamma=kernel.gamma)
    if Cs is None:
        Cs = _COSTS / (max(evidence.ridge, _LEAST_RIDGE) * given.weights[given.weights > 0].mean())
    selection = _choose_cost(task, np.sort(Cs), usable(task, folds), scoring, workers)
    set_aside = np.flatnonzero((weights == 0) & (given.weights > 0))
    notes = [
        *evidence.notes,
        f"chose the {kernel.name} kernel{f' with gamma = {kernel.gamma:.3g}' * (not kernel.linear)}"
        f"{', on weighted features' * bool(np.ptp(scales))}, by held-out evidence",
        f"set aside {len(set_aside):,} rows whose labels that evidence contradicts",
    ]
    choice = Choice(task.but(**selection.best), selection, scales, set_aside, notes)
    is_large = np.sort(np.bincount(task.y[weights > 0]))[-2:].sum() > _EXACT_ROWS
    return _with_low_rank(choice, seed) if is_large and not kernel.linear else choice


def _choose_cost(task: Task, Cs: Floats, folds: Folds, scoring: Any, workers: Workers) -> Selection:
    """On rows that are this clean, the hinge SVM ranks values of C as the ramp would."""
    scores, place = np.zeros((1, len(Cs))), (len(Cs) - 1) // 2
    if folds and len(Cs) > 1:
        scores[0] = [each.score(task, scoring) for each in ordinary_svms(task, Cs, folds, workers)]
        place = best_cell(scores)[1]
    return Selection({"C": float(Cs[place])}, Cs, None, scores, None)


def _with_low_rank(choice: Choice, seed: int) -> Choice:
    task = choice.task
    low_rank = LowRank.on(task.kernel, task.X[landmarks := np.sort(sample_rows(task, _RANK, seed))])
    return choice._replace(
        task=replace(task, X=low_rank.features(task.X)).but(kernel="linear"),
        notes=[
            *choice.notes,
            f"projected the kernel on {len(landmarks)} rows; the bound is for that",
        ],
        low_rank=low_rank,
        landmarks=landmarks,
    )
