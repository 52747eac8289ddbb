"""Chooses C and gamma by cross-validation, with a score that wrong labels do not mislead.

A held-out row scores its margin, divided by the median size of the margins and clipped to ±1.
The score is bounded, so no far row dominates it. It is odd in the margin, so flipping a share of
the labels at random only multiplies its expectation by a constant, which keeps every ranking
(Ghosh, Manwani and Sastry, Neurocomputing 160, 2015). And it is smoother than the accuracy.
"""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from rampsvm.core.options import LOSSES
from rampsvm.core.result import Result
from rampsvm.core.settings import Settings
from rampsvm.learn.training import DecisionFunction, Task, train
from rampsvm.numerics.arrays import Floats, Ints

Folds = Sequence[tuple[Ints, Ints]]

_ROWS = 3_000  # enough to rank eight values of C
_EFFORT = 0.02  # ranking needs no proof, and there are 40 fits or more


class Selection(NamedTuple):
    best: dict[str, float]
    Cs: Floats
    gammas: Floats | None
    scores: Floats
    """The mean over the folds, one row a gamma. For a regression, minus the mean absolute error."""


def default_costs(task: Task) -> Floats:
    """Eight values of C. A loss that grows as the residual does has C in the targets' units."""
    grid = 10.0 ** np.arange(-2, 2, 0.5)
    if task.classes is None and LOSSES[task.options["loss"]]().exponent == 1:
        return grid * (float(np.abs(task.y - np.median(task.y)).mean()) or 1.0)
    return grid


def default_gammas(task: Task) -> Floats:
    return task.options["gamma"] * 4.0 ** np.arange(-1, 2)


def make_folds(task: Task, count: int, seed: int) -> Folds:
    """Stratified folds, of a sample of the rows if there are many."""
    rows = np.random.default_rng(seed).permutation(np.flatnonzero(task.weights > 0))
    rows = rows[np.argsort(task.y[rows], kind="stable")]
    rows = rows[:: -(-len(rows) // _ROWS)]
    fold = np.arange(len(rows)) % count
    return [(np.sort(rows[fold != k]), rows[fold == k]) for k in range(count)]


def select(
    task: Task,
    Cs: Floats,
    gammas: Floats | None,
    folds: Folds,
    settings: Settings,
    advance: Callable[[], None] = lambda: None,
) -> Selection:
    """Each fold is solved along rising C, from the last model, by the heuristic alone."""
    Cs, settings = np.sort(Cs), replace(settings, solver="heuristic", gap=max(settings.gap, 1e-3))
    choices = [{}] if gammas is None else [{"gamma": float(gamma)} for gamma in gammas]
    usable = [(fit, held) for fit, held in folds if _can_judge(task, fit, held)]
    scores = np.zeros((len(choices), len(Cs)))
    for fit, held in usable:
        part, X = task.take(fit), task.features(held, fit)
        # The fold's rows weigh as much as all rows, so that a C means what it will in the end.
        part = replace(part, weights=part.weights * task.weights.sum() / part.weights.sum())
        for g, choice in enumerate(choices):
            starts: list[Result | None] = []
            for c, C in enumerate(Cs):
                function, starts, _, _ = train(part.but(C=C, **choice), settings, _EFFORT, starts)
                scores[g, c] += _score(function, X, task, held) / len(usable)
                advance()
    g, c = _best(scores) if usable else (len(choices) // 2, len(Cs) // 2)
    return Selection({"C": float(Cs[c]), **choices[g]}, Cs, gammas, scores)


def _can_judge(task: Task, fit: Ints, held: Ints) -> bool:
    classes = len(np.unique(task.y[fit][task.weights[fit] > 0]))
    return bool(task.weights[held].any()) and classes >= (1 if task.classes is None else 2)


def _score(function: DecisionFunction, X: Floats, task: Task, held: Ints) -> float:
    if task.classes is None:
        each = -np.abs(function.decide(X) - task.y[held])
    else:
        margins = function.margins(X, task.y[held])
        width = np.median(np.abs(margins)) + 1e-12
        each = (1 + np.clip(margins / width, -1, 1)) / 2
    return float(np.average(each, weights=task.weights[held]))


def _best(scores: Floats) -> tuple[int, int]:
    """The best cell after averaging in its neighbours along C, which damps the folds' noise."""
    padded = np.pad(scores, ((0, 0), (1, 1)), mode="edge")
    smooth = 4 * scores + padded[:, :-2] + padded[:, 2:]
    g, c = np.unravel_index(smooth.argmax(), scores.shape)
    return int(g), int(c)
