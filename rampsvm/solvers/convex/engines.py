"""Picks the convex solver for a problem's data, and maps its fits back to models."""

import numpy as np

from rampsvm.core.control import Control
from rampsvm.core.limits import densify
from rampsvm.core.model import Model
from rampsvm.core.terms import Terms
from rampsvm.numerics.arrays import Floats, is_sparse
from rampsvm.presolve.features import kernel_coefficients, kernel_features, kernel_remainder
from rampsvm.presolve.restate import is_reducible
from rampsvm.solvers.convex.dense import fit_dense
from rampsvm.solvers.convex.descent import fit_sparse
from rampsvm.solvers.convex.duality import Design
from rampsvm.solvers.convex.fit import Fit
from rampsvm.solvers.convex.smo import Smo

_INTERIOR_FEATURES = 600  # a step costs the square of this for each row
_DENSE_CELLS = 5_000_000  # 40 MB, which any sparse input may take
_DENSE_SHARE = 0.25  # fuller data takes at most three times its memory
CRISP = 1e-10
"""The interior point's last digits are cheap, and they tell support vectors from the rest."""


class Engine:
    """Solves any terms on one problem's data."""

    name: str
    design: Design | None = None
    tightest = 1.0
    """A gap that a final answer reaches even if less was asked."""

    def __init__(self, control: Control) -> None:
        self.control, self.problem = control, control.problem

    def fit(self, terms: Terms, gap: float, start: Fit | None = None) -> Fit:
        raise NotImplementedError

    def model(self, terms: Terms, fit: Fit) -> Model:
        return Model(fit.w, fit.b, terms.signed(fit.alpha))


class InteriorPoint(Engine):
    name = "interior point"
    tightest = CRISP

    def __init__(self, control: Control) -> None:
        super().__init__(control)
        problem = self.problem
        X = densify(problem.X) if problem.kernel.linear else kernel_features(problem)
        centred = problem.bias == "free" and problem.kernel.linear
        sample = X[:: max(1, len(X) // 1000)]
        self.centre = np.median(sample, axis=0) if centred else np.zeros(X.shape[1])
        if (np.abs(self.centre) <= sample.std(axis=0)).all():
            self.centre[:] = 0.0  # near enough, which spares a copy of the data
        X = X - self.centre if self.centre.any() else X
        self.span = np.linalg.qr(X.T)[0] if X.shape[1] > len(X) else None
        X = X if self.span is None else X @ self.span
        self.design: Design = Design(X, problem.bias, remainder=kernel_remainder(problem))

    def fit(self, terms: Terms, gap: float, start: Fit | None = None) -> Fit:
        return fit_dense(self.design, terms, gap, self.control.should_stop, start)

    def model(self, terms: Terms, fit: Fit) -> Model:
        w = fit.w if self.span is None else self.span @ fit.w
        beta = terms.signed(crisp(terms, fit))
        if self.problem.kernel.linear:
            return Model(w, fit.b - float(w @ self.centre), beta)
        faithful = np.abs(self.problem.gram @ beta + fit.b - fit.scores).max() < 1e-8
        return Model(None, fit.b, beta if faithful else kernel_coefficients(self.problem, w))


def crisp(terms: Terms, fit: Fit) -> Floats:
    """Interior multipliers moved to the end of their range, where they are nearer than the kink."""
    alpha, shortfall = fit.alpha, terms.shortfall(fit.scores)
    distance = shortfall / (float(np.abs(terms.target).mean()) or 1.0) * alpha.max()
    alpha = np.where(alpha < -distance, 0.0, alpha)
    if terms.knee is not None:
        return np.where(terms.upper - alpha < 1e-7 * alpha, terms.upper, alpha)
    return np.where(terms.upper - alpha < distance, terms.upper, alpha)


class CoordinateDescent(Engine):
    name = "coordinate descent"

    def __init__(self, control: Control) -> None:
        from scipy.sparse import csr_array

        super().__init__(control)
        self.design: Design = Design(csr_array(self.problem.X), self.problem.bias)

    def fit(self, terms: Terms, gap: float, start: Fit | None = None) -> Fit:
        shrinking = self.control.settings.uses("shrinking")
        return fit_sparse(self.design, terms, gap, self.control.should_stop, start, shrinking)


class Sequential(Engine):
    name = "SMO"

    def __init__(self, control: Control) -> None:
        super().__init__(control)
        settings = control.settings
        self.smo = Smo(
            self.problem, self.problem.bias, settings.cache_mb, settings.uses("shrinking")
        )

    def fit(self, terms: Terms, gap: float, start: Fit | None = None) -> Fit:
        return self.smo.fit(terms, gap, self.control.should_stop, start)

    def model(self, terms: Terms, fit: Fit) -> Model:
        return Model(None, fit.b, terms.signed(fit.alpha))


def choose_engine(control: Control) -> Engine:
    problem = control.problem
    if not problem.kernel.linear:
        # SMO only creeps towards a proof that constraints cannot be met.
        by_features = problem.loss.constrained and is_reducible(problem) and problem.definite
        return InteriorPoint(control) if by_features else Sequential(control)
    n, d, X = problem.n, problem.d, problem.X
    may_be_dense = not is_sparse(X) or n * d <= max(_DENSE_CELLS, X.nnz / _DENSE_SHARE)
    if may_be_dense and min(n, d) <= _INTERIOR_FEATURES:
        return InteriorPoint(control)
    return CoordinateDescent(control)
