"""Narrows the bounds on all flips together, in passes at rising *levels* of the objective.

Once a sample's flip is known to cost at least the level, every model below the level has that
sample on its own side. So the searches for the later flips may fix it there. They then divide one
tree between them, and a pass costs a few solves, however many samples there are.
"""

from contextlib import suppress
from dataclasses import replace

import numpy as np

from rampsvm.core.control import Control
from rampsvm.core.solve_limits import ALL_NODES
from rampsvm.numerics.arrays import Bools, Ints
from rampsvm.presolve.reduced import Reduced
from rampsvm.presolve.restate import presolve
from rampsvm.runtime.stopping import Stopped
from rampsvm.solvers.regrets.flips import Flips
from rampsvm.solvers.regrets.outside import bound_far_flips, counted_dive
from rampsvm.solvers.search.dive import DepthFirst, Limits, Node
from rampsvm.solvers.search.sample.search import SampleSearch

_FIRST_RISE = 1e-3  # of a row's price or of the optimum, whichever is less
_GROWTH = 4.0  # of the rise, from pass to pass
_PASSES = 24  # a flip that none of them reaches is all but impossible
_LEAST_NARROWING = 1e7  # of work, which closes every interval of a tiny problem
_BOX_ALLOWANCE = 10  # times the work so far; a box search that needs more has stalled
_LEAST_BOX_ALLOWANCE = 1e8
_DIVE_WORK = 2e7  # between looks at the clock


def bound_flips(control: Control, is_outlier: Bools, narrow_fully: bool) -> Flips:
    """The control holds a finished solve of the problem.

    Once every sample is settled, the search goes on for as much work again, or with
    `narrow_fully` until every interval is closed.
    """
    assert control.incumbent.model is not None
    reduced = _restated(control, control.incumbent.objective)
    flips = Flips(control, reduced, is_outlier)
    with suppress(Stopped):
        flips.offer(control.incumbent.model)
        flips.offer_shifts(control.incumbent.model)
        _run_passes(flips, reduced.typical_price, narrow_fully)
    return flips


def _run_passes(flips: Flips, price: float, narrow_fully: bool) -> None:
    control = flips.control
    best, limits = control.incumbent.objective, control.limits
    rise = max(_FIRST_RISE * min(price, best or price), 10 * control.settings.gap * best)
    tries_boxes = control.statistics.search not in (None, SampleSearch.name)
    for _ in range(_PASSES):
        if flips.is_closed.all() or control.limit_reached():
            return
        this_pass = _Pass(flips, best + rise)
        if tries_boxes:
            tries_boxes = this_pass.rule_out_far_flips()
        this_pass.probe_the_rest()
        rise *= _GROWTH
        if flips.is_settled.all() and not narrow_fully:
            limits.work = min(limits.work, 2 * control.statistics.work + _LEAST_NARROWING)


def _restated(control: Control, level: float) -> Reduced:
    """For the models below the level. Its samples are the same at every level."""
    ceiling = max(level * (1 + 1e-6), 1e-100)
    reduced = presolve(control.problem, ceiling, control.settings.gap / 2)
    return replace(reduced, holds_every_labelling=True)


class _Pass:
    def __init__(self, flips: Flips, level: float) -> None:
        self.flips, self.control, self.level = flips, flips.control, level
        self.reduced = _restated(self.control, level)
        self.search = SampleSearch(self.reduced, self.control.settings)
        self.sides = np.arange(self.reduced.data_rows).reshape(-1, self.reduced.samples).T
        """The rows of each sample: one, or in a regression two."""
        self.always_kept = self.search.roots(level)[0].content

    def rule_out_far_flips(self) -> bool:
        """By the box search. Returns whether it ended within its allowance."""
        statistics = self.control.statistics
        allowance = max(_BOX_ALLOWANCE * statistics.work, _LEAST_BOX_ALLOWANCE)
        until = statistics.work + allowance
        bound_far_flips(self.flips, self.reduced, self.level, until)
        return statistics.work < until

    def probe_the_rest(self) -> None:
        flips = self.flips
        for sample in self._order().tolist():
            if self.control.limit_reached():
                return
            if flips.lower[sample] < self._cutoff(sample):
                self._probe(sample)

    def _order(self) -> Ints:
        """Outliers first, since each one that is fixed pays its price. Then the farthest rows."""
        assert self.control.incumbent.model is not None
        margins = self.reduced.margins(self.reduced.locate(self.control.incumbent.model))
        distances = np.abs(margins[self.sides].min(axis=1) - self.reduced.loss.kink)
        return np.lexsort((-distances, ~self.flips.is_outlier))

    def _cutoff(self, sample: int) -> float:
        return min(self.level, self.flips.upper[sample] * (1 - self.control.target_gap))

    def _probe(self, sample: int) -> None:
        """Search the models below the level that flip this sample."""
        flips, fixed = self.flips, self._fixed_rows()
        rows = self.sides[sample]
        ways = [rows] if flips.is_outlier[sample] else [np.array([~row]) for row in rows]
        roots = [Node(0.0, np.concatenate([self.always_kept, way, fixed])) for way in ways]
        tree = DepthFirst(self.search, roots)
        while tree.waiting and not self.control.limit_reached():
            cutoff = self._cutoff(sample)
            limits = Limits(cutoff, cutoff, ALL_NODES, _DIVE_WORK)
            if (found := counted_dive(self.control, tree, limits)) is not None:
                flips.offer(self.reduced.restore(found), sample)
        flips.raise_lower(sample, min(tree.bound, self.level))

    def _fixed_rows(self) -> Ints:
        """As the sample search's decisions. A regression's outlier may be out on either side."""
        flips = self.flips
        stays = (flips.lower >= self.level) & ~flips.is_fixed
        kept = self.sides[stays & ~flips.is_outlier].ravel()
        if self.control.problem.loss.regression:
            return kept
        return np.concatenate([~np.flatnonzero(stays & flips.is_outlier), kept])
