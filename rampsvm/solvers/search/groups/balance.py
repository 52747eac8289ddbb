"""Splits rows into groups that each resemble the whole. Only the bound's strength rests on this.

A small group has a model that fits it better than the incumbent does, and the bound loses the
difference. So the rows are dealt out such that every model near the incumbent costs all groups
about the same. Each row is described by its losses under many such models, and goes to the group
whose sum it offsets most, which is greedy vector balancing.
"""

import numpy as np

from rampsvm.core.problem import Problem
from rampsvm.numerics.arrays import Floats, Ints
from rampsvm.presolve.restate import presolve

_MODELS = 800  # more describe a row little better
_STEEPNESS = 2.0  # a row's loss rises over half of the median margin


def deal(margins: Floats, y: Floats, count: int) -> list[Ints]:
    """Groups with equal shares of each class and of each range of margins."""
    order = np.lexsort((margins, y))
    return [order[k::count] for k in range(count)]


class Profiles:
    """The rows of a problem that presolve can take, as their losses under nearby models."""

    def __init__(self, problem: Problem, margins: Floats, y: Floats) -> None:
        reduced = presolve(problem)
        lines = np.column_stack(
            [reduced.X / (np.median(reduced.norms) or 1), np.ones(len(reduced.y))]
        )
        # In the data's own metric, which far rows do not set, all directions are alike.
        drawn = lines / np.maximum(np.linalg.norm(lines, axis=1), 1)[:, None]
        values, vectors = np.linalg.eigh(drawn.T @ drawn / len(lines))
        kept = values > 1e-9 * values.max()
        whitened = lines @ (vectors[:, kept] / np.sqrt(values[kept] * kept.sum()))
        self.lines = whitened[reduced.sample_of_row] * y[:, None]
        self.margins = margins / (np.median(np.abs(margins)) or 1)
        self.weights = problem.weights / problem.weights.mean()

    def split(self, count: int, rng: np.random.Generator) -> list[Ints]:
        moved = self.margins[:, None] + self.lines @ rng.standard_normal(
            (self.lines.shape[1], _MODELS)
        )
        losses = np.clip(0.5 - _STEEPNESS * moved, 0, 1) * self.weights[:, None]
        losses = (losses - losses.mean(axis=0)).astype(np.float32)
        sums, sizes = np.zeros((count, _MODELS), np.float32), np.zeros(count)
        group_of = np.empty(len(losses), np.int64)
        for row in np.argsort(-np.einsum("ij,ij->i", losses, losses)):
            has_room = sizes < len(losses) / count
            group_of[row] = k = np.where(has_room, sums @ losses[row], np.inf).argmin()
            sums[k] += losses[row]
            sizes[k] += 1
        return [np.flatnonzero(group_of == k) for k in range(count) if sizes[k]]
