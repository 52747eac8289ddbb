"""A model file in Python."""

import warnings
from os import PathLike, fspath
from typing import Any

import numpy as np

from rampsvm.core.errors import InputError
from rampsvm.data.frames import from_memory
from rampsvm.learn.model_file import load
from rampsvm.learn.predictor import Prediction, Predictor
from rampsvm.numerics.arrays import Floats


class SavedModel:
    def __init__(self, predictor: Predictor) -> None:
        self._predictor = predictor
        self.classes_, self.about = predictor.function.classes, predictor.about

    def _apply(self, X: Any) -> Prediction:
        prediction = self._predictor.predict(from_memory(X, self._predictor.schema.index_base))
        for note in prediction.notes:
            warnings.warn(note, UserWarning, stacklevel=3)
        return prediction

    def predict(self, X: Any) -> np.ndarray:
        return self._apply(X).labels

    def decision_function(self, X: Any) -> Floats:
        return self._apply(X).decisions

    def predict_proba(self, X: Any) -> Floats:
        if (probabilities := self._apply(X).probabilities) is None:
            raise InputError("this model has no probabilities; fit it with --probability")
        return probabilities


def load_model(path: str | PathLike[str]) -> SavedModel:
    """Open a model file that ``rampsvm fit`` wrote.

    Returns
    -------
    model
        It has ``classes_`` and ``about``, and ``predict``, ``decision_function`` and
        ``predict_proba``. These take the columns as they were in the training file: a DataFrame's
        by name, and an array's by position. A model of LIBSVM text takes a sparse matrix.
    """
    return SavedModel(load(fspath(path)))
