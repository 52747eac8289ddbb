"""The user's own judges: a model, or the held-out probabilities that one gave."""

from typing import Any

import numpy as np

from rampsvm.core.errors import InputError
from rampsvm.core.inputs import label_key
from rampsvm.learn.judge.judges import Data, Judge
from rampsvm.numerics.arrays import Floats, Ints

_ROUNDED = 0.02  # what saving with a few digits may do to a sum of probabilities
_UNMIXING_STEPS = 10
_FLOOR = 1e-3


class UsersModel(Judge):
    """Its clones get X as the user gave it, and the labels too."""

    name, folds = "your model", 5

    def __init__(self, estimator: Any, X: Any, rows: Ints, classes: np.ndarray | None) -> None:
        """`rows` are those of X that have a label."""
        self.estimator, self.X, self.labelled, self.classes = estimator, X, rows, classes

    @staticmethod
    def suits(data: Data) -> bool:
        return True

    def model(self, data: Data, seed: int) -> Any:
        from sklearn.base import clone

        return clone(self.estimator)

    def rows(self, X: Any, rows: Ints) -> Any:
        from sklearn.utils import _safe_indexing

        return _safe_indexing(self.X, self.labelled[rows])

    def fitted(self, model: Any, X: Any, y: np.ndarray, weights: Floats, rows: Ints) -> Any:
        labels = y[rows] if self.classes is None else self.classes[y[rows]]
        return model.fit(self.rows(X, rows), labels)

    def outputs(self, model: Any, X: Any, columns: int) -> Floats:
        """Probabilities. A model that has none gives the softmax of its scores, or its votes."""
        if self.classes is None:
            return np.reshape(model.predict(X), (-1, 1))
        if hasattr(model, "predict_proba"):
            found = model.predict_proba(X)
        elif hasattr(model, "decision_function"):
            from scipy.special import softmax

            scores = model.decision_function(X)
            found = softmax(scores if scores.ndim == 2 else np.outer(scores, [-1, 1]), axis=1)
        else:
            found = np.equal.outer(model.predict(X), model.classes_)
        outputs = np.zeros((len(found), columns))
        outputs[:, np.searchsorted(self.classes, model.classes_)] = found
        return outputs


def checked_probabilities(given: Any, names: list[Any], classes: np.ndarray, rows: int) -> Floats:
    """With a column for each class in order. `names` are those of the columns, if they have any."""
    try:
        table = np.asarray(given)
        places = _columns_of(names, classes.tolist())
        values = (table[:, places] if places else table).astype(float)
    except (TypeError, ValueError) as error:
        raise InputError(f"probabilities must be a table of numbers: {error}") from None
    if values.shape != (rows, len(classes)):
        raise InputError(
            f"probabilities must have a row for each of the {rows:,} rows, and a column for each "
            f"of the {len(classes)} classes {classes[:6].tolist()}; got the shape {values.shape}"
        )
    faults = {
        "has NaN": np.isnan(values).any(axis=1),
        "has a value outside 0 to 1": ((values < 0) | (values > 1 + _ROUNDED)).any(axis=1),
        "does not sum to 1": np.abs(values.sum(axis=1) - 1) > _ROUNDED,
    }
    for fault, is_faulty in faults.items():
        if is_faulty.any():
            raise InputError(f"probabilities: row {is_faulty.argmax()} (from 0) {fault}")
    return values / values.sum(axis=1, keepdims=True)


def _columns_of(names: list[Any], classes: list[Any]) -> list[int] | None:
    """None if the names say nothing of the classes. `predict` writes ``probability_CLASS``."""
    bare = [str(name).removeprefix("probability_") for name in names]
    exact, keyed = ({key(name): j for j, name in enumerate(bare)} for key in (str, label_key))
    places = [exact.get(str(label), keyed.get(label_key(label))) for label in classes]
    if None not in places:
        return places  # type: ignore[return-value]
    if any(j is not None for j in places) and bare != list(map(str, range(len(bare)))):
        raise InputError(
            f"probabilities has no column for the class {classes[places.index(None)]!r}"
        )
    return None


def unmixed(probabilities: Floats, y: Ints) -> Floats:
    """The logarithms of the true class's probabilities, from those of the given label.

    A model that was trained on wrong labels has learnt how they flip. The flips T are counted among
    its confident rows (Northcutt, Jiang and Chuang, JAIR 70, 2021). EM then finds the p for which
    pT is nearest to each row's probabilities.
    """
    classes = probabilities.shape[1]
    own = probabilities[np.arange(len(y)), y]
    usual = np.bincount(y, own, classes) / np.bincount(y, minlength=classes).clip(1)
    confident = probabilities * (probabilities >= usual - 1e-9)
    is_counted = confident.any(axis=1)
    flips = np.eye(classes)
    np.add.at(flips, (confident.argmax(axis=1)[is_counted], y[is_counted]), 1)
    flips /= flips.sum(axis=1, keepdims=True)
    truth = probabilities + _FLOOR / classes
    for _ in range(_UNMIXING_STEPS):
        truth *= (probabilities / (truth @ flips + 1e-12)) @ flips.T
    return np.log(truth + _FLOOR)
