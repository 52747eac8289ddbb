"""A thin QR factorisation that gains and loses columns, and the vector kernels under it.

The columns ``N = [v_0 … v_{k−1}]`` are kept as ``N = QR``. Row j of `basis` is column j of Q, and
row j of `triangle` is column j of R, so that every loop runs along memory.
"""

import math
from typing import NamedTuple

import numpy as np

from rampsvm.arrays import Floats
from rampsvm.jit import inlined, vectorised

_DEPENDENT = 1e-22  # of squared lengths


class Factor(NamedTuple):
    basis: Floats
    triangle: Floats
    remainder: Floats
    """The vector being projected, and then its part outside the columns' span."""
    along: Floats
    """Its coordinates in the basis."""
    mix: Floats
    """Its coordinates in the columns."""


def new_factor(columns: int, length: int) -> Factor:
    return Factor(
        np.zeros((columns, length)),
        np.zeros((columns, columns)),
        np.zeros(length),
        np.zeros(columns),
        np.zeros(columns),
    )


@vectorised
def dot(a: Floats, b: Floats, count: int) -> float:
    total = 0.0
    for i in range(count):
        total += a[i] * b[i]
    return total


@vectorised
def add_multiple(total: Floats, factor: float, vector: Floats, count: int) -> None:
    for i in range(count):
        total[i] += factor * vector[i]


@vectorised
def copy(target: Floats, source: Floats, count: int) -> None:
    for i in range(count):
        target[i] = source[i]


@vectorised
def fill(target: Floats, value: float, count: int) -> None:
    for i in range(count):
        target[i] = value


@inlined
def project(factor: Factor, k: int) -> float:
    """Split `remainder` along the k columns. Returns its squared length, or 0 if dependent."""
    z, d = factor.remainder, len(factor.remainder)
    whole = left = dot(z, z, d)
    fill(factor.along, 0.0, k)
    for _ in range(2):  # a second pass restores orthogonality after heavy cancellation
        for j in range(k):
            factor.mix[j] = dot(factor.basis[j], z, d)
        for j in range(k):
            factor.along[j] += factor.mix[j]
            add_multiple(z, -factor.mix[j], factor.basis[j], d)
        left = 0.0 if k == len(factor.along) else dot(z, z, d)
        if left > 1e-4 * whole or left <= _DEPENDENT * whole:
            break
    copy(factor.mix, factor.along, k)
    for j in range(k - 1, -1, -1):
        factor.mix[j] /= factor.triangle[j, j]
        add_multiple(factor.mix, -factor.mix[j], factor.triangle[j], j)
    return left if left > _DEPENDENT * whole else 0.0


@inlined
def append(factor: Factor, k: int, squared_length: float) -> None:
    """Make the vector just projected column k."""
    length = math.sqrt(squared_length)
    for j in range(len(factor.remainder)):
        factor.basis[k, j] = factor.remainder[j] / length
    copy(factor.triangle[k], factor.along, k)
    factor.triangle[k, k] = length


@inlined
def subtract_first(factor: Factor, k: int) -> None:
    """Subtract column 0 from each of the others."""
    for j in range(1, k):
        factor.triangle[j, 0] -= factor.triangle[0, 0]


@inlined
def remove(factor: Factor, k: int, column: int) -> None:
    """Delete one of the k columns, and restore the triangle by Givens rotations."""
    triangle, basis = factor.triangle, factor.basis
    for j in range(column, k - 1):
        copy(triangle[j], triangle[j + 1], j + 2)
    for j in range(column, k - 1):
        a, b = triangle[j, j], triangle[j, j + 1]
        length = math.sqrt(a * a + b * b)
        cos, sin = a / length, b / length
        for i in range(j, k - 1):
            a, b = triangle[i, j], triangle[i, j + 1]
            triangle[i, j], triangle[i, j + 1] = cos * a + sin * b, cos * b - sin * a
        first, second = basis[j], basis[j + 1]
        for i in range(len(first)):
            a, b = first[i], second[i]
            first[i], second[i] = cos * a + sin * b, cos * b - sin * a
