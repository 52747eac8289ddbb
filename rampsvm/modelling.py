"""The public way to Pyomo: build a model, solve it after changing it, and export it."""

from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

from rampsvm import dispatch
from rampsvm.control import Progress
from rampsvm.data.output import check_writable
from rampsvm.errors import InputError, check_choice
from rampsvm.heuristics.start import THOROUGH, find_start
from rampsvm.mip import abilities, export
from rampsvm.mip.capped import complete
from rampsvm.mip.extended import Origin, restricted_variables, solve_restricted
from rampsvm.mip.formulations import PyomoModel, build
from rampsvm.mip.layout import lay_out
from rampsvm.mip.route import solve_laid_out
from rampsvm.mip.session import Session
from rampsvm.mip.values import write_start
from rampsvm.problem import Problem
from rampsvm.result import Result
from rampsvm.settings import Settings
from rampsvm.verdict import conclude


def build_model(
    problem: Problem,
    formulation: str | None = None,
    *,
    tighten: bool = True,
    big_m: float | None = None,
    time_limit: float | None = 60.0,
    seed: int = 0,
) -> PyomoModel:
    """The problem as an ordinary Pyomo ``ConcreteModel``, in the data's own units.

    Parameters
    ----------
    formulation : {"big-m", "indicator", "primal", "dual"}, optional
        By default ``big-m`` for the ramp and step losses, and ``primal`` for the others.
    tighten, big_m, time_limit, seed
        As for `solve`. A ramp or step model's variables hold the heuristic's solution, and its
        big-Ms and its block ``implied`` are derived from that. They may be wrong once constraints
        are added: `solve_model` derives them again.

    Examples
    --------
    >>> model = build_model(Problem([[-2], [-1], [1], [2], [20]], [-1, -1, 1, 1, -1]))
    >>> model.z[4].fix(0)  # row 4 may not be given up
    >>> round(solve_model(model).objective, 4)
    4.0
    """
    settings = Settings(
        formulation=formulation, tighten=tighten, big_m=big_m, time_limit=time_limit, seed=seed
    )
    layout = lay_out(problem, abilities.choose_formulation(problem, formulation, big_m), False)
    model = build(layout)
    if problem.loss.capped:
        with dispatch.controlled(problem, settings) as control:
            dispatch.offer_first_models(control, None)
            find_start(control, THOROUGH)
            complete(model, layout, control)
        if control.interrupted:
            raise KeyboardInterrupt
    model.rampsvm = Origin.of(model, layout, settings)
    return model


def solve_model(
    model: PyomoModel,
    solver: str = "scip",
    *,
    time_limit: float | None = 60.0,
    gap: float = 1e-4,
    threads: int = 1,
    seed: int = 0,
    node_limit: int | None = None,
    solver_options: Mapping[str, Any] | None = None,
    log: bool = False,
    progress: Callable[[Progress], None] | None = None,
) -> Result:
    """Solve a model from `build_model`, with any constraints, bounds and fixings added since.

    The solution is left in the model's variables. `solver` is ``"scip"`` or ``"highs"``, and the
    other parameters are as for `solve`.
    """
    check_choice("solver", solver, ("scip", "highs"))
    origin = _origin(model)
    layout, problem = origin.layout, origin.layout.problem
    settings = Settings(
        solver=solver,
        time_limit=time_limit,
        gap=gap,
        threads=threads,
        seed=seed,
        node_limit=node_limit,
        formulation=layout.formulation,
        tighten=origin.settings.tighten,
        big_m=origin.settings.big_m,
        solver_options=dict(solver_options or {}),
        log=log,
    )
    abilities.check_solver(solver, problem, layout.formulation)
    touched = restricted_variables(model, origin)
    with dispatch.controlled(problem, settings, progress) as control:
        session = Session(solver, control, layout)
        control.details["restricted"] = bool(touched)
        if touched:
            solve_restricted(session, model, layout, touched)
        else:
            dispatch.offer_first_models(control, None)
            solve_laid_out(session, layout, model)
            if control.model is not None and layout.formulation != "dual":
                write_start(model, layout, control.model)
        return conclude(control, solver)


def export_model(model: PyomoModel, path: str | Path) -> list[Path]:
    """Write a model from `build_model` as ``.lp``, ``.mps`` or ``.nl``. Returns the files written.

    A ramp or step model's present values go beside it, as a start in a ``.sol`` file. If
    constraints have been added, call `solve_model` first, which makes the big-Ms valid for them.
    """
    origin = _origin(model)
    problem = origin.layout.problem
    kind = export.file_kind(path, abilities.is_quadratic(problem))
    check_writable(path)
    return export.write(model, origin.layout, Path(path), kind)


def _origin(model: PyomoModel) -> Origin:
    origin = getattr(model, "rampsvm", None)
    if not isinstance(origin, Origin):
        raise InputError("the model must come from rampsvm.build_model")
    return origin
