"""Results from elsewhere, such as a paper's table: one row for each problem and solver."""

import math
import re
from collections import defaultdict
from decimal import Decimal
from pathlib import PurePath, PureWindowsPath
from typing import Any

import numpy as np
import pandas as pd

from rampsvm.batch.runs import base_name, classified, safe_name
from rampsvm.core.errors import InputError
from rampsvm.core.inputs import fold
from rampsvm.core.result import Status, relative_gap
from rampsvm.core.settings import Settings
from rampsvm.data import source
from rampsvm.data.output import as_typed
from rampsvm.data.reader import naming_file, parse
from rampsvm.data.table import Column, ReadOptions, Table, listing, number_text

_HEADINGS = {
    "instance": ("instance", "file", "problem", "name"),
    "solver": ("solver", "configuration", "method"),
    "seconds": ("seconds", "time", "time s", "runtime"),
    "status": ("status",),
    "gap": ("gap %", "gap fraction", "gap"),
    "objective": ("objective", "upper bound", "ub"),
    "bound": ("bound", "lower bound", "lb"),
    "limit": ("time limit", "limit"),
    **{name: (name.lower(),) for name in ("loss", "C", "seed", "nodes")},
}
_TEXTS = ("instance", "solver", "status", "loss")
_STATUSES = {
    **{status.replace("_", " "): status.value for status in Status},
    **dict.fromkeys(("opt", "solved", "proved"), "optimal"),
    **dict.fromkeys(("timelimit", "time out", "timeout", "tl"), "time_limit"),
}
_BLANKS = ("", "-", "--", "\u2013", "\u2014")

Row = dict[str, Any]


def joined(runs: pd.DataFrame, path: str, reading: ReadOptions) -> pd.DataFrame:
    """`runs` with those of the file, whose solvers are named as in ``cplex (paper)``."""
    with naming_file(path):
        table = parse(source.load(path), reading, path)
        rows, known = _rows(table), _problems_by_name(runs)
        spellings: dict[str, str] = {}
        for row in rows:
            row |= _problem_of(row, known)
            row["solver"] = spellings.setdefault(fold(row["solver"]), row["solver"])
            row["configuration"] = f"{row['solver']} ({PurePath(path).stem})"
        _check(rows, runs)
    added = classified(pd.DataFrame(rows).assign(source=PurePath(path).name))
    return pd.concat([runs, added.drop(columns="line")], ignore_index=True)


def _words(text: str) -> str:
    return " ".join(re.findall(r"[^\W_]+|%", fold(text)))


def _find_columns(table: Table) -> dict[str, Column]:
    names = [_words(column.name) for column in table.columns]
    found = {}
    for key, spellings in _HEADINGS.items():
        if name := next((each for each in spellings if each in names), None):
            if names.count(name) > 1:
                raise InputError(f"has two columns {name!r}")
            found[key] = table.columns[names.index(name)]
    missing = [repr(key) for key in ("instance", "solver", "seconds") if key not in found]
    if not ({"status", "gap"} & {*found} or {"objective", "bound"} <= {*found}):
        missing.append("'status' or 'gap (%)'")
    if missing:
        raise InputError(
            f"has no column {', and no '.join(missing)}; it has {listing(table.columns)}"
        )
    return found


def _rows(table: Table) -> list[Row]:
    """A row with neither a time nor an outcome stands for a problem that was not run."""
    columns = _find_columns(table)
    cells = {
        key: [_text(cell) for cell in column.spelling()]
        if key in _TEXTS
        else _numbers(table, column)
        for key, column in columns.items()
    }
    if "gap" in cells:
        cells["gap"] = _as_fractions(
            cells["gap"], columns["gap"], {"objective", "bound"} <= {*cells}
        )
    rows = []
    for k, line in enumerate(table.lines):
        row = {key: "" if key in _TEXTS else math.nan for key in _HEADINGS}
        row |= {key: values[k] for key, values in cells.items()} | {"line": line}
        if row["status"] or not all(np.isnan([row[x] for x in ("seconds", "gap", "objective")])):
            rows.append(_completed(row))
    return rows


def _text(cell: str) -> str:
    return "" if cell in _BLANKS else " ".join(as_typed(cell).split())


def _numbers(table: Table, column: Column) -> list[Any]:
    """A dash is a blank."""
    numbers = []
    for k, cell in enumerate(column.texts()):
        bare = cell.removesuffix("%").strip()
        try:
            number = math.nan if cell in _BLANKS else float(bare) / (100 if bare != cell else 1)
        except ValueError:
            raise InputError(f"{table.where(k, column)}: {cell!r} is not a number") from None
        if number < 0 and _words(column.name) not in _HEADINGS["bound"] + _HEADINGS["gap"]:
            raise InputError(f"{table.where(k, column)}: {cell} is negative")
        numbers.append(number if math.isfinite(number) else math.nan)
    return numbers


