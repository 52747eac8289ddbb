"""A table whose columns have their roles: features, label, weights and ids."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from rampsvm.core import limits
from rampsvm.core.errors import InputError
from rampsvm.core.inputs import fold
from rampsvm.data import roles
from rampsvm.data.dates import holds_dates
from rampsvm.data.table import DURATION, FLAG, Column, ReadOptions, Table, factorised, listing
from rampsvm.numerics.arrays import Bools, Floats, Matrix

MANY_LEVELS = 60  # more than a country has provinces
_ROWS_OF_A_LEVEL = 10  # which make one of many codes worth a feature
_HINTS = ("--categorical", "--feature")  # these say how to read a column, and give it no role
_COMMON = 5  # rows that make a label a real one, of which a stray is a misspelling
_LONGEST_LABEL = 500  # an array of labels gives each the room of the longest
_ENOUGH_ROWS = 10  # with fewer, a column with one value may be meant
_DENSE_ENOUGH = 0.25  # fuller data takes at most three times its memory as an array
_YES, _NO = {"1", "true", "yes", "y", "x"}, {"0", "false", "no", "n", ""}


@dataclass(frozen=True, eq=False)
class Dataset:
    table: Table
    features: list[Column]
    """Empty for LIBSVM text, whose features are in ``table.sparse``."""
    label: Column
    labels: NDArray[Any]
    weights: Floats | None = None
    trusted: Bools | None = None
    categorical: list[Column] = field(default_factory=list)
    ids: list[Column] = field(default_factory=list)
    dropped: list[Column] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    day_first: bool | None = None
    groups: NDArray[Any] | None = None
    texts: list[Column] = field(default_factory=list)
    """The features that are free text."""

    @property
    def index_base(self) -> int:
        """LIBSVM text counts features from 1, unless it uses the index 0."""
        sparse = self.table.sparse
        return 0 if sparse is None or (sparse.indices == 0).any() else 1

    @property
    def is_dense(self) -> bool:
        """Whether the features are best held in an array."""
        if (X := self.table.sparse) is None:
            return not self.texts
        return bool(X.nnz >= _DENSE_ENOUGH * X.shape[0] * (X.shape[1] - self.index_base))

    def feature_names(self, d: int) -> Sequence[Any]:
        """Of the d columns of `matrix`."""
        return [c.name for c in self.features] or range(self.index_base, d + self.index_base)

    def without_dates(self) -> "Dataset":
        """A date has no number of its own, so only `fit` can use it."""
        if not (dates := [column for column in self.features if holds_dates(column)]):
            return self
        note = f"left out the date column {listing(dates)}, which only `rampsvm fit` can use"
        if len(dates) == len(self.features):
            raise InputError(f"has no features: {note}")
        features = [column for column in self.features if column not in dates]
        return replace(self, features=features, notes=[*self.notes, note])

    def kernel_matrix(self) -> Matrix:
        """In LIBSVM's precomputed kernels, index 0 holds the number of the row's own column."""
        sparse = self.table.sparse
        if sparse is None or self.index_base or sparse.shape[1] <= sparse.shape[0]:
            return self.matrix()
        serials = sparse[:, [0]].toarray().ravel()
        if (bad := (serials < 1) | (serials >= sparse.shape[1]) | (serials % 1 != 0)).any():
            line = self.table.lines[bad.argmax()]
            raise InputError(f"line {line}: index 0 must hold the row's serial number, from 1")
        return sparse[:, serials.astype(int)]

    @property
    def is_routine(self) -> bool:
        """Whether the format left nothing to decide, and so the user nothing to check."""
        plain = self.table.format == "brooks" or (self.table.format == "libsvm" and self.index_base)
        return (
            bool(plain)
            and not (self.notes or self.table.notes or self.dropped)
            and self.label is self.table.columns[0]
        )

    def matrix(self) -> Matrix:
        """The features exactly as they are in the file, which must hold only numbers."""
        if self.table.sparse is not None:
            X = self.table.sparse[:, self.index_base :]
            return X.toarray() if self.is_dense else X
        remedy = "solve never transforms data; `rampsvm fit` does"
        for column in self.features:
            check_numbers(self.table, column)
            row = int(np.argmax(~column.missing if column.is_text else column.missing))
            if column.is_text:
                raise InputError(
                    f"{self.table.where(row, column)}: {column.values[row]!r} is text. {remedy}, "
                    "or leave the column out with --ignore"
                )
            if column.missing[row]:
                raise InputError(f"{self.table.where(row, column)}: the value is missing. {remedy}")
        return np.column_stack([column.values for column in self.features])

    def describe(self, classes: list[Any] | None) -> str:
        """What was decided, for the user to check."""
        sparse = self.table.sparse
        width = len(self.features) if sparse is None else sparse.shape[1] - self.index_base
        parts = [f"{len(self.labels):,} rows, {width:,} features"]
        if sparse is not None:
            if self.index_base == 0:
                parts.append("indices from 0")
        elif self.table.format != "brooks" or self.label is not self.table.columns[0]:
            parts.append(f"label column {self.label.name!r}")
        if classes is not None:
            many = len(classes) != 2
            parts.append(f"{len(classes)} classes" if many else f"positive class {classes[1]!r}")
        if classes is not None and len(classes) > 2:
            names, first, counts = np.unique(self.labels, return_index=True, return_counts=True)
            if counts.min() == 1:
                rare, line = names[counts.argmin()].item(), self.table.lines[first[counts.argmin()]]
                parts.append(f"class {rare!r} has one row, on line {line}")
        return "; ".join([*parts, *self.remarks])

    @property
    def remarks(self) -> list[str]:
        """What was left out, or read in a way that the user may not expect."""
        unused = {"id": self.ids, "ignored": self.dropped}
        dropped = [f"dropped {k} column {listing(each)}" for k, each in unused.items() if each]
        return [*dropped, *self.table.notes, *self.notes]


def assign_roles(
    table: Table,
    options: ReadOptions,
    regression: bool,
    learning: bool = False,
    labels: NDArray[Any] | None = None,
) -> Dataset:
    """For `learning`, rows without a label are left out, and more kinds of column are ids.

    `labels` are a Python caller's own, which then stand for the label column's cells.
    """
    given = _given_roles(table, options)
    taken = {j for option, found in given.items() for j in found if option not in _HINTS}
    free = [j for j in range(len(table.columns)) if j not in taken]
    no_ids = {table.label, *given["--categorical"], *given["--feature"]}
    if learning:
        spoken_for = {table.label, *given["--categorical"]}
        given["--text"] += [
            j for j in free if j not in spoken_for and roles.holds_sentences(table.columns[j])
        ]
        free = [j for j in free if j not in given["--text"]]
    (label,) = given["--label"] or [_guess_label(table, free, no_ids, given, regression)]
    if learning and (blank := table.columns[label].missing).any() and not blank.all():
        table = without_unlabelled(table, blank)
    columns, free = table.columns, [j for j in free if j != label]
    ids = [j for j in free if j not in no_ids and roles.is_id(table, j)]
    if learning and (table.named or table.format != "memory"):
        others = [j for j in free if j not in ids]
        more = [j for j in others if j not in no_ids and _names_the_rows(columns[j], j == 0)]
        if len(more) < len(others) or given["--text"]:
            ids = sorted(ids + more)
    features, notes = useful_features(table, sorted({*free, *given["--text"]} - {*ids}))
    notes += [f"weights from column {columns[j].name!r}" for j in given["--weight"]]
    notes += [f"held out rows by their {columns[j].name!r}" for j in given["--group"]]
    return Dataset(
        table,
        features=features,
        label=columns[label],
        labels=read_labels(table, columns[label], regression) if labels is None else labels,
        weights=next((_read_weights(table, columns[j]) for j in given["--weight"]), None),
        trusted=_read_trusted(table, [columns[j] for j in given["--trusted"]], options.trust),
        categorical=[columns[j] for j in given["--categorical"]],
        ids=[columns[j] for j in given["--id"] + ids],
        dropped=[columns[j] for j in given["--ignore"]],
        notes=notes,
        day_first=options.day_first,
        groups=next((_read_groups(table, columns[j]) for j in given["--group"]), None),
        texts=[columns[j] for j in given["--text"]],
    )


def _given_roles(table: Table, options: ReadOptions) -> dict[str, list[int]]:
    """For each option, the columns that it names, and those that the file declares so."""
    single = {
        "--label": options.label if table.sparse is None else None,
        "--weight": options.weight,
        "--trusted": options.trusted,
        "--group": options.group,
    }
    listed = {
        "--ignore": options.ignore,
        "--id": options.ids,
        "--categorical": options.categorical,
        "--feature": options.features,
        "--text": options.text,
    }
    if table.sparse is not None and any([*single.values(), *listed.values()]):
        raise InputError("LIBSVM text has no columns to ignore, weigh by or otherwise name")
    given = {option: table.find_all(names, option) for option, names in listed.items()}
    for option, name in single.items():
        given[option] = [] if name is None else [table.find(name, option)]
    taken = [j for option, found in given.items() for j in found if option not in _HINTS]
    if twice := [table.columns[j] for j in set(taken) if taken.count(j) > 1]:
        raise InputError(f"column {listing(twice)} is given two roles")
    spoken_for = {j for found in given.values() for j in found}
    if not given["--label"] and table.label is not None:
        spoken_for.add(table.label)
    for j, column in enumerate(table.columns):  # what the file declares yields to the user
        if column.role and j not in spoken_for:
            is_second = column.role == "weight" and given["--weight"]
            given["--ignore" if is_second else f"--{column.role}"].append(j)
    return given


def _guess_label(
    table: Table, free: list[int], no_ids: set[Any], given: dict[str, list[int]], regression: bool
) -> int:
    free = [j for j in free if j in no_ids or not roles.is_id(table, j)]
    if len(free) == 1 and given["--text"]:
        return free[0]
    undated = [j for j in free if not holds_dates(table.columns[j])]
    return roles.find_label(table, undated if len(undated) > 1 else free, regression)


def _names_the_rows(column: Column, is_first: bool) -> bool:
    """A row counter, or many codes of which none is common enough to learn from."""
    if not column.is_text:
        return not column.unit and roles.is_counter(column, is_first)
    if holds_dates(column) or (column.flawed is not None and not roles.holds_codes(column)):
        return False
    return not set(common_levels(column)) - {""}


def common_levels(column: Column) -> list[str]:
    """A column's categories in lower case; of very many, only the commonest."""
    counts: Counter[str] = Counter()
    for text, count in Counter(column.as_shown().texts().tolist()).items():
        counts[fold(text)] += count
    if len(counts) <= MANY_LEVELS:
        return sorted(counts)
    ranked = sorted(counts, key=lambda level: (-counts[level], level))[:MANY_LEVELS]
    return sorted(level for level in ranked if counts[level] >= _ROWS_OF_A_LEVEL)


