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
from rampsvm.numerics.arrays import Floats, is_sparse

_NESTED = (list, np.ndarray, dict)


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
    facts: list[dict[str, Any]] = [{}] * frame.shape[1]
    if nominal is None:
        frame, facts = _unnested(frame)
        nominal = [isinstance(each, pd.CategoricalDtype) for each in frame.dtypes]
    check_limit(frame.shape[1], limits.COLUMNS, "columns")
    names = [str(name).strip() for name in frame.columns]
    numbered = frame.set_axis(range(len(names)), axis=1)
    parsed = to_columns(numbered, names, None, ".", missing=missing)
    columns = [
        replace(column.as_shown(), nominal=True, flawed=None) if declared else column
        for column, declared in zip(parsed, nominal, strict=True)
    ]
    columns = [replace(c, **more) if more else c for c, more in zip(columns, facts, strict=True)]
    return Table(kind, columns, first + np.arange(len(frame)), named=True)


def _unnested(frame: pd.DataFrame) -> tuple[pd.DataFrame, list[dict[str, Any]]]:
    """A column of lists of one length, such as an embedding, becomes that many columns.

    Any other nested column is left blank, with its fault. Also returns what `Column` must know.
    """
    is_nested = [
        dtype.kind == "O" and any(isinstance(cell, _NESTED) for cell in frame.iloc[:, j].tolist())
        for j, dtype in enumerate(frame.dtypes)
    ]
    if not any(is_nested):
        return frame, [{}] * frame.shape[1]
    parts, facts = [], list[dict[str, Any]]()
    for j, name in enumerate(frame.columns):
        cells = frame.iloc[:, j]
        if not is_nested[j]:
            parts.append(cells)
            facts.append({})
        elif fault := _nesting_fault(lists := cells.tolist()):
            parts.append(pd.Series(np.nan, frame.index, name=name))
            facts.append({"fault": fault})
        else:
            parts.append(pd.DataFrame(lists, frame.index).add_prefix(f"{name}_"))
            facts += [{"list_name": str(name)}] * len(lists[0])
    return pd.concat(parts, axis=1), facts


def _nesting_fault(cells: list[Any]) -> str | None:
    if any(isinstance(cell, dict) for cell in cells):
        return "holds records"
    if len({len(cell) if isinstance(cell, _NESTED) else None for cell in cells}) > 1:
        return "holds lists of different lengths"
    is_flat = len(cells[0]) and not any(isinstance(entry, _NESTED) for entry in cells[0])
    return None if is_flat else "holds lists that are empty or nested"


def is_frame(X: Any) -> bool:
    """Whether X is a table of pandas, polars, Arrow, or another library that speaks Arrow."""
    return isinstance(X, pd.DataFrame) or hasattr(X, "__arrow_c_stream__") or _is_lazy(X)


def _is_lazy(X: Any) -> bool:
    return hasattr(X, "collect") and hasattr(X, "collect_schema")


def as_pandas(X: Any) -> pd.DataFrame:
    X = X.collect() if _is_lazy(X) else X
    if isinstance(X, pd.DataFrame | pd.Series) or not is_frame(X):
        return pd.DataFrame(X)
    if hasattr(X, "to_pandas"):
        return pd.DataFrame(X.to_pandas())
    import pyarrow

    return pyarrow.table(X).to_pandas()


def dataset_in_memory(
    table: Table, y: Any, weights: Any, trusted: Any, groups: Any, text: Any = None
) -> Dataset:
    """Gives the columns their roles as in a file. The table's lines are the caller's rows."""
    n, labels = len(table.lines), np.asarray(y)
    labels = labels.ravel() if labels.shape == (n, 1) else labels
    inputs.check_length("y", labels, n)
    cells = list(y) if isinstance(y, list | tuple) and np.ndim(y) == 1 else labels.tolist()
    is_blank = np.array([pd.isna(cell) or not str(cell).strip() for cell in cells])
    if is_blank.all():
        raise InputError("y has no labels")
    labels = labels[~is_blank]
    if is_blank.any():  # a blank may have turned the others into objects, or into text
        labels = np.asarray(pd.Series(cells)[~is_blank].infer_objects())
    label = Column("(label)", np.where(is_blank, np.nan, 0.0))
    columns = [label] if table.sparse is not None else [*table.columns, label]
    table = replace(table, columns=columns, label=len(columns) - 1)
    names = [] if text is None else [text] if np.ndim(text) == 0 else text
    options = ReadOptions(text=tuple(map(str, names)))
    dataset = assign_roles(table, options, False, learning=True, labels=labels)
    if groups is not None:
        groups = inputs.encode_labels(groups, n, "groups")[1][~is_blank]
    return replace(
        dataset,
        weights=inputs.as_weights(weights, n)[~is_blank],
        trusted=inputs.as_mask("trusted", trusted, n)[~is_blank],
        groups=groups,
    )


def plain_numbers(X: Any, names: list[str], are_names: bool) -> Floats | None:
    """Those columns of X as an array, if they hold nothing but valid numbers."""
    if isinstance(X, pd.DataFrame) and X.columns.is_unique and are_names:
        X = X[names].to_numpy() if {*names} <= {*X.columns.tolist()} else None
    if not (isinstance(X, np.ndarray) and X.dtype.kind in "iuf" and X.shape[1:] == (len(names),)):
        return None
    values = X.astype(float)
    return values if values.size and (np.abs(values) <= limits.MAGNITUDE).all() else None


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
