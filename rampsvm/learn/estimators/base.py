"""What the estimators share. Constructors only store; `fit` validates."""

import math
import warnings
from numbers import Integral
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils import check_random_state
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

from rampsvm.core import options as defaults
from rampsvm.core.constraints import with_constraints_resolved
from rampsvm.core.errors import InputError, check_choice, check_number
from rampsvm.core.options import LOSSES, PROBLEM_KEYWORDS
from rampsvm.core.result import Status
from rampsvm.core.settings import Settings
from rampsvm.learn.decision import Judgement
from rampsvm.learn.fit.tuning import Grid, Tuned, tune
from rampsvm.learn.task import Task
from rampsvm.learn.workers import ALONE, Workers
from rampsvm.numerics.arrays import Floats, Matrix


class Estimator(BaseEstimator):
    _losses: tuple[str, ...]
    loss: str
    kernel: Any
    probability = False  # these defaults are also for a pickle from before the parameters
    norm = defaults.NORM
    constraints = sign = max_outliers = max_features = None

    def _options(self) -> dict[str, Any]:
        """The keywords of its problems."""
        check_choice("loss", self.loss, self._losses)
        parameters = self.get_params().items()
        given = {k: v for k, v in parameters if k in PROBLEM_KEYWORDS and v is not None}
        return {**given, "loss": self.loss}

    def _task(
        self, X: Any, y: Any, sample_weight: Any, trusted: Any = None, groups: Any = None
    ) -> Task:
        options = self._options()
        regression = LOSSES[self.loss].regression
        check_mask(trusted)
        X, y = validate_data(
            self, X, y, accept_sparse="csr", dtype=np.float64, y_numeric=regression
        )
        if not regression:
            check_classification_targets(y)
        names = getattr(self, "feature_names_in_", None)
        options = with_constraints_resolved(options, X.shape[1], lambda: names)
        return Task.of(X, y, sample_weight, trusted, options, groups)

    def _settings(self) -> Settings:
        given = self.get_params()
        seed = given.get("random_state", 0)
        if not isinstance(seed, Integral):
            generator = np.random.RandomState() if seed is None else check_random_state(seed)
            seed = generator.randint(2**31)
        return Settings.among(given, seed=int(seed))

    def _fit(self, task: Task) -> Self:
        if self.kernel == defaults.AUTO:
            raise InputError('only RampSVCCV chooses a kernel; use it for kernel="auto"')
        self._train(task, Grid(), self._settings())
        return self

    def _train(self, task: Task, grid: Grid, settings: Settings, workers: Workers = ALONE) -> Tuned:
        effort = self.get_params().get("effort")
        if effort is not None:
            check_number("effort", effort, at_least=0)
        grid = grid._replace(probability=bool(self.probability))
        tuned = tune(task, grid, settings, math.inf if effort is None else effort, workers)
        self._machine, results, _, advice = tuned.training
        self.result_ = results[0] if len(results) == 1 else results
        self.intercept_, self.support_ = self._machine.intercepts, self._machine.support
        if task.classes is not None:
            self.classes_ = task.classes
            self.class_order_ = task.class_order and task.classes[task.class_order]
        if LOSSES[self.loss].capped:
            self.outliers_, self.set_aside_ = tuned.outliers, tuned.set_aside
        for remark in advice:
            warnings.warn(remark, UserWarning, stacklevel=4)
        for result in filter(None, results):
            if result.status in (Status.TIME_LIMIT, Status.INACCURATE):
                remedy = result.message or "Raise time_limit"
                warnings.warn(f"the fit ended {result.status}: {remedy}", ConvergenceWarning, 4)
        return tuned

    @property
    def coef_(self) -> Floats:
        """w, one row for each pair of classes or each of many. Only with the linear kernel."""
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


def check_mask(trusted: Any) -> None:
    """Cross-validation cuts a mask down to each fold. Row numbers would mean other rows there."""
    if trusted is not None and np.size(trusted) and np.asarray(trusted).dtype != bool:
        raise InputError(
            "trusted must be a boolean mask. For row numbers, pass np.isin(np.arange(len(y)), rows)"
        )


def store(estimator: Estimator, arguments: dict[str, Any]) -> None:
    """Keep a constructor's arguments as attributes of the same names."""
    for name in estimator._get_param_names():
        setattr(estimator, name, arguments[name])
