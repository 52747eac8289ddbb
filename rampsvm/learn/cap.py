"""Chooses the cap of a ramp regression, which is in the targets' units, from robust pilot fits."""

from dataclasses import replace

import numpy as np

from rampsvm.core.settings import Settings
from rampsvm.learn.held_out import ROWS, sample_rows
from rampsvm.learn.training import Task, train
from rampsvm.numerics.arrays import Floats

_PILOT, _FINAL = 2.5, 4.5  # median residuals; for normal ones, 1.7 and 3 standard deviations
_TUBE = 0.6  # median residuals. It brings the fit nearer to the mean of skewed ones
_ROUNDS = 4
_SETTLED = 0.8  # of the last cap
_PAYS = 8  # times the penalty must all rows' prices come to, or giving them up would be cheaper


def choose_cap(given: Task, settings: Settings) -> dict[str, float]:
    """And epsilon, unless the task has one.

    Each pilot's residuals set the next one's cap. The first is that of a constant model.
    """
    task = given.take(np.sort(sample_rows(given, ROWS, settings.seed)))
    task = task.weighted(task.weights * given.weights.sum() / task.weights.sum())
    spread = _median(np.abs(task.y - _median(task.y, task)), task)
    spread = (
        spread or float(np.average(np.abs(task.y - task.y.mean()), weights=task.weights)) or 1.0
    )
    C, epsilon = task.options.get("C", spread), task.options.get("epsilon", 0.0)
    cap, least = 0.6 * _PILOT * spread, 1e-6 * spread
    for _ in range(_ROUNDS):
        pilot = task.but(C=C, cap=cap, epsilon=epsilon, max_outliers=None)
        function, (result,), _, _ = train(pilot, replace(settings, solver="heuristic"), effort=0)
        assert result and result.objective is not None
        sizes = np.abs(task.y - function.judge(task.X).decisions)
        penalty = result.objective - C * task.weights @ np.clip(sizes - epsilon, 0, cap)
        least, spread = max(least, _PAYS * penalty / (C * task.weights.sum())), _median(sizes, task)
        before, cap = cap, max(_PILOT * spread - epsilon, spread, least)
        if cap > _SETTLED * before:
            break
    epsilon = task.options.get("epsilon", float(f"{_TUBE * spread:.2g}"))
    return {
        "cap": float(f"{max(_FINAL * spread - epsilon, spread, least):.2g}"),
        "epsilon": epsilon,
    }


def _median(values: Floats, task: Task) -> float:
    return float(np.quantile(values, 0.5, weights=task.weights, method="inverted_cdf"))
