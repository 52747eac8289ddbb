"""Training: one solve, or one for each pair of classes, or one for each class."""

import math
from collections.abc import Sequence
from functools import partial
from typing import NamedTuple

import numpy as np

from rampsvm.api import dispatch
from rampsvm.core.errors import InputError
from rampsvm.core.model import Model
from rampsvm.core.notes import Advice
from rampsvm.core.problem import Problem
from rampsvm.core.result import Result, Status, model_of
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
    task: Task, settings: Settings, effort: float = math.inf, workers: Workers = ALONE
) -> Solves:
    """`effort` limits each solve's search."""
    if task.by_class:
        task.part(*task.pairs[0])  # which makes the kernel matrix, before each thread could
    solve = partial(_solve_pair, task, settings, effort)
    found = list(workers.map("fitting", solve, task.pairs, threads=task.by_class))
    results = [None if isinstance(each, float) else each for _, each in found]
    outliers = [rows[each.outliers] for rows, each in found if isinstance(each, Result)]
    models = [(rows, each if isinstance(each, float) else model_of(each)) for rows, each in found]
    function = _assemble(task, models)
    warnings = list(dict.fromkeys(w for result in results if result for w in result.warnings))
    if task.by_class:  # the classes are compared by their scores, whatever the sign of each
        warnings = [each for each in warnings if not isinstance(each, Advice)]
    return Solves(function, results, np.unique(np.concatenate(outliers)), warnings)


def train_along(
    task: Task, Cs: Floats, settings: Settings, effort: float
) -> list[DecisionFunction]:
    """By the heuristic, for each C in turn, each time from the last models too."""
    first, by_pair = task.but(C=Cs[0]), []
    for pair in task.pairs:
        rows, problem = first.part(*pair)
        by_pair.append([(rows, found) for found in _path(problem, Cs, settings, effort)])
    return [_assemble(task, at_one_C) for at_one_C in zip(*by_pair, strict=True)]


def _path(
    problem: Problem | float, Cs: Floats, settings: Settings, effort: float
) -> list[Model | float]:
    if isinstance(problem, float):
        return [problem] * len(Cs)
    if suits_a_path(problem) and settings.solver == "heuristic":
        return list(models_along(problem, Cs, settings.seed, effort * PER_EFFORT))
    results: list[Result] = []
    for C in Cs:
        results.append(
            _solve(problem.with_C(C), settings, effort, results[-1] if results else None)
        )
    return list(map(model_of, results))


def _solve_pair(
    task: Task, settings: Settings, effort: float, pair: tuple[int, int]
) -> tuple[Ints, Result | float]:
    rows, problem = task.part(*pair)
    return rows, problem if isinstance(problem, float) else _solve(problem, settings, effort)


def _solve(
    problem: Problem, settings: Settings, effort: float, start: Result | None = None
) -> Result:
    result = dispatch.run(problem, settings, start, work_limit=effort * PER_EFFORT)
    if result.status is Status.INTERRUPTED:
        raise KeyboardInterrupt
    if result.b is None:
        remedy = "loosen them, or raise the effort" if problem.variants else "use a soft margin"
        raise InputError(f"no model meets the constraints ({result.status}); {remedy}")
    return result


def _assemble(task: Task, parts: Sequence[tuple[Ints, Model | float]]) -> DecisionFunction:
    """From each pair's rows and model. A number stands for a constant model."""
    kernel, models = task.kernel, [model for _, model in parts]
    intercepts = np.array([model if isinstance(model, float) else model.b for model in models])
    solved = [(k, rows, model) for k, (rows, model) in enumerate(parts) if isinstance(model, Model)]
    supports = [rows[np.flatnonzero(m.coef)] for _, rows, m in solved if m.coef is not None]
    support = np.unique(np.concatenate([np.empty(0, np.int64), *supports]))
    coef = np.zeros((len(parts), task.X.shape[1] if kernel.linear else len(support)))
    for k, rows, model in solved:
        if model.w is not None:
            np.copyto(coef[k], model.w, where=model.w != 0)  # a wide row's zeros take no memory
        elif model.coef is not None:
            used = np.flatnonzero(model.coef)
            coef[k, np.searchsorted(support, rows[used])] = model.coef[used]
    vectors = None if kernel.name in ("linear", "precomputed") else task.X[support]
    return DecisionFunction(
        task.classes, kernel, coef, intercepts, support, vectors, by_class=task.by_class
    )
