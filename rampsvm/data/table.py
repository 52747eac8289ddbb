"""A file's cells, before any column has been given a role."""

from collections import Counter
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray

from rampsvm.arrays import Bools, Ints, Matrix
from rampsvm.errors import InputError
from rampsvm.inputs import fold


@dataclass(frozen=True)
class ReadOptions:
    """What the user has settled about a file. The rest is decided from its contents."""

    format: str | None = None
    label: str | None = None
    ignore: tuple[str, ...] = ()
    categorical: tuple[str, ...] = ()
    ids: tuple[str, ...] = ()
    weight: str | None = None
    trusted: str | None = None
    trust: tuple[str, ...] = ()
    """File lines."""
    header: bool | None = None
    encoding: str = "utf-8"
    decimal: str | None = None
    sheet: str | None = None


@dataclass(frozen=True, eq=False)
class Column:
    name: str
    """From the header, or else the column's number from 1."""
    values: NDArray[Any]
    """Floats with NaN for a missing cell, or stripped strings with ``""`` for one."""
    spelt: NDArray[Any] | None = None
    """Numbers as the file spells them, where that is known, so that an id keeps its zeros."""
    nominal: bool = False
    """Whether the file itself declares the values to be categories."""
    flawed: Bools | None = None
    """For text that is mostly numbers, the rows that are not."""

    def only(self, rows: Bools) -> "Column":
        if rows.all():
            return self
        spelt, flawed = (None if part is None else part[rows] for part in (self.spelt, self.flawed))
        return Column(self.name, self.values[rows], spelt, self.nominal, flawed)

    @property
    def is_text(self) -> bool:
        return self.values.dtype == object

    @property
    def missing(self) -> Bools:
        return self.values == "" if self.is_text else np.isnan(self.values)

    def texts(self) -> NDArray[Any]:
        if self.is_text:
            return self.values
        distinct, codes = np.unique(self.values, return_inverse=True)
        return np.array([number_text(value) for value in distinct], dtype=object)[codes]

    def spelling(self) -> NDArray[Any]:
        return self.texts() if self.spelt is None else self.spelt

    def levels(self) -> NDArray[Any]:
        """The values with one spelling, the commonest, for those that differ in case or spaces."""
        if not self.is_text:
            return self.values
        spelling: dict[str, str] = {}
        counts = Counter(self.values.tolist())
        ranked = sorted(counts, key=lambda text: (-counts[text], text))
        chosen = {text: spelling.setdefault(fold(text), " ".join(text.split())) for text in ranked}
        return np.array([chosen[text] for text in self.values], dtype=object)

    def distinct(self) -> int:
        present = self.values[~self.missing]
        return len({fold(text) for text in set(present)} if self.is_text else np.unique(present))


def number_text(value: float) -> str:
    """``3.0`` as ``"3"``, and NaN as ``""``."""
    return "" if np.isnan(value) else repr(float(value) + 0.0).removesuffix(".0")


@dataclass(frozen=True, eq=False)
class Table:
    format: str
    columns: list[Column]
    lines: Ints
    """Each row's line in the file, from 1; its row number in a format without lines."""
    named: bool = False
    label: int | None = None
    """The label's column, where the format prescribes it."""
    sparse: Matrix | None = None
    """LIBSVM's features, with the file's own indices. `columns` then holds only the label."""
    notes: list[str] = field(default_factory=list)

    def find(self, reference: str, option: str) -> int:
        """A column's position from its name, its number from 1, ``first`` or ``last``."""
        names = [fold(column.name) for column in self.columns]
        if names.count(fold(reference)) > 1:
            raise InputError(f"{option} {reference}: several columns have that name; use a number")
        if fold(reference) in names:
            return names.index(fold(reference))
        number = {"first": "1", "last": str(len(names))}.get(reference, reference)
        if number.isascii() and number.isdigit() and 1 <= int(number) <= len(names):
            return int(number) - 1
        raise InputError(
            f"{option} {reference}: there is no such column among {listing(self.columns)}"
        )

    def where(self, row: int, column: Column) -> str:
        unit = "row" if self.format in ("xlsx", "parquet", "npz", "memory") else "line"
        return f"{unit} {self.lines[row]}, column {column.name!r}"


def listing(columns: list[Column]) -> str:
    shown = ", ".join(repr(column.name) for column in columns[:8])
    return shown + (f" and {len(columns) - 8} more" if len(columns) > 8 else "")
