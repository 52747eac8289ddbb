"""One part of a proof: a depth-first tree at a fixed cut-off, streamed to a scratch file."""

import gzip
import math
import secrets
from collections.abc import Generator, Iterable
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import orjson

from rampsvm import checker
from rampsvm.core.problem import Problem
from rampsvm.core.settings import Settings
from rampsvm.core.solve_limits import ALL_NODES
from rampsvm.numerics.arrays import Ints
from rampsvm.presolve.reduced import Reduced
from rampsvm.presolve.restate import presolve
from rampsvm.solvers.proofs.lines import Line, Reader
from rampsvm.solvers.search.box.search import BoxSearch
from rampsvm.solvers.search.dive import DepthFirst, Limits, Node
from rampsvm.solvers.search.sample.search import SampleSearch

_UNJUSTIFIED = ("shrinking", "clusters")  # and cones, which are a search of their own
_DIVE_WORK = 5e6
_COMPRESSION = 1  # the digits of multipliers do not compress
_JSON = orjson.OPT_SERIALIZE_NUMPY | orjson.OPT_APPEND_NEWLINE  # ten times quicker at floats
_ROOM = 1.001  # around the first box, for the checker's own limits


class Part(NamedTuple):
    head: Line
    body: Path

    @property
    def proved(self) -> float:
        return float(self.head["share"] * self.head["bound"])


class Goal(NamedTuple):
    """That these rows, on these columns and with this share of the penalty, cost so much."""

    cutoff: float
    rows: Ints
    columns: Ints
    share: float = 1.0


def packed(lines: Iterable[Line]) -> bytes:
    """One gzip member. A proof is such members, one after another."""
    return gzip.compress(
        b"".join(orjson.dumps(line, option=_JSON) for line in lines), _COMPRESSION, mtime=0
    )


def margin(settings: Settings) -> float:
    """What is claimed lies so far below what the solver found."""
    return min(settings.gap / 20, 1e-8)


def boxes_suit(problem: Problem, columns: int) -> bool:
    size = columns + (problem.bias != "none")
    constraints = len(problem.constraints.A) if problem.constraints else 0
    rows = 2 * (problem.n + len(problem.restrictions.keep or ()) + size + constraints)
    fits = size <= checker.BOX_SIDES and rows << size <= checker.BOX_CELLS
    return fits and problem.kernel.linear and not problem.outlier_limits


def prove(
    problem: Problem, goal: Goal, by_boxes: bool, settings: Settings, folder: Path
) -> Generator[None, None, Part]:
    """Yields after each dive."""
    part = problem if len(goal.columns) == problem.d else problem.with_columns(goal.columns)
    if len(goal.rows) < problem.n or goal.share != 1:
        part = part.with_rows(goal.rows, problem.C / goal.share)
    ceiling = goal.cutoff * (1 + 1e-9) if part.variants else math.inf
    reduced = presolve(part, ceiling, settings.gap / 2)
    reduced = replace(reduced, contradictions=reduced.contradictions[:0])  # so that none cancel
    head = _head(reduced, goal)
    settings = replace(settings, disable=(*settings.disable, *_UNJUSTIFIED))
    search: BoxSearch | SampleSearch
    if by_boxes and reduced.X.shape[1] == len(reduced.coordinates.centre):
        search = BoxSearch(reduced, settings, journal=True)
        roots = [_first_box(reduced, goal, head)]
    else:
        search = SampleSearch(reduced, settings, journal=True)
        roots = search.roots(goal.cutoff)
    tree = DepthFirst(search, roots)
    limits = Limits(goal.cutoff, -math.inf, ALL_NODES, max(_DIVE_WORK, search.restart_work))
    body, reader = folder / secrets.token_hex(8), Reader(reduced)
    with body.open("wb") as file:
        while tree.waiting:
            tree.dive(limits)
            file.write(packed(reader.lines(search.journal)))
            yield
    return Part(head | {"bound": min(tree.bound, goal.cutoff) * (1 - margin(settings))}, body)


def _head(reduced: Reduced, goal: Goal) -> Line:
    frame, samples = reduced.coordinates, [list[int]() for _ in range(reduced.samples)]
    for row, sample in zip(goal.rows.tolist(), reduced.sample_of_row.tolist(), strict=True):
        if sample >= 0:
            samples[sample].append(row)
    head: dict[str, Any] = {"share": goal.share, "samples": samples, "level": frame.offset}
    if reduced.problem.kernel.linear:
        head["centre"] = frame.centre.tolist()
    if reduced.problem.norm == "l1":
        head |= {"ridge": frame.stretch**-2, "l1": 1 - reduced.l1_reduction}
    return head


def _first_box(reduced: Reduced, goal: Goal, head: Line) -> Node:
    """Adds it to the head."""
    frame, (least, radius), d = reduced.coordinates, reduced.bias_limit, reduced.X.shape[1]
    norm = math.sqrt(2 * goal.cutoff)
    reach = _ROOM * np.array([norm] * d + [least + radius * norm + 1e-9] * reduced.free_bias)
    head["axes"] = (frame.stretch * (np.eye(d) if frame.axes is None else frame.axes)).tolist()
    head["reach"] = [*reach[:d].tolist(), *(reach[d:] / frame.gain).tolist()]
    return Node(0.0, np.concatenate([-reach, reach, 0 * reach]))
