"""From a task with open choices to a trained function: what `fit` and the estimators share."""

import math
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from rampsvm.core.notes import Advice
from rampsvm.core.options import AUTO, LOSSES, variants_among
from rampsvm.core.settings import Settings
from rampsvm.learn.decision import DecisionFunction
from rampsvm.learn.fit.cleaning import Cleaned, clean
from rampsvm.learn.fit.held_out import FoldScores, HeldOut, Moments
from rampsvm.learn.fit.selection import CrossValidation, GridScores, default_costs, own_rows
from rampsvm.learn.folds import (
    FOLDS,
    ROWS,
    Folds,
    check_groups,
    full_size_folds,
    make_folds,
    sample_rows,
)
from rampsvm.learn.targets import with_parameters
from rampsvm.learn.task import Task
from rampsvm.learn.training import Solves, train
from rampsvm.learn.workers import ALONE, Workers
from rampsvm.numerics.arrays import Floats, Ints

_UNEVEN = 1.5  # times the rarest class's weight, from which the commonest can crowd it out
_ENOUGH_ROWS = 300
_LARGE_GAP = 0.01
_FEWEST_ROWS = 10  # of each class, to place a threshold by


class Grid(NamedTuple):
    """What is to be chosen, and how."""

    Cs: Floats | None = None
    """None for the default grid. Only used if the task has no C."""
    gammas: Floats | None = None
    """None keeps the task's own."""
    folds: Callable[[Task], Folds] | None = None
    """None for the default folds."""
    scoring: Any = None
    probability: bool = False
    votes: bool = False
    """Whether the classes must be told apart by their pairs' votes, as in LIBSVM's format."""
    balance: bool | None = None
    """Whether the classes weigh the same in the fit, after which probabilities set the thresholds.
    None leaves that to the task."""


class Tuned(NamedTuple):
    task: Task
    """As it was solved: with the chosen options, features and weights."""
    training: Solves
    """For the features as they were given."""
    selection: GridScores | None = None
    cleaned: Cleaned | None = None
    is_balanced: bool = False

    @property
    def set_aside(self) -> Ints:
        """The rows that were judged wrong, and left out of the solves."""
        return self.cleaned.set_aside if self.cleaned else np.empty(0, dtype=np.int64)

    @property
    def outliers(self) -> Ints:
        return np.union1d(self.training.outliers, self.set_aside)


def tune(
    given: Task, grid: Grid, settings: Settings, effort: float = math.inf, workers: Workers = ALONE
) -> Tuned:
    """Under ``auto``, judge the labels first. Then fit."""
    is_auto, is_open = given.options["kernel"] == AUTO, "C" not in given.options
    if given.copies is None and (is_auto or is_open or grid.probability):
        check_groups(given)
        given = given.with_copies_grouped()
    if not grid.votes:
        given = given.with_a_function_for_each_class_if_many(is_stated=not (is_auto or is_open))
    if grid.balance is None:
        grid = grid._replace(balance=_needs_balance(given, grid))
    if not is_auto:
        task = with_parameters(given, settings) if given.classes is None else given
        return _fit(task, grid, CrossValidation(task, settings, workers), effort)

    cleaned = clean(given, settings.seed, workers)
    by_hinge = given.options["loss"] == "ramp" and given.has_free_intercept
    if len(given.y) > ROWS:  # no proof is in reach, and the last digits would double the time
        settings = replace(settings, gap=max(settings.gap, _LARGE_GAP))
    validation = CrossValidation(cleaned.judged, settings, workers, cleaned.flips, by_hinge)
    grid = grid._replace(Cs=cleaned.Cs if grid.Cs is None else grid.Cs)
    grid = grid._replace(probability=given.classes is not None)
    tuned = _fit(cleaned.task, grid, validation, effort / len(given.pairs))
    return tuned._replace(training=cleaned.lift(tuned.training), cleaned=cleaned)


