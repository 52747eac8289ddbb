"""Local search over the outlier set, for problems of up to a few thousand rows."""

import math
from typing import NamedTuple

import numpy as np

from rampsvm.numerics.arrays import Bools, Floats, Ints
from rampsvm.presolve.reduced import NEARLY, Reduced
from rampsvm.solvers import effort
from rampsvm.solvers.active_set.constraints import rows_of
from rampsvm.solvers.active_set.snapshots import new_snapshots
from rampsvm.solvers.active_set.solver import new_active_set
from rampsvm.solvers.heuristics.cccp import best_scale
from rampsvm.solvers.heuristics.insertion import fit_kept, insert_in_order

_DESCENT_ROUNDS = 30  # only a guard: the outliers settle sooner
_PATIENCE = 60  # moves without a gain, after which a fresh start is the better bet
_RISE, _FALL, _LEAST_RATE = 2.0, 1.4, 0.1  # so that a third of the moves exceed max_outliers


class Candidate(NamedTuple):
    value: float
    point: Floats
    margins: Floats
    multipliers: Floats | None = None

    @staticmethod
    def at(reduced: Reduced, point: Floats) -> "Candidate":
        return Candidate(reduced.value(point), point, reduced.margins(point))


def classes_of(reduced: Reduced) -> list[Ints]:
    """The samples of each class. A regression has one."""
    labels = reduced.y[: reduced.samples]
    return [members for y in (-1, 1) if len(members := np.flatnonzero(labels == y))]


