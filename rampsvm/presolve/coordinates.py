"""The coordinates in which the searches see a linear model."""

import math
from dataclasses import dataclass

import numpy as np

from rampsvm.numerics.arrays import Floats, median, squared_norms

_ROTATED_COLUMNS = 16  # only the box search gains, and it takes fewer


@dataclass(frozen=True, eq=False)
class Coordinates:
    """A *point* ``(v, c)`` has ``w = stretch × axes @ v``, and scores ``gain × (f(x) − offset)``.

    Stretch and gain are powers of 2, so they round nothing.
    """

    centre: Floats
    axes: Floats | None = None
    """As columns, or None if the data is not rotated."""
    offset: float = 0.0
    gain: float = 1.0
    stretch: float = 1.0

    def rows(self, centred: Floats) -> Floats:
        rotated = centred if self.axes is None else centred @ self.axes
        factor = self.gain * self.stretch
        return np.ascontiguousarray(rotated if factor == 1 else rotated * factor)

    def model(self, point: Floats) -> tuple[Floats, float]:
        w = self.stretch * (point[:-1] if self.axes is None else self.axes @ point[:-1])
        return w, float(point[-1] / self.gain - w @ self.centre + self.offset)

    def point(self, w: Floats, b: float) -> Floats:
        v = (w if self.axes is None else w @ self.axes) / self.stretch
        return np.append(v, self.gain * (b + w @ self.centre - self.offset))


def power_of_two(x: float) -> float:
    """The least that is above x, or 1 for 0."""
    return math.ldexp(1.0, math.frexp(x)[1])


def choose_axes(X: Floats, others: list[Floats]) -> Floats | None:
    """Principal axes if there are few columns, or else the span of all rows if that is smaller."""
    if X.shape[1] > len(X) + sum(map(len, others)):
        return np.linalg.qr(np.vstack([X, *others]).T)[0]
    if X.shape[1] > _ROTATED_COLUMNS:
        return None
    # Far rows are drawn in first, so that a few outliers do not choose the axes.
    norms = np.sqrt(squared_norms(X))
    typical = max(float(median(norms)), 1e-300)
    drawn = X * (typical / np.maximum(norms, typical))[:, None]
    return np.linalg.eigh(drawn.T @ drawn)[1]
