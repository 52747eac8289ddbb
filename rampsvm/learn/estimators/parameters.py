"""Each parameter of the estimators is explained once here, and shown in the help of each."""

import inspect
import textwrap
from typing import TypeVar

Class = TypeVar("Class", bound=type)

_MEANINGS = {
    "C": "The weight of the loss. A larger C fits the training rows more closely.",
    "cap": "The most that one row's loss can be. A row that reaches it is given up.",
    "power": "The power of the hinge loss, at least 1.",
    "budget": "With the hinge loss: a limit on the weighted sum of the slacks, in place of C.",
    "epsilon": "A residual up to this size costs nothing.",
    "sigma": "The residual at which the Huber loss turns from quadratic to linear.",
    "kernel": '"linear", "poly", "rbf", "laplacian", "sigmoid", "precomputed", or a function '
    "``k(A, B)`` that returns the matrix of its values.",
    "gamma": 'The factor on the distance or the product inside the kernel. "scale" is 1 over the '
    'number of features times their variance, and "auto" is 1 over that number.',
    "degree": "The power of the poly kernel.",
    "coef0": "The constant inside the poly and sigmoid kernels.",
    "bias": '"free" leaves the intercept b unpenalised, "none" fixes it at 0, and "penalized" '
    "adds ½b² to the objective.",
    "repair_kernel": "Set the negative eigenvalues of an indefinite Gram matrix to 0.",
    "class_weight": 'A dict with a factor on C for each class, or "balanced" for equal totals.',
    "effort": "How long to search for a proof. It counts operations, so that fits are repeatable, "
    "and one unit is some tenths of a second. None searches until a proof or `time_limit`.",
    "solver": '"auto", "native", "heuristic", or one of "scip", "highs", "gurobi" and "cplex".',
    "time_limit": "Seconds for each solve, or None for no limit.",
    "gap": "The relative gap between objective and bound at which a model counts as optimal.",
    "threads": "Threads inside one solve.",
    "cache_mb": "Megabytes for columns of the kernel matrix.",
    "random_state": "An int, a RandomState, or None for a fresh seed.",
    "probability": "Calibrate `predict_proba` by cross-validation, allowing for wrong labels. "
    "`predict` then gives the likeliest class, and `intercept_` moves to where the odds are even.",
    "norm": '"l2" penalises ½‖w‖², and "l1" penalises ‖w‖₁, which sets some weights to 0.',
    "constraints": "A ``scipy.optimize.LinearConstraint`` on (w, b), or a list of them. With more "
    "than two classes it holds for each pair, on the function that is positive for "
    "its later class.",
    "sign": 'A dict with "+" or "-" for some weights, by column name or by number from 0.',
    "max_outliers": "Give up at most so many rows: in all, or with a dict of each class named.",
    "max_features": "At most so many weights are not 0.",
}


def with_all_parameters(estimator: Class) -> Class:
    """Adds the parameters that its docstring does not explain itself, after those that it does."""
    text = inspect.cleandoc(estimator.__doc__ or "")
    own, _, rest = text.partition("\n\nAttributes\n")
    for name, parameter in inspect.signature(estimator).parameters.items():
        if f"\n{name} : " not in own and text:  # under python -OO there are no docstrings
            meaning = textwrap.indent(textwrap.fill(_MEANINGS[name], 92), "    ")
            own += f"\n{name} : default {parameter.default!r}\n{meaning}"
    estimator.__doc__ = f"{own}\n\nAttributes\n{rest}"
    return estimator
