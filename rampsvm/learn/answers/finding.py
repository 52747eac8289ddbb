"""Finds the data's row for a row of the list, or refuses.

An id or a line says where the row was, and its contents say whether it is still there:

1. The row in that place has the listed contents.
2. Or else the fingerprint finds it elsewhere. Rows with one fingerprint are interchangeable, unless
   there are fewer than there were, since ours may then be the one that is gone.
3. Or else the row with that id has had one cell mended, and at least two others still agree.
"""

import math
from collections import Counter, defaultdict
from functools import cached_property
from typing import Any

from rampsvm.core.errors import InputError
from rampsvm.core.inputs import fold, label_key
from rampsvm.data.dataset import Dataset
from rampsvm.data.dates import parse_date
from rampsvm.data.output import as_typed
from rampsvm.data.table import Column, Table
from rampsvm.learn.answers.fingerprints import contents_of, read_fingerprint
from rampsvm.learn.answers.listing import FINGERPRINT, heading

_SAVED = 1e-7  # what a spreadsheet may round off a number when it saves CSV


def column_of(listed: Table, name: str) -> Column | None:
    return next((listed.columns[j] for j in listed.called(name)), None)


def typed_cells(listed: Table, name: str) -> list[str]:
    """As they were before the list was made safe for spreadsheets. Blank without that column."""
    column = column_of(listed, name)
    return list(map(as_typed, column.as_shown().texts())) if column else [""] * len(listed.lines)


class Finder:
    def __init__(self, dataset: Dataset, listed: Table) -> None:
        self.dataset, self.listed = dataset, listed
        self.labels = [label_key(label) for label in dataset.labels.tolist()]
        self.given, self.corrected = typed_cells(listed, "given"), typed_cells(listed, "corrected")
        self.fingerprints = typed_cells(listed, FINGERPRINT)
        self.lines = typed_cells(listed, "line")
        self.features = self._shared(dataset.features, "feature")
        self.ids = self._shared(dataset.ids, "id")
        lines = self._shared([Column("line", 1.0 * dataset.table.lines)], None)
        if not (places := self.ids or lines):
            raise InputError("has neither the data's id column nor 'line', to find its rows by")
        self.place = places[0][1]
        self.places = [(_rows_by_key(ours), theirs.spelling()) for ours, theirs in places]
        self.taken: set[int] = set()

    def _shared(self, columns: list[Column], role: str | None) -> list[tuple[Column, Column]]:
        """Each of the data's columns that the list has, with the list's."""
        named = ((c, column_of(self.listed, heading(c, role) if role else c.name)) for c in columns)
        return [(ours, theirs) for ours, theirs in named if theirs is not None]

    def row(self, k: int) -> int:
        """For the list's row k."""
        placed = self._in_place(k)
        contents, copies = read_fingerprint(self.fingerprints[k])
        equal = self._by_contents.get(contents, []) if contents else []
        equal = [row for row in equal if self._has_label(k, row)]
        shows_all = 0 < len(self.features) == len(self.dataset.features)
        found = [row for row in placed if row in equal and self._differences(k, row) <= 1]
        if not found and (shows_all or not contents):
            found = [row for row in placed if not self._differences(k, row)]
        if not found and len(equal) >= copies:
            free = [row for row in equal if row not in self.taken] or equal
            found = [row for row in free[:1] if self._differences(k, row) <= 1]
        if not found and self.ids and len(self.features) > 2:
            found = [row for row in placed if self._differences(k, row) == 1]
        if len(found) > 1:  # an id that repeats
            found = [r for r in found if str(self.dataset.table.lines[r]) == self.lines[k]] or found
        if len(found) != 1 and not (found and contents and set(found) <= set(equal)):
            raise self._refusal(k, found)
        self.taken.add(row := next((r for r in found if r not in self.taken), found[0]))
        return row

    def check_order(self) -> None:
        """A list with only lines and labels holds if every row of it is still in its place."""
        if not (self.ids or self.features or any(self.fingerprints)):
            for k in range(len(self.listed.lines)):
                self.row(k)

    def _in_place(self, k: int) -> list[int]:
        """The rows with its label that have most of its ids, or else its line."""
        votes = Counter[int]()
        for rows, cells in self.places:
            keys = (key for key in _keys(as_typed(cells[k])) if key in rows)
            votes.update(rows.get(next(keys, None), []))
        most = max(votes.values(), default=0)
        return [row for row, count in votes.items() if count == most and self._has_label(k, row)]

    def _has_label(self, k: int, row: int) -> bool:
        """The data may have been corrected already."""
        ours, listed = self.labels[row], (self.given[k], self.corrected[k])
        return not self.given[k] or any(_is_same(ours, label_key(text)) for text in listed)

    def _differences(self, k: int, row: int) -> int:
        return sum(
            not _is_same(ours.values[row], theirs.values[k]) for ours, theirs in self.features
        )

    @cached_property
    def _by_contents(self) -> dict[str, list[int]]:
        """The audit's features are today's, or else the columns that the list shows."""
        dataset, rows = self.dataset, defaultdict(list)
        others = [
            c for c in dataset.table.columns if c is not dataset.label and c not in dataset.ids
        ]
        shown = [ours for ours, _ in self._shared(others, "feature")]
        is_another_choice = shown and shown != dataset.features
        for columns in [dataset.features, shown] if is_another_choice else [dataset.features]:
            for row, contents in enumerate(contents_of(dataset, columns)):
                rows[contents].append(row)
        return rows

    def _refusal(self, k: int, found: list[int]) -> InputError:
        where, name = self.listed.where(k, self.place), as_typed(self.place.spelling()[k])
        if found:
            return InputError(f"{where}: the data has several rows with {name!r}")
        if self.ids and not any(key in self.places[0][0] for key in _keys(name)):
            return InputError(f"{where}: the data has no labelled row with {name!r}")
        return InputError(
            f"{where}: the data has changed since the audit, and no one row has this row's label "
            "and features. Remove the row from the list, or audit again"
        )


def _rows_by_key(column: Column) -> dict[Any, list[int]]:
    rows = defaultdict(list)
    for row, cell in enumerate(column.spelling()):
        for key in _keys(cell):
            rows[key].append(row)
    return rows


def _keys(cell: str) -> list[tuple[str, str]]:
    """By spelling, and failing that as a spreadsheet saves it: without leading zeros."""
    return [("spelt", cell), ("saved", fold(cell).lstrip("0"))]


def _is_same(ours: Any, listed: Any) -> bool:
    """Whether a spreadsheet may have made the list's cell of the data's."""
    ours, listed = (
        label_key(as_typed(cell)) if isinstance(cell, str) else cell for cell in (ours, listed)
    )
    ours, listed = ("" if cell != cell else cell for cell in (ours, listed))
    if not (isinstance(ours, str) or isinstance(listed, str)):
        return (
            ours == listed if isinstance(ours, int) else math.isclose(ours, listed, rel_tol=_SAVED)
        )
    return ours == listed or bool(_readings(str(ours)) & _readings(str(listed)))


def _readings(text: str) -> set[Any]:
    """The dates that a text may be."""
    return {parse_date(text.upper(), day_first) for day_first in (False, True)} - {None}
