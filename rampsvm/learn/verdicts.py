"""The ways to judge each row's label, and the ranking that follows from any of them."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy.special import expit

from rampsvm.api.sensitivity import find_regrets, objection_to
from rampsvm.core.errors import InputError
from rampsvm.core.options import AUTO, BIAS, CAP, GAMMA, KERNEL, LOSS, LOSSES, variants_among
from rampsvm.core.result import Status
from rampsvm.core.settings import Settings
from rampsvm.data.dataset import Dataset
from rampsvm.learn.fit.selection import default_gammas
from rampsvm.learn.folds import check_groups
from rampsvm.learn.judge.candidates import Candidate, View
from rampsvm.learn.judge.evidence import ASSUMED_NOISE, SUSPECT, margins_of, weigh_evidence
from rampsvm.learn.judge.judges import Data
from rampsvm.learn.judge.noise import fit_noise
from rampsvm.learn.judge.residuals import FAR_OFF, Residuals, hold_out_residuals, residuals_of
from rampsvm.learn.judge.users import UsersModel, checked_probabilities, unmixed
from rampsvm.learn.pipeline import (
    Recipe,
    TableFit,
    check_options,
    describe_copies,
    fit_dataset,
    make_task,
)
from rampsvm.learn.predictor import Predictor
from rampsvm.learn.task import Task
from rampsvm.learn.workers import Workers
from rampsvm.numerics.arrays import Bools, Floats, Ints
from rampsvm.solvers.effort import PER_EFFORT

_MOSTLY = 0.5  # of the training rows, which are then enough to judge each other
_PROVING = 10  # times the effort of a fit, for proving its outliers
_SEEN = "the model was trained on"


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
    proved: Bools | None = None
    """Where a stated model judged: the rows that every optimum of it gives up."""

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
        if self.proved is not None:
            columns["proved"] = self.proved
        return pd.DataFrame({"row": rows, **{name: each[rows] for name, each in columns.items()}})


def judge(
    dataset: Dataset, recipe: Recipe, predictor: Predictor | None, workers: Workers
) -> Verdicts:
    """What both the command and the function `audit` do with a table."""
    if predictor:
        return by_model(dataset, predictor, recipe, workers)
    if not needs_a_fit(recipe.options):
        return by_evidence(dataset, recipe, workers)
    stated = recipe.with_options(kernel=recipe.options.get("kernel", KERNEL))
    fitted = fit_dataset(dataset, stated, workers)
    found = by_outliers(fitted)._replace(proved=_proved_outliers(fitted, stated))
    if {"C", "max_outliers"} & _given(recipe.options):
        return found
    # The C that predicts best may give up no row, or a whole class. So the evidence ranks the rows.
    kept = {"class_weight", *(["loss"] if found.task.classes is None else [])}
    plain = {name: value for name, value in recipe.options.items() if name in kept}
    evidence = by_evidence(dataset, replace(recipe, options=plain), workers)
    return found._replace(
        scores=evidence.scores,
        predicted=np.where(evidence.suspect & ~found.suspect, evidence.predicted, found.predicted),
        suspect=found.suspect | evidence.suspect,
    )


def check_audit(options: Mapping[str, Any], settings: Settings, has_model: bool) -> None:
    """Refuse options that are unknown, or that the audit would have no use for."""
    capped = LOSSES.that(capped=True)
    if options.get("loss", LOSS) not in capped:
        raise InputError(f"audit needs a loss that can give rows up: {', '.join(capped)}")
    check_options(options, settings)
    if has_model and (needs_a_fit(options) or {"kernel", "class_weight"} & _given(options)):
        raise InputError(
            "with a model or probabilities nothing is fitted, so a fit's options have no use"
        )


def needs_a_fit(options: Mapping[str, Any]) -> bool:
    """Whether these options state a model, whose outliers are then the suspects."""
    usual: dict[str, Any] = {"loss": LOSS, "cap": CAP, "bias": BIAS}
    if LOSSES[options.get("loss", LOSS)].regression:
        usual = {"kernel": AUTO, "cap": AUTO, "epsilon": None, "bias": BIAS}
    is_unusual = any(options.get(name, value) != value for name, value in usual.items())
    return is_unusual or "C" in options or bool(variants_among(options))


def _given(options: Mapping[str, Any]) -> set[str]:
    return {name for name, value in options.items() if value is not None}


def by_outliers(fitted: TableFit) -> Verdicts:
    """The rows that the model gave up, which are those with a score from ½ up."""
    task, training = fitted.given, fitted.tuned.training
    said = training.function.judge(task.X)
    options = fitted.predictor.about["options"]
    suspect = np.isin(np.arange(len(task.y)), fitted.tuned.outliers)
    if task.classes is None:
        sizes = np.abs(task.y - said.decisions)
        scores = sizes / (sizes + options["epsilon"] + options["cap"])
        return Verdicts(
            task, scores, -sizes, said.decisions, suspect, fitted.done, training.warnings
        )
    margins = said.margins_of(task.y)
    scores = expit(2 * (LOSSES[options["loss"]](options["cap"]).kink - margins))
    return Verdicts(task, scores, margins, said.codes, suspect, fitted.done, training.warnings)


def _proved_outliers(fitted: TableFit, recipe: Recipe) -> Bools:
    """Those that every optimum of some pair of classes gives up, as far as the effort shows."""
    task, work = fitted.tuned.task, _PROVING * recipe.effort * PER_EFFORT
    proved = np.zeros(len(task.y), dtype=bool)
    for pair, result in zip(task.pairs, fitted.tuned.training.results, strict=True):
        if result is None or result.status != Status.OPTIMAL or not len(result.outliers):
            continue
        rows, problem = task.part(*pair)
        if isinstance(problem, float) or objection_to(problem):
            continue
        regrets = find_regrets(problem, result, recipe.settings, work_limit=work)
        proved[rows] |= regrets.is_outlier & (regrets.lower > 0)
    return proved


def by_evidence(dataset: Dataset, recipe: Recipe, workers: Workers) -> Verdicts:
    """By models that did not see the row."""
    recipe = recipe.with_options(kernel=recipe.options.get("kernel", AUTO))
    task, _, done = make_task(dataset, recipe)
    check_groups(task)
    task = task.with_copies_grouped()
    done += [*describe_copies(task), "judged each row by models that did not see it"]
    if task.classes is None:
        residuals = hold_out_residuals(task, recipe.settings.seed, workers)[1]
        return _from_residuals(task, residuals, done)
    given = _candidates(task, recipe.options.get("gamma", GAMMA) == GAMMA)
    evidence = weigh_evidence(task, recipe.settings.seed, workers, given)
    truth = evidence.truth
    if recipe.options.get("class_weight") is not None:
        truth = truth * (task.class_factors + 1e-300)
        truth /= truth.sum(axis=1, keepdims=True)
    return _from_truth(task, truth, evidence.margins, [*done, *evidence.notes])


def _candidates(task: Task, choose_gamma: bool) -> list[Candidate]:
    """Those that a kernel named by the user leaves open."""
    ones = np.ones(task.X.shape[1])
    if task.options["kernel"] == AUTO:
        return []
    if task.kernel.linear:
        return [Candidate.linear(task.X, ones)]
    gammas = (
        default_gammas(task) if choose_gamma and "gamma" in task.options else [task.kernel.gamma]
    )
    return [Candidate(replace(task.kernel, gamma=float(gamma)), View([], ones)) for gamma in gammas]


def by_model(dataset: Dataset, predictor: Predictor, recipe: Recipe, workers: Workers) -> Verdicts:
    """By a saved model, and the noise that its verdicts imply for these labels.

    A model has learnt its training rows' labels, right or wrong, so it cannot judge those.
    """
    y, classes = predictor.codes(dataset), predictor.function.classes
    X, _, notes = predictor.encode(dataset.table, dataset.day_first)
    seen = predictor.share_seen(X)
    if seen is not None and seen >= _MOSTLY:
        found = by_evidence(dataset, recipe, workers)
        return found._replace(warnings=[f"{_SEEN} these rows, so others judged them in its place"])
    weights = np.ones(len(y)) if dataset.weights is None else dataset.weights
    trusted = np.zeros(len(y), bool) if dataset.trusted is None else dataset.trusted
    task = Task(X, y, classes, weights, weights, trusted, 1.0, {}).trusting(recipe.trusted_classes)
    said = predictor.function.judge(X)
    scores = said.margins if said.probabilities is None else np.log(said.probabilities)
    truth = fit_noise([scores], task.labels).truth(ASSUMED_NOISE)
    found = _from_truth(task, truth, said.margins_of(y), notes)
    if seen == 0:
        return found
    cause = "this model may have been trained on" if seen is None else _SEEN
    advice = f"{cause} some of these rows, and then takes their labels for right"
    return found._replace(warnings=[f"{advice}. Audit training rows without a model"])


def by_users_model(
    dataset: Dataset, recipe: Recipe, model: Any, X: Any, workers: Workers
) -> Verdicts:
    """By clones of a scikit-learn estimator, which get X as it is."""
    task = make_task(dataset, recipe.with_options(kernel=AUTO))[0]
    check_groups(task)
    task, seed = task.with_copies_grouped(), recipe.settings.seed
    judge = UsersModel(model, X, dataset.table.lines, task.classes)
    classes = np.arange(task.class_count)
    targets = task.y[:, None] if task.classes is None else 1.0 * (task.y[:, None] == classes)
    outputs = judge.held_out(Data(task.X, targets, task.weights, task.groups), seed, workers)
    if task.classes is None:
        return _from_residuals(task, residuals_of(task, outputs[:, 0]), [])
    return _from_probabilities(task, outputs)


def by_given_probabilities(
    dataset: Dataset, recipe: Recipe, table: Any, names: list[Any], labelled: Ints, rows: int
) -> Verdicts:
    """`table` has so many rows, of which the data set has those that are `labelled`."""
    given = dataset.labels, dataset.weights, dataset.trusted, recipe.options
    task = Task.of(np.zeros((len(labelled), 1)), *given, None, recipe.trusted_classes)
    if task.classes is None:
        raise InputError("probabilities are for classes, and not for a regression")
    probabilities = checked_probabilities(table, names, task.classes, rows)
    return _from_probabilities(task, probabilities[labelled])


def _from_probabilities(task: Task, probabilities: Floats) -> Verdicts:
    """Of the given labels, by a model that did not see them."""
    scores = unmixed(probabilities, task.y)
    truth = fit_noise([scores], task.labels).truth(ASSUMED_NOISE)
    return _from_truth(task, truth, margins_of(probabilities, task.y), [])


def _from_residuals(task: Task, residuals: Residuals, notes: list[str]) -> Verdicts:
    predicted, _, distances = residuals
    scores, sizes = distances / (distances + FAR_OFF), np.abs(task.y - predicted)
    return Verdicts(task, scores, -sizes, predicted, distances > FAR_OFF, notes, [])


def _from_truth(task: Task, truth: Floats, margins: Floats, notes: list[str]) -> Verdicts:
    others = np.where(task.y[:, None] == np.arange(truth.shape[1]), 0.0, truth)
    scores = np.minimum(others.sum(axis=1), 1.0)
    predicted = np.where((scores > SUSPECT) | (margins < 0), others.argmax(axis=1), task.y)
    return Verdicts(task, scores, margins, predicted, scores > SUSPECT, notes, [])
