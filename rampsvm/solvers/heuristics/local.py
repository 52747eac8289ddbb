"""Local search over the outlier set, for problems of up to a few thousand rows; see `moves`."""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from rampsvm.numerics.arrays import Bools, Floats, Ints, median, squared_norms
from rampsvm.numerics.chance import new_generator
from rampsvm.presolve.reduced import Reduced
from rampsvm.solvers.active_set.constraints import rows_of
from rampsvm.solvers.active_set.snapshots import new_snapshots
from rampsvm.solvers.active_set.solver import new_active_set
from rampsvm.solvers.heuristics import moves
from rampsvm.solvers.heuristics.moves import BEST, CURRENT, MODELS, POLISHED, TRIAL, Memory, Plan

MOST_ROWS = 1_000  # a move costs the square of the rows
MOST_RANK = 100  # and each step of it the square of the rank

_NEAR_SHARE = 0.7  # of the samples, for the fit without far ones
_MORE_RESTARTS = 4  # a few are cheap, and the moves bring more
_MOST_MOVES = 400


class Candidate(NamedTuple):
    value: float
    point: Floats
    multipliers: Floats | None = None

    @staticmethod
    def at(reduced: Reduced, point: Floats) -> "Candidate":
        return Candidate(reduced.value(point), point)


class Run(NamedTuple):
    """How long the search goes on. The moves end at whichever limit comes first."""

    restarts: int = 0
    moves: int = 0
    work: float = math.inf


_NO_RUN = Run()


def useful_moves(reduced: Reduced, shared_among: int = 1) -> int:
    """For a model that no search will improve. Few rows have few outlier sets worth trying."""
    return min((60 + reduced.samples**2 // 6) // shared_among, _MOST_MOVES)


def classes_of(reduced: Reduced) -> list[Ints]:
    """The samples of each class. A regression has one."""
    labels = reduced.y[: reduced.samples]
    return [members for y in (-1, 1) if len(members := (labels == y).nonzero()[0])]


class LocalSearch:
    def __init__(self, reduced: Reduced, seed: int) -> None:
        self.reduced = reduced
        self.rows = rows_of(reduced)
        self.qp = new_active_set(self.rows, walled=len(reduced.max_outliers) > 0)
        self._saved = new_snapshots(self.qp, 1)
        self._memory = _new_memory(reduced, seed)
        self.moves = 0
        """How many `run` has made."""
        self.best = Candidate(math.inf, np.zeros(reduced.X.shape[1] + 1))
        self.adopt(Candidate.at(reduced, self.best.point))

    @property
    def work(self) -> float:
        return float(self.qp.state.work)

    def polish(self, point: Floats) -> Candidate:
        """Fix the outliers and solve the convex rest exactly, until that changes nothing."""
        self._memory.points[TRIAL] = point
        self._search(moves.POLISH_ONLY, _NO_RUN)
        return self._polished()

    def start_from(self, point: Floats) -> None:
        """Descend from a point, by polishing and by insertion."""
        self._memory.points[TRIAL] = point
        self._search(moves.FROM_TRIAL, _NO_RUN)

    def add_robust_starts(self, should_stop: Callable[[], bool]) -> None:
        """Far rows bend neither a fit without them, nor a plane between the class medians."""
        rows = self.reduced
        X, y = rows.X[: rows.samples], rows.y[: rows.samples]
        medians = [median(X[members]) for members in classes_of(rows)]
        low, high = medians[0], medians[-1]
        distances = squared_norms(X - np.where(y[:, None] > 0, high, low))
        self._start_from_samples(distances <= np.sort(distances)[int(_NEAR_SHARE * len(X))])
        if (step := high - low).any() and not should_stop():
            w = 2 * step / (step @ step)
            between = np.append(w, -w @ (low + high) / 2 if rows.free_bias else 0.0)
            self.start_from(between)
            self.start_from(3 * between)
        for _ in range(_MORE_RESTARTS):
            if not should_stop():
                self.run(Run(restarts=1))

    def _start_from_samples(self, kept: Bools) -> None:
        self._memory.kept[:] = True
        self._memory.kept[: self.reduced.data_rows] = np.resize(kept, self.reduced.data_rows)
        self._search(moves.FROM_KEPT, _NO_RUN)

    def start_from_hinge(self, then: Run) -> None:
        self._search(moves.FROM_HINGE, then)

    def run(self, run: Run) -> int:
        """Returns how many of the moves were made."""
        self._search(moves.NO_START, run)
        made = run.moves - int(self._memory.plan.moves)
        self.moves += made
        return made

    def adopt(self, candidate: Candidate) -> None:
        """Go on from the candidate if it is the best so far."""
        if not candidate.value < self.best.value:
            return
        self.best = candidate
        memory, margins = self._memory, self.reduced.margins(candidate.point)
        for model in (BEST, CURRENT):
            memory.values[model] = candidate.value
            memory.points[model] = candidate.point
            memory.margins[model] = margins
        memory.plan.best_since_restart = candidate.value
        memory.plan.stale = 0

    def _search(self, start: int, run: Run) -> None:
        plan = self._memory.plan
        plan.start = start
        plan.restarts = run.restarts
        plan.moves = run.moves
        plan.until = self.work + run.work
        plan.needs_polish = False
        moves.search(self.qp, self.rows, self._saved, self._memory)
        if plan.needs_polish:
            self.best = self._polished()

    def _polished(self) -> Candidate:
        memory = self._memory
        multipliers = memory.multipliers[POLISHED].copy() if memory.plan.has_multipliers else None
        point = memory.points[POLISHED].copy()
        return Candidate(float(memory.values[POLISHED]), point, multipliers)


def _new_memory(reduced: Reduced, seed: int) -> Memory:
    n, d = reduced.X.shape
    classes = classes_of(reduced)
    plan = Plan.zeros()
    plan.samples = reduced.samples
    plan.data_rows = reduced.data_rows
    plan.first_class = len(classes[0])
    plan.fewest_rows = d + 1 if reduced.problem.loss.regression else 1
    plan.is_scalable = reduced.loss.jumps and reduced.is_bare
    plan.price = plan.surcharge = reduced.typical_price
    return Memory(
        values=np.zeros(len(MODELS)),
        points=np.zeros((len(MODELS), d + 1)),
        margins=np.zeros((len(MODELS), n)),
        multipliers=np.zeros((len(MODELS), n)),
        by_class=np.concatenate(classes),
        kept=np.zeros(n, dtype=bool),
        keys=np.zeros(n),
        order=np.zeros(n, np.int64),
        spare=np.zeros(n, np.int64),
        outliers=np.zeros(len(reduced.max_outliers) + 1),
        generator=new_generator(seed),
        plan=plan,
    )
