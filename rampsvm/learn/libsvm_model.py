"""Writes a model in LIBSVM's format, for ``svm-predict`` and the tools that read it."""

from collections.abc import Iterator

import numpy as np
from scipy.sparse import csr_array

from rampsvm.core.errors import InputError
from rampsvm.data.dataset import Dataset
from rampsvm.learn.model_file import in_file_units
from rampsvm.learn.pipeline import Recipe, TableFit
from rampsvm.numerics.arrays import Floats, Ints, Matrix

_KERNELS = {"linear": "linear", "poly": "polynomial", "rbf": "rbf", "sigmoid": "sigmoid"}


def check_fits(dataset: Dataset, recipe: Recipe, regression: bool) -> None:
    """That format has no preprocessing, and only integer labels."""
    obstacles = {
        "categories or dates": bool(dataset.categorical)
        or any(c.is_text or c.nominal for c in dataset.features),
        f"the {recipe.options['kernel']} kernel": recipe.options["kernel"] not in _KERNELS,
        "words": bool(dataset.texts),
        "missing values": any(column.missing.any() for column in dataset.features),
        "labels that are not integers": not regression and dataset.labels.dtype.kind != "i",
        "labels beyond 32 bits": not regression
        and dataset.labels.dtype.kind == "i"
        and not -(2**31) <= dataset.labels.min() <= dataset.labels.max() < 2**31,
        "scaling under a kernel (add --no-scale)": recipe.scale
        and recipe.options["kernel"] != "linear",
    }
    if found := [obstacle for obstacle, present in obstacles.items() if present]:
        raise InputError(f"LIBSVM's model format cannot hold {' or '.join(found)}")


def libsvm_text(fitted: TableFit) -> str:
    """A linear model is written with each pair's w as its only support vector.

    LIBSVM's decision is ``Σ coef·K − rho``, and is positive for the *first* class of a pair. The
    classes are listed backwards, so that this is our own decision, also where it is exactly 0.
    """
    function, base = fitted.predictor.function, fitted.predictor.schema.index_base
    kernel, classes, pairs = function.kernel, function.classes, function.pairs
    vectors: Matrix
    if (raw := in_file_units(fitted.predictor)) is not None:
        vectors, intercepts = raw
        coef, owners = np.eye(len(pairs)), np.array([i for i, _ in pairs])
    else:
        vectors, intercepts, coef = function.vectors, function.intercepts, function.coef
        owners = fitted.given.y[function.support]
    header = {
        "svm_type": "epsilon_svr" if classes is None else "c_svc",
        "kernel_type": _KERNELS[kernel.name],
    }
    if not kernel.linear:
        header |= {
            "degree": f"{kernel.degree}",
            "gamma": _join([kernel.gamma]),
            "coef0": _join([kernel.coef0]),
        }
    header |= {
        "nr_class": str(2 if classes is None else len(classes)),
        "total_sv": str(len(owners)),
    }
    if classes is None:
        header["rho"], table, order = _join(-intercepts), coef.T, np.arange(len(owners))
    else:
        last, place = len(classes) - 1, {pair: k for k, pair in enumerate(pairs)}
        theirs = np.array([place[last - j, last - i] for i, j in pairs])
        owners, coef, counts = last - owners, coef[theirs], np.bincount(owners, minlength=last + 1)
        header["rho"] = _join(-intercepts[theirs])
        header |= {"label": _join(classes[::-1]), "nr_sv": _join(counts[::-1])}
        table, order = _by_other_class(coef, owners, pairs), np.argsort(owners, kind="stable")
    used = fitted.predictor.encoding.used
    indices = (np.arange(vectors.shape[1]) if used is None else used) + (
        1 if base is None else base
    )
    rows = _vector_lines(table[order], vectors[order], indices)
    return "\n".join([*(f"{key} {value}" for key, value in header.items()), "SV", *rows, ""])


def _by_other_class(coef: Floats, owners: Ints, pairs: list[tuple[int, int]]) -> Floats:
    """One row a vector, and one column for each class but the vector's own."""
    table = np.zeros((len(owners), pairs[-1][1]))
    for (i, j), row in zip(pairs, coef, strict=True):
        table[owners == i, j - 1], table[owners == j, i] = row[owners == i], row[owners == j]
    return table


def _vector_lines(table: Floats, vectors: Matrix, indices: Ints) -> Iterator[str]:
    X = csr_array(vectors)
    for coefficients, first, last in zip(table, X.indptr, X.indptr[1:], strict=False):
        entries = zip(indices[X.indices[first:last]], X.data[first:last].tolist(), strict=True)
        yield " ".join([_join(coefficients), *(f"{index}:{value!r}" for index, value in entries)])


def _join(values: np.ndarray | list[float]) -> str:
    return " ".join(map(repr, np.asarray(values).tolist()))
