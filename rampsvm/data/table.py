"""A file's cells, before any column has been given a role."""

from collections import Counter
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, ClassVar

import numpy as np
from numpy.typing import NDArray

from rampsvm.core.errors import InputError
from rampsvm.core.inputs import fold
from rampsvm.numerics.arrays import Bools, Ints, Matrix

FLAG, DURATION = "flag", "duration"
"""The units of True and False, which are 1 and 0, and of a length of time in seconds."""

_WITH_LINES = ("brooks", "libsvm", "delimited", "arff", "jsonl")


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
    delimiter: str | None = None
    day_first: bool | None = None
    group: str | None = None
    text: tuple[str, ...] = ()
    features: tuple[str, ...] = ()
    """Columns that are no ids, whatever they look like."""
    headings: ClassVar[tuple[str, ...]] = ()
    """Of a workbook's several tables, the one with any of these headings is meant."""

    def not_numbers(self, names: list[str]) -> set[int]:
        """The positions of the columns that the user has ignored, or called ids or text."""
        given = (*self.ignore, *self.ids, *self.text)
        references = {fold(item) for text in given for item in (text, *text.split(","))}
        return {j for j, name in enumerate(names) if references & {fold(name), str(j + 1)}}


@dataclass(frozen=True, eq=False)
class Column:
    name: str
    """From the header, or else the column's number from 1."""
    values: NDArray[Any]
    """Floats with NaN for a missing cell, or stripped strings with ``""`` for one."""
    spelt: Callable[[], NDArray[Any]] | None = None
    """Gives the cells as the file spells them, so that an id or a code keeps its zeros."""
    nominal: bool = False
    """Whether the file itself declares the values to be categories."""
    flawed: Bools | None = None
    """For text that is mostly numbers, the rows that are not."""
    unit: str | None = None
    """For numbers that are not written plainly: their currency, ``%``, `FLAG`, `DURATION`, or
    ``""`` for a spreadsheet's signs alone."""
    role: str | None = None
    """What the file itself declares the column to be: ``id``, ``weight`` or ``ignore``."""
    list_name: str | None = None
    """If the file has a column of lists, of which this is one entry: that column's name."""
    fault: str | None = None
    """Why the column can only be left out, if so."""

    retyped: "Callable[[Bools], Column] | None" = None
    """For text: the column that some rows alone would make, which may be one of numbers."""

    def only(self, rows: Bools) -> "Column":
        """The other rows have no say in its type."""
        if rows.all():
            return self
        if self.retyped and not self.nominal and not self.missing[~rows].all():
            return replace(self.retyped(rows), name=self.name, role=self.role)
        retyped = self.retyped
        if retyped:
            self = replace(self, retyped=lambda some: retyped(_within(rows, some)))
        spelt, flawed = self.spelt, None if self.flawed is None else self.flawed[rows]
        kept = None if spelt is None else lambda: spelt()[rows]
        flawed = flawed if flawed is not None and flawed.any() else None
        return replace(self, values=self.values[rows], spelt=kept, flawed=flawed)

    def as_shown(self) -> "Column":
        """For labels and categories, where ``10%`` and ``(1)`` are names and not amounts."""
        return self if self.unit is None else replace(self, values=self.spelling(), unit=None)

    @property
    def is_text(self) -> bool:
        return self.values.dtype == object

    @property
    def missing(self) -> Bools:
        return self.values == "" if self.is_text else np.isnan(self.values)

    @property
    def has_long_integers(self) -> bool:
        """Whether it has whole numbers that a float cannot tell apart, as ids may be."""
        if self.is_text or self.spelt is None or not (np.abs(self.values) >= 2**53).any():
            return False
        return all(cell.lstrip("+-").isdigit() for cell in self.spelt()[~self.missing])

    def texts(self) -> NDArray[Any]:
        if self.is_text:
            return self.values
        if self.has_long_integers:
            return np.where(self.missing, "", self.spelling())
        distinct, codes = np.unique(self.values, return_inverse=True)
        return np.array([number_text(value) for value in distinct], dtype=object)[codes]

    def spelling(self) -> NDArray[Any]:
        return self.texts() if self.spelt is None else self.spelt()

    def levels(self) -> NDArray[Any]:
        """The values with one spelling, the commonest, for those that differ in case or spaces."""
        if not self.is_text or self.nominal:
            return self.values
        spelling: dict[str, str] = {}
        counts = Counter(self.values.tolist())
        ranked = sorted(counts, key=lambda text: (-counts[text], text))
        chosen = {text: spelling.setdefault(fold(text), " ".join(text.split())) for text in ranked}
        return np.array([chosen[text] for text in self.values], dtype=object)

    def distinct(self) -> int:
        if self.is_text or self.has_long_integers:
            return len({fold(text) for text in set(self.texts()[~self.missing])})
        return len(np.unique(self.values[~self.missing]))


