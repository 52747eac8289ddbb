"""Decides which column is the label and which are ids, or says why that is not clear."""

import re

import numpy as np

from rampsvm.core.errors import InputError
from rampsvm.core.inputs import fold
from rampsvm.data.dates import holds_dates
from rampsvm.data.table import FLAG, Column, Table, listing

LABEL_NAMES = ("label", "labels", "class", "target", "y", "outcome")

_ID_NAME = re.compile(r"(^|[\W_])id($|[\W_])|^(index|idx|row|key|uuid|name|no\.?|#)$")
_INDEX_NAME = re.compile(r"unnamed: 0(\.\d+)*|\.\.\.1|level_0|__index_level_\d+__|rownames")
_CODE = re.compile(r"[^\W\d].*\d")
_WORD = re.compile(
    r"[\u0e00-\u0eff\u3040-\u9fff]{1,2}|(?<!\S)\W?[^\W\d]\S*"
)  # some scripts have no spaces
_SENTENCE = 4  # words a cell, on average, from which a column is likelier text than names
_FEW_ANSWERS = 12  # as many as a question has long answers, which are categories
_TOTALS = ("total", "totals", "grand total", "sum", "average", "mean")
_MOST_CLASSES = 30  # letters and digits fit; more is likelier a count
_FEW_CLASSES = 4  # whole numbers with more values are likelier a count
_FRACTIONAL_CLASSES = 10  # as in ratings by half stars
_EVEN_CLASSES = 20  # more numbered classes are meant only if none is rare
_ROWS_TO_JUDGE = 10  # with fewer, values may be distinct by chance
_ROOM_FOR_GAPS = 1.25  # times the rows, in a counter from which some have been deleted
_YEARS = (1500, 2200)
_FEW_CODES = 5  # fewer may be typing errors


def has_id_name(name: str) -> bool:
    return bool(_ID_NAME.search(fold(name)) or re.search("[a-z](Id|ID)$", name))


def is_id(table: Table, position: int) -> bool:
    """Whether a column names the rows: it is called so, or it is text that never repeats."""
    column, rows = table.columns[position], len(table.lines)
    if column.fault:
        return False
    if table.named and _INDEX_NAME.fullmatch(fold(column.name)):
        return is_saved_index(table, position)
    if table.named and not column.is_text and _counts_rows(column, position):
        return True
    if table.named and has_id_name(column.name):
        return (column.is_text or _is_whole(column)) and column.distinct() >= 0.9 * rows
    if column.is_text and column.flawed is None and not column.nominal:
        return rows >= _ROWS_TO_JUDGE and column.distinct() == rows and not holds_dates(column)
    return False


def is_counter(column: Column, is_first: bool) -> bool:
    """Whether a column numbers the rows. In a file sorted by class it would give the label away.

    That is every number from 0 or 1 in any order, or a first column that mostly rises by 1.
    """
    values = column.values
    if column.is_text or len(values) < _ROWS_TO_JUDGE or not _is_whole(column):
        return False
    if column.distinct() < len(values):
        return False
    if values.min() in (0, 1) and np.ptp(values) < _ROOM_FOR_GAPS * len(values):
        return True
    steps = np.diff(values)
    are_years = _YEARS[0] <= values.min() and values.max() <= _YEARS[1] and len(values) < 200
    return bool(is_first and not are_years and steps.min() > 0 and np.median(steps) == 1)


def holds_codes(column: Column) -> bool:
    """Whether the cells that spoil a column of numbers are codes, such as the ticket ``PC 175``."""
    if column.flawed is None:
        return False
    return sum(map(bool, map(_CODE.match, set(column.values[column.flawed])))) >= _FEW_CODES


def holds_sentences(column: Column) -> bool:
    """Whether a column has many different texts of several words, some of which recur."""
    if not column.is_text or column.nominal or column.flawed is not None:
        return False
    cells = set(column.values[~column.missing][:1_000].tolist())
    words = [_WORD.findall(cell.casefold()) for cell in cells]
    count, distinct = sum(map(len, words)), len({word for each in words for word in each})
    return len(cells) > _FEW_ANSWERS and count > max(_SENTENCE * len(cells), 1.2 * distinct)


def is_saved_index(table: Table, position: int) -> bool:
    """Of a column without a name of its own. An index may repeat, but may also be the label."""
    column = table.columns[position]
    if not (column.is_text or _is_whole(column)):
        return False
    return not _looks_like_classes(column) or any(
        _looks_like_classes(other) for other in table.columns[position + 1 :][-1:]
    )


def _counts_rows(column: Column, position: int) -> bool:
    """An index that was read back and saved again: pandas calls it ``index``, and R ``X``."""
    steps = np.diff(column.values) == 1
    if position == 0 and column.name == "X":
        return len(steps) >= _ROWS_TO_JUDGE and column.values[0] == 1 and bool(steps.all())
    return fold(column.name) == "index" and 2 * steps.sum() > len(steps)


