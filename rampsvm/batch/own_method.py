"""A user's own function as one more solver. Only its model and its bound are taken from it."""

import copy
import functools
import hashlib
import inspect
import os
import site
import sys
import sysconfig
import traceback
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from importlib.machinery import PathFinder
from pathlib import Path
from types import ModuleType
from typing import Any

import numpy as np

from rampsvm.api import dispatch
from rampsvm.api.choice import solver_named
from rampsvm.core.control import Control
from rampsvm.core.errors import InputError
from rampsvm.core.loss import SLIP
from rampsvm.core.options import BACKENDS, METHODS
from rampsvm.core.problem import Problem
from rampsvm.core.progress import Progress
from rampsvm.core.records import plain
from rampsvm.core.result import Result, Status
from rampsvm.core.settings import Settings
from rampsvm.core.solve_limits import is_overrun
from rampsvm.core.verdict import conclude
from rampsvm.data import source
from rampsvm.data.reader import naming_file
from rampsvm.runtime.child import PARENT, RETURNED, Child, Died
from rampsvm.runtime.clock import CLOCK
from rampsvm.runtime.stopping import Stopped

PYOMO_MODEL = "Pyomo model"
IMPORTS = "imports"
"""A message from a method's process, and a record's detail: the hashes of the user's files."""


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
        child = Child(threads=1)
        try:
            child.start(method._check)
            while child.receive(1.0)[0] != RETURNED:
                pass
        except Died as death:
            raise InputError(f"the method {method.name} {death} as its file was run") from None
        finally:
            child.kill()
        return method

    def _check(self) -> None:
        self.load()

    def has_changed(self, imports: Mapping[str, str]) -> bool:
        """Whether a file that it imported in an earlier run is now another."""
        folder = Path(self.path).parent
        return any(_hash_of(folder / name) != earlier for name, earlier in imports.items())

    @functools.cache  # noqa: B019  (a process sees one method)
    def load(self) -> Callable[..., Any]:
        """In the method's own process. The file runs as a module, and can import its neighbours."""
        module = ModuleType(f"method_{Path(self.path).stem}")
        module.__file__ = self.path
        sys.modules[module.__name__] = module
        sys.path.insert(0, str(Path(self.path).parent))
        sys.meta_path.insert(0, _ImportWitness(Path(self.path).parent))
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


class _ImportWitness:
    """Tells the parent of each imported file that is the user's own. It finds no module itself."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        ours = str(Path(__file__).parents[1])
        self.installed = [ours, sysconfig.get_path("stdlib"), site.getusersitepackages()]
        self.installed += site.getsitepackages()

    def find_spec(self, name: str, path: Any, target: Any = None) -> None:
        spec = PathFinder.find_spec(name, path)
        if spec and spec.origin and not any(map(Path(spec.origin).is_relative_to, self.installed)):
            relative = os.path.relpath(spec.origin, self.folder)
            PARENT.send(IMPORTS, {relative: _hash_of(Path(spec.origin))})


def _hash_of(path: Path) -> str | None:
    return hashlib.sha256(path.read_bytes()).hexdigest()[:20] if path.is_file() else None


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
        if control.problem.loss.jumps:
            model = control.problem.meet_margins(model, within=SLIP)
        if not control.offer(model):
            control.notes.message = "the method's model breaks a restriction of the problem"
    if is_overrun(control.statistics.seconds, control.limits.seconds):
        control.notes.message = "the method overran its time limit, so no bound of its counts"
        return Status.TIME_LIMIT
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
    is_by_class = isinstance(problem.restrictions.max_outliers, tuple)
    has_these_classes = not is_by_class or result.classes in (None, problem.classes)
    return (
        has_these_options and has_these_classes and result.data_hash in (None, problem.data_hash())
    )


def _take_bound(control: Control, result: Result) -> None:
    control.statistics.nodes = result.nodes
    control.raise_bound(float("inf") if result.status == Status.INFEASIBLE else result.bound or 0.0)
    if control.contradicted:
        raise InputError(
            f"the method's bound, {control.bound:.9g}, is above the objective of its own model, "
            f"{control.incumbent.objective:.9g}"
        )
