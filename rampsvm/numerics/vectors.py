"""Loops over the first `count` entries of arrays, for compiled callers."""

import math

import numpy as np

from rampsvm.numerics.arrays import Floats, Singles
from rampsvm.numerics.jit import inlined, vectorised
from rampsvm.numerics.simd import DOUBLES, SINGLES, Block, load, spread, store, total


@vectorised
def dot(a: Floats, b: Floats, count: int) -> float:
    result = 0.0
    for i in range(count):
        result += a[i] * b[i]
    return result


@vectorised
def add_multiple(target: Floats, factor: float, vector: Floats, count: int) -> None:
    for i in range(count):
        target[i] += factor * vector[i]


@vectorised
def copy(target: np.ndarray, source: np.ndarray, count: int) -> None:
    for i in range(count):
        target[i] = source[i]


@vectorised
def fill(target: Floats, value: float, count: int) -> None:
    for i in range(count):
        target[i] = value


@vectorised
def fill_scores(scores: Floats, columns: Floats, w: Floats, b: float, count: int) -> None:
    """``b + w @ columns``."""
    fill(scores, b, count)
    whole = len(columns) - len(columns) % 4
    for j in range(0, whole, 4):  # four columns a pass, to load and store the scores less often
        c0, c1, c2, c3 = columns[j], columns[j + 1], columns[j + 2], columns[j + 3]
        w0, w1, w2, w3 = w[j], w[j + 1], w[j + 2], w[j + 3]
        for i in range(count):
            scores[i] += w0 * c0[i] + w1 * c1[i] + w2 * c2[i] + w3 * c3[i]
    for j in range(whole, len(columns)):
        add_multiple(scores, w[j], columns[j], count)


@vectorised
def solve_in_place(matrix: Floats, right: Floats) -> bool:
    """Gaussian elimination on the lower triangle of a positive definite matrix."""
    size = len(right)
    for j in range(size - 1, -1, -1):
        if not 0 < matrix[j, j] < math.inf:
            return False
        matrix[j, j] = 1 / matrix[j, j]
        for i in range(j):
            factor = matrix[j, i] * matrix[j, j]
            right[i] -= factor * right[j]
            for other in range(i + 1):
                matrix[i, other] -= factor * matrix[j, other]
    for j in range(size):
        for i in range(j):
            right[j] -= matrix[j, i] * right[i]
        right[j] *= matrix[j, j]
    return True


# The rest go on to the end of the last block, so their arrays must be padded.


@inlined
def block_dot(a: Floats, b: Floats) -> float:
    products = spread(0.0)
    for start in range(0, len(a), DOUBLES):
        products = products + load(a, start) * load(b, start)
    return total(products)


@inlined
def single_dot(a: Singles, b: Singles, count: int) -> float:
    products = spread(np.float32(0))
    for start in range(0, count, SINGLES):
        products = products + load(a, start) * load(b, start)
    return total(products)


@inlined
def block_add(target: Floats, factor: float, vector: Floats) -> None:
    for start in range(0, len(target), DOUBLES):
        store(target, start, load(target, start) + spread(factor) * load(vector, start))


@inlined
def block_copy(target: Floats, source: Floats, count: int) -> None:
    for start in range(0, count, DOUBLES):
        store(target, start, load(source, start))


@inlined
def combine(first: Block, factors: np.ndarray, lines: np.ndarray, start: int) -> Block:
    """One block of ``first + factors @ lines``."""
    for j in range(len(lines)):
        first = first + spread(factors[j]) * load(lines[j], start)
    return first
