"""From a task with open choices to a trained function: what `fit` and the estimators share."""

import math
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from rampsvm.core.options import AUTO, LOSSES, variants_among
from rampsvm.core.settings import Settings
from rampsvm.learn.auto.choice import Choice, choose
from rampsvm.learn.decision import DecisionFunction
from rampsvm.learn.folds import (
    FOLDS,
    ROWS,
    Folds,
    check_groups,
    full_size_folds,
    make_folds,
    sample_rows,
)
from rampsvm.learn.held_out import FoldScores, HeldOut, Moments
from rampsvm.learn.selection import CrossValidation, Selection, default_costs
from rampsvm.learn.targets import with_parameters
from rampsvm.learn.training import Task, Training, train
from rampsvm.learn.workers import ALONE, Workers
from rampsvm.numerics.arrays import Floats

_UNEVEN = 1.5  # times the rarest class's weight, from which the commonest can crowd it out
_FEWEST_ROWS = 10  # of each class, to place a threshold by


class Search(NamedTuple):
    """What is to be chosen, and how."""

    Cs: Floats | None = None
    """None for the default grid. Only used if the task has no C."""
    gammas: Floats | None = None
    """None keeps the task's own."""
    folds: Callable[[Task], Folds] | None = None
    """None for the default folds."""
    scoring: Any = None
    probability: bool = False
    balance: bool | None = None
    """Whether the classes weigh the same in the fit, after which probabilities set the thresholds.
    None leaves that to the task."""


class Tuned(NamedTuple):
    task: Task
    """As it was solved: with the chosen options, features and weights."""
    training: Training
    """For the features as they were given."""
    selection: Selection | None = None
    choice: Choice | None = None
    is_balanced: bool = False


def tune(
    given: Task,
    search: Search,
    settings: Settings,
    effort: float = math.inf,
    workers: Workers = ALONE,
) -> Tuned:
    """Choose what is open, train, and calibrate."""
    is_auto, is_open = given.options["kernel"] == AUTO, "C" not in given.options
    if given.copies is None and (is_auto or is_open or search.probability):
        check_groups(given)
        given = given.with_copies_grouped()
    task, choice, selection, Cs = given, None, None, search.Cs
    validation = CrossValidation(given, settings, workers)
    is_balanced = _needs_balance(given, search) if search.balance is None else search.balance
    if is_auto:
        choice = choose(given, settings.seed, workers)
        task, Cs = choice.task, choice.Cs if Cs is None else Cs
        by_hinge = task.options["loss"] == "ramp" and task.has_free_intercept
        validation = CrossValidation(choice.judged, settings, workers, choice.flips, by_hinge)
        effort /= len(task.pairs)
    elif given.classes is None:
        task = with_parameters(given, settings)
        validation = replace(validation, given=task)
    if is_balanced:
        task = task.balanced()
    if is_open:
        folds = search.folds(given) if search.folds else make_folds(given, FOLDS, settings.seed)
        Cs = default_costs(task) if Cs is None else Cs
        score = _score(given, search, is_balanced)
        selection = validation.select(task, Cs, search.gammas, folds, score)
        task = task.but(**selection.best)
    if choice:
        choice = choice.for_size(task, settings.seed)
        task = choice.task
    training = train(task, settings, effort, workers=workers)
    if is_balanced or search.probability:
        held_out = selection.held_out if selection and len(task.y) <= ROWS else None
        function = _calibrated(training.function, task, held_out, validation)
        training = training._replace(function=function)
    if is_balanced:
        training = training._replace(warnings=_advice(training, task))
    if choice:
        training = choice.lift(training)
    return Tuned(task, training, selection, choice, is_balanced)


def _needs_balance(task: Task, search: Search) -> bool:
    """Whether classes of uneven size should weigh the same in a fit whose C is ours to choose.

    Otherwise it is cheapest to give up most of a rare class, and such a model ranks rows badly.
    """
    if task.classes is None or not task.has_free_intercept:
        return False
    if task.options["kernel"] == AUTO:
        return True
    is_ours = "C" not in task.options and search.Cs is None
    is_plain = LOSSES[task.options["loss"]].capped and not variants_among(task.options)
    has_class_weights = not np.array_equal(task.weights, task.sample_weights)
    if has_class_weights or not (is_ours and is_plain):
        return False
    totals = np.bincount(task.y, task.weights)
    has_enough = np.bincount(task.y, task.labels.weights).min() >= _FEWEST_ROWS
    return bool(has_enough and totals.max() >= _UNEVEN * totals.min())


def _score(task: Task, search: Search, is_balanced: bool) -> Callable[[HeldOut], float]:
    if task.classes is None:
        return HeldOut.negative_error
    if search.scoring is not None:
        calibrated = is_balanced or search.probability
        return partial(HeldOut.scikit_learns_score, scoring=search.scoring, calibrated=calibrated)
    return HeldOut.log_likelihood if task.options["kernel"] == AUTO else HeldOut.smooth_accuracy


def _calibrated(
    function: DecisionFunction, task: Task, held_out: HeldOut | None, validation: CrossValidation
) -> DecisionFunction:
    """With probabilities, and with each intercept moved to where its pair's odds are even."""
    seed = validation.settings.seed
    moments = Moments.of(function.pair_scores(task.X[sample_rows(task, ROWS, seed)]))
    if held_out is None:
        folds = full_size_folds(validation.given, seed)
        exact = replace(validation, by_hinge=False)
        found = exact.hold_out([task], np.array([task.options["C"]]), folds)
        held_out = found[0][0] if found else None
    if held_out is None:  # with too few rows for any fold, the training rows must do
        own = FoldScores(np.arange(len(task.y)), function.pair_scores(task.X), moments)
        held_out = HeldOut(validation.given, [own], validation.flips)
    slopes, offsets, _ = held_out.sigmoids(held_out.aligned(to=moments))
    return replace(function, intercepts=function.intercepts + offsets / slopes, slopes=slopes)


def _advice(training: Training, task: Task) -> list[str]:
    """The solves' own advice on their models was about thresholds that have since been moved."""
    assert task.classes is not None
    advice = [words for words in training.warnings if not words.startswith("the model")]
    predicted = training.function.judge(task.X[sample_rows(task, ROWS, 0)]).codes
    if len(lost := np.setdiff1d(task.y[task.weights > 0], predicted)):
        advice.append(
            f"the model never predicts {task.classes.tolist()[lost[0]]!r}, which is nowhere the "
            "likeliest class. Rank rows by its probability, or give balanced class weights"
        )
    return advice
