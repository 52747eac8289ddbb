"""The list of suspects as a file: what goes out to be checked, and what comes back."""

from collections import defaultdict
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from rampsvm.core.errors import InputError, check_number
from rampsvm.core.inputs import fold, label_key
from rampsvm.data import source
from rampsvm.data.dataset import Dataset, read_marks
from rampsvm.data.dates import holds_dates
from rampsvm.data.output import as_typed
from rampsvm.data.reader import naming_file, parse
from rampsvm.data.roles import is_counter
from rampsvm.data.table import Column, ReadOptions, Table
from rampsvm.numerics.arrays import Ints

if TYPE_CHECKING:
    import pandas as pd

ANSWERS = ("corrected", "trusted")
_OWN = ("line", "given", "predicted", "margin", "residual", "score", "suspect", "proved", *ANSWERS)
_SAVED = 1e-7  # what a spreadsheet may round off a number when it saves CSV
_OTHER_LABEL = 2  # counts as so many cells that differ
_FEATURES = 200  # more would not help a person to judge a row


def _heading(column: Column, role: str) -> str:
    return f"{column.name} ({role})" if fold(column.name) in _OWN else column.name


def suspect_columns(
    dataset: Dataset, suspects: "pd.DataFrame", features: int | None = None
) -> list[tuple[str, list[Any]]]:
    """Where each row is, the verdict on it, room for an answer, and then its features."""
    rows = suspects["row"].to_numpy()
    columns = [("line", dataset.table.lines[rows].tolist())]
    columns += [(_heading(c, "id"), c.spelling()[rows].tolist()) for c in dataset.ids]
    for name, cells in suspects.drop(columns="row").items():
        is_number = name in ("margin", "residual", "score") or (
            "residual" in suspects and name == "predicted"
        )
        columns.append(
            (
                name,
                [float(f"{x:.{7 if name == 'predicted' else 4}g}") for x in cells]
                if is_number
                else cells.tolist(),
            )
        )
    columns += [(name, [""] * len(rows)) for name in ANSWERS]
    for column in dataset.features[: features or _FEATURES]:
        cells = column.values[rows].tolist()
        shown = cells if column.is_text else ["" if x != x else _short(x) for x in cells]
        columns.append((_heading(column, "feature"), shown))
    return columns


def _short(number: float) -> float:
    return int(number) if number.is_integer() and abs(number) < 2**53 else number


def check_no_answers(path: str) -> None:
    """Refuse to replace a list into which someone has typed."""
    if not Path(path).is_file() or not Path(path).stat().st_size:
        return
    try:  # every byte is a letter in Latin-1, so this reads however the list was saved
        table = parse(source.load(path), ReadOptions(header=True, encoding="latin-1"), path)
    except InputError:
        has_answers = Path(path).read_bytes().replace(b"\0", b"").strip().count(b"\n") > 0
    else:
        answers = [column for column in table.columns if fold(column.name) in ANSWERS]
        has_answers = any(not column.missing.all() for column in answers)
    if has_answers:
        raise InputError(
            f"will not replace {path}, which may hold your answers. Give it as --corrections, "
            "and write the new list to another file"
        )


def apply_corrections(dataset: Dataset, path: str, regression: bool) -> Dataset:
    """A row with an answer is trusted, under its corrected label if it has one."""
    with naming_file(path):
        table = parse(source.load(path), ReadOptions(header=True), path)
        answers = _answers(dataset, table, regression)
    labels, trusted = dataset.labels.copy(), np.zeros(len(dataset.labels), bool)
    labels[[*answers]], trusted[[*answers]] = [*answers.values()], True
    changed = int((labels != dataset.labels).sum())
    note = f"{path}: corrected {changed:,} labels and confirmed {len(answers) - changed:,}"
    trusted |= False if dataset.trusted is None else dataset.trusted
    return replace(dataset, labels=labels, trusted=trusted, notes=[*dataset.notes, note])


def _answers(dataset: Dataset, table: Table, regression: bool) -> dict[int, Any]:
    """The right label of each row of the data that the list has an answer for."""
    named = {fold(column.name): column for column in table.columns[::-1]}
    if not named.keys() & ANSWERS:
        raise InputError("has neither a column 'corrected' nor 'trusted', as `audit -o` writes")
    blank = Column("", np.full(len(table.lines), "", dtype=object))
    corrected, marks = (named.get(name, blank) for name in ANSWERS)
    classes = {label_key(label): label for label in np.unique(dataset.labels).tolist()}
    texts = corrected.texts() if regression else _cells(corrected)
    finder, answers = _Finder(dataset, table, named), dict[int, Any]()
    for k in np.flatnonzero(~corrected.missing | read_marks(table, marks)).tolist():
        where, text = table.where(k, corrected), texts[k]
        if text and regression:
            check_number(f"{where}: the value", classes.setdefault(key := label_key(text), key))
        if text and label_key(text) not in classes:
            raise InputError(f"{where}: {text!r} is none of the classes {[*classes.values()][:12]}")
        row = finder.row(k, text)
        label = classes[label_key(text)] if text else dataset.labels[row]
        if answers.setdefault(row, label) != label:
            raise InputError(f"{where}: this row has another answer above")
    return answers