def without_unlabelled(table: Table, blank: Bools) -> Table:
    first = f"{table.line_word} {table.lines[blank][0]}"
    note = f"left out {blank.sum():,} rows without a label, the first on {first}"
    return replace(table.only(~blank), notes=[*table.notes, note])


def useful_features(table: Table, candidates: list[int]) -> tuple[list[Column], list[str]]:
    """The columns that can tell rows apart, and what the user should know of the choice."""
    features, notes = [], []
    for j in candidates:
        column = table.columns[j]
        check_usable(column)
        if column.missing.all():
            notes.append(f"dropped the empty column {column.name!r}")
        elif (~column.missing).sum() == 1 and len(table.lines) >= _ENOUGH_ROWS:
            notes.append(f"dropped the column {column.name!r}, which has a value in one row only")
        elif roles.is_remark(column) and not column.missing.any():
            notes.append(f"dropped the constant text column {column.name!r}")
        else:
            features.append(column)
            notes += ["column 1 may be an id: if so, add --ignore 1"] * roles.may_be_id(table, j)
    if not features and (table.sparse is None or not table.sparse.nnz):
        raise InputError("has no features")
    if shares := [column for column in features if column.unit == "%"]:
        notes.append(f"read the percentages in column {listing(shares)} as fractions")
    if amounts := [column for column in features if column.unit not in (None, "%", FLAG, DURATION)]:
        notes.append(f"read column {listing(amounts)} as amounts")
    return features, notes


