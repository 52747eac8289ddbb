"""Groups of rows that lie near each other.

Under a kernel or with many features, a model of scattered rows can learn each one by heart for
almost nothing. Near rows with different labels do not let it.
"""

from functools import cached_property

import numpy as np

from rampsvm.numerics.arrays import Ints
from rampsvm.numerics.bisection import near_blocks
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
        return np.argsort(np.concatenate(near_blocks(self.problem.X, _LEAF_ROWS)))

    def _dealt(self, rows: Ints, count: int) -> list[Ints]:
        return np.array_split(rows[np.argsort(self._places[rows])], min(count, len(rows)))

    def _sort_groups(self) -> None:
        """The group that was the cheapest to prove, and then its neighbours."""
        cheapest = self._places[min(self.groups, key=lambda group: group.work).rows].mean()
        self.groups.sort(key=lambda group: abs(self._places[group.rows].mean() - cheapest))
