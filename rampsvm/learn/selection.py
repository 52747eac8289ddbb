"""Chooses C and gamma by cross-validation."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from itertools import product
from typing import Any, NamedTuple

import numpy as np

from rampsvm.core.options import LOSSES
from rampsvm.core.result import Result
from rampsvm.core.settings import Settings
from rampsvm.learn.decision import vote
from rampsvm.learn.held_out import Folds, HeldOut
from rampsvm.learn.training import Task, train
from rampsvm.learn.workers import Workers
from rampsvm.numerics.arrays import Floats, Ints

_EFFORT = 0.02  # ranking needs no proof, and there are 40 fits or more
_PAIRS_OF_STEPS = 100  # for each row; LIBSVM creeps at a large C, where it will not win anyway


class Selection(NamedTuple):
    best: dict[str, float]
    Cs: Floats
    gammas: Floats | None
    scores: Floats
    """One row a gamma, and one column a C."""
    held_out: HeldOut | None
    """Of the best choice, if any fold could be used."""


def default_costs(task: Task) -> Floats:
    """Eight values of C. A loss that grows as the residual does has C in the targets' units."""
    grid = 10.0 ** np.arange(-2, 2, 0.5)
    if task.classes is None and LOSSES[task.options["loss"]]().exponent == 1:
        return grid * (float(np.abs(task.y - np.median(task.y)).mean()) or 1.0)
    return grid


def default_gammas(task: Task) -> Floats:
    return task.options["gamma"] * 4.0 ** np.arange(-1, 2)


def select(
    task: Task,
    Cs: Floats,
    gammas: Floats | None,
    folds: Folds,
    settings: Settings,
    workers: Workers,
    scoring: Any = None,
) -> Selection:
    """Each fold is solved along rising C, from the last model, by the heuristic alone."""
    Cs, settings = np.sort(Cs), replace(settings, solver="heuristic", gap=max(settings.gap, 1e-3))
    choices = [{}] if gammas is None else [{"gamma": float(gamma)} for gamma in gammas]
    work = [(task.but(**choice), fold) for choice, fold in product(choices, folds)]
    paths = iter([*workers.map("cross-validating", partial(_path, Cs, settings), work)])
    found = [_joined([next(paths) for _ in folds]) for _ in choices]
    scores = np.array([[each.score(task, scoring) for each in line] for line in found])
    if not folds:
        scores, (g, c) = np.zeros((len(choices), len(Cs))), (len(choices) // 2, len(Cs) // 2)
    else:
        g, c = best_cell(scores)
    best = {"C": float(Cs[c]), **choices[g]}
    return Selection(best, Cs, gammas, scores, found[g][c] if folds else None)


def _path(Cs: Floats, settings: Settings, work: tuple[Task, tuple[Ints, Ints]]) -> list[HeldOut]:
    task, (fit, held) = work
    part, X = task.take(fit), task.features(held, fit)
    # The fold's rows weigh as much as all rows, so that a C means what it will in the end.
    part = replace(part, weights=part.weights * task.weights.sum() / part.weights.sum())
    found, starts = [], list[Result | None]()
    for C in Cs:
        function, starts, _, _ = train(part.but(C=C), settings, _EFFORT, starts)
        found.append(HeldOut(held, function.judge(X)))
    return found


def _joined(paths: Sequence[Sequence[HeldOut]]) -> list[HeldOut]:
    return [HeldOut.joined(folds) for folds in zip(*paths, strict=True)]


def best_cell(scores: Floats) -> tuple[int, int]:
    """The best cell after averaging in its neighbours along C, which damps the folds' noise."""
    padded = np.pad(scores, ((0, 0), (1, 1)), mode="edge")
    smooth = 4 * scores + padded[:, :-2] + padded[:, 2:]
    g, c = np.unravel_index(np.nan_to_num(smooth, nan=-np.inf).argmax(), scores.shape)
    return int(g), int(c)


def ordinary_svms(task: Task, Cs: Floats, folds: Folds, workers: Workers) -> list[HeldOut]:
    """The hinge SVM at each C, by LIBSVM: it needs no bound, and does all pairs in one call."""
    stage = "cross-validating the hinge SVM"
    return _joined(list(workers.map(stage, partial(_hinge_path, task, Cs), folds, threads=True)))


def _hinge_path(task: Task, Cs: Floats, fold: tuple[Ints, Ints]) -> list[HeldOut]:
    from sklearn.svm import SVC

    assert task.classes is not None
    fit, held = fold[0][task.weights[fold[0]] > 0], fold[1]
    gram, across = task.gram(fit, fit), task.gram(held, fit)
    pairs, present = task.pairs, set(task.y[fit].tolist())
    trained = [i in present and j in present for i, j in pairs]
    scores = np.tile([1.0 if j in present else -1.0 for _, j in pairs], (len(held), 1))
    found = []
    for C in Cs:
        svm = SVC(C=C, kernel="precomputed", decision_function_shape="ovo", tol=1e-2)
        svm.set_params(max_iter=_PAIRS_OF_STEPS * len(fit)).fit(
            gram, task.y[fit], task.weights[fit]
        )
        own = svm.decision_function(
            across
        )  # of several pairs, each is positive for its first class
        scores[:, trained] = own[:, None] if own.ndim == 1 else -own
        found.append(HeldOut(held, vote(scores.copy(), len(task.classes))))
    return found
