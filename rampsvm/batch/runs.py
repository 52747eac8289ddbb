"""Records as runs to compare: which problem each is of, and by which configuration."""

import json
import math
import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import asdict
from pathlib import PurePath
from typing import Any

import numpy as np
import pandas as pd

from rampsvm.batch.held_out import ROLES
from rampsvm.batch.jobs import PROBLEM_DEFAULTS, Record
from rampsvm.core.options import BACKENDS, LOSS, WITH_GAMMA, C
from rampsvm.core.records import plain
from rampsvm.core.restrictions import RESTRICTIONS
from rampsvm.core.settings import Settings, Trait, settings_with
from rampsvm.core.solve_limits import is_overrun
from rampsvm.data.solu import Known

TOLERANCE = 1e-6
"""How far, relatively, a bound may pass a solution before they contradict each other."""

_KEPT = (
    "instance",
    "n",
    "d",
    "loss",
    "C",
    "solver",
    "status",
    "objective",
    "bound",
    "gap",
    "nodes",
    "seconds",
)
RELAXED = " relaxed"
"""Ends the name of a configuration that solves only the relaxation."""
_ACCURACIES = ("test_accuracy", "validation_accuracy")
_NUMBERS = (
    "n",
    "d",
    "objective",
    "bound",
    "gap",
    "limit",
    "cpu_seconds",
    "root_bound",
    *_ACCURACIES,
)
_SETTINGS = plain(asdict(Settings()))  # an older record lacks the newer ones
_PLACES = settings_with(Trait.NAMES_A_PLACE)


def to_runs(records: Iterable[Record]) -> pd.DataFrame:
    """One row a record. The bound of an infeasible problem is infinite, and a missing one NaN."""
    rows = [_run(record) for record in records]
    _complete_errors(rows)
    _name_failed_methods(rows)
    _name_by_data(rows)
    _drop_outdated_accuracies(rows)
    configurations = _labels([row.pop("settings") for row in rows])
    runs = pd.DataFrame(rows).astype(dict.fromkeys(_NUMBERS, float))
    runs["problem"], runs["configuration"] = _problem_names(rows, configurations), configurations
    runs["name"] = _short_names(
        runs["instance"].fillna("-").groupby(runs["problem"]).transform("first")
    )
    return classified(runs.assign(source=None, rounding=0.0, primal_gap=np.nan, root_gap=np.nan))


def classified(runs: pd.DataFrame) -> pd.DataFrame:
    """With the columns that follow from the status and the configuration."""
    return runs.assign(
        solver_name=runs["configuration"].map(safe_name),
        bound=runs["bound"].mask(runs["status"] == "infeasible", math.inf),
        proved=runs["status"].isin(["optimal", "infeasible"]),
        ran=~runs["status"].isin(["error", "interrupted"]),
    )


def _short_names(paths: pd.Series) -> pd.Series:
    """Each path's file name, after as many of its folders as tell it from its namesakes."""

    def ends(path: str) -> list[str]:
        parts = PurePath(path).parts
        return [str(PurePath(*parts[k:])) for k in reversed(range(len(parts)))]

    counts = Counter(end for path in paths.unique() for end in ends(path))
    return paths.map(lambda path: next((end for end in ends(path) if counts[end] == 1), path))


def _complete_errors(rows: list[dict[str, Any]]) -> None:
    """An error or a hang lacks what only solving settles. Take that from the runs like it."""
    by_file: dict[str, list[dict[str, Any]]] = defaultdict(list)
    by_job = {}
    for row in rows:
        if not row["is_blank"]:
            by_file[row["instance"]].append(row)
            by_job[row["job"]] = row
    for row in rows:
        if not row["is_blank"]:
            continue
        same_job = by_job.get(row["job"]) if row["job"] else None
        on_this_file = by_file[row["instance"]]
        alike = (other for other in on_this_file if _may_be_of(row["options"], other["options"]))
        match = next(alike, same_job or row)
        row["options"] = match["options"]
        row["settings"] = (same_job or row)["settings"]
        if on_this_file:
            source = (
                match if match["instance"] == row["instance"] and match["n"] else on_this_file[0]
            )
            row |= {key: source[key] for key in ("data_hash", "n", "d")}


def _name_failed_methods(rows: list[dict[str, Any]]) -> None:
    """A method that fails has not shown that it builds a Pyomo model. Its other runs have."""
    of_methods = [row for row in rows if row["method"]]
    names = {
        (row["method"], row["asked_solver"]): row["settings"]["solver"]
        for row in of_methods
        if not row["is_blank"]
    }
    for row in of_methods:
        if row["is_blank"] and (name := names.get((row["method"], row["asked_solver"]))):
            row["settings"] = row["settings"] | {"solver": name}


