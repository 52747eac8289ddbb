"""Kernel least squares, whose held-out outputs need no refitting.

The fit to targets Y is ``HY`` for a *hat matrix* H. Had a group g of rows been left out, its
residuals would be ``(I − H_gg)⁻¹`` times what they are (Rifkin and Lippert, MIT-CSAIL-TR-2007-025).
So one factorisation gives every row's output from a model that did not see its group.
"""

from collections.abc import Iterator
from typing import Protocol

import numpy as np
from scipy.linalg.lapack import spotrf, strtri

from rampsvm.numerics.arrays import Floats, Ints

_BLOCK_ROWS = 4_096


class Ridge(Protocol):
    def held_out(self, targets: Floats, ridge: float) -> Floats:
        """Every row's output from the fit without it, or without its group."""


class GramRidge:
    """For a Gram matrix K and weights W. With ``G = (K + λW⁻¹)⁻¹``, I − H is a multiple of G.

    Single precision is twice as fast, and enough to compare kernels.
    """

    def __init__(self, gram: Floats, weights: Floats, groups: Ints | None) -> None:
        self.gram = gram.astype(np.float32) + 1  # the 1 stands for the bias
        self.weights, self.groups = weights, groups

    def held_out(self, targets: Floats, ridge: float) -> Floats:
        matrix = self.gram.copy()
        matrix[np.diag_indices(len(matrix))] += ridge / self.weights
        factor, has_failed = spotrf(matrix.T, lower=True, overwrite_a=True)
        if has_failed:  # the kernel is indefinite, or the ridge is lost in its rounding
            return np.zeros_like(targets)
        root = strtri(factor, lower=True, overwrite_c=True)[0].T  # G = root @ root.T
        residuals = (root @ (root.T @ targets.astype(np.float32))).astype(float)
        for rows in _groups_by_size(self.groups, len(targets)):
            block = root[rows]
            residuals[rows] = np.linalg.solve(block @ block.mT, residuals[rows])
        return targets - residuals


class FeatureRidge:
    """For explicit features, which include a constant. One decomposition serves every ridge.

    Scale each row by the root of its weight, and rotate the features until they are orthogonal
    columns U of squared lengths e. Then ``H = VVᵀ`` with ``V = U diag(e + λ)^−½``.
    """

    def __init__(self, features: Floats, weights: Floats, groups: Ints | None) -> None:
        """Overwrites the features."""
        self.roots, self.groups = np.sqrt(weights)[:, None], groups
        features *= self.roots
        squares, axes = np.linalg.eigh(features.T @ features)
        for first in range(0, len(features), _BLOCK_ROWS):
            block = features[first : first + _BLOCK_ROWS]
            block[:] = block @ axes
        self.U, self.squares = features, np.maximum(squares, 0)

    def held_out(self, targets: Floats, ridge: float) -> Floats:
        scaled, shrink = targets * self.roots, 1 / (self.squares + ridge)
        residuals = scaled - self.U @ (shrink[:, None] * (self.U.T @ scaled))
        for rows in _groups_by_size(self.groups, len(targets)):
            V, given, size = self.U[rows] * np.sqrt(shrink), residuals[rows], rows.shape[1]
            if size <= len(shrink):
                residuals[rows] = np.linalg.solve(np.eye(size) - V @ V.mT, given)
            else:  # by Woodbury's identity
                inner = np.eye(len(shrink)) - V.mT @ V
                residuals[rows] = given + V @ np.linalg.solve(inner, V.mT @ given)
        return targets - residuals / self.roots


def _groups_by_size(groups: Ints | None, n: int) -> Iterator[Ints]:
    """Batches of groups of one size, as matrices with a group's rows in each line."""
    groups = np.arange(n) if groups is None else groups
    order, sizes = np.argsort(groups, kind="stable"), np.bincount(groups)
    for size in np.unique(sizes[sizes > 0]):
        alike = order[sizes[groups[order]] == size].reshape(-1, size)
        batches = -(-alike.size // max(_BLOCK_ROWS, size))
        yield from np.array_split(alike, batches)
