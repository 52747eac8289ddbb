"""Splits rows into groups that each resemble the whole. Only the bound's strength rests on this.

A small group has a model that fits it better than the incumbent does, and the bound loses the
difference. So the rows are dealt out such that every model near the incumbent costs all groups
about the same. Each row is described by its losses under many such models, and goes to the group
whose sum it offsets most, which is greedy vector balancing.
"""

import numpy as np

from rampsvm.core.problem import Problem
from rampsvm.numerics.arrays import Floats, Ints, Singles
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
        self.lines = (whitened[reduced.sample_of_row] * y[:, None]).astype(np.float32)
        self.margins = (margins / (np.median(np.abs(margins)) or 1)).astype(np.float32)
        self.weights = (problem.weights / problem.weights.mean()).astype(np.float32)

    def split(self, count: int, rng: np.random.Generator) -> list[Ints]:
        directions = rng.standard_normal((self.lines.shape[1], _MODELS), np.float32)
        losses = self.lines @ directions  # in place from here on, since the array is large
        losses += self.margins[:, None]
        losses *= -_STEEPNESS
        np.clip(losses, -0.5, 0.5, out=losses)
        losses += 0.5
        losses *= self.weights[:, None]
        losses -= losses.mean(axis=0)
        return _balanced(losses, count)


def _balanced(losses: Singles, count: int) -> list[Ints]:
    """Each row, the largest first, joins the group with room whose sum it offsets most."""
    sums = np.zeros((count, losses.shape[1]), np.float32)
    is_full = np.zeros(count, np.float32)  # infinite once the group has its share of the rows
    members: list[list[int]] = [[] for _ in range(count)]
    for row in np.argsort(-np.einsum("ij,ij->i", losses, losses)).tolist():
        line = losses[row]
        k = (sums.dot(line) + is_full).argmin()
        sums[k] += line
        members[k].append(row)
        if len(members[k]) * count >= len(losses):
            is_full[k] = np.inf
    return [np.sort(rows) for rows in members if rows]
