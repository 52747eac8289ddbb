"""A solve's state on disk: the incumbent, the bound, and whatever its search says of itself.

The file is a zip of NumPy arrays, whose checksums find damage. The one named ``state`` is JSON, in
which ``{"array": name}`` stands for another. ``docs/formats.md`` has its keys.
"""

import hashlib
import itertools
import json
import zlib
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from pathlib import Path
from typing import Any
from zipfile import BadZipFile

import numpy as np

from rampsvm.core.control import Control
from rampsvm.core.errors import InputError, check_format
from rampsvm.core.model import Model
from rampsvm.core.problem import Problem
from rampsvm.core.records import plain
from rampsvm.core.settings import Settings, Trait, settings_with
from rampsvm.core.statistics import EarlierRuns
from rampsvm.data.locks import holding
from rampsvm.data.output import replacing
from rampsvm.solvers.search.collaborators import Resumption

CHECKPOINT_FORMAT = 3

_NAME = "checkpoint.npz"
_KERNEL_FUNCTION, _LIMITED_SIDES = "kernel function", "limit by class"
_SINCE_FORMAT = {_KERNEL_FUNCTION: 2, _LIMITED_SIDES: 3}
"""An older checkpoint lacks these parts of the identity, so only its model can be trusted."""
_LEAST_SECONDS, _SPACING = 1.0, 30  # between saves: so many times what the last one took
_DAMAGE = (
    BadZipFile,
    EOFError,
    LookupError,
    OSError,
    RuntimeError,
    TypeError,
    ValueError,
    zlib.error,
)


def identity_of(problem: Problem, settings: Settings) -> dict[str, Any]:
    """All that a search's state depends on. A kernel function is known by its values."""
    identity = {"data": problem.data_hash(), **problem.options()}
    if problem.kernel.name == "callable":
        mixture = problem.kernel.expand(problem.X, problem.X, np.sqrt(np.arange(1, problem.n + 1)))
        identity[_KERNEL_FUNCTION] = hashlib.sha256(mixture.data).hexdigest()
    if isinstance(limit := problem.restrictions.max_outliers, tuple):
        identity[_LIMITED_SIDES] = limit  # the options name labels, and the data's hash has none
    for name in settings_with(Trait.SHAPES_THE_SEARCH):  # the limits and the threads may change
        identity[name] = getattr(settings, name)
    return plain(identity)


def place_of(problem: Problem, settings: Settings, among_others: bool) -> Path:
    """The folder that holds this solve's checkpoint: the one that was named, or one inside it.

    A checkpoint is found by what it is of, whatever the data file is called.
    """
    folder, identity = Path(str(settings.checkpoint)), identity_of(problem, settings)
    unsided = {key: value for key, value in identity.items() if key != _LIMITED_SIDES}
    own, of_format_2 = folder / _name_of(identity), folder / _name_of(unsided)
    of_format_1 = folder.glob(f"*-{'[0-9a-f]' * 12}")
    for place in itertools.chain([own, folder, of_format_2], of_format_1):
        with suppress(*_DAMAGE):
            if not _differences(_read(place / _NAME, with_arrays=False), identity):
                return place
    return own if among_others else folder


def _name_of(identity: dict[str, Any]) -> str:
    return hashlib.sha256(json.dumps(identity, sort_keys=True).encode()).hexdigest()[:20]


def _differences(state: dict[str, Any], ours: dict[str, Any]) -> list[str]:
    theirs = state["identity"]
    known = [key for key in ours | theirs if _SINCE_FORMAT.get(key, 1) <= state["format"]]
    return [key for key in known if theirs.get(key) != ours.get(key)]


def locked(folder: str | Path, by_many: bool = False) -> AbstractContextManager[None]:
    """One solve locks its own folder. A batch or a path locks that of all its solves."""
    lock_file = Path(folder) / (".solves.lock" if by_many else ".solve.lock")
    return holding(lock_file, f"the checkpoint folder {folder}")


def _read(path: Path, with_arrays: bool = True) -> Any:
    with path.open("rb") as file, np.load(file, allow_pickle=False) as arrays:

        def put_back(value: dict[str, Any]) -> Any:
            return arrays[value["array"]] if with_arrays and "array" in value else value

        return json.loads(arrays["state"].tobytes(), object_hook=put_back)


