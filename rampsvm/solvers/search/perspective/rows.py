"""A problem as the perspective bound sees it: a Gram matrix, and each row's loss in pieces.

A row costs nothing while its score is between `low` and `high`. Beyond, its loss rises with a
`slope`, until after a `width` it is the row's `price`. So the loss has three convex pieces: given
up `BELOW`, `KEPT`, and given up `ABOVE`. A classifier's row lacks one of the outer two.

A free bias is replaced by the *centre's score* ``m = w·centre + b``, for a fixed point among the
rows. The Gram matrix is then that of the rows less the centre.

Constraints and limits on the outliers are dropped, which only lowers the bound.
"""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from rampsvm.core.model import Model
from rampsvm.core.problem import Problem
from rampsvm.numerics.arrays import EPSILON, Floats, Ints, Singles, terms_in_a_row

BELOW, KEPT, ABOVE = 1, 2, 4
Pieces = NDArray[np.uint8]
"""For each row, the sum of the pieces that it may lie in."""


class Rows(NamedTuple):
    gram: Floats
    """Exactly a Gram matrix, and at least the true one in the semidefinite order."""
    rough_gram: Singles
    low: Floats
    high: Floats
    slope: Floats
    width: Floats
    price: Floats

    def one_sided(self, is_above: bool) -> "Rows":
        """With only the losses that rise with the score, or only those that fall."""
        if is_above:
            return self._replace(low=np.full_like(self.low, -math.inf))
        return self._replace(high=np.full_like(self.high, math.inf))

    def shortfalls(self, scores: Floats) -> Floats:
        return np.maximum(self.low - scores, scores - self.high)


@dataclass(frozen=True, eq=False)
class Restated:
    problem: Problem
    rows: Rows
    pieces: Pieces
    used: Ints
    """The problem's number of each row. Those whose cost no model changes are left out."""
    constant: float
    """At most what the rows that must be given up cost."""
    at_centre: Floats
    """Each row's inner product with the centre."""
    likely_score: float
    """The centre's score under some good model."""

    def model(self, multipliers: Floats, centre_score: float) -> Model:
        """With a free bias, the multipliers must sum to 0."""
        problem, coef = self.problem, np.zeros(self.problem.n)
        coef[self.used] = multipliers
        b = centre_score - float(self.at_centre @ multipliers)
        if problem.bias == "penalized":
            b = float(multipliers.sum())
        return Model(problem.X.T @ coef if problem.kernel.linear else None, b, coef)


def used_rows(problem: Problem) -> Ints:
    return np.flatnonzero((problem.costs > 0) & ~problem.given_up)


def pieces_of(problem: Problem) -> Pieces:
    outer = BELOW + ABOVE if problem.loss.regression else np.where(problem.y > 0, BELOW, ABOVE)
    pieces = KEPT + outer * ~(problem.trusted | problem.kept)
    return pieces[used_rows(problem)].astype(np.uint8)


def restate(problem: Problem, centre: Floats, likely: float) -> Restated:
    """`centre` has a weight for each of the `used_rows`, which is 0 unless the bias is free."""
    used, loss = used_rows(problem), problem.capped_loss
    y, costs, trusted = problem.y[used], problem.costs[used], problem.trusted[used]
    if loss.regression:
        low, high = y - loss.epsilon, y + loss.epsilon
    else:
        low, high = np.where(y > 0, 1.0, -math.inf), np.where(y < 0, -1.0, math.inf)
    slope = np.where(trusted, costs, costs * loss.slope)
    width = np.where(trusted, math.inf, loss.width)
    gram, at_centre = _safe_gram(problem.with_rows(used, problem.C), centre, problem.repaired)
    with np.errstate(over="ignore"):
        rows = Rows(gram, gram.astype(np.float32), low, high, slope, width, costs * loss.height)
    constant = math.fsum(problem.costs[problem.given_up] * loss.height) * (1 - 4 * EPSILON)
    return Restated(problem, rows, pieces_of(problem), used, constant, at_centre, likely)


def _safe_gram(part: Problem, centre: Floats, is_repaired: bool) -> tuple[Floats, Floats]:
    """The Gram matrix, and each row's product with the centre.

    If entry (i, j) is within ``e_i e_j`` of the true one, the error is at most ``diag(n e²)`` in
    the semidefinite order, by Cauchy and Schwarz. So that is added. A larger Gram matrix gives any
    scores at no larger ``‖w‖``, so its problem is a relaxation.
    """
    gram, n = part.rough_gram(), part.n
    lengths = np.sqrt(np.abs(gram.diagonal()) + (part.bias == "penalized"))
    if part.kernel.linear:
        errors = math.sqrt((terms_in_a_row(part.X) + 2) * EPSILON) * lengths
    else:
        errors = part.gram_rounding
    noise = 0.0
    if is_repaired or not part.kernel.surely_definite:  # it may be indefinite by so much
        noise = 32 * n * EPSILON * float(np.abs(gram).sum(axis=1).max())
    lengths, at_centre = lengths + errors + math.sqrt(noise), np.zeros(n)
    if part.bias == "penalized":
        gram += 1
    if centre.any():
        at_centre = gram @ centre
        offsets = at_centre - centre @ at_centre / 2
        for row, offset in zip(gram, offsets, strict=True):
            row -= offsets + offset  # in this order it stays symmetric
        errors, lengths = errors + centre @ errors, lengths + centre @ lengths
        noise *= 2 * (1 + n * float(centre @ centre))
    gram[np.diag_indices(n)] += 2 * n * (errors**2 + (2 * n + 8) * EPSILON * lengths**2) + noise
    return gram, at_centre
