"""One short dive of the sample search for each of many choices of columns, in one compiled call.

The workspace is used again, and only what a bound rests on is rewritten for each choice. Setting
the other weights to 0 just drops their columns from every row.
"""

import math

import numpy as np

from rampsvm.core.settings import Settings
from rampsvm.core.solve_limits import ALL_NODES
from rampsvm.numerics.arrays import Floats, Ints
from rampsvm.numerics.jit import compiled, entry_point
from rampsvm.presolve.reduced import Reduced
from rampsvm.solvers.active_set.constraints import PaddedRows
from rampsvm.solvers.active_set.solver import ActiveSet
from rampsvm.solvers.search.sample.activity import Chooser
from rampsvm.solvers.search.sample.cores import Cores
from rampsvm.solvers.search.sample.search import SampleSearch, Scratch, Stack, search_below

BOUND, NODES, WORK = _OUTCOME = range(3)


class ColumnSearch:
    """One thread's workspace, for choices of as many columns as `first` has."""

    def __init__(self, whole: Reduced, settings: Settings, first: Ints) -> None:
        self._columns = whole.X.T
        self._search = SampleSearch(whole.on_columns(first), settings)

    def dive_for_each(self, choices: Ints, cutoff: float, work: float) -> Floats:
        """One line for each choice: its bound, its nodes and its work.

        The bound is 0 unless the dive ends within so much work, and finds nothing below the
        cut-off.
        """
        search, outcomes = self._search, np.zeros((len(choices), len(_OUTCOME)))
        dive = search.scratch.dive
        dive.cutoff, dive.node_limit, dive.work_limit = cutoff, ALL_NODES, work
        used, renumbered = np.unique(choices, return_inverse=True)
        (root,) = search.roots(cutoff)
        _dive_for_each(
            *(search.qp, search.rows, search.stack, search.cores, search.scratch, root.content),
            np.ascontiguousarray(self._columns[used]),
            renumbered.reshape(choices.shape),
            outcomes,
        )
        return outcomes


@entry_point
def _dive_for_each(
    qp: ActiveSet,
    rows: PaddedRows,
    stack: Stack,
    cores: Cores,
    scratch: Scratch,
    root: Ints,
    columns: Floats,
    choices: Ints,
    outcomes: Floats,
) -> None:
    dive = scratch.dive
    for k in range(len(choices)):
        _take_columns(rows, cores.chooser, columns, choices[k])
        dive.wanted, dive.bound, dive.closed_bound = dive.cutoff, 0.0, math.inf
        dive.open, dive.improved, dive.is_resumed = True, False, False
        dive.nodes = dive.depth = 0
        dive.work = cores.state.level = 0.0
        search_below(qp, rows, stack, cores, scratch, root)
        outcomes[k, BOUND] = 0.0 if dive.open else dive.closed_bound
        outcomes[k, NODES] = dive.nodes
        outcomes[k, WORK] = dive.work


@compiled
def _take_columns(rows: PaddedRows, chooser: Chooser, columns: Floats, choice: Ints) -> None:
    """The radius becomes the longest row's, which is at least that of `Reduced.bias_limit`."""
    radius = 0.0
    for i in range(len(rows.y)):
        squares = 0.0
        for j in range(len(choice)):
            rows.X[i, j] = rows.columns[j, i] = columns[choice[j], i]
            squares += rows.X[i, j] ** 2
        rows.norms[i] = math.sqrt(squares)
        radius = max(radius, rows.norms[i])
    rows.facts.radius = radius
    signs, scale = chooser.lines[len(choice)], 1 / radius if radius > 0 else 1.0
    for i in range(len(rows.y)):
        chooser.activity[i] = 0.0
        for j in range(len(choice)):
            chooser.lines[j, i] = rows.X[i, j] * scale * signs[i]
