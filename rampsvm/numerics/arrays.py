"""Array types, and the few operations that dense and sparse matrices spell differently."""

import functools
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

Floats: TypeAlias = NDArray[np.float64]
Singles: TypeAlias = NDArray[np.float32]
Ints: TypeAlias = NDArray[np.int64]
Bools: TypeAlias = NDArray[np.bool_]
Matrix: TypeAlias = Any
"""A two-dimensional float64 array or a SciPy CSR array."""

EPSILON = float(np.finfo(np.float64).eps)
_BLOCK_CELLS = 1 << 16  # half a megabyte, which stays in the processor's cache
_WIDE = 100_000  # narrower vectors cost under a megabyte and a twentieth of a second as JSON


def is_sparse(X: Matrix) -> bool:
    return hasattr(X, "tocsr")  # spares dense problems the import of scipy.sparse


def squared_norms(X: Matrix) -> Floats:
    """The squared length of each row."""
    if is_sparse(X):
        return np.asarray(X.power(2).sum(axis=1)).ravel()
    return np.einsum("ij,ij->i", X, X)


def terms_in_a_row(X: Matrix) -> int:
    """The most products that a sum along a row has, to which its rounding is proportional."""
    return max(int(np.diff(X.indptr).max(initial=0)), 1) if is_sparse(X) else X.shape[1]


def absolute_product(X: Matrix, sizes: Floats) -> Floats:
    """``|X| @ sizes``, without a copy of a large dense X."""
    if is_sparse(X):
        return abs(X) @ sizes
    block = 1 + _BLOCK_CELLS // X.shape[1]
    if len(X) <= block:
        return np.abs(X) @ sizes
    return np.concatenate([np.abs(X[k : k + block]) @ sizes for k in range(0, len(X), block)])


def scale_columns(X: Matrix, scales: Floats) -> Matrix:
    if is_sparse(X):
        return type(X)((X.data * scales[X.indices], X.indices, X.indptr), X.shape)
    return X * scales


def used_columns(X: Matrix) -> Ints:
    """The columns in which a sparse matrix has entries; at least one."""
    return np.unique(X.indices if X.nnz else [0]).astype(np.int64)


def take_columns(X: Matrix, columns: Ints) -> Matrix:
    """``X[:, columns]`` for a sparse X and ascending columns, at a cost that ignores X's width."""
    place = np.minimum(np.searchsorted(columns, X.indices), len(columns) - 1)
    kept = columns[place] == X.indices
    starts = np.append(0, np.cumsum(kept))[X.indptr]
    return type(X)((X.data[kept], place[kept], starts), (X.shape[0], len(columns)))


def is_mostly_empty(width: int, used: int) -> bool:
    """Whether so few of so many columns are used that the others are worth leaving out."""
    return width > _WIDE and 10 * used < width


def median(values: Floats) -> Any:
    """``np.median`` along the first axis, without its overhead. No value may be NaN."""
    ordered, count = np.sort(values, axis=0), len(values)
    return (ordered[(count - 1) // 2] + ordered[count // 2]) / 2


def identical_rows(X: Floats, y: Floats) -> tuple[Ints, Ints]:
    """The first row of each group of identical ones, and every row's group."""
    keys = np.einsum("ij,j->i", X, _key_weights(X.shape[1]))
    order = np.lexsort((keys, y))  # equal rows are now neighbours, whatever order they came in
    ordered = keys[order]
    is_new = np.ones(len(y), dtype=bool)
    if len(tied := (ordered[1:] == ordered[:-1]).nonzero()[0]):
        before, after = order[tied], order[tied + 1]
        is_new[tied + 1] = (y[before] != y[after]) | (X[before] != X[after]).any(axis=1)
    groups = np.empty(len(y), dtype=np.int64)
    groups[order] = is_new.cumsum() - 1
    return order[is_new], groups


def has_identical_rows(X: Floats) -> bool:
    """False only if all rows differ."""
    keys = np.sort(np.einsum("ij,j->i", X, _key_weights(X.shape[1])))
    return bool((keys[1:] == keys[:-1]).any())


@functools.lru_cache(maxsize=8)
def _key_weights(count: int) -> Floats:
    return np.random.default_rng(0).random(count) + 1
