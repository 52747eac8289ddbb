"""A model file in Python."""

import warnings
from os import PathLike, fspath
from typing import Any

import numpy as np

from rampsvm.core.errors import InputError
from rampsvm.learn.decision import Judgement
from rampsvm.learn.model_file import load
from rampsvm.learn.predictor import Predictor
from rampsvm.numerics.arrays import Floats


class SavedModel:
    def __init__(self, predictor: Predictor) -> None:
        self._predictor = predictor
        self.classes_, self.about = predictor.function.classes, predictor.about

    def _apply(self, X: Any) -> Judgement:
        encoded, notes = self._predictor.encode_in_memory(X)
        for note in notes:
            warnings.warn(note, UserWarning, stacklevel=3)
        return self._predictor.function.judge(encoded)

    def predict(self, X: Any) -> np.ndarray:
        return self._predictor.function.label(self._apply(X))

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
