"""`solve`: picks a solver that can take the problem, runs it, and concludes."""

import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import replace
from os import PathLike
from typing import Any

import numpy as np

from rampsvm.api.choice import choose_solver, ignored_options
from rampsvm.core import inputs
from rampsvm.core.control import Control
from rampsvm.core.errors import InputError, check_number
from rampsvm.core.log import Log
from rampsvm.core.model import Model
from rampsvm.core.problem import Problem
from rampsvm.core.progress import Progress
from rampsvm.core.records import unpack_vector
from rampsvm.core.result import Result, model_of
from rampsvm.core.settings import BigM, Settings
from rampsvm.core.verdict import conclude
from rampsvm.numerics.arrays import Ints, is_mostly_empty, is_sparse
from rampsvm.presolve.restate import used_features
from rampsvm.runtime.blas import blas_threads
from rampsvm.runtime.interrupts import catching_interrupts
from rampsvm.runtime.stopping import Stopped, stoppable
from rampsvm.solvers.mip.general import GeneralSolver

Start = Result | tuple[Any, float]


def solve(
    problem: Problem,
    solver: str = Settings.solver,
    *,
    time_limit: float | None = Settings.time_limit,
    gap: float = Settings.gap,
    threads: int = Settings.threads,
    seed: int = Settings.seed,
    node_limit: int | None = None,
    start: Start | None = None,
    search: str = Settings.search,
    disable: Sequence[str] = (),
    cache_mb: float = Settings.cache_mb,
    formulation: str | None = None,
    tighten: bool = True,
    cold: bool = False,
    relax: bool = False,
    big_m: BigM | None = None,
    solver_options: Mapping[str, Any] | None = None,
    log: bool = False,
    proof: str | PathLike[str] | None = None,
    checkpoint: str | PathLike[str] | None = None,
    scheduler: str | None = None,
    share_tree: bool = False,
    progress: Callable[[Progress], None] | None = None,
) -> Result:
    """Solve a problem, and prove how good the answer is.

    A limit or Ctrl-C returns the best model so far, with a valid bound.

    Parameters
    ----------
    problem : Problem
    solver : {"auto", "native", "scip", "highs", "gurobi", "cplex", "heuristic"}
        ``auto`` is ``native``, unless an option needs a general solver, or a convex loss has a
        variant.
    time_limit : float or None, default 60
        Seconds, compilation aside.
    gap : float, default 1e-4
        The relative gap at which a model is optimal. Less than 1e-9 counts as 1e-9.
    threads, seed, node_limit : int
        One thread gives the same result in every run that the time limit does not cut short.
    start : Result or (w, b), optional
        A model to start from.
    search : {"auto", "box", "sample"}
        How a capped loss is searched. ``box`` branches on ranges of w and b, and ``sample`` on
        whether a row is an outlier.
    disable : sequence of str
        Accelerations to switch off, for experiments. ``docs/algorithms.md`` lists them.
    cache_mb : float, default 200
        Memory for kernel columns.
    formulation : {"big-m", "indicator", "primal", "dual"}, optional
        The Pyomo model for a general solver.
    tighten : bool, default True
        Narrow that model's ranges and big-Ms first. False gives the textbook ones.
    cold : bool, default False
        Give a general solver the textbook model alone: no start, tightening, bound or tuning.
    relax : bool, default False
        Have a general solver solve only the continuous relaxation. The bound is its value.
    big_m : float or array of shape (n,), optional
        One M for all rows, or one for each. The solver's bound counts only if each M is proved
        large enough.
    solver_options : dict, optional
        Passed to a general solver.
    log : bool, default False
        Print the solver's log on stderr.
    proof : folder, optional
        Write a file there that ``rampsvm check`` verifies exactly. The result's bound is then the
        one that it proves, and the time limit covers writing it. The file holds the whole data set.
    checkpoint : folder, optional
        Save the search there as it goes. The same call goes on from there, with new limits.
    scheduler, share_tree
        With both, the workers of the Dask scheduler at that address search this one tree.
    progress : callable, optional
        Called about ten times a second with an object that has ``seconds``, ``objective``,
        ``bound``, ``gap`` and ``nodes``, and the incumbent as ``w``, ``b`` and a kernel's ``coef``.
        Its ``stop()``, or a KeyboardInterrupt, ends the solve as Ctrl-C does.

    Examples
    --------
    >>> result = solve(Problem([[-2], [-1], [1], [2], [20]], [-1, -1, 1, 1, -1]))
    >>> result.status, round(result.objective, 6), result.outliers.tolist()
    ('optimal', 2.5, [4])
    """
    if bool(share_tree) != (scheduler is not None):
        raise InputError("share_tree and scheduler go together")
    return run(problem, Settings.among(locals()), start, progress)


