"""Gives the data the labels that a list's answers ask for."""

from dataclasses import replace
from typing import Any

import numpy as np

from rampsvm.core.errors import InputError, check_number
from rampsvm.core.inputs import label_key
from rampsvm.data import source
from rampsvm.data.dataset import Dataset, read_marks
from rampsvm.data.reader import naming_file, parse
from rampsvm.data.table import ReadOptions, Table
from rampsvm.learn.answers.finding import Finder, column_of, typed_cells
from rampsvm.learn.answers.listing import ANSWERS


class _ListOptions(ReadOptions):
    headings = ANSWERS


def apply_corrections(dataset: Dataset, path: str, regression: bool) -> Dataset:
    """A row with an answer is trusted, under its corrected label if it has one."""
    with naming_file(path):
        answers = _answers(dataset, _read_list(path), regression)
    labels, trusted = dataset.labels.copy(), np.zeros(len(dataset.labels), bool)
    labels[[*answers]], trusted[[*answers]] = [*answers.values()], True
    changed = int((labels != dataset.labels).sum())
    note = f"{path}: corrected {changed:,} labels and confirmed {len(answers) - changed:,}"
    trusted |= False if dataset.trusted is None else dataset.trusted
    return replace(dataset, labels=labels, trusted=trusted, notes=[*dataset.notes, note])


def _read_list(path: str) -> Table:
    listed = parse(source.load(path), _ListOptions(header=True), path)
    if not any(map(listed.called, ANSWERS)):
        raise InputError("has neither a column 'corrected' nor 'trusted', as `audit -o` writes")
    return listed


def _answers(dataset: Dataset, listed: Table, regression: bool) -> dict[int, Any]:
    """The right label of each row of the data that the list has an answer for."""
    corrected, marks = (column_of(listed, name) for name in ANSWERS)
    texts = corrected.texts() if corrected and regression else typed_cells(listed, "corrected")
    is_marked = read_marks(listed, marks) if marks else np.zeros(len(texts), dtype=bool)
    classes = np.unique(dataset.labels).tolist()
    finder, answers = Finder(dataset, listed), dict[int, Any]()
    for k, text in enumerate(texts):
        if not (text or is_marked[k]):
            continue
        where = listed.where(k, corrected or finder.place)
        label = _label(where, text, None if regression else classes) if text else None
        row = finder.row(k)
        label = dataset.labels[row] if label is None else label
        if answers.setdefault(row, label) != label:
            raise InputError(f"{where}: this row has another answer above")
    finder.check_order()
    return answers


def _label(where: str, text: str, classes: list[Any] | None) -> Any:
    if classes is None:
        check_number(f"{where}: the value", value := label_key(text))
        return value
    named = [text] if text in classes else [c for c in classes if label_key(c) == label_key(text)]
    if len(named) != 1:
        raise InputError(f"{where}: {text!r} is none of the classes {classes[:12]}")
    return named[0]
