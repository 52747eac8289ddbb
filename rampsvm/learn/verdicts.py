"""Three ways to judge each row's label, and the ranking that follows from any of them."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy.special import expit

from rampsvm.core.options import AUTO, GAMMA, LOSS, LOSSES, variants_among
from rampsvm.data.dataset import Dataset
from rampsvm.learn.auto.candidates import Candidate
from rampsvm.learn.auto.evidence import SUSPECT, weigh_evidence
from rampsvm.learn.noise import fit_noise
from rampsvm.learn.pipeline import Fitted, Recipe, make_task
from rampsvm.learn.predictor import Predictor
from rampsvm.learn.selection import default_gammas
from rampsvm.learn.training import Task
from rampsvm.learn.workers import Workers
from rampsvm.numerics.arrays import Bools, Floats


class Verdicts(NamedTuple):
    task: Task
    scores: Floats
    """From 0 to 1, high for a suspect."""
    margins: Floats
    """In a regression, minus the sizes of the residuals."""
    predicted: np.ndarray
    suspect: Bools
    notes: list[str]
    warnings: list[str]

    def ranked(self, threshold: float | None, all_rows: bool) -> pd.DataFrame:
        """The most suspect first. With a threshold, the suspects are the rows of a lower margin."""
        task, classes = self.task, self.task.classes
        threshold = -threshold if threshold and classes is None else threshold
        judged = (task.weights > 0) & ~task.trusted
        scores = self.scores * judged
        suspect = judged & (self.suspect if threshold is None else self.margins < threshold)
        rows = np.lexsort((self.margins, -scores))
        rows = rows if all_rows else rows[suspect[rows]]
        if classes is None:
            columns = {
                "given": task.y,
                "predicted": self.predicted,
                "residual": task.y - self.predicted,
            }
        else:
            columns = {
                "given": classes[task.y],
                "predicted": classes[self.predicted],
                "margin": self.margins,
            }
        columns |= {"score": scores, **({"suspect": suspect} if all_rows else {})}
        return pd.DataFrame({"row": rows, **{name: each[rows] for name, each in columns.items()}})


def needs_a_fit(options: Mapping[str, Any]) -> bool:
    """Whether these options state a model, whose outliers are then the suspects."""
    is_stated = options.get("C") is not None or bool(variants_among(options))
    return is_stated or LOSSES[options.get("loss", LOSS)].regression


def by_outliers(fitted: Fitted) -> Verdicts:
    """The rows that the model gave up, which are those with a score from ½ up."""
    task, training = fitted.task, fitted.training
    said = training.function.judge(task.X)
    options, suspect = (
        fitted.predictor.about["options"],
        np.isin(np.arange(len(task.y)), training.outliers),
    )
    if task.classes is None:
        sizes = np.abs(task.y - said.decisions)
        scores = sizes / (sizes + options["epsilon"] + options["cap"])
        return Verdicts(task, scores, -sizes, said.decisions, suspect, [], training.warnings)
    margins = said.margins_of(task.y)
    scores = expit(2 * (LOSSES[options["loss"]](options["cap"]).kink - margins))
    return Verdicts(task, scores, margins, said.codes, suspect, [], training.warnings)


def by_evidence(dataset: Dataset, recipe: Recipe, workers: Workers) -> Verdicts:
    """By models that did not see the row."""
    task, _, done = make_task(dataset, replace(recipe, options={"kernel": AUTO, **recipe.options}))
    given = _candidates(task, recipe.options.get("gamma", GAMMA) == GAMMA)
    evidence = weigh_evidence(task, recipe.settings.seed, workers, given)
    done.append(
        f"judged each row by models without it; the best has the {evidence.best.kernel.name} kernel"
    )
    return _from_truth(task, evidence.truth, evidence.margins, [*done, *evidence.notes])


def _candidates(task: Task, choose_gamma: bool) -> list[Candidate]:
    """Those that a kernel named by the user leaves open."""
    ones = np.ones(task.X.shape[1])
    if task.options["kernel"] == AUTO:
        return []
    if task.kernel.linear:
        return [Candidate.shaped("linear", 1, task.X, ones)]
    gammas = (
        default_gammas(task) if choose_gamma and "gamma" in task.options else [task.kernel.gamma]
    )
    return [Candidate(replace(task.kernel, gamma=float(gamma)), ones) for gamma in gammas]


def by_model(dataset: Dataset, predictor: Predictor) -> Verdicts:
    """By a saved model, and the noise that its verdicts imply for these labels."""
    y, classes = predictor.codes(dataset), predictor.function.classes
    X, _, notes = predictor.encode(dataset.table, dataset.day_first)
    weights = np.ones(len(y)) if dataset.weights is None else dataset.weights
    trusted = np.zeros(len(y), bool) if dataset.trusted is None else dataset.trusted
    said = predictor.function.judge(X)
    truth = fit_noise([said.margins], y, weights).truth([said.margins], y)
    task = Task(X, y, classes, weights, weights, trusted, 1.0, {})
    return _from_truth(task, truth, said.margins_of(y), notes)


def _from_truth(task: Task, truth: Floats, margins: Floats, notes: list[str]) -> Verdicts:
    others = np.where(task.y[:, None] == np.arange(truth.shape[1]), 0.0, truth)
    scores = np.minimum(others.sum(axis=1), 1.0)
    predicted = np.where((scores > SUSPECT) | (margins < 0), others.argmax(axis=1), task.y)
    return Verdicts(task, scores, margins, predicted, scores > SUSPECT, notes, [])
