"""Gurobi, through gurobipy, which is imported only when it is used.

Pyomo's own interface has no indicator constraints, and needs the model in the solver's process.
"""

import functools
import math
from collections.abc import Mapping
from typing import Any

import numpy as np
from scipy.sparse import csr_array

from rampsvm.core.errors import InputError
from rampsvm.runtime.child import PARENT
from rampsvm.solvers.mip.backend import (
    Ability,
    Backend,
    NamedStart,
    Outcome,
    Program,
    Reporter,
    Request,
    evaluate,
)

_LARGEST_SEED = 2_000_000_000
_SIMPLEX = {"method": 1}  # for when the barrier fails, as it may on an infeasible QP
_GAPS = {"mipgap", "mipgapabs"}
_LIMITS = {
    "TIME_LIMIT": "time",
    "NODE_LIMIT": "nodes",
    **dict.fromkeys(("ITERATION_LIMIT", "SOLUTION_LIMIT", "USER_OBJ_LIMIT", "CUTOFF"), "other"),
    **dict.fromkeys(("WORK_LIMIT", "MEM_LIMIT", "LOCALLY_OPTIMAL", "LOCALLY_INFEASIBLE"), "other"),
}


class Gurobi(Backend):
    name, title, package, abilities = "gurobi", "Gurobi", "gurobipy", frozenset(Ability)
    start_suffix = "gurobi.mst"
    objective_options = ("cutoff", "bestobjstop", "bestbdstop", "mipgapabs", "poolgapabs")
    harmless_options = (
        *("*limit", "best*stop", "cutoff", *_GAPS, "threads", "concurrent*", "seed", "nodefile*"),
        *("log*", "outputflag", "displayinterval", "*focus", "*method", "crossover", "scaleflag"),
        *("heuristics", "norel*", "rins", "improvestart*", "pumppasses", "*nodes", "*cuts"),
        *("cutpasses", "varbranch", "branchdir", "symmetry", "obbt", "nonconvex", "quad"),
        *("presolve", "prepasses", "precrush", "predual", "presparsify", "preqlinearize"),
        *("premiqcpform", "aggregate", "disconnected", "feasibilitytol", "intfeastol"),
    )

    def version(self) -> str:
        _environment()  # which checks the licence, before the clock runs
        return ".".join(map(str, _gurobipy().gurobi.version()))

    def check_options(self, options: Mapping[str, Any]) -> None:
        with _gurobipy().Env(empty=True) as unstarted:  # which takes no licence
            _set_options(unstarted, {"OutputFlag": 0, **options})

    def run(self, program: Program, request: Request) -> Outcome:
        gp = _gurobipy()
        with gp.Model(env=_environment()) as model:
            try:
                return _solve(model, program, request).under(_given(request).get("cutoff"))
            except gp.GurobiError as error:
                if error.errno == gp.GRB.Error.SIZE_LIMIT_EXCEEDED:
                    raise self.too_large(program) from None
                return Outcome("error", objection=f"Gurobi failed: {error}")

    def start_text(self, start: NamedStart) -> str:
        return "".join(f"{name} {value!r}\n" for name, value in start.values.items())


def _gurobipy() -> Any:
    import gurobipy

    return gurobipy


@functools.cache
def _environment() -> Any:
    try:
        return _gurobipy().Env(params={"OutputFlag": 0})
    except _gurobipy().GurobiError as error:
        raise InputError(f"Gurobi does not start: {' '.join(str(error).split())}") from None


def _solve(model: Any, program: Program, request: Request) -> Outcome:
    _configure(model, settings := _settings(request))
    x, sides = _load(model, program)
    if (values := request.first_values) is not None:
        x.Start = np.nan_to_num(values, nan=_gurobipy().GRB.UNDEFINED)
    _optimise(model, x, request.log)
    codes = _gurobipy().GRB.Status
    if model.Status in (codes.NUMERIC, codes.SUBOPTIMAL) and not model.IsMIP:
        _configure(model, settings | _SIMPLEX)
        _optimise(model, x, request.log)
    status = next(name for name in dir(codes) if getattr(codes, name) == model.Status)
    nodes, limit = int(model.NodeCount), _LIMITS.get(status)
    if model.SolCount:
        PARENT.send("solution", x.X)
    if status in ("INFEASIBLE", "INF_OR_UNBD"):  # no primal is unbounded, and no dual infeasible
        return Outcome(status, math.inf, nodes)
    if model.IsMIP and (limit or status in ("OPTIMAL", "INTERRUPTED")):
        limit = limit or (
            "other" if status == "OPTIMAL" and _GAPS & _given(request).keys() else None
        )
        return Outcome(status, model.ObjBound, nodes, limit)
    if status != "OPTIMAL":
        return Outcome(status, nodes=nodes, limit=limit)
    return Outcome(status, request.below(model.ObjVal), duals=program.by_row(sides.Pi))


