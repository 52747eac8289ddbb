"""A DataFrame, or a caller's array, as a table."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from rampsvm.core import inputs, limits
from rampsvm.core.errors import InputError, check_limit
from rampsvm.data.cells import MISSING, to_columns
from rampsvm.data.dataset import Dataset, assign_roles
from rampsvm.data.table import Column, ReadOptions, Table
from rampsvm.numerics.arrays import is_sparse


def from_frame(
    kind: str,
    frame: pd.DataFrame,
    nominal: Sequence[bool] | None = None,
    first: int = 1,
    missing: Sequence[str] = MISSING,
) -> Table:
    """`nominal` says which columns are categories, if their types do not. `first` numbers a row."""
    if frame.empty:
        raise InputError("has no data rows")
    if nominal is None:
        frame = _spread_lists(frame)
        nominal = [isinstance(each, pd.CategoricalDtype) for each in frame.dtypes]
    check_limit(frame.shape[1], limits.COLUMNS, "columns")
    names = [str(name).strip() for name in frame.columns]
    numbered = frame.set_axis(range(len(names)), axis=1)
    parsed = to_columns(numbered, names, None, ".", missing=missing)
    columns = [
        replace(column.as_shown(), nominal=True, flawed=None) if declared else column
        for column, declared in zip(parsed, nominal, strict=True)
    ]
    return Table(kind, columns, first + np.arange(len(frame)), named=True)


def _spread_lists(frame: pd.DataFrame) -> pd.DataFrame:
    """A column of lists of one length, such as an embedding, becomes that many columns."""
    listed = [
        cells.dtype == object and any(isinstance(cell, list | np.ndarray) for cell in cells)
        for _, cells in frame.items()
    ]
    if not any(listed):
        return frame
    parts = []
    for (name, cells), is_listed in zip(frame.items(), listed, strict=True):
        if is_listed and len({np.shape(cell) for cell in cells}) > 1:
            raise InputError(f"column {name!r} holds lists of different lengths")
        spread = pd.DataFrame(cells.tolist(), frame.index) if is_listed else None
        parts.append(cells if spread is None else spread.add_prefix(f"{name}_"))
    return pd.concat(parts, axis=1)


def is_frame(X: Any) -> bool:
    """Whether X is a table of pandas, polars, Arrow, or another library that speaks Arrow."""
    return isinstance(X, pd.DataFrame) or hasattr(X, "__arrow_c_stream__")


def as_pandas(X: Any) -> pd.DataFrame:
    if isinstance(X, pd.DataFrame | pd.Series) or not is_frame(X):
        return pd.DataFrame(X)
    if hasattr(X, "to_pandas"):
        return pd.DataFrame(X.to_pandas())
    import pyarrow

    return pyarrow.table(X).to_pandas()


def dataset_in_memory(table: Table, y: Any, weights: Any, trusted: Any, groups: Any) -> Dataset:
    """Gives the columns their roles as in a file. The table's lines are the caller's rows."""
    n, labels = len(table.lines), np.asarray(y)
    labels = labels.ravel() if labels.shape == (n, 1) else labels
    inputs.check_length("y", labels, n)
    is_blank = np.array([pd.isna(label) or label == "" for label in labels.tolist()])
    if is_blank.all():
        raise InputError("y has no labels")
    label = Column("(label)", np.where(is_blank, np.nan, 0.0))
    columns = [label] if table.sparse is not None else [*table.columns, label]
    table = replace(table, columns=columns, label=len(columns) - 1)
    dataset = assign_roles(table, ReadOptions(), False, learning=True, labels=labels[~is_blank])
    if groups is not None:
        groups = inputs.encode_labels(groups, n, "groups")[1][~is_blank]
    return replace(
        dataset,
        weights=inputs.as_weights(weights, n)[~is_blank],
        trusted=inputs.as_mask("trusted", trusted, n)[~is_blank],
        groups=groups,
    )


def from_memory(X: Any, index_base: int | None = 0) -> Table:
    """A caller's table, array or sparse matrix, whose first column gets `index_base`."""
    if not is_sparse(X):
        frame = as_pandas(X)
        is_named = not isinstance(frame.columns, pd.RangeIndex)
        return replace(from_frame("memory", frame, first=0), named=is_named)
    matrix = inputs.as_matrix(X)
    parts, shape = (
        (matrix.data, matrix.indices + (base := index_base or 0), matrix.indptr),
        matrix.shape,
    )
    sparse = type(matrix)(parts, (shape[0], shape[1] + base))
    return Table(
        "memory", [Column("label", np.full(shape[0], np.nan))], np.arange(shape[0]), sparse=sparse
    )
