"""SCIP, through Pyomo's translation to PySCIPOpt and our own calls from there on.

Pyomo's ``solve`` cannot pass a full start, report progress or stop on request, and a long log can
fill its capture pipe and hang it. So it only translates, which means reading private attributes.
"""

import math
import sys
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, redirect_stdout
from typing import Any

import pyomo.environ as pyo
import pyscipopt
from pyomo.contrib.solver.common.factory import SolverFactory
from pyscipopt import SCIP_EVENTTYPE as Event

from rampsvm.errors import InputError
from rampsvm.mip.adapter import Outcome, Request
from rampsvm.mip.formulations import PyomoModel

TUNED = {"nlp/disable": True, "separating/aggregation/freq": -1}
"""With the heuristics off too, several times faster than the defaults given a good start."""

_POLLED = (Event.NODESOLVED, Event.FIRSTLPSOLVED, Event.PRESOLVEROUND, Event.DUALBOUNDIMPROVED)


def version() -> str:
    scip = pyscipopt.Model()
    return f"SCIP {scip.getMajorVersion()}.{scip.getMinorVersion()}.{scip.getTechVersion()}"


def check_options(options: Mapping[str, Any]) -> None:
    _set_options(pyscipopt.Model(), options)


def _set_options(scip: Any, options: Mapping[str, Any]) -> None:
    known = scip.getParams() if options else {}
    for name, value in options.items():
        if name not in known:
            raise InputError(f"SCIP has no option {name!r}")
        try:
            scip.setParam(name, value)
        except (ValueError, TypeError, OverflowError):
            raise InputError(f"SCIP's option {name!r} cannot be {value!r}") from None


class Translation:
    """A Pyomo model as a SCIP model, with true indicator constraints."""

    def __init__(self, model: PyomoModel) -> None:
        self.model = model
        interface = SolverFactory("scip_persistent")
        with without_indicators(model):
            interface.set_instance(model)
        self.scip, self.objective = interface._solver_model, interface._obj_var
        self.variables = interface._pyomo_var_to_solver_var_map
        self.indicators = {
            i: self.scip.addConsIndicator(
                self.variables[model.waived[i]] <= 0, self.variables[model.kept[i]]
            )
            for i in getattr(model, "indicator", ())
        }

    def add_start(self) -> None:
        start = self.scip.createSol()
        for variable, twin in self.variables.items():
            start[twin] = variable.value
        for i, constraint in self.indicators.items():
            start[self.scip.getSlackVarIndicator(constraint)] = self.model.waived[i].value
        start[self.objective] = pyo.value(self.model.objective)
        self.scip.addSol(start)

    def load(self, solution: Any) -> None:
        for variable, twin in self.variables.items():
            if not variable.fixed:
                variable.set_value(self.scip.getSolVal(solution, twin), skip_validation=True)


@contextmanager
def without_indicators(model: PyomoModel) -> Iterator[None]:
    pairs = list(getattr(model, "indicator", {}).values())
    for pair in pairs:
        pair.deactivate()
    try:
        yield
    finally:
        for pair in pairs:
            pair.activate()


class _Watcher(pyscipopt.Eventhdlr):
    def __init__(self, translation: Translation, request: Request) -> None:
        self.translation, self.request = translation, request
        self.nodes_before = request.control.nodes

    def eventinit(self) -> None:
        for kind in (*_POLLED, Event.BESTSOLFOUND):
            self.model.catchEvent(kind, self)

    def eventexec(self, event: Any) -> None:
        scip, control = self.model, self.request.control
        if event.getType() == Event.BESTSOLFOUND:
            self.translation.load(scip.getBestSol())
            self.request.on_solution()
        elif event.getType() == Event.DUALBOUNDIMPROVED:
            control.nodes = self.nodes_before + scip.getNTotalNodes()
            if not scip.isInfinity(abs(bound := scip.getDualbound())):
                self.request.on_bound(bound)
        if control.should_stop() or (control.proved and self.request.stop_when_proved):
            scip.interruptSolve()


def run(model: PyomoModel, request: Request) -> Outcome:
    control, settings = request.control, request.control.settings
    with control.phase("transfer"):
        translation = Translation(model)
    scip = translation.scip
    _configure(scip, request, integer=hasattr(model, "z"))
    if request.warm:
        translation.add_start()
    watcher = _Watcher(translation, request)
    scip.includeEventhdlr(watcher, "rampsvm", "reports progress and stops on request")
    if settings.log:
        scip.redirectOutput()
    else:
        scip.hideOutput()
    with control.phase("solver"), redirect_stdout(sys.stderr):
        try:
            scip.optimize()
        except Exception as error:  # PySCIPOpt raises the base class, for numerical trouble
            return Outcome(str(error))
    control.nodes = watcher.nodes_before + scip.getNTotalNodes()
    if scip.getNSols():
        translation.load(scip.getBestSol())
        request.on_solution()
    status, bound = scip.getStatus(), scip.getDualbound()
    if status in ("infeasible", "inforunbd"):  # no primal is unbounded, and no dual infeasible
        return Outcome(status, math.inf)
    return Outcome(status, 0.0 if scip.isInfinity(abs(bound)) else bound)


def _configure(scip: Any, request: Request, integer: bool) -> None:
    settings = request.control.settings
    if integer and request.warm:
        scip.setHeuristics(pyscipopt.SCIP_PARAMSETTING.OFF)
        scip.setParams(TUNED)
    scip.setParams(
        {
            "limits/time": min(request.control.seconds_left, 1e20),
            "limits/gap": request.gap,
            "limits/totalnodes": request.nodes,
            "numerics/feastol": request.tolerance,
            "lp/threads": min(settings.threads, 64),
            "randomization/randomseedshift": settings.seed % 2**31,
            "misc/catchctrlc": False,
        }
    )
    _set_options(scip, settings.solver_options)
