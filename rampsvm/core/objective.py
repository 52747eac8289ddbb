"""What a model costs. Every reported objective is computed here, from the data as it was given."""

import math
from functools import cached_property
from typing import NamedTuple

import numpy as np

from rampsvm.core.constraints import Constraints
from rampsvm.core.gram import Gram
from rampsvm.core.loss import MET, CappedLoss, Loss
from rampsvm.core.model import Model, Valuation
from rampsvm.core.restrictions import Restrictions, RowSet
from rampsvm.numerics.arrays import (
    EPSILON,
    Bools,
    Floats,
    Ints,
    absolute_product,
    is_sparse,
    terms_in_a_row,
)

KINK_TOLERANCE = 1e-9
"""How far a row may lie beyond the kink and not count as an outlier, as a share of `unit`."""
_BUDGET_TOLERANCE = 1e-8  # of each slack and of the slack budget, for solvers' own tolerances


class OutlierLimit(NamedTuple):
    rows: Bools
    most: int
    """At most so many of those rows are given up."""


class Objective(Gram):
    """The part of a `Problem` that values models."""

    n: int
    d: int
    y: Floats
    weights: Floats
    trusted: Bools
    C: float
    loss: Loss
    norm: str
    bias: str
    restrictions: Restrictions

    @property
    def constraints(self) -> Constraints | None:
        return self.restrictions.constraints

    @property
    def outlier_limits(self) -> list[OutlierLimit]:
        """No row counts towards two of them."""
        stated = self.restrictions.max_outliers
        if stated is None:
            return []
        counts = (self.weights > 0) & ~self.trusted
        if isinstance(stated, int):
            return [OutlierLimit(counts, stated)]
        by_label = zip((-1, 1), stated, strict=True)
        return [
            OutlierLimit(counts & (self.y == y), most) for y, most in by_label if most is not None
        ]

    @property
    def kept(self) -> Bools:
        """A row of weight 0 is neither kept nor given up."""
        return self._mask(self.restrictions.keep)

    @property
    def given_up(self) -> Bools:
        return self._mask(self.restrictions.give_up)

    def _mask(self, rows: RowSet | None) -> Bools:
        mask = np.zeros(self.n, dtype=bool)
        if rows is not None:
            mask[list(rows)] = self.weights[list(rows)] > 0
        return mask

    @property
    def max_features(self) -> int | None:
        return self.restrictions.max_features

    @cached_property
    def capped_loss(self) -> CappedLoss:
        """The loss as the solvers take it, with a slope of 1. The rows' costs have the rest."""
        assert isinstance(self.loss, CappedLoss)
        return self.loss.with_unit_slope()

    @cached_property
    def unit(self) -> float:
        """The size of a decision value that tolerances are relative to."""
        if not self.loss.regression:
            return 1.0
        spread = float(np.abs(self.y - np.median(self.y)).mean()) or 1.0
        return min(spread, self.capped_loss.height) if self.loss.capped else spread

    @cached_property
    def units(self) -> Floats:
        """The same for each entry of ``(w, b)``."""
        sizes = abs(self.X).max(axis=0)
        sizes = sizes.toarray().ravel() if is_sparse(sizes) else sizes
        return self.unit / np.append(np.maximum(sizes, 1.0), 1.0)

    def scores(self, model: Model) -> Floats:
        """The decision value of each row."""
        if model.w is not None:
            return self.X @ model.w + model.b
        assert model.coef is not None
        if not model.coef.any():
            return np.full(self.n, model.b)
        if self.holds_gram:
            return self.gram @ model.coef + model.b
        return self.gram_times(model.coef) + model.b

    def squared_norm(self, model: Model, scores: Floats) -> float:
        """``‖w‖²`` in the kernel's feature space."""
        if model.w is not None:
            return float(model.w @ model.w)
        assert model.coef is not None
        return float(model.coef @ (scores - model.b))

    def score_error(self, model: Model) -> Floats:
        """For each row, how far a floating-point decision value may be from the exact one."""
        if model.is_constant:
            return np.zeros(self.n)
        if model.w is None:
            assert model.coef is not None
            return self.expansion_error(model.coef) + EPSILON * abs(model.b)
        sizes = absolute_product(self.X, np.abs(model.w))
        roundings = (terms_in_a_row(self.X) + 3) / 2
        return roundings * EPSILON * (sizes + abs(model.b)) * (sizes > 0)

    def objective(self, model: Model, scores: Floats | None = None) -> float:
        """The model's objective as computed. It is infinite if the model breaks a restriction."""
        scores = self.scores(model) if scores is None else scores
        return self._total(self._penalty(model, scores), self._losses(scores))

    def value(self, model: Model, scores: Floats) -> Valuation:
        """The objective, and its range when each decision value is off by its rounding."""
        penalty = self._penalty(model, scores)
        losses = self._losses(scores)
        computed = self._total(penalty, losses)
        if model.is_constant or math.isinf(penalty):
            return Valuation(computed, computed, computed)

        error = self.score_error(model)
        penalty_error = 0.0
        if model.w is None:  # a kernel's ‖w‖² is computed from the scores
            assert model.coef is not None
            penalty_error = float(np.abs(model.coef) @ error) / 2
        # No loss has a peak, so over an interval of scores it is greatest at one of the ends.
        below, above = self._losses(scores - error), self._losses(scores + error)
        least = self._total(penalty - penalty_error, np.minimum(losses, np.minimum(below, above)))
        most = self._total(penalty + penalty_error, np.maximum(below, above))
        if not self._allows_outliers(scores, error):
            most = math.inf
        return Valuation(least, computed, most)

    @property
    def _has_idle_rows(self) -> bool:
        return int(np.count_nonzero(self.weights)) < self.n

    def _losses(self, scores: Floats) -> Floats:
        losses = self.loss.values(self.y, scores, self.trusted)
        if self.restrictions.give_up is None:
            return losses
        return np.where(self.given_up, self.loss.scale * self.capped_loss.height, losses)

    def _penalty(self, model: Model, scores: Floats) -> float:
        if not self._allows(model, scores):
            return math.inf
        b = model.b if self.bias == "penalized" else 0.0
        if self.norm == "l1":
            assert model.w is not None
            return float(np.abs(model.w).sum()) + abs(b)
        return (self.squared_norm(model, scores) + b * b) / 2

    def _total(self, penalty: float, losses: Floats) -> float:
        if math.isinf(penalty):
            return math.inf
        if self._has_idle_rows:  # whose loss may be infinite
            losses = np.where(self.weights > 0, losses, 0.0)
        if self.loss.budget is None:
            return penalty + self.C * float(self.weights @ losses)
        slack = self.weights @ np.maximum(losses - _BUDGET_TOLERANCE, 0)
        return penalty if slack <= self.loss.budget * (1 + _BUDGET_TOLERANCE) else math.inf

    # Restrictions

    def _allows(self, model: Model, scores: Floats) -> bool:
        if not np.isfinite(scores).all() or (self.bias == "none" and model.b != 0):
            return False
        if model.w is not None:
            if self.constraints and not self.constraints.hold(np.append(model.w, model.b)):
                return False
            if self.max_features is not None and np.count_nonzero(model.w) > self.max_features:
                return False
        return self._allows_outliers(scores)

    def _allows_outliers(self, scores: Floats, error: Floats | float = 0.0) -> bool:
        if self.restrictions.max_outliers is None and self.restrictions.keep is None:
            return True
        is_beyond = self._is_beyond_the_kink(scores, error)
        if (is_beyond & self.kept).any():
            return False
        is_outlier = is_beyond | self.given_up
        return all(
            np.count_nonzero(is_outlier & rows) <= most for rows, most in self.outlier_limits
        )

    def _is_beyond_the_kink(self, scores: Floats, error: Floats | float = 0.0) -> Bools:
        loss = self.capped_loss
        excess = loss.shortfall(self.y, scores) + error - loss.width
        return excess > KINK_TOLERANCE * self.unit

    def outliers(self, scores: Floats) -> Ints:
        """The rows of positive weight that pay the cap. Under a limit, not those on the kink."""
        if not self.loss.capped:
            return np.empty(0, dtype=np.int64)
        loss = self.capped_loss
        if self.restrictions.max_outliers is None:
            pays_the_cap = loss.of_rows(self.y, scores) >= loss.height * MET
        else:
            pays_the_cap = self._is_beyond_the_kink(scores)
        may_pay = (self.weights > 0) & ~self.trusted & ~self.kept
        return np.flatnonzero((pays_the_cap & may_pay) | self.given_up)

    # Repairs of a model that a solver's tolerances have let slip

    def mended(self, model: Model) -> Model:
        """The model moved onto the constraints, if it misses them only by a solver's tolerance."""
        if self.constraints is None or model.w is None:
            return model
        theta = np.append(model.w, model.b)
        if self.constraints.hold(theta):
            return model
        may_move = np.ones(len(theta), dtype=bool)
        if self.max_features is not None:
            may_move = theta != 0
        may_move[-1] = self.bias != "none"
        theta = self.constraints.mend(theta, self.units, may_move)
        return Model(theta[:-1], float(theta[-1]), model.coef)

    def meet_margins(
        self, model: Model, within: float = 1e-6, scores: Floats | None = None
    ) -> Model:
        """Scale a classifier up just enough that rounding breaks no margin near 1.

        Pass its `scores` if they are known: with a kernel they are slow to compute.
        """
        margins = self.y * (self.scores(model) if scores is None else scores)
        error = self.score_error(model)
        near = (np.abs(margins - 1) < within + error) & (self.weights > 0)
        # Three errors: of these scores, of the scaled coefficients, and of their scores.
        least = float(np.min(margins - 3 * error, where=near, initial=1.0))
        return self.mended(model.scaled(1 / least)) if 0 < least < 1 else model
