"""``kernel="auto"``: from held-out evidence to one ramp-loss problem, and back to the caller's."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from rampsvm.core.errors import InputError
from rampsvm.core.options import AUTO, LOSSES, variants_among
from rampsvm.learn.judge.candidates import Candidate, View
from rampsvm.learn.judge.evidence import weigh_evidence
from rampsvm.learn.judge.residuals import FAR, hold_out_residuals
from rampsvm.learn.targets import target_scale
from rampsvm.learn.task import Task
from rampsvm.learn.training import Solves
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
_BY_CLASS_COST = 3.0  # likewise. The rows that are kept are nearly separable, and C matters little
_MOST_ROWS = 9_000  # of a kernel fit, which takes their square
_ROWS_A_CLASS = 500  # or so many, with many classes
_SURE = 0.02  # is added to each row's chance of being misjudged, so that any row may be drawn


class Cleaned(NamedTuple):
    task: Task
    """To be solved. Its features are those of `view`."""
    judged: Task
    """The rows by which a model of it is judged."""
    view: View
    Cs: Floats
    flips: Floats | None
    set_aside: Ints
    notes: list[str]

    def lift(self, training: Solves) -> Solves:
        """The training of `task`, for the features as they were given."""
        function = training.function
        if function.kernel.linear:
            function = replace(function, coef=function.coef * self.view.scales)
        else:
            function = replace(function, warps=self.view.warps, scales=self.view.scales)
        return training._replace(function=function)


def check_takes(options: Mapping[str, Any]) -> None:
    capped = LOSSES.that(capped=True)
    if options["loss"] not in capped:
        raise InputError(f"the kernel auto needs a loss that can give rows up: {', '.join(capped)}")
    if variants := variants_among(options):
        raise InputError(f"the kernel auto cannot take {variants[0]}; name a kernel")


def clean(given: Task, seed: int, workers: Workers) -> Cleaned:
    check_takes(given.options)
    if given.classes is None:
        return _for_regression(given, seed, workers)
    return _for_classes(given, seed, workers)


def _for_classes(given: Task, seed: int, workers: Workers) -> Cleaned:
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
    if given.by_class and not LOSSES[given.options["loss"]].jumps:
        Cs = np.array([_BY_CLASS_COST / ridge])
    choice = _choice(given, evidence.best.candidate, weights, Cs)
    choice = _thinned(
        choice,
        _SURE + np.clip(1 - evidence.margins / np.quantile(np.abs(evidence.margins), 0.7), 0, 1),
        seed,
    )
    return choice._replace(
        judged=given.weighted(given.weights * evidence.is_judged),
        flips=evidence.flips,
        notes=[*evidence.notes, *choice.notes],
    )


def _for_regression(given: Task, seed: int, workers: Workers) -> Cleaned:
    """A row is set aside if its held-out residual is far."""
    best, (_, sizes, distances) = hold_out_residuals(given, seed, workers)
    size = float(np.median(sizes))
    epsilon, cap = given.options.get("epsilon", _TUBE * size), given.options.get("cap", AUTO)
    far = FAR * sizes if cap == AUTO else np.maximum(epsilon + cap, FAR * sizes)
    is_kept = (distances * sizes < far) | given.trusted
    if cap == AUTO:  # those that are kept are right, and a smaller cap would give up the largest
        cap = max(float(np.ptp(given.y[is_kept])), _LEAST_CAP * target_scale(given))
    task = given.but(epsilon=epsilon, cap=cap)
    Cs = _REGRESSION_COSTS * float(np.sqrt(np.mean(sizes**2))) / best.ridge
    choice = _choice(task, best.candidate, given.independent_weights * is_kept, Cs)
    return _thinned(choice, sizes, seed)


def _thinned(choice: Cleaned, difficulty: Floats, seed: int) -> Cleaned:
    """With a sample of very many rows, drawn by difficulty and weighted to make up for that."""
    task = choice.task
    most = max(_MOST_ROWS, min(_ROWS_A_CLASS * task.class_count, 2 * _MOST_ROWS))
    chances = difficulty * (task.weights > 0)
    if task.kernel.linear or np.count_nonzero(chances) <= most:
        return choice
    for _ in range(20):
        chances = np.minimum(chances * most / chances.sum(), 1.0)
    # A stream of its own: the user may have flipped labels by the first numbers of the same seed.
    is_drawn = np.random.default_rng(seed).spawn(1)[0].random(len(chances)) < chances
    weights = task.weights * is_drawn / np.maximum(chances, 1e-300)
    note = f"drew {is_drawn.sum():,} rows for the fit, mostly those that are hard to predict"
    task = replace(task, weights=weights, sample=is_drawn)
    return choice._replace(task=task, notes=[*choice.notes, note])


def _choice(given: Task, candidate: Candidate, weights: Floats, Cs: Floats) -> Cleaned:
    kernel, view, _ = candidate
    task = replace(given, X=view.of(given.X), weights=weights).but(kernel=kernel.name)
    if not kernel.linear:
        task = task.but(gamma=kernel.gamma)
    set_aside = np.flatnonzero((weights == 0) & (given.weights > 0))
    notes = [f"chose the {kernel.name} kernel, which predicts held-out rows best"]
    if view.warps:
        notes.append(f"evened out {len(view.warps):,} skewed features for it")
    return Cleaned(task, given, view, Cs, None, set_aside, notes)
