"""Groups of rows that lie near each other.

Under a kernel or with many features, a model of scattered rows can learn each one by heart for
almost nothing. Near rows with different labels do not let it.
"""

from functools import cached_property

import numpy as np

from rampsvm.numerics.arrays import Ints, Matrix, squared_norms
from rampsvm.solvers.search.groups.partition import Partition, is_narrow
from rampsvm.solvers.search.strategy import Situation, Strategy

_LEAF_ROWS = 8
_LEAST_ROWS = 400  # with fewer, all rows are near, and the perspective bound is better


class NearPartition(Partition):
    name = "near groups"

    @classmethod
    def joining(cls, situation: Situation) -> list[Strategy]:
        problem = situation.control.problem
        suits = not is_narrow(problem) and problem.n >= _LEAST_ROWS
        return super().joining(situation) if suits else []

    @cached_property
    def _places(self) -> Ints:
        return np.argsort(_bisected(self.problem.X, np.arange(self.problem.n)))

    def _dealt(self, rows: Ints, count: int) -> list[Ints]:
        return np.array_split(rows[np.argsort(self._places[rows])], min(count, len(rows)))

    def _sort_groups(self) -> None:
        """The group that was the cheapest to prove, and then its neighbours."""
        cheapest = self._places[min(self.groups, key=lambda group: group.work).rows].mean()
        self.groups.sort(key=lambda group: abs(self._places[group.rows].mean() - cheapest))


def _bisected(X: Matrix, rows: Ints) -> Ints:
    """The rows in an order that keeps near ones together: each half lies at one end of the data."""
    if len(rows) <= _LEAF_ROWS:
        return rows
    part = X[rows]
    mean = np.asarray(part.mean(axis=0)).ravel()
    position = squared_norms(part) - 2 * part @ mean
    position = 1.0 * (position == position.max())
    for _ in range(4):  # power iterations towards the principal axis, from the farthest row
        position = part @ (part.T @ (position - position.mean()))
        position /= np.abs(position).max() or 1.0
    halves = np.array_split(rows[np.argsort(position)], 2)
    return np.concatenate([_bisected(X, half) for half in halves])