def check_usable(column: Column) -> None:
    if column.fault:
        raise InputError(f"column {column.name!r} {column.fault}. Leave it out, as --ignore does")


def check_numbers(table: Table, column: Column, remedy: str = "") -> None:
    """Refuse a column of numbers that has a bad cell."""
    if column.flawed is not None:
        row = int(column.flawed.argmax())
        raise InputError(
            f"{table.where(row, column)}: {column.values[row]!r} is not a number like the "
            f"column's others{remedy}"
        )
    if not column.is_text and (large := np.abs(column.values) > limits.MAGNITUDE).any():
        row = int(large.argmax())
        raise InputError(
            f"{table.where(row, column)}: {column.values[row]:g} is not a finite number "
            f"within ±{limits.MAGNITUDE:g}"
        )


def _require_numbers(table: Table, column: Column, what: str) -> Floats:
    check_numbers(table, column)
    if column.is_text or column.missing.any():
        row = int(np.argmax(column.missing))
        raise InputError(f"{table.where(row, column)}: {what} must be a number")
    return column.values


def read_labels(table: Table, column: Column, regression: bool) -> NDArray[Any]:
    check_usable(column)
    if regression:
        return _require_numbers(table, column, "the target")
    column = column.as_shown()
    if column.missing.any():
        raise InputError(
            f"{table.where(int(column.missing.argmax()), column)}: the label is missing"
        )
    if (
        column.flawed is not None
        and 2 * column.flawed.sum() < len(column.flawed)
        and column.distinct() > 2
    ):
        check_numbers(table, column)
    if column.is_text:
        lengths = [len(label) for label in column.values]
        if max(lengths) > _LONGEST_LABEL:
            where = table.where(int(np.argmax(lengths)), column)
            raise InputError(f"{where}: a label may have at most {_LONGEST_LABEL} characters")
        return _without_strays(table, column, column.levels().astype(str))
    check_numbers(table, column)
    if column.has_long_integers:
        return np.array([int(text) for text in column.texts()])
    whole = (column.values == np.round(column.values)).all() and np.abs(column.values).max() < 2**53
    return column.values.astype(np.int64) if whole else column.values


