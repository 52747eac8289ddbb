"""The regressors."""

from typing import Any, Self, cast

from sklearn.base import RegressorMixin

from rampsvm.core import options as defaults
from rampsvm.core.options import LOSSES
from rampsvm.core.result import Result
from rampsvm.core.settings import Settings
from rampsvm.learn.estimators.base import Estimator, store
from rampsvm.learn.estimators.parameters import with_all_parameters
from rampsvm.learn.targets import target_scale


@with_all_parameters
class RampSVR(RegressorMixin, Estimator):
    """Support vector regression that wrong values cannot bend.

    A row costs ``min(cap, max(0, |residual| − epsilon))``.

    Parameters
    ----------
    C : float, optional
        By default the targets' median deviation, which suits standardised features.
    cap : float or "auto", default "auto"
        In the targets' units. ``auto`` gives up the rows that are about three standard deviations
        off, as robust pilot fits measure those.
    epsilon : float, optional
        By default it is chosen along with the cap, or is a tenth of the targets' scale.

    Attributes
    ----------
    result_ : Result
        The solve's objective, bound and status.
    intercept_ : array
        b.
    support_ : array of int
        The support vectors' rows.
    outliers_ : array of int
        The training rows that were given up.
    C_, cap_, epsilon_ : float
        The values that were used.

    Examples
    --------
    >>> model = RampSVR(C=10, epsilon=0, cap=1).fit([[0], [1], [2], [3], [9]], [0, 2, 4, 6, -5])
    >>> model.outliers_.tolist(), model.predict([[5]]).round(3).tolist()
    ([4], [10.0])
    """

    loss = "ramp-regression"
    _losses = (loss,)

    def __init__(
        self,
        C: float | None = None,
        *,
        epsilon: float | None = None,
        cap: float | str = defaults.AUTO,
        kernel: Any = defaults.KERNEL,
        gamma: float | str = defaults.GAMMA,
        degree: int = defaults.DEGREE,
        coef0: float = defaults.COEF0,
        bias: str = defaults.BIAS,
        repair_kernel: bool = False,
        norm: str = defaults.NORM,
        constraints: Any = None,
        sign: Any = None,
        max_outliers: int | None = None,
        max_features: int | None = None,
        effort: float | None = defaults.EFFORT,
        solver: str = Settings.solver,
        time_limit: float | None = None,
        gap: float = Settings.gap,
        threads: int = Settings.threads,
        cache_mb: float = Settings.cache_mb,
        random_state: Any = Settings.seed,
    ) -> None:
        store(self, locals())

    def fit(self, X: Any, y: Any, sample_weight: Any = None, trusted: Any = None) -> Self:
        """`trusted` is a mask of the rows that may not be given up."""
        task = self._task(X, y, sample_weight, trusted)
        self._fit(task.but(C=task.options.get("C", target_scale(task))))
        solved = cast(Result, self.result_).problem
        self.C_, self.cap_, self.epsilon_ = solved["C"], solved["cap"], solved["epsilon"]
        return self


@with_all_parameters
class ConvexSVR(RegressorMixin, Estimator):
    """Support vector regression, solved to a proved duality gap.

    Parameters
    ----------
    loss : {"epsilon-insensitive", "laplacian", "gaussian", "huber"}, default "epsilon-insensitive"
        What a residual r costs: ``max(0, |r| − epsilon)``, ``|r|``, ``r²/2``, or Huber's blend.

    Attributes
    ----------
    result_ : Result
        The solve's objective, bound and status.
    intercept_ : array
        b.
    support_ : array of int
        The support vectors' rows.
    """

    _losses = LOSSES.that(regression=True, capped=False)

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
        solver: str = Settings.solver,
        time_limit: float | None = None,
        gap: float = Settings.gap,
        threads: int = Settings.threads,
        cache_mb: float = Settings.cache_mb,
    ) -> None:
        store(self, locals())

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        return self._fit(self._task(X, y, sample_weight))
