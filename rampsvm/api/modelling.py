"""The public way to Pyomo: build a model, solve it after changing it, and export it."""

import math
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

from rampsvm.api import dispatch
from rampsvm.api.choice import choose_solver
from rampsvm.core import options as defaults
from rampsvm.core.control import Control
from rampsvm.core.errors import InputError, check_choice
from rampsvm.core.problem import Problem
from rampsvm.core.progress import Progress
from rampsvm.core.result import Result, Status, model_of
from rampsvm.core.settings import BigM, Settings
from rampsvm.core.verdict import conclude
from rampsvm.data.output import check_writable
from rampsvm.runtime.stopping import Stopped
from rampsvm.solvers.heuristics.start import THOROUGH, find_start
from rampsvm.solvers.mip import abilities, export
from rampsvm.solvers.mip.capped import complete
from rampsvm.solvers.mip.changes import Changes, Origin
from rampsvm.solvers.mip.extended import restate_big_m, solve_restricted
from rampsvm.solvers.mip.formulations import PyomoModel, build, state_ranges
from rampsvm.solvers.mip.layout import Layout, lay_out
from rampsvm.solvers.mip.ranges import textbook
from rampsvm.solvers.mip.recognition import as_variant
from rampsvm.solvers.mip.route import solve_laid_out
from rampsvm.solvers.mip.session import Session
from rampsvm.solvers.mip.values import write_start

_FOR_EDITS = "build_model(problem, implied=False) gives a model that you may change in any way"


def build_model(
    problem: Problem,
    formulation: str | None = None,
    *,
    tighten: bool = False,
    big_m: BigM | None = None,
    time_limit: float | None = Settings.time_limit,
    seed: int = Settings.seed,
    implied: bool = True,
) -> PyomoModel:
    """The problem as an ordinary Pyomo ``ConcreteModel``, in the data's own units.

    Parameters
    ----------
    formulation : {"big-m", "indicator", "primal", "dual"}, optional
        By default ``big-m`` for the ramp and step losses, and ``primal`` for the others.
    tighten : bool, default False
        False gives the textbook model: no z is fixed, and the big-Ms follow from the objective of
        the best constant model. True puts the heuristic's solution in the variables, and derives
        smaller big-Ms and the block ``implied`` from it. Those may be wrong once the model is
        changed: `solve_model` and `export_model` derive them again, or refuse.
    big_m, time_limit, seed
        As for `solve`.
    implied : bool, default True
        False gives a model with nothing that is derived from our objective, to change freely and
        hand to any solver. Its formulation is ``indicator``, unless you give a `big_m`.

    Examples
    --------
    >>> model = build_model(Problem([[-2], [-1], [1], [2], [20]], [-1, -1, 1, 1, -1]))
    >>> model.z[4].fix(0)  # row 4 may not be given up
    >>> round(solve_model(model).objective, 4)
    4.0
    """
    settings = Settings.among(locals())
    big_m = settings.big_m
    if problem.loss.capped and not implied and big_m is None:
        if formulation == "big-m":
            raise InputError("a big-M is derived from our objective; give one, or use indicator")
        formulation = formulation or "indicator"
    layout = lay_out(problem, abilities.choose_formulation(problem, formulation, big_m), False)
    model = build(layout)
    if problem.loss.capped and implied:
        with dispatch.controlled(problem, settings) as control:
            dispatch.offer_first_models(control, None)
            if tighten or control.incumbent.model is None:
                find_start(control, THOROUGH)
            if control.incumbent.model is not None and tighten:
                complete(model, layout, control)
            elif control.incumbent.model is not None:
                _state_textbook(model, layout, control.incumbent.objective, big_m)
                write_start(model, layout, control.incumbent.model)
        if control.limits.interrupted:
            raise KeyboardInterrupt
        if control.incumbent.model is None:
            found = "the problem has no model" if control.bound == math.inf else "found no model"
            raise InputError(f"{found}, so no big-M can be derived. {_FOR_EDITS}")
    elif problem.loss.capped:
        state_ranges(model, layout, None, big_m)
        write_start(model, layout, problem.constant_model(0.0))
    model.rampsvm = Origin.of(model, layout, settings, implied and problem.loss.capped)
    return model


