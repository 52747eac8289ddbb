"""The perspective bound of any multipliers β and curvatures d, with all its rounding.

Let the centre's score m be within a radius ρ of some middle. Then ``½((m − middle)² − ρ²) / τ``
is at most 0, and may be added to the objective. That makes m one more weight, under the Gram
matrix ``K' = K + τ``. Put ``f₀ = middle + K'β``. If ``diag(d) K'`` has no eigenvalue above 1, any
model with the scores f has

    ½‖w‖² ≥ −½βᵀK'β + β·(f − middle) + ½ Σ d_i (f_i − f₀_i)².

So it costs at least

    −½βᵀK'β − ½ρ²/τ + Σ_i min over f of [ β_i (f − middle) + ½ d_i (f − f₀_i)² + loss_i(f) ].

For the 0-1 loss, the idea is in Cepeda, Gómez and Han (arXiv 2402.01797).
"""

import math

import numpy as np

from rampsvm.numerics.arrays import EPSILON, Floats
from rampsvm.numerics.jit import compiled, entry_point
from rampsvm.numerics.vectors import dot
from rampsvm.solvers.search.perspective.rows import ABOVE, BELOW, KEPT, Rows
from rampsvm.solvers.search.perspective.sweeps import State

_GIVEN_BACK = 1e-9  # of each curvature, which pays for the error of f₀
_SLIP = 32 * EPSILON  # of the size of a piece's terms: far more than its dozen roundings


class Eigenvalue:
    """Proves multiples of the curvatures small enough."""

    def __init__(self, rows: Rows, curvatures: Floats, tau: float) -> None:
        used = np.flatnonzero(curvatures)
        roots = np.sqrt(curvatures[used])
        self._matrix = np.empty((len(used), len(used)))
        _fill_scaled(self._matrix, rows.gram, used, roots, tau)
        self._diagonal = self._matrix.diagonal().copy()
        self.size = len(used)

    def is_below(self, limit: float) -> bool:
        """Whether the top eigenvalue of ``diag(d) K'`` surely is.

        If a Cholesky factorisation runs through, the matrix is semidefinite but for
        ``(size + 1) ε`` times its trace (Rump, BIT 46, 2006). That is at most ``size × limit``.
        The entries' own rounding, and that of d / limit, adds less than ``8 size ε × limit``.
        """
        room = 2 * (self.size + 8) ** 2 * EPSILON
        np.fill_diagonal(self._matrix, self._diagonal + limit * (1 - room))
        try:
            return bool(np.isfinite(np.linalg.cholesky(self._matrix).trace()))
        except np.linalg.LinAlgError:
            return False


@entry_point
def _fill_scaled(matrix: Floats, gram: Floats, used: np.ndarray, roots: Floats, tau: float) -> None:
    """``−diag(√d) K' diag(√d)``, on the rows with a curvature."""
    for i in range(len(used)):
        line = gram[used[i]]
        for j in range(len(used)):
            matrix[i, j] = -(line[used[j]] + tau) * (roots[i] * roots[j])


@entry_point
def bound_of(rows: Rows, state: State) -> float:
    """For curvatures that `Eigenvalue` has accepted. NaN is no bound. Refreshes the products."""
    beta, centre, n = state.beta, state.centre, len(state.beta)
    total = weight = length = 0.0
    for i in range(n):
        total += beta[i]
        weight += abs(beta[i])
        length += abs(beta[i]) * math.sqrt(rows.gram[i, i])
    bound = -(centre.radius**2) / (2 * centre.tau) if centre.radius > 0 else 0.0
    size = abs(bound)
    for i in range(n):
        state.products[i] = dot(rows.gram[i], beta, n)
        rise = state.products[i] + centre.tau * total
        # An entry of a Gram matrix is at most the product of its rows' lengths.
        terms = math.sqrt(rows.gram[i, i]) * length + centre.tau * weight
        error = (n + 4) * EPSILON * terms + 4 * EPSILON * abs(centre.middle)
        # (f − f₀)² is at least (1 − t)(f − the computed f₀)² − error² / t.
        curvature = state.curvatures[i] * (1 - _GIVEN_BACK)
        least = _least_of_row(rows, state, i, curvature, centre.middle + rise)
        doubt = abs(beta[i]) * error / 2 + state.curvatures[i] * error**2 / _GIVEN_BACK
        bound += least - beta[i] * rise / 2 - doubt
        size += abs(least) + abs(beta[i] * rise) + doubt
    centre.total = total
    return bound - (n + 4) * EPSILON * size


@compiled
def _least_of_row(rows: Rows, state: State, i: int, d: float, score: float) -> float:
    """The pieces cover all scores that the node allows, and on each the loss is linear."""
    low, high, slope, width = rows.low[i], rows.high[i], rows.slope[i], rows.width[i]
    terms, pieces, least = (state.beta[i], state.centre.middle, d, score), state.pieces[i], math.inf
    if pieces & BELOW:
        least = _lower(least, _least_on(terms, -math.inf, low - width, 0.0, low) + rows.price[i])
    if pieces & ABOVE:
        least = _lower(least, _least_on(terms, high + width, math.inf, 0.0, high) + rows.price[i])
    if pieces & KEPT:
        least = _lower(least, _least_on(terms, low, high, 0.0, 0.0))
        if width > 0 and low > -math.inf:
            least = _lower(least, _least_on(terms, low - width, low, -slope, low))
        if width > 0 and high < math.inf:
            least = _lower(least, _least_on(terms, high, high + width, slope, high))
    # The ends of the pieces are rounded, and so are the price and the slope.
    ends = (abs(low) if low > -math.inf else 0.0) + (abs(high) if high < math.inf else 0.0)
    return least - _SLIP * (rows.price[i] + (slope * ends if width > 0 else 0.0))


@compiled
def _lower(one: float, other: float) -> float:
    """NaN counts as no bound at all."""
    return min(one, other) if other == other else -math.inf


@compiled
def _least_on(
    terms: tuple[float, float, float, float], first: float, last: float, slope: float, start: float
) -> float:
    """Of ``β (f − middle) + ½ d (f − score)² + slope (f − start)``, for f from first to last.

    An error in the minimiser raises that by ½ d error² only, which the last term of `size` covers.
    """
    beta, middle, d, score = terms
    best = score - (beta + slope) / d if beta + slope != 0 else score  # infinite if d is 0
    f = min(max(best, first), last)
    if math.isinf(f):
        return -math.inf
    value = beta * (f - middle) + d * (f - score) ** 2 / 2 + slope * (f - start)
    size = abs(beta) * (abs(f) + abs(middle)) + abs(slope) * (abs(f) + abs(start))
    size += d * ((f - score) ** 2 + EPSILON * score**2)
    return value - _SLIP * size
