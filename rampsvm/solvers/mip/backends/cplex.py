"""CPLEX, through its package ``cplex``, which is imported only when it is used.

Pyomo's own interface has no indicator constraints, and reports nothing before the end.
"""

import math
from collections.abc import Mapping
from typing import Any
from xml.etree import ElementTree

import numpy as np
from scipy.sparse import csr_array

from rampsvm.core.errors import InputError
from rampsvm.runtime.child import PARENT
from rampsvm.solvers.mip.backend import (
    Ability,
    Backend,
    Log,
    NamedStart,
    Outcome,
    Program,
    Reporter,
    Request,
)

_LARGEST_SEED = 2_100_000_000
_TOO_LARGE = 1016  # the Community Edition's error
_SIMPLEX = {"qpmethod": 2}  # for when the barrier fails, as it may on an infeasible QP
_GAPS = {"mip.tolerances.mipgap", "mip.tolerances.absmipgap"}
_CUTOFF = "mip.tolerances.uppercutoff"
_INFEASIBLE: tuple[str, ...] = ("infeasible", "MIP_infeasible")
_INFEASIBLE += ("infeasible_or_unbounded", "MIP_infeasible_or_unbounded")  # no primal is unbounded
_ENDED = ("MIP_optimal", "optimal_tolerance", "MIP_abort_feasible", "MIP_abort_infeasible")


class Cplex(Backend):
    name, title, package = "cplex", "CPLEX", "cplex"
    abilities = frozenset(Ability) - {Ability.NONLINEAR}
    start_suffix = "cplex.mst"
    objective_options = (
        "mip.tolerances.uppercutoff",
        "mip.tolerances.lowercutoff",
        "mip.tolerances.absmipgap",
        "mip.tolerances.objdifference",
        "mip.limits.lowerobjstop",
        "mip.limits.upperobjstop",
        "mip.pool.absgap",
        "simplex.limits.lowerobj",
        "simplex.limits.upperobj",
    )
    harmless_options = (
        *("*timelimit", "clocktype", "threads", "parallel", "randomseed", "workmem", "workdir"),
        *("*.display", "mip.interval", "emphasis.*", "lpmethod", "qpmethod", "read.scale"),
        *("preprocessing.*", "mip.cuts.*", "mip.strategy.*", "mip.limits.*", "mip.polishafter.*"),
        *("simplex.limits.iterations", "barrier.limits.iteration", *_GAPS, _CUTOFF),
        *("mip.tolerances.integrality", "simplex.tolerances.feasibility"),
    )

    def version(self) -> str:
        with _open() as model:
            return model.get_version()

    def check_options(self, options: Mapping[str, Any]) -> None:
        with _open() as model:
            _set_options(model, options)

    def run(self, program: Program, request: Request) -> Outcome:
        with _open(Log() if request.log else None) as model:
            try:
                return _solve(model, program, request).under(request.options.get(_CUTOFF))
            except _cplex().exceptions.CplexSolverError as error:
                if error.args[2] == _TOO_LARGE:
                    raise self.too_large(program) from None
                return Outcome("error", objection=str(error).strip().removesuffix("."))

    def start_text(self, start: NamedStart) -> str:
        root = ElementTree.Element("CPLEXSolution", version="1.2")
        ElementTree.SubElement(root, "header", solutionName="rampsvm")
        variables = ElementTree.SubElement(root, "variables")
        for name, value in start.values.items():
            ElementTree.SubElement(variables, "variable", name=name, value=repr(value))
        ElementTree.indent(root)
        return ElementTree.tostring(root, "unicode", xml_declaration=True) + "\n"


def _cplex() -> Any:
    import cplex

    return cplex


def _open(log: Log | None = None) -> Any:
    model = _cplex().Cplex()
    for kind in ("log", "results", "warning", "error"):
        getattr(model, f"set_{kind}_stream")(log)
    return model


