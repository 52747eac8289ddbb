"""A solve's state on disk: the incumbent, the bound, and whatever its search says of itself.

The file is a zip of NumPy arrays, whose checksums find damage. The one named ``state`` is JSON, in
which ``{"array": name}`` stands for another. ``docs/formats.md`` has its keys.
"""

import json
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any
from zipfile import BadZipFile

import numpy as np

from rampsvm.core.control import Control
from rampsvm.core.errors import InputError, check_format
from rampsvm.core.model import Model
from rampsvm.core.result import plain
from rampsvm.data.output import replacing

CHECKPOINT_FORMAT = 1
SETTINGS = ("gap", "search", "disable", "seed")
"""Those that shape a search. The limits and the threads may change from run to run."""

_NAME = "checkpoint.npz"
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


class Checkpoint:
    def __init__(self, control: Control, folder: str) -> None:
        self.control, self.path, self._due = control, Path(folder) / _NAME, _LEAST_SECONDS
        settings = {name: getattr(control.settings, name) for name in SETTINGS}
        problem = control.problem
        self.identity = plain({"data": problem.data_hash(), **problem.options(), **settings})
        try:
            self.path.parent.mkdir(parents=True, exist_ok=True)
            for unfinished in self.path.parent.glob(f".{'[0-9a-f]' * 8}.npz"):
                unfinished.unlink()
        except OSError as error:
            raise InputError(f"cannot keep a checkpoint in {folder}: {error.strerror}") from None

    def load(self) -> None:
        if not self.path.exists():
            return
        control, left = self.control, "It is left as it is; remove it, or name another folder"
        try:
            with self.path.open("rb") as file, np.load(file, allow_pickle=False) as arrays:
                text = arrays["state"].tobytes()
                state = json.loads(
                    text, object_hook=lambda d: arrays[d["array"]] if "array" in d else d
                )
            check_format("checkpoint", state["format"], CHECKPOINT_FORMAT)
            theirs, ours = state["identity"], self.identity
            if differing := [k for k in {**ours, **theirs} if theirs.get(k) != ours.get(k)]:
                raise InputError(f"is of another solve: its {differing[0]} differs")
            if state["model"]:
                control.offer(Model(*state["model"]))
            control.raise_bound(state["bound"])
            control.nodes = control.earlier_nodes = int(state["nodes"])
            control.work, control.resumed = float(state["work"]), dict(state["search"])
            control.details |= {**state["details"], "runs": state["runs"] + 1}
        except InputError as error:
            raise InputError(f"the checkpoint {self.path} {error}. {left}") from None
        except _DAMAGE:
            raise InputError(f"the checkpoint {self.path} is damaged. {left}") from None

    def save_if_due(self) -> None:
        if self.control.seconds >= self._due:
            self.save()

    def save(self) -> None:
        """Not while a dive is running."""
        control, arrays = self.control, dict[str, Any]()
        if control.contradicted and control.model is not None:
            return
        began, model = control.seconds, control.model
        state = {
            "format": CHECKPOINT_FORMAT,
            "identity": self.identity,
            "model": model and [model.w, model.b, model.coef],
            "bound": control.bound,
            "nodes": control.nodes,
            "work": control.work,
            "runs": control.details.get("runs", 1),
            "details": {k: v for k, v in control.details.items() if k == "search"},
            "search": control.describe_search() if control.describe_search else control.resumed,
        }

        def set_apart(value: Any) -> Any:
            if isinstance(value, np.generic):
                return value.item()
            arrays[name := str(len(arrays))] = value
            return {"array": name}

        arrays["state"] = np.frombuffer(json.dumps(state, default=set_apart).encode(), np.uint8)
        with replacing(self.path) as scratch:
            np.savez(scratch, **arrays)
        self._due = control.seconds + max(_LEAST_SECONDS, _SPACING * (control.seconds - began))


@contextmanager
def checkpointing(control: Control) -> Iterator[None]:
    if (folder := control.settings.checkpoint) is None:
        yield
        return
    checkpoint = Checkpoint(control, folder)
    checkpoint.load()
    control.at_rest = checkpoint.save_if_due
    yield
    checkpoint.save()
