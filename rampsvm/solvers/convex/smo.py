"""Kernel SVMs by sequential minimal optimisation, for classification and regression alike.

SMO moves pairs of multipliers, keeping ``Σβ = 0``. A bias that is not free is one more row, with a
zero kernel column and so the decision value b: its loss is ``½b²``, or the constraint b = 0.

Shrinking: the tolerance falls in stages, and each stage works only on the rows that can still be
part of a violating pair. The others' scores are brought up to date before a value is reported.
"""

import math
from collections.abc import Callable

import numpy as np

from rampsvm.core.gram import Gram
from rampsvm.core.terms import Terms
from rampsvm.numerics.arrays import EPSILON, Floats, Ints
from rampsvm.numerics.simd import DOUBLES
from rampsvm.solvers.convex import smo_steps
from rampsvm.solvers.convex.coordinates import Coordinates, coordinates_of, multipliers
from rampsvm.solvers.convex.fit import Fit, dual_bias, primal_value
from rampsvm.solvers.convex.smo_steps import SmoState, WorkingSet

_BATCH = 64  # columns fetched at once, enough for BLAS to be efficient
_STAGE = 0.25  # each stage's tolerance, over the widest violation
_SHRINK_BELOW = 0.7  # shrinking empties the cache, so it must drop many rows
_CELLS_BETWEEN_POLLS = 10_000_000  # about a hundredth of a second


class Smo:
    def __init__(self, gram: Gram, bias: str, cache_mb: float, shrinking: bool) -> None:
        self.gram, self.bias, self.shrinking = gram, bias, shrinking
        rows = gram.n + 1
        cells = int(min(max(cache_mb * 2**20 / 8, 4 * rows), rows * rows))
        self.memory = np.zeros(cells + DOUBLES)[:cells]
        self.largest = float(np.abs(gram.diagonal).max())

    def fit(
        self, terms: Terms, gap: float, should_stop: Callable[[], bool], start: Fit | None = None
    ) -> Fit:
        at, scores = self._begin(terms, start)
        tolerance, peak = math.inf, 0.0 if start is None else float(start.alpha.sum())
        while True:
            size = float(np.abs(at.beta).sum())
            if peak > 4 * size:  # the scores carry the rounding of multipliers far above these
                scores[:-1] = self.gram.gram_times(at.beta[:-1])
                tolerance, peak = math.inf, size
            peak = max(peak, size)
            fit = self._evaluate(terms, at.beta[:-1], scores[:-1])
            noise = 64 * EPSILON * (1 + float(np.abs(scores).max()))
            if fit.within(gap) or should_stop() or tolerance <= noise:
                return fit
            rounds = _Stages(self, terms, at, scores, should_stop)
            tolerance = rounds.run(tolerance, noise, gap, max(fit.dual, 0.0))
            if rounds.unbounded:  # two rows that must be separated look alike to the kernel
                return fit

    def _begin(self, terms: Terms, start: Fit | None) -> tuple[Coordinates, Floats]:
        """A feasible β near the start's, with the bias row last, and its scores."""
        at = coordinates_of(terms, None if start is None else start.alpha)
        scores = np.zeros(self.gram.n)
        if start is not None:
            if self.bias == "free":
                _rebalance(at.beta, terms.shortfall(start.scores).max(axis=0))
            change = at.beta - terms.signed(start.alpha)
            scores = start.scores - start.b + self.gram.gram_times(change)
        reach = 0.0 if self.bias == "free" else math.inf
        last = (-at.beta.sum() * (reach > 0), -reach, reach, 0, 0, self.bias == "penalized", 1)
        return Coordinates(*map(np.append, at, last)), np.append(scores, 0.0)

    def _evaluate(self, terms: Terms, beta: Floats, scores: Floats) -> Fit:
        alpha, b = multipliers(terms, beta), dual_bias(self.bias, terms, beta, scores)
        squared_norm = float(beta @ scores) + (b * b if self.bias == "penalized" else 0.0)
        primal = primal_value(terms, squared_norm, scores + b)
        # What rounding has left of Σβ = 0 is paid for at the largest b that could be optimal.
        reach = np.abs(terms.target).max() + math.sqrt(abs(squared_norm) * self.largest) * 2
        imbalance = abs(beta.sum()) * reach * (self.bias == "free")
        error = float(np.abs(beta) @ self.gram.expansion_error(beta))
        dual = terms.gain(alpha) - (squared_norm + error) / 2 - imbalance
        return Fit(np.empty(0), b, alpha, scores + b, primal, dual)


def _with_padding(values: Floats, filler: float) -> Floats:
    return np.append(values, np.full(DOUBLES, filler))[: len(values)]


def _rebalance(beta: Floats, shortfall: Floats) -> None:
    """Restore ``Σβ = 0`` by taking from the heavier side's rows that need their β least."""
    excess = float(beta.sum())
    heavy = np.flatnonzero(beta * excess > 0)
    heavy = heavy[np.argsort(shortfall[heavy])]
    size = np.abs(beta[heavy])
    beta[heavy] = math.copysign(1, excess) * np.clip(np.cumsum(size) - abs(excess), 0, size)


