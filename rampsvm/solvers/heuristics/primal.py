"""The heuristic for a reduced problem, which can be resumed between rounds of a search."""

import threading
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import cached_property, partial

import numpy as np

from rampsvm.core.control import Control
from rampsvm.core.terms import Terms
from rampsvm.numerics.arrays import Floats
from rampsvm.presolve.reduced import Reduced
from rampsvm.solvers.convex.dense import fit_dense
from rampsvm.solvers.convex.duality import Design
from rampsvm.solvers.convex.fit import Fit
from rampsvm.solvers.heuristics.cccp import best_scale, descend
from rampsvm.solvers.heuristics.local import MOST_ROWS, Candidate, LocalSearch, Run, classes_of

_COARSE_ROWS = 50_000  # enough to tell which start leads to the best model
_COARSE_FROM = 4  # times those rows; with fewer, a descent on all of them costs little more
_EXACT_WORK = 1e9  # features times rows squared, which the active-set solver fits in a second
_PARALLEL_WORK = 5e6  # in a shorter run, the threads would mostly wait for Python
_LONGEST_MOVE = 1e8  # rows times the rank squared: a second, in which nothing can stop it
_LONGEST_START = 1e7  # likewise: a twentieth of a second
_FIRST_RUN = Run(restarts=2, moves=12, work=3e5)  # which is enough for most small problems
_SLICE = 1e7  # of the local search, between looks at the clock
_ANOTHER_MODEL = 1e-7  # of the objective: more than two coordinates' rounding
_ROUNDS = 30  # only a guard: CCCP settles sooner


