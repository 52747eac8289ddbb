"""Kernel least squares, whose held-out outputs need no refitting.

Scale each row by the root of its weight, and let U have orthogonal columns of squared lengths e,
with ``UUᵀ`` the Gram matrix. The fit to targets Y is ``HY``, with ``H = U diag(1 / (e + λ)) Uᵀ``.
Had a group g of rows been left out, its residuals would be ``(I − H_gg)⁻¹`` times what they are. So
one decomposition serves every row, ridge λ and target (Rifkin and Lippert, MIT-CSAIL-TR-2007-025).
"""

from collections.abc import Iterator

import numpy as np

from rampsvm.numerics.arrays import Floats, Ints

_BLOCK_ROWS = 4_096


class Ridge:
    def __init__(self, U: Floats, squares: Floats, roots: Floats, groups: Ints | None) -> None:
        self.U, self.squares, self.roots, self.groups = U, squares, roots[:, None], groups

    @staticmethod
    def of_gram(gram: Floats, weights: Floats, groups: Ints | None) -> "Ridge":
        """The 1 that is added to the kernel stands for the bias."""
        roots = np.sqrt(weights)
        squares, U = np.linalg.eigh((gram + 1) * np.outer(roots, roots))
        kept = squares > 1e-9
        return Ridge(U[:, kept] * np.sqrt(squares[kept]), squares[kept], roots, groups)

    @staticmethod
    def of_features(features: Floats, weights: Floats, groups: Ints | None) -> "Ridge":
        """Overwrites the features, which must include a constant."""
        features *= (roots := np.sqrt(weights))[:, None]
        squares, axes = np.linalg.eigh(features.T @ features)
        for block in _blocks(features):
            block[:] = block @ axes
        return Ridge(features, np.maximum(squares, 0), roots, groups)

    def coefficients(self, targets: Floats, ridge: float) -> Floats:
        """Of the rows, in the fitted function's kernel expansion."""
        fitted = self.U @ (self.U.T @ (targets * self.roots) / (self.squares + ridge)[:, None])
        return (targets * self.roots - fitted) * self.roots / ridge

    def freedom(self, ridge: float) -> float:
        """The fit's degrees of freedom, which are the trace of H."""
        return float(np.sum(self.squares / (self.squares + ridge)))

    def held_out(self, targets: Floats, ridges: Floats) -> Iterator[Floats]:
        """For each ridge, every row's output from the fit without it, or without its group."""
        scaled, shrinking = targets * self.roots, 1 / (self.squares[:, None] + ridges)
        leverages = np.vstack([block**2 @ shrinking for block in _blocks(self.U)])
        projected = self.U.T @ scaled
        for shrink, leverage in zip(shrinking.T, leverages.T, strict=True):
            residuals = scaled - self.U @ (shrink[:, None] * projected)
            if self.groups is None:
                residuals /= (1 - leverage)[:, None]
            else:
                self._leave_groups_out(residuals, np.sqrt(shrink))
            yield targets - residuals / self.roots

    def _leave_groups_out(self, residuals: Floats, shrink: Floats) -> None:
        """With ``H_gg = VVᵀ``. A group of more rows than V has columns uses Woodbury's identity."""
        assert self.groups is not None
        order, sizes = np.argsort(self.groups, kind="stable"), np.bincount(self.groups)
        for size in np.unique(sizes[sizes > 0]):
            alike = order[sizes[self.groups[order]] == size].reshape(-1, size)
            for rows in np.array_split(alike, -(-alike.size // max(_BLOCK_ROWS, size))):
                V, given = self.U[rows] * shrink, residuals[rows]
                if size <= len(shrink):
                    residuals[rows] = np.linalg.solve(np.eye(size) - V @ V.mT, given)
                else:
                    inner = np.eye(len(shrink)) - V.mT @ V
                    residuals[rows] = given + V @ np.linalg.solve(inner, V.mT @ given)


def _blocks(matrix: Floats) -> Iterator[Floats]:
    return (matrix[first : first + _BLOCK_ROWS] for first in range(0, len(matrix), _BLOCK_ROWS))
