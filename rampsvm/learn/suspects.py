"""The rows whose labels are most likely wrong."""

import warnings
from typing import Any

import pandas as pd

from rampsvm.core import inputs
from rampsvm.core import options as defaults
from rampsvm.core.errors import InputError, check_number
from rampsvm.core.settings import Settings
from rampsvm.data.frames import dataset_in_memory, from_memory
from rampsvm.learn import verdicts
from rampsvm.learn.pipeline import Recipe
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
    model: SavedModel | None = None,
    n_jobs: int | None = None,
    trusted_classes: Any = None,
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
    groups, n_jobs, trusted_classes
        As for `RampSVCCV`.
    model : optional
        From `load_model`. It judges the rows, unless they are those that it was trained on.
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
    if model is not None and not isinstance(model, SavedModel):
        raise InputError("model must come from load_model")
    predictor = model._predictor if model else None
    settings = Settings(time_limit=None, seed=seed)
    if options.get("C", 1) is None:
        del options["C"]
    verdicts.check_audit(options, settings, has_model=model is not None)
    table = from_memory(X, predictor.schema.index_base if predictor else 0)
    trusted = inputs.row_numbers("trusted", trusted, X)
    dataset = dataset_in_memory(table, y, sample_weight, trusted, groups)
    recipe = Recipe(options, settings, effort, scale, trusted_classes=trusted_classes)
    found = verdicts.judge(dataset, recipe, predictor, Workers(n_jobs))
    for remark in (*dataset.remarks, *found.warnings):
        warnings.warn(remark, UserWarning, stacklevel=2)
    suspects = found.ranked(threshold, all_rows)
    suspects["row"] = dataset.table.lines[suspects["row"]]
    return suspects.set_axis(X.index[suspects["row"]]) if isinstance(X, pd.DataFrame) else suspects