def _given(request: Request) -> dict[str, Any]:
    """Gurobi minds neither case nor underscores in a name."""
    return {name.replace("_", "").lower(): value for name, value in request.options.items()}


def _settings(request: Request) -> dict[str, Any]:
    ours = {
        "logtoconsole": 0,
        "outputflag": int(request.log),
        "threads": request.threads,
        "seed": request.seed % _LARGEST_SEED,
        "mipgap": request.gap,
        "mipgapabs": 0.0,
        "feasibilitytol": request.tolerance,
        "intfeastol": request.tolerance,
        "barconvtol": request.tolerance / 1000,
    }
    return request.settings(ours, _given(request), "timelimit", "nodelimit")


def _configure(model: Any, settings: dict[str, Any]) -> None:
    _set_options(model, settings)
    PARENT.send("settings", settings)


def _set_options(target: Any, options: Mapping[str, Any]) -> None:
    gp = _gurobipy()
    for name, value in options.items():
        try:
            target.setParam(name, value)
        except (gp.GurobiError, TypeError, ValueError, OverflowError) as error:
            if "Unknown parameter" in str(error):  # which has no code of its own here
                raise InputError(f"Gurobi has no option {name!r}") from None
            raise InputError(f"Gurobi's option {name!r} cannot be {value!r}") from None


def _load(model: Any, program: Program) -> tuple[Any, Any]:
    """Returns the variables, and a constraint for each of the program's sides."""
    kinds = np.where(program.integer, "I", "C")
    x = model.addMVar(len(kinds), lb=program.lower, ub=program.upper, vtype=kinds)
    columns, (rows, senses, ends) = x.tolist(), program.sides()
    signs = [{"L": "<", "G": ">", "E": "="}[sense] for sense in senses]
    sides = model.addMConstr(
        csr_array(*program.compressed)[rows], x, np.array(signs, dtype="U1"), ends
    )
    model.update()
    for row, formula in program.more_in_rows.items():
        value = _variable_for(model, formula, columns)
        for k in np.flatnonzero(rows == row):
            model.chgCoeff(sides[k].item(), value, 1.0)
    for switch, held in program.indicators:
        model.addGenConstrIndicator(columns[switch], True, columns[held] <= 0)
    for level, members, weights in program.special_sets:
        model.addSOS(level, [columns[k] for k in members], weights)
    cost = _gurobipy().LinExpr(program.cost.tolist(), columns) + program.offset
    for k in np.flatnonzero(program.curvature):
        cost += float(program.curvature[k]) / 2 * columns[k] * columns[k]
    if program.more_cost is not None:
        cost += _variable_for(model, program.more_cost, columns)
    model.setObjective(cost)
    return x, sides


def _variable_for(model: Any, formula: Any, columns: list[Any]) -> Any:
    """Gurobi's only nonlinear constraint makes a variable equal to a formula."""
    nl = _gurobipy().nlfunc
    names = ("exp", "log", "log10", "sqrt", "sin", "cos", "tan", "tanh")
    functions = {name: getattr(nl, name) for name in names}
    functions["abs"] = lambda x: nl.sqrt(nl.square(x))
    value = model.addVar(lb=-math.inf)
    model.addGenConstrNL(value, evaluate(formula, columns, functions))
    return value


def _optimise(model: Any, x: Any, log: bool) -> None:
    codes, reporter = _gurobipy().GRB.Callback, Reporter()

    def watch(_: Any, where: int) -> None:
        if where == codes.MIP and reporter.is_due():
            reporter.bound(model.cbGet(codes.MIP_OBJBND), int(model.cbGet(codes.MIP_NODCNT)))
        elif where == codes.MIPSOL:
            PARENT.send("solution", model.cbGetSolution(x))
        elif where == codes.MESSAGE:
            PARENT.send("log", model.cbGet(codes.MSG_STRING))
        if PARENT.wants_to_stop:
            model.terminate()

    # Not at each node, where a call to Python would slow the search.
    wheres = [codes.MIP, codes.MIPSOL, codes.SIMPLEX, codes.BARRIER]
    if log:
        wheres.append(codes.MESSAGE)
    model.optimize(watch, wheres=wheres)
