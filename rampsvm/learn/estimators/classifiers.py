"""The classifiers."""

import itertools
import warnings
from collections.abc import Mapping
from functools import partial
from numbers import Integral
from typing import Any, Self

import numpy as np
from sklearn.base import ClassifierMixin
from sklearn.exceptions import NotFittedError
from sklearn.model_selection import check_cv
from sklearn.utils.metaestimators import available_if
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import validate_data

from rampsvm.core import inputs
from rampsvm.core import options as defaults
from rampsvm.core.errors import InputError, check_count
from rampsvm.core.limits import densify
from rampsvm.core.options import LOSSES
from rampsvm.core.settings import Settings
from rampsvm.data.frames import as_pandas, dataset_in_memory, from_memory, is_frame
from rampsvm.learn.decision import Judgement
from rampsvm.learn.encoding import Encoding, remarks_on
from rampsvm.learn.estimators.base import Estimator, check_mask, store
from rampsvm.learn.estimators.parameters import with_all_parameters
from rampsvm.learn.fit import selection
from rampsvm.learn.fit.held_out import check_scoring
from rampsvm.learn.fit.tuning import Grid, default_folds
from rampsvm.learn.folds import Folds, usable
from rampsvm.learn.pipeline import Recipe, make_task
from rampsvm.learn.predictor import Predictor, Schema
from rampsvm.learn.task import Task
from rampsvm.learn.workers import ALONE, Workers, tell
from rampsvm.numerics.arrays import Floats, Ints
from rampsvm.runtime.quiet import ignoring_warnings


class _Classifier(ClassifierMixin, Estimator):
    def decision_function(self, X: Any) -> Floats:
        """Positive for ``classes_[1]``. With more classes, one score for each."""
        return self._judge(X).decisions

    @available_if(lambda self: self.probability or self.kernel == defaults.AUTO)
    def predict_proba(self, X: Any) -> Floats:
        """The chance of each class being the true one. Needs ``probability=True``, or ``auto``."""
        if (probabilities := self._judge(X).probabilities) is None:
            raise NotFittedError("predict_proba needs a fit with probability=True")
        return probabilities


