"""A user's own function as one more solver. Only its model and its bound are taken from it."""

import copy
import functools
import inspect
import sys
import traceback
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from types import ModuleType
from typing import Any

import numpy as np

from rampsvm.api import dispatch
from rampsvm.api.choice import solver_named
from rampsvm.core.control import Control
from rampsvm.core.errors import InputError
from rampsvm.core.options import BACKENDS, METHODS
from rampsvm.core.problem import Problem
from rampsvm.core.progress import Progress
from rampsvm.core.records import plain
from rampsvm.core.result import Result, Status
from rampsvm.core.settings import Settings
from rampsvm.core.verdict import conclude
from rampsvm.data import source
from rampsvm.data.reader import naming_file
from rampsvm.runtime.clock import CLOCK
from rampsvm.runtime.stopping import Stopped

PYOMO_MODEL = "Pyomo model"


@dataclass(frozen=True)
class Method:
    name: str
    path: str
    function: str
    code: bytes
    """The file's contents, which travel with the job."""

    @staticmethod
    def named(text: str) -> "Method":
        """From ``NAME=FILE.py:FUNCTION``. It runs the file, to see that the function is there."""
        name, _, place = text.partition("=")
        path, _, function = place.rpartition(":")
        if not (name.strip() and path and function):
            raise InputError(f"--method takes NAME=FILE.py:FUNCTION; got {text!r}")
        if name in (*BACKENDS.names, *METHODS.names):
            raise InputError(f"{name} is one of our solvers; give your method another name")
        with naming_file(path):
            method = Method(name.strip(), str(Path(path).absolute()), function, source.load(path))
        method.load()
        return method

    @functools.cache  # noqa: B019  (a process sees few methods)
    def load(self) -> Callable[..., Any]:
        """The file runs as a module, and can import the files beside it."""
        module = ModuleType(f"method_{Path(self.path).stem}")
        module.__file__ = self.path
        sys.modules[module.__name__] = module
        sys.path.append(str(Path(self.path).parent))
        try:
            exec(compile(self.code, self.path, "exec"), vars(module))
        except (Exception, SystemExit) as error:
            raise self.failure(error) from None
        function = getattr(module, self.function, None)
        if not callable(function):
            raise InputError(f"{Path(self.path).name} has no function {self.function!r}")
        return function

    def call(self, problem: Problem, settings: Settings) -> Any:
        """On a copy of the problem, so that it cannot change the data that it is judged on."""
        function = self.load()
        offered = {"time_limit": settings.time_limit, "seed": settings.seed}
        named = inspect.signature(function).parameters
        keywords = {name: value for name, value in offered.items() if name in named}
        try:
            return function(copy.deepcopy(problem), **keywords)
        except (Exception, SystemExit) as error:
            raise self.failure(error) from None

    def failure(self, error: BaseException) -> InputError:
        frames = traceback.extract_tb(error.__traceback__)
        lines = [frame.lineno for frame in frames if frame.filename == self.path]
        where = Path(self.path).name + (f", line {lines[-1]}" if lines else "")
        return InputError(
            f"the method {self.name} failed in {where}: {type(error).__name__}: {error}"
        )


def run_method(
    method: Method, problem: Problem, settings: Settings, progress: Callable[[Progress], None]
) -> Result:
    """The time of a Pyomo model's solve includes that of the function that built it."""
    method.load()
    with dispatch.controlled(problem, settings, progress) as control:
        try:
            answer = method.call(problem, settings)
        except KeyboardInterrupt:
            control.limits.interrupted = True
            return conclude(control, method.name)
        if hasattr(answer, "component_data_objects"):
            return _solve_its_model(control, method, answer)
        control.notes.solver_version = f"{Path(method.path).name}:{method.function}"
        return conclude(control, method.name, _take(control, method, answer))


def _solve_its_model(control: Control, method: Method, model: Any) -> Result:
    with CLOCK.paused():
        solver_named(control.settings.solver).load()
        from rampsvm.solvers.mip.foreign import solve_foreign
    control.notes.details["returned"] = PYOMO_MODEL
    try:
        with suppress(Stopped):
            solve_foreign(control, model)
    except InputError as error:
        raise InputError(f"the Pyomo model of the method {method.name}: {error}") from None
    unproved = Status.HEURISTIC if control.settings.relax else None
    return conclude(control, f"{method.name} on {control.settings.solver}", unproved)


def _take(control: Control, method: Method, answer: Any) -> Status | None:
    """Offer its model and its bound. Returns the status that holds if they prove no optimum."""
    is_pair = isinstance(answer, tuple | list) and len(answer) == 2
    if not (is_pair or isinstance(answer, Result)):
        raise InputError(
            f"the method {method.name} must return (w, b), a Result or a Pyomo model; "
            f"got {type(answer).__name__}"
        )
    if is_pair and np.size(answer[1]) == 1:  # as scikit-learn's intercept_ is
        answer = answer[0], np.ravel(answer[1])[0]
    if is_pair or answer.b is not None:
        try:
            model = dispatch.start_model(control.problem, answer)
        except InputError as error:
            fault = str(error).replace("the start's ", "").replace("the start", "its result")
            raise InputError(f"the method {method.name} returned no model: {fault}") from None
        if not control.offer(model):
            control.notes.message = "the method's model breaks a restriction of the problem"
    if is_pair or not _is_of(answer, control.problem):
        return Status.HEURISTIC
    _take_bound(control, answer)
    if answer.status != Status.OPTIMAL:
        return Status(answer.status)
    control.notes.message = "the method calls its result optimal, but its bound leaves a gap"
    return Status.HEURISTIC


def _is_of(result: Result, problem: Problem) -> bool:
    """A method may solve some other problem on its way. That one's bound says nothing here."""
    has_these_options = not result.problem or plain(result.problem) == plain(problem.options())
    return has_these_options and result.data_hash in (None, problem.data_hash())


def _take_bound(control: Control, result: Result) -> None:
    control.statistics.nodes = result.nodes
    control.raise_bound(float("inf") if result.status == Status.INFEASIBLE else result.bound or 0.0)
    if control.contradicted:
        raise InputError(
            f"the method's bound, {control.bound:.9g}, is above the objective of its own model, "
            f"{control.incumbent.objective:.9g}"
        )
