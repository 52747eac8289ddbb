"""``kernel="auto"``: from held-out evidence to one ramp-loss problem, and back to the caller's."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from rampsvm.core.errors import InputError
from rampsvm.core.options import AUTO, LOSSES, variants_among
from rampsvm.learn.auto.candidates import Candidate, LowRank, View
from rampsvm.learn.auto.evidence import weigh_evidence
from rampsvm.learn.auto.residuals import FAR, hold_out_residuals
from rampsvm.learn.folds import sample_rows
from rampsvm.learn.targets import target_scale
from rampsvm.learn.training import Task, Training
from rampsvm.learn.workers import Workers
from rampsvm.numerics.arrays import Floats, Ints

_COSTS = np.array([0.4, 1.5, 5])  # over the ridge, which plays the part of 1 / C
_STEP_COSTS = np.array([3.0, 10, 30, 100])  # at less, it is cheapest to give up a whole class
_REGRESSION_COSTS = np.array([0.2, 0.6, 2])  # in median residuals
_TUBE = 0.2  # median residuals
_LEAST_CAP = 2  # times the targets' scale
_LEAST_RIDGE = 0.03  # less is chosen for the targets' smoothness, which the labels lack
_SET_ASIDE_BELOW = 0.6  # the probability of a right label
_LEAST_KEPT = 0.25  # of each class's rows
_EXACT_ROWS = 40_000  # in a pair of classes; up to here SMO is quicker than dense features
_RANK = 400


class Choice(NamedTuple):
    task: Task
    """To be solved. Its features are those of `view`, or of `low_rank`."""
    judged: Task
    """The rows by which a model of it is judged."""
    view: View
    Cs: Floats
    flips: Floats | None
    set_aside: Ints
    notes: list[str]
    low_rank: LowRank | None = None
    landmarks: Ints | None = None

    def for_size(self, task: Task, seed: int) -> "Choice":
        """With this task, whose kernel becomes a few features if there are too many rows."""
        counted = task.weights > 0
        sizes = [counted.sum()] if task.classes is None else np.bincount(task.y[counted])
        if task.kernel.linear or np.sort(sizes)[-2:].sum() <= _EXACT_ROWS:
            return self._replace(task=task)
        landmarks = np.sort(sample_rows(task, _RANK, seed))
        low_rank = LowRank.on(task.kernel, task.X[landmarks])
        return self._replace(
            task=replace(task, X=low_rank.features(task.X)).but(kernel="linear"),
            notes=[*self.notes, f"approximated the kernel by its values at {len(landmarks)} rows"],
            low_rank=low_rank,
            landmarks=landmarks,
        )

    def lift(self, training: Training) -> Training:
        """The training of `task`, for the features as they were given."""
        function = training.function
        if self.low_rank and self.landmarks is not None:
            kernel, vectors, mixing = self.low_rank
            coef = function.coef @ mixing.T
            function = replace(
                function, kernel=kernel, vectors=vectors, coef=coef, support=self.landmarks
            )
        if function.kernel.linear:
            function = replace(function, coef=function.coef * self.view.scales)
        else:
            function = replace(function, warps=self.view.warps, scales=self.view.scales)
        outliers = np.union1d(training.outliers, self.set_aside)
        return training._replace(function=function, outliers=outliers)


def check_takes(options: Mapping[str, Any]) -> None:
    capped = LOSSES.that(capped=True)
    if options["loss"] not in capped:
        raise InputError(f"the kernel auto needs a loss that can give rows up: {', '.join(capped)}")
    if variants := variants_among(options):
        raise InputError(f"the kernel auto cannot take {variants[0]}; name a kernel")


def choose(given: Task, seed: int, workers: Workers) -> Choice:
    check_takes(given.options)
    if given.classes is None:
        return _for_regression(given, seed, workers)
    return _for_classes(given, seed, workers)


def _for_classes(given: Task, seed: int, workers: Workers) -> Choice:
    """Each row weighs as much as its label is likely to be right."""
    evidence = weigh_evidence(given, seed, workers)
    right = evidence.truth[np.arange(len(given.y)), given.y]
    is_kept = right > _SET_ASIDE_BELOW
    for label in np.unique(given.y[evidence.is_judged]):
        members = evidence.is_judged & (given.y == label)
        is_kept |= members & (right >= np.quantile(right[members], 1 - _LEAST_KEPT))
    weights = given.labels.weights * np.maximum(right, _SET_ASIDE_BELOW) * is_kept
    if not given.has_free_intercept:  # no threshold will apply the classes' weights
        weights = weights * given.class_factors[given.y]
    ridge = max(evidence.best.ridge, _LEAST_RIDGE)
    Cs = _STEP_COSTS / min(ridge, 1.0) if LOSSES[given.options["loss"]].jumps else _COSTS / ridge
    choice = _choice(given, evidence.best.candidate, weights, Cs)
    return choice._replace(
        judged=given.weighted(given.weights * evidence.is_judged),
        flips=evidence.flips,
        notes=[*evidence.notes, *choice.notes],
    )


def _for_regression(given: Task, seed: int, workers: Workers) -> Choice:
    """A row is set aside if its held-out residual is far."""
    best, residuals, size = hold_out_residuals(given, seed, workers)
    epsilon, cap = given.options.get("epsilon", _TUBE * size), given.options.get("cap", AUTO)
    far = FAR * size if cap == AUTO else max(epsilon + cap, FAR * size)
    is_kept = (np.abs(residuals) < far) | given.trusted
    if cap == AUTO:  # under a cap far below the targets' scale, a constant model would be cheapest
        cap = max(far, _LEAST_CAP * target_scale(given))
    task = given.but(epsilon=epsilon, cap=cap)
    Cs = _REGRESSION_COSTS * size / best.ridge
    choice = _choice(task, best.candidate, given.independent_weights * is_kept, Cs)
    note = f"set aside {len(choice.set_aside):,} rows with a held-out residual above {far:.3g}"
    return choice._replace(notes=[*choice.notes, note])


def _choice(given: Task, candidate: Candidate, weights: Floats, Cs: Floats) -> Choice:
    kernel, view, _ = candidate
    task = replace(given, X=view.of(given.X), weights=weights).but(kernel=kernel.name)
    if not kernel.linear:
        task = task.but(gamma=kernel.gamma)
    set_aside = np.flatnonzero((weights == 0) & (given.weights > 0))
    notes = [f"chose the {kernel.name} kernel, which predicts held-out rows best"]
    if view.warps:
        notes.append(f"evened out {len(view.warps):,} skewed features for it")
    return Choice(task, given, view, Cs, None, set_aside, notes)
