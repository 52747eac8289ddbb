"""Linear SVMs on sparse or very wide data, by coordinate descent in the dual.

Rows are visited in random order, and those held at the end of their range are set aside until the
next check (Hsieh et al., ICML 2008). The data stays in CSR form.

A free bias asks ``Σβ = 0``, which single coordinates cannot keep. So b is that constraint's
multiplier in an augmented Lagrangian: within a pass ``b = b₀ + ρ Σβ``, and each pass starts from
the last one's b. With ρ = 1 and b₀ = 0 the same loop gives a penalised bias, and with ρ = 0 none.
"""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from rampsvm.core.terms import Terms
from rampsvm.numerics.arrays import Floats, Ints
from rampsvm.numerics.jit import Record, entry_point, vectorised
from rampsvm.solvers.convex.coordinates import (
    Coordinates,
    best_length,
    coordinates_of,
    move,
    multipliers,
    next_stop,
    rise_and_fall,
)
from rampsvm.solvers.convex.duality import Design
from rampsvm.solvers.convex.fit import Fit, dual_bias, primal_value

_BIAS_STIFFNESS = 0.2  # ρ over the mean ‖x‖²: more slows the steps, less lets Σβ drift
_PASSES_BETWEEN_CHECKS = 300  # a check reads all rows, and a shrunk pass few


class PassState(Record):
    b: float
    rho: float
    total: float  # Σβ
    slack: float  # a row held this firmly at the end of its range is set aside
    worst: float  # the steepest slope of the pass


class SparseRows(NamedTuple):
    starts: np.ndarray
    columns: np.ndarray
    values: Floats
    squared_norms: Floats


def fit_sparse(
    design: Design,
    terms: Terms,
    gap: float,
    should_stop: Callable[[], bool],
    start: Fit | None = None,
    shrinking: bool = True,
) -> Fit:
    X, free = design.X, design.bias == "free"
    rows = SparseRows(
        X.indptr.astype(np.uint64), X.indices.astype(np.uint32), np.array(X.data), design.norms**2
    )
    at = coordinates_of(terms, None if start is None else start.alpha)
    w = X.T @ at.beta
    state = PassState.zeros()
    state.rho = (
        _BIAS_STIFFNESS * (rows.squared_norms.mean() or 1) if free else design.bias != "none"
    )
    state.total = at.beta.sum()
    state.b = start.b if free and start else state.rho * state.total
    rng, tolerance = np.random.default_rng(0), 0.1 * (float(np.abs(terms.target).mean()) or 1)
    while True:
        order, state.slack = np.flatnonzero(at.high > at.low), math.inf
        for _ in range(_PASSES_BETWEEN_CHECKS):
            rng.shuffle(order)
            order = order[: _one_pass(rows, at, w, order, state)]
            state.b += state.rho * state.total * free
            state.slack = state.worst if shrinking else math.inf
            if state.worst < tolerance or should_stop():
                break
        fit = _evaluate(design, terms, w.copy(), at.beta)
        if fit.within(gap) or should_stop() or tolerance < 1e-14:
            return fit
        if state.worst < tolerance:  # the gap falls in step with the worst slope
            wanted = gap * fit.primal / (fit.primal - fit.dual) if fit.primal < math.inf else 0.0
            tolerance = (
                state.worst * min(max(0.5 * wanted, 0.03), 0.5) if state.worst else tolerance / 30
            )


def _evaluate(design: Design, terms: Terms, w: Floats, beta: Floats) -> Fit:
    scores, alpha = design.X @ w, multipliers(terms, beta)
    b = dual_bias(design.bias, terms, beta, scores)
    primal = primal_value(terms, design.squared_norm(w, b), scores + b)
    return Fit(w, b, alpha, scores + b, primal, design.dual_value(terms, alpha))


@entry_point
def _one_pass(rows: SparseRows, at: Coordinates, w: Floats, order: Ints, state: PassState) -> int:
    """Optimise each row in turn. Moves those still in play to the front and counts them."""
    kept, state.worst = 0, 0.0
    for i in order:
        score = _row_times(rows, i, w) + state.b
        rise, fall = rise_and_fall(at, i)
        slope = max(rise - score, score - fall)
        if slope < -state.slack:
            continue
        order[kept] = i
        kept += 1
        if slope > 0:
            state.worst = max(state.worst, slope)
            direction = 1.0 if rise - score > 0 else -1.0
            up, down = (i, -1) if direction > 0 else (-1, i)
            room = direction * (next_stop(at, i, direction) - at.beta[i])
            curvature = rows.squared_norms[i] + state.rho + 1e-30
            change = move(at, i, direction, best_length(at, up, down, slope, curvature, room))
            for k in range(rows.starts[i], rows.starts[i + 1]):
                w[rows.columns[k]] += change * rows.values[k]
            state.total += change
            state.b += state.rho * change
    return kept


@vectorised
def _row_times(rows: SparseRows, i: int, w: Floats) -> float:
    total = 0.0
    for k in range(rows.starts[i], rows.starts[i + 1]):
        total += rows.values[k] * w[rows.columns[k]]
    return total
