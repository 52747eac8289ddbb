"""Finds rows that are copies, or near-copies, of each other.

A model that has seen a row's copy has seen its label, so copies must be held out together. Two
rows count as copies if they are closer than chance would put them:

- Equal rows are copies, unless their values are so common that equal rows are to be expected.
- Let r be the distance from a row to its k-th neighbour, and d the dimension that the data fills.
  By chance, ``k (t / r)^d`` rows lie within a distance t. Near-copies lie where that is tiny,
  and a gap parts them from all other rows.
"""

import hashlib

import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from rampsvm.learn.scaling import distances, standard_scales
from rampsvm.numerics.arrays import Bools, Floats, Ints, Matrix, is_sparse, scale_columns
from rampsvm.numerics.bisection import near_blocks

_EXPECTED_EQUAL = 0.1  # equal rows by chance, from which those found are no sign of copying
_EXPECTED_NEAR = 0.01  # rows by chance within a near-copy's distance
_NEIGHBOURS = 16  # k, which must exceed the number of near-copies of one row
_FARTHEST = 0.5  # t / r, however many dimensions there are
_GAP = 2.5  # times the distance to the last near-copy, to the next row
_AGREEMENT = 0.92
_SYSTEMATIC = 0.4  # of the rows; so many have no close neighbour by nature
_FEWEST_DISTINCT = 20  # rows; fewer are a list of the possible cases, and not a sample
_BLOCK_ROWS = 2_000  # are compared with each other at once
_SMALL_BLOCK = 250  # of near rows, if there are more; a cut seldom separates near-copies


def find_copies(X: Matrix, labels: Ints | None = None) -> Ints | None:
    """A number for each row, which its copies share. None if no row has a copy."""
    _, first, distinct = np.unique(row_hashes(X), return_index=True, return_inverse=True)
    if len(first) < _FEWEST_DISTINCT:
        return None
    n = X.shape[0]
    is_copy = ~_may_be_equal_by_chance(X, len(first))
    links = np.column_stack([np.arange(n), first[distinct]])[is_copy]
    scaled = scale_columns(X[first], standard_scales(X[:: 1 + n // 20_000]))
    blocks = near_blocks(scaled, _BLOCK_ROWS if len(first) <= _BLOCK_ROWS else _SMALL_BLOCK)
    near = first[np.vstack([block[_near_pairs(distances(scaled[block]))] for block in blocks])]
    if len(near) and (labels is None or _look_copied(near, labels)):
        links = np.vstack([links, near])
    copies = linked_groups(links, n)
    return copies if copies.max() < n - 1 else None


def _look_copied(pairs: Ints, labels: Ints) -> bool:
    """A copy carries its row's label. A few near pairs that often disagree are just neighbours."""
    agreement = np.mean(labels[pairs[:, 0]] == labels[pairs[:, 1]])
    return bool(agreement >= _AGREEMENT or len(np.unique(pairs)) >= _SYSTEMATIC * len(labels))


def linked_groups(links: Ints, n: int) -> Ints:
    """The connected components of n rows, given pairs of them."""
    graph = coo_array((np.ones(len(links)), tuple(links.T)), shape=(n, n))
    return connected_components(graph, directed=False)[1].astype(np.int64)


def row_hashes(X: Matrix) -> Ints:
    """Equal for equal rows, on any machine."""
    if is_sparse(X):
        spans = map(slice, X.indptr[:-1], X.indptr[1:])
        rows = (np.append(X.indices[span], X.data[span]) for span in spans)
    else:
        rows = (row for row in X)
    digests = (hashlib.blake2b((row + 0.0).astype("<f8").data, digest_size=8) for row in rows)
    return np.frombuffer(b"".join(each.digest() for each in digests), "<i8")


def _may_be_equal_by_chance(X: Matrix, distinct_rows: int) -> Bools:
    """For each row, whether another would often equal it if the columns were independent."""
    if is_sparse(X):
        return np.zeros(X.shape[0], dtype=bool)
    expected = np.full(len(X), float(distinct_rows))
    for column in X.T:
        _, value, counts = np.unique(column, return_inverse=True, return_counts=True)
        expected *= counts[value] / len(X)
        if expected.max() < _EXPECTED_EQUAL:
            break
    return expected >= _EXPECTED_EQUAL


def _near_pairs(apart: Floats) -> Ints:
    k = min(_NEIGHBOURS, (len(apart) - 1) // 2)
    nearest = np.sort(np.partition(apart, 2 * k, axis=1)[:, : 2 * k + 1], axis=1)
    radius, twice_as_many = nearest[:, k], nearest[:, 2 * k]
    # The radius that holds twice as many rows is 2^(1/d) times as large.
    growth = np.median(twice_as_many / np.maximum(radius, 1e-300))
    inverse_dimension = np.log2(max(growth, 1.0))
    share = min((_EXPECTED_NEAR / k) ** inverse_dimension, _FARTHEST)
    inner, outer = nearest[:, 1:k], nearest[:, 2 : k + 1]
    ends_copies = (inner < share * radius[:, None]) & (outer > _GAP * inner)
    reach = np.max(inner, axis=1, where=ends_copies, initial=0.0)
    return np.argwhere(np.triu(apart <= np.minimum.outer(reach, reach), 1))
