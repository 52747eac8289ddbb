"""Turns a journal into the lines of a proof, in the data's own units."""

import math
from collections.abc import Iterator
from typing import Any

from rampsvm.presolve.reduced import Reduced
from rampsvm.solvers.search.journal import BRANCH, CORE, NODE, SPLIT, STEP, Journal

Line = dict[str, Any]

_SOLD = 1 - 1e-13  # of a core's price, so that rounding sells no row twice


class Reader:
    def __init__(self, reduced: Reduced) -> None:
        self.gain, self.width = reduced.coordinates.gain, reduced.X.shape[1]
        self.size = self.width + reduced.free_bias
        self.factors = (reduced.scales * self.gain).tolist()
        self.numbers: list[float] = []
        self.at = 0

    def lines(self, journal: Journal) -> Iterator[Line]:
        """Empties it."""
        self.numbers, self.at = journal.numbers[: journal.state.used].tolist(), 0
        journal.state.used = 0
        while self.at < len(self.numbers):
            (kind,) = self._take(1)
            if kind == NODE:
                yield self._node()
            elif kind == SPLIT:
                side, place, lower_first = self._take(3)
                place /= self.gain if side == self.width else 1
                yield {"split": int(side), "at": place, "lower first": bool(lower_first)}
            else:
                yield {"tangent": self._take(self.size)[: self.width], **self._multipliers()}

    def _node(self) -> Line:
        """Only the cores that a step uses are written, each once."""
        node, cores, steps, last = self._multipliers(), {}, [], list[float]()
        while (kind := self._take(1)[0]) != BRANCH:
            name = self.at - 1
            if kind == CORE:
                price, slope = self._take(2)
                steep = None if math.isinf(slope) else slope * self.gain
                cores[name] = {"price": price * _SOLD, "slope": steep, **self._multipliers()}
            elif kind == STEP:
                top, count = self._take(2)
                names, places = self._take(int(count)), {n: k for k, n in enumerate(last)}
                old, new = [n for n in names if n in places], [n for n in names if n not in places]
                steps.append(
                    {
                        "top": top,
                        "old": [places[n] for n in old],
                        "new": [cores[int(n)] for n in new],
                    }
                )
                last = old + new
        (row,) = self._take(1)
        return (
            node | ({"steps": steps} if steps else {}) | ({"branch": int(row)} if row >= 0 else {})
        )

    def _multipliers(self) -> Line:
        pairs, factors = self._take(2 * int(self._take(1)[0])), self.factors
        rows = list(map(int, pairs[::2]))
        return {
            "rows": rows,
            "alpha": [factors[k] * a for k, a in zip(rows, pairs[1::2], strict=True)],
        }

    def _take(self, count: int) -> list[float]:
        self.at += count
        return self.numbers[self.at - count : self.at]
