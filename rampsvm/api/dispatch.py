"""`solve`: picks a solver that can take the problem, runs it, and concludes."""

import functools
import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import replace
from importlib import import_module
from os import PathLike
from typing import Any

import numpy as np
from threadpoolctl import ThreadpoolController

from rampsvm.core import inputs
from rampsvm.core import options as defaults
from rampsvm.core.constraints import read_signs
from rampsvm.core.control import Control, Progress, catching_interrupts
from rampsvm.core.errors import InputError, check_number
from rampsvm.core.log import Log
from rampsvm.core.model import Model
from rampsvm.core.options import BACKENDS
from rampsvm.core.problem import Problem
from rampsvm.core.records import unpack_vector
from rampsvm.core.result import Result, model_of
from rampsvm.core.settings import Settings
from rampsvm.core.verdict import conclude
from rampsvm.numerics.arrays import Ints, is_mostly_empty, is_sparse
from rampsvm.presolve.restate import is_reducible, used_features
from rampsvm.runtime.clock import CLOCK
from rampsvm.runtime.stopping import Stopped, stoppable
from rampsvm.solvers.convex import native
from rampsvm.solvers.heuristics.features import must_choose
from rampsvm.solvers.heuristics.start import OPTIONS as HEURISTIC_OPTIONS
from rampsvm.solvers.mip import abilities
from rampsvm.solvers.proofs.writing import check_covered, proving
from rampsvm.solvers.search import driver
from rampsvm.solvers.search.checkpoint import checkpointing
from rampsvm.solvers.search.native import solve_capped
from rampsvm.solvers.search.remote import sharing_the_tree

Start = Result | tuple[Any, float]