class PrimalHeuristic:
    """Finds and polishes models, and offers each improvement to the control.

    The local search sees a sample of the rows if there are many. Its models are then carried to
    all rows by CCCP. If there are very many, CCCP first runs on a larger, *coarse* sample, and only
    a model that gains there goes on. For a variant, the active-set solver takes CCCP's place.
    """

    def __init__(self, reduced: Reduced, control: Control) -> None:
        self.reduced, self.control = reduced, control
        self.loss = reduced.loss
        seed = control.settings.seed
        self.sampled = reduced.samples > MOST_ROWS
        self.local = LocalSearch(self._sample(0.6 * MOST_ROWS) if self.sampled else reduced, seed)
        by_cccp = self.sampled and reduced.is_bare and not self.loss.jumps
        is_huge = by_cccp and reduced.samples > _COARSE_FROM * _COARSE_ROWS
        self._coarse = self._sample(_COARSE_ROWS) if is_huge else None
        self._exact = None if self.sampled else self.local
        if self.sampled and not by_cccp:
            # A hard margin has few active rows, however many there are.
            most = max((_EXACT_WORK / reduced.X.shape[1]) ** 0.5, MOST_ROWS)
            takes_all = self.loss.jumps or reduced.samples <= most
            self._exact = LocalSearch(reduced if takes_all else self._sample(most), seed)
        self.best = Candidate(np.inf, np.zeros(reduced.X.shape[1] + 1))
        given = control.incumbent.model
        if given is not None and (self.sampled or not given.is_constant):
            self.best = Candidate.at(reduced, reduced.locate(given))
        self._helpers: list[LocalSearch] = []
        self._seen = self._carried = np.inf

    @property
    def value(self) -> float:
        """The best objective known, in either coordinates."""
        return min(self.best.value, self.control.incumbent.objective)

    @cached_property
    def rng(self) -> np.random.Generator:
        return np.random.default_rng(self.control.settings.seed)

    def start(self) -> None:
        """Descend from the hinge SVM and from the incumbent, which takes little time."""
        given = self.best
        if self.sampled:
            self.local.start_from(self.descend_from_hinge())
        else:
            self.local.start_from_hinge(_FIRST_RUN if self._may_move else Run())
        if given.value < np.inf and not self.control.should_stop():
            self.local.start_from(given.point)
        if self.sampled:  # beside so many rows the other starts cost little, and no tree is quick
            self.local.add_robust_starts(self.control.should_stop)
        self._collect()
        if self._coarse and self.best.multipliers is None:
            self.submit(self.best.point)

    def start_again(self) -> None:
        """Each start is one call that nothing can stop, so it must be a short one."""
        rows, rank = self.local.reduced.X.shape
        if not self.sampled and rows * rank**2 <= _LONGEST_START:
            self.local.add_robust_starts(self.control.should_stop)
            self._collect()

    def descend_from_hinge(self) -> Floats:
        """Returns the hinge SVM's point."""
        hinge = self._hinge(self._coarse or self.reduced)
        if self._coarse:
            self._keep(Candidate.at(self.reduced, self._descend_coarsely(hinge)))
        else:
            self.submit(hinge)
        return hinge

    @property
    def _may_move(self) -> bool:
        rows, rank = self.local.reduced.X.shape
        return self.control.settings.uses("insertion") and rows * rank**2 <= _LONGEST_MOVE

    def improve(self, work: float, moves: int = 10**9) -> None:
        """Run the local search for so much work, or so many moves, on each thread."""
        if not self._may_move:
            return
        settings = self.control.settings
        if settings.threads == 1 or work <= _PARALLEL_WORK:
            _run_in_slices(self.local, work, moves, self.control.should_stop)
            self._collect()
            return
        while len(self._helpers) < settings.threads - 1:
            self._helpers.append(LocalSearch(self.local.reduced, int(self.rng.integers(2**31))))
        has_ended = threading.Event()
        with ThreadPoolExecutor(len(self._helpers)) as pool:
            runs = []
            for helper in self._helpers:
                helper.adopt(self.local.best)
                runs.append(pool.submit(_run_in_slices, helper, work, moves, has_ended.is_set))
            try:
                _run_in_slices(self.local, work, moves, self.control.should_stop)
            finally:
                has_ended.set()
        for run, helper in zip(runs, self._helpers, strict=True):
            run.result()
            self.local.adopt(helper.best)
        self._collect()

    def submit(self, point: Floats, thorough: bool = False) -> None:
        """Polish a point, and keep it if it is the best so far."""
        if self._exact is not None and not self.control.should_stop():
            found = self._exact.polish(point)
            if self._exact.reduced is not self.reduced:
                self._keep(Candidate.at(self.reduced, found.point))
            elif self._keep(found):
                return
        self._keep(Candidate.at(self.reduced, point))
        if self._exact is None:
            gap = self.control.settings.gap
            rounds, fit_gap = (1, 1e-9) if thorough else (_ROUNDS, gap / 100)
            self._descend(point, rounds, fit_gap, progress=gap / 2)

    def finish(self) -> None:
        """Solve the best model's convex problem exactly, which also gives its multipliers."""
        model, has_time = self.control.incumbent.model, not self.control.should_stop()
        if model and has_time and self.value < self.best.value * (1 - _ANOTHER_MODEL):
            self.submit(self.reduced.locate(model))  # which a search found by itself
        is_rough = self.best.multipliers is None or self._exact is None
        if is_rough and self.best.value < np.inf and not self.control.should_stop():
            self.submit(self.best.point, thorough=True)

    def _keep(self, candidate: Candidate) -> bool:
        """Offer the candidate if it is the best so far. Returns whether it is."""
        # A model with multipliers may displace an equally good one.
        tolerance = 0.0 if candidate.multipliers is None else 1e-11
        if not candidate.value < self.best.value * (1 + tolerance):
            return False
        model = self.reduced.restore(candidate.point, candidate.multipliers)
        if not self.reduced.is_bare and self.reduced.problem.objective(model) == np.inf:
            return False  # the tolerances here are wider than the problem's
        self.best = candidate
        self.control.offer(model, tolerance)
        if not self.sampled:
            self.local.adopt(candidate)
        return True

    def _collect(self) -> None:
        """Take up what the local search has found."""
        found = self.local.best
        if found.value >= self._seen * (1 - 1e-9):
            return
        self._seen = found.value
        if not self.sampled:
            self._keep(found)
            return
        value = self.reduced.value(found.point)
        if value >= self._carried:  # a gain on the sample alone is not worth a descent on all rows
            return
        self._carried = value
        if self.loss.jumps and self.reduced.is_bare:
            self._descend(found.point, rounds=9, gap=1e-4, progress=1e-3)
        elif self._coarse:
            found = Candidate.at(self.reduced, self._descend_coarsely(found.point))
            if found.value >= self.best.value:
                return
        self.submit(found.point)

    def _fits(
        self, rows: Reduced, point: Floats, rounds: int, gap: float, progress: float
    ) -> Iterator[Fit]:
        def refit(terms: Terms, start: Fit) -> Fit:
            return fit_dense(design, terms, gap, self.control.should_stop, start)

        design, scores = _design(rows), rows.scores(point)
        start = Fit(point[:-1], point[-1], np.zeros((1, len(scores))), scores, np.inf, 0.0)
        for fit in descend(refit, rows, self.loss, start, rounds, progress, partial(_leap, rows)):
            yield fit
            if self.control.should_stop():
                return

    def _descend_coarsely(self, point: Floats) -> Floats:
        assert self._coarse
        for fit in self._fits(self._coarse, point, _ROUNDS, 1e-6, 1e-5):
            point = np.append(fit.w, fit.b)
        return point

    def _descend(self, point: Floats, rounds: int, gap: float, progress: float) -> None:
        y, costs = self.reduced.y, self.reduced.costs
        for fit in self._fits(self.reduced, point, rounds, gap, progress):
            found = np.append(fit.w, fit.b)
            if self.loss.jumps:
                self.submit(found * best_scale(y * fit.scores, costs, float(fit.w @ fit.w) / 2))
            else:
                alpha = np.where(y * fit.scores > self.reduced.targets + 1e-5, 0.0, fit.alpha[0])
                self._keep(Candidate.at(self.reduced, found)._replace(multipliers=y * alpha))

    def _hinge(self, rows: Reduced) -> Floats:
        fit = fit_dense(_design(rows), rows.terms(), 1e-3, self.control.should_stop)
        return np.append(fit.w, fit.b)

    def _sample(self, size: float) -> Reduced:
        """Samples drawn from each class by cost, which share that class's cost."""
        costs = self.reduced.costs[: self.reduced.samples]
        shares = np.zeros(len(costs))
        for members in classes_of(self.reduced):
            total = costs[members].sum()
            draws = max(20, round(size * total / costs.sum()))
            np.add.at(
                shares, self.rng.choice(members, draws, p=costs[members] / total), total / draws
            )
        drawn = np.flatnonzero(shares)
        return self.reduced.resampled(drawn, shares[drawn] / costs[drawn])


def _run_in_slices(
    search: LocalSearch, work: float, moves: int, should_stop: Callable[[], bool]
) -> None:
    until = search.work + work
    while moves > 0 and search.work < until and not should_stop():
        moves -= search.run(Run(moves=moves, work=min(until - search.work, _SLICE)))


def _design(rows: Reduced) -> Design:
    return Design(rows.X, "free" if rows.free_bias else "none", rows.norms)


def _leap(rows: Reduced, old: Fit, new: Fit) -> Fit:
    """Go on in a round's direction while that gains. On many rows CCCP creeps along a line."""
    if rows.loss.jumps:
        return new
    point = np.append(new.w, new.b)
    step, value = point - np.append(old.w, old.b), rows.value(point)
    while (further := rows.value(point + step)) < value:
        point, step, value = point + step, 2 * step, further
    return new._replace(w=point[:-1], b=float(point[-1]), scores=rows.scores(point))