class _Stages:
    """One pass from all rows down to a few, at ever lower tolerances."""

    def __init__(
        self,
        smo: Smo,
        terms: Terms,
        at: Coordinates,
        scores: Floats,
        should_stop: Callable[[], bool],
    ) -> None:
        self.smo, self.terms, self.at, self.scores = smo, terms, at, scores
        self.should_stop = should_stop
        self.unbounded = False
        self.state = SmoState.zeros()
        self.left_behind: list[tuple[Ints, Floats]] = []
        """Rows that were shrunk away, each group with the β that its scores are for."""
        self._open(np.arange(len(scores)))

    def run(self, tolerance: float, noise: float, gap: float, dual: float) -> float:
        """Go on until the working set's own gap is closed. Returns the tolerance reached."""
        while not self.should_stop() and not self.unbounded:
            rising, falling = self.work.rise - self.work.scores, self.work.fall - self.work.scores
            widest = float(rising.max() - falling.min())
            if widest <= noise:
                tolerance = noise if not self.left_behind else tolerance
                break
            involved = (rising > falling.min()) | (falling < rising.max())
            involved[-1] = True
            if self.smo.shrinking and involved.mean() < _SHRINK_BELOW:
                self._shrink(involved)
            steps = self.state.steps
            tolerance = max(_STAGE * widest, noise / 2)
            self._descend(tolerance)
            if self.state.steps == steps:
                tolerance = noise
            if tolerance <= noise or self._own_gap(tolerance) < 0.5 * gap * (
                dual + self.state.gained
            ):
                break
        self._close()
        for rows, beta in self.left_behind:
            self.scores[rows] += self.smo.gram.gram_times((self.at.beta - beta)[:-1], rows)
        return tolerance

    def _open(self, rows: Ints) -> None:
        """Make these rows, of which the bias row is last, the working set."""
        self.rows, m = rows, len(rows)
        slots = min(m, len(self.smo.memory) // m)
        at, diagonal = self.at.take(rows), np.append(self.smo.gram.diagonal[rows[:-1]], 0.0)
        scores = _with_padding(self.scores[rows], 0.0)
        stiffness = _with_padding(diagonal + at.softness, 0.0)
        rise, fall, hidden = (_with_padding(np.full(m, x), x) for x in (-np.inf, np.inf, np.inf))
        cache = self.smo.memory[: slots * m].reshape(slots, m)
        self.work = work = WorkingSet(
            at, scores, rise, fall, diagonal, stiffness, cache, np.full(m, -1), hidden, self.state
        )
        smo_steps.fill_slopes(work.at, work.rise, work.fall)
        self.owner, self.next_slot = np.full(slots, -1), 0
        self.in_gram = np.append(rows[:-1], 0)  # any row stands in for the bias row, then is zeroed
        self.fill = self.smo.gram.gram_against(self.in_gram)

    def _close(self) -> None:
        self.at.beta[self.rows], self.scores[self.rows] = self.work.at.beta, self.work.scores

    def _shrink(self, kept: np.ndarray) -> None:
        self._close()
        self.left_behind.append((self.rows[~kept], self.at.beta.copy()))
        self._open(self.rows[kept])

    def _descend(self, tolerance: float) -> None:
        """Step to the tolerance, or for long enough that shrinking is worth another look."""
        m = len(self.rows)
        until = self.state.steps + max(m // 4, 1000)
        while self.state.steps < until and not self.should_stop():
            steps = min(until - self.state.steps, 1 + _CELLS_BETWEEN_POLLS // m)
            outcome = smo_steps.take_steps(self.work, tolerance, steps)
            if outcome == smo_steps.HUNGRY:
                if not self._fetch(tolerance):
                    return
            elif outcome != smo_steps.PAUSED:
                self.unbounded = outcome == smo_steps.UNBOUNDED
                return

    def _fetch(self, tolerance: float) -> bool:
        """Cache the rows that violate most, in place of the oldest. False if there are none."""
        work, count = self.work, max(1, min(_BATCH, len(self.owner) // 2) // 2)
        rising, falling = work.rise - work.scores, work.fall - work.scores
        if not rising.max() - falling.min() > tolerance:
            return False
        wanted = []
        for urgency in (rising - falling.min(), rising.max() - falling):
            rows = np.flatnonzero((urgency >= 0.3 * urgency.max()) & (work.slot < 0))
            wanted.append(
                rows[np.argpartition(-urgency[rows], count)[:count]] if len(rows) > count else rows
            )
        rows = np.union1d(*wanted)
        first = self.next_slot if self.next_slot + len(rows) <= len(self.owner) else 0
        slots, self.next_slot = slice(first, first + len(rows)), first + len(rows)
        evicted = self.owner[slots][self.owner[slots] >= 0]
        work.slot[evicted], work.hidden[evicted] = -1, np.inf
        work.slot[rows] = first + np.arange(len(rows))
        work.hidden[rows] = 0.0
        self.owner[slots] = rows
        if len(rows):
            block = work.columns[slots]
            self.fill(self.in_gram[rows], block)
            block[:, -1] = 0.0
            block[rows == len(self.rows) - 1] = 0.0
        return len(rows) > 0

    def _own_gap(self, tolerance: float) -> float:
        """The working set's part of the duality gap."""
        beta, scores = self.work.at.beta[:-1], self.work.scores[:-1]
        terms = self.terms.take(self.rows[:-1])
        if terms.hard:
            return tolerance * float(np.abs(self.at.beta).sum() + np.abs(beta).sum())
        rising, falling = self.work.rise - self.work.scores, self.work.fall - self.work.scores
        b = (rising.max() + falling.min()) / 2 if self.smo.bias == "free" else rising[-1]
        if not math.isfinite(b):
            return 0.0
        return terms.loss(scores + b) - terms.gain(multipliers(terms, beta)) + beta @ (scores + b)
