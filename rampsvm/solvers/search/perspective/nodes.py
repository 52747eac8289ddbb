"""A node of the tree: its bound, and how to split it.

A node confines each row to some pieces of its loss, and the centre's score to an interval. A row
that is decided needs no curvature, so the others get more.
"""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from rampsvm.core.problem import Problem
from rampsvm.numerics.arrays import EPSILON, Floats, Singles
from rampsvm.solvers import effort
from rampsvm.solvers.search.perspective.certificate import Eigenvalue, bound_of
from rampsvm.solvers.search.perspective.rows import (
    ABOVE,
    BELOW,
    Pieces,
    Restated,
    Rows,
    restate,
    used_rows,
)
from rampsvm.solvers.search.perspective.sweeps import Centre, State, sweep

_TUNING_SWEEPS = 10  # from a parent's solution, which bring the eigenvalue within 1% of 1
_SETTLING_SWEEPS = 8  # of β alone, once d has been scaled down
_FIRST_EXCESS, _EXCESS_GROWTH = 1e-3, 3.0  # of the eigenvalue over 1, from try to try
_TRIES = 12
_FEW_ROWS = 1_000  # whose sweep takes a millisecond
_NEGLIGIBLE = 1e-11  # of the objective; a node that could gain less is left as it is
_TRIAL_RADIUS = 0.1
_LEAST_VARIANCE = 0.01  # so that the interval is split when nothing else would gain
_CHEAP_INTERVAL = 1e-5  # of the objective: twice what an interval need cost at least
_NOISE = 0.02  # in Γ, for which 0 is a fixed point


class Start(NamedTuple):
    """A solution to go on from."""

    beta: Floats
    columns: Singles
    tau: float
    excess: float


class Node(NamedTuple):
    bound: float
    pieces: Pieces
    interval: tuple[float, float]
    """Of the centre's score. Only a node that has decided no row has an infinite end."""
    start: Start | None = None


class Visit(NamedTuple):
    bound: float
    children: list[Node]
    """They cover the node. There are none if it is at the cut-off, or cannot be improved."""
    state: State
    work: float


def visit(
    restated: Restated, cutoff: float, is_time_up: Callable[[], bool], node: Node, seed: int
) -> Visit:
    rows, state = _prepared(restated, node, np.random.default_rng(seed))
    state.centre.most_tau = state.centre.radius**2 / (_CHEAP_INTERVAL * cutoff)
    if not _tune(rows, state, _TUNING_SWEEPS * (1 if node.start else 2), is_time_up):
        return Visit(node.bound, [node], state, 0.0)
    unsettled = state.centre.change
    start = Start(state.beta.copy(), state.columns, state.centre.tau, 0.0)
    shares = state.curvatures * state.variances / 2
    excess, work = _scale_down(rows, state, node.start.excess if node.start else 10 * _FIRST_EXCESS)
    sweep(rows, state, _SETTLING_SWEEPS, 0.0, False)
    found = (bound_of(rows, state) + restated.constant) * (1 - 2 * EPSILON)
    n = len(state.beta)
    work += effort.PERSPECTIVE_NODE + effort.GRAM_LINE * n * (state.centre.updates + 2 * n)
    bound = found if found > node.bound else node.bound  # which NaN never is
    if bound >= cutoff or math.isnan(unsettled):
        return Visit(bound, [], state, work)
    lost = min(excess * shares.sum() + unsettled, bound - node.bound)
    node = node._replace(bound=bound, start=start._replace(excess=excess))
    return Visit(bound, _split(restated, node, state, shares, lost, cutoff), state, work)


def choose_centre(
    problem: Problem, scores: Floats, is_time_up: Callable[[], bool]
) -> tuple[Floats, float, Start | None]:
    """Each used row's weight in the centre, the centre's score among these, and a start.

    The top eigenvalue is least about the mean by curvature, which a trial about the mean shows.
    """
    scores = scores[used_rows(problem)]
    if problem.bias != "free":
        return np.zeros(len(scores)), 0.0, None
    even, likely = np.full(len(scores), 1 / len(scores)), float(scores.mean())
    trial, radius = restate(problem, even, likely), _TRIAL_RADIUS * problem.unit
    node = Node(0.0, trial.pieces, (likely - radius, likely + radius))
    rows, state = _prepared(trial, node, np.random.default_rng(0))
    _tune(rows, state, _TUNING_SWEEPS, is_time_up)
    if not 0 < state.curvatures.sum() < math.inf:
        return even, likely, None
    centre = state.curvatures / state.curvatures.sum()
    start = Start(state.beta, state.columns, state.centre.tau, 10 * _FIRST_EXCESS)
    return centre, float(centre @ scores), start


