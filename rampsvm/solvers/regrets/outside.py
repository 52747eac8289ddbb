"""Rules out most flips at once, by one box search around the optimum.

In a small box around the optimum, most samples stay on their side of the kink. A model that flips
one of those lies outside that box. So a bound on all that is outside is a bound on their flips.
"""

import math

import numpy as np

from rampsvm.core.control import Control
from rampsvm.core.solve_limits import ALL_NODES
from rampsvm.numerics.arrays import Bools, Floats
from rampsvm.presolve.reduced import Reduced
from rampsvm.solvers import effort
from rampsvm.solvers.regrets.flips import Flips
from rampsvm.solvers.search.box.search import BoxSearch
from rampsvm.solvers.search.dive import DepthFirst, Limits, Node

_UNDECIDED = 3  # for each side of the first box, so many samples may cross the kink in it
_GROWTH = 2.0  # the box grows to so many times the distance of a cheap model outside it
_NEARLY_OUTSIDE = 0.75  # of the radius; a model on the box's edge must count as outside
_DIVE_WORK = 2e7  # between looks at the clock
_ROOM = 1e-9  # of a margin's terms: far more than the rounding of presolve and of the sums here


def bound_far_flips(flips: Flips, reduced: Reduced, level: float, until: float) -> None:
    """Raise lower bounds up to `level`, for the samples that are far from the kink.

    The search stops when the control's work reaches `until`. Its tree's bound holds all the same.
    """
    control = flips.control
    assert control.incumbent.model is not None
    search = BoxSearch(reduced, control.settings)
    around = _Neighbourhood(reduced, reduced.locate(control.incumbent.model), search.size)
    reach = reduced.reach(level)[: search.size]
    safe_radii = around.safe_radii(flips.is_outlier)
    is_open = ~flips.is_closed & (flips.lower < level)
    radii = np.sort(safe_radii[is_open & (safe_radii > 0)])
    if len(radii) <= _UNDECIDED * search.size:
        return
    radius = radii[_UNDECIDED * search.size]
    while radius < radii[-1] and not control.limit_reached():
        tree = DepthFirst(search, around.outside(radius, reach))
        cheap = _first_model_outside(flips, reduced, tree, level, around, radius, until)
        if cheap is None:
            flips.raise_lower(safe_radii > radius, min(tree.bound, level))
            return
        radius = _GROWTH * around.distance(cheap)


class _Neighbourhood:
    """Boxes around a point. In one of radius 1, each side moves a typical margin by 1."""

    def __init__(self, reduced: Reduced, point: Floats, size: int) -> None:
        self.reduced, self.point, self.centre = reduced, point, point[:size]
        self.sizes = np.abs(np.column_stack([reduced.X, reduced.units])[:, :size])
        typical = self.sizes[: reduced.data_rows].mean(axis=0)
        self.widths = 1 / np.where(typical > 0, typical, 1.0)

    def distance(self, point: Floats) -> float:
        return float(np.max(np.abs(point[: len(self.centre)] - self.centre) / self.widths))

    def safe_radii(self, is_outlier: Bools) -> Floats:
        """For each sample, the radius below which it stays on its side. It may be negative."""
        reduced = self.reduced
        above = reduced.margins(self.point) - reduced.loss.kink
        lengths = reduced.norms + np.abs(reduced.units)
        room = _ROOM * (lengths * np.linalg.norm(self.centre) + np.abs(reduced.targets) + 1)
        speeds = self.sizes @ self.widths + _ROOM * (lengths * np.linalg.norm(self.widths) + 1)

        def by_side(values: Floats) -> Floats:
            return (values / speeds)[: reduced.data_rows].reshape(-1, reduced.samples)

        # An outlier has a side below the kink, and an inlier has all its sides above it.
        as_outlier, as_inlier = by_side(-above - room).max(0), by_side(above - room).min(0)
        return np.where(is_outlier, as_outlier, as_inlier)

    def outside(self, radius: float, reach: Floats) -> list[Node]:
        """Boxes that cover ``[−reach, reach]`` but for the box of this radius.

        If that box lies beyond the reach, what is left of it is a face, which is covered too.
        """
        inner_lower = np.clip(self.centre - radius * self.widths, -reach, reach)
        inner_upper = np.clip(self.centre + radius * self.widths, -reach, reach)
        lower, upper, slabs = -reach, reach.copy(), []
        for side in range(len(reach)):
            is_side = np.arange(len(reach)) == side
            if lower[side] < inner_lower[side] or inner_upper[side] == lower[side]:
                slabs.append((lower, np.where(is_side, inner_lower, upper)))
            if inner_upper[side] < upper[side] or inner_lower[side] == upper[side]:
                slabs.append((np.where(is_side, inner_upper, lower), upper))
            lower = np.where(is_side, inner_lower, lower)
            upper = np.where(is_side, inner_upper, upper)
        return [Node(0.0, np.concatenate([low, high, (low + high) / 2])) for low, high in slabs]


def _first_model_outside(
    flips: Flips,
    reduced: Reduced,
    tree: DepthFirst,
    level: float,
    around: _Neighbourhood,
    radius: float,
    until: float,
) -> Floats | None:
    """Search until a model below the level turns up outside the box, or the tree is done."""
    control, wanted = flips.control, level
    while tree.waiting and control.statistics.work < until and not control.limit_reached():
        found = counted_dive(control, tree, Limits(level, wanted, ALL_NODES, _DIVE_WORK))
        if found is None:
            continue
        flips.offer(reduced.restore(found))
        if around.distance(found) > _NEARLY_OUTSIDE * radius:
            return found
        wanted = -math.inf  # a trial model has strayed into the box, and would do so again
    return None


def counted_dive(control: Control, tree: DepthFirst, limits: Limits) -> Floats | None:
    """Returns the point that it found, if any."""
    dive = tree.dive(limits)
    control.spend(dive.work + effort.TIGHTENING_DIVE, dive.nodes)
    return dive.found
