"""The losses: what one row costs, before its weight."""

from dataclasses import dataclass

import numpy as np

from rampsvm.arrays import Bools, Floats
from rampsvm.choices import CAPPED_LOSSES, LOSSES, REGRESSION_LOSSES
from rampsvm.errors import InputError, check_choice, check_number

MET = 1 - 1e-9
"""The margin from which ``m ≥ 1`` counts as met, for the step loss and the hard margin."""


@dataclass(frozen=True)
class Loss:
    """A loss and its parameters, which `Problem` documents."""

    name: str = "ramp"
    cap: float = 2.0
    power: float = 1.0
    budget: float | None = None
    epsilon: float = 0.1
    sigma: float = 1.0

    def __post_init__(self) -> None:
        check_choice("loss", self.name, LOSSES)
        check_number("cap", self.cap, above=0)
        check_number("power", self.power, at_least=1)
        check_number("epsilon", self.epsilon, at_least=0)
        check_number("sigma", self.sigma, above=0)
        if self.power != 1 and self.name != "hinge":
            raise InputError(f"power applies to the hinge loss, not to {self.name}")
        if self.budget is not None:
            check_number("budget", self.budget, at_least=0)
            if self.name != "hinge" or self.power != 1:
                raise InputError("budget applies to the hinge loss with power 1")

    @property
    def capped(self) -> bool:
        """Whether a row can be given up at a fixed price, which makes the problem nonconvex."""
        return self.name in CAPPED_LOSSES

    @property
    def regression(self) -> bool:
        return self.name in REGRESSION_LOSSES

    @property
    def constrained(self) -> bool:
        """Whether the rows are constraints, so that there may be no solution."""
        return self.name == "hard-margin" or self.budget is not None

    @property
    def height(self) -> float:
        """The most that a capped loss charges."""
        return self.cap if self.name == "ramp" else 1.0

    @property
    def kink(self) -> float:
        """The margin below which a capped loss charges its full height."""
        return 1.0 - self.cap if self.name == "ramp" else 1.0

    @property
    def exponent(self) -> float:
        """The power of the slack in a hinge loss."""
        return 2.0 if self.name == "squared-hinge" else self.power

    def values(self, y: Floats, scores: Floats, trusted: Bools | None = None) -> Floats:
        """Each row's loss, given its label or target and its decision value."""
        if trusted is not None and trusted.any():
            return np.where(trusted, np.maximum(1 - y * scores, 0), self.values(y, scores))
        if self.regression:
            return self._of_residuals(np.abs(y - scores))
        margins = y * scores
        match self.name:
            case "ramp":
                return np.clip(1 - margins, 0, self.cap)
            case "step":
                return np.where(margins >= MET, 0.0, 1.0)
            case "hard-margin":
                return np.where(margins >= MET, 0.0, np.inf)
        return np.maximum(1 - margins, 0) ** self.exponent

    def _of_residuals(self, size: Floats) -> Floats:
        match self.name:
            case "epsilon-insensitive":
                return np.maximum(size - self.epsilon, 0)
            case "laplacian":
                return size
            case "gaussian":
                return size**2 / 2
        return np.where(size <= self.sigma, size**2 / (2 * self.sigma), size - self.sigma / 2)