@with_all_parameters
class RampSVC(_Classifier):
    """A support vector classifier that wrong labels cannot bend.

    Parameters
    ----------
    loss : {"ramp", "step"}, default "ramp"
        The ramp loss is the hinge loss up to `cap`. The step loss is 1 for any margin below 1.

    Attributes
    ----------
    outliers_ : array of int
        The training rows that were given up, in any pair of classes.
    result_ : Result, or a list of one for each pair of classes
        Its status is ``optimal`` if that was proved within the effort, and else ``heuristic``.
    classes_ : array
        The labels, sorted.
    class_order_ : array or None
        For signs and constraints among more than two classes. Numbers have their own order, and
        other labels the one in which the classes' means best agree with the constraints.
    intercept_ : array
        b, for each pair of classes. A pair's function is positive for its later class.
    support_ : array of int
        The support vectors' rows.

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
        solver: str = Settings.solver,
        time_limit: float | None = None,
        gap: float = Settings.gap,
        threads: int = Settings.threads,
        cache_mb: float = Settings.cache_mb,
        random_state: Any = Settings.seed,
        probability: bool = False,
        norm: str = defaults.NORM,
        constraints: Any = None,
        sign: Any = None,
        max_outliers: int | Mapping[Any, int] | None = None,
        max_features: int | None = None,
    ) -> None:
        store(self, locals())

    def fit(self, X: Any, y: Any, sample_weight: Any = None, trusted: Any = None) -> Self:
        """`trusted` is a mask of the rows that may not be given up."""
        return self._fit(self._task(X, y, sample_weight, trusted))


@with_all_parameters
class RampSVCCV(_Classifier):
    """`RampSVC` with C, and a kernel's gamma, chosen by cross-validation.

    With ``kernel="auto"`` it first sets aside the rows whose labels held-out models doubt, and
    chooses the kernel and a weight for each feature. `effort` is then for all solves together.
    With more than eight classes there is one function for each class, and not for each pair.

    Under ``auto``, or if the classes are uneven and neither `Cs` nor `class_weight` is given, the
    classes weigh the same in the fit. `predict` then gives the likeliest class.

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
        which labels flipped at random do not mislead; under ``auto``, the likelihood.
    n_jobs : int, optional
        How many kernels, folds or pairs of classes to fit at once; −1 for all processors.
    verbose : bool, default False
        Tell of the progress on stderr.
    text : list of str, optional
        A table's columns of free text. Those of whole sentences are found without it.
    kernel : str or callable, default "linear"
        "auto", "linear", "poly", "rbf", "laplacian", "sigmoid", "precomputed", or a function.
    loss : {"ramp", "step"}, default "ramp"
        The ramp loss is the hinge loss up to `cap`. The step loss is 1 for any margin below 1.

    Attributes
    ----------
    C_, gamma_, kernel_ : float, float or None, str
        The choice. `gamma_` is None if the kernel has no gamma.
    outliers_ : array of int
        The training rows that were set aside or given up.
    set_aside_ : array of int
        Those of them that held-out evidence removed before the solve.
    result_ : Result, or a list of one for each solve
        Of the rows that were not set aside.
    feature_weights_, sample_weight_ : array
        What multiplies each feature, and each row's weight, in the problem that was solved.
    feature_warps_ : list of (column, knots, values)
        Under ``auto``, a skewed feature x becomes ``np.interp(x, knots, values)`` before that.
    feature_names_ : list of str
        For a table: the names of the columns of `coef_`.
    Cs_, gammas_, scores_ : array
        The grid, and the score of each gamma (rows) and C (columns).
    """

    _losses = LOSSES.that(capped=True, regression=False)
    Cs: Any
    gammas: Any
    cv: Any
    scoring: Any = None
    n_jobs: int | None = None
    verbose = False
    text: Any = None
    _preparation: tuple[Schema, Encoding] | None = None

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
        gap: float = Settings.gap,
        threads: int = Settings.threads,
        cache_mb: float = Settings.cache_mb,
        random_state: Any = Settings.seed,
        scoring: Any = None,
        n_jobs: int | None = None,
        probability: bool = False,
        verbose: bool = False,
        norm: str = defaults.NORM,
        constraints: Any = None,
        sign: Any = None,
        max_outliers: int | Mapping[Any, int] | None = None,
        max_features: int | None = None,
        text: Any = None,
    ) -> None:
        store(self, locals())

    def fit(
        self,
        X: Any,
        y: Any,
        sample_weight: Any = None,
        trusted: Any = None,
        groups: Any = None,
        trusted_classes: Any = None,
    ) -> Self:
        """Choose, and then fit on all rows.

        A pandas, polars or Arrow table is prepared as by ``rampsvm fit``: it may have text, dates,
        ids and missing cells. `trusted` is a mask of the rows that may not be given up. Rows with
        one value in `groups` are held out together, as copies always are. Rows with a label in
        `trusted_classes` are taken to be right.
        """
        settings = self._settings()
        check_scoring(self.scoring)
        self._preparation = None
        is_table = is_frame(X) or self.text is not None
        if is_table and isinstance(self.kernel, str) and self.kernel != "precomputed":
            task, rows = self._task_of_table(X, y, sample_weight, trusted, groups)
        else:
            task = self._task(X, y, sample_weight, trusted, groups)
            rows = np.arange(len(task.y))
        Cs = None if self.Cs is None else inputs.as_grid("Cs", self.Cs)
        folds = partial(self._folds, settings.seed, rows)
        grid = Grid(Cs, self._gammas(task), folds, self.scoring)
        workers = Workers(self.n_jobs, tell if self.verbose else ALONE.progress)
        tuned = self._train(task.trusting(trusted_classes), grid, settings, workers)
        assert tuned.selection is not None
        best, self.Cs_, self.gammas_, self.scores_, _ = tuned.selection
        kernel, choice = self._machine.kernel, tuned.cleaned
        self.C_, self.kernel_ = best["C"], kernel.kind
        self.gamma_ = kernel.gamma if kernel.name in defaults.WITH_GAMMA else None
        self.feature_weights_ = choice.view.scales if choice else np.ones(task.X.shape[1])
        self.feature_warps_ = choice.view.warps if choice else []
        self.sample_weight_ = tuned.task.weights
        if self._preparation is not None:
            self._restate_for_table(rows, len(y))
        return self

    def _task_of_table(
        self, X: Any, y: Any, sample_weight: Any, trusted: Any, groups: Any
    ) -> tuple[Task, Ints]:
        """And the caller's number of each of its rows."""
        frame = as_pandas(X)
        check_mask(trusted)
        dataset = dataset_in_memory(
            from_memory(frame), y, sample_weight, trusted, groups, self.text
        )
        task, encoding, _ = make_task(dataset, Recipe(self._options(), self._settings()))
        check_classification_targets(task.classes)
        validate_data(self, frame, skip_check_array=True)
        self._preparation = Schema.of(dataset), encoding
        self.feature_names_ = self._in_place(encoding.names(0), list(self._preparation[0].names))
        for remark in (*dataset.remarks, *remarks_on(dataset, encoding.features)):
            warnings.warn(remark, UserWarning, stacklevel=3)
        return task, dataset.table.lines

    def _restate_for_table(self, rows: Ints, n: int) -> None:
        """In the caller's row numbers and, for a linear model, in the table's units."""
        assert self._preparation is not None
        self.outliers_, self.support_ = rows[self.outliers_], rows[self.support_]
        self.set_aside_ = rows[self.set_aside_]
        self.sample_weight_ = np.bincount(rows, self.sample_weight_, n).astype(float)
        if self._machine.kernel.linear:
            centres, scales = self._preparation[1].centres_and_scales()
            self.intercept_ = self.intercept_ - self._machine.coef @ (centres / scales)

    @property
    def coef_(self) -> Floats:
        """w, one row for each pair of classes. Only with the linear kernel."""
        coef = super().coef_
        if self._preparation is None:
            return coef
        schema, encoding = self._preparation
        columns = list((coef / encoding.centres_and_scales()[1]).T)
        return np.column_stack(self._in_place(columns, [np.zeros(len(coef))] * len(schema.names)))

    def _in_place(self, by_feature: list[Any], by_column: list[Any]) -> list[Any]:
        """The features' entries, and among them those of the table's columns that were dropped.

        scikit-learn's selectors take the k-th coefficient for the k-th column. So a dropped column
        keeps its place where that makes it so, or where the counts would agree only by chance.
        """
        assert self._preparation is not None
        schema, encoding = self._preparation
        is_one_each = encoding.width == len(encoding.features)
        is_from_format_4 = encoding.features[0].kind is None  # whose `feature_names_` lack them
        if is_from_format_4 or not (is_one_each or encoding.width == self.n_features_in_):
            return by_feature
        widths = {j: f.width for j, f in zip(schema.features, encoding.features, strict=True)}
        entries, placed = iter(by_feature), list[Any]()
        for j in range(len(schema.names) - 1):  # the last is the label
            placed += itertools.islice(entries, widths[j]) if j in widths else [by_column[j]]
        return placed

    def _judge(self, X: Any) -> Judgement:
        if self._preparation is None:
            return super()._judge(X)
        predictor = Predictor(*self._preparation, self._machine)
        encoded, notes = predictor.encode_in_memory(densify(X))
        for note in notes:
            warnings.warn(note, UserWarning, stacklevel=3)
        return self._machine.judge(encoded)

    def _folds(self, seed: int, rows: Ints, task: Task) -> Folds:
        if isinstance(self.cv, Integral):
            check_count("cv", self.cv, 2)
            return default_folds(int(self.cv), seed, task)
        splitter = check_cv(self.cv, task.y, classifier=True)
        with ignoring_warnings():  # that it has no use for groups, which may be our own
            splits = list(splitter.split(task.X, task.y, task.groups))
        # A list of splits has the caller's rows, of which some may have had no label.
        rows = np.arange(len(task.y)) if hasattr(self.cv, "split") or self.cv is None else rows
        return usable(task, [(_among(rows, fit), _among(rows, held)) for fit, held in splits])

    def _gammas(self, task: Task) -> Floats | None:
        if self.kernel == defaults.AUTO and self.gammas is not None:
            raise InputError('kernel="auto" chooses its own gamma; name a kernel, or omit gammas')
        if "gamma" not in task.options:
            return None
        given = self.gammas
        return selection.default_gammas(task) if given is None else inputs.as_grid("gammas", given)


def _among(rows: Ints, chosen: Any) -> Ints:
    """The places in `rows` of those that a mask or a list of row numbers chooses."""
    chosen = np.asarray(chosen)
    chosen = np.flatnonzero(chosen) if chosen.dtype == bool else chosen
    return np.searchsorted(rows, chosen[np.isin(chosen, rows)])


@with_all_parameters
class ConvexSVC(_Classifier):
    """A convex support vector classifier, solved to a proved duality gap.

    Parameters
    ----------
    loss : {"hinge", "squared-hinge", "hard-margin"}, default "hinge"
        What a margin below 1 costs. A hard margin forbids it.

    Attributes
    ----------
    result_ : Result, or a list of one for each pair of classes
        The solve's objective, bound and status.
    intercept_ : array
        b, for each pair of classes.
    support_ : array of int
        The support vectors' rows.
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
        solver: str = Settings.solver,
        time_limit: float | None = None,
        gap: float = Settings.gap,
        threads: int = Settings.threads,
        cache_mb: float = Settings.cache_mb,
        probability: bool = False,
    ) -> None:
        store(self, locals())

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        return self._fit(self._task(X, y, sample_weight))