def solve(
    problem: Problem,
    solver: str = defaults.SOLVER,
    *,
    time_limit: float | None = defaults.TIME_LIMIT,
    gap: float = defaults.GAP,
    threads: int = defaults.THREADS,
    seed: int = defaults.SEED,
    node_limit: int | None = None,
    start: Start | None = None,
    search: str = defaults.SEARCH,
    disable: Sequence[str] = (),
    cache_mb: float = defaults.CACHE_MB,
    formulation: str | None = None,
    tighten: bool = True,
    cold: bool = False,
    big_m: float | None = None,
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
        ``auto`` is ``native``, unless an option below or a convex loss's variant needs another.
    time_limit : float or None, default 60
        Seconds, compilation aside.
    gap : float, default 1e-4
        The relative gap at which a model is optimal. Less than 1e-9 counts as 1e-9.
    threads, seed, node_limit : int
        One thread gives the same result in every run that the time limit does not cut short.
    start : Result or (w, b), optional
        A model to start from.
    search : {"auto", "box", "sample"}
        Which of our two searches proves a ramp or step problem.
    disable : sequence of str
        Accelerations to switch off, for experiments.
    cache_mb : float, default 200
        Memory for kernel columns.
    formulation : {"big-m", "indicator", "primal", "dual"}, optional
        The Pyomo model for a general solver.
    tighten : bool, default True
        Narrow that model's ranges and big-Ms first. False gives the textbook ones.
    cold : bool, default False
        Give a general solver the textbook model alone: no start, tightening, bound or tuning.
    big_m : float, optional
        One M for all rows. Nothing is called optimal unless it is proved large enough.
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
        Called about ten times a second with ``(seconds, objective, bound, gap, nodes)``.
        That has the incumbent as ``w``, ``b`` and a kernel's ``coef``. Its ``stop()``, or a
        KeyboardInterrupt, ends the solve as Ctrl-C does.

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
    """`bound` is a lower bound that is already proved."""
    check_problem(problem)
    is_given = problem.kernel.name in ("callable", "precomputed")
    if is_sparse(problem.X) and not is_given and settings.proof is None:
        columns = used_features(problem)
        if is_mostly_empty(problem.d, len(columns)):
            return _run_on_columns(problem, columns, settings, start, progress, work_limit, bound)
    solver, without_proof = choose_solver(problem, settings), None
    if settings.cold and start is not None and solver in BACKENDS.names:
        raise InputError("a cold solve takes no start")
    with controlled(problem, settings, progress, work_limit) as control:
        control.warnings += ignored_options(problem, settings, solver)
        if settings.log and solver not in BACKENDS.names:
            control.log = Log()
            control.log.say(", ".join([repr(problem), *problem.variants]))
        with proving(control), checkpointing(control), sharing_the_tree(control), suppress(Stopped):
            offer_first_models(control, start)
            control.raise_bound(bound)
            if solver in BACKENDS.names:
                load_general_route().solve_problem(solver, control)
            elif problem.loss.capped:
                without_proof = solve_capped(control, searching=solver == "native")
            else:
                solver = "native"
                with control.phase("solver"):
                    native.solve_convex(control)
        result = conclude(control, solver, without_proof)
        if control.log:
            control.log.conclude(control, result)
        return result


def check_problem(problem: Any) -> None:
    if not isinstance(problem, Problem):
        raise InputError("solve takes a Problem: solve(Problem(X, y))")


def _run_on_columns(
    problem: Problem, columns: Ints, settings: Settings, start: Start | None, *more: Any
) -> Result:
    """An empty column's weight is best left at 0, so the cost can follow the entries."""
    if start is not None and problem.kernel.linear:
        first = start_model(problem, start)
        start = np.asarray(first.w)[columns], first.b
    result = run(problem.with_columns(columns), settings, start, *more)
    w = None
    if result.w is not None:
        w = np.zeros(problem.d)  # whose pages take no memory until they are written
        w[columns] = result.w
    return replace(
        result, d=problem.d, w=w, data_hash=problem.data_hash(), problem=problem.options()
    )


@contextmanager
def controlled(
    problem: Problem,
    settings: Settings,
    progress: Callable[[Progress], None] | None = None,
    work_limit: float = math.inf,
) -> Iterator[Control]:
    """A running clock, with Ctrl-C caught and BLAS held to the threads asked for."""
    with _thread_pools().limit(limits=settings.threads):
        control = Control(problem, settings, progress, work_limit)
        catching = catching_interrupts(control, termination=settings.checkpoint is not None)
        with catching, stoppable(control.should_stop, settings.threads):
            yield control


@functools.cache
def _thread_pools() -> ThreadpoolController:
    return ThreadpoolController()


def load_general_route() -> Any:
    """Importing Pyomo takes a while, which only its users pay and the clock does not count."""
    with CLOCK.paused():
        return import_module("rampsvm.solvers.mip.route")


def tiny_problem(options: Mapping[str, Any]) -> Problem:
    """A problem with these options, on data that suits every loss and kernel."""
    tame = {"class_weight": None, "repair_kernel": True, "constraints": None, "sign": None}
    if options.get("constraints") is not None or read_signs(options.get("sign")):
        tame["sign"] = {0: "+"}  # type: ignore[assignment]
    return Problem(np.eye(4) / 2, [-1, 1, -1, 1], **{**options, **tame})


def check_request(options: Mapping[str, Any], settings: Settings) -> list[str]:
    """Refuse, before any file is read, what no data could make valid. Returns the warnings."""
    solver = choose_solver(problem := tiny_problem(options), settings)
    if settings.solver_options:
        BACKENDS[solver]().check_options(settings.solver_options)
    return ignored_options(problem, settings, solver)


def choose_solver(problem: Problem, settings: Settings) -> str:
    """The solver that will run. Refuses one that cannot take the problem, naming one that can."""
    solver = settings.solver
    beyond_ours = _variant_beyond_our_solvers(problem)
    needs_pyomo = {
        str(beyond_ours): beyond_ours is not None,
        "a formulation": settings.formulation is not None,
        "a big-M": settings.big_m is not None,
        "solver options": bool(settings.solver_options),
    }
    reasons = [reason for reason, given in needs_pyomo.items() if given]
    if solver == "auto":
        is_linear_program = reasons == [beyond_ours] and problem.norm == "l1"
        is_linear_program &= abilities.is_quadratic(problem)
        solver = defaults.BACKEND if reasons else "native"
        solver = defaults.LINEAR_BACKEND if is_linear_program else solver
    if solver in BACKENDS.names:
        formulation = abilities.choose_formulation(problem, settings.formulation, settings.big_m)
        abilities.check_solver(solver, problem, formulation)
    elif reasons:
        others = " or ".join(abilities.installed())
        raise InputError(f"the {solver} solver cannot take {reasons[0]}; use {others}")
    for name, given in {
        "a checkpoint": settings.checkpoint,
        "a shared tree": settings.scheduler,
    }.items():
        if given is not None and solver != "native":
            raise InputError(f"{name} needs the native solver, not {solver}")
    if settings.proof is not None:
        check_covered(problem, solver)
    return solver


def _variant_beyond_our_solvers(problem: Problem) -> str | None:
    if not problem.variants:
        return None
    if not problem.loss.capped:
        return f"{problem.variants[0]} under the {problem.loss.name} loss"
    if must_choose(problem):
        problem = problem.with_columns(np.arange(max(problem.max_features or 0, 1)))
    if problem.variants == ["max_features"] or is_reducible(problem):
        return None
    where = "data of this size" if problem.definite else "an indefinite kernel"
    return f"{problem.variants[0]} on {where}"


def ignored_options(problem: Problem, settings: Settings, solver: str) -> list[str]:
    """A warning for each setting that was given, and that this solver has no use for."""
    if solver in BACKENDS.names:
        used = abilities.options_used(problem, settings.cold)
    elif problem.loss.capped:
        used = driver.OPTIONS if solver == "native" else HEURISTIC_OPTIONS
    else:
        used = native.OPTIONS
    names = ("search", "node_limit", "tighten", "cold", "scheduler")
    given = {name: name for name in names if getattr(settings, name) != getattr(Settings, name)}
    given |= {name: f"disable={name}" for name in settings.disable}
    return [
        f"the {solver} solver ignores the option {words} under the {problem.loss.name} loss"
        for name, words in given.items()
        if name not in used
    ]


def offer_first_models(control: Control, start: Start | None) -> None:
    control.offer_constants()
    if start is not None:
        control.start = start_model(problem := control.problem, start)
        used = control.offer(control.start, tolerance=1e-12)
        control.details["start"] = "used" if used else "no better than a constant model"
        if problem.variants and problem.objective(control.start) == math.inf:
            control.details["start"] = "not feasible"


def start_model(problem: Problem, start: Start) -> Model:
    if isinstance(start, Result) and start.w is None:
        if problem.kernel.linear or start.n != problem.n or start.b is None:
            raise InputError("the start has no model for this problem's rows and kernel")
        return model_of(start)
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
