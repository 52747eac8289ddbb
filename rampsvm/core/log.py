"""The native solver's log: the problem, aligned rows of its progress, and a summary."""

import math
import sys
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from rampsvm.core.control import Control
    from rampsvm.core.result import Result

_ROW = "{:1}{:>9} {:>13} {:>10} {:>15} {:>15} {:>8}"
_GROWTH, _LEAST_SECONDS, _MOST_SECONDS = 0.3, 0.1, 10.0  # between rows, of the time so far
_ROWS_A_PAGE = 30


class Log:
    def __init__(self) -> None:
        self._rows, self._due, self._objective = 0, 0.0, math.inf

    def say(self, text: str) -> None:
        print(text, file=sys.stderr, flush=True)

    def update(self, control: "Control", is_last: bool = False) -> None:
        """A star marks a new incumbent."""
        seconds, is_better = control.seconds, control.objective < self._objective * (1 - 1e-7)
        if not (control.nodes or is_last) or not (is_better or is_last or seconds >= self._due):
            return
        if self._rows % _ROWS_A_PAGE == 0:
            self.say(_ROW.format("", "seconds", "nodes", "open", "incumbent", "bound", "gap"))
        self._rows, self._objective = self._rows + 1, control.objective
        self._due = seconds + min(max(_GROWTH * seconds, _LEAST_SECONDS), _MOST_SECONDS)
        counts = f"{seconds:.2f}", f"{control.nodes:,}", f"{control.open_nodes:,}"
        values = f"{control.objective:.8g}", f"{min(control.bound, control.objective):.8g}"
        self.say(_ROW.format("*" * is_better, *counts, *values, f"{min(control.gap, 1):.2%}"))

    def conclude(self, control: "Control", result: "Result") -> None:
        self.update(control, is_last=True)
        phases = ", ".join(f"{name} {seconds:.2f}" for name, seconds in result.phases.items())
        summary = {
            "status": result.status,
            "objective": result.objective,
            "bound": result.bound,
            "gap": None if result.gap is None else f"{result.gap:.4%}",
            "outliers": len(result.outliers),
            "nodes": f"{result.nodes:,}",
            "seconds": f"{result.seconds:.2f} ({phases})",
        }
        self.say("\n".join(f"{k:10} {'none' if v is None else v}" for k, v in summary.items()))
