"""A problem as the searches and the heuristic see it, and the way back to its models."""

import math
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from rampsvm.core.loss import CappedLoss
from rampsvm.core.model import Model
from rampsvm.core.problem import Problem
from rampsvm.core.terms import Terms
from rampsvm.numerics.arrays import (
    EPSILON,
    Bools,
    Floats,
    Ints,
    median,
    squared_norms,
)
from rampsvm.presolve.coordinates import Coordinates
from rampsvm.presolve.features import kernel_coefficients, kernel_weights
from rampsvm.presolve.rows import Rows

NEARLY = 1e-7
"""Within the solvers' tolerance, a row counts as reaching a target or a kink."""

_TIE = 1e-12  # between the ceiling and the cost of a constant model, which it often is
_DUST = 1e-10  # of its unit: a smaller weight, where a row may hold it at 0, is rounding


@dataclass(frozen=True, eq=False)
class Reduced:
    """Minimise ``½‖w‖² + Σ costs_i loss(margin_i)``, with b free or else 0.

    A *point* is ``(w, b)`` in these coordinates. A row's margin is 1 where it reaches its target.
    The first fields are those of `Rows`: the samples' first sides, their second ones, and the rest.
    """

    X: Floats
    y: Floats
    targets: Floats
    units: Floats
    costs: Floats
    trusted: Bools
    counts: Floats
    limits: Ints
    scales: Floats
    problem: Problem
    loss: CappedLoss
    samples: int
    sample_of_row: Ints
    """For each of the problem's rows, its sample here, or −1."""
    contradictions: Ints
    """See `Merged`."""
    columns: Ints
    """The problem's columns that are kept."""
    coordinates: Coordinates
    ceiling: float
    l1_reduction: float
    holds_every_labelling: bool = False
    """Whether `reach` must hold the best model of each set of outliers, and not only the best."""

    @property
    def data_rows(self) -> int:
        return self.samples * (1 + self.problem.loss.regression)

    @cached_property
    def max_outliers(self) -> Floats:
        """For each limit on outliers, what the counts of its rows given up may sum to."""
        return np.array([limit.most for limit in self.problem.outlier_limits], float)

    @property
    def has_only_samples(self) -> bool:
        """Whether every row is one of the data's, as it was given."""
        return len(self.y) == self.data_rows and not self.problem.restrictions.give_up

    @property
    def is_bare(self) -> bool:
        """Whether there is no limit on outliers, either."""
        return self.has_only_samples and not len(self.max_outliers)

    @property
    def is_plain(self) -> bool:
        """Whether all targets are 1, too."""
        return self.is_bare and not self.problem.loss.regression

    @property
    def infeasible_cost(self) -> float:
        """A price for what is not allowed. Any finite one gives a relaxation."""
        return 2 * self.ceiling

    @property
    def most_proved(self) -> float:
        """No higher bound holds for the problem: models above the ceiling were not restated."""
        return self.ceiling * (1 - 10 * _TIE)

    @cached_property
    def norms(self) -> Floats:
        return np.sqrt(squared_norms(self.X))

    @property
    def free_bias(self) -> bool:
        return self.problem.bias == "free"

    @property
    def rounding(self) -> float:
        """Bounds the relative error of the restatement and of any one sum over rows or columns."""
        return EPSILON * (len(self.y) + 8 * len(self.coordinates.centre) + 16)

    @cached_property
    def slopes(self) -> Floats:
        """What a unit of shortfall costs a row that is kept."""
        return np.where(self.trusted, 1.0, self.loss.slope) * self.costs

    @cached_property
    def prices(self) -> Floats:
        return np.where(self.trusted, np.inf, self.loss.height * self.costs)

    @cached_property
    def typical_price(self) -> float:
        return float(self.loss.height * median(self.costs[: self.samples]))

    def terms(self) -> Terms:
        """The hinge loss of the data's rows."""
        is_data = (np.arange(len(self.y)) < self.data_rows) & (self.units > 0)
        return Terms(self.y[None], self.targets[None], np.where(is_data, self.costs, 0.0)[None])

    def scores(self, point: Floats) -> Floats:
        return self.X @ point[:-1] + (point[-1] if self.is_bare else point[-1] * self.units)

    def margins(self, point: Floats) -> Floats:
        margins = self.y * self.scores(point)
        return margins if self.is_plain else margins + (1 - self.targets)

    def value(self, point: Floats) -> float:
        margins = self.margins(point)
        losses = self.loss.values(np.ones(1), margins, self.trusted)
        penalty = point[:-1] @ point[:-1]
        if self.is_bare:
            return float(penalty / 2 + self.costs @ losses)
        is_hard = np.isinf(self.costs)
        faults = np.sum(losses[is_hard] > NEARLY) + self.excess(margins)
        return float(
            penalty / 2 + self.costs[~is_hard] @ losses[~is_hard] + self.infeasible_cost * faults
        )

    def excess(self, margins: Floats) -> float:
        """By how many rows the limits on outliers are exceeded."""
        if not len(self.max_outliers):
            return 0.0
        counts = self.counts * (margins < self.loss.kink - NEARLY)
        outliers = np.bincount(self.limits, counts, len(self.max_outliers))
        return float(np.maximum(outliers - self.max_outliers, 0).sum())

    @cached_property
    def bias_limit(self) -> tuple[float, float]:
        """Some optimum has ``|b| ≤ first + second × ‖w‖``.

        Beyond the largest target and row, b can move towards 0 without making any row shorter.
        A constraint's row counts too. But it may be far, so it is left out if the ceiling already
        rules out a b at which all the rows of one side pay.
        """
        on_b, more = self.units > 0, 0.0
        if self.problem.constraints or self.holds_every_labelling:
            more = max(self.loss.height, 1.0)  # beyond that, b takes no row across the kink
        if self.problem.constraints and not self.holds_every_labelling:
            on_b[self.data_rows :] &= not cannot_give_up_a_side(self.problem, self.ceiling)
        largest_target = np.abs(self.targets).max(where=on_b, initial=0.0)
        return float(largest_target) + more, float(self.norms.max(where=on_b, initial=0.0))

    def reach(self, objective: float) -> Floats:
        """Bounds on ``|w_j|`` and ``|b|`` that some optimum obeys, given any model's objective."""
        norm = math.sqrt(2 * objective)
        if self.problem.norm == "l1":
            norm = min(norm, objective / (1 - self.l1_reduction) / self.coordinates.stretch)
        norm, (least, radius) = norm * (1 + 1e-9), self.bias_limit
        return np.append(np.full(self.X.shape[1], norm), (least + norm * radius) * self.free_bias)

    def restore(self, point: Floats, multipliers: Floats | None = None, meet: bool = True) -> Model:
        """The problem's model for a point, and for the signed multipliers of the rows here.

        For a plain problem the map is linear, but for `meet_margins` under the step loss.
        """
        problem, (w, b) = self.problem, self.coordinates.model(point)
        if problem.bias == "penalized":
            w, b = w[:-1], float(w[-1])
        expands_w = multipliers is not None and self.has_only_samples
        coef = self._share_out(multipliers) if expands_w else None  # type: ignore[arg-type]
        if problem.kernel.linear:
            theta = np.zeros(problem.d + 1)
            theta[self.columns], theta[-1] = w, b
            if len(self.y) > self.data_rows:
                theta[np.abs(theta) < _DUST * problem.units] = 0.0
            theta = problem.constraints.clip(theta) if problem.constraints else theta
            model = problem.mended(Model(theta[:-1], float(theta[-1]), coef))
        else:
            model = Model(None, b, kernel_coefficients(problem, w) if coef is None else coef)
        return problem.meet_margins(model) if meet and problem.loss.jumps else model

    def locate(self, model: Model) -> Floats:
        """The point for one of the problem's models."""
        w = kernel_weights(self.problem, model) if model.w is None else model.w[self.columns]
        if self.problem.bias == "penalized":
            w = np.append(w, model.b)
        return self.coordinates.point(w, model.b if self.free_bias else 0.0)

    def on_columns(self, places: Ints) -> "Reduced":
        """With the other weights at 0, in data that is not rotated. It serves only for bounds."""
        return replace(self, X=self.X.take(places, axis=1))

    def resampled(self, samples: Ints, factors: Floats) -> "Reduced":
        """With some samples alone, each weighted by a factor. Only its points have a meaning."""
        sides = np.arange(0, self.data_rows, self.samples)
        rest = np.arange(self.data_rows, len(self.y))
        rows = np.concatenate([np.add.outer(sides, samples).ravel(), rest])
        factors = np.concatenate([np.tile(factors, len(sides)), np.ones(len(rest))])
        parts = {name: getattr(self, name)[rows] for name in Rows._fields}
        parts["costs"] = parts["costs"] * factors
        parts["counts"] = parts["counts"] * factors
        return replace(self, samples=len(samples), **parts)

    def _share_out(self, multipliers: Floats) -> Floats:
        per_cost = (
            (multipliers / self.costs).reshape(-1, self.samples).sum(axis=0)[self.sample_of_row]
        )
        return np.where(self.sample_of_row >= 0, per_cost * self.problem.costs, 0.0)


def cannot_give_up_a_side(problem: Problem, ceiling: float) -> bool:
    """Whether no model below the ceiling gives up a whole class, or all of a regression."""
    costs = problem.costs * ~problem.given_up
    least = (
        costs.sum() if problem.loss.regression else min(costs @ (problem.y == y) for y in (-1, 1))
    )
    return bool(ceiling <= problem.capped_loss.height * least * (1 + _TIE))
