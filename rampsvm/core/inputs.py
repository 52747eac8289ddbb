"""Checks the arrays that callers pass, and brings them to one form without changing theirs."""

import unicodedata
import warnings
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from rampsvm.core import limits
from rampsvm.core.errors import InputError, check_limit, check_number
from rampsvm.core.kernels import resolve_gamma
from rampsvm.core.options import WITH_GAMMA
from rampsvm.numerics.arrays import Bools, Floats, Ints, Matrix, is_sparse


@dataclass(frozen=True, eq=False)
class Samples:
    """Checked training data. Class weights are in `weights`."""

    X: Matrix
    y: NDArray[Any]
    """Targets, or indices into `classes`."""
    classes: NDArray[Any] | None
    weights: Floats
    sample_weights: Floats
    trusted: Bools
    gamma: float


def check_samples(
    X: Any,
    y: Any,
    weights: Any,
    trusted: Any,
    by_class: Any,
    regression: bool,
    kernel: Any,
    gamma: Any,
) -> Samples:
    trusted, X = row_numbers("trusted", trusted, X), as_matrix(X)
    n, d = X.shape
    weights, trusted = as_weights(weights, n), as_mask("trusted", trusted, n)
    gamma = resolve_gamma(gamma, X, weights) if kernel in WITH_GAMMA else 1.0
    if kernel == "precomputed" and n != d:
        raise InputError(f"a precomputed kernel must be square; got {n} × {d}")
    if regression:
        if by_class is not None:
            raise InputError("class_weight does not apply to a regression loss")
        return Samples(X, as_vector("y", y, n), None, weights, weights, trusted, gamma)
    classes, codes = encode_labels(y, n)
    own, weights = weights, weights * class_weights(by_class, classes, codes, weights)[codes]
    if len(weighted := classes[np.bincount(codes, weights) > 0].tolist()) < 2:
        found = f"only one class, {weighted[0]!r}, has" if weighted else "no class has"
        raise InputError(f"{found} rows of positive weight; two classes are needed")
    return Samples(X, codes, classes, weights, own, trusted, gamma)


def as_matrix(X: Any) -> Matrix:
    """X as a C-ordered float64 array or a canonical CSR array, with every value finite."""
    if not is_sparse(X):
        X = _as_floats("X", X)
    if X.ndim != 2 or 0 in X.shape:
        raise InputError(f"X must have rows and columns, one row a sample; got shape {X.shape}")
    check_limit(X.shape[1], limits.FEATURES, "features")
    if is_sparse(X):
        from scipy.sparse import csr_array

        X = csr_array(X, dtype=np.float64)
        if not X.has_canonical_format:
            X = X.copy()
            X.sum_duplicates()
    values = X.data if is_sparse(X) else X.ravel()
    if (bad := _first_out_of_range(values)) is not None:
        if is_sparse(X):
            row, column = np.searchsorted(X.indptr, bad, side="right") - 1, X.indices[bad]
        else:
            row, column = divmod(bad, X.shape[1])
        raise InputError(f"X, row {row}, column {column}: {_fault(values[bad])}")
    return X


def as_vector(name: str, values: Any, rows: int) -> Floats:
    vector = _as_floats(name, values)
    check_length(name, vector, rows)
    if (bad := _first_out_of_range(vector)) is not None:
        raise InputError(f"{name}, row {bad}: {_fault(vector[bad])}")
    return vector


def as_grid(name: str, values: Any) -> Floats:
    """Values of a positive parameter."""
    if np.ndim(values) != 1 or not len(values):
        raise InputError(f"{name} must be a list of numbers; got {values!r}")
    grid = as_vector(name, values, len(values))
    check_number(f"each of {name}", grid.min(), above=0)
    return grid


def as_weights(sample_weight: Any, rows: int) -> Floats:
    if sample_weight is None:
        return np.ones(rows)
    weights = as_vector("sample_weight", sample_weight, rows)
    if weights.min() < 0:
        raise InputError(f"sample_weight, row {weights.argmin()}: {weights.min():g} is negative")
    if not weights.any():
        raise InputError("every sample weight is zero")
    return weights


def row_numbers(name: str, rows: Any, X: Any) -> Any:
    """The rows by number, if X is a DataFrame and they are given as labels of its index.

    A pandas Index always holds labels. Other whole numbers are row numbers wherever they can be.
    """
    index = getattr(X, "index", None)
    if rows is None or not hasattr(index, "get_indexer_for") or not np.ndim(rows) or not len(rows):
        return rows
    assert index is not None
    given, is_index = np.asarray(rows), hasattr(rows, "get_indexer_for")
    if given.dtype == bool:
        return rows
    found = index.get_indexer_for(rows)
    are_labels = len(found) == len(rows) and found.min() >= 0
    if not is_index and given.dtype.kind in "iu" and 0 <= given.min() <= given.max() < len(index):
        if are_labels and set(found) != set(given) and getattr(rows, "name", None) != "row":
            warnings.warn(
                f"{name} is read as row numbers from 0. For labels of the index, pass a pd.Index",
                stacklevel=4,
            )
        return rows
    if not are_labels:
        raise InputError(f"{name} has labels that X's index lacks or repeats; pass row numbers")
    return np.isin(np.arange(len(index)), found)