def run(
    problem: Problem,
    settings: Settings,
    start: Start | None = None,
    progress: Callable[[Progress], None] | None = None,
    work_limit: float = math.inf,
    bound: float = 0.0,
) -> Result:
    """Check the request, choose a solver, run it, and conclude.

    `work_limit` is in estimated nanoseconds of search. `bound` is a lower bound that is known.
    """
    check_problem(problem)
    first = None if start is None else start_model(problem, start)
    columns = _few_used_columns(problem, settings)
    if columns is None:
        return _run_solver(problem, settings, first, progress, work_limit, bound)

    # Empty columns get the weight 0, so solve without them, and then put the zeros back in w.
    narrow = problem.with_columns(columns)
    first = first and first.on_columns(columns)
    result = _run_solver(narrow, settings, first, progress, work_limit, bound)
    w = None if result.w is None else model_of(result).widened(columns, problem.d).w
    return replace(
        result, d=problem.d, w=w, data_hash=problem.data_hash(), problem=problem.options()
    )


def _run_solver(
    problem: Problem,
    settings: Settings,
    start: Model | None,
    progress: Callable[[Progress], None] | None,
    work_limit: float,
    bound: float,
) -> Result:
    solver = choose_solver(problem, settings)
    if start is not None and settings.cold and isinstance(solver, GeneralSolver):
        raise InputError("a cold solve takes no start")
    with controlled(problem, settings, progress, work_limit) as control:
        control.notes.warnings += ignored_options(problem, settings, solver)
        if settings.log and not solver.has_own_log:
            control.log = Log()
            control.log.say(", ".join([repr(problem), *problem.variants]))
        unproved_status = None
        with suppress(Stopped):
            offer_first_models(control, start)
            control.raise_bound(bound)
            unproved_status = solver.run(control)
        result = conclude(control, solver.name, unproved_status)
        if control.log:
            control.log.conclude(control.figures(), result)
        return result


def _few_used_columns(problem: Problem, settings: Settings) -> Ints | None:
    """The columns of sparse data that have entries, if they are few enough to solve on alone."""
    needs_every_column = problem.kernel.name in ("callable", "precomputed")
    if not is_sparse(problem.X) or needs_every_column or settings.proof is not None:
        return None
    columns = used_features(problem)
    return columns if is_mostly_empty(problem.d, len(columns)) else None


def check_problem(problem: Any) -> None:
    if not isinstance(problem, Problem):
        raise InputError("solve takes a Problem: solve(Problem(X, y))")


@contextmanager
def controlled(
    problem: Problem,
    settings: Settings,
    progress: Callable[[Progress], None] | None = None,
    work_limit: float = math.inf,
) -> Iterator[Control]:
    """A running clock, with Ctrl-C caught and BLAS held to the threads asked for."""
    with blas_threads(settings.threads):
        control = Control(problem, settings, progress, work_limit)
        has_checkpoint = settings.checkpoint is not None
        catching = catching_interrupts(control.limits, termination=has_checkpoint)
        with catching, stoppable(control.should_stop, settings.threads):
            yield control


def offer_first_models(control: Control, start: Model | None) -> None:
    """The constant models and the user's start. The result says what became of the start."""
    control.offer_constants()
    if start is None:
        return
    control.start = start
    if control.offer(start, tolerance=1e-12):
        fate = "used"
    elif control.problem.variants and control.problem.objective(start) == math.inf:
        fate = "not feasible"
    else:
        fate = "no better than a constant model"
    control.notes.details["start"] = fate


def start_model(problem: Problem, start: Start) -> Model:
    """The model that a user's `start` stands for, after checking that it suits the problem."""
    if isinstance(start, Result) and start.w is None:
        if problem.kernel.linear or start.n not in (None, problem.n) or start.b is None:
            raise InputError("the start has no model for this problem's rows and kernel")
        support = np.ravel(start.support)
        if not np.isin(support, np.arange(problem.n)).all():
            raise InputError(f"the start's support must be row numbers below {problem.n}")
        coef = inputs.as_vector("the start's dual_coef", np.ravel(start.dual_coef), len(support))
        b = inputs.as_vector("the start's b", np.ravel(start.b), 1)[0]
        return Model.from_parts(problem.n, None, float(b), support.astype(int), coef)
    if not problem.kernel.linear:
        raise InputError("a kernel problem starts from a Result on the same rows, not from (w, b)")
    try:
        w, b = (start.w, start.b) if isinstance(start, Result) else start
    except (TypeError, ValueError):
        raise InputError("start must be a Result or a pair (w, b)") from None
    check_number("the start's b", b)
    assert b is not None
    w = np.ravel(unpack_vector(w))
    return Model(inputs.as_vector("the start's w", w, problem.d), float(b))
