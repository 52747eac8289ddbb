"""A trained model with the columns that it was trained on, which it finds in other tables."""

from contextlib import suppress
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

import numpy as np

from rampsvm.core.errors import InputError
from rampsvm.core.inputs import label_key
from rampsvm.data import source
from rampsvm.data.dataset import Dataset, assign_roles
from rampsvm.data.reader import naming_file, parse
from rampsvm.data.table import Column, ReadOptions, Table, listing
from rampsvm.learn.copies import row_hashes
from rampsvm.learn.decision import DecisionFunction
from rampsvm.learn.encoding import Encoding
from rampsvm.numerics.arrays import Ints, Matrix

_SKETCH = 128  # rows, of which a tenth of the training data almost surely holds one


@dataclass(frozen=True)
class Schema:
    """The training file's columns, to find them again in another file."""

    names: list[str]
    named: bool
    """Whether the names came from a header, and tell the columns apart."""
    features: list[int]
    label: int
    ids: list[int]
    index_base: int | None
    """Only for LIBSVM text."""

    @staticmethod
    def of(dataset: Dataset) -> "Schema":
        table = dataset.table
        columns = dict.fromkeys([*table.columns, dataset.label])  # in Python the label is apart
        names = [column.name for column in columns]
        position = {id(column): j for j, column in enumerate(columns)}
        return Schema(
            names,
            table.named and len(set(names)) == len(names),
            [position[id(column)] for column in dataset.features],
            position[id(dataset.label)],
            [position[id(column)] for column in dataset.ids],
            None if table.sparse is None else dataset.index_base,
        )

    def parse(self, path: str, reading: ReadOptions) -> Table:
        """A first row with the model's column names is a header, however few rows follow it.

        A file of one column has no delimiter, and the spaces of its text must not pass for one.
        """
        data, used = source.load(path), {*self.features, self.label}
        unused = [name for j, name in enumerate(self.names) if j not in used and self.named]
        reading = replace(reading, ignore=(*reading.ignore, *unused))
        for delimiter in (reading.delimiter, reading.delimiter or ","):
            if self.named and reading.header is None:
                with suppress(InputError):
                    table = parse(data, replace(reading, header=True, delimiter=delimiter), path)
                    self.match(table)
                    notes = [note for note in table.notes if not note.startswith("--header")]
                    return replace(table, notes=notes)
        return parse(data, reading, path)

    def match(self, table: Table) -> dict[int, Column]:
        """The table's column for each training position that it has one for."""
        if self.named and table.named:
            wanted = [j for j in (*self.features, self.label, *self.ids) if self._is_in(table, j)]
            if absent := [self.names[j] for j in sorted({*self.features} - {*wanted})]:
                raise InputError(
                    f"lacks the model's columns {absent[:8]}; it has {listing(table.columns)}"
                )
            return {j: table.columns[table.find(self.names[j], "column")] for j in wanted}
        every = list(range(len(self.names)))
        for positions in (every, [j for j in every if j != self.label], self.features):
            if len(positions) == len(table.columns):
                if table.label is not None and positions[table.label] != self.label:
                    break
                return dict(zip(positions, table.columns, strict=True))
        raise InputError(
            f"has {len(table.columns)} columns. The model needs {len(every)} as in training, with "
            f"the label as number {self.label + 1}, or only its {len(self.features)} features"
        )

    def _is_in(self, table: Table, position: int) -> bool:
        """A name may be in another case, unless that is the name of another of our columns."""
        name = self.names[position]
        found = [table.columns[j].name for j in table.called(name)]
        return bool(found) and (found[0] == name or found[0] not in self.names)


def sketch_of(X: Matrix, size: int | None = _SKETCH) -> Ints:
    """A few hashes, short enough that they give no row away."""
    return np.unique(row_hashes(X) & (2**40 - 1))[:size]


class Prediction(NamedTuple):
    labels: np.ndarray
    decisions: np.ndarray
    given: Column | None
    ids: list[Column]
    notes: list[str]
    probabilities: np.ndarray | None


