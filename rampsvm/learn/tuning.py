"""From a task with open choices to a trained function: what `fit` and the estimators share."""

import math
from collections.abc import Callable
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from rampsvm.core.options import AUTO, LOSSES
from rampsvm.core.settings import Settings
from rampsvm.learn import selection
from rampsvm.learn.auto.choice import Choice, choose
from rampsvm.learn.cap import choose_cap
from rampsvm.learn.held_out import Folds, HeldOut, usable
from rampsvm.learn.selection import Selection
from rampsvm.learn.training import Task, Training, train
from rampsvm.learn.workers import ALONE, Workers
from rampsvm.numerics.arrays import Floats


class Search(NamedTuple):
    """What is to be chosen, and how."""

    folds: Callable[[], Folds]
    Cs: Floats | None = None
    """None for the default grid. Only used if the task has no C."""
    gammas: Floats | None = None
    """None keeps the task's own."""
    scoring: Any = None
    validate: bool = False
    """Whether held-out predictions are wanted, even if there is nothing to choose."""
    probability: bool = False


class Tuned(NamedTuple):
    task: Task
    """As it was solved: with the chosen options, and under ``auto`` its features and weights."""
    training: Training
    folds: Folds = ()
    held_out: HeldOut | None = None
    selection: Selection | None = None
    choice: Choice | None = None


def tune(
    given: Task,
    search: Search,
    settings: Settings,
    effort: float = math.inf,
    workers: Workers = ALONE,
) -> Tuned:
    task, chosen, choice, held_out = given, None, None, None
    is_auto, is_open = task.options["kernel"] == AUTO, "C" not in task.options
    validate = search.validate or search.probability
    folds = search.folds() if is_auto or is_open or validate else ()
    loss = LOSSES[task.options["loss"]]
    if loss.regression and loss.capped and task.options.get("cap", AUTO) == AUTO:
        task = task.but(**choose_cap(task, settings))
    if is_auto:
        Cs = search.Cs if is_open else np.array([task.options["C"]])
        choice = choose(task, Cs, folds, search.scoring, settings.seed, workers)
        task, chosen, folds = choice.task, choice.selection, usable(choice.task, folds)
        effort /= math.comb(len(np.unique(task.y)), 2)
    elif is_open:
        Cs = selection.default_costs(task) if search.Cs is None else search.Cs
        chosen = selection.select(task, Cs, search.gammas, folds, settings, workers, search.scoring)
        task, held_out = task.but(**chosen.best), chosen.held_out
    training = train(task, settings, effort, workers=workers)
    function = training.function
    if validate and held_out is None:
        Cs = np.array([task.options["C"]])
        held_out = selection.select(task, Cs, None, folds, settings, workers).held_out
    if search.probability:  # with too few rows for any fold, the training rows must do
        rows = np.arange(len(task.y))
        judged = held_out or HeldOut(rows, function.judge(task.X))
        training = training._replace(
            function=replace(function, calibration=judged.calibration(task))
        )
    return Tuned(
        task, choice.lift(training) if choice else training, folds, held_out, chosen, choice
    )
