"""What each operation counts as. *Work* is estimated nanoseconds, so that every run repeats.

Schedules and `RampSVC`'s effort are in work. Only the ratios matter to them, and roughly.
"""

from typing import NamedTuple

from rampsvm.numerics.jit import inlined


class Cost(NamedTuple):
    fixed: float
    per_row: float
    per_cell: float


@inlined
def work_of(cost: Cost, rows: float, cells: float) -> float:
    return cost.fixed + cost.per_row * rows + cost.per_cell * cells


# The active-set solver, and the heuristic on it.
PRICING, PIVOT = Cost(45.0, 0.4, 0.09), Cost(100.0, 0.0, 0.5)
CERTIFICATE, SNAPSHOT = Cost(40.0, 4.0, 0.2), Cost(90.0, 0.4, 0.15)
INSERTION, SORTING = Cost(15.0, 0.0, 1.0), Cost(100.0, 35.0, 0.0)
# The box search.
RANGES, SWAPS, CLUSTERS = Cost(0.0, 4.0, 0.3), Cost(0.0, 0.0, 1.0), Cost(0.0, 15.0, 3.0)
RELAXATION, SPLIT = Cost(100.0, 4.0, 1.0), Cost(200.0, 4.0, 0.4)
NEWTON_MATRIX, NEWTON_SOLVE = Cost(150.0, 5.0, 0.06), Cost(0.0, 0.0, 12.0)
CORNER_TABLES, CORNER_SCAN = Cost(700.0, 10.0, 0.06), Cost(150.0, 6.0, 0.05)  # a row is a corner
CORNER_STEP, CORNER_WEIGHT = Cost(600.0, 7.0, 0.08), Cost(25.0, 0.17, 0.0)
# The sample search.
MARGINS, BRANCHING = Cost(300.0, 4.0, 0.12), Cost(0.0, 1.0, 0.0)
STOCKTAKING, CORE_ROW = Cost(50.0, 2.0, 0.0), Cost(130.0, 0.1, 0.04)
# The perspective bound: each entry of the Gram matrix, as it is made and in each use of a line.
GRAM_ENTRY, GRAM_LINE, PERSPECTIVE_NODE = 10.0, 0.25, 3e5
CHOLESKY = Cost(15_000.0, 4.0, 0.008)  # a row is an entry, and a cell is the size cubed
# What Python adds around compiled code.
TIGHTENING_DIVE, NEW_TREE = 60_000, 1e5
SMALL_SOLVE, BALANCING = 8e5, 15_000  # the second for each row
CONFLICT = 2e5

DIVE_PER_CELL = 40  # the least that is worth a dive, which starts by reading all the data
PER_SECOND = 8e8  # turns a time limit into work, so that no choice depends on the clock
PER_EFFORT = 2e8  # a quarter of a second