def _cells(column: Column) -> list[str]:
    return [as_typed(text) for text in column.as_shown().texts()]


class _Finder:
    """Finds the data's row for a row of the list.

    An id settles it. A line or a row counter holds only while the file keeps its order, so the
    row's contents must bear that out, and otherwise decide.
    """

    def __init__(self, dataset: Dataset, table: Table, named: dict[str, Column]) -> None:
        self.dataset, self.table = dataset, table
        ids = {c: named[name] for c in dataset.ids if (name := fold(_heading(c, "id"))) in named}
        self.has_ids = not all(is_counter(column, is_first=True) for column in ids)
        self.has_counter = bool(ids)
        self.features = [
            (column, named[name])
            for column in dataset.features
            if (name := fold(_heading(column, "feature"))) in named and not holds_dates(column)
        ]
        self.texts = {
            column: np.array([fold(as_typed(text)) for text in column.texts()])
            for pair in self.features
            if pair[0].is_text or pair[1].is_text
            for column in pair
        }
        if not ids and "line" not in named:
            raise InputError("has neither the data's id column nor 'line', to find its rows by")
        self.given = _cells(named["given"]) if "given" in named else None
        self.labels = np.array([label_key(label) for label in dataset.labels.tolist()], object)
        self.lines = named["line"].values if "line" in named else np.zeros(len(table.lines))
        ids = ids or {Column("line", 1.0 * dataset.table.lines): named["line"]}
        self.column = next(iter(ids.values()))
        self.wanted = [*zip(*(map(as_typed, c.spelling()) for c in ids.values()), strict=True)]
        self.rows: dict[Any, list[int]] = defaultdict(list)
        for row, cells in enumerate(zip(*(c.spelling() for c in ids), strict=True)):
            for key in _keys(cells):
                self.rows[key].append(row)
        self.taken: set[int] = set()

    def row(self, k: int, corrected: str) -> int:
        found = next((self.rows[key] for key in _keys(self.wanted[k]) if key in self.rows), [])
        if len(found) > 1:  # an id that repeats
            found = [row for row in found if not self._differences(k, corrected, [row])[0]]
            found = [
                row for row in found if self.dataset.table.lines[row] == self.lines[k]
            ] or found
        if not self.has_ids and (self.features or self.given):
            found = self._by_contents(k, corrected, found)
        if len(found) != 1:
            where, shown = self.table.where(k, self.column), ", ".join(self.wanted[k])
            many = "several rows" if found else "no labelled row"
            raise InputError(f"{where}: the data has {many} with {shown!r}")
        self.taken.add(found[0])
        return found[0]

    def _by_contents(self, k: int, corrected: str, in_place: list[int]) -> list[int]:
        differences = self._differences(k, corrected, in_place)
        if len(in_place) == 1 and not differences[0]:
            return in_place
        if self.features:
            equal = np.flatnonzero(self._differences(k, corrected, slice(None)) == 0).tolist()
            if len(equal) == 1 or (equal and len(self.features) == len(self.dataset.features)):
                # Rows that are equal in every feature and in their label are interchangeable.
                return [next((row for row in equal if row not in self.taken), equal[0])]
            is_mended = self.has_counter and differences.tolist() == [1] and len(self.features) > 2
            if is_mended and not equal:
                return in_place
        raise InputError(
            f"{self.table.where(k, self.column)}: the data has changed since the audit, and no one "
            "row has this row's label and features. An --id column would survive that"
        )

    def _differences(self, k: int, corrected: str, rows: list[int] | slice) -> Ints:
        """For each of these rows of the data, in how many cells it differs from the list's row."""
        labels = self.labels[rows]
        counts = np.zeros(len(labels), dtype=np.int64)
        if self.given:
            is_given = labels == label_key(self.given[k])
            counts += _OTHER_LABEL * ~(is_given | (labels == label_key(corrected)))
        for ours, theirs in self.features:
            if ours in self.texts:
                counts += self.texts[ours][rows] != self.texts[theirs][k]
            else:
                values, listed = ours.values[rows], theirs.values[k]
                counts += ~np.isclose(values, listed, rtol=_SAVED, atol=0, equal_nan=True)
        return counts


def _keys(cells: tuple[str, ...]) -> list[tuple[str, ...]]:
    """By spelling, and failing that as a spreadsheet saves it: without leading zeros."""
    return [("spelt", *cells), ("saved", *(fold(cell).lstrip("0") for cell in cells))]
