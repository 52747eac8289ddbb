"""The rows whose labels are most likely wrong."""

import warnings
from typing import Any

import numpy as np
import pandas as pd

from rampsvm.core import inputs
from rampsvm.core import options as defaults
from rampsvm.core.errors import InputError, check_choice, check_number
from rampsvm.core.options import LOSS, LOSSES
from rampsvm.core.settings import Settings
from rampsvm.data.dataset import Dataset, useful_features
from rampsvm.data.frames import from_memory
from rampsvm.data.roles import is_id
from rampsvm.data.table import Column, Table
from rampsvm.learn import verdicts
from rampsvm.learn.pipeline import Recipe, fit_dataset
from rampsvm.learn.saved import SavedModel
from rampsvm.learn.workers import Workers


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
    all_rows: bool = False,
    groups: Any = None,
    model: SavedModel | None = None,
    n_jobs: int | None = None,
    **options: Any,
) -> pd.DataFrame:
    """List the rows whose labels are most likely wrong, the most suspect first.

    Each row is judged by models that did not see it, with a kernel of their own choice. With ``C``
    or a variant it lists the rows that the ramp-loss classifier gives up. With
    ``loss="ramp-regression"`` it lists the wrong values of a numeric y, with a ``residual`` in
    place of the ``margin``.

    The data is prepared as by ``rampsvm fit``, so X may have text, dates and missing values, and
    its id columns are left out.

    Parameters
    ----------
    X : array, sparse matrix or DataFrame
    y : array of labels
        Rows without a label are left out, with a warning.
    trusted : mask, row numbers or pandas Index, optional
        Rows that are never given up, and never listed. An Index holds labels of X's index.
    threshold : float, optional
        List every row with a margin below this: 0 lists all that are misclassified. In a
        regression, every row with a larger residual.
    scale : bool, default True
        Scale the numeric columns.
    effort, seed
        As `RampSVC`'s ``effort`` and ``random_state``.
    all_rows : bool, default False
        List every row, with a boolean column ``suspect``.
    groups, n_jobs
        As for `RampSVCCV`.
    model : optional
        From `load_model`. It judges the rows, and nothing is fitted.
    **options
        Keywords of `Problem`. Without ``C``, only the kernel's and ``class_weight`` matter.

    Returns
    -------
    DataFrame
        With the columns ``row`` (from 0), ``given``, ``predicted``, ``margin`` and ``score``,
        which runs from 0 to 1 and is high for a suspect. If X is a DataFrame, it has X's index.

    Examples
    --------
    >>> audit([[-2], [-1], [1], [2], [20]], list("aabba"), C=10)[["row", "predicted"]]
       row predicted
    0    4         b
    """
    check_choice("loss", options.get("loss", LOSS), LOSSES.that(capped=True))
    check_number("effort", effort, at_least=0)
    if model is not None and not isinstance(model, SavedModel):
        raise InputError("model must come from load_model")
    table = from_memory(X, model._predictor.schema.index_base if model else 0)
    dataset = _dataset(table, y, sample_weight, inputs.row_numbers("trusted", trusted, X), groups)
    recipe = Recipe(options, Settings(time_limit=None, seed=seed), effort, scale)
    if model is not None:
        found = verdicts.by_model(dataset, model._predictor)
    elif verdicts.needs_a_fit(options):
        found = verdicts.by_outliers(fit_dataset(dataset, recipe, Workers(n_jobs)))
    else:
        found = verdicts.by_evidence(dataset, recipe, Workers(n_jobs))
    for remark in (*dataset.notes, *found.warnings):
        warnings.warn(remark, UserWarning, stacklevel=2)
    suspects = found.ranked(threshold, all_rows)
    suspects["row"] = dataset.table.lines[suspects["row"]]
    return suspects.set_axis(X.index[suspects["row"]]) if isinstance(X, pd.DataFrame) else suspects


def _dataset(table: Table, y: Any, weights: Any, trusted: Any, groups: Any) -> Dataset:
    """Of the rows that have a label. The table's lines are the caller's row numbers."""
    n, labels = len(table.lines), np.asarray(y)
    inputs.check_length("y", labels, n)
    kept = ~np.array([pd.isna(label) or label == "" for label in labels.tolist()])
    if not kept.any():
        raise InputError("y has no labels")
    table = table.only(kept)
    candidates = [j for j in range(len(table.columns)) if not is_id(table, j)]
    return Dataset(
        table,
        useful_features(table, candidates if table.sparse is None else [])[0],
        Column("label", np.zeros(len(table.lines))),
        labels[kept],
        inputs.as_weights(weights, n)[kept],
        inputs.as_mask("trusted", trusted, n)[kept],
        notes=[f"left out {n - kept.sum():,} rows without a label"] * (not kept.all()),
        groups=None if groups is None else inputs.encode_labels(groups, n, "groups")[1][kept],
    )
