"""How an option is declared: its kind of value, its default and its help.

The check of a value, the command line's flag and the plan's key all follow from the declaration.
This module imports no library, so that ``--help`` is instant.
"""

import math
import os
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from rampsvm.core.errors import InputError, check_choice, check_count, check_limit, check_number


class Kind:
    """A kind of value. This base takes any, and leaves the check to the code that uses it."""

    def read(self, name: str, value: Any) -> Any:
        """The value in its one stored form. Raises `InputError` if it is not of this kind."""
        return value


@dataclass(frozen=True)
class Number(Kind):
    above: float = -math.inf
    at_least: float = -math.inf

    def read(self, name: str, value: Any) -> Any:
        check_number(name, value, above=self.above, at_least=self.at_least)
        return value


class NumberOrOneARow(Number):
    """Or a number for each row, which is stored as a tuple and may be 0."""

    def read(self, name: str, value: Any) -> Any:
        if isinstance(value, str | Mapping) or not isinstance(value, Iterable):
            return super().read(name, value)
        numbers = list(value)
        for each in numbers:
            check_number(f"each entry of {name}", each, at_least=0)
        return tuple(map(float, numbers))


class Seconds(Number):
    """Infinitely many are stored as None."""

    def read(self, name: str, value: Any) -> Any:
        return None if value == math.inf else super().read(name, value)


class Tolerance(Number):
    """A fraction, which is raised to `SMALLEST` if it is less."""

    SMALLEST = 1e-9  # a step margin counts as met within this, so less has no meaning

    def read(self, name: str, value: Any) -> Any:
        if super().read(name, value) >= 1:
            raise InputError(f"{name} is a fraction below 1, such as 0.01 for 1%; got {value}")
        return max(value, self.SMALLEST)


@dataclass(frozen=True)
class Count(Kind):
    at_least: int = 0
    at_most: float = math.inf

    def read(self, name: str, value: Any) -> Any:
        check_count(name, value, self.at_least)
        check_limit(value, self.at_most, name)
        return value


class CountsByClass(Kind):
    """A count, or a dict of them. On the command line the dict is ``LABEL=K,...``."""

    def read(self, name: str, value: Any) -> Any:
        if not isinstance(value, Mapping):
            return Count().read(name, value)
        return {label: Count().read(f"{name} of {label!r}", value[label]) for label in value}


class Switch(Kind):
    def read(self, name: str, value: Any) -> Any:
        if value not in (True, False):
            raise InputError(f"{name} must be true or false; got {value!r}")
        return value


@dataclass(frozen=True)
class OneOf(Kind):
    choices: Sequence[str]

    def read(self, name: str, value: Any) -> Any:
        check_choice(name, value, self.choices)
        return value


@dataclass(frozen=True)
class SomeOf(Kind):
    choices: Sequence[str]

    def read(self, name: str, value: Any) -> Any:
        for each in value:
            check_choice(f"each name in {name}", each, self.choices)
        return tuple(value)


class Pairs(Kind):
    """A dict. On the command line each item is ``NAME=VALUE``."""

    def read(self, name: str, value: Any) -> Any:
        if not isinstance(value, Mapping | None):
            raise InputError(f"{name} must map names to values; got {value!r}")
        return dict(value or {})


class Directory(Kind):
    def read(self, name: str, value: Any) -> Any:
        if not isinstance(value, str | os.PathLike):
            raise InputError(f"{name} must name a folder; got {value!r}")
        return os.fspath(value)


class NumberOrWord(Kind):
    """On the command line, whichever of the two the text is."""


class Words(Kind):
    """On the command line, text. The texts of a repeated flag are joined by commas."""


class RowNumbers(Kind):
    """What `trusted` takes. On the command line, numbers with commas between them."""


class ClassWeights(Kind):
    """``"balanced"``, or a dict. On the command line the dict is ``LABEL=WEIGHT,...``."""


class ConstraintTable(Kind):
    """On the command line and in a plan, the path of a file that holds the table."""


@dataclass(frozen=True)
class Option:
    kind: Kind
    default: Any
    help: str
    metavar: str | None = None
    """What stands for the value in the command line's help."""
    flag: str | None = None
    """The command line's flag, if it is not made from the option's name."""
    allows_none: bool = False
    """Whether None may be given, though it is not the default."""

    def read(self, name: str, value: Any) -> Any:
        is_default = value is self.default and not isinstance(value, dict)  # a dict is copied
        if is_default or (value is None and self.allows_none):
            return value
        return self.kind.read(name, value)
