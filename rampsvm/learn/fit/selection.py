"""Chooses C and gamma by cross-validation."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import product
from typing import NamedTuple

import numpy as np

from rampsvm.core.options import LOSSES
from rampsvm.core.settings import Settings
from rampsvm.learn.fit.held_out import FoldScores, HeldOut, Moments
from rampsvm.learn.folds import ROWS, Fold, Folds, sample_rows, usable
from rampsvm.learn.targets import target_scale
from rampsvm.learn.task import Task
from rampsvm.learn.training import train_along
from rampsvm.learn.workers import Workers
from rampsvm.numerics.arrays import Floats, Matrix
from rampsvm.runtime.quiet import ignoring_warnings

_EFFORT = 0.02  # ranking needs no proof, and there are 40 fits or more
_STEPS_A_ROW = 100  # LIBSVM creeps at a large C, where it will not win anyway


class GridScores(NamedTuple):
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
        return grid * target_scale(task)
    return grid


def default_gammas(task: Task) -> Floats:
    return task.options["gamma"] * 4.0 ** np.arange(-1, 2)


@dataclass(frozen=True)
class CrossValidation:
    given: Task
    """The held-out rows are judged with its weights, and not with those of the fits."""
    settings: Settings
    workers: Workers
    flips: Floats | None = None
    """See `HeldOut`."""
    by_hinge: bool = False
    """Whether the hinge SVM may stand in, since the wrong labels have been weighed down."""

    def select(
        self,
        task: Task,
        Cs: Floats,
        gammas: Floats | None,
        folds: Folds,
        score: Callable[[HeldOut], float],
    ) -> GridScores:
        Cs = np.sort(Cs)
        choices = [{}] if gammas is None else [{"gamma": float(gamma)} for gamma in gammas]
        found = self.hold_out([task.but(**choice) for choice in choices], Cs, folds)
        if found:
            scores = np.array([[score(each) for each in line] for line in found])
            g, c = best_cell(scores)
        else:
            scores, g, c = np.zeros((len(choices), len(Cs))), len(choices) // 2, len(Cs) // 2
        best = {"C": float(Cs[c]), **choices[g]}
        return GridScores(best, Cs, gammas, scores, found[g][c] if found else None)

    def hold_out(self, tasks: Sequence[Task], Cs: Floats, folds: Folds) -> list[list[HeldOut]]:
        """For each task and each C. Empty if no fold can be used."""
        folds = usable(tasks[0], folds)
        if not folds:
            return []
        gap = max(self.settings.gap, 1e-3)
        settings = replace(self.settings, solver="heuristic", gap=gap)
        by_libsvm = self.by_hinge and len(folds[0][0]) <= ROWS and not tasks[0].by_class
        solve = partial(_hinge_path, Cs) if by_libsvm else partial(_path, Cs, settings)
        if self.by_hinge and not by_libsvm:
            tasks = [task.but(loss="hinge") for task in tasks]
            solve = partial(_path, Cs, replace(settings, solver="native"))
        work = list(product(tasks, folds))
        paths = list(self.workers.map("cross-validating", solve, work, threads=by_libsvm))
        by_task = (paths[k : k + len(folds)] for k in range(0, len(paths), len(folds)))
        return [
            [HeldOut(self.given, at_one_C, self.flips) for at_one_C in zip(*each, strict=True)]
            for each in by_task
        ]


def best_cell(scores: Floats) -> tuple[int, int]:
    """The best cell after averaging in its neighbours along C, which damps the folds' noise."""
    padded = np.pad(scores, ((0, 0), (1, 1)), mode="edge")
    smooth = 4 * scores + padded[:, :-2] + padded[:, 2:]
    g, c = np.unravel_index(np.nan_to_num(smooth, nan=-np.inf).argmax(), scores.shape)
    return int(g), int(c)


def _training_part(task: Task, fold: Fold) -> Task:
    """The fold's rows weigh as much as all rows, so that a C means what it will in the end."""
    part = task.take(fold[0])
    return part.weighted(part.weights * task.weights.sum() / part.weights.sum())


def own_rows(task: Task) -> Matrix:
    """Some of the rows that a model was trained on, with a sample's bias undone."""
    rows = sample_rows(task, ROWS, 0)
    if task.sample is not None:
        shares = np.cumsum(task.weights) / task.weights.sum()
        rows = np.searchsorted(shares, (np.arange(ROWS) + 0.5) / ROWS)
    return task.X[rows]


def _path(Cs: Floats, settings: Settings, work: tuple[Task, Fold]) -> list[FoldScores]:
    """One fold along rising C, each time from the last model."""
    task, (fit, held) = work
    part, X = _training_part(task, (fit, held)), task.features(held, fit)
    own = own_rows(part)
    return [
        FoldScores(held, function.pair_scores(X), Moments.of(function.pair_scores(own)))
        for function in train_along(part, Cs, settings, _EFFORT)
    ]


def _hinge_path(Cs: Floats, work: tuple[Task, Fold]) -> list[FoldScores]:
    """The hinge SVM at each C, by LIBSVM: it needs no bound, and does all pairs in one call."""
    from sklearn.svm import SVC

    task, (fit, held) = work
    fit = fit[task.weights[fit] > 0]
    part, gram = _training_part(task, (fit, held)), task.gram(np.r_[fit, held], fit)
    present = set(part.y.tolist())
    is_trained = [i in present and j in present for i, j in task.pairs]
    constants = [1.0 if j in present else -1.0 for _, j in task.pairs]
    found = []
    for C in Cs:
        svm = SVC(C=C, kernel="precomputed", decision_function_shape="ovo", tol=1e-2)
        svm.set_params(max_iter=_STEPS_A_ROW * len(fit), random_state=0)
        with ignoring_warnings():  # that it was cut short
            svm.fit(gram[: len(fit)], part.y, part.weights)
        values = svm.decision_function(gram)
        scores = np.tile(constants, (len(gram), 1))
        # Of several pairs, each is positive for its first class.
        scores[:, is_trained] = values[:, None] if values.ndim == 1 else -values
        found.append(FoldScores(held, scores[len(fit) :], Moments.of(scores[: len(fit)])))
    return found
