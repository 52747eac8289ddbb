"""`solve_path`: one problem at several values of C, each helped by those before it.

A model's objective is ``penalty + C × loss``, a rising line in C. The optimum is the least of these
lines, so it is concave and rising, and at least 0 at C = 0. Hence it lies above the chord between
any two lower bounds, and above every bound at a smaller C.
"""

from collections import deque
from collections.abc import Callable, Iterator, Sequence
from dataclasses import fields
from typing import Any

from rampsvm.api.dispatch import check_problem, run
from rampsvm.core import inputs
from rampsvm.core.control import Progress
from rampsvm.core.errors import check_choice
from rampsvm.core.problem import Problem
from rampsvm.core.result import Result, Status, model_of
from rampsvm.core.settings import Settings
from rampsvm.numerics.arrays import EPSILON

_SAFE = 1 - 16 * EPSILON  # for the chord, and for each C's products with the rows' weights


def solve_path(
    problem: Problem,
    Cs: Sequence[float],
    *,
    progress: Callable[[Progress], None] | None = None,
    **settings: Any,
) -> list[Result]:
    """Solve a problem at each of several values of C, and return the results in that order.

    The ends are solved first, and then the middles. Each solve starts from the best model so far,
    and from the bound that its neighbours imply. So a C between two that share their optimal model
    needs no search. After Ctrl-C, the values still to come get only that model and that bound.

    Parameters
    ----------
    problem : Problem
        Its own C is not used.
    Cs : sequence of float
    progress, **settings
        As for `solve`, but without ``start``. The limits are for each C, and with ``cold`` no
        solve helps another.

    Examples
    --------
    >>> problem = Problem([[-2], [-1], [1], [2], [20]], [-1, -1, 1, 1, -1])
    >>> [round(result.objective, 6) for result in solve_path(problem, [1, 2, 4])]
    [2.5, 4.5, 8.5]
    """
    check_problem(problem)
    for name in settings:
        check_choice("each setting", name, [each.name for each in fields(Settings)])
    asked = inputs.as_grid("Cs", Cs).tolist()
    rising, here = sorted(set(asked)), problem
    solved: dict[float, Result] = {}
    for k in _ends_then_middles(len(rising)):
        known, here = list(solved.values()), here.with_C(rising[k])
        if any(result.status is Status.INTERRUPTED for result in known):
            settings["time_limit"] = 0
        models = [result for result in known if result.b is not None]
        start = min(models, key=lambda result: here.objective(model_of(result)), default=None)
        bound = implied_bound(known, here.C)
        if settings.get("cold"):
            start, bound = None, 0.0
        solved[here.C] = run(here, Settings(**settings), start, progress, bound=bound)
    return [solved[C] for C in asked]


def implied_bound(results: Sequence[Result], C: float) -> float:
    """A bound at C, from results of the same problem at other values."""
    points = [(0.0, 0.0), *((result.C, result.bound) for result in results if result.bound)]
    below, above = [p for p in points if p[0] < C], [p for p in points if p[0] > C]
    chords = (
        (b - C) / (b - a) * low + (C - a) / (b - a) * high for a, low in below for b, high in above
    )
    return _SAFE * max([*chords, *(bound for _, bound in below)])


def _ends_then_middles(count: int) -> Iterator[int]:
    yield from sorted({0, count - 1})
    spans = deque([(0, count - 1)])
    while spans:
        first, last = spans.popleft()
        if last - first > 1:
            yield (middle := (first + last) // 2)
            spans += [(first, middle), (middle, last)]
