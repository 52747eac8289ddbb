"""What a user needs to trust a model: held-out scores beside baselines, and its features.

Each fold repeats the fit without its rows. Under ``auto`` that includes the choice of the kernel,
the features' weights and the rows to set aside, all of which would otherwise flatter the scores.
"""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np
from sklearn.metrics import confusion_matrix, roc_auc_score
from sklearn.utils.sparsefuncs import mean_variance_axis

from rampsvm.core.options import AUTO, variants_among
from rampsvm.core.settings import Settings
from rampsvm.data.printing import as_text
from rampsvm.learn.decision import DecisionFunction, Judgement
from rampsvm.learn.fit.tuning import Grid, Tuned, tune
from rampsvm.learn.folds import ROWS, Fold, full_size_folds
from rampsvm.learn.scaling import warped
from rampsvm.learn.task import Task
from rampsvm.learn.training import train
from rampsvm.learn.workers import Workers
from rampsvm.numerics.arrays import Floats, Ints, Matrix, is_sparse

_WIDEST = 12  # classes in a confusion matrix that a terminal can show
_LISTED = 8


class _Answers(NamedTuple):
    """On one fold's held-out rows."""

    ours: Judgement
    hinge: Judgement | None


def report(
    task: Task, grid: Grid, tuned: Tuned, names: list[str], settings: Settings, workers: Workers
) -> list[str]:
    """In lines. `task` has the rows as they were given, and `names` are the features'."""
    largest = _largest(tuned.training.function, task.X, names)
    if not (folds := full_size_folds(task, settings.seed + 1)):  # not those that chose C
        return largest
    refit = partial(_refit, task, grid, tuned, replace(settings, solver="heuristic"))
    answers = list(workers.map("scoring on held-out rows", refit, folds))
    rows = np.concatenate([held for _, held in folds])
    title = f"held out, on {len(rows):,} rows, against the labels as given:"
    if task.classes is None:
        return [title, *_errors(task, rows, answers), *largest]
    return [title, *_scores(task, rows, answers), *largest]


def _refit(task: Task, grid: Grid, tuned: Tuned, settings: Settings, fold: Fold) -> _Answers:
    fit, held = fold
    part, X = task.take(fit), task.X[held]
    if task.options["kernel"] != AUTO and tuned.selection:
        # A choice among a few values hardly flatters, and would take forty fits to repeat.
        part = part.but(**tuned.selection.best)
        grid = grid._replace(balance=tuned.is_balanced)
        part = replace(part, by_class=tuned.task.by_class)
    again = tune(part, grid, settings, effort=0)
    ours = again.training.function.judge(X)
    options = again.task.options
    is_quick = len(task.y) <= ROWS and not again.task.by_class
    if (
        task.classes is None
        or options["loss"] == "hinge"
        or variants_among(options)
        or not is_quick
    ):
        return _Answers(ours, None)
    plain = train(again.task.weighted(part.weights).but(loss="hinge"), settings)
    return _Answers(ours, (again.cleaned.lift(plain) if again.cleaned else plain).function.judge(X))


def _errors(task: Task, rows: Ints, answers: list[_Answers]) -> list[str]:
    y, weights = task.y[rows], task.sample_weights[rows]
    predictions = {
        f"this model ({task.options['loss']} loss)": np.hstack([a.ours.decisions for a in answers]),
        "the median": np.median(y),
    }
    table = [
        {
            "": name,
            "mean absolute error": float(np.average(np.abs(y - predicted), weights=weights)),
            "median absolute error": float(np.median(np.abs(y - predicted))),
        }
        for name, predicted in predictions.items()
    ]
    return _indented(as_text(table, left=[""]))


