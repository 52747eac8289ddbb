"""Looks for a way to give up at most K rows, so that the others and the constraints can be met.

A *conflict* is a few rows that no model meets, so one of them has to go. Disjoint conflicts
need one each. A node is closed if they need more than K, and otherwise branches on which
row of the smallest one goes. With a limit for each class, K is their sum, and a class that has
reached its own limit keeps its other rows. If every node is closed, there is no model.
"""

import math
from typing import NamedTuple

import numpy as np

from rampsvm.core.control import Control
from rampsvm.numerics.arrays import Floats, Ints
from rampsvm.runtime.stopping import check_stop
from rampsvm.solvers import effort
from rampsvm.solvers.feasibility.inequalities import ALWAYS, Inequalities

Rows = frozenset[int]


class _Node(NamedTuple):
    given_up: Rows
    kept: Rows
    conflicts: list[Rows]


class HittingSets:
    def __init__(self, control: Control) -> None:
        self.control, self.system = control, Inequalities(control.problem)
        problem = control.problem
        self.limits = [
            (frozenset(np.flatnonzero(rows).tolist()), most - int(problem.given_up[rows].sum()))
            for rows, most in problem.outlier_limits
        ]
        """Each limit's rows, and how many of them may go beside those that the problem gives up."""
        self.max_outliers = sum(room for _, room in self.limits)
        self.waiting = [_Node(frozenset(), frozenset([ALWAYS]), [])]
        self.doubted = np.zeros(0, np.int64)
        """Rows that a good model gives up. A conflict that holds several of them wastes them."""
        self._is_sure = True

    def meet_constraints(self) -> Floats | None:
        """Offer a model that meets the constraints and the kept rows, or prove there is none."""
        conflict, theta = self.system.solve(np.flatnonzero(self.system.owner == ALWAYS))
        if conflict is not None or any(room < 0 for _, room in self.limits):
            self.control.raise_bound(math.inf)
            return None
        self._offer(theta)
        return theta

    def search(self, work: float) -> None:
        """Until there is a model, or so much work is done. An infinite bound says there is none."""
        control, until = self.control, self.control.statistics.work + work
        while self.waiting and control.incumbent.model is None and control.statistics.work < until:
            if control.limit_reached():
                return
            control.spend(0.0, nodes=1)
            self.waiting += self._children(self.waiting.pop())
        if not self.waiting and self._is_sure and control.incumbent.model is None:
            control.raise_bound(math.inf)

    def _children(self, node: _Node) -> list[_Node]:
        full = (rows for rows, room in self.limits if len(rows & node.given_up) == room)
        node = node._replace(kept=node.kept.union(*full))
        conflicts = [conflict - node.kept for conflict in node.conflicts]
        while len(node.given_up) + len(conflicts) <= self.max_outliers and all(conflicts):
            found = self._next_conflict(node.given_up.union(*conflicts), node.kept)
            if found is not None:
                conflicts.append(found - node.kept)
            elif not conflicts:  # the rest can be met, though perhaps not in floating point
                self._is_sure = False
                return []
            else:
                smallest, *others = sorted(conflicts, key=len)
                rows = sorted(smallest, key=lambda row: row not in self.doubted)
                return [
                    _Node(node.given_up | {row}, node.kept.union(rows[:k]), others)
                    for k, row in enumerate(rows)
                ][::-1]
        return []

    def _next_conflict(self, left_out: Rows, kept: Rows) -> Rows | None:
        """The doubted rows join one by one."""
        owner = self.system.owner
        later = [row for row in self.doubted.tolist() if row not in left_out | kept]
        takes_part = ~np.isin(owner, [*left_out, *later])
        for row in later or [ALWAYS]:
            check_stop()
            takes_part |= owner == row
            conflict, theta = self._solve(np.flatnonzero(takes_part))
            if conflict is not None:
                return frozenset(owner[conflict].tolist())
        self._offer(theta)
        return None

    def _solve(self, rows: Ints) -> tuple[Ints | None, Floats]:
        self.control.spend(effort.CONFLICT + len(rows) * len(self.system.columns) ** 2)
        return self.system.solve(rows)

    def _offer(self, theta: Floats) -> None:
        if model := self.system.model(theta):
            self.control.offer(model)
