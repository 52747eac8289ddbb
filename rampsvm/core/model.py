"""A solution, and what it costs."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from rampsvm.numerics.arrays import Floats, Ints

_NEGLIGIBLE = 1e-10  # of an objective: a tenth of the smallest gap


@dataclass(frozen=True, eq=False)
class Model:
    """``f(x) = w·x + b`` or, if w is None, ``f(x) = Σ coef_i K(x_i, x) + b`` over all rows.

    A linear model may carry `coef` too: the signed multipliers for which ``w = Σ coef_i x_i``.
    """

    w: Floats | None
    b: float
    coef: Floats | None = None

    @staticmethod
    def from_parts(n: int, w: Any, b: float, support: Any, dual_coef: Any) -> "Model":
        """From the fields of a result or a record, for a problem of n rows."""
        coef = np.zeros(n)
        coef[np.asarray(support, dtype=np.int64)] = dual_coef
        return Model(None if w is None else np.asarray(w, dtype=float), float(b), coef)

    @property
    def is_constant(self) -> bool:
        weights = self.coef if self.w is None else self.w
        return weights is None or not np.count_nonzero(weights)

    def on_columns(self, columns: Ints) -> "Model":
        """The model for `Problem.with_columns`. A kernel's model has no columns, and stays."""
        if self.w is None:
            return self
        return Model(self.w[columns] if len(columns) else np.zeros(1), self.b, self.coef)

    def widened(self, columns: Ints, d: int) -> "Model":
        """The inverse of `on_columns`, for a problem of d columns."""
        if self.w is None:
            return self
        w = np.zeros(d)  # whose pages take no memory until they are written
        w[columns] = self.w[: len(columns)]
        return Model(w, self.b, self.coef)

    def scaled(self, factor: float) -> "Model":
        w, coef = (None if part is None else part * factor for part in (self.w, self.coef))
        return Model(w, self.b * factor, coef)


class Valuation(NamedTuple):
    """A model's objective as computed, and the range that rounding leaves for the exact one."""

    least: float
    computed: float
    most: float

    @property
    def is_sharp(self) -> bool:
        return self.most <= self.computed + _NEGLIGIBLE * abs(self.computed)

    @property
    def reported(self) -> float:
        """What the model is said to cost: never noticeably less than it does."""
        return self.computed if self.is_sharp else self.most
