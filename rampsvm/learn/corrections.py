"""The list of suspects as a file: what goes out to be checked, and what comes back."""

from collections import defaultdict
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np

from rampsvm.core.errors import InputError, check_number
from rampsvm.core.inputs import fold, label_key
from rampsvm.data import source
from rampsvm.data.dataset import Dataset, read_marks
from rampsvm.data.output import as_typed
from rampsvm.data.reader import blaming, parse
from rampsvm.data.table import Column, ReadOptions, Table

if TYPE_CHECKING:
    import pandas as pd

ANSWERS = ("corrected", "trusted")
_OWN = ("line", "given", "predicted", "margin", "residual", "score", "suspect", *ANSWERS)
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


def apply_corrections(dataset: Dataset, path: str, regression: bool) -> Dataset:
    """A row with an answer is trusted, under its corrected label if it has one."""
    with blaming(path):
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
    """Finds the data's row for a row of the list: by its ids, or by its line if there are none."""

    def __init__(self, dataset: Dataset, table: Table, named: dict[str, Column]) -> None:
        self.dataset, self.table = dataset, table
        ids = {c: named[name] for c in dataset.ids if (name := fold(_heading(c, "id"))) in named}
        if not ids and "line" not in named:
            raise InputError("has neither the data's id column nor 'line', to find its rows by")
        self.given = _cells(named["given"]) if "given" in named and not ids else None
        self.lines = named["line"].values if "line" in named else np.zeros(len(table.lines))
        ids = ids or {Column("line", 1.0 * dataset.table.lines): named["line"]}
        self.column = next(iter(ids.values()))
        self.wanted = [*zip(*(map(as_typed, c.spelling()) for c in ids.values()), strict=True)]
        self.rows: dict[Any, list[int]] = defaultdict(list)
        for row, cells in enumerate(zip(*(c.spelling() for c in ids), strict=True)):
            for key in _keys(cells):
                self.rows[key].append(row)

    def row(self, k: int, corrected: str) -> int:
        where, shown = self.table.where(k, self.column), ", ".join(self.wanted[k])
        found = next((self.rows[key] for key in _keys(self.wanted[k]) if key in self.rows), [])
        found = [row for row in found if self.dataset.table.lines[row] == self.lines[k]] or found
        if len(found) != 1:
            many = "several rows" if found else "no labelled row"
            raise InputError(f"{where}: the data has {many} with {shown!r}")
        label = self.dataset.labels[found[0]].item()
        if self.given and label_key(label) not in map(label_key, (self.given[k], corrected)):
            raise InputError(
                f"{where}: line {shown} of the data is labelled {label!r}, not {self.given[k]!r}. "
                "The file has changed since the audit; an --id column would survive that"
            )
        return found[0]


def _keys(cells: tuple[str, ...]) -> list[tuple[str, ...]]:
    """By spelling, and failing that as a spreadsheet saves it: without leading zeros."""
    return [("spelt", *cells), ("saved", *(fold(cell).lstrip("0") for cell in cells))]
