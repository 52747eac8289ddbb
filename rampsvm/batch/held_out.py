"""Test and validation files: where an instance's are, and how well a result predicts them."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from rampsvm.core.errors import InputError
from rampsvm.core.inputs import label_key
from rampsvm.core.problem import Problem
from rampsvm.core.result import Result
from rampsvm.data import source
from rampsvm.data.dataset import Dataset, assign_roles
from rampsvm.data.reader import naming_file, parse
from rampsvm.data.table import ReadOptions
from rampsvm.numerics.arrays import Matrix

ROLES = ("test", "validation")


class HeldOut(NamedTuple):
    role: str
    path: str
    data: bytes
    """The file's contents, which travel with the job."""


def find_held_out(instances: Sequence[str], role: str, rule: Any) -> dict[str, HeldOut]:
    """By instance. Every instance needs a test file, and at least one a validation file.

    The rule is a pair of texts, or a list of pairs of which the first that applies is used.
    """
    pairs = rule if isinstance(rule, list) and rule and isinstance(rule[0], list) else [rule]
    if not all(map(_is_pair, pairs)):
        raise InputError(f'{role} must be two texts, such as [".train", ".test"]; got {rule!r}')
    found = {}
    for instance in instances:
        path = _replaced(instance, pairs)
        if path is not None and Path(path).is_file():
            with naming_file(path):
                found[instance] = HeldOut(role, path, source.load(path))
        elif role == "test":
            cause = f"{path} is not there" if path else f"its name has no {pairs[0][0]!r}"
            raise InputError(f"{instance} has no test file: {cause}")
    if not found:
        raise InputError(f"no instance has a {role} file")
    return found


def _is_pair(pair: Any) -> bool:
    is_texts = isinstance(pair, list) and all(isinstance(text, str) for text in pair)
    return is_texts and len(pair) == 2 and pair[0] not in ("", pair[1])


def _replaced(instance: str, pairs: Sequence[Sequence[str]]) -> str | None:
    """With the last occurrence replaced. A pair that applies to the file's own name goes first."""
    for within in (Path(instance).name, instance):
        for old, new in pairs:
            if old in within:
                before, _, after = instance.rpartition(old)
                return before + new + after
    return None


def accuracy(
    held_out: HeldOut, reading: ReadOptions, training: Dataset, problem: Problem, result: Result
) -> float | None:
    """The share of the rows that the result classifies right. None for a regression or no model."""
    if problem.classes is None or result.b is None:
        return None
    with naming_file(held_out.path):
        table = parse(held_out.data, reading, held_out.path)
        dataset = assign_roles(table, reading, False).without_dates()
        labels = [label_key(label) for label in dataset.labels.tolist()]
        if unknown := set(labels) - set(map(label_key, problem.classes)):
            raise InputError(f"has the label {unknown.pop()!r}; the classes are {problem.classes}")
        predicted = problem.predict(result, _features(dataset, training, problem.d))
    is_right = [label_key(one) == other for one, other in zip(predicted, labels, strict=True)]
    return float(np.average(is_right, weights=dataset.weights))


def _features(dataset: Dataset, training: Dataset, d: int) -> Matrix:
    """In the training file's columns."""
    if dataset.table.sparse is not None:  # LIBSVM text is only as wide as its last entry
        X = dataset.table.sparse[:, training.index_base :].tocsr()
        X.resize(X.shape[0], d)
        return X
    X, names = dataset.matrix(), [column.name for column in dataset.features]
    wanted = [column.name for column in training.features]
    return X[:, [names.index(name) for name in wanted]] if set(names) == set(wanted) else X