def _name_by_data(rows: list[dict[str, Any]]) -> None:
    """A record that was made in Python names no file. It is of the file with the same data."""
    files = {row["data_hash"]: row["instance"] for row in rows if row["instance"]}
    for row in rows:
        row["instance"] = row["instance"] or files.get(row["data_hash"])


def _drop_outdated_accuracies(rows: list[dict[str, Any]]) -> None:
    """Only those on an instance's latest held-out file can be compared."""
    for role in ROLES:
        key = f"{role}_hash"
        latest = {row["instance"]: row[key] for row in rows if row[key]}
        for row in rows:
            if row[key] and row[key] != latest[row["instance"]]:
                row[f"{role}_accuracy"] = None


def _may_be_of(asked: Mapping[str, Any], solved: Mapping[str, Any]) -> bool:
    """Whether keywords as they were given, with gamma and signs unresolved, state that problem."""
    asked = {**PROBLEM_DEFAULTS, **asked}
    has_constraints = bool(asked["constraints"] or asked["sign"])
    unresolved = {"constraints"}
    if isinstance(asked["gamma"], str) or asked["kernel"] not in WITH_GAMMA:
        unresolved.add("gamma")
    names = {*solved, *RESTRICTIONS} - unresolved
    is_alike = all(asked.get(name) == solved.get(name) for name in names)
    return is_alike and has_constraints == ("constraints" in solved)


def _run(record: Record) -> dict[str, Any]:
    settings = {**_SETTINGS, **record["settings"], "solver": record["solver"]}
    settings |= {name: settings[name] is not None for name in _PLACES}
    settings["cold"] &= "method" not in record  # as every method is, so it says nothing
    if isinstance(settings["big_m"], list):
        settings["big_m"] = "rows"
    is_resumed = "runs" in record["details"]  # its seconds are those of several runs
    is_late = is_overrun(record["seconds"], settings["time_limit"]) and not is_resumed
    if is_late and record["status"] in ("optimal", "infeasible", "heuristic"):
        record = record | {"status": "time_limit", "gap": None}
    return {
        "is_blank": record["status"] == "error" or (record["n"] is None and "job" in record),
        "seeks_no_proof": record["settings"].get("solver") == "heuristic"
        or "method" in record
        or settings["relax"],
        **{f"{role}_hash": record.get(f"{role}_hash") for role in ROLES},
        "is_relaxed": settings["relax"],
        "root_bound": _root_bound(record) if settings["relax"] else None,
        **{key: _as_text(record[key]) for key in _KEPT},
        "asked_solver": record["settings"].get("solver"),
        "seed": settings.pop("seed"),
        "limit": settings["time_limit"],
        "threads": settings["threads"],
        "version": record.get("solver_version"),
        **{
            key: record.get(key)
            for key in ("given", "cpu_seconds", "timestamp", "method", *_ACCURACIES)
        },
        "integral": primal_dual_integral(record),
        "data_hash": record["data_hash"],
        "job": record.get("job"),
        "options": record["problem"],
        "settings": settings,
        "message": _as_text(record["message"]),
        "machine": record.get("machine"),
        "versions": record["versions"],
    }


def _root_bound(record: Record) -> float | None:
    """The relaxation's value, also where its M is not proved and so it is no bound of ours.

    A solver still branches on a relaxation that is not convex, and that value is no root's.
    """
    is_solved = record["status"] in ("heuristic", "optimal") and record["nodes"] <= 1
    return record["details"].get("solver_bound", record["bound"]) if is_solved else None


def _as_text(value: Any) -> Any:
    """A file's name need not be valid text. Its stray bytes are then spelt out."""
    return value.encode(errors="backslashreplace").decode() if isinstance(value, str) else value


def primal_dual_integral(record: Record) -> float:
    """The area under the gap over time, in seconds. Without a model the gap counts as 1."""
    if record["status"] == "error":
        return record["settings"]["time_limit"] or math.nan
    times, gaps = [0.0], [1.0]
    for seconds, objective, bound in record["trace"]:
        times.append(seconds)
        gaps.append(
            1.0 if objective is None else 1 - (bound or 0) / objective if objective else 0.0
        )
    return float(np.diff([*times, record["seconds"]]) @ np.clip(gaps, 0, 1))


