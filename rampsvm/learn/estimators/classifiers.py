"""The classifiers."""

from functools import partial
from typing import Any, Self

import numpy as np
from sklearn.base import ClassifierMixin
from sklearn.exceptions import NotFittedError
from sklearn.model_selection import check_cv
from sklearn.utils.metaestimators import available_if

from rampsvm.core import inputs
from rampsvm.core import options as defaults
from rampsvm.core.errors import InputError, check_count
from rampsvm.core.options import LOSSES
from rampsvm.learn import selection
from rampsvm.learn.estimators.base import Estimator, store
from rampsvm.learn.held_out import Folds, check_scoring, make_folds, usable
from rampsvm.learn.training import Task
from rampsvm.learn.tuning import Search
from rampsvm.learn.workers import ALONE, Workers, tell
from rampsvm.numerics.arrays import Floats


class _Classifier(ClassifierMixin, Estimator):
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
    norm, constraints, sign, max_outliers, max_features
        As for `Problem`. With more than two classes they hold for each pair.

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

    _losses = LOSSES.that(capped=True, regression=False)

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
        norm: str = defaults.NORM,
        constraints: Any = None,
        sign: Any = None,
        max_outliers: int | None = None,
        max_features: int | None = None,
    ) -> None:
        store(self, locals())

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

    _losses = LOSSES.that(capped=True, regression=False)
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
        norm: str = defaults.NORM,
        constraints: Any = None,
        sign: Any = None,
        max_outliers: int | None = None,
        max_features: int | None = None,
    ) -> None:
        store(self, locals())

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
        store(self, locals())

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        return self._fit(self._task(X, y, sample_weight))