def as_mask(name: str, rows: Any, n: int) -> Bools:
    """A mask from a mask, from row numbers, or from None."""
    given, mask = np.asarray([] if rows is None else rows), np.zeros(n, dtype=bool)
    if given.dtype == bool:
        check_length(name, given, n)
        return given
    if given.size:
        if given.dtype.kind not in "iu" or given.min() < 0 or given.max() >= n:
            raise InputError(f"{name} must be a boolean mask, or row numbers from 0 to {n - 1}")
        if given.size == n > 2 and given.max() <= 1:
            raise InputError(f"{name} holds only 0 and 1; if it is a mask, make it boolean")
        mask[given] = True
    return mask


def encode_labels(y: Any, rows: int, name: str = "y") -> tuple[NDArray[Any], Ints]:
    """The sorted classes, and each row's index among them.

    >>> encode_labels(["10", "9", "10"], 3)[0].tolist()  # labels that are numbers sort as such
    ['9', '10']
    """
    labels = np.asarray(y)
    check_length(name, labels, rows)
    try:
        missing = labels != labels
        classes, codes = np.unique(labels, return_inverse=True)
    except TypeError:
        raise InputError(f"{name} has missing labels, or mixes numbers and text") from None
    if missing.any():
        raise InputError(f"{name}, row {missing.argmax()}: the label is missing")
    try:
        order = np.argsort(classes.astype(float), kind="stable")
    except (TypeError, ValueError):
        return classes, codes
    return classes[order], np.argsort(order)[codes]


def class_weights(class_weight: Any, classes: NDArray[Any], codes: Ints, weights: Floats) -> Floats:
    """One weight a class. ``"balanced"`` gives every class the same total."""
    factors = np.ones(len(classes))
    if class_weight is None:
        return factors
    if isinstance(class_weight, str) and class_weight == "balanced":
        totals = np.bincount(codes, weights, len(classes))
        present = totals > 0
        factors[present] = totals.sum() / (present.sum() * totals[present])
        return factors
    if not isinstance(class_weight, Mapping):
        raise InputError(f"class_weight must be 'balanced' or a dict; got {class_weight!r}")
    for label, factor in class_weight.items():
        place = find_class(label, classes, "class_weight")
        check_number(f"the weight of class {label!r}", factor, at_least=0)
        factors[place] = factor
    return factors


def find_class(label: Any, classes: NDArray[Any], option: str) -> int:
    """The place of a label that an option names: as it is, or else as a user might type it."""
    names = classes.tolist()
    if label in names:
        return names.index(label)
    if label in (texts := [str(name) for name in names]):
        return texts.index(label)
    keys = [label_key(name) for name in names]
    if label_key(label) not in keys:
        raise InputError(f"{option} names {label!r}; the classes are {names}")
    return keys.index(label_key(label))


def fold(text: str) -> str:
    """What names and labels are compared by."""
    return " ".join(unicodedata.normalize("NFKC", text).split()).casefold()


def label_key(label: Any) -> float | str:
    """What a label typed by a user is compared by."""
    try:
        is_long = abs(float(label)) >= 2**53 and str(label).lstrip("+-").isdigit()
        return int(label) if is_long else float(label)
    except (TypeError, ValueError):
        return fold(str(label))


def _as_floats(name: str, values: Any) -> Floats:
    try:
        values = np.asarray(values)
        if values.dtype.kind == "c":
            raise TypeError("it has complex values")
        return np.asarray(values, dtype=np.float64, order="C")
    except (TypeError, ValueError) as error:
        raise InputError(f"{name} must hold real numbers: {error}") from None


def check_length(name: str, vector: NDArray[Any], rows: int) -> None:
    if vector.shape != (rows,):
        raise InputError(f"{name} must have shape ({rows},), one value a row; got {vector.shape}")


def _first_out_of_range(values: Floats) -> int | None:
    if values.size == 0 or -limits.MAGNITUDE <= values.min() <= values.max() <= limits.MAGNITUDE:
        return None
    return int(np.argmin(np.abs(values) <= limits.MAGNITUDE))


def _fault(value: float) -> str:
    if np.isfinite(value):
        return f"{value:g} is past the limit of ±{limits.MAGNITUDE:g}"
    return f"{value} is not a finite number"
