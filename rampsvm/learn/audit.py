"""The rows whose labels are most likely wrong."""

import warnings
from contextlib import suppress
from typing import Any

import joblib
import numpy as np
import pandas as pd
from sklearn.base import is_regressor

from rampsvm.core import inputs
from rampsvm.core import options as defaults
from rampsvm.core.errors import InputError, check_number
from rampsvm.core.settings import Settings
from rampsvm.data.dataset import Dataset
from rampsvm.data.frames import as_pandas, dataset_in_memory, from_memory, is_frame
from rampsvm.data.table import Column, Table
from rampsvm.learn import verdicts
from rampsvm.learn.pipeline import Recipe, prepare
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
    seed: int = Settings.seed,
    all_rows: bool = False,
    groups: Any = None,
    model: Any = None,
    n_jobs: int | None = None,
    trusted_classes: Any = None,
    probabilities: Any = None,
    text: Any = None,
    **options: Any,
) -> pd.DataFrame:
    """List the rows whose labels are most likely wrong, the most suspect first.

    Each row is judged by models that did not see it, with a kernel of their own choice. With ``C``,
    a variant, or another loss, cap or bias, it lists the rows that this model gives up. With
    ``loss="ramp-regression"`` it lists the wrong values of a numeric y, with a ``residual`` in
    place of the ``margin``.

    The data is prepared as by ``rampsvm fit``, so X may have text, dates and missing values, and
    its id columns are left out.

    Parameters
    ----------
    X : array, sparse matrix, or a pandas, polars or Arrow table
        It may be None with `probabilities`, and anything that your `model` takes.
    y : array of labels
        Rows without a label are left out, with a warning.
    trusted : mask, row numbers or pandas Index, optional
        Rows that are never given up, and never listed. An Index holds labels of X's index.
    threshold : float, optional
        List every row with a margin below this: 0 lists all that are misclassified. In a
        regression, every row with a larger residual.
    scale : bool, default True
        Scale the numeric columns.
    effort : float, default 1
        With ``C``: how long to search for a proof. One unit is some tenths of a second.
    seed : int, default 0
        Of the folds and the other random choices.
    all_rows : bool, default False
        List every row, with a boolean column ``suspect``.
    groups : array, optional
        Rows with one value are held out together, as copies always are.
    n_jobs : int, optional
        How many models to fit at once.
    trusted_classes : label or list of labels, optional
        Rows with these labels are taken to be right.
    model : optional
        A scikit-learn classifier, regressor or pipeline, whose clones are fitted to folds. Or a
        model from `load_model`, which judges the rows unless it was trained on them.
    probabilities : array or table of shape (rows, classes), optional
        From a model that did not see the row, such as by ``cross_val_predict``. The columns are in
        the order of ``np.unique(y)``, or named after the classes.
    text : list of str, optional
        Columns of free text. Those of whole sentences are found without it.
    **options
        Keywords of `Problem`.

    Returns
    -------
    DataFrame
        With the columns ``row`` (from 0), ``given``, ``predicted``, ``margin`` and ``score``,
        which runs from 0 to 1 and is high for a suspect. If X is a DataFrame, it has X's index.
        With `C`, ``proved`` marks the rows that every optimum gives up.

    Examples
    --------
    >>> audit([[-2], [-1], [1], [2], [20]], list("aabba"), C=10)[["row", "predicted"]]
       row predicted
    0    4         b
    """
    check_number("effort", effort, at_least=0)
    settings, workers = Settings(time_limit=None, seed=seed), Workers(n_jobs)
    if options.get("C", 1) is None:
        del options["C"]
    is_estimator = model is not None and not isinstance(model, SavedModel)
    if is_estimator and not hasattr(model, "fit"):
        raise InputError("model must be a scikit-learn estimator, or come from load_model")
    if model is not None and probabilities is not None:
        raise InputError("give either a model or its probabilities")
    if is_estimator and is_regressor(model):
        options.setdefault("loss", "ramp-regression")
    verdicts.check_audit(options, settings, model is not None or probabilities is not None)
    recipe = Recipe(options, settings, effort, scale, trusted_classes=trusted_classes)
    given = y, sample_weight, inputs.row_numbers("trusted", trusted, X), groups

    if probabilities is not None:
        if X is not None and np.shape(X)[0] != len(y):
            raise InputError(f"X has {np.shape(X)[0]:,} rows, and y has {len(y):,}")
        dataset = dataset_in_memory(_without_features(len(y)), *given)
        table = as_pandas(probabilities) if is_frame(probabilities) else probabilities
        names = list(getattr(table, "columns", []))
        rows = dataset.table.lines, len(y)
        found = verdicts.by_given_probabilities(dataset, recipe, table, names, *rows)
    elif is_estimator:
        dataset = _for_finding_copies(X, given)
        found = verdicts.by_users_model(dataset, recipe, model, X, workers)
    else:
        predictor = model._predictor if model else None
        table = from_memory(X, predictor.schema.index_base if predictor else 0)
        dataset = dataset_in_memory(table, *given, text)
        found = verdicts.judge(dataset, recipe, predictor, workers)
    remarks = dataset.table.notes if is_estimator else dataset.remarks
    for remark in (*remarks, *found.warnings):
        warnings.warn(remark, UserWarning, stacklevel=2)
    suspects = found.ranked(threshold, all_rows)
    suspects["row"] = dataset.table.lines[suspects["row"]]
    return suspects.set_axis(X.index[suspects["row"]]) if isinstance(X, pd.DataFrame) else suspects


def _without_features(rows: int) -> Table:
    """Its one column tells all rows apart."""
    return Table("memory", [Column("(row)", np.arange(rows) + 0.5)], np.arange(rows))


def _for_finding_copies(X: Any, given: tuple[Any, ...]) -> Dataset:
    """A user's model may take what is no table of ours. Then only equal rows are copies."""
    with suppress(InputError, TypeError, ValueError):
        dataset = dataset_in_memory(from_memory(X), *given)
        prepare(dataset, scale=False)
        return dataset
    rows = as_pandas(X).itertuples(index=False) if is_frame(X) else X
    codes = pd.factorize(np.array([joblib.hash(row) for row in rows]))[0]
    table = Table("memory", [Column("(row)", codes + 0.5)], np.arange(len(codes)))
    return dataset_in_memory(table, *given)
