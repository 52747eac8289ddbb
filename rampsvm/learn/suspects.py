"""The rows whose labels are most likely wrong."""

import warnings
from typing import Any

import numpy as np
import pandas as pd

from rampsvm.core import inputs
from rampsvm.core import options as defaults
from rampsvm.core.errors import check_choice, check_number
from rampsvm.core.options import LOSS, LOSSES
from rampsvm.core.settings import Settings
from rampsvm.data.dataset import Dataset, useful_features
from rampsvm.data.frames import from_frame
from rampsvm.data.roles import is_id
from rampsvm.data.table import Column, Table
from rampsvm.learn.pipeline import Fitted, Recipe, fit_dataset
from rampsvm.numerics.arrays import is_sparse


def rank_suspects(fitted: Fitted, threshold: float | None) -> pd.DataFrame:
    """The outliers, or else all untrusted rows with a margin below the threshold, worst first."""
    task, function = fitted.task, fitted.predictor.function
    assert task.classes is not None
    margins, rows = function.margins(task.X, task.y), fitted.training.outliers
    if threshold is not None:
        rows = np.flatnonzero((margins < threshold) & (task.weights > 0) & ~task.trusted)
    rows = rows[np.argsort(margins[rows], kind="stable")]
    predicted = function.label(function.decide(task.X))[rows]
    given = task.classes[task.y[rows]]
    return pd.DataFrame(
        {"row": rows, "given": given, "predicted": predicted, "margin": margins[rows]}
    )


def audit(
    X: Any,
    y: Any,
    *,
    trusted: Any = None,
    threshold: float | None = None,
    sample_weight: Any = None,
    scale: bool = True,
    effort: float = defaults.EFFORT,
    seed: int = defaults.SEED,
    **options: Any,
) -> pd.DataFrame:
    """List the rows that a ramp-loss classifier gives up, the most suspect first.

    The data is prepared as by ``rampsvm fit``, so X may have text, dates and missing values, and
    its id columns are left out.

    Parameters
    ----------
    X : array, sparse matrix or DataFrame
    y : array of labels
    trusted : mask, row numbers or pandas Index, optional
        Rows that are never given up, and never listed. An Index holds labels of X's index.
    threshold : float, optional
        List every row with a margin below this: 0 lists all that are misclassified.
    scale : bool, default True
        Scale the numeric columns.
    effort, seed
        As `RampSVC`'s ``effort`` and ``random_state``.
    **options
        Keywords of `Problem`. Without ``C``, it is chosen by cross-validation.

    Returns
    -------
    DataFrame
        With the columns ``row`` (from 0), ``given``, ``predicted`` and ``margin``. If X is a
        DataFrame, the result has its index.

    Examples
    --------
    >>> audit([[-2], [-1], [1], [2], [20]], list("aabba"), C=10)[["row", "predicted"]]
       row predicted
    0    4         b
    """
    check_choice("loss", options.get("loss", LOSS), LOSSES.that(capped=True))
    check_number("effort", effort, at_least=0)
    if is_sparse(X):
        matrix = inputs.as_matrix(X)
        table = Table("memory", [], np.arange(matrix.shape[0]), sparse=matrix)
    else:
        table = from_frame("memory", pd.DataFrame(X), first=0)
    candidates = [j for j in range(len(table.columns)) if not is_id(table, j)]
    features, _ = useful_features(table, candidates)
    table.columns.append(label := Column("label", np.zeros(len(table.lines))))
    trusted = inputs.row_numbers("trusted", trusted, X)
    dataset = Dataset(table, features, label, np.asarray(y), sample_weight, trusted)
    fitted = fit_dataset(
        dataset, Recipe(options, Settings(time_limit=None, seed=seed), effort, scale)
    )
    for remark in fitted.training.warnings:
        warnings.warn(remark, UserWarning, stacklevel=2)
    suspects = rank_suspects(fitted, threshold)
    return suspects.set_axis(X.index[suspects["row"]]) if isinstance(X, pd.DataFrame) else suspects
