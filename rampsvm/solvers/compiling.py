"""Compiles several parts at once, each in a process of its own, which leaves its code in the cache.

Any part also compiles by itself when it is first used. This makes the wait shorter, and lets
Ctrl-C end it.
"""

import logging
import os
from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from rampsvm.core.control import Control
from rampsvm.core.problem import Problem
from rampsvm.core.settings import Settings
from rampsvm.numerics import code_cache, jit
from rampsvm.presolve.restate import presolve
from rampsvm.runtime.child import RETURNED, Child, Died
from rampsvm.runtime.clock import CLOCK
from rampsvm.runtime.stopping import check_stop
from rampsvm.solvers.convex.engines import CoordinateDescent, Sequential
from rampsvm.solvers.heuristics import moves
from rampsvm.solvers.heuristics.local import LocalSearch, Run
from rampsvm.solvers.search.box.search import BoxSearch
from rampsvm.solvers.search.dive import Limits
from rampsvm.solvers.search.kinds import FEW_FEATURES, SearchKind
from rampsvm.solvers.search.perspective.search import PerspectiveSearch
from rampsvm.solvers.search.sample.columns import ColumnSearch
from rampsvm.solvers.search.sample.search import SampleSearch

_POLL_SECONDS = 0.05
_CLUSTERED_ROWS = 2_000  # with two features, so many are enough for the box search's clusters


class Part(NamedTuple):
    name: str
    use: Callable[[], object]
    """Runs the part on a tiny problem."""


def _problem(rows: int = 6, **options: Any) -> Problem:
    X = np.random.default_rng(0).standard_normal((rows, 2))
    return Problem(X, np.arange(rows) % 2, **options)


def _dive(kind: SearchKind, rows: int = 6) -> None:
    search = kind(presolve(_problem(rows)), Settings())
    search.dive(search.roots(1.0)[0], Limits(1.0, 0.0, 1, 1.0))


def _use_local_search() -> None:
    LocalSearch(presolve(_problem()), 0).run(Run())


def _use_box_search() -> None:
    _dive(BoxSearch)


def _use_sample_search() -> None:
    _dive(SampleSearch)


def _use_choices_of_features() -> None:
    whole, choices = presolve(_problem(), may_rotate=False), np.array([[0]])
    ColumnSearch(whole, Settings(), choices[0]).dive_for_each(choices, 1.0, 1.0)


def _use_kernels() -> None:
    for kernel in ("rbf", "laplacian"):
        problem = _problem(loss="hinge", kernel=kernel)
        Sequential(Control(problem, Settings())).fit(problem.terms(), gap=0.1)
    control = Control(_problem(kernel="rbf"), Settings())
    control.offer_constants()
    PerspectiveSearch(control).advance(1e7, 1, 0.0)


def _use_the_rest() -> None:
    BoxSearch(presolve(_problem(_CLUSTERED_ROWS)), Settings())
    problem = _problem(loss="hinge")
    CoordinateDescent(Control(problem, Settings())).fit(problem.terms(), gap=0.1)


LOCAL_SEARCH = Part("the local search", _use_local_search)
BOX_SEARCH = Part("the box search", _use_box_search)
SAMPLE_SEARCH = Part("the sample search", _use_sample_search)
COMMON_PARTS = (BOX_SEARCH, LOCAL_SEARCH, SAMPLE_SEARCH, Part("kernels", _use_kernels))
ALL_PARTS = (
    *COMMON_PARTS,
    Part("the search over features", _use_choices_of_features),
    Part("sparse data and clusters", _use_the_rest),
)


def compile_for(problem: Problem, settings: Settings) -> None:
    """At the first solve of a capped loss: the local search, and the tree that is tried first."""
    if jit.IS_INTERPRETED or code_cache.is_cached(moves.search) or not code_cache.writable_folder():
        return
    suits_boxes = problem.kernel.linear and problem.d <= FEW_FEATURES
    by_boxes = settings.search == "box" or (settings.search == "auto" and suits_boxes)
    parts = [BOX_SEARCH if by_boxes else SAMPLE_SEARCH, LOCAL_SEARCH]
    log = logging.getLogger("rampsvm")
    log.warning("rampsvm is compiling its solvers. This takes up to a minute.")
    with CLOCK.paused():
        for done, part in enumerate(compile_parts(parts), 1):
            log.warning("Compiled %s (%d of %d).", part.name, done, len(parts))


def cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def compile_parts(parts: Sequence[Part]) -> Iterator[Part]:
    """Yields each part once it is compiled. One whose process dies is left out."""
    waiting = list(parts)
    running: dict[Child, Part] = {}
    try:
        while waiting or running:
            if waiting and len(running) < cores():
                running[child := Child(threads=1)] = part = waiting.pop(0)
                child.start(_quietly, part.use)
                continue
            check_stop()
            for child in list(running):
                try:
                    has_returned = child.receive(_POLL_SECONDS)[0] == RETURNED
                except Died:
                    del running[child]
                    continue
                if has_returned:
                    child.kill()
                    yield running.pop(child)
    finally:
        for child in running:
            child.kill()


def _quietly(use: Callable[[], object]) -> None:
    logging.getLogger("rampsvm").disabled = True
    use()