def _within(rows: Bools, some: Bools) -> Bools:
    """A mask of all rows, from one of those that `rows` marks."""
    mask = np.zeros_like(rows)
    mask[np.flatnonzero(rows)[some]] = True
    return mask


def factorised(cells: NDArray[Any]) -> tuple[list[str], Ints]:
    """The distinct texts, and each cell's place among them.

    NumPy's own strings would give every cell the room of the longest.
    """
    places: dict[str, int] = {}
    codes = [places.setdefault(cell, len(places)) for cell in cells.tolist()]
    return list(places), np.array(codes, dtype=np.int64)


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

    def called(self, name: str) -> list[int]:
        """The positions of the columns of that very name; failing that, of it in any case."""
        exact, folded = self._positions
        return exact.get(name.strip()) or folded.get(fold(name), [])

    @cached_property
    def _positions(self) -> tuple[dict[str, list[int]], dict[str, list[int]]]:
        exact: dict[str, list[int]] = {}
        folded: dict[str, list[int]] = {}
        for j, column in enumerate(self.columns):
            exact.setdefault(column.name, []).append(j)
            folded.setdefault(fold(column.name), []).append(j)
        return exact, folded

    def find(self, reference: str, option: str) -> int:
        """A column's position from its name, its number from 1, ``first`` or ``last``."""
        if len(found := self.called(reference)) > 1:
            raise InputError(f"{option} {reference}: several columns have that name; use a number")
        if found:
            return found[0]
        last = len(self.columns)
        while last > 1 and self.columns[last - 1].role in ("id", "weight") and self.appends:
            last -= 1
        number = {"first": "1", "last": str(last)}.get(reference, reference)
        if number.isascii() and number.isdigit() and 1 <= int(number) <= len(self.columns):
            return int(number) - 1
        raise InputError(
            f"{option} {reference}: there is no such column among {listing(self.columns)}"
        )

    def find_all(self, references: Iterable[str], option: str) -> list[int]:
        """Each reference is a column's whole name, or else a list with commas."""
        found = []
        for text in references:
            for item in [text] if self.called(text) else map(str.strip, text.split(",")):
                entries = [j for j, column in enumerate(self.columns) if column.list_name == item]
                found += entries or [self.find(item, option)]
        return list(dict.fromkeys(found))

    def reference(self, column: Column) -> str:
        """What `find` finds the column by."""
        is_unique = len(self.called(column.name)) == 1
        return column.name if is_unique else str(self.columns.index(column) + 1)

    @property
    def appends(self) -> bool:
        """Whether the last columns may be what the file keeps apart: an index, or row weights."""
        return self.format in ("parquet", "arff")

    def only(self, rows: Bools) -> "Table":
        columns = [column.only(rows) for column in self.columns]
        sparse = None if self.sparse is None else self.sparse[np.flatnonzero(rows)]
        return replace(self, columns=columns, lines=self.lines[rows], sparse=sparse)

    def with_roles(self, roles: Mapping[int, str]) -> "Table":
        columns = [
            replace(c, role=roles[j]) if j in roles else c for j, c in enumerate(self.columns)
        ]
        return replace(self, columns=columns)

    @property
    def line_word(self) -> str:
        return "line" if self.format in _WITH_LINES else "row"

    def where(self, row: int, column: Column) -> str:
        return f"{self.line_word} {self.lines[row]}, column {column.name!r}"


def listing(columns: list[Column]) -> str:
    shown = ", ".join(repr(column.name) for column in columns[:8])
    return shown + (f" and {len(columns) - 8} more" if len(columns) > 8 else "")
