"""What is known of each sample's *flip*: the best model that has it on the other side of the kink.

A model on the kink counts for both sides. Under the step loss, a flipped inlier pays there.
"""

import math
from dataclasses import replace

import numpy as np

from rampsvm.core.control import Control
from rampsvm.core.model import Model
from rampsvm.core.objective import KINK_TOLERANCE
from rampsvm.numerics.arrays import Bools, Floats, Ints
from rampsvm.presolve.reduced import Reduced

_SLIP = 1e-7  # of the objective
_SHIFTS = 48  # each costs a valuation, and also serves the samples that a smaller shift flips
_CLEAR = 100 * KINK_TOLERANCE  # how far a shift takes a row past the kink


class Flips:
    def __init__(self, control: Control, reduced: Reduced, is_outlier: Bools) -> None:
        """`is_outlier` is for each of the problem's rows. The attributes are for each sample."""
        self.control, self.problem = control, control.problem
        self.sample_of_row = reduced.sample_of_row
        live = np.flatnonzero(self.sample_of_row >= 0)
        self.rows: Ints = live[np.unique(self.sample_of_row[live], return_index=True)[1]]
        """A row that stands for each sample."""
        self.is_outlier = is_outlier[self.rows]
        problem = self.problem
        self.is_fixed = (problem.trusted | problem.kept | problem.given_up)[self.rows]
        self.lower: Floats = np.where(self.is_fixed, math.inf, control.bound)
        self.upper: Floats = np.full(len(self.rows), math.inf)
        """The flip's objective lies between these two."""

    @property
    def most_optimum(self) -> float:
        """The optimum is at most this. The incumbent may miss its margins by a tolerance."""
        return self.control.incumbent.objective * (1 + _SLIP)

    @property
    def is_closed(self) -> Bools:
        return self.lower >= self.upper * (1 - self.control.settings.gap)

    @property
    def is_settled(self) -> Bools:
        """Whether the sample keeps its side in every optimum, or is as close to a tie as we see."""
        return self.is_closed | (self.lower > self.most_optimum)

    def raise_lower(self, samples: Bools | int, bound: float) -> None:
        self.lower[samples] = np.maximum(self.lower[samples], bound)

    def offer(self, model: Model, flipped: int | None = None) -> None:
        """A model is an upper bound for all that it flips. `flipped` may lie just on the kink."""
        problem = self.problem
        scores = problem.scores(model)
        objective = problem.value(model, scores).reported
        if objective < self.control.incumbent.objective:
            self.control.offer(model)
        excess = self._excess(scores)
        is_flipped = ((excess > KINK_TOLERANCE) != self.is_outlier) & ~self.is_fixed
        self.upper[is_flipped] = np.minimum(self.upper[is_flipped], objective)
        if flipped is None or is_flipped[flipped] or self.is_outlier[flipped]:
            return
        if excess[flipped] >= -KINK_TOLERANCE:
            self._offer_on_the_kink(model, scores, flipped)

    def _offer_on_the_kink(self, model: Model, scores: Floats, inlier: int) -> None:
        """Its rows must pay the cap there, and count towards any limit on outliers."""
        paying = np.flatnonzero(self.problem.given_up | (self.sample_of_row == inlier))
        problem = self.problem.with_restrictions(give_up=tuple(paying.tolist()))
        self.upper[inlier] = min(self.upper[inlier], problem.value(model, scores).reported)

    def offer_shifts(self, model: Model) -> None:
        """Moving b alone flips any sample, which gives most of them a first upper bound."""
        problem = self.problem
        if problem.bias == "none":
            return
        scores = problem.scores(model)
        towards_safety = np.sign(problem.y - scores) if problem.loss.regression else problem.y
        past = self._excess(scores) + np.where(self.is_outlier, _CLEAR, -_CLEAR)
        shifts = np.sort((towards_safety[self.rows] * past * problem.unit)[~self.is_fixed])
        for k in np.unique(np.linspace(0, len(shifts) - 1, min(len(shifts), _SHIFTS), dtype=int)):
            if not self.control.should_stop():
                self.offer(replace(model, b=model.b + float(shifts[k])))

    def _excess(self, scores: Floats) -> Floats:
        """How far each sample is beyond the kink, in the problem's unit."""
        problem, loss = self.problem, self.problem.capped_loss
        return (loss.shortfall(problem.y, scores)[self.rows] - loss.width) / problem.unit
