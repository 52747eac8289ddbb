"""All the memory of one thread's box search."""

from typing import NamedTuple

import numpy as np

from rampsvm.core.settings import Settings
from rampsvm.numerics.arrays import Floats, Ints
from rampsvm.presolve.reduced import Reduced
from rampsvm.solvers.search.box.clusters import (
    Clusters,
    new_trail,
)
from rampsvm.solvers.search.box.corners.bound import Corners, new_corners
from rampsvm.solvers.search.box.interior import Path, new_path
from rampsvm.solvers.search.box.relaxation import (
    Box,
    MarginTable,
    Relaxation,
    new_box,
    new_relaxation,
    new_table,
)
from rampsvm.solvers.search.dive import DiveState
from rampsvm.solvers.search.journal import Journal, new_journal

_DEPTH = 512  # a deeper dive hands its boxes back to the tree


class BoxDive(DiveState):
    shrinking: bool
    cone: bool


class Workspace(NamedTuple):
    table: MarginTable
    clusters: Clusters
    trail: Ints
    box: Box
    relaxation: Relaxation
    path: Path
    corners: Corners
    G: Floats
    side_errors: Floats
    stiffness: Floats
    """Only for cones; see `cone_penalty`."""
    stack: Floats
    """The memory of each box that is still to come."""
    found: Floats
    products: Floats
    """``θ @ A`` at the relaxed θ, which are the margins but in a cone."""
    margins: Floats
    errors: Floats
    journal: Journal
    dive: BoxDive


def new_workspace(
    reduced: Reduced, settings: Settings, clusters: Clusters, journal: bool
) -> Workspace:
    table = new_table(reduced)
    size, count = table.A.shape
    box, dive = new_box(size), BoxDive.zeros()
    dive.shrinking = settings.uses("shrinking")
    corners = new_corners(table, _DEPTH, settings.uses("corners") and not len(clusters.rows))
    bounds = [box, new_relaxation(table), new_path(table), corners, *np.zeros((3, size))]
    stack, found = np.zeros((_DEPTH, len(box.memory))), np.zeros(reduced.X.shape[1] + 1)
    by_row = np.zeros((3, count))
    return Workspace._make(
        [
            table,
            clusters,
            new_trail(clusters),
            *bounds,
            stack,
            found,
            *by_row,
            new_journal(count, journal),
            dive,
        ]
    )