class LocalSearch:
    """Moves from model to model, and rebuilds each by insertion, in a perturbed order.

    It accepts slightly worse models, and starts afresh when it has not improved for a while.
    """

    def __init__(self, reduced: Reduced, rng: np.random.Generator) -> None:
        self.reduced, self.rng = reduced, rng
        self.rows = rows_of(reduced)
        self.qp = new_active_set(self.rows, walled=reduced.max_outliers < math.inf)
        self.saved = new_snapshots(self.qp, 1)
        self.step_loss = reduced.loss.jumps
        self.best = self.current = Candidate.at(reduced, np.zeros(reduced.X.shape[1] + 1))
        self._best_since_restart = self.best.value
        self._stale = 0
        self._price = float(reduced.loss.height * np.median(reduced.costs[: reduced.samples]))
        self._rate = self._price
        """What a row's place under ``max_outliers`` is taken to be worth."""

    @property
    def work(self) -> float:
        return float(self.qp.state.work)

    def polish(self, point: Floats) -> Candidate:
        """Fix the outliers and solve the convex rest exactly, until that changes nothing."""
        if self.step_loss and self.reduced.is_bare:
            penalty = float(point[:-1] @ point[:-1]) / 2
            point = point * best_scale(self.reduced.margins(point), self.reduced.costs, penalty)
        best = Candidate.at(self.reduced, point)
        for _ in range(_DESCENT_ROUNDS):
            margins = np.empty_like(best.margins)
            value = fit_kept(
                self.qp, self.rows, self._to_keep(best.margins), 2 * best.value, margins
            )
            if not value <= best.value * (1 + 1e-7):
                break
            improved = value < best.value * (1 - 1e-9)
            best = self._candidate(value, margins)._replace(multipliers=self._multipliers())
            if not improved:
                break
        return best

    def _to_keep(self, margins: Floats) -> Bools:
        """All but the rows beyond the kink. Only the lowest ``max_outliers`` go."""
        reduced = self.reduced
        kept = reduced.trusted | (margins > reduced.loss.kink - NEARLY * self.step_loss)
        if reduced.max_outliers < math.inf:
            lowest = np.flatnonzero(~kept)[np.argsort(margins[~kept])]
            kept[lowest[np.cumsum(reduced.counts[lowest]) > reduced.max_outliers]] = True
        return kept

    def fit_rows(self, kept: Bools) -> Floats:
        """The point that solves the convex problem on these rows, or a rough one if it is poor."""
        margins = np.empty(len(kept))
        kept = kept | (np.arange(len(kept)) >= self.reduced.data_rows)
        value = fit_kept(self.qp, self.rows, kept, 2 * self.best.value, margins)
        return self._candidate(value, margins).point

    def start_from(self, point: Floats) -> None:
        """Descend from a point, by the convex rest and by insertion."""
        self.adopt(self.polish(point))
        self.adopt(self._insert(np.argsort(-self.reduced.margins(point)), math.inf))

    def adopt(self, candidate: Candidate) -> None:
        """Go on from the candidate if it is the best so far."""
        if candidate.value < self.best.value:
            self.best = self.current = candidate
            self._best_since_restart, self._stale = candidate.value, 0

    def move(self) -> None:
        if self._stale >= _PATIENCE:
            self.restart()
            return
        threshold = self.current.value + 0.5 * self._price * self.rng.exponential()
        found = self._insert(self._perturbed_order(), threshold + self._price)
        self._stale += 1
        if found.value < threshold:
            self.current = found
        if found.value < self._best_since_restart * (1 - 1e-9):
            self._best_since_restart, self._stale = found.value, 0
        self.adopt(found)

    def restart(self) -> None:
        """Go on from a model that a few random rows define, which may all be clean."""
        reduced, d = self.reduced, self.reduced.X.shape[1]
        kept = np.zeros(reduced.samples, dtype=bool)
        for members in classes_of(reduced):
            fewest = d + 1 if reduced.problem.loss.regression else 1
            count = min(len(members), int(self.rng.integers(fewest, d + 3)))
            kept[self.rng.choice(members, count, replace=False)] = True
        margins = reduced.margins(self.fit_rows(np.resize(kept, len(reduced.y))))
        self.current = self._insert(np.argsort(-margins), math.inf)
        self._best_since_restart, self._stale = self.current.value, 0
        self.adopt(self.current)

    def _perturbed_order(self) -> Ints:
        margins = self.current.margins
        spread = float(np.partition(np.abs(margins - 1), len(margins) // 2)[len(margins) // 2])
        noise = (spread + 0.1) * self.rng.random() ** 2 * self.rng.standard_normal(len(margins))
        priority = margins + noise
        outliers = np.flatnonzero(margins < self.rows.facts.kink - NEARLY)
        if outliers.size:
            # Of two random outliers, the one nearer to the margin goes to the front.
            pair = outliers[self.rng.integers(outliers.size, size=2)]
            priority[pair[margins[pair].argmax()]] = np.inf
        return np.argsort(-priority)

    def _insert(self, order: Ints, hopeless: float) -> Candidate:
        reduced, margins = self.reduced, np.zeros(len(order))
        if len(order) > reduced.data_rows:  # the penalty and the constraints come first
            order = order[np.argsort(order < reduced.data_rows, kind="stable")]
        value = insert_in_order(
            self.qp, self.rows, self.saved, order, self._rate, hopeless, margins
        )
        found = self._candidate(value, margins)
        if reduced.max_outliers == math.inf:
            return found
        overspent = value < math.inf and reduced.excess(margins) > 0
        rate = self._rate * (_RISE if overspent else 1 / _FALL)
        self._rate = min(max(rate, _LEAST_RATE * self._price), reduced.infeasible_cost)
        return self.polish(found.point) if overspent else found

    def _candidate(self, value: float, margins: Floats) -> Candidate:
        self.qp.state.work += effort.MOVE.fixed + effort.MOVE.per_row * len(margins)
        return Candidate(
            value, np.append(self.qp.w[: len(self.rows.columns)], self.qp.state.b), margins
        )

    def _multipliers(self) -> Floats:
        constraints, size = self.qp.constraints, self.qp.state.height
        signed = np.zeros(len(self.rows.y))
        signed[constraints.row[:size]] = constraints.sign[:size] * constraints.alpha[:size]
        return signed