def _state_textbook(
    model: PyomoModel, layout: Layout, objective: float, big_m: BigM | None
) -> None:
    """The big-Ms for the models that are no worse than this objective, and nothing else."""
    ranges = textbook(layout, objective) if layout.formulation == "big-m" else None
    state_ranges(model, layout, ranges, big_m)
    model.implied.clear()


def _best_constant(problem: Problem) -> float:
    return min(map(problem.objective, problem.constant_models()))


def solve_model(
    model: PyomoModel,
    solver: str = Settings.solver,
    *,
    time_limit: float | None = Settings.time_limit,
    gap: float = Settings.gap,
    threads: int = Settings.threads,
    seed: int = Settings.seed,
    node_limit: int | None = None,
    start: dispatch.Start | None = None,
    cold: bool = False,
    relax: bool = False,
    solver_options: Mapping[str, Any] | None = None,
    log: bool = False,
    progress: Callable[[Progress], None] | None = None,
) -> Result:
    """Solve a model from `build_model`, with any constraints, bounds and fixings added since.

    The solution is left in the model's variables. `solver` is ``"native"`` or a general solver.
    The native solver takes linear constraints on w and b, any z that is fixed, and ``Σz ≤ K`` over
    all rows or over each class. ``"auto"`` hands it a ramp or step model whose additions are all of
    those kinds, and gives any other to SCIP. The other parameters are as for `solve`.
    """
    check_choice("solver", solver, ("auto", "native", *defaults.BACKENDS.names))
    settings, origin = Settings.among(locals()), _origin(model)
    layout, problem, built = origin.layout, origin.layout.problem, origin.settings
    changes = origin.changes(model)
    if changes.edits:
        raise InputError(f"{changes.edits[0]}, and solve_model takes only additions. {_FOR_EDITS}")
    if variant := _for_the_native_solver(model, origin, changes, settings):
        result = dispatch.run(variant, settings, start, progress)
        result.details["restricted"] = changes.restricted
        _leave_solution(model, origin, changes, variant, result)
        return result
    solver = defaults.BACKEND if solver == "auto" else solver
    settings = replace(
        settings,
        solver=solver,
        formulation=layout.formulation,
        tighten=built.tighten,
        big_m=built.big_m,
    )
    abilities.check_solver(solver, problem, layout.formulation, relax)
    if start is not None and cold:
        raise InputError("a cold solve takes no start")
    with dispatch.controlled(problem, settings, progress) as control:
        control.notes.details["restricted"] = changes.restricted
        try:
            with suppress(Stopped):
                _solve(model, origin, changes, control, start)
        finally:
            if problem.loss.capped:
                if not origin.implied:
                    state_ranges(model, layout, None, settings.big_m)
                elif not built.tighten:
                    _loosen(model, origin, changes, control.incumbent.objective)
                model.rampsvm = origin.after_stating_ranges(
                    model, changes.restricted or origin.restated
                )
        if not (control.proved or relax) and _for_the_native_solver(
            model, origin, changes, Settings()
        ):
            control.notes.warnings.append(
                'solver="auto" hands these additions to the native solver'
            )
        return conclude(control, solver, Status.HEURISTIC if relax else None)


def _for_the_native_solver(
    model: PyomoModel, origin: Origin, changes: Changes, settings: Settings
) -> Problem | None:
    """The problem that the changed model states, if our own solver is to take it."""
    is_capped = origin.layout.problem.loss.capped
    is_ours = (changes.restricted or is_capped) and origin.settings.big_m is None
    if settings.solver != "native" and not (settings.solver == "auto" and is_ours):
        return None
    variant = as_variant(model, origin.layout.problem, changes)
    if isinstance(variant, Problem) and origin.layout.formulation != "dual":
        return variant if choose_solver(variant, settings).name == "native" else None
    if settings.solver == "native":
        fault = variant if isinstance(variant, str) else "a dual"
        raise InputError(f"the native solver cannot take {fault}; use {defaults.BACKEND}")
    return None