@dataclass(frozen=True, eq=False)
class Predictor:
    """All that a model file holds."""

    schema: Schema
    encoding: Encoding
    function: DecisionFunction
    about: dict[str, Any] = field(default_factory=dict)
    """How it was trained, for people to read."""
    sketch: Ints | None = None
    """The smallest hashes of the training rows, by which to know those rows again."""

    def share_seen(self, X: Matrix) -> float | None:
        """About what share of the training rows are among these. None if that is not known."""
        return (
            None if self.sketch is None else float(np.isin(self.sketch, sketch_of(X, None)).mean())
        )

    def read(self, path: str, reading: ReadOptions) -> Dataset:
        """A labelled file, whose label and ids are those of training unless `reading` says so."""
        with naming_file(path):
            table = self.schema.parse(path, reading)
            if table.sparse is None:
                numbers = {j: table.reference(c) for j, c in self.schema.match(table).items()}
                if not (label := reading.label or numbers.get(self.schema.label)):
                    raise InputError(
                        f"lacks the label column {self.schema.names[self.schema.label]!r}"
                    )
                ids = reading.ids or tuple(numbers[j] for j in self.schema.ids if j in numbers)
                reading = replace(reading, label=label, ids=ids)
            return assign_roles(table, reading, self.function.classes is None, learning=True)

    def codes(self, dataset: Dataset) -> Ints:
        """Each row's label, as an index into the model's classes."""
        if (classes := self.function.classes) is None:
            raise InputError("the model is a regression, and this needs a classifier")
        known = {label_key(label): k for k, label in enumerate(classes.tolist())}
        codes = np.array([known.get(label_key(label), -1) for label in dataset.labels.tolist()])
        if codes[row := int(codes.argmin())] < 0:
            place, label = dataset.table.where(row, dataset.label), str(dataset.labels[row])
            raise InputError(f"{place}: {label!r} is not among the model's {classes[:12].tolist()}")
        return codes

    def predict(self, table: Table, day_first: bool | None = None) -> Prediction:
        X, found, notes = self.encode(table, day_first)
        said = self.function.judge(X)
        return Prediction(
            self.function.label(said),
            said.decisions,
            found.get(self.schema.label),
            [found[j] for j in self.schema.ids if j in found],
            [*table.notes, *notes],
            said.probabilities,
        )

    def encode(
        self, table: Table, day_first: bool | None = None
    ) -> tuple[Matrix, dict[int, Column], list[str]]:
        """The features, the table's columns by their positions in training, and any notes."""
        schema, notes = self.schema, list[str]()
        if (schema.index_base is None) != (table.sparse is None):
            kinds = (
                ("a table", "LIBSVM text")
                if table.sparse is not None
                else ("LIBSVM text", "a table")
            )
            raise InputError("the model was trained on {}, and this is {}".format(*kinds))
        found = schema.match(table)
        if table.sparse is None:
            data = [found[j] for j in schema.features]
            if schema.named != table.named and table.format != "memory":
                notes.append("matched the columns by position")
            if gapped := [column for column in data if column.missing.any()]:
                blanks = sum(int(column.missing.sum()) for column in gapped)
                notes.append(f"treated {blanks} missing values as in training: {listing(gapped)}")
        else:
            data = self._align_sparse(table, notes)
        return self.encoding.encode(table, data, notes, day_first), found, notes

    def encode_in_memory(self, X: Any) -> tuple[Matrix, list[str]]:
        """The features, and any notes. Plain numbers need not be read column by column."""
        from rampsvm.data.frames import from_memory, plain_numbers

        if affine := self.encoding.for_plain_numbers:
            names = [self.schema.names[j] for j in self.schema.features]
            if (values := plain_numbers(X, names, self.schema.named)) is not None:
                return (values - affine[0]) / affine[1] + 0.0, []
        table = from_memory(X, self.schema.index_base)
        encoded, _, notes = self.encode(table)
        return encoded, [*table.notes, *notes]

    def score(self, prediction: Prediction) -> list[str]:
        """In words, how well the prediction matches the file's own labels, if it has any."""
        given, classes = prediction.given, self.function.classes
        if given is None or given.missing.all() or (classes is None and given.is_text):
            return []
        known = ~given.missing
        if classes is None:
            error = np.abs(prediction.labels - given.values)[known]
            return [
                f"mean absolute error {error.mean():.6g}, RMSE {np.sqrt(np.mean(error**2)):.6g}"
            ]
        given = given.as_shown()
        truth = np.array([label_key(text) for text in given.values[known].tolist()], dtype=object)
        right = truth == np.array(
            [label_key(x) for x in prediction.labels[known].tolist()], dtype=object
        )
        words = [f"accuracy {right.mean():.2%} ({right.sum():,} of {len(right):,})"]
        own = set(map(label_key, classes.tolist()))
        strangers = sorted({text for text in given.texts()[known] if label_key(text) not in own})
        if not strangers:
            return words
        unknown = f"the labels {strangers[:4]} are not among the model's {classes[:8].tolist()}"
        return [*words, unknown] if own & set(truth) else [f"not scored: {unknown}"]

    def _align_sparse(self, table: Table, notes: list[str]) -> Matrix:
        X = table.sparse
        base = self.schema.index_base
        width = self.encoding.size or self.encoding.width
        assert X is not None and base is not None
        if base and (X.indices == 0).any():
            row = np.searchsorted(X.indptr, np.argmin(X.indices), side="right") - 1
            raise InputError(
                f"line {table.lines[row]}: index 0, but the model's indices start at 1"
            )
        if X.shape[1] > base + width:
            notes.append(f"ignored the indices above {base + width - 1}, which training never saw")
        X = X[:, base : base + width]
        X.resize(X.shape[0], width)
        return X
