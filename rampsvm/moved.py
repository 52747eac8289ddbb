"""Where the classes that released pickles name have gone. Their old modules still import."""

import sys
from abc import ABC
from importlib import import_module
from types import ModuleType
from typing import Any

_MOVED = {
    "diagnostics": {"Diagnostics": "api.diagnostics.Diagnostics"},
    "errors": {"InputError": "core.errors.InputError"},
    "kernels": {"Kernel": "core.kernels.Kernel"},
    "learn.machine": {"Machine": "learn.decision.DecisionFunction"},
    "losses": {"Loss": "moved.NamedLoss"},
    "problem": {"Problem": "core.problem.Problem"},
    "result": {"Result": "core.result.Result", "Status": "core.result.Status"},
}


class NamedLoss(ABC):  # noqa: B024 (which lays it out as a Loss is)
    """A loss as release f6fa1af pickled it, with its name among its fields."""

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        self.__class__ = import_module("rampsvm.core.options").LOSSES[vars(self).pop("name")]


class _OldModule(ModuleType):
    def __getattr__(self, name: str) -> Any:
        if (path := _MOVED[self.__name__.removeprefix("rampsvm.")].get(name)) is None:
            raise AttributeError(name)
        home, _, name = path.rpartition(".")
        return getattr(import_module(f"rampsvm.{home}"), name)


sys.modules.update({f"rampsvm.{old}": _OldModule(f"rampsvm.{old}") for old in _MOVED})