def _leave_solution(
    model: PyomoModel, origin: Origin, changes: Changes, variant: Problem, result: Result
) -> None:
    """With big-Ms that are valid for the additions."""
    layout = replace(origin.layout, problem=variant)
    if result.objective is None:
        return
    write_start(model, layout, model_of(result))
    if origin.implied:
        is_big_m = layout.formulation == "big-m"
        ranges = textbook(layout, result.objective) if is_big_m else None
        state_ranges(model, layout, ranges, origin.settings.big_m)
        if not origin.settings.tighten:
            _loosen(model, replace(origin, layout=layout), None, result.objective)
        model.rampsvm = origin.after_stating_ranges(model, changes.restricted or origin.restated)


def _loosen(model: PyomoModel, origin: Origin, changes: Changes | None, objective: float) -> None:
    """After a solve, a textbook model is again one, with nothing that only suits our objective."""
    layout = origin.layout
    if changes is not None and changes.restricted:
        model.implied.clear()  # its big-Ms have been derived for the additions
        return
    constant = _best_constant(layout.problem)
    if (ceiling := constant if constant < math.inf else objective) < math.inf:
        _state_textbook(model, layout, ceiling, origin.settings.big_m)


def _solve(
    model: PyomoModel,
    origin: Origin,
    changes: Changes,
    control: Control,
    start: dispatch.Start | None,
) -> None:
    layout, solver = origin.layout, control.settings.solver
    first = None if start is None else dispatch.start_model(layout.problem, start)
    if changes.restricted:
        control.start = first
        solve_restricted(Session(solver, control, layout), model, layout, changes.touched)
        return
    dispatch.offer_first_models(control, first)
    try:
        solve_laid_out(Session(solver, control, layout), layout, model)
    finally:
        if control.incumbent.model is not None and layout.formulation != "dual":
            write_start(model, layout, control.incumbent.model)


def export_model(
    model: PyomoModel, path: str | Path, *, starts: Sequence[str] | None = None
) -> list[Path]:
    """Write a model from `build_model` as ``.lp``, ``.mps`` or ``.nl``. Returns the files written.

    A ramp or step model's present values go beside it, if they are feasible, as a start for each
    solver that reads one, or for those named in `starts`. After a change, what was derived from
    our objective is derived again or left out.
    """
    if starts is None:
        starts = defaults.BACKENDS.names
    starts = [starts] if isinstance(starts, str) else starts
    for name in starts:
        check_choice("each name in starts", name, defaults.BACKENDS.names)
    origin = _origin(model)
    kind = export.file_kind(path, abilities.is_quadratic(origin.layout.problem))
    check_writable(path)
    changes = origin.changes(model)
    if origin.implied and (changes.edits or changes.restricted or origin.restated):
        _restate(model, origin, changes)
    return export.write(model, origin.layout, path, kind, starts)


def _restate(model: PyomoModel, origin: Origin, changes: Changes) -> None:
    """Leave nothing in the model that its changes may have made wrong."""
    layout, settings = origin.layout, origin.settings
    if layout.formulation == "indicator" or settings.big_m is not None:
        for row in origin.derived_rows(model):
            row.deactivate()
        return
    if changes.edits:
        raise InputError(f"{changes.edits[0]}, so our big-Ms may be wrong. {_FOR_EDITS}")
    found = False
    with dispatch.controlled(layout.problem, settings) as control, suppress(Stopped):
        try:
            found = restate_big_m(
                Session(defaults.BACKEND, control, layout), model, layout, changes.touched
            )
        finally:
            model.rampsvm = origin.after_stating_ranges(model, True)
    if control.limits.interrupted:
        raise KeyboardInterrupt
    if not found:
        raise InputError(
            f"found no solution that meets the additions, so no big-M can be proved. {_FOR_EDITS}"
        )


def _origin(model: PyomoModel) -> Origin:
    origin = getattr(model, "rampsvm", None)
    if not isinstance(origin, Origin):
        raise InputError("the model must come from rampsvm.build_model")
    return origin
