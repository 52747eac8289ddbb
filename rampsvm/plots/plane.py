"""The plane in which rows of any number of features are drawn."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np

from rampsvm.numerics.arrays import Floats, Ints

_GRID = 200  # points a side, for a boundary that looks smooth
_POINTS = 5_000  # more only cover each other


class Plane(NamedTuple):
    """The points ``origin + (u, v) @ axes`` of the feature space."""

    origin: Floats
    axes: Floats
    names: Sequence[str]

    @staticmethod
    def through(X: Floats, normals: Iterable[Floats], names: Sequence[str] | None) -> "Plane":
        """It holds the first two of the linear models' `normals`, or else the principal axes."""
        d = X.shape[1]
        if d <= 2:
            return Plane(
                np.zeros(d), np.eye(2, d), [*(names or ["feature 1", "feature 2"][:d]), ""]
            )
        centred = X[:: max(1, len(X) // _POINTS)] - X.mean(axis=0)
        principal = np.linalg.svd(centred, full_matrices=False)[2][:2]
        if not (normals := [w for w in normals if w.any()][:2]):
            return Plane(
                X.mean(axis=0), principal, ["first principal axis", "second principal axis"]
            )
        basis, triangle = np.linalg.qr(np.column_stack([*normals, *principal]))
        axes = basis[:, :2].T * np.where(triangle.diagonal()[:2] < 0, -1, 1)[:, None]
        return Plane(X.mean(axis=0), axes, ["along w (projected)", "across w (projected)"])

    def project(self, X: Floats) -> Floats:
        return (X - self.origin) @ self.axes.T


def grid_around(points: Floats) -> tuple[Floats, Floats]:
    padding = 0.05 * np.ptp(points, axis=0) + (np.ptp(points, axis=0) == 0)
    low, high = points.min(axis=0) - padding, points.max(axis=0) + padding
    u, v = np.meshgrid(*np.linspace(low, high, _GRID).T)
    return u, v


def rows_to_show(n: int) -> Ints:
    return np.random.default_rng(0).permutation(n)[:_POINTS]
