"""The best model of a solve so far."""

import math

import numpy as np

from rampsvm.core.model import Model, Valuation
from rampsvm.core.problem import Problem
from rampsvm.numerics.arrays import Floats


class Incumbent:
    """A model becomes the incumbent only through `offer`, which values it on the caller's data.

    So no solver's opinion of its objective reaches a result.
    """

    def __init__(self, problem: Problem, gap: float) -> None:
        self._problem = problem
        self._gap = gap
        self.model: Model | None = None
        self.scores: Floats = np.zeros(problem.n)
        self.objective = math.inf

    def offer(self, model: Model, tolerance: float, at_least: float) -> bool:
        """Keep the model if it is better, or within a relative tolerance. Returns whether it was.

        `at_least` is for a user's own constraints, which can make a model dearer than its loss.
        """
        problem = self._problem
        model = problem.mended(model)
        scores = problem.scores(model)
        value = problem.value(model, scores)
        if not self._is_beaten_by(value.computed, tolerance):
            return False
        if self._may_gain_by_stepping_clear(model, value):
            # At a large C, rounding on the margin can cost more than stepping clear of it.
            clear = problem.meet_margins(model, within=0.0, scores=scores)
            clear_scores = problem.scores(clear)
            clear_value = problem.value(clear, clear_scores)
            if clear_value.reported < value.reported:
                model, scores, value = clear, clear_scores, clear_value

        objective = max(value.reported, at_least)
        if not self._is_beaten_by(objective, tolerance):
            return False
        self.model = model
        self.scores = scores
        self.objective = objective
        return True

    def _may_gain_by_stepping_clear(self, model: Model, value: Valuation) -> bool:
        """The gain is at most the rounding. With a kernel it takes a pass over the Gram matrix."""
        if value.is_sharp or self._problem.loss.regression:
            return False
        return model.w is not None or value.most > value.computed * (1 + self._gap / 1000)

    def _is_beaten_by(self, objective: float, tolerance: float) -> bool:
        return objective - tolerance * abs(objective) < self.objective