def _labels(settings: list[dict[str, Any]]) -> list[str]:
    """The solver, whether it ran cold, and those settings that differ between such runs."""
    cold = {
        each["solver"] for each in settings if each["cold"] and each["solver"] in BACKENDS.names
    }
    stems = [
        each["solver"] + (" cold" if each["cold"] else " warm") * (each["solver"] in cold)
        for each in settings
    ]
    endings = [RELAXED * each["relax"] for each in settings]
    settings = [each | {"relax": None} for each in settings]
    seen: dict[tuple[str, str], set[str]] = defaultdict(set)
    for stem, each in zip(stems, settings, strict=True):
        for name, value in each.items():
            seen[stem, name].add(json.dumps(value))
    return [
        " ".join([stem, *(f"{k}={v}" for k, v in each.items() if len(seen[stem, k]) > 1)]) + ending
        for stem, each, ending in zip(stems, settings, endings, strict=True)
    ]


def safe_name(text: str) -> str:
    """The text as one word of a ``.solu`` or trace file, and never a spreadsheet formula."""
    return re.sub(r"""[\s,#"']+|^[=+\-@*]""", "_", text)


def base_name(instance: str | None) -> str:
    return safe_name(PurePath(instance or "-").name)


def full_name(instance: str | None, options: Mapping[str, Any]) -> str:
    return f"{base_name(instance)}_{options.get('loss', LOSS)}_C{options.get('C', C):g}"


def _problem_names(rows: list[dict[str, Any]], configurations: list[str]) -> list[str]:
    """The file's name; with the loss and C if it has several problems; numbered if still alike.

    Equal files of one name are one problem, unless one configuration has run on both.
    """
    keys: list[tuple[Any, ...]] = [
        (base_name(row["instance"]), row["data_hash"], json.dumps(row["options"], sort_keys=True))
        for row in rows
    ]
    paths = defaultdict(set)
    for key, row, configuration in zip(keys, rows, configurations, strict=True):
        paths[key, configuration, row["seed"]].add(row["instance"])
    copied = {key for (key, _, _), each in paths.items() if len(each) > 1}
    keys = [(*k, k in copied and row["instance"]) for k, row in zip(keys, rows, strict=True)]
    by_file = defaultdict(set)
    by_name: dict[str, list[Any]] = defaultdict(list)
    for key in keys:
        by_file[key[0]].add(key)
    names = []
    for key, row in zip(keys, rows, strict=True):
        name = key[0] if len(by_file[key[0]]) == 1 else full_name(row["instance"], row["options"])
        if key not in by_name[name]:
            by_name[name].append(key)
        rank = by_name[name].index(key)
        names.append(f"{name}_{rank + 1}" if rank else name)
    return names


def best_known(runs: pd.DataFrame) -> dict[str, Known]:
    best = runs.groupby("problem").agg({"bound": "max", "objective": "min", "proved": "any"})
    best = best.fillna({"bound": -math.inf, "objective": math.inf})
    return {str(name): Known(*values) for name, *values in best.itertuples()}


def look_up(run: Any, known: Mapping[str, Known]) -> Known | None:
    """A bare file name stands for a problem only where the file has no other."""
    names = [run.problem, full_name(run.instance, run.options)]
    if run.problem == base_name(run.instance):
        names.append(PurePath(run.problem).stem)
    return next((known[name] for name in names if name in known), None)


def contradictions(runs: pd.DataFrame, known: Mapping[str, Known]) -> list[str]:
    """Each case of a bound above a solution, between the runs or against the known values."""
    found = []
    for name, group in runs.groupby("problem", sort=False):
        each: list[Any] = list(group.itertuples())  # a figure from elsewhere may be rounded
        bounds = [(r.bound - r.rounding, r.configuration) for r in each if pd.notna(r.bound)]
        values = [
            (r.objective + r.rounding, r.configuration) for r in each if pd.notna(r.objective)
        ]
        pairs = [(bounds, values, TOLERANCE)]
        if entry := look_up(each[0], known):
            gap = TOLERANCE + (
                1e-4 if entry.proved else 0
            )  # an =opt= value is optimal within a gap
            pairs += [(bounds, [(entry.best, "the .solu file")], TOLERANCE)]
            pairs += [([(entry.bound, "the .solu file")], values, gap)]
        for lower, upper, slack in pairs:
            value, against = min(upper, default=(math.inf, ""))
            highest = {by: bound for bound, by in sorted(lower)}
            found += [
                f"{name}: the bound {bound:.9g} of {by} is above "
                f"the solution {value:.9g} of {against}"
                for by, bound in highest.items()
                if bound > value + slack * abs(value)
            ]
    return found
