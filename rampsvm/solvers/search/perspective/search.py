"""A tree on the perspective bound, which visits the node of the lowest bound first."""

import heapq
import itertools
import math
from concurrent.futures import ThreadPoolExecutor
from functools import cached_property, partial
from typing import Any

import numpy as np

from rampsvm.core.control import Control
from rampsvm.core.loss import SLIP
from rampsvm.numerics.arrays import Floats
from rampsvm.solvers import effort
from rampsvm.solvers.search.perspective.nodes import Node, Visit, choose_centre, visit
from rampsvm.solvers.search.perspective.rounding import rounded
from rampsvm.solvers.search.perspective.rows import Restated, pieces_of, restate, used_rows
from rampsvm.solvers.search.strategy import Situation, Strategy

_MOST_ROWS = 6_000  # whose Gram matrix, in double and in single precision, takes 430 MB
_MANY_FEATURES = 12  # with fewer, the top eigenvalue leaves a row too little curvature
_FIRST_VISITS = 12  # about so many give the first bound
_FIRST_CUTS = (0.3, 1.2)  # of the centre's score, on either side of the incumbent's
_ROUNDING_SHARE = 0.1  # of the work, for models
_WARM_BYTES, _OPEN_BYTES = 3e8, 2e8  # beyond these, nodes keep no start, and the tree dives
_SPAN = 4  # a forecast looks back to so much less work


