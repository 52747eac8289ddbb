"""Where a dive notes its reasoning for a proof, as numbers. `proofs.lines` reads them.

| entry | is followed by |
|---|---|
| NODE | multipliers: their count, and then a row and its α for each |
| CORE | its price and slope, and multipliers. Where it starts is its name |
| STEP | the new level, the count of its cores, and their names |
| BRANCH | the row, or −1 at a leaf |
| SPLIT | the side, the place, and whether the lower half comes first |
| LEAF | the tangent's point, and multipliers |
"""

from typing import NamedTuple

import numpy as np

from rampsvm.numerics.arrays import Floats
from rampsvm.numerics.jit import Record, inlined

NODE, CORE, STEP, BRANCH, SPLIT, LEAF = range(6)

_NUMBERS, _PER_ROW = 1 << 18, 64


class JournalState(Record):
    used: int
    longest: int  # entry


class Journal(NamedTuple):
    numbers: Floats
    """Empty unless a proof is being written."""
    state: JournalState


def new_journal(rows: int, wanted: bool) -> Journal:
    state = JournalState.zeros()
    state.longest = 2 * rows + 64
    return Journal(np.zeros((_NUMBERS + _PER_ROW * rows) * wanted), state)


@inlined
def is_kept(journal: Journal) -> bool:
    return len(journal.numbers) > 0


@inlined
def ends_the_dive(journal: Journal) -> bool:
    """Each node starts with half of the room."""
    return 2 * journal.state.used > len(journal.numbers)


@inlined
def has_room(journal: Journal) -> bool:
    """For one more entry, and for the one that ends the node."""
    return not is_kept(journal) or journal.state.used + 2 * journal.state.longest < len(
        journal.numbers
    )


@inlined
def note(journal: Journal, number: float) -> None:
    journal.numbers[journal.state.used] = number
    journal.state.used += 1


@inlined
def note_multipliers(journal: Journal, rows: np.ndarray, alpha: Floats, count: int) -> None:
    first = journal.state.used
    note(journal, 0.0)
    for i in range(count):
        if alpha[i] > 0:
            note(journal, float(rows[i]))
            note(journal, alpha[i])
            journal.numbers[first] += 1
