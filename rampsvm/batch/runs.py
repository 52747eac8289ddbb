"""Records as runs to compare: which problem each is of, and by which configuration."""

import json
import math
import re
from collections import defaultdict
from collections.abc import Iterable, Mapping
from pathlib import PurePath
from typing import Any

import numpy as np
import pandas as pd

from rampsvm.batch.jobs import Record
from rampsvm.core.options import LOSS, C
from rampsvm.data.solu import Known

TOLERANCE = 1e-6
"""How far, relatively, a bound may pass a solution before they contradict each other."""

_KEPT = (
    "instance",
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


def to_runs(records: Iterable[Record]) -> pd.DataFrame:
    """One row a record. The bound of an infeasible problem is infinite, and a missing one NaN."""
    rows = [_run(record) for record in records]
    _complete_errors(rows)
    configurations = _labels([row.pop("settings") for row in rows])
    runs = pd.DataFrame(rows).astype(dict.fromkeys(("objective", "bound", "gap", "limit"), float))
    runs["problem"], runs["configuration"] = _problem_names(rows, configurations), configurations
    runs["solver_name"] = runs["configuration"].map(safe_name)
    runs.loc[runs["status"] == "infeasible", "bound"] = math.inf
    runs["proved"] = runs["status"].isin(["optimal", "infeasible"])
    return runs


def _complete_errors(rows: list[dict[str, Any]]) -> None:
    """An error record lacks what only solving settles. Take that from the runs like it."""
    solved = [row for row in rows if row["status"] != "error"]
    hashes = {row["instance"]: row["data_hash"] for row in solved}
    by_job = {row["job"]: row for row in solved if row["job"]}
    for row in rows:
        if row["status"] == "error":
            twin = by_job.get(row["job"], row)
            row.update(
                data_hash=hashes.get(row["instance"]),
                options=twin["options"],
                settings=twin["settings"],
            )


def _run(record: Record) -> dict[str, Any]:
    settings = {**record["settings"], "solver": record["solver"]}
    return {
        **{key: _as_text(record[key]) for key in _KEPT},
        "seed": settings.pop("seed"),
        "limit": settings["time_limit"],
        "integral": primal_dual_integral(record),
        "data_hash": record["data_hash"],
        "job": record.get("job"),
        "options": record["problem"],
        "settings": settings,
        "message": _as_text(record["message"]),
        "machine": record.get("machine"),
        "versions": record["versions"],
    }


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
    """The solver, and those settings that differ between its runs."""
    seen: dict[tuple[str, str], set[str]] = defaultdict(set)
    for each in settings:
        for name, value in each.items():
            seen[each["solver"], name].add(json.dumps(value))
    return [
        " ".join(
            [each["solver"]]
            + [
                f"{name}={value}"
                for name, value in each.items()
                if len(seen[each["solver"], name]) > 1
            ]
        )
        for each in settings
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
        bounds = [
            (run.bound, run.configuration) for run in group.itertuples() if pd.notna(run.bound)
        ]
        values = [
            (run.objective, run.configuration)
            for run in group.itertuples()
            if pd.notna(run.objective)
        ]
        pairs = [(bounds, values, TOLERANCE)]
        if entry := look_up(next(group.itertuples()), known):
            gap = TOLERANCE + (
                1e-4 if entry.proved else 0
            )  # an =opt= value is optimal within a gap
            pairs += [(bounds, [(entry.best, "the .solu file")], TOLERANCE)]
            pairs += [([(entry.bound, "the .solu file")], values, gap)]
        for lower, upper, slack in pairs:
            if lower and upper and max(lower)[0] > min(upper)[0] + slack * abs(min(upper)[0]):
                (bound, by), (value, against) = max(lower), min(upper)
                found.append(
                    f"{name}: the bound {bound:.9g} of {by} is above "
                    f"the solution {value:.9g} of {against}"
                )
    return found