def _as_fractions(gaps: list[Any], column: Column, can_be_recomputed: bool) -> list[Any]:
    signed = np.array(["%" in cell for cell in column.spelling()])
    unit, sizes = _words(column.name).removeprefix("gap "), np.array(gaps)
    if unit == "gap" and (sizes[~signed] > 0).any() and not can_be_recomputed:
        raise InputError(
            f"the column {column.name!r} does not give its unit. Name it 'gap (%)' or "
            "'gap (fraction)'"
        )
    scale = {"%": 0.01, "fraction": 1.0, "gap": math.nan}[unit]
    return np.where(signed | (sizes == 0), sizes, scale * sizes).tolist()


def _completed(row: Row) -> Row:
    """Papers define the gap in several ways, so ours is used where both its ends are given."""
    objective, bound, line = row["objective"], row["bound"], f"line {row['line']}"
    stated, gap = row["gap"], relative_gap(objective, bound)
    row["gap"] = np.clip(stated if math.isnan(gap + bound) or stated == 0 else gap, 0, 1)
    if row["status"] and _words(row["status"]) not in _STATUSES:
        raise InputError(f"{line}: the status {row['status']!r} is none of {', '.join(Status)}")
    is_proved = row["gap"] <= Settings.gap and not row["seconds"] >= row["limit"]
    row["status"] = _STATUSES.get(_words(row["status"]), "optimal" if is_proved else "time_limit")
    if row["status"] == "time_limit" and math.isnan(row["seconds"]):
        row["seconds"] = row["limit"]
    blank = [key for key in ("instance", "solver") if not row[key]]
    blank += ["seconds"] * (math.isnan(row["seconds"]) and row["status"] != "error")
    if blank:
        raise InputError(f"{line}: the column {blank[0]!r} is blank")
    return row | {
        "seed": 0 if math.isnan(row["seed"]) else int(row["seed"]),
        "rounding": max(_last_digit(objective), _last_digit(bound)),
    }


def _last_digit(value: float) -> float:
    return (
        0.0 if math.isnan(value) else 10.0 ** int(Decimal(number_text(value)).as_tuple().exponent)
    )


_OF_A_PROBLEM = ("problem", "instance", "name", "n", "d", "loss", "C", "options")


def _problems_by_name(runs: pd.DataFrame) -> list[dict[str, list[Row]]]:
    """By the path or the short name; else by the file's name; else by that without its suffix."""
    indices: list[dict[str, list[Row]]] = [defaultdict(list) for _ in range(3)]
    for problem in runs.drop_duplicates("problem")[list(_OF_A_PROBLEM)].to_dict("records"):
        file = PurePath(problem["name"])
        names = ({problem["name"], problem["instance"]}, {file.name}, {file.stem})
        for index, spellings in zip(indices, names, strict=True):
            for name in {fold(str(each)) for each in spellings}:
                index[name].append({str(key): value for key, value in problem.items()})
    return indices


def _problem_of(row: Row, known: list[dict[str, list[Row]]]) -> Row:
    """One of ours if it fits, or else a new one."""
    file = PureWindowsPath(row["instance"]).name  # which splits at either slash
    names = (fold(row["instance"]), fold(file))
    named = next((index[name] for name in names for index in known if name in index), [])
    given = {"loss": fold(row["loss"]), "C": row["C"]}
    given = {key: value for key, value in given.items() if value and value == value}
    fitting = [each for each in named if all(each[key] == given[key] for key in given)]
    if len(fitting) > 1:
        differing = [key for key in ("loss", "C") if len({each[key] for each in fitting}) > 1]
        remedy = f"it needs a column {differing[0]!r}" if differing else "report on them apart"
        raise InputError(
            f"line {row['line']}: {row['instance']!r} fits {len(fitting)} problems, so {remedy}"
        )
    if fitting:
        return fitting[0]
    alike = named[0] if named else {"name": file, "instance": file}
    label = "_".join([base_name(alike["name"]), *(safe_name(f"{v}") for v in given.values())])
    return alike | {"loss": None, "C": math.nan, **given, "problem": label + "_", "options": given}


def _check(rows: list[Row], runs: pd.DataFrame) -> None:
    if not {row["problem"] for row in rows} & {*runs["problem"]}:
        raise InputError(
            f"has none of this report's problems, such as {runs['name'].iloc[0]!r} with the loss "
            f"{runs['loss'].iloc[0]} and C = {runs['C'].iloc[0]:g}"
        )
    if taken := {row["configuration"] for row in rows} & {*runs["configuration"]}:
        raise InputError(f"{min(taken)!r} is in the report already; rename the file")
    lines: dict[tuple[Any, ...], int] = {}
    for row in rows:
        first = lines.setdefault((row["problem"], row["solver"], row["seed"]), row["line"])
        if first != row["line"]:
            raise InputError(
                f"lines {first} and {row['line']} have the same instance and solver, so it needs "
                "a column 'loss', 'C' or 'seed' that tells them apart"
            )
