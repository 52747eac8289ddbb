"""A report's tables other than the comparison: the summary, the set-ups, what is left out, runs."""

from collections.abc import Iterable
from typing import Any

import pandas as pd

from rampsvm.batch import metrics
from rampsvm.batch.comparison import best_rows, best_times, naming, problems
from rampsvm.core.solve_limits import ALL_NODES
from rampsvm.data.printing import shown
from rampsvm.data.sheets import Column, Sheet

_FOR_PROGRAMS = (
    *("instance", "loss", "C", "configuration", "seed", "status"),
    *("objective", "bound", "gap", "nodes", "seconds", "integral", "proof"),
    *("cpu_seconds", "timestamp", "source"),
    *("root_bound", "root_gap", "primal_gap", "test_accuracy", "validation_accuracy"),
)


def summary(runs: pd.DataFrame) -> Sheet:
    table = metrics.summarise(runs)
    proofs = metrics.PROVED_OF_COMPARED if metrics.PROVED_OF_COMPARED in table else "proved"
    values = {str(name): column.tolist() for name, column in table.items()}
    best = {title: best_rows(values[title], title) for title in metrics.MEANS.values()}
    seconds = metrics.MEANS["seconds"]
    best[seconds] = best_times(values[seconds], values[proofs], seconds)
    best[proofs] = best_rows(values[proofs], proofs, highest=True)
    del best[metrics.MEANS["nodes"]]  # one solver's node is not another's
    key, *figures = (Column(name, each, best=best.get(name, ())) for name, each in values.items())
    caption = (
        f"{coverage(runs)} SGM is the shifted geometric mean. A run without a proof is charged its "
        "time limit."
    )
    return Sheet(caption, [key], figures)


def coverage(runs: pd.DataFrame) -> str:
    """What the means are over."""
    scored, total = metrics.scores(runs), runs["problem"].nunique()
    count = metrics.shared(scored)["problem"].nunique()
    idle = [name for name in metrics.configurations(runs) if name not in {*scored["configuration"]}]
    text = f"Means are over the {count} of {total} problems that all solvers ran"
    return text + (f", apart from {', '.join(idle)}, which ran none." if idle else ".")


def left_out(runs: pd.DataFrame) -> Sheet:
    scored, table = metrics.scores(runs), problems(runs)
    having = scored.groupby("problem")["configuration"].agg(set)
    names = [name for name in metrics.configurations(runs) if name in {*scored["configuration"]}]
    rows = (~table.index.isin(metrics.shared(scored)["problem"])).nonzero()[0].tolist()
    lacking = [
        ", ".join(name for name in names if name not in having.get(problem, ()))
        for problem in table.index[rows]
    ]
    keys = [key._replace(values=[key.values[row] for row in rows]) for key in naming(table)]
    caption = "Problems left out of the means. An error or an interruption counts as not run."
    return Sheet(caption, keys, [Column("not run by", lacking)])


def setups(runs: pd.DataFrame) -> Sheet:
    """What each configuration was given, so that a reader can judge if the comparison is fair."""
    names = metrics.configurations(runs)
    groups = [runs[runs["ran"] & (runs["configuration"] == name)] for name in names]
    given = [[each for each in group["given"] if isinstance(each, dict)] for group in groups]
    columns = {
        "version": [_distinct(group["version"]) for group in groups],
        "limit (s)": [_distinct(f"{x:g}" for x in group["limit"].dropna()) for group in groups],
        "threads": [_distinct(group["threads"].map("{:g}".format, "ignore")) for group in groups],
        "our start": [_distinct(_yes(run["start"]) for run in each) for each in given],
        "our tightening": [_distinct(_yes(run["tightening"]) for run in each) for each in given],
        "settings": [_common([run.get("settings", {}) for run in each]) for each in given],
    }
    caption = (
        "What each solver was given. The settings are those, other than the solver's defaults, "
        "that all its runs share. Results from elsewhere name their file, and are not checked."
    )
    return Sheet(caption, [Column("configuration", names)], [Column(*c) for c in columns.items()])


def _yes(value: object) -> str:
    return "yes" if value else "no"


def _distinct(values: Iterable[Any]) -> str | None:
    return ", ".join(sorted({value for value in values if pd.notna(value)})) or None


def _common(settings: list[dict[str, Any]]) -> str | None:
    """The settings that all runs share, but for a node limit that stands for none."""
    first = settings[0] if settings else {}
    alike = (k for k in first if all(each.get(k) == first[k] for each in settings))
    return ", ".join(f"{k}={shown(first[k])}" for k in alike if first[k] != ALL_NODES) or None


def listing(runs: pd.DataFrame) -> Sheet:
    """Every run, for people."""
    table = problems(runs)
    places = {name: k for k, name in enumerate([*table.index, *metrics.configurations(runs)])}
    ordered = runs.sort_values(["problem", "configuration"], key=lambda names: names.map(places))
    ordered["gap (%)"] = 100 * ordered["gap"]
    keys = ["configuration", "seed"] if runs["seed"].nunique() > 1 else ["configuration"]
    figures = ["status", "objective", "bound", "gap (%)", "nodes", "seconds", "integral", "proof"]
    named = naming(table.loc[ordered["problem"]]) + _columns(ordered, keys)
    return Sheet("All runs.", named, _columns(ordered, figures))


def for_programs(runs: pd.DataFrame) -> list[Column]:
    """Every run, with the path and the gap as its record has them."""
    return _columns(runs, _FOR_PROGRAMS)


def _columns(runs: pd.DataFrame, names: Iterable[str]) -> list[Column]:
    def values(name: str) -> list[Any]:
        listed = runs[name].tolist()
        return [int(x) if x == x else None for x in listed] if name == "nodes" else listed

    return [Column(name, values(name)) for name in names if name in runs]
