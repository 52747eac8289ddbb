"""SCIP, through PySCIPOpt.

Pyomo's own interface cannot pass a full start, report progress or stop on request, and a long log
can fill its capture pipe and hang it.
"""

import io
import math
import operator
from collections.abc import Callable, Mapping
from contextlib import redirect_stdout
from typing import Any

import numpy as np
import pyscipopt
from pyscipopt import SCIP_EVENTTYPE as Event

from rampsvm.core.errors import InputError
from rampsvm.runtime.child import PARENT
from rampsvm.solvers.mip.backend import Ability, Backend, Formula, Outcome, Program, Request

TUNED = {"nlp/disable": True, "separating/aggregation/freq": -1}
"""With the heuristics off too, several times faster than the defaults given a good start."""

_POLLED = (Event.NODESOLVED, Event.FIRSTLPSOLVED, Event.PRESOLVEROUND, Event.DUALBOUNDIMPROVED)
_LIMITS = {
    "timelimit": "time",
    **dict.fromkeys(("nodelimit", "totalnodelimit", "stallnodelimit"), "nodes"),
    **dict.fromkeys(("memlimit", "sollimit", "bestsollimit", "restartlimit"), "other"),
    **dict.fromkeys(("primallimit", "duallimit"), "other"),
}
_OPERATIONS: dict[str, Callable[..., Any]] = {
    "sum": lambda *terms: sum(terms),
    "product": operator.mul,
    "quotient": operator.truediv,
    "power": lambda x, p: x**p if isinstance(p, float) else pyscipopt.exp(p * _log(x)),
    "neg": operator.neg,
    "abs": abs,
    "log10": lambda x: pyscipopt.log(x) / math.log(10),
    "tan": lambda x: pyscipopt.sin(x) / pyscipopt.cos(x),
    "tanh": lambda x: 1 - 2 / (pyscipopt.exp(2 * x) + 1),
    **{name: getattr(pyscipopt, name) for name in ("exp", "log", "sqrt", "sin", "cos")},
}


class Scip(Backend):
    name, title, abilities = "scip", "SCIP", frozenset(Ability)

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


def _solve(model: "_Instance", request: Request) -> Outcome:
    scip, program = model.scip, model.program
    _configure(scip, request, tuned=request.start is not None and bool(program.integer.any()))
    if request.start is not None:
        model.add_start(request.start)
    scip.includeEventhdlr(_Watcher(model), "rampsvm", "reports progress and stops on request")
    if request.log:
        scip.redirectOutput()
    else:
        scip.hideOutput()
    try:
        with redirect_stdout(_Log()):  # whose handler needs the GIL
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
                body = body + self._expression(program.more_in_rows[row])
            if math.isfinite(low) or math.isfinite(high):
                self.scip.addCons(pyscipopt.scip.ExprCons(body, _finite(low), _finite(high)))

    def _cost(self) -> Any:
        program, x = self.program, self.x
        cost, curvature = program.cost.tolist(), program.curvature.tolist()
        total = pyscipopt.quicksum(curvature[k] / 2 * x[k] ** 2 for k in np.flatnonzero(curvature))
        total += pyscipopt.quicksum(cost[k] * x[k] for k in np.flatnonzero(cost)) + program.offset
        return total if program.more_cost is None else total + self._expression(program.more_cost)

    def _expression(self, formula: Formula) -> Any:
        if not isinstance(formula, tuple):
            return float(formula)
        name, *operands = formula
        if name == "column":
            return self.x[operands[0]]
        return _OPERATIONS[name](*map(self._expression, operands))

    def add_start(self, values: np.ndarray) -> None:
        start = self.scip.createSol()
        for variable, value in zip(self.x, values.tolist(), strict=True):
            start[variable] = value
        for slack, (_, held) in zip(self.slacks, self.program.indicators, strict=True):
            start[slack] = values[held]
        start[self.objective] = start[self._cost()]
        self.scip.addSol(start)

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
            PARENT.send("bound", (self.watched.bound, self.model.getNTotalNodes()))
        if PARENT.wants_to_stop:
            self.model.interruptSolve()


class _Log(io.StringIO):
    def write(self, text: str) -> int:
        PARENT.send("log", text)
        return len(text)


def _configure(scip: Any, request: Request, tuned: bool) -> None:
    if tuned:
        scip.setHeuristics(pyscipopt.SCIP_PARAMSETTING.OFF)
        scip.setParams(TUNED)
    scip.setParams(
        {
            "limits/gap": request.gap,
            "numerics/feastol": request.tolerance,
            "lp/threads": min(request.threads, 64),
            "randomization/randomseedshift": request.seed % 2**31,
            "misc/catchctrlc": False,
        }
    )
    _set_options(scip, request.options)
    # Of the user's limit and ours, the lower holds. SCIP writes no limit on nodes as −1.
    for name, ours in (("limits/time", request.seconds), ("limits/totalnodes", request.nodes)):
        if not 0 <= scip.getParam(name) < ours:
            scip.setParam(name, ours)


def _set_options(scip: Any, options: Mapping[str, Any]) -> None:
    known = scip.getParams() if options else {}
    for name, value in options.items():
        if name not in known:
            raise InputError(f"SCIP has no option {name!r}")
        try:
            scip.setParam(name, value)
        except (ValueError, TypeError, OverflowError):
            raise InputError(f"SCIP's option {name!r} cannot be {value!r}") from None
