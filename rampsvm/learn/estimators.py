"""scikit-learn estimators. Constructors only store; `fit` validates."""

import math
import warnings
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
from sklearn.exceptions import ConvergenceWarning
from sklearn.model_selection import check_cv
from sklearn.utils import check_random_state
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

from rampsvm.core import inputs
from rampsvm.core import options as defaults
from rampsvm.core.errors import InputError, check_choice, check_count, check_number
from rampsvm.core.options import LOSSES
from rampsvm.core.result import Status
from rampsvm.core.settings import Settings
from rampsvm.learn import selection
from rampsvm.learn.training import Task, train
from rampsvm.numerics.arrays import Floats, Matrix

_SETTINGS = ("solver", "time_limit", "gap", "threads", "cache_mb")
_NOT_OPTIONS = (*_SETTINGS, "effort", "random_state", "Cs", "gammas", "cv")


class _Estimator(BaseEstimator):
    _losses: tuple[str, ...]
    loss: str
    kernel: Any

    def _task(self, X: Any, y: Any, sample_weight: Any, trusted: Any = None) -> Task:
        check_choice("loss", self.loss, self._losses)
        regression = LOSSES[self.loss].regression
        trusted = inputs.row_numbers("trusted", trusted, X)
        X, y = validate_data(
            self, X, y, accept_sparse="csr", dtype=np.float64, y_numeric=regression
        )
        if not regression:
            check_classification_targets(y)
        given = {k: v for k, v in self.get_params().items() if k not in _NOT_OPTIONS}
        return Task.of(X, y, sample_weight, trusted, given)

    def _settings(self) -> Settings:
        given = self.get_params()
        seed = given.get("random_state", 0)
        if not isinstance(seed, int):
            seed = int(check_random_state(seed).randint(2**31))
        return Settings.among(given, seed=seed)

    def _train(self, task: Task, settings: Settings) -> Self:
        effort = self.get_params().get("effort")
        if effort is not None:
            check_number("effort", effort, at_least=0)
        self._machine, results, outliers, advice = train(
            task, settings, math.inf if effort is None else effort
        )
        self.result_ = results[0] if len(results) == 1 else results
        self.intercept_, self.support_ = self._machine.intercepts, self._machine.support
        if task.classes is not None:
            self.classes_ = task.classes
        if LOSSES[self.loss].capped:
            self.outliers_ = outliers
        for remark in advice:
            warnings.warn(remark, UserWarning, stacklevel=3)
        for result in filter(None, results):
            if result.status in (Status.TIME_LIMIT, Status.INACCURATE):
                remedy = result.message or "Raise time_limit"
                warnings.warn(f"the fit ended {result.status}: {remedy}", ConvergenceWarning, 3)
        return self

    @property
    def coef_(self) -> Floats:
        """w, one row for each pair of classes. Only with the linear kernel."""
        check_is_fitted(self)
        if not self._machine.kernel.linear:
            raise AttributeError("coef_ exists only with the linear kernel; see dual_coef_")
        return self._machine.coef

    @property
    def dual_coef_(self) -> Floats:
        """The coefficients of the rows `support_`, one row for each pair. Only with a kernel."""
        check_is_fitted(self)
        if self._machine.kernel.linear:
            raise AttributeError("dual_coef_ exists only with a kernel; see coef_ and result_")
        return self._machine.coef

    def _decide(self, X: Any) -> Floats:
        check_is_fitted(self)
        try:
            checked: Matrix = validate_data(
                self, X, accept_sparse="csr", dtype=np.float64, reset=False
            )
        except ValueError as error:
            if self.kernel != "precomputed" or "is expecting" not in str(error):
                raise
            shape = f"(test rows, {self.n_features_in_})"
            raise InputError(
                f"{error} A precomputed kernel needs shape {shape}: one column a training row"
            ) from None
        return self._machine.decide(checked)

    def predict(self, X: Any) -> np.ndarray:
        """Each row's class, or its value in a regression."""
        decisions = self._decide(X)
        return self._machine.label(decisions)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        tags.input_tags.pairwise = self.kernel == "precomputed"
        return tags