def is_remark(column: Column) -> bool:
    """Whether a column has the same text, or nothing, in every row."""
    return (column.is_text or column.unit == FLAG) and column.distinct() == 1 and not column.nominal


def check_no_total(table: Table) -> None:
    """A spreadsheet's last row is often a sum of the others."""
    for column in table.columns:
        last = column.values[-1]
        if (
            column.is_text
            and fold(last).rstrip(":") in _TOTALS
            and (column.values == last).sum() == 1
        ):
            raise InputError(f"{table.where(-1, column)}: {last!r} marks a summary row; remove it")


def may_be_id(table: Table, position: int) -> bool:
    """Whether an unnamed first column counts the rows, or holds large and distinct integers."""
    column, rows = table.columns[position], len(table.lines)
    if table.named or position or column.is_text or rows < 2 * _ROWS_TO_JUDGE:
        return False
    large = column.values.min() >= 10_000 and column.distinct() >= 0.9 * rows
    return _is_whole(column) and bool(large or (np.diff(column.values) == 1).all())


def find_label(table: Table, candidates: list[int], regression: bool) -> int:
    """The label's position among the candidates.

    A name such as ``label`` settles it. Otherwise it is the last column for a regression, and for
    a classifier whichever of the first and the last looks like classes.
    """
    if table.label is not None:
        column, rows = table.columns[table.label], len(table.lines)
        if not regression and rows >= _ROWS_TO_JUDGE and column.distinct() == rows:
            raise InputError(
                f"the label, column {column.name!r}, never repeats. Choose a regression --loss, "
                "or name another with --label"
            )
        return table.label
    if len(candidates) < 2:
        raise InputError("needs a label column and at least one feature")
    columns = table.columns
    called = [j for j in candidates if table.named and fold(columns[j].name) in LABEL_NAMES]
    if len(called) > 1:  # x, y, label
        called = [j for j in called if fold(columns[j].name) != "y"]
    only_y = [fold(columns[j].name) for j in called] == ["y"]
    if only_y and not regression and not _looks_like_classes(columns[called[0]]):
        called = []  # x, y, colour
    if only_y and called and called[0] != candidates[-1] and _follows_an_x(table, called[0]):
        raise InputError(
            f"column {columns[called[0]].name!r} may be the label, or a coordinate like the column "
            "before it. Name the label with --label"
        )
    if len(called) == 1:
        return called[0]
    varied = [j for j in candidates if not is_remark(columns[j])]
    if regression or any(_looks_like_classes(columns[j]) for j in varied):
        candidates = varied or candidates
    first, last = candidates[0], candidates[-1]
    if not called and regression and not columns[last].is_text:
        return last
    ends = called or [
        j for j in (first, last) if _looks_like_classes(columns[j]) and not regression
    ]
    if not called and len(ends) == 2:
        ends = _likelier_end(columns, first, last)
    if len(ends) == 1 and not _is_two_words(columns[ends[0]]) and columns[ends[0]].is_text:
        ends += [j for j in candidates if _is_two_words(columns[j])]  # it may be a comment column
    if len(ends) == 1:
        return ends[0]
    possible = ends or [j for j in candidates if _looks_like_classes(columns[j]) and not regression]
    if possible:
        cause = f"the label could be column {listing([columns[j] for j in possible])}"
    elif regression:
        cause = "the last column is not a number to predict"
    else:
        cause = "no column looks like classes (for numeric targets, choose a regression --loss)"
    raise InputError(f"{cause}. Name the label with --label: a name, a number, first or last")


def _follows_an_x(table: Table, position: int) -> bool:
    return position > 0 and fold(table.columns[position - 1].name) == "x"


def looks_continuous(labels: np.ndarray) -> bool:
    """Whether labels are likelier measurements: many fractions, or many numbers and some rare."""
    if labels.dtype.kind not in "if":
        return False
    counts = np.unique(labels, return_counts=True)[1]
    if labels.dtype.kind == "f":
        return len(counts) > _FRACTIONAL_CLASSES
    return len(counts) > _EVEN_CLASSES and counts.min() < np.median(counts) / 4 + 1


def _likelier_end(columns: list[Column], first: int, last: int) -> list[int]:
    """Both ends look like classes. One of two values wins over a constant, or over a count."""
    for label, other in ((last, first), (first, last)):
        count = columns[other].distinct()
        is_count = not columns[other].is_text and count > _FEW_CLASSES and label == last
        if columns[label].distinct() == 2 and (count == 1 or is_count):
            return [label]
    return [first, last]


def _looks_like_classes(column: Column) -> bool:
    if not (column.is_text or _is_whole(column)):
        return False
    count = column.distinct()
    return 0 < count <= min(_MOST_CLASSES, max(2, len(column.values) // 2))


def _is_two_words(column: Column) -> bool:
    return column.as_shown().is_text and column.distinct() == 2 and not column.missing.any()


def _is_whole(column: Column) -> bool:
    present = column.values[~column.missing]
    return bool((present == np.round(present)).all())
