"""Every variant as rows of one kind, which is all that the searches know of it.

A row asks that ``y (x·w + unit·b)`` reach its target, and costs what it lacks.

| a row for | target | unit | costs |
|---|---|---|---|
| a classifier's sample | 1 | 1 | its loss |
| each side of a regression's sample | ±value − ε | 1 | a ramp; only one side can be short |
| each side of each ``|w_j|``, under the l1 norm | 0 | 0 | a hinge, as if trusted |
| each side of a kept sample, which is trusted too | its kink | 1 | ∞ if it is short |
| a sample that is given up | out of reach | 0, and x = 0 | its price, under every model |
| each end of a constraint | that end | 1 if it involves a free b | ∞ if it is short |

The rows are a relaxation, for the models that cost at most a known *ceiling*. Whatever is rounded
here is rounded in the rows' favour.
"""

import math
from typing import NamedTuple

import numpy as np

from rampsvm.core.problem import Problem
from rampsvm.numerics.arrays import EPSILON, Bools, Floats, Ints
from rampsvm.presolve.coordinates import power_of_two

_NEGLIGIBLE = 1e-11  # of a constraint's terms


class Rows(NamedTuple):
    X: Floats
    y: Floats
    targets: Floats
    units: Floats
    costs: Floats
    trusted: Bools
    counts: Floats
    limits: Ints
    """How much giving each row up counts towards a limit on outliers, and towards which."""
    scales: Floats
    """By what each row has been multiplied, which a proof has to undo."""

    @staticmethod
    def joined(parts: "list[Rows]") -> "Rows":
        if len(parts) == 1:
            return parts[0]
        return Rows._make(map(np.concatenate, zip(*parts, strict=True)))

    @staticmethod
    def fixed(
        X: Floats, y: Floats, targets: Floats, units: Floats, costs: Floats, scales: Floats
    ) -> "Rows":
        """Rows that are never given up."""
        trusted, counts, limits = np.ones(len(y), bool), np.zeros(len(y)), np.zeros(len(y), int)
        return Rows(X, y, targets, units, costs, trusted, counts, limits, scales)


def sides_of(samples: Rows, problem: Problem, offset: float) -> list[Rows]:
    """Of a regression's samples, whose `y` are still their values."""
    loss, values = problem.capped_loss, samples.y - offset
    # This also covers the rounding of a kink, wherever that is computed from a target.
    error = 8 * EPSILON * (np.abs(values) + loss.epsilon + loss.height + problem.unit)
    return [
        samples._replace(y=np.full(len(values), sign), targets=sign * values - loss.epsilon - error)
        for sign in (1.0, -1.0)
    ]


def kink_rows(sides: list[Rows], kept: Bools, width: float) -> list[Rows]:
    """They hold the kept samples at or above the kink, which lies `width` below the target."""
    rows = []
    for side in sides:
        kinks = side.targets[kept] - width
        if width:
            kinks = np.nextafter(kinks, -np.inf)
        costs, ones = np.full(len(kinks), np.inf), np.ones(len(kinks))
        rows.append(Rows.fixed(side.X[kept], side.y[kept], kinks, ones, costs, ones))
    return rows


def with_rows_given_up(sides: list[Rows], given_up: Bools, height: float) -> list[Rows]:
    """Such a sample's score is 0 under every model. Only its first side is short, and far."""
    targets = (2 * height, -height)
    return [
        side._replace(
            X=np.where(given_up[:, None], 0.0, side.X),
            units=np.where(given_up, 0.0, side.units),
            targets=np.where(given_up, target, side.targets),
        )
        for side, target in zip(sides, targets, strict=False)
    ]


def l1_rows(X: Floats, slope: float) -> list[Rows]:
    """They cost ``slope × ‖w‖₁``. Each is as long as its column of X, to suit the tolerances."""
    lengths = np.array([power_of_two(size) for size in np.abs(X).max(axis=0)])
    zeros = np.zeros(len(lengths))
    return [
        Rows.fixed(np.diag(lengths), zeros + sign, zeros, zeros, slope / lengths, lengths)
        for sign in (1, -1)
    ]


def l1_stretch(ceiling: float, l1_reduction: float) -> float:
    """An s with ``(1 − reduction) ‖w‖₁ + ½‖w/s‖² ≤ ‖w‖₁`` wherever ``‖w‖₁ ≤ ceiling``.

    So the l1 problem is relaxed to one of the usual form, by at most that share.
    """
    return power_of_two(math.sqrt(ceiling / (2 * l1_reduction)) * (1 + 1e-4))


def constraint_rows(problem: Problem, longest_w: float, largest_b: float, offset: float) -> Rows:
    """For models within these limits on ``‖w‖`` and ``|b|``. The second may be infinite."""
    assert problem.constraints
    G, h = problem.constraints.one_sided()
    sizes = np.abs(G) @ problem.units
    on_b = G[:, -1] * (problem.bias == "free")
    X = G if problem.bias == "penalized" else G[:, :-1]
    # A factor of b that is only rounding, as in a centred covariance, would give a far row.
    reach = np.abs(on_b) * np.where(on_b, largest_b, 0.0)
    units = (reach > _NEGLIGIBLE * sizes).astype(float)
    usual = np.array([power_of_two(size / problem.unit) for size in sizes])
    divisors = np.where(units, on_b, usual)
    X, y = X / divisors[:, None], np.sign(divisors)
    ends = (h - np.where(units, 0.0, 2 * reach)) / np.abs(divisors)
    is_rounded = np.abs(np.frexp(divisors)[0]) != 0.5
    error = np.linalg.norm(X, axis=1) * longest_w * is_rounded + np.abs(ends) + units * abs(offset)
    targets = ends - y * units * offset - 4 * EPSILON * error
    return Rows.fixed(X, y, targets, units, np.full(len(y), np.inf), 1 / np.abs(divisors))
