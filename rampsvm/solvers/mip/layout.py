"""How a problem's data appears in its Pyomo model, and how a solution maps back."""

from dataclasses import dataclass

import numpy as np

from rampsvm.core import limits
from rampsvm.core.errors import check_limit
from rampsvm.core.model import Model
from rampsvm.core.problem import Problem
from rampsvm.numerics.arrays import Floats, Ints, is_sparse
from rampsvm.presolve.features import kernel_coefficients, kernel_features, kernel_weights


@dataclass(frozen=True, eq=False)
class Layout:
    """The model's ``score[i]`` is ``X[i]·w + b``.

    X is the data less `shift` or, with a kernel, a factor of the Gram matrix. So every formulation
    is written once, for a linear model.
    """

    problem: Problem
    formulation: str
    X: Floats
    shift: Floats
    rows: Ints
    """The rows of positive weight. They keep the caller's numbers."""

    def model_at(self, w: Floats, b: float, coef: Floats | None = None) -> Model:
        if self.problem.kernel.linear:
            return Model(w, b - float(w @ self.shift), coef)
        return Model(None, b, kernel_coefficients(self.problem, w) if coef is None else coef)

    def point_of(self, model: Model) -> tuple[Floats, float]:
        if model.w is None:
            return kernel_weights(self.problem, model), model.b
        return model.w, model.b + float(model.w @ self.shift)


def lay_out(problem: Problem, formulation: str, centred: bool) -> Layout:
    """`centred` shifts the data where a free bias allows it, which the solvers' tolerances need."""
    linear = problem.kernel.linear
    cells = problem.n * (problem.d if linear else problem.n)
    if linear and is_sparse(problem.X):
        cells = max(problem.X.nnz, problem.d)
    remedy = "The native solver takes larger problems."
    if problem.variants:
        remedy = "The native solver takes a capped loss's variants, if the features are fewer."
    check_limit(cells, limits.PYOMO_CELLS, "coefficients in a Pyomo model", remedy)
    X = limits.densify(problem.X) if linear else kernel_features(problem)
    shift = np.zeros(X.shape[1])
    if centred and linear and problem.bias == "free" and not is_sparse(problem.X):
        shift = np.median(X, axis=0)
    return Layout(problem, formulation, X - shift, shift, np.flatnonzero(problem.costs > 0))