class _Classifier(ClassifierMixin, _Estimator):
    def decision_function(self, X: Any) -> Floats:
        """Positive for ``classes_[1]``. With more classes, one column of votes for each."""
        return self._decide(X)


class RampSVC(_Classifier):
    """A support vector classifier that wrong labels cannot bend.

    Parameters
    ----------
    C, cap, kernel, gamma, degree, coef0, bias, repair_kernel, class_weight
        As for `Problem`.
    loss : {"ramp", "step"}
    effort : float or None, default 1
        How long to search for a proof, counted in operations so that fits are repeatable. One unit
        is some tenths of a second. None searches until there is a proof or `time_limit` is up.
    solver, time_limit, gap, threads, cache_mb
        As for `solve`, but with no time limit by default.
    random_state : int, RandomState or None, default 0

    Attributes
    ----------
    outliers_ : array of int
        The training rows that were given up, in any pair of classes.
    result_ : Result, or a list of one for each pair of classes
        Its status is ``optimal`` if that was proved within the effort, and else ``heuristic``.
    classes_, coef_, dual_coef_, intercept_, support_
        With more than two classes, a row of coefficients is positive for the later of its pair.

    Examples
    --------
    >>> model = RampSVC().fit([[-2], [-1], [1], [2], [20]], ["a", "a", "b", "b", "a"])
    >>> model.outliers_.tolist(), model.predict([[3]]).tolist(), model.result_.status
    ([4], ['b'], 'optimal')
    """

    _losses = LOSSES.that(capped=True)

    def __init__(
        self,
        C: float = defaults.C,
        *,
        loss: str = defaults.LOSS,
        cap: float = defaults.CAP,
        kernel: Any = defaults.KERNEL,
        gamma: float | str = defaults.GAMMA,
        degree: int = defaults.DEGREE,
        coef0: float = defaults.COEF0,
        bias: str = defaults.BIAS,
        repair_kernel: bool = False,
        class_weight: Any = None,
        effort: float | None = defaults.EFFORT,
        solver: str = defaults.SOLVER,
        time_limit: float | None = None,
        gap: float = defaults.GAP,
        threads: int = defaults.THREADS,
        cache_mb: float = defaults.CACHE_MB,
        random_state: Any = defaults.SEED,
    ) -> None:
        _store(self, locals())

    def fit(self, X: Any, y: Any, sample_weight: Any = None, trusted: Any = None) -> Self:
        """`trusted` is a mask or the numbers of rows that may not be given up."""
        return self._train(self._task(X, y, sample_weight, trusted), self._settings())


class RampSVCCV(_Classifier):
    """`RampSVC` with C, and a kernel's gamma, chosen by cross-validation.

    The score is a smoothed accuracy, which labels flipped at random do not mislead.

    Parameters
    ----------
    Cs : sequence of float, optional
        By default eight values from 0.01 to 30, which suit standardised features.
    gammas : sequence of float, optional
        By default ``"scale"``, a quarter of it and four times it.
    cv : int, splitter or iterable of splits, default 5
        A number means stratified folds, of at most 3,000 sampled rows.

    The other parameters are `RampSVC`'s.

    Attributes
    ----------
    C_, gamma_ : float
        The choice; `gamma_` is None if the kernel has no gamma.
    Cs_, gammas_, scores_
        The grid, and the mean score of each gamma (rows) and C (columns).
    """

    _losses = LOSSES.that(capped=True)
    Cs: Any
    gammas: Any
    cv: Any

    def __init__(
        self,
        Cs: Any = None,
        *,
        gammas: Any = None,
        cv: Any = 5,
        loss: str = defaults.LOSS,
        cap: float = defaults.CAP,
        kernel: Any = defaults.KERNEL,
        degree: int = defaults.DEGREE,
        coef0: float = defaults.COEF0,
        bias: str = defaults.BIAS,
        repair_kernel: bool = False,
        class_weight: Any = None,
        effort: float | None = defaults.EFFORT,
        time_limit: float | None = None,
        gap: float = defaults.GAP,
        threads: int = defaults.THREADS,
        cache_mb: float = defaults.CACHE_MB,
        random_state: Any = defaults.SEED,
    ) -> None:
        _store(self, locals())

    def fit(self, X: Any, y: Any, sample_weight: Any = None, trusted: Any = None) -> Self:
        """`trusted` is a mask or the numbers of rows that may not be given up."""
        task, settings = self._task(X, y, sample_weight, trusted), self._settings()
        if isinstance(self.cv, int):
            check_count("cv", self.cv, 2)
            folds = selection.make_folds(task, self.cv, settings.seed)
        else:
            folds = list(check_cv(self.cv, task.y, classifier=True).split(task.X, task.y))
        Cs = selection.default_costs(task) if self.Cs is None else inputs.as_grid("Cs", self.Cs)
        gammas = None
        if "gamma" in task.options:
            gammas = (
                selection.default_gammas(task)
                if self.gammas is None
                else inputs.as_grid("gammas", self.gammas)
            )
        best, self.Cs_, self.gammas_, self.scores_ = selection.select(
            task, Cs, gammas, folds, settings
        )
        self.C_, self.gamma_ = best["C"], best.get("gamma")
        return self._train(task.but(**best), settings)


