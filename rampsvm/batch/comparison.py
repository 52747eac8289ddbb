"""The configurations side by side: one row a problem, or a group of problems."""

import json
from collections.abc import Sequence
from fnmatch import fnmatchcase
from typing import Any

import numpy as np
import pandas as pd

from rampsvm.batch import metrics
from rampsvm.core.errors import InputError
from rampsvm.data.printing import shown
from rampsvm.data.sheets import Column, Sheet

TRAITS = ("instance", "n", "d", "loss", "C")
_TITLES = {name: name for name in ("proved", "objective", "seconds", "nodes")}
_TITLES |= {"gap": "gap (%)", **metrics.PERCENTAGES}
_TO_THE_BEST = " A root gap or a primal gap is measured against the best objective known."
_HIGHER = ("proved", "test_accuracy")  # is better


def problems(runs: pd.DataFrame) -> pd.DataFrame:
    """One row a problem, the smallest first: its `TRAITS`, and the other options that vary."""
    first = runs.drop_duplicates("problem").set_index("problem")
    table = first[["name", *TRAITS[1:]]].rename(columns={"name": "instance"})
    solved = first["options"][first["source"].isna() & first["n"].notna()]
    for option in dict.fromkeys(name for each in solved for name in each if name not in TRAITS):
        texts = solved.map(lambda each, option=option: json.dumps(each.get(option)))
        if texts.nunique() > 1:
            numbered = "no. " + (texts.rank(method="dense")).astype(int).astype(str)
            values = solved.map(lambda each, option=option: each.get(option))
            table[option] = values.where(~texts.str.startswith(("{", "[")), numbered)
    return table.sort_values(["n", "d", "instance", "loss", "C"])


def naming(table: pd.DataFrame) -> list[Column]:
    """What tells apart these rows of `problems`."""
    varied = [k for k in table if k not in ("instance", "n", "d") and table[k].nunique(False) > 1]
    return [Column(str(name), table[name].tolist()) for name in ("instance", *varied)]


def best_rows(values: Sequence[Any], name: str, highest: bool = False) -> set[int]:
    """The row of the best value, unless another prints alike or none competes with it."""
    known = {row: value for row, value in enumerate(values) if pd.notna(value)}
    best = shown((max if highest else min)(known.values(), default=None), name)
    rows = {row for row, value in known.items() if shown(value, name) == best}
    return rows if len(rows) == 1 < len(known) else set()


def best_times(seconds: Sequence[float], proved: Sequence[float], name: str) -> set[int]:
    """One that proved nothing is not quick, however short its time limit."""
    return best_rows(np.where(np.equal(proved, 0), np.inf, seconds).tolist(), name)


def side_by_side(runs: pd.DataFrame, by: Sequence[str]) -> Sheet:
    """`by` has `TRAITS` and patterns of names. Without any, each problem has its own row."""
    table, scored = problems(runs), metrics.scores(runs)
    more = metrics.percentages_of(runs)
    if not by:
        rows = scored.pivot(index="problem", columns="configuration")
        caption = (
            "The objective, the seconds to a proof or else the time limit, the nodes, and the "
            "final gap. The best is in bold, unless it is tied."
        )
        if {"root_gap", "primal_gap"} & {*more}:
            caption += _TO_THE_BEST
        measures = ("objective", "seconds", "nodes", "gap", *more)
        figures = _figures(rows.reindex(table.index), runs, measures)
        return Sheet(caption, naming(table), figures)
    keys = _group_keys(table, by)
    members = [group.index for _, group in keys.groupby(list(keys), dropna=False, observed=True)]
    compared = [metrics.shared(scored[scored["problem"].isin(each)]) for each in members]
    rows = pd.DataFrame([metrics.means(each).unstack() for each in compared])
    firsts = keys.loc[[each[0] for each in members]]
    counts = Column("problems", [each["problem"].nunique() for each in compared])
    caption = (
        "Problems proved, the shifted geometric means of the seconds and the nodes, and the mean "
        "final gap. A row counts the problems that all solvers with figures in it ran. The best "
        "is in bold, unless it is tied."
    )
    columns = [Column(str(name), values.tolist()) for name, values in firsts.items()]
    measures = ("proved", "seconds", "nodes", "gap", *more)
    return Sheet(caption, [*columns, counts], _figures(rows, runs, measures))


def _group_keys(table: pd.DataFrame, by: Sequence[str]) -> pd.DataFrame:
    """A problem belongs to the first pattern that its name matches."""
    traits = {name.casefold(): name for name in table}
    keys = table[list(dict.fromkeys(traits[k.casefold()] for k in by if k.casefold() in traits))]
    if not (patterns := list(dict.fromkeys(k for k in by if k.casefold() not in traits))):
        return keys
    matches = [[fnmatchcase(name, pattern) for name in table["instance"]] for pattern in patterns]
    for pattern, matched in zip(patterns, matches, strict=True):
        if not any(matched):
            raise InputError(
                f"--by {pattern}: that is none of {', '.join(table)}, and as a pattern, such as "
                "'n100*', it matches no instance's name"
            )
    places = np.select(np.array(matches), range(len(patterns)), len(patterns))
    groups = pd.Categorical.from_codes(places, [*patterns, "(others)"], ordered=True)
    return keys.assign(instances=groups)[["instances", *keys]]


def _figures(rows: pd.DataFrame, runs: pd.DataFrame, measures: Sequence[str]) -> list[Column]:
    """`rows` has a column for each pair of a measure and a configuration that has it."""
    names, heuristics = metrics.configurations(runs), metrics.heuristics(runs)
    cells = {
        measure: rows.reindex(columns=[(measure, name) for name in names]).to_numpy(float)
        for measure in _TITLES
    }
    winners = {
        measure: [best_rows(row, title, measure in _HIGHER) for row in cells[measure].tolist()]
        for measure, title in _TITLES.items()
    }
    times = zip(cells["seconds"], cells["proved"], strict=True)
    winners["seconds"] = [best_times(*pair, "seconds") for pair in times]
    winners["nodes"] = []  # one solver's node is not another's
    cells["nodes"] = cells["nodes"].round()

    def is_shown(measure: str, k: int) -> bool:
        if measure in ("proved", *metrics.OF_A_BOUND) and names[k] in heuristics:
            return False
        return measure in ("proved", "seconds", "gap") or not np.isnan(cells[measure][:, k]).all()

    return [
        Column(
            _TITLES[measure],
            cells[measure][:, k].tolist(),
            name,
            {row for row, best in enumerate(winners[measure]) if k in best},
        )
        for k, name in enumerate(names)
        for measure in measures
        if is_shown(measure, k)
    ]