def _with_names(search: dict[str, Any]) -> dict[str, Any]:
    """Formats 1 and 2 have a deepening for each tree and then any groups, or else groups alone."""
    if "pools" in search:
        return {"round": [1e7, 0.0, 0.0], "names": ["groups"], "ways": [[search, [[0.0, 0.0]]]]}
    if "ways" in search and "names" not in search:
        names = ["deepening"] * len(search["trees"]) + ["groups"]
        return search | {"names": names[: len(search["ways"])]}
    return search


class Checkpoint:
    def __init__(self, control: Control, folder: Path) -> None:
        self.control = control
        self.path = folder / _NAME
        self.resumption = Resumption(at_rest=self.save_if_due)
        self._due = _LEAST_SECONDS
        self.identity = identity_of(control.problem, control.settings)
        for unfinished in folder.glob(f".{'[0-9a-f]' * 8}.npz"):
            unfinished.unlink()

    def load(self) -> None:
        if not self.path.exists():
            return
        left = "It is left as it is; remove it, or name another folder"
        try:
            self._resume(_read(self.path))
        except InputError as error:
            raise InputError(f"the checkpoint {self.path} {error}. {left}") from None
        except _DAMAGE:
            raise InputError(f"the checkpoint {self.path} is damaged. {left}") from None

    def _resume(self, state: dict[str, Any]) -> None:
        check_format("checkpoint", state["format"], CHECKPOINT_FORMAT)
        control = self.control
        if differing := _differences(state, self.identity):
            raise InputError(f"is of another solve: its {differing[0]} differs")
        earlier = EarlierRuns(int(state["runs"]), int(state["nodes"]), *state.get("earlier", ()))
        control.statistics.earlier = earlier
        control.statistics.nodes = earlier.nodes
        control.statistics.search = state["details"].get("search")
        if state["model"]:
            control.offer(Model(*state["model"]))
        if state["identity"] == self.identity:
            control.raise_bound(state["bound"])
            control.statistics.work = float(state["work"])
            self.resumption.saved = _with_names(dict(state["search"]))

    def save_if_due(self) -> None:
        if self.control.statistics.seconds >= self._due:
            self.save()

    def save(self) -> None:
        """Not while a dive is running."""
        control, arrays = self.control, dict[str, Any]()
        if control.contradicted and control.incumbent.model is not None:
            return
        began, model = control.statistics.seconds, control.incumbent.model
        state = {
            "format": CHECKPOINT_FORMAT,
            "identity": self.identity,
            "model": model and [model.w, model.b, model.coef],
            "bound": control.bound,
            "nodes": control.statistics.nodes,
            "earlier": [
                control.statistics.total_seconds,
                control.statistics.total_cpu_seconds,
                control.statistics.trace,
            ],
            "work": control.statistics.work,
            "runs": control.statistics.earlier.runs + 1,
            "details": {"search": control.statistics.search} if control.statistics.search else {},
            "search": self.resumption.state(),
        }

        def set_apart(value: Any) -> Any:
            if isinstance(value, np.generic):
                return value.item()
            arrays[name := str(len(arrays))] = value
            return {"array": name}

        arrays["state"] = np.frombuffer(json.dumps(state, default=set_apart).encode(), np.uint8)
        try:
            with replacing(self.path) as scratch:
                np.savez(scratch, **arrays)
        except InputError as error:
            warning = f"the checkpoint was not saved, and the solve went on: {error}"
            if warning not in control.notes.warnings:
                control.notes.warnings.append(warning)
        self._due = control.statistics.seconds + max(
            _LEAST_SECONDS, _SPACING * (control.statistics.seconds - began)
        )


@contextmanager
def checkpointing(control: Control) -> Iterator[Resumption]:
    """Around a solve: load its checkpoint first, and save it afterwards."""
    if control.settings.checkpoint is None:
        yield Resumption()
        return
    with locked(folder := place_of(control.problem, control.settings, among_others=False)):
        checkpoint = Checkpoint(control, folder)
        checkpoint.load()
        yield checkpoint.resumption
        checkpoint.save()
