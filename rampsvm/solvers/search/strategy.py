"""A way to raise the bound. It says when it suits a solve, and the driver shares out the work."""

import math
from abc import ABC, abstractmethod
from typing import Any, ClassVar, NamedTuple

from rampsvm.core.control import Control
from rampsvm.solvers import effort
from rampsvm.solvers.search.collaborators import Collaborators
from rampsvm.solvers.search.trees import Trees

FORECASTS_FROM = 1e8
"""Before so much work, a forecast says too little about whether a proof is near."""
_HOPELESS = 1e14  # over a day, for a solve without a time limit


class Situation(NamedTuple):
    control: Control
    collaborators: Collaborators
    trees: Trees | None
    """None if the problem is too large for them."""
    is_proof_sure: bool
    """Whether a strategy that has joined will surely end within the limits."""
    is_resumed: bool = False
    """Whether a checkpoint has this strategy, which must then join."""


class Strategy(ABC):
    name: ClassVar[str]
    """In a checkpoint."""
    work: float

    @classmethod
    @abstractmethod
    def joining(cls, situation: Situation) -> "list[Strategy]":
        """Those of this kind, once their time has come."""

    @property
    @abstractmethod
    def proved(self) -> float: ...

    @property
    @abstractmethod
    def is_spent(self) -> bool: ...

    @property
    def is_opening(self) -> bool:
        """Whether it has yet to give the first bound, by which it can be judged."""
        return False

    @property
    def forecast(self) -> float:
        """The work that is left until a proof; infinite if this strategy gives none."""
        return math.inf

    @abstractmethod
    def advance(self, work: float, threads: int, work_left: float) -> None: ...

    @abstractmethod
    def describe(self) -> dict[str, Any]:
        """Numbers and arrays for a checkpoint, from which `restore` lets a new one go on."""

    @abstractmethod
    def restore(self, saved: dict[str, Any]) -> None: ...


def workers(control: Control, collaborators: Collaborators) -> int:
    cluster = collaborators.cluster
    return cluster.slots if cluster else control.settings.threads


def total_work(control: Control, collaborators: Collaborators) -> float:
    """All the work that the limits allow, counted so that no choice depends on the clock."""
    seconds = control.limits.seconds
    if control.settings.checkpoint:  # more runs may follow
        seconds = math.inf
    in_time = seconds * effort.PER_SECOND * workers(control, collaborators)
    return min(in_time, control.limits.work, _HOPELESS)
