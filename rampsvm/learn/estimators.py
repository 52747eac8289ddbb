"""scikit-learn estimators. Constructors only store; `fit` validates."""

import math
import warnings
from functools import partial
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
from sklearn.exceptions import ConvergenceWarning, NotFittedError
from sklearn.model_selection import check_cv
from sklearn.utils import check_random_state
from sklearn.utils.metaestimators import available_if
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

from rampsvm.core import inputs
from rampsvm.core import options as defaults
from rampsvm.core.errors import InputError, check_choice, check_count, check_number
from rampsvm.core.options import LOSSES
from rampsvm.core.result import Status
from rampsvm.core.settings import Settings
from rampsvm.learn import selection
from rampsvm.learn.decision import Judgement
from rampsvm.learn.held_out import FOLDS, Folds, check_scoring, make_folds, usable
from rampsvm.learn.training import Task
from rampsvm.learn.tuning import Search, Tuned, tune
from rampsvm.learn.workers import ALONE, Workers, tell
from rampsvm.numerics.arrays import Floats, Matrix

_SETTINGS = ("solver", "time_limit", "gap", "threads", "cache_mb")
_NOT_OPTIONS: tuple[str, ...] = (*_SETTINGS, "effort", "random_state", "probability")
_NOT_OPTIONS += ("Cs", "gammas", "cv", "scoring", "n_jobs", "verbose")


class _Estimator(BaseEstimator):
    _losses: tuple[str, ...]
    loss: str
    kernel: Any
    probability = False  # also for a pickle from before that parameter

    def _task(
        self, X: Any, y: Any, sample_weight: Any, trusted: Any = None, groups: Any = None
    ) -> Task:
        check_choice("loss", self.loss, self._losses)
        regression = LOSSES[self.loss].regression
        trusted = inputs.row_numbers("trusted", trusted, X)
        X, y = validate_data(
            self, X, y, accept_sparse="csr", dtype=np.float64, y_numeric=regression
        )
        if not regression:
            check_classification_targets(y)
        given = {k: v for k, v in self.get_params().items() if k not in _NOT_OPTIONS}
        return Task.of(X, y, sample_weight, trusted, given, groups)

    def _settings(self) -> Settings:
        given = self.get_params()
        seed = given.get("random_state", 0)
        if not isinstance(seed, int):
            seed = int(check_random_state(seed).randint(2**31))
        return Settings.among(given, seed=seed)

    def _fit(self, task: Task) -> Self:
        if self.kernel == defaults.AUTO:
            raise InputError('only RampSVCCV chooses a kernel; use it for kernel="auto"')
        settings = self._settings()
        self._train(task, Search(partial(make_folds, task, FOLDS, settings.seed)), settings)
        return self

    def _train(
        self, task: Task, search: Search, settings: Settings, workers: Workers = ALONE
    ) -> Tuned:
        effort = self.get_params().get("effort")
        if effort is not None:
            check_number("effort", effort, at_least=0)
        search = search._replace(probability=bool(self.probability))
        tuned = tune(task, search, settings, math.inf if effort is None else effort, workers)
        self._machine, results, outliers, advice = tuned.training
        self.result_ = results[0] if len(results) == 1 else results
        self.intercept_, self.support_ = self._machine.intercepts, self._machine.support
        if task.classes is not None:
            self.classes_ = task.classes
        if LOSSES[self.loss].capped:
            self.outliers_ = outliers
        for remark in advice:
            warnings.warn(remark, UserWarning, stacklevel=4)
        for result in filter(None, results):
            if result.status in (Status.TIME_LIMIT, Status.INACCURATE):
                remedy = result.message or "Raise time_limit"
                warnings.warn(f"the fit ended {result.status}: {remedy}", ConvergenceWarning, 4)
        return tuned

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

    def _judge(self, X: Any) -> Judgement:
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
        return self._machine.judge(checked)

    def predict(self, X: Any) -> np.ndarray:
        """Each row's class, or its value in a regression."""
        said = self._judge(X)
        return self._machine.label(said)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        tags.input_tags.pairwise = self.kernel == "precomputed"
        return tags


class _Classifier(ClassifierMixin, _Estimator):
    def decision_function(self, X: Any) -> Floats:
        """Positive for ``classes_[1]``. With more classes, one column of votes for each."""
        return self._judge(X).decisions

    @available_if(lambda self: self.probability)
    def predict_proba(self, X: Any) -> Floats:
        """The chance of each class being the true one. Needs ``probability=True``."""
        margins = self._judge(X).margins
        if self._machine.calibration is None:
            raise NotFittedError("predict_proba needs a fit with probability=True")
        return self._machine.calibration.probabilities(margins)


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
    probability : bool, default False
        Calibrate `predict_proba` by cross-validation, allowing for wrong labels.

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
        probability: bool = False,
    ) -> None:
        _store(self, locals())

    def fit(self, X: Any, y: Any, sample_weight: Any = None, trusted: Any = None) -> Self:
        """`trusted` is a mask or the numbers of rows that may not be given up."""
        return self._fit(self._task(X, y, sample_weight, trusted))


