"""Chooses the rows of a core, and learns which rows good models give up.

Every core holds a row that a good model gives up, and is wasted if it holds several. Those rows are
not known. But when no further core can be found, the last model tried meets all the rows that are
left, and so resembles a good one. A row's *activity* is a running mean of its shortfall under such
models. A core starts with the most violated row, and goes on with ones of low activity.

Violations are measured relative to a row's leverage, as distances in the data's own metric. These
are only choices, so single precision will do.
"""

from typing import NamedTuple

import numpy as np

from rampsvm.numerics.arrays import Floats, Singles, median
from rampsvm.numerics.jit import inlined, vectorised
from rampsvm.numerics.simd import SINGLES, find_peak, load, padded, spread, track_peak
from rampsvm.numerics.vectors import combine
from rampsvm.solvers import effort
from rampsvm.solvers.active_set.constraints import PaddedRows
from rampsvm.solvers.active_set.solver import ActiveSet
from rampsvm.solvers.effort import work_of

_THRIFT = 10.0  # how strongly a core avoids a second active row
_RATE = 0.15  # a mean over the last half dozen ancestors
_FULL_SHORTFALL = 9.0  # at which a row is as active as can be
_SLIP = 1e-5  # of a target: within single precision's rounding
_METRIC_ROWS = 5_000  # a sample is enough for a covariance


class Chooser(NamedTuple):
    lines: Singles
    """``y·(x, 1)`` for the rows scaled to length 1 at most, one column each."""
    model: Singles
    targets: Singles
    nearness: Singles
    """A falling function of the leverage, whose median is 1."""
    activity: Singles
    for_first: Singles
    for_later: Singles
    """The weight of each row's violation; 0 if the row is not on offer."""


def new_chooser(rows: PaddedRows) -> Chooser:
    d, n = rows.columns.shape
    lines = np.zeros((d + 1, padded(n, SINGLES)), np.float32)
    may_be_offered = np.isfinite(rows.prices)  # the others may be far
    lines[d, :n] = rows.y * may_be_offered
    lines[:d, :n] = rows.columns / (rows.facts.radius or 1.0) * lines[d, :n]
    targets, nearness, *others = np.zeros((5, lines.shape[1]), np.float32)
    lenient = rows.targets - _SLIP * np.abs(rows.targets)
    targets[:n] = np.clip(lenient, -1e30, 1e30) * may_be_offered
    nearness[:n] = _leverages(rows) ** -0.65
    return Chooser._make([lines, np.zeros(d + 1, np.float32), targets, nearness, *others])


def _leverages(rows: PaddedRows) -> Floats:
    """Relative to their median. Far rows are drawn in, and thin directions widened."""
    typical = float(median(rows.norms)) or float(rows.facts.radius) or 1.0
    lines = np.vstack([rows.columns / typical, np.full(len(rows.y), len(rows.columns) ** -0.5)])
    sample = lines[:, :: 1 + len(rows.y) // _METRIC_ROWS]
    sample = sample / np.linalg.norm(sample, axis=0)
    metric = sample @ sample.T + 0.1 * sample.shape[1] / len(lines) * np.eye(len(lines))
    leverages = np.einsum("ji,ji->i", lines, np.linalg.solve(metric, lines))
    return np.clip(leverages / median(leverages), 1e-30, 1e30)


@inlined
def set_on_offer(chooser: Chooser, row: int, on_offer: bool) -> None:
    weight = chooser.nearness[row] * np.float32(on_offer)
    chooser.for_first[row] = weight
    chooser.for_later[row] = weight / np.float32(1 + np.float32(_THRIFT) * chooser.activity[row])


@inlined
def next_row(chooser: Chooser, qp: ActiveSet, rows: PaddedRows, is_first: bool) -> int:
    """The row on offer with the highest weighted violation under the solver's model, or −1."""
    d, weights = len(rows.columns), chooser.for_first if is_first else chooser.for_later
    for j in range(d):
        chooser.model[j] = -qp.w[j] * rows.facts.radius
    chooser.model[d] = -qp.state.b
    peaks = starts = spread(np.float32(0))
    for start in range(0, len(weights), SINGLES):
        violations = combine(load(chooser.targets, start), chooser.model, chooser.lines, start)
        weighted = violations * load(weights, start)
        peaks, starts = track_peak(peaks, starts, weighted, spread(np.float32(start)))
    qp.state.work += work_of(effort.CORE_ROW, len(weights), len(weights) * d)
    peak, row = find_peak(peaks, starts)
    return row if peak > 0 else -1


@vectorised
def learn(chooser: Chooser, margins: Floats) -> None:
    for i in range(len(margins)):
        shortfall = (1 - margins[i]) * (1 + chooser.nearness[i]) / 2 / _FULL_SHORTFALL
        shortfall = (shortfall if shortfall < 1 else 1.0) if shortfall > 0 else 0.0
        chooser.activity[i] += _RATE * (shortfall - chooser.activity[i]) + 1e-20  # no denormals
