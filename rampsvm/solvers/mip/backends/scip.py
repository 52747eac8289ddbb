"""SCIP, through PySCIPOpt.

Pyomo's own interface cannot pass a full start, report progress or stop on request, and a long log
can fill its capture pipe and hang it.
"""

import math
from collections.abc import Callable, Mapping
from contextlib import redirect_stdout
from typing import Any

import numpy as np
import pyscipopt
from pyscipopt import SCIP_EVENTTYPE as Event

from rampsvm.core.errors import InputError
from rampsvm.runtime.child import PARENT
from rampsvm.solvers.mip.backend import (
    Ability,
    Backend,
    Log,
    NamedStart,
    Outcome,
    Program,
    Request,
    evaluate,
)

TUNED = {"nlp/disable": True, "separating/aggregation/freq": -1}
"""With the heuristics off too, several times faster than the defaults given a good start."""

_POLLED = (Event.NODESOLVED, Event.FIRSTLPSOLVED, Event.PRESOLVEROUND, Event.DUALBOUNDIMPROVED)
_LIMITS = {
    "timelimit": "time",
    **dict.fromkeys(("nodelimit", "totalnodelimit", "stallnodelimit"), "nodes"),
    **dict.fromkeys(("memlimit", "sollimit", "bestsollimit", "restartlimit"), "other"),
    **dict.fromkeys(("primallimit", "duallimit"), "other"),
}
_OBJECTIVE = {"lp": "quadobjvar", "mps": "qmatrixvar", "nl": "nlobjvar"}
"""SCIP's readers move a nonlinear objective into a variable of this name."""
_FUNCTIONS: dict[str, Callable[..., Any]] = {
    "power": lambda x, p: x**p if isinstance(p, float) else pyscipopt.exp(p * _log(x)),
    "abs": abs,
    "log10": lambda x: pyscipopt.log(x) / math.log(10),
    "tan": lambda x: pyscipopt.sin(x) / pyscipopt.cos(x),
    "tanh": lambda x: 1 - 2 / (pyscipopt.exp(2 * x) + 1),
    **{name: getattr(pyscipopt, name) for name in ("exp", "log", "sqrt", "sin", "cos")},
}


class Scip(Backend):
    name, title, package, abilities = "scip", "SCIP", "pyscipopt", frozenset(Ability)
    start_suffix, reads = "sol", tuple(_OBJECTIVE)
    objective_options = ("limits/absgap", "limits/primal", "limits/dual")
    harmless_options = (
        *("limits/*", "display/*", "table/*", "timing/*", "memory/*", "parallel/*"),
        *("randomization/*", "heuristics/*", "branching/*", "nodeselection/*", "nlp/disable"),
        *("separating/*", "cutselection/*", "presolving/*", "propagating/*", "conflict/enable"),
        *("constraints/*freq", "lp/threads", "lp/*algorithm", "lp/pricing", "lp/scaling"),
        *("misc/usesymmetry", "numerics/feastol"),
    )

    def version(self) -> str:
        scip = pyscipopt.Model()
        return f"{scip.getMajorVersion()}.{scip.getMinorVersion()}.{scip.getTechVersion()}"

    def check_options(self, options: Mapping[str, Any]) -> None:
        _set_options(pyscipopt.Model(), options)

    def run(self, program: Program, request: Request) -> Outcome:
        try:
            model = _Instance(program)
        except Exception as error:  # PySCIPOpt raises the base class
            raise InputError(f"SCIP cannot take the model: {error}") from None
        try:
            return _solve(model, request)
        finally:
            model.scip.free()  # the garbage collector might do it on another thread, which crashes

    def start_text(self, start: NamedStart) -> str:
        """With the variables that SCIP's readers add. One that is left out is 0."""
        slack = "indslack_ind" if start.kind == "mps" else "indslack"
        values = start.values | {f"{slack}_{row}": body for row, body in start.indicators.items()}
        values[_OBJECTIVE[start.kind]] = start.curved
        return "".join(f"{name} {value!r}\n" for name, value in values.items() if value)


def _solve(model: "_Instance", request: Request) -> Outcome:
    scip, program = model.scip, model.program
    _configure(scip, request, tuned=request.start is not None and bool(program.integer.any()))
    if request.start is not None:
        model.add_start(request.start)
    if request.hint is not None:
        model.add_hint(request.hint)
    scip.includeEventhdlr(_Watcher(model), "rampsvm", "reports progress and stops on request")
    if request.log:
        scip.redirectOutput()
    else:
        scip.hideOutput()
    try:
        with redirect_stdout(Log()):  # whose handler needs the GIL
            (scip.optimize if request.log else scip.optimizeNogil)()
    except Exception as error:  # PySCIPOpt raises the base class, for numerical trouble
        return Outcome(str(error))
    if scip.getNSols():
        model.send_best()
    status, nodes = scip.getStatus(), scip.getNTotalNodes()
    if status in ("infeasible", "inforunbd"):  # no primal is unbounded, and no dual infeasible
        return Outcome(status, math.inf, nodes)
    loosened = status == "gaplimit" and {"limits/gap", "limits/absgap"} & request.options.keys()
    return Outcome(status, model.bound, nodes, "other" if loosened else _LIMITS.get(status))


def _log(x: Any) -> Any:
    return math.log(x) if isinstance(x, float) else pyscipopt.log(x)


def _finite(value: float) -> float | None:
    return value if math.isfinite(value) else None


