"""Turns a node's random model into a real one, by CCCP over the same sweeps."""

import math

import numpy as np

from rampsvm.core.model import Model
from rampsvm.numerics.arrays import Floats
from rampsvm.solvers import effort
from rampsvm.solvers.search.perspective.nodes import new_state
from rampsvm.solvers.search.perspective.rows import KEPT, Restated, Rows
from rampsvm.solvers.search.perspective.sweeps import Centre, State, sweep

_ROUNDS = 8
_SWEEPS = 5  # between moves of the centre's score
_ROUGH, _FINE = (1e-3, 6), (1e-8, 200)  # a tolerance, and how often the centre may move
_NEARLY_MET = 0.3  # under the step loss, a row that lacks less is kept
_HOPE = 1.002  # times the incumbent's objective, below which a rough model is refined


def rounded(restated: Restated, relaxed: State, best: float) -> tuple[Model | None, float]:
    """A model if it may be better than `best`, and the work."""
    rows, n, centre = restated.rows, len(relaxed.beta), Centre.zeros()
    centre.middle = relaxed.centre_score
    if restated.problem.bias == "free":  # the method of multipliers then drives Σβ to 0
        centre.tau = float(rows.gram.diagonal().mean()) / math.sqrt(n)
    columns = np.zeros((0, n), np.float32)
    state = new_state(rows, np.full(n, KEPT, np.uint8), relaxed.beta.copy(), columns, centre)
    reach = np.where(rows.width > 0, rows.width, _NEARLY_MET)
    scores, is_kept = relaxed.scores, np.empty(0)
    for _ in range(_ROUNDS):
        before, is_kept = is_kept, (rows.shortfalls(scores) < reach) | (restated.pieces == KEPT)
        if np.array_equal(before, is_kept):
            break
        convex = rows._replace(slope=np.where(is_kept, rows.slope, 0.0), width=np.full(n, math.inf))
        scores = _fit(convex, state, best, *_ROUGH)
    model = None
    if restated.constant + _value(rows, state, scores, reach) < _HOPE * best:
        _fit(convex, state, best, *_FINE)
        model = restated.model(state.beta, state.centre_score)
    return model, 3 * effort.PERSPECTIVE_NODE + effort.GRAM_LINE * n * (centre.updates + n)


def _fit(rows: Rows, state: State, best: float, tolerance: float, moves: int) -> Floats:
    for _ in range(moves):
        state.centre.middle = state.centre_score
        sweep(rows, state, _SWEEPS, tolerance * best, False)
        if state.centre.change + abs(state.centre.total) * 1e-3 <= tolerance * best:
            break
    return state.scores


def _value(rows: Rows, state: State, scores: Floats, reach: Floats) -> float:
    """An estimate from below, since the fit is rough: the dual value, and the prices."""
    is_given_up = (state.beta == 0) & (rows.shortfalls(scores) >= reach)
    ends = np.where(state.beta > 0, rows.low, np.where(state.beta < 0, rows.high, 0.0))
    dual = state.beta @ (ends - state.centre_score - state.products / 2)
    return float(dual + rows.price @ is_given_up)
