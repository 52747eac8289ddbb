"""A trained function of encoded rows, and what it says of them."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property
from itertools import combinations
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from rampsvm.core.kernels import Kernel
from rampsvm.learn.scaling import Warp, warped
from rampsvm.numerics.arrays import Floats, Ints, Matrix, scale_columns

_LARGEST_LOGIT = 200.0  # whose exponential, and its square, still fit a float


class Judgement(NamedTuple):
    decisions: Floats
    """One value a row. With more than two classes, one for each, and the largest wins."""
    margins: Floats
    """One column a class: its lowest margin in the pairs that hold it."""
    probabilities: Floats | None = None

    @property
    def codes(self) -> Ints:
        """The predicted classes."""
        decisions = self.decisions
        return decisions.argmax(axis=1) if decisions.ndim == 2 else 1 * (decisions > 0)

    def margins_of(self, codes: Ints) -> Floats:
        return self.margins[np.arange(len(codes)), codes]


class Calibration(NamedTuple):
    """The probabilities are the softmax of ``slope × margins + offsets``."""

    slope: float
    offsets: Floats


def pair_members(classes: int) -> tuple[Ints, Ints]:
    """The earlier and the later class of each pair, in the order of the pairs."""
    earlier, later = np.triu_indices(classes, 1)
    return earlier, later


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


def against_the_rest(scores: Floats, calibration: Calibration | None) -> Judgement:
    """Each column of `scores` is of one class against all others."""
    if calibration is None:
        return Judgement(scores, scores)
    logarithms = _log_softmax(calibration.slope * scores + calibration.offsets)
    return Judgement(logarithms, scores, np.exp(logarithms))


def _log_softmax(logits: Floats) -> Floats:
    return logits - np.logaddexp.reduce(logits, axis=1, keepdims=True)


def couple(logits: Floats, classes: int) -> tuple[Floats, Floats]:
    """The pairs' odds, and each class's strength, to which its probability is proportional.

    A strength is ``1 / (1 + Σ odds of a rival against the class)``. That is the probability itself
    if the pairs agree (Price, Knerr, Personnaz and Dreyfus, NIPS 1994).
    """
    odds = np.exp(np.clip(logits, -_LARGEST_LOGIT, _LARGEST_LOGIT))
    earlier, later = (np.eye(classes)[members] for members in pair_members(classes))
    return odds, 1 / (1 + odds @ earlier + (1 / odds) @ later)


def by_probability(pair_scores: Floats, classes: int, slopes: Floats) -> Judgement:
    """The likeliest class wins, where a pair's log-odds are its slope times its score."""
    strengths = couple(pair_scores * slopes, classes)[1]
    probabilities = strengths / strengths.sum(axis=1, keepdims=True)
    voted = vote(pair_scores, classes)
    decisions = voted.decisions if classes == 2 else np.log(probabilities)
    return Judgement(decisions, voted.margins, probabilities)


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
    warps: list[Warp] | None = None
    scales: Floats | None = None
    """The kernel sees the features warped, and then scaled. `vectors` already are."""
    slopes: Floats | None = None
    """If the model has probabilities: each pair's log-odds for a unit of its decision value."""
    calibration: Calibration | None = None
    by_class: bool = False
    """Whether there is one function for each class in place of each pair."""

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "_expansion"}

    @cached_property
    def _expansion(self) -> Callable[[Matrix], Floats]:
        return self.kernel.expansion(self.vectors, self.coef.T)

    @property
    def class_count(self) -> int:
        """A regression has one function, as two classes have."""
        return 2 if self.classes is None else len(self.classes)

    @property
    def pairs(self) -> list[tuple[int, int]]:
        return list(combinations(range(self.class_count), 2))

    def pair_scores(self, X: Matrix) -> Floats:
        if self.kernel.linear:
            return X @ self.coef.T + self.intercepts
        if self.kernel.name == "precomputed":
            return X[:, self.support] @ self.coef.T + self.intercepts
        X = warped(X, self.warps or [])
        X = X if self.scales is None else scale_columns(X, self.scales)
        return self._expansion(X) + self.intercepts

    def judge(self, X: Matrix) -> Judgement:
        scores = self.pair_scores(X)
        if self.by_class:
            return against_the_rest(scores, self.calibration)
        if self.slopes is not None:
            return by_probability(scores, self.class_count, self.slopes)
        said = vote(scores, self.class_count, self.libsvm_ties)
        if self.calibration is None:
            return said
        slope, offsets = self.calibration
        return said._replace(probabilities=np.exp(_log_softmax(slope * said.margins + offsets)))

    def label(self, said: Judgement) -> NDArray[Any]:
        return said.decisions if self.classes is None else self.classes[said.codes]
