"""`sensitivity`: which rows are outliers in every optimum, and what the others would cost."""

import math
import warnings
from collections.abc import Callable
from contextlib import suppress
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from rampsvm.api import dispatch
from rampsvm.core.errors import InputError
from rampsvm.core.problem import Problem
from rampsvm.core.progress import Progress
from rampsvm.core.records import plain
from rampsvm.core.result import Result, model_of
from rampsvm.core.settings import Settings
from rampsvm.numerics.arrays import Bools, Floats, Ints
from rampsvm.presolve.restate import is_reducible
from rampsvm.runtime.stopping import Stopped
from rampsvm.solvers.heuristics.features import must_choose
from rampsvm.solvers.methods.native import Native
from rampsvm.solvers.regrets.levels import bound_flips

if TYPE_CHECKING:
    import pandas as pd

_GAP = 1e-6  # of the optimum: the width at which an interval is closed
_TIE = 3 * _GAP  # and the regret that counts as none
_TIED = "two optima give up different rows, or a row lies just on the kink: see the rows {}"
_BEATEN = "the result is not an optimum. A better model decides otherwise on the rows {}"
_SOLVING = 0.5  # of the time, for proving the optimum again to that gap


class Regrets(NamedTuple):
    """For each row. The regret is infinite if it cannot change sides, and NaN at weight 0."""

    is_outlier: Bools
    lower: Floats
    upper: Floats
    of_no_regret: Ints
    """The rows that some optimum has on the other side."""
    is_an_optimum: bool
    """Whether the result itself is one."""

    @property
    def tied(self) -> Ints:
        return self.of_no_regret if self.is_an_optimum else self.of_no_regret[:0]

    @property
    def remarks(self) -> list[str]:
        remarks = []
        if count := len(self.of_no_regret):
            rows = ", ".join(map(str, self.of_no_regret[:8].tolist())) + ", ..." * (count > 8)
            remarks.append((_TIED if self.is_an_optimum else _BEATEN).format(rows))
        if unsettled := np.count_nonzero(self.lower == 0) - count:
            remarks.append(f"{unsettled:,} rows were not settled within the limit")
        return remarks

    def columns(self) -> dict[str, Any]:
        return {
            "row": np.arange(len(self.lower)),
            "outlier": self.is_outlier,
            "regret_lower": self.lower,
            "regret_upper": self.upper,
        }

    def to_record(self) -> dict[str, Any]:
        return plain({**self.columns(), "tied_rows": self.tied})


def sensitivity(
    problem: Problem, result: Result, *, time_limit: float | None = None
) -> "pd.DataFrame":
    """Each row's regret: how much the optimum rises if the row must lie on the kink's other side.

    The regret is proved to lie between ``regret_lower`` and ``regret_upper``. A positive lower end
    shows that the row has its status in every optimum. If two optima give up different rows, there
    is a warning, and ``attrs["tied_rows"]`` lists those rows.

    Parameters
    ----------
    problem : Problem
        With the ramp, step or ramp-regression loss, and without `max_features`.
    result : Result
        Of that problem. Its outliers say which side each row is on.
    time_limit : float, optional
        Narrow the intervals for so many seconds, or until they are closed. Without it, the search
        ends soon after every row's status is settled, and after 60 seconds at the latest.

    Returns
    -------
    DataFrame
        With ``row``, ``outlier``, ``regret_lower`` and ``regret_upper``. The regret of a row that
        is trusted, kept or given up is infinite, and that of a row of weight 0 is NaN.

    Examples
    --------
    >>> from rampsvm import solve
    >>> problem = Problem([[-2], [-1], [1], [2], [20]], [-1, -1, 1, 1, -1])
    >>> sensitivity(problem, solve(problem)).round(4).tail(1)
       row  outlier  regret_lower  regret_upper
    4    4     True           1.5           1.5
    """
    import pandas as pd

    if not (isinstance(problem, Problem) and isinstance(result, Result)):
        raise InputError("give a Problem and its Result: sensitivity(problem, solve(problem))")
    settings = Settings() if time_limit is None else Settings(time_limit=time_limit)
    regrets = find_regrets(problem, result, settings, narrow_fully=time_limit is not None)
    for remark in regrets.remarks:
        warnings.warn(remark, UserWarning, stacklevel=2)
    table = pd.DataFrame(regrets.columns())
    table.attrs["tied_rows"] = regrets.tied.tolist()
    return table


def objection_to(problem: Problem) -> str | None:
    """Why the problem's regrets cannot be bounded, if that is so."""
    if not problem.loss.capped:
        return f"sensitivity needs a loss that can give rows up, and not {problem.loss.name}"
    if must_choose(problem):
        return "sensitivity does not cover max_features"
    if not is_reducible(problem):
        return "sensitivity needs a problem that is small enough for a proof"
    return None


def find_regrets(
    problem: Problem,
    result: Result,
    given: Settings,
    narrow_fully: bool = False,
    progress: Callable[[Progress], None] | None = None,
    work_limit: float = math.inf,
) -> Regrets:
    """Nothing of the result is believed but its model: the optimum is proved again."""
    if objection := objection_to(problem):
        raise InputError(objection)
    model = model_of(result, problem)
    if plain(result.problem) != plain(problem.options()):
        raise InputError("the result is of this data, but with other options than the problem's")
    is_outlier = np.isin(np.arange(problem.n), result.outliers)
    lower, upper, most_optimum = np.zeros(problem.n), np.full(problem.n, math.inf), 0.0
    settings = Settings(time_limit=given.time_limit, gap=_GAP, threads=given.threads)
    with dispatch.controlled(problem, settings, progress, work_limit) as control:
        limits, all_seconds = control.limits, control.limits.seconds
        with suppress(Stopped):
            dispatch.offer_first_models(control, model)
            limits.seconds *= _SOLVING
            Native().run(control)
            limits.seconds = all_seconds
            flips = bound_flips(control, is_outlier, narrow_fully)
            lower, upper = flips.lower[flips.sample_of_row], flips.upper[flips.sample_of_row]
            most_optimum = flips.most_optimum
    if limits.interrupted:
        raise KeyboardInterrupt
    bound = min(control.bound, control.incumbent.objective)
    as_good = bound * (1 + _TIE)
    has_no_regret = upper <= as_good
    least = np.where(has_no_regret, 0.0, np.maximum(np.minimum(lower, upper) - most_optimum, 0.0))
    is_live = problem.weights > 0
    return Regrets(
        is_outlier,
        lower=np.where(is_live, least, math.nan),
        upper=np.where(is_live, np.maximum(upper - bound, 0.0), math.nan),
        of_no_regret=np.flatnonzero(is_live & has_no_regret),
        is_an_optimum=problem.objective(model) <= as_good,
    )
