"""Formats that declare their own columns: ARFF, xlsx, Parquet and NPZ."""

import io
import re
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from rampsvm import limits
from rampsvm.data.cells import to_columns
from rampsvm.data.delimited import read_delimited
from rampsvm.data.instances import content_lines
from rampsvm.data.source import check_expansion
from rampsvm.data.table import Column, ReadOptions, Table
from rampsvm.errors import InputError


@contextmanager
def _reading(kind: str) -> Iterator[None]:
    """The libraries raise all manner of errors for a damaged file."""
    try:
        yield
    except (InputError, MemoryError):
        raise
    except Exception as error:
        raise InputError(
            f"is not a readable {kind} file: {error or type(error).__name__}"
        ) from None


def archive_members(data: bytes) -> list[str]:
    with _reading("xlsx or NPZ"), zipfile.ZipFile(io.BytesIO(data)) as archive:
        check_expansion(sum(member.file_size for member in archive.infolist()), len(data))
        return archive.namelist()


def read_xlsx(data: bytes, options: ReadOptions) -> Table:
    archive_members(data)
    with _reading("xlsx"), pd.ExcelFile(io.BytesIO(data), engine="openpyxl") as book:
        for sheet in book.book.worksheets:
            cells = (sheet.max_row or 0) * (sheet.max_column or 0)
            limits.check_limit(cells, limits.DENSE_CELLS, "cells in a sheet")
        visible = [sheet.title for sheet in book.book.worksheets if sheet.sheet_state == "visible"]
        if options.sheet is not None and options.sheet not in book.sheet_names:
            raise InputError(f"has no sheet {options.sheet!r}, only {book.sheet_names}")
        names = visible if options.sheet is None else [options.sheet]
        sheets = pd.read_excel(book, names, header=None, dtype=object, keep_default_na=False)
    tables = {name: cells for name, cells in sheets.items() if min(cells.shape) > 1}
    if len(tables) != 1:
        found = f"tables on the sheets {list(tables)}. Choose one with --sheet"
        raise InputError(f"has {found if tables else 'no data rows'}")
    # A sheet has titles and headers as text does. Its numbers are written out exactly.
    ((name, cells),) = tables.items()
    cells = cells.map(lambda cell: " ".join(cell.split()) if isinstance(cell, str) else cell)
    table = read_delimited(cells.to_csv(sep="\t", header=False, index=False), options, "\t")
    notes = [f"read the sheet {name!r}"] * (len(sheets) > 1)
    if any(column.missing.all() for column in table.columns):
        notes.append("a column is empty: if it holds formulas, open and save the workbook first")
    return replace(table, format="xlsx", notes=notes + table.notes)


def read_parquet(data: bytes) -> Table:
    from pyarrow import parquet

    with _reading("Parquet"):
        file = parquet.ParquetFile(io.BytesIO(data))
        limits.check_limit(file.metadata.num_columns, limits.COLUMNS, "columns")
        cells = file.metadata.num_rows * file.metadata.num_columns
        limits.check_limit(cells, limits.DENSE_CELLS, "cells")
        frame = file.read().to_pandas()
        declared = [isinstance(kind, pd.CategoricalDtype) for kind in frame.dtypes]
        return from_frame("parquet", frame, declared)


def read_npz(data: bytes) -> Table:
    archive_members(data)
    with _reading("NPZ"), np.load(io.BytesIO(data), allow_pickle=False) as archive:
        arrays = {name.lower(): name for name in archive.files}
        if "x" not in arrays:
            raise InputError(f"needs an array X, and labels y; it has {archive.files}")
        X, y = archive[arrays["x"]], archive[arrays["y"]] if "y" in arrays else None
        if X.ndim != 2 or X.dtype.kind not in "biuf" or (y is not None and y.size != len(X)):
            raise InputError("X must be a matrix of numbers, and y must have one label a row")
        limits.check_limit(X.shape[1], limits.COLUMNS, "columns")
        frame = pd.DataFrame(X.astype(float), columns=[str(j + 1) for j in range(X.shape[1])])
        if y is not None:
            frame["y"] = y.ravel().astype(str) if y.dtype.kind == "S" else y.ravel()
    table = from_frame("npz", frame, [False] * frame.shape[1])
    return replace(table, named=False, label=None if y is None else X.shape[1])


def read_arff(text: str) -> Table:
    from scipy.io import arff

    numbers, _ = content_lines(re.sub(r"(?m)^\s*?%.*$", "", text), comment="\0")
    lines = text.split("\n")
    with _reading("ARFF"):
        rows, meta = arff.loadarff(io.StringIO("\n".join(lines[n - 1].strip() for n in numbers)))
        frame = pd.DataFrame({name.strip("'\""): _decoded(rows[name]) for name in meta.names()})
    table = from_frame("arff", frame, [kind == "nominal" for kind in meta.types()])
    named_class = [j for j, name in enumerate(frame.columns) if name.lower() == "class"]
    label = named_class[0] if named_class else frame.shape[1] - 1  # the format's convention
    return replace(table, lines=np.array(numbers[len(numbers) - len(frame) :]), label=label)


def _decoded(values: Any) -> Any:
    return np.char.decode(values) if values.dtype.kind == "S" else values


def from_frame(kind: str, frame: pd.DataFrame, nominal: list[bool], first: int = 1) -> Table:
    """`first` is the number of the first row."""
    if frame.empty:
        raise InputError("has no data rows")
    names = [str(name).strip() for name in frame.columns]
    columns: list[Column] = to_columns(
        frame.set_axis(range(len(names)), axis=1), names, lambda: frame, "."
    )
    columns = [
        replace(column, nominal=True, flawed=None) if declared else column
        for column, declared in zip(columns, nominal, strict=True)
    ]
    return Table(kind, columns, first + np.arange(len(frame)), named=True)
