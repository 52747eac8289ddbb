"""The error that a user can mend, and the checks of single values that raise it."""

import math
import sys
from collections.abc import Sequence
from numbers import Integral, Real
from typing import Any


class InputError(ValueError):
    """The data or the options are at fault. The message names the cause."""


def check_choice(name: str, value: Any, choices: Sequence[str]) -> None:
    if not isinstance(value, str) or value not in choices:
        raise InputError(f"{name} must be one of {', '.join(choices)}; got {value!r}")


def check_number(
    name: str, value: Any, *, above: float = -math.inf, at_least: float = -math.inf
) -> None:
    is_real = isinstance(value, float | Real)  # the first test is much the quicker
    if not is_real or not abs(value) <= sys.float_info.max:
        raise InputError(f"{name} must be a finite number; got {value!r}")
    if float(value) <= above:
        raise InputError(f"{name} must be above {above:g}; got {value}")
    if float(value) < at_least:
        raise InputError(f"{name} must be at least {at_least:g}; got {value}")


def check_count(name: str, value: Any, at_least: int) -> None:
    if not isinstance(value, int | Integral) or int(value) < at_least:
        raise InputError(f"{name} must be a whole number, at least {at_least}; got {value!r}")


def check_limit(amount: float, limit: float, what: str, remedy: str = "") -> None:
    if amount > limit:
        raise InputError(f"{what}: {amount:,} is past the limit of {limit:,}. {remedy}".strip())


def check_format(kind: str, version: Any, newest: int) -> None:
    """Refuse a stored file of a format version that this release does not know."""
    if type(version) is not int or not 1 <= version <= newest:
        raise InputError(
            f"has {kind} format {version!r}, and this rampsvm reads up to {newest}. Upgrade rampsvm"
        )
