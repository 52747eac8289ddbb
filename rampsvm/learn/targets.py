"""A regression's C, ε, σ and cap are in the targets' units. This sets those that are not given."""

from dataclasses import replace

import numpy as np

from rampsvm.core.options import AUTO, EPSILON, LOSSES, SIGMA
from rampsvm.core.settings import Settings
from rampsvm.learn.folds import ROWS, sample_rows
from rampsvm.learn.task import Task
from rampsvm.learn.training import train
from rampsvm.numerics.arrays import Floats

_PILOT, _FINAL = 2.5, 4.5  # median residuals; for normal ones, 1.7 and 3 standard deviations
_TUBE = 0.6  # median residuals. It brings the fit nearer to the mean of skewed ones
_ROUNDS = 4
_SETTLED = 0.8  # of the last cap
_PAYS = 8  # times the penalty must all rows' prices come to, or giving them up would be cheaper
_MANY_TIES = 0.3  # of the weight, at one value of the target


def target_scale(task: Task) -> float:
    """The median distance of a target from the targets' median."""
    centre = _median(task.y, task.weights)
    return typical_size(np.abs(task.y - centre), task) or abs(centre) or 1.0


def typical_size(residuals: Floats, task: Task) -> float:
    """The median size of a residual.

    If many targets are equal, as with insurance claims of 0, a constant fits those exactly. Then
    only the other rows show the scale.
    """
    values, code = np.unique(task.y, return_inverse=True)
    shares = np.bincount(code, task.weights) / task.weights.sum()
    weights = task.weights
    if _MANY_TIES < shares.max() < 1:
        weights = weights * (task.y != values[shares.argmax()])
    return _median(np.abs(residuals), weights)


def with_parameters(task: Task, settings: Settings) -> Task:
    """With every parameter of its regression loss as a number. C stays as it is."""
    options, loss, scale = task.options, LOSSES[task.options["loss"]], target_scale(task)
    if loss.capped and options.get("cap", AUTO) == AUTO:
        return task.but(**_choose_cap(task, settings))
    if loss.capped:
        scale = min(scale, options["cap"])
    scaled = {"epsilon": EPSILON * scale, "sigma": SIGMA * scale}
    missing = [name for name in scaled if name in loss.parameters and name not in options]
    return task.but(**{name: scaled[name] for name in missing})


def _choose_cap(given: Task, settings: Settings) -> dict[str, float]:
    """And epsilon, unless the task has one.

    Each pilot fit's residuals set the next one's cap. The first is that of a constant model.
    """
    task = given.take(np.sort(sample_rows(given, ROWS, settings.seed)))
    task = task.weighted(task.weights * given.weights.sum() / task.weights.sum())
    spread = target_scale(task)
    C, epsilon = task.options.get("C", spread), task.options.get("epsilon", 0.0)
    cap, least = 0.6 * _PILOT * spread, 1e-6 * spread
    for _ in range(_ROUNDS):
        pilot = task.but(C=C, cap=cap, epsilon=epsilon, max_outliers=None)
        function, (result,), _, _ = train(pilot, replace(settings, solver="heuristic"), effort=0)
        assert result and result.objective is not None
        sizes = np.abs(task.y - function.judge(task.X).decisions)
        penalty = result.objective - C * task.weights @ np.clip(sizes - epsilon, 0, cap)
        least = max(least, _PAYS * penalty / (C * task.weights.sum()))
        spread = typical_size(sizes, task)
        before, cap = cap, max(_PILOT * spread - epsilon, spread, least)
        if cap > _SETTLED * before:
            break
    tube = _TUBE * min(spread, _median(sizes, task.weights))  # equal targets are worth meeting
    epsilon = task.options.get("epsilon", tube)
    return {"cap": max(_FINAL * spread - epsilon, spread, least), "epsilon": epsilon}


def _median(values: Floats, weights: Floats) -> float:
    return float(np.quantile(values, 0.5, weights=weights, method="inverted_cdf"))