class RampSVCCV(_Classifier):
    """`RampSVC` with C, and a kernel's gamma, chosen by cross-validation.

    With ``kernel="auto"`` it also chooses the kernel and a weight for each feature, and weighs each
    row by the held-out evidence for its label. `effort` is then for all pairs of classes together.

    Parameters
    ----------
    Cs : sequence of float, optional
        By default eight values from 0.01 to 30, which suit standardised features. Under ``auto``,
        a few around what the evidence suggests.
    gammas : sequence of float, optional
        By default ``"scale"``, a quarter of it and four times it.
    cv : int, splitter or iterable of splits, default 5
        A number means stratified folds, of at most 3,000 sampled rows.
    scoring : str or callable, optional
        As in scikit-learn, on all folds' predictions together. By default a smoothed accuracy,
        which labels flipped at random do not mislead.
    n_jobs : int, optional
        How many kernels, folds or pairs of classes to fit at once; −1 for all processors.
    verbose : bool, default False
        Tell of the progress on stderr.

    The other parameters are `RampSVC`'s.

    Attributes
    ----------
    C_, gamma_, kernel_
        The choice; `gamma_` is None if the kernel has no gamma.
    feature_weights_, sample_weight_ : array
        What multiplies each feature, and each row's weight, in the problem that was solved.
    Cs_, gammas_, scores_
        The grid, and the score of each gamma (rows) and C (columns).
    """

    _losses = LOSSES.that(capped=True)
    Cs: Any
    gammas: Any
    cv: Any
    scoring: Any = None
    n_jobs: int | None = None
    verbose = False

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
        scoring: Any = None,
        n_jobs: int | None = None,
        probability: bool = False,
        verbose: bool = False,
    ) -> None:
        _store(self, locals())

    def fit(
        self, X: Any, y: Any, sample_weight: Any = None, trusted: Any = None, groups: Any = None
    ) -> Self:
        """`trusted` is as for `RampSVC`. Rows with one value in `groups` are held out together."""
        task, settings = self._task(X, y, sample_weight, trusted, groups), self._settings()
        check_scoring(self.scoring)
        Cs = None if self.Cs is None else inputs.as_grid("Cs", self.Cs)
        search = Search(
            partial(self._folds, task, settings.seed), Cs, self._gammas(task), self.scoring
        )
        workers = Workers(self.n_jobs, tell if self.verbose else ALONE.progress)
        tuned = self._train(task, search, settings, workers)
        assert tuned.selection is not None
        best, self.Cs_, self.gammas_, self.scores_, _ = tuned.selection
        kernel, choice = self._machine.kernel, tuned.choice
        self.C_, self.kernel_ = best["C"], kernel.kind
        self.gamma_ = kernel.gamma if kernel.name in defaults.WITH_GAMMA else None
        self.feature_weights_ = choice.scales if choice else np.ones(task.X.shape[1])
        self.sample_weight_ = tuned.task.weights
        return self

    def _folds(self, task: Task, seed: int) -> Folds:
        if isinstance(self.cv, int):
            check_count("cv", self.cv, 2)
            return make_folds(task, self.cv, seed)
        splitter = check_cv(self.cv, task.y, classifier=True)
        return usable(task, list(splitter.split(task.X, task.y, task.groups)))

    def _gammas(self, task: Task) -> Floats | None:
        if self.kernel == defaults.AUTO and self.gammas is not None:
            raise InputError('kernel="auto" chooses its own gamma; name a kernel, or omit gammas')
        if "gamma" not in task.options:
            return None
        given = self.gammas
        return selection.default_gammas(task) if given is None else inputs.as_grid("gammas", given)


class ConvexSVC(_Classifier):
    """A convex support vector classifier, solved to a proved duality gap.

    Parameters
    ----------
    loss : {"hinge", "squared-hinge", "hard-margin"}
    C, power, budget, kernel, gamma, degree, coef0, bias, repair_kernel, class_weight
        As for `Problem`.
    solver, time_limit, gap, threads, cache_mb
        As for `solve`, but with no time limit by default.
    probability : bool, default False
        As for `RampSVC`.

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
        probability: bool = False,
    ) -> None:
        _store(self, locals())

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        return self._fit(self._task(X, y, sample_weight))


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
        return self._fit(self._task(X, y, sample_weight))


def _store(estimator: _Estimator, arguments: dict[str, Any]) -> None:
    """Keep a constructor's arguments as attributes of the same names."""
    for name in estimator._get_param_names():
        setattr(estimator, name, arguments[name])
