"""A trained function of encoded rows, and what it says of them."""

from dataclasses import dataclass, field
from itertools import combinations
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from rampsvm.core.kernels import Kernel
from rampsvm.numerics.arrays import Floats, Ints, Matrix, scale_columns


class Judgement(NamedTuple):
    decisions: Floats
    """One value a row; with more than two classes, each class's votes and a tie-break."""
    margins: Floats
    """One column a class: its lowest margin in the pairs that hold it."""

    @property
    def codes(self) -> Ints:
        """The predicted classes."""
        decisions = self.decisions
        return decisions.argmax(axis=1) if decisions.ndim == 2 else 1 * (decisions > 0)

    def margins_of(self, codes: Ints) -> Floats:
        return self.margins[np.arange(len(codes)), codes]


class Calibration(NamedTuple):
    """The classes' probabilities are the soft maximum of ``slope × margins + offsets``."""

    slope: float
    offsets: Floats

    def probabilities(self, margins: Floats) -> Floats:
        logits = self.slope * margins + self.offsets
        odds = np.exp(logits - logits.max(axis=1, keepdims=True))
        return odds / odds.sum(axis=1, keepdims=True)


def vote(pair_scores: Floats, classes: int, libsvm_ties: bool = False) -> Judgement:
    """Each column of `pair_scores` is of a pair (i, j), i < j, and is positive for j."""
    if classes == 2:
        return Judgement(pair_scores[:, 0], pair_scores * [-1, 1])
    votes, confidence = np.zeros((2, classes, len(pair_scores)))
    margins = np.full_like(votes, np.inf)
    for (i, j), column in zip(combinations(range(classes), 2), pair_scores.T, strict=True):
        votes[j] += column > 0
        votes[i] += column <= 0
        confidence[j] += column
        confidence[i] -= column
        margins[i], margins[j] = np.minimum(margins[i], -column), np.minimum(margins[j], column)
    if libsvm_ties:
        return Judgement(votes.T + np.arange(classes) / (3 * classes), margins.T)
    return Judgement((votes + confidence / (3 * (np.abs(confidence) + 1))).T, margins.T)


@dataclass(frozen=True, eq=False)
class DecisionFunction:
    """One decision function for each pair of classes (i, j), i < j, positive for j."""

    classes: NDArray[Any] | None
    kernel: Kernel
    coef: Floats
    """One row a pair: w, or with a kernel the coefficients of `vectors`."""
    intercepts: Floats
    support: Ints = field(default_factory=lambda: np.empty(0, dtype=np.int64))
    vectors: Matrix | None = None
    libsvm_ties: bool = False
    """Whether a tied vote goes to the last class, and not to the most confident one."""
    scales: Floats | None = None
    """Multiply the features before the kernel sees them. `vectors` are already scaled."""
    calibration: Calibration | None = None

    @property
    def pairs(self) -> list[tuple[int, int]]:
        return list(combinations(range(2 if self.classes is None else len(self.classes)), 2))

    def pair_scores(self, X: Matrix) -> Floats:
        if self.kernel.linear:
            return X @ self.coef.T + self.intercepts
        if self.kernel.name == "precomputed":
            return X[:, self.support] @ self.coef.T + self.intercepts
        X = X if self.scales is None else scale_columns(X, self.scales)
        return self.kernel.expand(X, self.vectors, self.coef.T) + self.intercepts

    def judge(self, X: Matrix) -> Judgement:
        classes = 2 if self.classes is None else len(self.classes)
        return vote(self.pair_scores(X), classes, self.libsvm_ties)

    def label(self, said: Judgement) -> NDArray[Any]:
        return said.decisions if self.classes is None else self.classes[said.codes]
