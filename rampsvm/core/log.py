"""The native solver's log: the problem, aligned rows of its progress, and a summary."""

import math
import sys

from rampsvm.core.progress import Progress
from rampsvm.core.result import Result

_ROW = "{:1}{:>9} {:>13} {:>10} {:>15} {:>15} {:>8}"
_ROWS_A_PAGE = 30

# The wait between rows is a share of the time so far, within these ends.
_WAIT_SHARE = 0.3
_LEAST_WAIT = 0.1
_MOST_WAIT = 10.0


class Log:
    def __init__(self) -> None:
        self._rows = 0
        self._next_row_at = 0.0
        self._last_objective = math.inf

    def say(self, text: str) -> None:
        print(text, file=sys.stderr, flush=True)

    def update(self, now: Progress) -> None:
        """Once the search has begun, print a row for each new incumbent, and now and then."""
        if now.nodes and (self._is_better(now) or now.seconds >= self._next_row_at):
            self._print_row(now)

    def conclude(self, now: Progress, result: Result) -> None:
        self._print_row(now)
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
        for name, value in summary.items():
            self.say(f"{name:10} {'none' if value is None else value}")

    def _is_better(self, now: Progress) -> bool:
        return now.objective < self._last_objective * (1 - 1e-7)

    def _print_row(self, now: Progress) -> None:
        """A star marks a new incumbent."""
        if self._rows % _ROWS_A_PAGE == 0:
            self.say(_ROW.format("", "seconds", "nodes", "open", "incumbent", "bound", "gap"))
        row = _ROW.format(
            "*" if self._is_better(now) else "",
            f"{now.seconds:.2f}",
            f"{now.nodes:,}",
            f"{now.open_nodes:,}",
            f"{now.objective:.8g}",
            f"{min(now.bound, now.objective):.8g}",
            f"{min(now.gap, 1):.2%}",
        )
        self.say(row)
        self._rows += 1
        self._last_objective = now.objective
        wait = min(max(_WAIT_SHARE * now.seconds, _LEAST_WAIT), _MOST_WAIT)
        self._next_row_at = now.seconds + wait
