"""`solve_path`: one problem at several values of C, each helped by those before it.

A model's objective is ``penalty + C × loss``, a rising line in C. The optimum is the least of these
lines, so it is concave and rising, and at least 0 at C = 0. Hence it lies above the chord between
any two lower bounds, and above every bound at a smaller C.
"""

from collections import deque
from collections.abc import Callable, Iterator, Sequence
from contextlib import nullcontext
from dataclasses import replace
from typing import Any

from rampsvm.api.dispatch import check_problem, run
from rampsvm.core import inputs
from rampsvm.core.errors import check_choice
from rampsvm.core.problem import Problem
from rampsvm.core.progress import Progress
from rampsvm.core.result import Result, Status, model_of
from rampsvm.core.settings import SETTINGS, Settings
from rampsvm.numerics.arrays import EPSILON
from rampsvm.solvers.search.checkpoint import locked, place_of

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
        solve helps another. Each C has its own place inside a ``checkpoint`` folder.

    Examples
    --------
    >>> problem = Problem([[-2], [-1], [1], [2], [20]], [-1, -1, 1, 1, -1])
    >>> [round(result.objective, 6) for result in solve_path(problem, [1, 2, 4])]
    [2.5, 4.5, 8.5]
    """
    check_problem(problem)
    for name in settings:
        check_choice("each setting", name, list(SETTINGS))
    asked = inputs.as_grid("Cs", Cs).tolist()
    rising, given = sorted(set(asked)), Settings(**settings)
    solved: dict[float, Result] = {}
    with nullcontext() if given.checkpoint is None else locked(given.checkpoint, by_many=True):
        for k in _ends_then_middles(len(rising)):
            problem = problem.with_C(rising[k])
            solved[problem.C] = _solve_after(list(solved.values()), problem, given, progress)
    return [solved[C] for C in asked]


def _solve_after(
    known: list[Result],
    problem: Problem,
    settings: Settings,
    progress: Callable[[Progress], None] | None,
) -> Result:
    if any(result.status is Status.INTERRUPTED for result in known):
        settings = replace(settings, time_limit=0)
    if settings.checkpoint is not None:
        settings = replace(settings, checkpoint=str(place_of(problem, settings, among_others=True)))
    if settings.cold:
        return run(problem, settings, None, progress)
    models = [result for result in known if result.b is not None]
    start = min(models, key=lambda result: problem.objective(model_of(result)), default=None)
    return run(problem, settings, start, progress, bound=implied_bound(known, problem.C))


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