class ConvexSVC(_Classifier):
    """A convex support vector classifier, solved to a proved duality gap.

    Parameters
    ----------
    loss : {"hinge", "squared-hinge", "hard-margin"}
    C, power, budget, kernel, gamma, degree, coef0, bias, repair_kernel, class_weight
        As for `Problem`.
    solver, time_limit, gap, threads, cache_mb
        As for `solve`, but with no time limit by default.

    Attributes
    ----------
    result_, classes_, coef_, dual_coef_, intercept_, support_
        As for `RampSVC`.
    """

    _losses = LOSSES.that(capped=False, regression=False)

    def __init__(
        self,
        C: float = defaults.C,
        *,
        loss: str = "hinge",
        power: float = defaults.POWER,
        budget: float | None = None,
        kernel: Any = defaults.KERNEL,
        gamma: float | str = defaults.GAMMA,
        degree: int = defaults.DEGREE,
        coef0: float = defaults.COEF0,
        bias: str = defaults.BIAS,
        repair_kernel: bool = False,
        class_weight: Any = None,
        solver: str = defaults.SOLVER,
        time_limit: float | None = None,
        gap: float = defaults.GAP,
        threads: int = defaults.THREADS,
        cache_mb: float = defaults.CACHE_MB,
    ) -> None:
        _store(self, locals())

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        return self._train(self._task(X, y, sample_weight), self._settings())


class ConvexSVR(RegressorMixin, _Estimator):
    """Support vector regression, solved to a proved duality gap.

    Parameters
    ----------
    loss : {"epsilon-insensitive", "laplacian", "gaussian", "huber"}
    C, epsilon, sigma, kernel, gamma, degree, coef0, bias, repair_kernel
        As for `Problem`.
    solver, time_limit, gap, threads, cache_mb
        As for `solve`, but with no time limit by default.

    Attributes
    ----------
    result_, coef_, dual_coef_, intercept_, support_
        As for `RampSVC` with two classes.
    """

    _losses = LOSSES.that(regression=True)

    def __init__(
        self,
        C: float = defaults.C,
        *,
        loss: str = "epsilon-insensitive",
        epsilon: float = defaults.EPSILON,
        sigma: float = defaults.SIGMA,
        kernel: Any = defaults.KERNEL,
        gamma: float | str = defaults.GAMMA,
        degree: int = defaults.DEGREE,
        coef0: float = defaults.COEF0,
        bias: str = defaults.BIAS,
        repair_kernel: bool = False,
        solver: str = defaults.SOLVER,
        time_limit: float | None = None,
        gap: float = defaults.GAP,
        threads: int = defaults.THREADS,
        cache_mb: float = defaults.CACHE_MB,
    ) -> None:
        _store(self, locals())

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        return self._train(self._task(X, y, sample_weight), self._settings())


def _store(estimator: _Estimator, arguments: dict[str, Any]) -> None:
    """Keep a constructor's arguments as attributes of the same names."""
    for name in estimator._get_param_names():
        setattr(estimator, name, arguments[name])
