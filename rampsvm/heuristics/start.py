"""The heuristic that every exact solver starts from."""

from rampsvm.control import Control
from rampsvm.heuristics.improver import Improver
from rampsvm.presolve import is_reducible, presolve
from rampsvm.problem import Problem

BRIEF = (20, 5e6)
"""Moves and work of the insertion search, before a search that goes on with it."""
THOROUGH = (400, 3e8)


def find_start(control: Control, effort: tuple[int, float]) -> Improver | None:
    """Improve the incumbent. Returns the means to go on, if the problem is small enough."""
    problem: Problem = control.problem
    if control.should_stop():
        return None
    if problem.norm == "l1":  # the l2 problem's models are good starts, valued under l1
        problem = problem.with_l2_norm(problem.C)
    if not is_reducible(problem):
        return None
    with control.phase("presolve"):
        reduced = presolve(problem)
    with control.phase("heuristic"):
        improver = Improver(reduced, control)
        improver.start()
        improver.walk(*effort)
    return improver
