"""MINLPLib's ``.solu`` format: the known values of instances, one fact a line."""

import math
from collections.abc import Mapping
from dataclasses import dataclass

from rampsvm.core.errors import InputError
from rampsvm.data import source
from rampsvm.data.reader import naming_file


@dataclass
class Known:
    """The optimum lies between `bound` and `best`. Both are infinite if there is no solution."""

    bound: float = -math.inf
    best: float = math.inf
    proved: bool = False


def read_solu(path: str) -> dict[str, Known]:
    known: dict[str, Known] = {}
    with naming_file(path):
        for number, line in enumerate(source.decode(source.load(path), "utf-8").split("\n"), 1):
            if words := line.split("#")[0].split():
                try:
                    _note(known.setdefault(words[1], Known()), words[0], words[2:])
                except (IndexError, ValueError):
                    raise InputError(
                        f"line {number}: expected `=opt= name value` or the like"
                    ) from None
    return known


def _note(entry: Known, tag: str, values: list[str]) -> None:
    if tag == "=inf=":
        entry.bound, entry.proved = math.inf, True
    elif tag not in ("=unkn=", "=feas=", "=unbnd="):  # none of our problems is unbounded
        (value,) = map(float, values)
        if tag not in ("=opt=", "=best=", "=bestdual=") or math.isnan(value):
            raise ValueError(tag)
        if tag != "=bestdual=":
            entry.best = value
        if tag != "=best=":
            entry.bound = value
        entry.proved |= tag == "=opt="


def solu_text(known: Mapping[str, Known]) -> str:
    lines = []
    for name, entry in sorted(known.items()):
        if entry.bound == math.inf:
            lines.append(f"=inf= {name}")
        elif entry.proved:
            lines.append(f"=opt= {name} {entry.best:.12g}")
        else:
            facts = (("=best=", entry.best), ("=bestdual=", entry.bound))
            lines += [f"{tag} {name} {value:.12g}" for tag, value in facts if math.isfinite(value)]
    return "".join(f"{line}\n" for line in lines)
