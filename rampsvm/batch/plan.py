"""An experiment's plan: a TOML file whose lists are crossed into jobs."""

import glob
import itertools
import os
import tomllib
from collections.abc import Iterator
from dataclasses import replace
from operator import attrgetter
from pathlib import Path
from typing import Any, NamedTuple

from rampsvm.api.choice import check_request
from rampsvm.batch.held_out import ROLES, find_held_out
from rampsvm.batch.jobs import Job
from rampsvm.batch.own_method import Method
from rampsvm.core.errors import InputError, check_format
from rampsvm.core.options import BACKEND, BACKENDS, METHODS, PROBLEM_KEYWORDS
from rampsvm.core.settings import SETTINGS, Settings, Trait, settings_with
from rampsvm.core.variant import of_rows
from rampsvm.data import source
from rampsvm.data.constraints import read_constraints
from rampsvm.data.reader import naming_file
from rampsvm.data.table import ReadOptions

PLAN_FORMAT = 1

_PLURALS = {"losses": "loss", "solvers": "solver", "formulations": "formulation", "seeds": "seed"}
_READING = {"label", "ignore", "weight", "header", "encoding", "delimiter"}
_FOR_METHODS = ("time_limit", "gap", "threads", "seed", "node_limit", "log")
_FOR_A_METHODS_MODEL = ("solver", "relax", "solver_options")
_NAME_LISTS = ("disable", "ignore")


class Plan(NamedTuple):
    jobs: list[Job]
    skipped: list[str]
    """Why some combinations were left out."""
    text: str
    asks_for_relaxations: bool


def read_plan(path: str, data: str | None = None) -> Plan:
    """Instances are looked for in `data`, or else beside the plan."""
    with naming_file(path):
        text = source.decode(source.load(path), "utf-8")
        try:
            content = tomllib.loads(text)
        except tomllib.TOMLDecodeError as error:
            raise InputError(f"is not valid TOML: {error}") from None
        check_format("plan", content.pop("format", PLAN_FORMAT), PLAN_FORMAT)
        for plural, singular in _PLURALS.items():
            if plural in content and singular in content:
                raise InputError(f"has both {singular!r} and {plural!r}; keep one")
        content = {_PLURALS.get(key, key): value for key, value in content.items()}
        files = _find(_as_list(content.pop("instances", [])), Path(data or Path(path).parent))
        held_out = [find_held_out(files, k, content.pop(k)) for k in ROLES if k in content]
        if unknown := sorted(set(content) - {*SETTINGS, *PROBLEM_KEYWORDS, *_READING}):
            raise InputError(f"{unknown[0]!r} is not a key of a plan")
        if "constraints" in content:
            tables = (Path(path).parent / str(name) for name in _as_list(content["constraints"]))
            content["constraints"] = [read_constraints(str(table)) for table in tables]
        variants, skipped = _variants(content)
        if not variants:
            raise InputError(
                skipped[0] if skipped else "a list is empty, so there is nothing to run"
            )
    jobs = []
    for file in files:
        own = tuple(by_file[file] for by_file in held_out if file in by_file)
        jobs += [replace(Job(file, *variant), is_timed=True, held_out=own) for variant in variants]
    return Plan(jobs, skipped, text, True in _as_list(content.get("relax")))


def method_jobs(plan: Plan, method: Method) -> tuple[list[Job], list[Job]]:
    """One job for each problem and seed; and the others, for a method that returns a Pyomo model.

    Such a model goes to each general solver of the plan, or else to the default one.
    """
    alike: dict[tuple[str, str], tuple[Job, list[Settings]]] = {}
    for job in plan.jobs:
        shared = {name: getattr(job.settings, name) for name in _FOR_METHODS}
        base = replace(job, method=method, settings=Settings(BACKEND, cold=True, **shared))
        _, general = alike.setdefault((job.path, base.key()), (base, []))
        if job.settings.solver in BACKENDS.names:
            own = {name: getattr(job.settings, name) for name in _FOR_A_METHODS_MODEL}
            general.append(replace(base.settings, **own))

    first, others = [], []
    for base, general in alike.values():
        if not general:
            relaxed = [replace(base.settings, relax=True)] if plan.asks_for_relaxations else []
            general = [base.settings, *relaxed]
        jobs = (replace(base, settings=each) for each in sorted(general, key=attrgetter("relax")))
        one, *more = {job.key(): job for job in jobs}.values()
        first.append(one)
        others += more
    return first, others


def _as_list(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [value]


def _find(patterns: list[Any], root: Path) -> list[str]:
    if not patterns:
        raise InputError('names no instances; add, for example, instances = ["data/*.txt"]')
    files = []
    for pattern in map(str, patterns):
        if not (matches := sorted(glob.glob(pattern, root_dir=root))):
            raise InputError(f"no instance matches {pattern!r} in {root}. --data names the folder")
        files += [os.path.normpath(root / match) for match in matches]
    return source.expand(files)


def _alternatives(key: str, value: Any) -> list[Any]:
    """A list holds values to try one by one, unless the key's one value is a list."""
    if key in _NAME_LISTS:
        return [tuple(map(str, _as_list(value)))]
    return [_as_list(value)] if key in of_rows() else _as_list(value)


def _combinations(content: dict[str, Any]) -> Iterator[dict[str, Any]]:
    axes = {key: _alternatives(key, value) for key, value in content.items()}
    for values in itertools.product(*axes.values()):
        chosen = dict(zip(axes, values, strict=True))
        if chosen.get("solver") in METHODS.names:
            for name in settings_with(Trait.FOR_GENERAL_SOLVERS):
                chosen.pop(name, None)
        if chosen.get("cold"):
            chosen.pop("tighten", None)
        yield chosen


def _variants(content: dict[str, Any]) -> tuple[list[tuple[Any, ...]], list[str]]:
    variants, skipped = {}, []
    for chosen in _combinations(content):
        reading, options, given = (
            {k: chosen[k] for k in chosen if k in names}
            for names in (_READING, PROBLEM_KEYWORDS, SETTINGS)
        )
        settings = Settings(**given)
        check_request(options, Settings())  # a bad value is an error; a bad pairing is only skipped
        try:
            check_request(options, settings)
        except InputError as error:
            skipped.append(str(error))
            continue
        if "label" in reading:
            reading["label"] = str(reading["label"])
        variants[repr(chosen)] = ReadOptions(**reading), options, settings
    return list(variants.values()), list(dict.fromkeys(skipped))
