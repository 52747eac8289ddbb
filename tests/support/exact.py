"""Optima and objectives in rational arithmetic, for a handful of rows. Shares no product code.

At an optimum each row's multiplier is 0, is at its limit, or holds the row on its margin. Every
such pattern is solved for, and the cheapest of the models is the optimum. The radial kernels are
irrational, and are taken to 70 digits.
"""

import itertools
from dataclasses import dataclass, field
from decimal import Decimal, localcontext
from fractions import Fraction
from functools import cached_property

import numpy as np

MET = 1 - Fraction(1, 10**9)


def rational(values):
    return np.vectorize(Fraction, otypes=[object])(np.asarray(values, dtype=float))


def exp(x):
    with localcontext(prec=80):
        if x < -170:
            return Fraction(0)
        return Fraction(int((Decimal(x.numerator) / x.denominator).exp() * 2**240), 2**240)


def inverse(matrix):
    """None if it is singular."""
    size = len(matrix)
    rows = np.hstack([matrix, rational(np.eye(size))])
    for k in range(size):
        pivot = next((i for i in range(k, size) if rows[i, k]), None)
        if pivot is None:
            return None
        rows[[k, pivot]] = rows[[pivot, k]]
        rows[k] /= rows[k, k]
        for i in range(size):
            if i != k and rows[i, k]:
                rows[i] -= rows[i, k] * rows[k]
    return rows[:, size:]


@dataclass
class Exact:
    X: np.ndarray
    y: np.ndarray
    costs: np.ndarray
    loss: str = "ramp"
    bias: str = "free"
    kernel: dict = field(default_factory=dict)
    cap: float = 2.0

    @cached_property
    def gram(self):
        X, name = rational(self.X), self.kernel.get("kernel", "linear")
        if name == "linear":
            return X @ X.T
        gamma = Fraction(self.kernel["gamma"])
        if name == "poly":
            return (gamma * (X @ X.T) + Fraction(self.kernel["coef0"])) ** self.kernel["degree"]
        power = 1 if name == "laplacian" else 2
        return np.array([[exp(-gamma * sum(abs(a - b) ** power)) for b in X] for a in X])

    def total(self, squared_norm, scores, b, met=1):
        short = [max(1 - int(y) * (score + b), 0) for y, score in zip(self.y, scores, strict=True)]
        if self.loss == "ramp":
            short = [min(each, Fraction(self.cap)) for each in short]
        elif self.loss == "step":
            short = [int(each > 1 - met) for each in short]
        return (squared_norm + (self.bias == "penalized") * b * b) / 2 + rational(
            self.costs
        ) @ short

    def cost_of(self, result):
        b = Fraction(result.b)
        if result.w is not None:
            w = rational(result.w)
            return self.total(w @ w, rational(self.X) @ w, b, MET)
        beta = np.zeros(len(self.y))
        beta[result.support] = result.dual_coef
        scores = self.gram @ rational(beta)
        return self.total(rational(beta) @ scores, scores, b, MET)

    @cached_property
    def optimum(self):
        n, free_b = len(self.y), self.bias == "free"
        K, y, costs = self.gram + (self.bias == "penalized"), rational(self.y), rational(self.costs)
        # Under the step loss the multipliers sum to ‖w‖², which is at most twice the objective.
        limits = np.full(n, 2 * costs.sum()) if self.loss == "step" else costs
        live, best = np.flatnonzero(self.costs > 0).tolist(), self.total(0, [0] * n, 0)
        for held in subsets(live):
            system = K[np.ix_(held, held)]
            if free_b:
                system = np.block([[system, y[held, None] ** 2], [y[held] ** 2, Fraction(0)]])
            if (solver := inverse(system) if system.size else system) is None:
                continue
            for full in [[]] if self.loss == "step" else subsets(sorted({*live} - {*held})):
                beta = rational(np.zeros(n))
                beta[full] = (y * costs)[full]
                right = [*(y[held] - K[held] @ beta), *[-beta.sum()] * free_b]
                solution = solver @ right if right else []
                beta[held] = solution[: len(held)]
                if all(0 <= y[i] * beta[i] <= limits[i] for i in held):
                    b = solution[-1] if free_b else beta.sum() * (self.bias == "penalized")
                    scores = self.gram @ beta
                    best = min(best, self.total(beta @ scores, scores, b))
        return best


def subsets(items):
    return [list(c) for k in range(len(items) + 1) for c in itertools.combinations(items, k)]