def _without_strays(table: Table, column: Column, labels: NDArray[Any]) -> NDArray[Any]:
    """Refuse a label that occurs once and holds a common one, as ``yes.`` holds ``yes``."""
    names, first, counts = np.unique(labels, return_index=True, return_counts=True)
    common = {fold(name): str(name) for name in names[counts >= _COMMON]}
    for row in first[(counts == 1) & (len(names) > 2)]:
        if meant := common.keys() & re.findall(r"[^\W\d_]{2,}", fold(labels[row])):
            raise InputError(
                f"{table.where(row, column)}: the label {column.values[row]!r} occurs only here. "
                f"If it means {common[min(meant)]!r}, spell it so"
            )
    return labels


def _read_weights(table: Table, column: Column) -> Floats:
    weights = _require_numbers(table, column, "the weight")
    if weights.min() < 0:
        raise InputError(f"{table.where(int(weights.argmin()), column)}: the weight is negative")
    return weights


def _read_trusted(table: Table, columns: list[Column], lines: tuple[str, ...]) -> Bools:
    trusted = np.zeros(len(table.lines), dtype=bool)
    for line in (item.strip() for text in lines for item in text.split(",")):
        if not (found := table.lines.astype(str) == line).any():
            raise InputError(f"--trust {line}: that is not the number of a line with a data row")
        trusted |= found
    for column in columns:
        trusted |= read_marks(table, column)
    return trusted


def read_marks(table: Table, column: Column) -> Bools:
    marks = [fold(text) for text in column.texts()]
    for row, mark in enumerate(marks):
        if mark not in _YES | _NO:
            raise InputError(f"{table.where(row, column)}: {mark!r} is neither yes nor no")
    return np.isin(marks, list(_YES))


def _read_groups(table: Table, column: Column) -> NDArray[Any]:
    """A row with a blank is a group of its own."""
    names, codes = factorised(column.spelling())
    codes = np.unique(np.array(list(map(fold, names)), dtype=object), return_inverse=True)[1][codes]
    return np.where(column.missing, -table.lines, codes)
