"""The exponential function, in a form that the compiler vectorises."""

import math

import numpy as np

from rampsvm.numerics.arrays import Floats
from rampsvm.numerics.jit import entry_point, vectorised

_ROUNDER = 1.5 * 2.0**52  # adding it leaves the nearest integer in the low bits
_LN2_HIGH, _LN2_LOW = 6.93147180369123816490e-01, 1.90821492927058770002e-10
_TAYLOR = tuple(1 / math.factorial(k) for k in range(12, -1, -1))


@entry_point
def exponentiate(values: Floats) -> None:
    """Replace each x by ``exp(min(x, 0))``, within a few units in the last place.

    With ``x = k ln 2 + r``, that is a polynomial in r whose exponent is raised by k.
    """
    for i in range(len(values)):
        x = values[i]
        x = -700.0 if x < -700.0 else 0.0 if x > 0.0 else x
        shifted = x * (1 / math.log(2)) + _ROUNDER
        k = shifted - _ROUNDER
        r = x - k * _LN2_HIGH - k * _LN2_LOW
        scale = np.int64((np.float64(shifted).view(np.int64) + 1023) << 52).view(np.float64)
        values[i] = _series(r) * scale if x > -700.0 else 0.0


@vectorised
def _series(r: float) -> float:
    square = r * r
    even, odd = _TAYLOR[0], 0.0  # two chains, which the processor overlaps
    for term in range(1, 13, 2):
        odd, even = odd * square + _TAYLOR[term], even * square + _TAYLOR[term + 1]
    return even + odd * r