def _fit(task: Task, grid: Grid, validation: CrossValidation, effort: float) -> Tuned:
    """Choose C, train, and calibrate."""
    given, settings, selection = validation.given, validation.settings, None
    is_balanced = bool(grid.balance)
    if is_balanced:
        task = task.balanced()
    if "C" not in task.options:
        Cs = default_costs(task) if grid.Cs is None else grid.Cs
        folds = (grid.folds or partial(default_folds, FOLDS, settings.seed))(given)
        selection = validation.select(task, Cs, grid.gammas, folds, _score(given, grid))
        task = task.but(**selection.best)
    training = train(task, settings, effort, workers=validation.workers)
    if is_balanced or grid.probability:
        is_alike = len(task.y) <= ROWS or given.options["kernel"] == AUTO  # as the final fit
        held_out = selection.held_out if selection and is_alike else None
        function = _calibrated(training.function, task, held_out, validation)
        training = training._replace(function=function)
    if is_balanced:
        training = training._replace(warnings=_advice(training, task))
    return Tuned(task, training, selection, is_balanced=is_balanced)


def default_folds(count: int, seed: int, task: Task) -> Folds:
    """Under ``auto`` a large task gets one fold of all its rows, since a sample suits another C."""
    if task.options["kernel"] == AUTO and len(task.y) > ROWS:
        return full_size_folds(task, seed, count)
    return make_folds(task, count, seed)[: 2 if task.by_class else count]


def _needs_balance(task: Task, grid: Grid) -> bool:
    """Whether classes of uneven size should weigh the same in a fit whose C is ours to choose.

    Otherwise it is cheapest to give up most of a rare class, and such a model ranks rows badly.
    """
    if task.classes is None or not task.has_free_intercept or grid.votes:
        return False
    if task.options["kernel"] == AUTO:  # among many rows, even a rare class has enough
        return len(task.y) <= ROWS or task.by_class or np.bincount(task.y).min() < _ENOUGH_ROWS
    is_ours = "C" not in task.options and grid.Cs is None
    is_plain = LOSSES[task.options["loss"]].capped and not variants_among(task.options)
    has_class_weights = not np.array_equal(task.weights, task.sample_weights)
    if has_class_weights or not (is_ours and is_plain):
        return False
    totals = np.bincount(task.y, task.weights)
    has_enough = np.bincount(task.y, task.labels.weights).min() >= _FEWEST_ROWS
    return bool(has_enough and totals.max() >= _UNEVEN * totals.min())


def _score(task: Task, grid: Grid) -> Callable[[HeldOut], float]:
    if task.classes is None:
        return HeldOut.negative_error
    if grid.scoring is not None:
        calibrated = bool(grid.balance or grid.probability)
        return partial(HeldOut.scikit_learns_score, scoring=grid.scoring, calibrated=calibrated)
    return HeldOut.log_likelihood if task.options["kernel"] == AUTO else HeldOut.smooth_accuracy


def _calibrated(
    function: DecisionFunction, task: Task, held_out: HeldOut | None, validation: CrossValidation
) -> DecisionFunction:
    seed = validation.settings.seed
    moments = Moments.of(function.pair_scores(own_rows(task)))
    if held_out is None:
        folds = full_size_folds(validation.given, seed)
        exact = replace(validation, by_hinge=False)
        found = exact.hold_out([task], np.array([task.options["C"]]), folds)
        held_out = found[0][0] if found else None
    if held_out is None:  # with too few rows for any fold, the training rows must do
        own = FoldScores(np.arange(len(task.y)), function.pair_scores(task.X), moments)
        held_out = HeldOut(validation.given, [own], validation.flips)
    return held_out.calibrated(function, held_out.aligned(to=moments))


def _advice(training: Solves, task: Task) -> list[str]:
    """The solves' own advice on their models was about thresholds that have since been moved."""
    assert task.classes is not None
    advice = [words for words in training.warnings if not isinstance(words, Advice)]
    rows = sample_rows(task, max(ROWS, 10 * task.class_count), 0)
    if len(lost := np.setdiff1d(task.y[rows], training.function.judge(task.X[rows]).codes)):
        advice.append(
            f"the model never predicts {task.classes.tolist()[lost[0]]!r}, which is nowhere the "
            "likeliest class. Rank rows by its probability, or give balanced class weights"
        )
    return advice
