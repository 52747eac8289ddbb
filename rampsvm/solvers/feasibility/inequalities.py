"""What a model must meet, as a system ``G θ ≥ h``, and exact proofs that a part has no solution.

By Farkas' lemma some rows have none if ``u ≥ 0`` gives ``uᵀG = 0`` and ``uᵀh > 0``. Non-negative
least squares finds either such a u or the shortest solution (Lawson and Hanson, Solving Least
Squares Problems, 1974, chapter 23). It only proposes the rows. Their u is then found again in whole
numbers, from the data as it was given, so a proof has no tolerance.
"""

import math
from fractions import Fraction

import numpy as np

from rampsvm.core.limits import densify
from rampsvm.core.model import Model
from rampsvm.core.problem import Problem
from rampsvm.numerics.arrays import Floats, Ints, identical_rows, is_sparse, take_columns
from rampsvm.presolve.restate import used_features
from rampsvm.runtime.stopping import check_stop

ALWAYS = -1

_LENIENCE = 1e-11  # so that rounding does not part the two ends of an equation
_NO_RESIDUAL = 1e-9


class Inequalities:
    def __init__(self, problem: Problem) -> None:
        self.problem, self.columns = problem, used_features(problem)
        rows, X = self._samples()
        terms, one = problem.terms(), np.ones((len(rows), 1))
        self.owner = np.tile(np.where(problem.kept[rows], ALWAYS, rows), len(terms.sign))
        """The problem's row that each must hold for, unless that is given up; or ALWAYS."""
        self.G = terms.sign[:, rows].reshape(-1, 1) * np.tile(
            np.hstack([X, one]), (len(terms.sign), 1)
        )
        regression = problem.loss.regression
        self._ends = (terms.sign * problem.y if regression else terms.target)[:, rows].ravel()
        self._room = Fraction(problem.capped_loss.width)
        self._room += Fraction(problem.loss.epsilon) * regression
        """A sample's h is its end less this."""
        self._sample_rows = len(self.owner)
        """The constraints' rows follow these."""
        if problem.constraints:
            G, h = problem.constraints.on_columns(self.columns).one_sided()
            self.G, self._ends = np.vstack([self.G, G]), np.append(self._ends, h)
            self.owner = np.append(self.owner, np.full(len(h), ALWAYS))
        self.G[:, -1] *= problem.bias != "none"
        self._scale(X, float(np.median(problem.y)) * regression)
        self._proofs: dict[tuple[int, ...], bool] = {}

    def _samples(self) -> tuple[Ints, Floats]:
        """Those that are kept or limited. Of a kernel we use only that equal rows score alike."""
        problem = self.problem
        takes_part = problem.kept
        for limit in problem.outlier_limits:
            takes_part |= limit.rows & ~problem.given_up
        X = problem.X[rows := np.flatnonzero(takes_part)]
        X = densify(take_columns(X, self.columns)) if is_sparse(X) else X
        if problem.kernel.linear or not len(rows):
            return rows, X
        sites = identical_rows(X, np.zeros(len(rows)))[1]
        shared = np.flatnonzero(np.bincount(sites) > 1)
        return rows[np.isin(sites, shared)], 1.0 * (sites[np.isin(sites, shared), None] == shared)

    def _scale(self, X: Floats, offset: float) -> None:
        """Restate the rows with a length of 1, in centred columns of like size; see `_theta`."""
        has_b = self.problem.bias != "none"
        self._centre = np.append(np.median(X, axis=0) * has_b if len(X) else X.sum(axis=0), 0.0)
        G = self.G - np.outer(self.G[:, -1], self._centre)
        self._sizes = np.where(G.any(axis=0), np.abs(G).max(axis=0, initial=0.0), 1.0)
        self._origin = np.append(np.zeros(X.shape[1]), offset * has_b)
        is_sample = np.arange(len(G)) < self._sample_rows
        h = self._ends - float(self._room) * is_sample - self.G @ self._origin
        lengths = np.linalg.norm(G := G / self._sizes, axis=1)
        lengths[lengths == 0] = 1.0
        self._G, self._h = G / lengths[:, None], (h - _LENIENCE * np.abs(h)) / lengths

    def solve(self, rows: Ints) -> tuple[Ints | None, Floats]:
        """Some of these rows that are proved to have no solution; or else None and a near one."""
        from scipy.optimize import nnls

        G, h = self._G[rows], self._h[rows]
        if not (h > 0).any():
            return None, self._origin
        system, target = np.vstack([G.T, h / h.max()]), np.append(np.zeros(G.shape[1]), 1.0)
        try:
            u, residual = nnls(system, target, maxiter=30 * sum(system.shape))
        except RuntimeError:  # it may cycle on rows that are nearly dependent, which proves nothing
            return None, self._origin
        if residual < _NO_RESIDUAL and self._is_contradictory(core := rows[u > 0]):
            return core, self._origin
        return None, self._theta(np.linalg.lstsq(G[u > 0], h[u > 0])[0])

    def _theta(self, solution: Floats) -> Floats:
        theta = solution / self._sizes
        theta[-1] -= theta @ self._centre
        return theta + self._origin

    def model(self, theta: Floats) -> Model | None:
        problem = self.problem
        if not problem.kernel.linear:
            return None
        whole = np.zeros(problem.d + 1)
        whole[np.append(self.columns, -1)] = theta
        whole = problem.constraints.clip(whole) if problem.constraints else whole
        return Model(whole[:-1], float(whole[-1]))

    def _is_contradictory(self, core: Ints) -> bool:
        if (key := tuple(core.tolist())) not in self._proofs:
            ends = (Fraction(self._ends[k]) - self._room * int(k < self._sample_rows) for k in key)
            lines = [
                [*map(Fraction, line), Fraction(0)] for line in self.G[core].T.tolist() if any(line)
            ]
            self._proofs[key] = has_positive_solution([*lines, [*ends, Fraction(1)]])
        return self._proofs[key]


def has_positive_solution(equations: list[list[Fraction]]) -> bool:
    """Whether elimination finds a solution ≥ 0. Each line ends with its right-hand side.

    Bareiss' method keeps the numbers whole. It leaves every pivot equal to the last.

    >>> [has_positive_solution([[1, k, 0], [1, 1, 1]]) for k in (-2, 2)]
    [True, False]
    """
    factors = [math.lcm(*(x.denominator for x in line)) for line in equations]
    lines = [[int(x * k) for x in line] for line, k in zip(equations, factors, strict=True)]
    done, last = 0, 1
    for j in range(len(lines[0]) - 1):
        check_stop()
        if (found := next((i for i in range(done, len(lines)) if lines[i][j]), None)) is None:
            continue
        pivot = lines.pop(found)
        lines = [
            [(pivot[j] * x - line[j] * p) // last for x, p in zip(line, pivot, strict=True)]
            for line in lines
        ]
        lines.insert(done, pivot)
        done, last = done + 1, pivot[j]
    is_consistent = not any(line[-1] for line in lines[done:])
    return is_consistent and all(line[-1] * last >= 0 for line in lines[:done])