def _scores(task: Task, rows: Ints, answers: list[_Answers]) -> Iterator[str]:
    assert task.classes is not None
    y, weights, classes = task.y[rows], task.sample_weights[rows], np.arange(task.class_count)
    models = {f"this model ({task.options['loss']} loss)": [each.ours for each in answers]}
    if hinges := [each.hinge for each in answers if each.hinge]:
        models["hinge SVM, same kernel and C"] = hinges
    commonest = np.eye(len(classes))[np.full(len(y), np.bincount(y, weights).argmax())]
    models["majority class"] = [Judgement(commonest, commonest)]
    table, matrices = [], []
    for name, folds in models.items():
        predicted = np.concatenate([said.codes for said in folds])
        matrices.append(confusion_matrix(y, predicted, labels=classes, sample_weight=weights))
        table.append({"": name, **_accuracies(matrices[-1]), "AUC": _auc(y, weights, folds)})
    yield from _indented(as_text(table, left=[""]))
    accuracy = matrices[0].trace() / weights.sum()
    independent = task.independent_weights[rows].sum()
    error = 2 * np.sqrt(max(accuracy * (1 - accuracy), 1 / independent) / independent)
    yield f"  by chance, the accuracy may be off by {100 * error:.1f} points"
    yield from _mistakes(matrices[0], list(map(str, task.classes.tolist())))


def _accuracies(matrix: Floats) -> dict[str, str]:
    totals = matrix.sum(axis=1)
    recalls = matrix.diagonal()[totals > 0] / totals[totals > 0]
    accuracy = matrix.trace() / totals.sum()
    return {"accuracy": f"{accuracy:.1%}", "balanced accuracy": f"{recalls.mean():.1%}"}


def _auc(y: Ints, weights: Floats, folds: list[Judgement]) -> str:
    """The mean over classes and folds. Two folds' scores cannot be ranked against each other."""
    areas, first = [], 0
    for said in folds:
        scores = said.margins if said.probabilities is None else said.probabilities
        rows = slice(first, first + len(scores))
        first = rows.stop
        present = np.unique(y[rows])
        for label in present if len(present) > 1 else []:
            is_member = y[rows] == label
            areas.append(roc_auc_score(is_member, scores[:, label], sample_weight=weights[rows]))
    return f"{np.mean(areas):.1%}" if areas else "-"


def _mistakes(matrix: Floats, classes: list[str]) -> Iterator[str]:
    if len(classes) <= _WIDEST:
        yield "confusion matrix, with a row for each given label and a column for each prediction:"
        table = [
            {"": given, **dict(zip(classes, line.tolist(), strict=True))}
            for given, line in zip(classes, matrix, strict=True)
        ]
    else:
        yield "the confusion matrix's largest mistakes:"
        wrong = matrix - np.diag(matrix.diagonal())
        cells = np.unravel_index(np.argsort(-wrong, axis=None)[:_LISTED], wrong.shape)
        table = [
            {"given": classes[i], "predicted": classes[j], "rows": float(wrong[i, j])}
            for i, j in zip(*cells, strict=True)
        ]
    yield from _indented(as_text(table, left=["", "given", "predicted"]))


def _largest(function: DecisionFunction, X: Matrix, names: list[str]) -> list[str]:
    """For one standard deviation of each feature, so that their units do not matter."""
    X = warped(X, function.warps or [])
    spreads = np.sqrt(mean_variance_axis(X, 0)[1]) if is_sparse(X) else X.std(axis=0)
    title = "largest coefficients, for one standard deviation"
    if function.kernel.linear and len(function.coef) == 1:
        if function.classes is not None:
            title += f"; positive for {function.classes.tolist()[1]!r}"
        values = function.coef[0] * spreads
    elif function.kernel.linear:
        title += "; the root mean square over its functions"
        values = np.sqrt(np.mean(function.coef**2, axis=0)) * spreads
    elif function.scales is not None:
        title, values = "largest shares of the weight in the kernel", function.scales * spreads
        values = values / (values.sum() or 1.0)
    else:
        return []
    order = np.argsort(-np.abs(values), kind="stable")[:_LISTED]
    table = [{"feature": names[j], "value": float(values[j])} for j in order]
    return [f"{title}:", *_indented(as_text(table, left=["feature"])[1:])]


def _indented(lines: list[str]) -> list[str]:
    return [f"  {line}" for line in lines]