def _solve(model: Any, program: Program, request: Request) -> Outcome:
    settings, is_mip = _settings(request), program.integer.any() or program.special_sets
    _configure(model, settings)
    _load(model, program)
    if is_mip:
        model.set_callback(_Watcher(), _cplex().callbacks.Context.id.global_progress)
        if (values := request.first_values) is not None:
            known = np.flatnonzero(~np.isnan(values))
            start = [known.tolist(), values[known].tolist()]
            model.MIP_starts.add(start, model.MIP_starts.effort_level.auto)
    model.solve()
    solution = model.solution
    if solution.get_status() in (solution.status.num_best, solution.status.optimal_infeasible):
        _configure(model, settings | _SIMPLEX)
        model.solve()
    status, words = solution.status[solution.get_status()], solution.get_status_string()
    nodes, limit = solution.progress.get_num_nodes_processed() if is_mip else 0, _limit(status)
    if solution.get_solution_type() != solution.type.none and status not in _INFEASIBLE:
        PARENT.send("solution", np.array(solution.get_values()))
    if status in _INFEASIBLE:
        return Outcome(words, math.inf, nodes)
    if is_mip and (limit or status in _ENDED):
        if status == "optimal_tolerance" and _GAPS & request.options.keys():
            limit = "other"
        return Outcome(words, solution.MIP.get_best_objective(), nodes, limit)
    if status != "optimal":
        return Outcome(words, nodes=nodes, limit=limit)
    duals = program.by_row(np.array(solution.get_dual_values()))
    return Outcome(words, request.below(solution.get_objective_value()), duals=duals)


def _limit(status: str) -> str | None:
    kinds = {"_time_limit": "time", "node_limit": "nodes", "limit": "other"}
    return next((kind for words, kind in kinds.items() if words in status), None)


def _settings(request: Request) -> dict[str, Any]:
    ours = {
        "threads": request.threads,
        "randomseed": request.seed % _LARGEST_SEED,
        "mip.tolerances.mipgap": request.gap,
        "mip.tolerances.absmipgap": 0.0,
        "mip.tolerances.integrality": request.tolerance,
        "simplex.tolerances.feasibility": request.tolerance,
        "barrier.convergetol": request.tolerance / 1000,
    }
    return request.settings(ours, request.options, "timelimit", "mip.limits.nodes")


def _configure(model: Any, settings: dict[str, Any]) -> None:
    _set_options(model, settings)
    PARENT.send("settings", settings)


def _set_options(model: Any, options: Mapping[str, Any]) -> None:
    """An option is named as in CPLEX's Python interface, after ``parameters.``."""
    known = {repr(each).removeprefix("parameters."): each for each, _ in model.parameters.get_all()}
    for name, value in options.items():
        if name not in known:
            raise InputError(f"CPLEX has no option {name!r}; its names are like emphasis.mip")
        try:
            known[name].set(value)
        except (_cplex().exceptions.CplexError, TypeError, ValueError, OverflowError):
            raise InputError(f"CPLEX's option {name!r} cannot be {value!r}") from None


def _load(model: Any, program: Program) -> None:
    kinds = "".join(np.where(program.integer, "I", "C")) if program.integer.any() else ""
    model.variables.add(
        program.cost.tolist(), program.lower.tolist(), program.upper.tolist(), kinds
    )
    model.objective.set_offset(float(program.offset))
    if squares := [(k, k, value) for k, value in enumerate(program.curvature.tolist()) if value]:
        model.objective.set_quadratic_coefficients(squares)
    rows, senses, ends = program.sides()
    matrix = csr_array(*program.compressed)[rows].tolil()
    bodies = [list(pair) for pair in zip(matrix.rows, matrix.data, strict=True)]
    model.linear_constraints.add(bodies, senses, ends.tolist())
    for switch, held in program.indicators:
        model.indicator_constraints.add([[held], [1.0]], "L", 0.0, switch)
    for level, columns, weights in program.special_sets:
        model.SOS.add(str(level), [columns, list(map(float, weights))])


class _Watcher:
    """A generic callback, which unlike the older kinds leaves CPLEX's dynamic search on."""

    def __init__(self) -> None:
        self.reporter, self.best = Reporter(), math.inf

    def invoke(self, context: Any) -> None:
        if not self.reporter.is_due():
            return
        info = context.info
        if context.get_int_info(info.feasible) and context.get_incumbent_objective() < self.best:
            self.best = context.get_incumbent_objective()
            PARENT.send("solution", np.array(context.get_incumbent()))
        nodes = context.get_long_info(info.node_count)
        self.reporter.bound(context.get_double_info(info.best_bound), nodes)
        if PARENT.wants_to_stop:
            context.abort()
