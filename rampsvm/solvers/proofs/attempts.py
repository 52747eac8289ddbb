"""Proves a solve's bound again, in the order in which a checker reads it, or else what time allows.

The searches take their nodes best first and on many threads, so the proof is a pass of its own. The
search that led gets most of the time. The other, and lower cut-offs, get a little in case it fails.
"""

import itertools
import math
from collections.abc import Iterable, Iterator
from pathlib import Path

import numpy as np

from rampsvm.core.control import Control
from rampsvm.core.problem import Problem
from rampsvm.presolve.restate import is_reducible
from rampsvm.runtime.clock import CLOCK
from rampsvm.solvers.heuristics.features import must_choose
from rampsvm.solvers.proofs.parts import Goal, Part, boxes_suit, prove
from rampsvm.solvers.search.collaborators import Evidence

_LEADER = 10  # times another's seconds
_HEAD_START = 0.2  # times the solve's seconds, which the others count as having had
_LOWER = (0.3, 0.5, 0.7, 0.85, 0.95)  # of the bound
_FEW_COLUMNS = 3  # in a choice of features, for which boxes lead


class Attempt:
    """Parts whose bounds add up or, with `choices`, one part for each choice of features."""

    def __init__(
        self, problem: Problem, goals: Iterable[Goal], by_boxes: bool, choices: bool = False
    ) -> None:
        self.problem, self.goals, self.by_boxes, self.choices = problem, goals, by_boxes, choices
        self.parts: list[Part] = []
        self.is_complete = False

    @property
    def bound(self) -> float:
        if self.choices:
            return min(part.proved for part in self.parts) if self.is_complete else 0.0
        return math.fsum(part.proved for part in self.parts) * (1 - 1e-15)

    def run(self, control: Control, folder: Path) -> Iterator[None]:
        for goal in self.goals:
            part = yield from prove(self.problem, goal, self.by_boxes, control.settings, folder)
            if part.proved > 0 or self.choices:
                self.parts.append(part)
        self.is_complete = True


def best_attempt(control: Control, evidence: Evidence, problem: Problem, folder: Path) -> Attempt:
    """`problem` is the control's, with dense data."""
    target = min(control.bound, control.incumbent.objective * (1 - control.target_gap))
    lanes = _lanes(control, evidence, problem, target) if target > 0 else []
    runs = [itertools.chain(*(each.run(control, folder) for each in lane)) for lane in lanes]
    seconds = {k: _HEAD_START * control.statistics.seconds * (k > 0) for k in range(len(lanes))}
    best = Attempt(problem, (), False)
    while (
        seconds
        and best.bound < target * (1 - control.settings.gap / 12)
        and not control.should_stop()
    ):
        k, began = min(seconds, key=seconds.__getitem__), CLOCK.now()
        if next(runs[k], True):
            del seconds[k]
        else:
            seconds[k] += (CLOCK.now() - began) / (1 if k else _LEADER)
        best = max(best, *lanes[k], key=lambda attempt: attempt.bound)
    return best


def _lanes(
    control: Control, evidence: Evidence, problem: Problem, target: float
) -> list[list[Attempt]]:
    """Each lane's attempts run in turn. The first lane leads."""
    rows, columns = np.arange(problem.n), np.arange(problem.d)
    whole, lanes = problem.with_restrictions(max_features=None), list[list[Attempt]]()
    if must_choose(problem) and control.proved and (size := problem.max_features):
        is_few = size <= _FEW_COLUMNS
        for by_boxes in (is_few, not is_few) if boxes_suit(problem, size) else (False,):
            choices = itertools.combinations(columns, size)
            goals = (Goal(target, rows, np.array(choice)) for choice in choices)
            lanes.append([Attempt(whole, goals, by_boxes, choices=True)])
    if is_reducible(whole):
        leads = control.statistics.search == "box"
        kinds = (leads, not leads) if boxes_suit(problem, problem.d) else (False,)
        if not lanes:
            lanes += [[Attempt(whole, [Goal(target, rows, columns)], kind)] for kind in kinds]
        lanes.append([Attempt(whole, [Goal(s * target, rows, columns)], kinds[0]) for s in _LOWER])
    if groups := [group for group in evidence.groups if group.bound > 0]:
        # The shares are rounded down, so that they sum to at most 1.
        goals = (Goal(g.bound / g.share, g.rows, columns, g.share * (1 - 1e-15)) for g in groups)
        leads = math.fsum(group.bound for group in groups) >= target * (1 - 1e-9)
        lanes.insert(0 if leads else len(lanes), [Attempt(whole, goals, False)])
    return lanes
