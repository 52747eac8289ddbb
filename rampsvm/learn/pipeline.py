"""From a table to a predictor, as a careful analyst would, and from there to predictions."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

import numpy as np

from rampsvm.core.errors import InputError
from rampsvm.core.inputs import fold, label_key
from rampsvm.core.options import EFFORT, GAMMA, LOSSES
from rampsvm.core.settings import Settings
from rampsvm.data.dataset import Dataset
from rampsvm.data.table import Column, Table, listing
from rampsvm.learn import selection
from rampsvm.learn.encoding import Encoding, learn_encoding
from rampsvm.learn.training import DecisionFunction, Task, Training, train
from rampsvm.numerics.arrays import Matrix

_FOLDS = 5  # as in scikit-learn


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
        names = [column.name for column in table.columns]
        position = {id(column): j for j, column in enumerate(table.columns)}
        return Schema(
            names,
            table.named and len(set(map(fold, names))) == len(names),
            [position[id(column)] for column in dataset.features],
            position[id(dataset.label)],
            [position[id(column)] for column in dataset.ids],
            None if table.sparse is None else dataset.index_base,
        )

    def match(self, table: Table) -> dict[int, Column]:
        """The table's column for each training position that it has one for."""
        if self.named and table.named:
            names = {fold(column.name) for column in table.columns}
            if absent := [self.names[j] for j in self.features if fold(self.names[j]) not in names]:
                raise InputError(
                    f"lacks the model's columns {absent[:8]}; it has {listing(table.columns)}"
                )
            wanted = [
                j for j in (*self.features, self.label, *self.ids) if fold(self.names[j]) in names
            ]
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


class Prediction(NamedTuple):
    labels: np.ndarray
    decisions: np.ndarray
    given: Column | None
    ids: list[Column]
    notes: list[str]


@dataclass(frozen=True, eq=False)
class Predictor:
    """All that a model file holds."""

    schema: Schema
    encoding: Encoding
    function: DecisionFunction
    about: dict[str, Any] = field(default_factory=dict)
    """How it was trained, for people to read."""

    def predict(self, table: Table, day_first: bool | None = None) -> Prediction:
        schema, notes = self.schema, list(table.notes)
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
            if schema.named != table.named:
                notes.append("matched the columns by position")
            if blanks := sum(int(column.missing.sum()) for column in data):
                notes.append(f"treated {blanks} missing values as in training")
        else:
            data = self._align_sparse(table, notes)
        decisions = self.function.decide(self.encoding.encode(table, data, notes, day_first))
        ids = [found[j] for j in schema.ids if j in found]
        return Prediction(
            self.function.label(decisions), decisions, found.get(schema.label), ids, notes
        )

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
        X, base, width = (
            table.sparse,
            self.schema.index_base,
            self.encoding.size or self.encoding.width,
        )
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


@dataclass(frozen=True)
class Recipe:
    """How to fit. C is chosen if `options` lacks it, and then gamma too if it is ``"scale"``."""

    options: Mapping[str, Any]
    settings: Settings
    effort: float = EFFORT
    scale: bool = True
    libsvm_ties: bool = False
    """See `DecisionFunction`."""


class Fitted(NamedTuple):
    predictor: Predictor
    task: Task
    training: Training
    done: list[str]
    """What was done, in words."""


def fit_dataset(
    dataset: Dataset, recipe: Recipe, progress: Callable[[int], None] = lambda total: None
) -> Fitted:
    """`progress` is called after each cross-validation fit, with the number of all fits."""
    if recipe.options.get("kernel") == "precomputed":
        raise InputError(
            "a precomputed kernel cannot be preprocessed or saved; use solve or RampSVC"
        )
    X, encoding, done = prepare(dataset, recipe.scale)
    task = Task.of(X, dataset.labels, dataset.weights, dataset.trusted, recipe.options)
    if "C" not in task.options and not LOSSES[task.options["loss"]]().constrained:
        tune_gamma = "gamma" in task.options and recipe.options.get("gamma", GAMMA) == GAMMA
        Cs, gammas = (
            selection.default_costs(task),
            selection.default_gammas(task) if tune_gamma else None,
        )
        folds = selection.make_folds(task, _FOLDS, recipe.settings.seed)
        total = len(folds) * len(Cs) * (1 if gammas is None else len(gammas)) + 1
        chosen = selection.select(task, Cs, gammas, folds, recipe.settings, lambda: progress(total))
        task = task.but(**chosen.best)
        values = " and ".join(f"{name} = {value:.3g}" for name, value in chosen.best.items())
        done.append(f"chose {values} by {_FOLDS}-fold cross-validation")
    training = train(task, recipe.settings, recipe.effort)
    function = training.function
    if recipe.libsvm_ties and len(function.pairs) > 1:
        function = replace(function, libsvm_ties=True)
        done.append("a tied vote goes to the last of its classes, as LIBSVM's format has it")
    results = [result for result in training.results if result]
    about = {
        "options": results[0].problem,
        "rows": len(task.y),
        "statuses": [result.status for result in results],
        "outlier_lines": dataset.table.lines[training.outliers],
        "steps": done,
    }
    return Fitted(Predictor(Schema.of(dataset), encoding, function, about), task, training, done)


def prepare(dataset: Dataset, scale: bool) -> tuple[Matrix, Encoding, list[str]]:
    """The encoded features, their encoding, and what it does in words."""
    data = dataset.features or dataset.matrix()
    encoding, done = learn_encoding(dataset, data, scale)
    return encoding.encode(dataset.table, data, done), encoding, done