def _tune(rows: Rows, state: State, sweeps: int, is_time_up: Callable[[], bool]) -> bool:
    """Returns whether there was time for all the sweeps."""
    at_once = sweeps if len(state.beta) <= _FEW_ROWS else 1
    for _ in range(sweeps // at_once):
        if is_time_up():
            return False
        sweep(rows, state, at_once, 0.0, True)
    return True


def _prepared(restated: Restated, node: Node, rng: np.random.Generator) -> tuple[Rows, State]:
    """On a half-line of the centre's score, the losses that grow along it are least at its end."""
    rows, pieces, (first, last) = restated.rows, node.pieces, node.interval
    n, centre = len(pieces), Centre.zeros()
    centre.most_tau = math.inf
    columns = _NOISE * rng.standard_normal((_rank(n), n), np.float32)
    if node.start is None:
        beta, tau = np.zeros(n), 1 / n
        columns *= rows.price.astype(np.float32)
    else:
        beta, tau = node.start.beta.copy(), node.start.tau or 1 / n
        columns = node.start.columns + columns * np.abs(beta, dtype=np.float32)
    if math.isinf(first) or math.isinf(last):
        is_above = math.isinf(last)
        rows, pieces = rows.one_sided(is_above), pieces & ~np.uint8(BELOW if is_above else ABOVE)
        centre.middle = first if is_above else last
    elif first < last:
        centre.middle, centre.tau = first / 2 + last / 2, tau
        centre.radius = max(last - centre.middle, centre.middle - first) * (1 + 4 * EPSILON)
    else:
        centre.middle = first
    return rows, new_state(rows, pieces, beta, columns, centre)


def new_state(rows: Rows, pieces: Pieces, beta: Floats, columns: Singles, centre: Centre) -> State:
    centre.total = beta.sum()
    n, totals = len(beta), columns.sum(axis=1, dtype=float)
    curvatures = np.full(n, 1e-300 * (len(columns) > 0))  # not 0, so that each line of Γ is renewed
    scratch = np.zeros(len(columns)), np.zeros(n)
    return State(pieces, beta, rows.gram @ beta, curvatures, columns, totals, *scratch, centre)


def _rank(n: int) -> int:
    """Of Γ. More columns give the same bound in fewer, dearer sweeps."""
    return 8 if n <= _FEW_ROWS else 16


def _scale_down(rows: Rows, state: State, earlier: float) -> tuple[float, float]:
    """Divide d by a proved limit on the top eigenvalue. Returns its excess over 1, and the work."""
    eigenvalue = Eigenvalue(rows, state.curvatures, state.centre.tau)
    excess, work = max(earlier / _EXCESS_GROWTH, _FIRST_EXCESS / _EXCESS_GROWTH**3), 0.0
    for _ in range(_TRIES):
        work += effort.CHOLESKY.fixed + effort.CHOLESKY.per_row * eigenvalue.size**2
        work += effort.CHOLESKY.per_cell * eigenvalue.size**3
        if eigenvalue.is_below(1 + excess):
            state.curvatures[:] /= 1 + excess
            return excess, work
        excess *= _EXCESS_GROWTH
    state.curvatures[:] = 0
    return earlier, work


def _split(
    restated: Restated, node: Node, state: State, shares: Floats, lost: float, cutoff: float
) -> list[Node]:
    """By whatever costs the bound most: a row's gamble, the centre's, or sweeps that were not made.

    `shares` are what each row's variance costs, and `lost` is what further sweeps may gain.
    """
    (first, last), centre = node.interval, state.centre
    if math.isinf(last):
        return _with_cut(node, first + (first - restated.likely_score))
    if math.isinf(first):
        return _with_cut(node, last + (last - restated.likely_score))
    row, of_centre = int(np.argmax(shares * np.sqrt(state.variances))), 0.0
    if centre.radius > 0:
        variance = centre.radius**2 - (centre.tau * centre.total) ** 2
        of_centre = max(variance, _LEAST_VARIANCE * centre.radius**2) / (2 * centre.tau)
    most = max(lost, of_centre, shares[row])
    if not most > _NEGLIGIBLE * cutoff:
        return []
    if most == lost:
        return [node]
    if most == of_centre:
        return _with_cut(node, centre.middle)
    score, rows = state.scores[row], restated.rows
    outer = BELOW if rows.low[row] - score > score - rows.high[row] else ABOVE
    given_up, others = node.pieces.copy(), node.pieces.copy()
    given_up[row] &= outer
    others[row] -= given_up[row]
    return [node._replace(pieces=each) for each in (others, given_up) if each[row]]


def _with_cut(node: Node, cut: float) -> list[Node]:
    first, last = node.interval
    if not first < cut < last:
        return []
    return [node._replace(interval=each) for each in ((first, cut), (cut, last))]