class PerspectiveSearch(Strategy):
    name = "perspective"

    @classmethod
    def suits(cls, control: Control) -> bool:
        """A proof file cannot hold this bound."""
        problem, settings = control.problem, control.settings
        is_wide = not problem.kernel.linear or problem.d > _MANY_FEATURES
        is_wanted = settings.uses(cls.name) and settings.search == "auto" and not settings.proof
        n = len(used_rows(problem))
        first_bound = _FIRST_VISITS * (effort.PERSPECTIVE_NODE + effort.GRAM_LINE * 60 * n * n)
        fits = n <= _MOST_ROWS and first_bound < control.limits.work / 4
        return is_wide and is_wanted and fits and problem.norm == "l2" and problem.definite

    @classmethod
    def joining(cls, situation: Situation) -> list[Strategy]:
        is_due = cls.suits(situation.control) and situation.control.incumbent.model is not None
        return [cls(situation.control)] if is_due or situation.is_resumed else []

    def __init__(self, control: Control) -> None:
        self.control, self.work = control, 0.0
        self._centre: tuple[Floats, float] | None = None
        """Its weights, and its likely score. None until the tree has its roots."""
        self._open: list[tuple[float, int, Node]] = []
        self._diving: list[Node] = []
        self._closed_bound = math.inf
        self._numbers = itertools.count()
        self._rounding_work = 0.0
        self._history = [(0.0, 0.0)]

    @cached_property
    def restated(self) -> Restated:
        assert self._centre is not None
        self._spend(effort.GRAM_ENTRY * self.control.problem.n**2, 0)
        return restate(self.control.problem, *self._centre)

    def describe(self) -> dict[str, Any]:
        """The nodes' starts are left out."""
        nodes = self._nodes()
        return {
            "work": self.work,
            "centre": self._centre,
            "closed": self._closed_bound,
            "bounds": np.array([node.bound for node in nodes]),
            "pieces": np.array([node.pieces for node in nodes]),
            "intervals": np.array([node.interval for node in nodes]),
        }

    def restore(self, saved: dict[str, Any]) -> None:
        self.work, self._centre = saved["work"], saved["centre"]
        self._closed_bound = saved["closed"]
        parts = saved["bounds"].tolist(), saved["pieces"], map(tuple, saved["intervals"].tolist())
        for node in map(Node, *parts):
            self._push(node)

    @property
    def proved(self) -> float:
        if self._centre is None:
            return 0.0
        lowest = [node.bound for node in self._diving] + [bound for bound, _, _ in self._open[:1]]
        return min([self._closed_bound, *lowest])

    @property
    def is_spent(self) -> bool:
        return self._centre is not None and not (self._open or self._diving)

    @property
    def is_opening(self) -> bool:
        return self.proved <= 0 and not self.is_spent and len(self._history) < 4 * _FIRST_VISITS

    @property
    def forecast(self) -> float:
        """The bound gains about as much with each doubling of the work."""
        earlier = max(proved for work, proved in self._history if work <= self.work / _SPAN)
        if not 0 < earlier < self.proved:
            return math.inf
        spans = (self.control.incumbent.objective - self.proved) / (self.proved - earlier)
        return self.work * (_SPAN ** min(spans, 100) - 1)

    def advance(self, work: float, threads: int, work_left: float) -> None:
        control, until = self.control, self.work + work
        if self._centre is None:
            self._plant()
        with ThreadPoolExecutor(threads) as pool:
            while self.work < until and not (
                self.is_spent or control.proved or control.limit_reached()
            ):
                restated, cutoff = self.restated, self._cutoff  # a stop here loses no node
                nodes = self._take(min(threads, control.limits.nodes_left), cutoff)
                seeds = [next(self._numbers) + control.settings.seed for _ in nodes]
                solve = partial(self._visit, restated, cutoff)
                visits = list((pool.map if threads > 1 else map)(solve, nodes, seeds))
                for found in visits:
                    self._hand_in(found)
                for found in visits:
                    self._round_if_due(found)
                control.statistics.search = self.name
                control.statistics.open_nodes = len(self._open) + len(self._diving)
                control.raise_bound(self.proved)
        self._history.append((self.work, self.proved))

    def _visit(self, restated: Restated, cutoff: float, node: Node, seed: int) -> Visit:
        with np.errstate(all="ignore"):  # numbers that overflow give no bound
            return visit(restated, cutoff, self._is_time_up, node, seed)

    def _is_time_up(self) -> bool:
        """Any thread may ask this, unlike the control."""
        return self.control.limits.is_time_up

    def _plant(self) -> None:
        problem = self.control.problem
        with np.errstate(all="ignore"):
            centre, likely, start = choose_centre(
                problem, self.control.incumbent.scores, self._is_time_up
            )
            self._centre, pieces = (centre, likely), pieces_of(problem)
        intervals = [(0.0, 0.0)]
        if problem.bias == "free":
            offsets = problem.unit * np.array([*_FIRST_CUTS, math.inf])
            cuts = likely + np.r_[-offsets[::-1], offsets]
            intervals = list(itertools.pairwise(cuts.tolist()))
        for interval in sorted(intervals, key=lambda each: each[1] - each[0]):
            self._push(Node(0.0, pieces, interval, start))

    @property
    def _cutoff(self) -> float:
        return self.control.incumbent.objective * (1 - self.control.target_gap)

    def _nodes(self) -> list[Node]:
        return self._diving + [node for _, _, node in self._open]

    def _take(self, count: int, cutoff: float) -> list[Node]:
        """Those at the cut-off are closed on the way."""
        nodes = list[Node]()
        while len(nodes) < count and (self._diving or self._open):
            node = self._diving.pop() if self._diving else heapq.heappop(self._open)[2]
            if node.bound < cutoff:
                nodes.append(node)
            else:
                self._closed_bound = min(self._closed_bound, node.bound)
        return nodes

    def _push(self, node: Node) -> None:
        count, n = len(self._open), len(node.pieces)
        if count * (n + 400) > _OPEN_BYTES:
            self._diving.append(node)
            return
        if node.start and count * (node.start.columns.nbytes + 8 * n) / 2 > _WARM_BYTES:
            node = node._replace(start=None)
        heapq.heappush(self._open, (node.bound, next(self._numbers), node))

    def _hand_in(self, found: Visit) -> None:
        self._spend(found.work, 1)
        for child in found.children:
            self._push(child)
        if not found.children:
            self._closed_bound = min(self._closed_bound, found.bound)

    def _round_if_due(self, found: Visit) -> None:
        """A node that is left below the cut-off may hold a better model."""
        control = self.control
        is_due = self._rounding_work <= _ROUNDING_SHARE * self.work and self.proved > 0
        if found.bound >= self._cutoff or (found.children and not is_due) or control.should_stop():
            return
        with np.errstate(all="ignore"):
            model, work = rounded(self.restated, found.state, control.incumbent.objective)
        self._rounding_work += work
        self._spend(work, 0)
        if model is not None and np.isfinite(model.b):
            problem = control.problem
            control.offer(problem.meet_margins(model, SLIP) if problem.loss.jumps else model)

    def _spend(self, work: float, nodes: int) -> None:
        self.work += work
        self.control.spend(work, nodes)
