"""What a user needs to trust a classifier: held-out scores beside baselines, and its features."""

from collections.abc import Iterator

import numpy as np
from sklearn.utils.sparsefuncs import mean_variance_axis

from rampsvm.data.printing import as_text
from rampsvm.learn.decision import DecisionFunction
from rampsvm.learn.held_out import HeldOut
from rampsvm.learn.selection import ordinary_svms
from rampsvm.learn.training import Task
from rampsvm.learn.tuning import Tuned
from rampsvm.learn.workers import Workers
from rampsvm.numerics.arrays import Floats, Ints, Matrix, is_sparse

_HINGE_COSTS = 10.0 ** np.arange(-1.5, 1.1, 0.5)  # times the model's C
_WIDEST = 12  # classes in a confusion matrix that a terminal can show
_LISTED = 8


def report(task: Task, tuned: Tuned, names: list[str], workers: Workers) -> list[str]:
    """In lines. `task` has the rows as they were given, and `names` are the features'."""
    lines = [] if tuned.held_out is None else [*_scores(task, tuned, tuned.held_out, workers)]
    return lines + _largest(tuned.training.function, task.X, names)


def _scores(task: Task, tuned: Tuned, held_out: HeldOut, workers: Workers) -> Iterator[str]:
    assert task.classes is not None
    rows, loss = held_out.rows, task.options["loss"]
    y, weights = task.y[rows], task.sample_weights[rows]
    ours = _confusion(task, held_out.said.codes, rows)
    matrices = {f"this model ({loss} loss)": ours}
    if loss != "hinge":
        plain = tuned.task.weighted(task.weights)
        found = ordinary_svms(plain, tuned.task.options["C"] * _HINGE_COSTS, tuned.folds, workers)
        tried = [_confusion(task, each.said.codes, each.rows) for each in found]
        matrices["hinge SVM, same kernel"] = max(tried, key=np.trace)
    majority = np.full(len(y), np.bincount(y, weights).argmax())
    matrices["majority class"] = _confusion(task, majority, rows)
    yield f"held out, on {len(y):,} rows in {len(tuned.folds)} folds, against the labels as given:"
    table = [{"": name, **_accuracies(matrix)} for name, matrix in matrices.items()]
    yield from _indented(as_text(table, left=[""]))
    yield from _mistakes(ours, list(map(str, task.classes.tolist())))


def _confusion(task: Task, predicted: Ints, rows: Ints) -> Floats:
    assert task.classes is not None
    matrix = np.zeros((len(task.classes),) * 2)
    np.add.at(matrix, (task.y[rows], predicted), task.sample_weights[rows])
    return matrix


def _accuracies(matrix: Floats) -> dict[str, str]:
    totals = matrix.sum(axis=1)
    recalls = matrix.diagonal()[totals > 0] / totals[totals > 0]
    accuracy = matrix.trace() / totals.sum()
    return {"accuracy": f"{accuracy:.1%}", "balanced accuracy": f"{recalls.mean():.1%}"}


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
    assert function.classes is not None
    spreads = np.sqrt(mean_variance_axis(X, 0)[1]) if is_sparse(X) else X.std(axis=0)
    title = "largest coefficients, for one standard deviation"
    if function.kernel.linear and len(function.coef) == 1:
        title += f"; positive for {function.classes.tolist()[1]!r}"
        values = function.coef[0] * spreads
    elif function.kernel.linear:
        title += "; the root mean square over the pairs of classes"
        values = np.sqrt(np.mean(function.coef**2, axis=0)) * spreads
    elif function.scales is not None:
        title, values = "largest shares of the weight in the kernel", function.scales * spreads
        values = values / values.sum()
    else:
        return []
    order = np.argsort(-np.abs(values), kind="stable")[:_LISTED]
    table = [{"feature": names[j], "value": float(values[j])} for j in order]
    return [f"{title}:", *_indented(as_text(table, left=["feature"])[1:])]


def _indented(lines: list[str]) -> list[str]:
    return [f"  {line}" for line in lines]
