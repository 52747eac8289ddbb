"""Formats that a library reads for us, each with its own columns."""

import io
import json
import tarfile
import tempfile
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from rampsvm.core import limits
from rampsvm.core.errors import InputError, check_limit
from rampsvm.data import source
from rampsvm.data.cells import is_long_integer
from rampsvm.data.delimited import read_delimited
from rampsvm.data.frames import from_frame
from rampsvm.data.table import ReadOptions, Table
from rampsvm.numerics.arrays import is_sparse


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
    with _reading("xlsx, NPZ or zip"), zipfile.ZipFile(io.BytesIO(data)) as archive:
        source.check_expansion(sum(member.file_size for member in archive.infolist()), len(data))
        return archive.namelist()


def unzip(data: bytes) -> tuple[bytes, str]:
    """The contents and the name of an archive's one data file."""
    name = source.only_data_file([name for name in archive_members(data) if name[-1:] != "/"])
    with _reading("zip"), zipfile.ZipFile(io.BytesIO(data)) as archive:
        return archive.read(name), name


def untar(data: bytes) -> tuple[bytes, str]:
    with _reading("tar"), tarfile.open(fileobj=io.BytesIO(data), mode="r:") as archive:
        files = {member.name: member for member in archive if member.isfile()}
        member = files[source.only_data_file(list(files))]
        source.check_expansion(member.size, len(data))  # a sparse member has holes
        return archive.extractfile(member).read(), member.name  # type: ignore[union-attr]


def _check_sheet(sheet: Any) -> None:
    """Some programs claim a whole sheet's range for a few cells, so a claim is only a hint."""
    if (sheet.max_row or 0) * (sheet.max_column or 0) > limits.DENSE_CELLS:
        sheet.reset_dimensions()
        width = 0
        for height, row in enumerate(sheet.iter_rows(values_only=True), 1):
            width = max(width, len(row))
            check_limit(height * width, limits.DENSE_CELLS, "cells in a sheet")


def read_xlsx(data: bytes, options: ReadOptions) -> Table:
    archive_members(data)
    with _reading("xlsx"), pd.ExcelFile(io.BytesIO(data), engine="openpyxl") as book:
        for sheet in book.book.worksheets:
            _check_sheet(sheet)
        visible = [sheet.title for sheet in book.book.worksheets if sheet.sheet_state == "visible"]
        if options.sheet is not None and options.sheet not in book.sheet_names:
            raise InputError(f"has no sheet {options.sheet!r}, only {book.sheet_names}")
        names = visible if options.sheet is None else [options.sheet]
        sheets = pd.read_excel(book, names, header=None, dtype=object, keep_default_na=False)
    tables = {name: cells for name, cells in sheets.items() if min(cells.shape) > 1}
    tables = {k: v for k, v in tables.items() if v.isin(options.headings).any(axis=None)} or tables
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


def read_parquet(data: bytes, _: ReadOptions) -> Table:
    from pyarrow import parquet

    with _reading("Parquet"):
        file = parquet.ParquetFile(io.BytesIO(data))
        check_limit(file.metadata.num_columns, limits.COLUMNS, "columns")
        cells = file.metadata.num_rows * file.metadata.num_columns
        check_limit(cells, limits.DENSE_CELLS, "cells")
        frame = file.read().to_pandas(integer_object_nulls=True)
        index = [name for name in frame.index.names if name is not None and name not in frame]
        for name in index:  # they go last, where the file has them
            frame[name] = frame.index.get_level_values(name)
        table = from_frame("parquet", frame)
    return table.with_roles({len(table.columns) - 1 - k: "id" for k in range(len(index))})


def read_stata(data: bytes, _: ReadOptions) -> Table:
    with _reading("Stata"):
        return from_frame("stata", pd.read_stata(io.BytesIO(data)))


def read_spss(data: bytes, _: ReadOptions) -> Table:
    if find_spec("pyreadstat") is None:
        raise InputError('an SPSS file needs pyreadstat: pip install ".[spss]" in the clone')
    with _reading("SPSS"), tempfile.TemporaryDirectory() as folder:
        (path := Path(folder) / "data.sav").write_bytes(data)  # pandas takes only a path
        return from_frame("spss", pd.read_spss(path))


def _exact_integer(text: str) -> int | str:
    """As text if it is long, since a blank beside it would make its column one of floats."""
    return text if is_long_integer(text) else int(text)


def read_jsonl(data: bytes, options: ReadOptions) -> Table:
    rows = {}
    for number, line in enumerate(source.decode(data, options.encoding).split("\n"), 1):
        try:
            if line.strip():
                rows[number] = json.loads(line, parse_int=_exact_integer)
        except (ValueError, RecursionError) as error:
            raise InputError(f"line {number} is not JSON: {getattr(error, 'msg', error)}") from None
    return replace(_from_records("jsonl", list(rows.values())), lines=np.array(list(rows)))


