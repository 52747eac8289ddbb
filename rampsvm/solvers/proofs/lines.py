"""Turns a journal into the lines of a proof, in the data's own units."""

import math
from collections.abc import Iterator
from typing import Any

import numpy as np

from rampsvm.presolve.reduced import Reduced
from rampsvm.solvers.search.journal import BRANCH, CORE, NODE, SPLIT, Journal

Line = dict[str, Any]

_SOLD = 1 - 1e-13  # of a core's price, so that rounding sells no row twice


class Reader:
    def __init__(self, reduced: Reduced) -> None:
        self.gain, self.width = reduced.coordinates.gain, reduced.X.shape[1]
        self.size = self.width + reduced.free_bias
        self.factors = reduced.scales * self.gain
        self.numbers = np.empty(0)

    def lines(self, journal: Journal) -> Iterator[Line]:
        """Empties it."""
        self.numbers, end, at = journal.numbers, int(journal.state.used), 0
        journal.state.used = 0
        while at < end:
            kind, side, place, lower_first = self.numbers[at : at + 4].tolist()
            if kind == NODE:
                node, at = self._node(at + 1)
                yield node
            elif kind == SPLIT:
                place, at = place / (self.gain if side == self.width else 1), at + 4
                yield {"split": int(side), "at": place, "lower first": bool(lower_first)}
            else:
                tangent, at = self.numbers[at + 1 : at + 1 + self.width], at + 1 + self.size
                yield {"tangent": tangent, **self._multipliers(at)}
                at = self._after_multipliers(at)

    def _node(self, at: int) -> tuple[Line, int]:
        """And where it ends. Only the cores that a step uses are written, each once."""
        node, at, read = self._multipliers(at), self._after_multipliers(at), self.numbers.item
        places: dict[float, int] = {}
        while (kind := read(at)) != BRANCH:
            if kind == CORE:
                at = self._after_multipliers(at + 3)
                continue
            names = self.numbers[at + 3 : (end := at + 3 + int(read(at + 2)))].tolist()
            old, new = [n for n in names if n in places], [n for n in names if n not in places]
            step = {"top": read(at + 1), "old": [places[n] for n in old]}
            node.setdefault("steps", []).append(step | {"new": [self._core(int(n)) for n in new]})
            places, at = {name: k for k, name in enumerate(old + new)}, end
        return node | ({"branch": int(row)} if (row := read(at + 1)) >= 0 else {}), at + 2

    def _core(self, at: int) -> Line:
        price, slope = self.numbers[at + 1 : at + 3].tolist()
        steep = None if math.isinf(slope) else slope * self.gain
        return {"price": price * _SOLD, "slope": steep, **self._multipliers(at + 3)}

    def _multipliers(self, at: int) -> Line:
        end = self._after_multipliers(at)
        rows = self.numbers[at + 1 : end : 2].astype(np.int64)
        return {"rows": rows, "alpha": self.numbers[at + 2 : end : 2] * self.factors[rows]}

    def _after_multipliers(self, at: int) -> int:
        return at + 1 + 2 * int(self.numbers.item(at))
