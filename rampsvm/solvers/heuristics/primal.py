"""The heuristic for a reduced problem, which can be resumed between rounds of a search."""

import threading
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import numpy as np

from rampsvm.core.control import Control
from rampsvm.core.terms import Terms
from rampsvm.numerics.arrays import Floats, squared_norms
from rampsvm.presolve.reduced import Reduced
from rampsvm.solvers.convex.dense import fit_dense
from rampsvm.solvers.convex.duality import Design
from rampsvm.solvers.convex.fit import Fit
from rampsvm.solvers.heuristics.cccp import best_scale, descend
from rampsvm.solvers.heuristics.local import Candidate, LocalSearch, classes_of

_LOCAL_ROWS = 1_000  # a move costs the square of the rows
_COARSE_ROWS = 50_000  # enough to tell which start leads to the best model
_COARSE_FROM = 4  # times those rows; with fewer, a descent on all of them costs little more
_EXACT_WORK = 1e9  # features times rows squared, which the active-set solver fits in a second
_PARALLEL_WORK = 5e6  # in a shorter run, the threads would mostly wait for Python
_LONGEST_MOVE = 1e8  # rows times the rank squared: a second, in which nothing can stop it
_RANDOM_STARTS = 4  # a few are cheap, and the local search makes more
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
        self.rng = np.random.default_rng(control.settings.seed)
        self.sampled = reduced.samples > _LOCAL_ROWS
        self.local = LocalSearch(
            self._sample(0.6 * _LOCAL_ROWS) if self.sampled else reduced, self.rng
        )
        by_cccp = self.sampled and reduced.is_bare and not self.loss.jumps
        is_huge = by_cccp and reduced.samples > _COARSE_FROM * _COARSE_ROWS
        self._coarse = self._sample(_COARSE_ROWS) if is_huge else None
        self._exact = None if self.sampled else self.local
        if (
            self.sampled and not by_cccp
        ):  # a hard margin has few active rows, however many there are
            most = max((_EXACT_WORK / reduced.X.shape[1]) ** 0.5, _LOCAL_ROWS)
            takes_all = self.loss.jumps or reduced.samples <= most
            self._exact = LocalSearch(reduced if takes_all else self._sample(most), self.rng)
        self.best = Candidate.at(reduced, np.zeros(reduced.X.shape[1] + 1))._replace(value=np.inf)
        if control.incumbent.model is not None:
            self.best = Candidate.at(reduced, reduced.locate(control.incumbent.model))
        self._searches = [self.local]
        self._seen = self._carried = np.inf

    @property
    def value(self) -> float:
        """The best objective known, in either coordinates."""
        return min(self.best.value, self.control.incumbent.objective)

    def start(self) -> None:
        """Descend from the hinge SVM, and from starts that outliers do not fool as easily."""
        given, hinge = self.best.point, self.descend_from_hinge()
        for point in (hinge, *self._robust_starts(), given):
            if self.control.should_stop():
                return
            self.local.start_from(point)
        for _ in range(_RANDOM_STARTS):
            self.local.restart()
        self.local.current = self.local.best
        self._collect()
        if self._coarse and self.best.multipliers is None:
            self.submit(self.best.point)

    def descend_from_hinge(self) -> Floats:
        """Returns the hinge SVM's point."""
        hinge = self._hinge(self._coarse or self.reduced)
        if self._coarse:
            self._keep(Candidate.at(self.reduced, self._descend_coarsely(hinge)))
        else:
            self.submit(hinge)
        return hinge

    def improve(self, moves: int, work: float) -> None:
        """Run the insertion search for so many moves, or so much work, on each thread."""
        rows, rank = self.local.reduced.X.shape
        if not self.control.settings.uses("insertion") or rows * rank**2 > _LONGEST_MOVE:
            return
        threads = self.control.settings.threads if work > _PARALLEL_WORK else 1
        while len(self._searches) < threads:
            self._searches.append(LocalSearch(self.local.reduced, self.rng.spawn(1)[0]))
        has_ended = threading.Event()

        def run(search: LocalSearch) -> None:
            search.adopt(self.local.best)
            until, is_own = search.work + work, search is self.local
            for _ in range(moves):
                if (
                    search.work >= until
                    or (self.control.should_stop if is_own else has_ended.is_set)()
                ):
                    break
                search.move()

        with ThreadPoolExecutor(threads) as pool:
            others = [pool.submit(run, search) for search in self._searches[1:threads]]
            try:
                run(self.local)
            finally:
                has_ended.set()
        for other, search in zip(others, self._searches[1:], strict=False):
            other.result()
            self.local.adopt(search.best)
        self._collect()

    def submit(self, point: Floats, thorough: bool = False) -> None:
        """Polish a point, and keep it if it is the best so far."""
        self._keep(Candidate.at(self.reduced, point))
        gap = self.control.settings.gap
        if self._exact is None:
            self._descend(
                point, 1 if thorough else _ROUNDS, 1e-9 if thorough else gap / 100, gap / 2
            )
        elif not self.control.should_stop():
            found, is_whole = self._exact.polish(point), self._exact.reduced is self.reduced
            self._keep(found if is_whole else Candidate.at(self.reduced, found.point))

    def finish(self) -> None:
        """Solve the best model's convex problem exactly, which also gives its multipliers."""
        is_rough = self.best.multipliers is None or self._exact is None
        if is_rough and self.best.value < np.inf and not self.control.should_stop():
            self.submit(self.best.point, thorough=True)

    def _keep(self, candidate: Candidate) -> None:
        # A model with multipliers may displace an equally good one.
        tolerance = 0.0 if candidate.multipliers is None else 1e-11
        if candidate.value < self.best.value * (1 + tolerance):
            model = self.reduced.restore(candidate.point, candidate.multipliers)
            if not self.reduced.is_bare and self.reduced.problem.objective(model) == np.inf:
                return  # the tolerances here are wider than the problem's
            self.best = candidate
            self.control.offer(model, tolerance)
            if not self.sampled:
                self.local.adopt(candidate)

    def _collect(self) -> None:
        """Take up what the local search has found."""
        found = self.local.best
        if found.value >= (self._seen if self.sampled else self.best.value) * (1 - 1e-9):
            return
        if self.sampled:  # a gain on the sample alone is not worth a descent on all the rows
            self._seen, value = found.value, self.reduced.value(found.point)
            if value >= self._carried:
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

    def _robust_starts(self) -> list[Floats]:
        """Models that far rows cannot pull: between the classes' medians, and trimmed of them."""
        rows = self.local.reduced
        X, y = rows.X[: rows.samples], rows.y[: rows.samples]
        medians = [np.median(X[members], axis=0) for members in classes_of(rows)]
        low, high, starts = medians[0], medians[-1], []
        if (gap := high - low).any():
            w = 2 * gap / (gap @ gap)
            between = np.append(w, -w @ (low + high) / 2 * rows.free_bias)
            starts = [between, 3 * between]
        distances = squared_norms(X - np.where(y[:, None] > 0, high, low))
        near = distances <= np.quantile(distances, 0.7)
        return [*starts, self.local.fit_rows(np.resize(near, len(rows.y)))]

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