def read_json(data: bytes, options: ReadOptions) -> Table:
    """A list of rows or, as pandas and Spark may write under this suffix, columns or lines."""
    with _reading("JSON"):
        try:
            content = json.loads(source.decode(data, options.encoding), parse_int=_exact_integer)
        except json.JSONDecodeError as error:
            if error.msg != "Extra data":
                raise
            return read_jsonl(data, options)
        if isinstance(content, dict):
            return from_frame("json", pd.DataFrame(content))
        return _from_records("json", content)


def _from_records(kind: str, rows: list[Any]) -> Table:
    with _reading("JSON"):
        if all(isinstance(row, dict) for row in rows):
            return from_frame(kind, pd.json_normalize(rows))
        if not all(isinstance(row, list) and len(row) == len(rows[0]) for row in rows):
            raise InputError("each row must be an object, or a list of the same length")
        return _from_arrays(kind, np.array(rows, dtype=object), None)


def read_npy(data: bytes, _: ReadOptions) -> Table:
    with _reading("NumPy"):
        array = np.load(io.BytesIO(data), allow_pickle=False)
        if array.dtype.names:
            return from_frame(
                "npy", pd.DataFrame({k: _as_text(array[k]) for k in array.dtype.names})
            )
        return _from_arrays("npy", array, None)


def read_npz(data: bytes, _: ReadOptions) -> Table:
    archive_members(data)
    with _reading("NPZ"), np.load(io.BytesIO(data), allow_pickle=False) as archive:
        arrays = {name.lower(): name for name in archive.files}
        if "x" not in arrays:
            raise InputError(f"needs an array X, and labels y; it has {archive.files}")
        return _from_arrays(
            "npz", archive[arrays["x"]], archive[arrays["y"]] if "y" in arrays else None
        )


def read_mat(data: bytes, _: ReadOptions) -> Table:
    """X and y; or else the only matrix, and the only vector if there is one."""
    from scipy.io import loadmat, whosmat

    if data.startswith(b"MATLAB 7.3"):
        raise InputError("is a MATLAB 7.3 file; save it with the option -v7")
    with _reading("MATLAB"):
        shapes = {}
        for name, shape, kind in whosmat(io.BytesIO(data)):
            cells = max(shape, default=0) if kind == "sparse" else int(np.prod(shape, dtype=object))
            check_limit(cells, limits.DENSE_CELLS, f"cells in {name}")
            shapes[name] = shape
        wide = [name for name, shape in shapes.items() if min(shape) > 1 and len(shape) > 1]
        long = [name for name, shape in shapes.items() if name not in wide and max(shape) > 1]
        matrices = [name for name in shapes if name.lower() == "x"] or wide
        labels = [name for name in shapes if name.lower() == "y"] or [*{*long} - {*matrices}]
        if len(matrices) != 1 or len(labels) > 1:
            raise InputError(f"needs a matrix X, and labels y; it has {list(shapes)}")
        arrays = loadmat(io.BytesIO(data), variable_names=matrices + labels)
        X, y = arrays[matrices[0]], limits.densify(arrays[labels[0]]) if labels else None
        if y is not None and y.dtype == object:  # a cell array of strings
            y = np.array([cell.item() if cell.size else "" for cell in y.ravel()])
        is_by_column = y is not None and X.shape[0] != y.size == X.shape[1]
        return _from_arrays("mat", X.T if is_by_column else X, y)


def _as_text(array: Any) -> Any:
    return np.char.decode(array) if array.dtype.kind == "S" else array


def _from_arrays(kind: str, X: Any, y: Any) -> Table:
    if X.ndim != 2 or X.dtype.kind not in "biufOSU" or (y is not None and y.size != X.shape[0]):
        raise InputError("X must be a matrix of numbers, and y must have one label a row")
    if is_sparse(X) and y is not None:
        from scipy.sparse import csr_matrix, hstack

        table = from_frame(kind, pd.DataFrame({"y": _as_text(y.ravel())}))
        from_one = hstack([csr_matrix((X.shape[0], 1)), X], "csr", float)  # as LIBSVM counts
        return replace(table, named=False, label=0, sparse=from_one)
    check_limit(X.shape[1], limits.COLUMNS, "columns")
    cells = limits.densify(X).astype(float) if X.dtype.kind in "bf" or is_sparse(X) else _as_text(X)
    frame = pd.DataFrame(cells, columns=[str(j + 1) for j in range(X.shape[1])]).infer_objects()
    if y is not None:
        frame["y"] = _as_text(y.ravel())
    return replace(from_frame(kind, frame), named=False, label=None if y is None else X.shape[1])
