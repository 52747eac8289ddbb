"""Training: one solve, or one for each pair of classes, or one for each class."""

import math
from collections.abc import Sequence
from functools import partial
from itertools import zip_longest
from typing import NamedTuple

import numpy as np

from rampsvm.api import dispatch
from rampsvm.core.errors import InputError
from rampsvm.core.model import Model
from rampsvm.core.notes import Advice
from rampsvm.core.result import Result, Status
from rampsvm.core.settings import Settings
from rampsvm.learn.decision import DecisionFunction
from rampsvm.learn.task import Task
from rampsvm.learn.workers import ALONE, Workers
from rampsvm.numerics.arrays import Floats, Ints
from rampsvm.solvers.effort import PER_EFFORT
from rampsvm.solvers.heuristics.path import models_along, suits_a_path


class Solves(NamedTuple):
    function: DecisionFunction
    results: list[Result | None]
    """One a pair, with rows numbered within the pair."""
    outliers: Ints
    warnings: list[str]


def train(
    task: Task,
    settings: Settings,
    effort: float = math.inf,
    starts: Sequence[Result | None] = (),
    workers: Workers = ALONE,
) -> Solves:
    """`effort` limits each solve's search, and `starts` are an earlier training's results."""
    results: list[Result | None] = []
    supports, outliers, intercepts = [], [], []
    work, solve = list(zip_longest(task.pairs, starts)), partial(_solve, task, settings, effort)
    if task.by_class:
        task.part(*task.pairs[0])  # which makes the kernel matrix, before threads could each do so
    for rows, found in workers.map("fitting", solve, work, threads=task.by_class):
        if isinstance(found, float):
            results.append(None)
            supports.append(rows[:0])
            intercepts.append(found)
            continue
        assert found.b is not None
        results.append(found)
        supports.append(rows[found.support])
        outliers.append(rows[found.outliers])
        intercepts.append(found.b)
    function = _assemble(task, results, supports, np.array(intercepts))
    warnings = list(dict.fromkeys(w for result in results if result for w in result.warnings))
    if task.by_class:  # the classes are compared by their scores, whatever the sign of each
        warnings = [each for each in warnings if not isinstance(each, Advice)]
    return Solves(function, results, np.unique(np.concatenate(outliers)), warnings)


def train_along(
    task: Task, Cs: Floats, settings: Settings, effort: float
) -> list[DecisionFunction]:
    """By the heuristic, for each C in turn, each time from the last models too."""
    first, paths = task.but(C=Cs[0]), []
    for pair in task.pairs:
        _, problem = first.part(*pair)
        if task.by_class or isinstance(problem, float) or not suits_a_path(problem):
            break
        paths.append(models_along(problem, Cs, settings.seed, effort * PER_EFFORT))
    else:
        return [_linear_function(task, models) for models in zip(*paths, strict=True)]
    functions, starts = [], list[Result | None]()
    for C in Cs:
        function, starts, _, _ = train(task.but(C=C), settings, effort, starts)
        functions.append(function)
    return functions


def _linear_function(task: Task, models: Sequence[Model]) -> DecisionFunction:
    coef = np.array([model.w for model in models])
    intercepts = np.array([model.b for model in models])
    return DecisionFunction(task.classes, task.kernel, coef, intercepts, by_class=task.by_class)


def _solve(
    task: Task, settings: Settings, effort: float, work: tuple[tuple[int, int], Result | None]
) -> tuple[Ints, Result | float]:
    pair, start = work
    rows, problem = task.part(*pair)
    if isinstance(problem, float):
        return rows, problem
    result = dispatch.run(problem, settings, start, work_limit=effort * PER_EFFORT)
    if result.status is Status.INTERRUPTED:
        raise KeyboardInterrupt
    if result.b is None:
        remedy = "loosen them, or raise the effort" if problem.variants else "use a soft margin"
        raise InputError(f"no model meets the constraints ({result.status}); {remedy}")
    return rows, result


def _assemble(
    task: Task, results: list[Result | None], supports: list[Ints], intercepts: Floats
) -> DecisionFunction:
    kernel, support = task.kernel, np.unique(np.concatenate(supports))
    coef = np.zeros((len(results), task.X.shape[1] if kernel.linear else len(support)))
    for row, result, used in zip(coef, results, supports, strict=True):
        if result is not None and result.w is not None:
            np.copyto(row, result.w, where=result.w != 0)  # a wide row's zeros take no memory
        elif result is not None:
            row[np.searchsorted(support, used)] = result.dual_coef
    vectors = None if kernel.name in ("linear", "precomputed") else task.X[support]
    return DecisionFunction(
        task.classes, kernel, coef, intercepts, support, vectors, by_class=task.by_class
    )
