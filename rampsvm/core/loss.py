"""What a loss declares. Each is a subclass in a file of its own, in ``losses/``."""

import functools
from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from rampsvm.core import options
from rampsvm.core.errors import InputError
from rampsvm.core.terms import Terms, hinge_terms, residual_terms
from rampsvm.numerics.arrays import Bools, Floats

MET = 1 - 1e-9
"""The margin from which ``m ≥ 1`` counts as met, for a loss that jumps there."""
SLIP = 1e-4
"""By so much a solver's model may miss such a margin. It is then scaled up to meet it."""


@dataclass(frozen=True)
class Loss(ABC):
    """What one row costs, before its weight. `Problem` documents the parameters."""

    name: ClassVar[str]
    parameters: ClassVar[tuple[str, ...]] = ()
    """Those of the fields below that the loss uses."""
    regression: ClassVar[bool] = False
    capped: ClassVar[bool] = False
    jumps: ClassVar[bool] = False
    """Whether the least shortfall from a margin of 1 costs a fixed price, or is forbidden."""

    cap: float = options.CAP
    power: float = options.POWER
    budget: float | None = None
    epsilon: float = options.EPSILON
    sigma: float = options.SIGMA

    def __post_init__(self) -> None:
        options.check_options(**vars(self))
        if self.power != 1 and "power" not in self.parameters:
            raise InputError(f"power applies to the hinge loss, not to {self.name}")
        takes_a_budget = "budget" in self.parameters and self.power == 1
        if self.budget is not None and not takes_a_budget:
            raise InputError("budget applies to the hinge loss with power 1")

    @abstractmethod
    def of_rows(self, y: Floats, scores: Floats) -> Floats:
        """Each row's loss, given its label (±1) or target, and its decision value."""

    @abstractmethod
    def terms(self, y: Floats, costs: Floats) -> Terms:
        """The weighted loss in the form that the convex solvers and the Pyomo rows come from."""

    @property
    def exponent(self) -> float:
        """The power with which the loss grows far from the model."""
        return self.power

    @property
    def constrained(self) -> bool:
        """Whether the rows are constraints, so that there may be no solution."""
        return (self.jumps and not self.capped) or self.budget is not None

    @property
    def scale(self) -> float:
        """A factor of the whole loss, which the solvers take as a part of each row's cost."""
        return 1.0

    def shortfall(self, y: Floats, scores: Floats) -> Floats:
        """What each row lacks to cost nothing, under a capped loss."""
        return 1 - y * scores

    def values(self, y: Floats, scores: Floats, trusted: Bools | None = None) -> Floats:
        """As `of_rows`, but trusted rows pay their whole shortfall."""
        losses = self.of_rows(y, scores)
        if trusted is None or not np.count_nonzero(trusted):
            return losses
        return np.where(trusted, self.scale * np.maximum(self.shortfall(y, scores), 0), losses)


class CappedLoss(Loss):
    """``min(height, slope × shortfall)``: a row can be given up, so the problem is not convex.

    A subclass states its `height`, and its `slope` if that is not 1. All else follows.
    """

    capped = True

    @property
    @abstractmethod
    def height(self) -> float:
        """The loss of a row that is given up."""

    @property
    def slope(self) -> float:
        return np.inf if self.jumps else 1.0

    @property
    def width(self) -> float:
        """The shortfall at which the loss reaches its height."""
        return self.height / self.slope

    @property
    def kink(self) -> float:
        """The margin below which a row pays the full height."""
        return 1.0 - self.width

    @property
    def scale(self) -> float:
        return self.height if self.jumps else self.slope

    def with_unit_slope(self) -> "CappedLoss":
        """This loss divided by its `scale`, which is the ramp, the step or the ramp regression."""
        if self.jumps:
            name, cap = "step", self.cap
        else:
            name, cap = "ramp-regression" if self.regression else "ramp", self.width
        if type(self) is options.LOSSES[name]:
            return self
        loss: CappedLoss = options.LOSSES[name](cap=cap, epsilon=self.epsilon, sigma=self.sigma)
        return loss

    def shortfall(self, y: Floats, scores: Floats) -> Floats:
        if self.regression:
            return np.abs(y - scores) - self.epsilon
        return 1 - y * scores

    def of_rows(self, y: Floats, scores: Floats) -> Floats:
        if self.jumps:
            return np.where(y * scores >= MET, 0.0, self.height)
        return np.minimum(np.maximum(self.slope * self.shortfall(y, scores), 0), self.height)

    def terms(self, y: Floats, costs: Floats) -> Terms:
        """Those of the loss without its cap, from which the heuristics start."""
        return residual_terms(y, costs, self.epsilon) if self.regression else hinge_terms(y, costs)


@functools.lru_cache(maxsize=64)
def check_shape(loss: Loss) -> None:
    """Refuse a loss whose values are not those that its bounds would be proved for."""
    sizes = np.outer([loss.cap, loss.sigma, loss.epsilon, 1], [0.01, 0.3, 0.7, 1.3, 3, 30]).ravel()
    scores = np.r_[sizes, -sizes, 1 + sizes, 1 - sizes]
    y = np.full(len(scores), 0.0 if loss.regression else 1.0)
    with np.errstate(over="ignore"):
        if isinstance(loss, CappedLoss):
            shape = "min(height, slope × shortfall), or a step"
            expected = loss.scale * loss.with_unit_slope().of_rows(y, scores)
        elif loss.jumps:
            return
        else:
            shape = "what its terms state"
            terms = loss.terms(y[:1], np.ones(1))
            expected = np.array([terms.loss(np.array([score])) for score in scores])
        values = loss.of_rows(y, scores)
    if not np.allclose(values, expected, rtol=1e-9, atol=1e-12):
        raise InputError(f"the solvers cannot take the {loss.name} loss: it must be {shape}")