class _Instance:
    """SCIP's objective is linear, so ours is a constraint on one more variable."""

    def __init__(self, program: Program) -> None:
        self.program, self.scip = program, pyscipopt.Model()
        ranges = zip(program.lower.tolist(), program.upper.tolist(), program.integer, strict=True)
        self.x = x = [
            self.scip.addVar(lb=_finite(low), ub=_finite(high), vtype=_kind(low, high, integer))
            for low, high, integer in ranges
        ]
        self._add_rows()
        self.slacks = [
            self.scip.getSlackVarIndicator(self.scip.addConsIndicator(x[held] <= 0, x[switch]))
            for switch, held in program.indicators
        ]
        for level, columns, weights in program.special_sets:
            add = self.scip.addConsSOS1 if level == 1 else self.scip.addConsSOS2
            add([x[k] for k in columns], weights)
        self.objective = self.scip.addVar(lb=None)
        self.scip.addCons(self.objective >= self._cost())
        self.scip.setObjective(self.objective)

    def _add_rows(self) -> None:
        program = self.program
        columns, entries = program.columns.tolist(), program.entries.tolist()
        for row, (low, high) in enumerate(zip(program.row_lower, program.row_upper, strict=True)):
            places = range(program.starts[row], program.starts[row + 1])
            body = pyscipopt.quicksum(entries[p] * self.x[columns[p]] for p in places)
            if row in program.more_in_rows:
                body = body + evaluate(program.more_in_rows[row], self.x, _FUNCTIONS)
            if math.isfinite(low) or math.isfinite(high):
                self.scip.addCons(pyscipopt.scip.ExprCons(body, _finite(low), _finite(high)))

    def _cost(self) -> Any:
        program, x = self.program, self.x
        cost, curvature = program.cost.tolist(), program.curvature.tolist()
        total = pyscipopt.quicksum(curvature[k] / 2 * x[k] ** 2 for k in np.flatnonzero(curvature))
        total += pyscipopt.quicksum(cost[k] * x[k] for k in np.flatnonzero(cost)) + program.offset
        more = program.more_cost
        return total if more is None else total + evaluate(more, x, _FUNCTIONS)

    def add_start(self, values: np.ndarray) -> None:
        start = self.scip.createSol()
        for variable, value in zip(self.x, values.tolist(), strict=True):
            start[variable] = value
        for slack, (_, held) in zip(self.slacks, self.program.indicators, strict=True):
            start[slack] = values[held]
        start[self.objective] = start[self._cost()]
        self.scip.addSol(start)

    def add_hint(self, values: np.ndarray) -> None:
        if not np.isnan(values).any():
            self.add_start(values)
        hint = self.scip.createPartialSol()  # which SCIP completes, or repairs
        for k in np.flatnonzero(~np.isnan(values)):
            self.scip.setSolVal(hint, self.x[k], values[k])
        self.scip.addSol(hint)

    def send_best(self) -> None:
        best = self.scip.getBestSol()
        PARENT.send("solution", np.array([self.scip.getSolVal(best, each) for each in self.x]))

    @property
    def bound(self) -> float:
        bound = self.scip.getDualbound()
        return -math.inf if self.scip.isInfinity(abs(bound)) else bound


def _kind(low: float, high: float, integer: bool) -> str:
    return "C" if not integer else "B" if low >= 0 and high <= 1 else "I"


class _Watcher(pyscipopt.Eventhdlr):
    def __init__(self, watched: _Instance) -> None:
        self.watched = watched

    def eventinit(self) -> None:
        for kind in (*_POLLED, Event.BESTSOLFOUND):
            self.model.catchEvent(kind, self)

    def eventexec(self, event: Any) -> None:
        if event.getType() == Event.BESTSOLFOUND:
            self.watched.send_best()
        elif event.getType() == Event.DUALBOUNDIMPROVED:
            # Clearing an unfinished tree, to restart or to free it, lifts SCIP's bound to its best
            # solution. So only the outcome may close the gap.
            bound = self.watched.bound
            if self.model.isLT(bound, self.model.getPrimalbound()):
                PARENT.send("bound", (bound, self.model.getNTotalNodes()))
        if PARENT.wants_to_stop:
            self.model.interruptSolve()


def _configure(scip: Any, request: Request, tuned: bool) -> None:
    if tuned:
        scip.setHeuristics(pyscipopt.SCIP_PARAMSETTING.OFF)
    ours = {
        "limits/gap": request.gap,
        "numerics/feastol": request.tolerance,
        "lp/threads": min(request.threads, 64),
        "randomization/randomseedshift": request.seed % 2**31,
        "misc/catchctrlc": False,
        **(TUNED if tuned else {}),
    }
    given = dict(request.options)
    if given.get("limits/totalnodes") == -1:  # SCIP's word for no limit
        del given["limits/totalnodes"]
    settings = request.settings(ours, given, "limits/time", "limits/totalnodes")
    scip.setParams(settings)
    PARENT.send("settings", ({"heuristics/*/freq": -1} if tuned else {}) | settings)


def _set_options(scip: Any, options: Mapping[str, Any]) -> None:
    known = scip.getParams()
    for name, value in options.items():
        if name not in known:
            raise InputError(f"SCIP has no option {name!r}")
        try:
            scip.setParam(name, value)
        except (ValueError, TypeError, OverflowError):
            raise InputError(f"SCIP's option {name!r} cannot be {value!r}") from None
