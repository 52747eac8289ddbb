"""The figures by which configurations are compared, on the problems that all of them ran."""

import numpy as np
import pandas as pd

from rampsvm.core.settings import Settings
from rampsvm.numerics.arrays import Floats

TIME_SHIFT = 1.0  # the shifts usual in MIP benchmarks, so that easy runs do not dominate
NODE_SHIFT = 100.0  # likewise
_SHORTEST = 1e-3  # seconds; ratios of shorter times are noise

MEANS = {
    "seconds": f"seconds (SGM, shift {TIME_SHIFT:g})",
    "nodes": f"nodes (SGM, shift {NODE_SHIFT:g})",
    "gap": "mean final gap (%)",
    "integral": "mean primal-dual integral (s)",
}
PERCENTAGES = {
    "root_gap": "root gap (%)",
    "primal_gap": "primal gap (%)",
    "test_accuracy": "test accuracy (%)",
}
"""A table has those of these that `percentages_of` finds."""
PROVED_OF_COMPARED = "proved of those compared"
OF_A_BOUND = ["nodes", "gap", "integral"]
"""The figures that a heuristic does not have."""

Curves = dict[str, tuple[Floats, Floats]]


def shifted_geometric_mean(values: pd.Series, shift: float) -> float:
    return float(np.expm1(np.log1p(values / shift).mean(skipna=False)) * shift)


def scores(runs: pd.DataFrame) -> pd.DataFrame:
    """One row for each problem that a configuration ran: the mean over its seeds.

    A run that tried for a proof and has none is charged its time limit, and one without a bound a
    gap of 100%. A heuristic, a user's too, and a relaxation are charged their own time.
    """
    ran = runs[runs["ran"]]
    gaps = ran["gap"].fillna(1.0 - ran["proved"])
    is_finished = ran["proved"] | (ran["seeks_no_proof"].eq(True) & (ran["status"] == "heuristic"))
    charged = ran.assign(
        seconds=ran["seconds"].where(is_finished, ran[["seconds", "limit"]].max(axis=1)),
        gap=100 * gaps.where(gaps > Settings.gap, 0.0),
        **{name: 100 * ran[name] for name in PERCENTAGES},
    )
    charged.loc[charged["configuration"].isin(heuristics(runs)), OF_A_BOUND] = np.nan
    by_run = charged.groupby(["problem", "configuration"])
    return by_run[["proved", "objective", *MEANS, *PERCENTAGES]].mean().reset_index()


def heuristics(runs: pd.DataFrame) -> set[str]:
    """The configurations that seek no proof, and never gave a bound."""
    has_no_bound = runs["seeks_no_proof"].eq(True) & ~(runs["bound"] > 0) & ~runs["proved"]
    is_heuristic = (has_no_bound & runs["given"].isna()).groupby(runs["configuration"]).all()
    return set(is_heuristic.index[is_heuristic])


def percentages_of(runs: pd.DataFrame) -> list[str]:
    """Those that say something. Primal gaps do only if one is above the usual gap."""
    has_figures = {name: runs[name].notna().any() for name in PERCENTAGES}
    has_figures["primal_gap"] = (runs["primal_gap"][runs["ran"]] > Settings.gap).any()
    return [name for name in PERCENTAGES if has_figures[name]]


def shared(scored: pd.DataFrame) -> pd.DataFrame:
    """The scores of the problems that all ran. A configuration with no score at all has no say."""
    counts = scored.groupby("problem")["configuration"].transform("size")
    return scored[counts == scored["configuration"].nunique()]


def means(scored: pd.DataFrame) -> pd.DataFrame:
    """One row a configuration. A figure that is not known for every problem is blank."""
    groups = scored.groupby("configuration")
    columns = {
        "proved": groups["proved"].sum(),
        "seconds": groups["seconds"].agg(shifted_geometric_mean, TIME_SHIFT),
        "nodes": groups["nodes"].agg(shifted_geometric_mean, NODE_SHIFT),
        "gap": groups["gap"].mean(),
        **{name: groups[name].mean() for name in ("integral", *PERCENTAGES)},
    }
    return pd.DataFrame(columns)


def configurations(runs: pd.DataFrame) -> list[str]:
    """Native first, and results from elsewhere last."""
    ranks = zip(
        runs["source"].notna(), runs["solver"] != "native", runs["configuration"], strict=True
    )
    return list(dict.fromkeys(name for *_, name in sorted(set(ranks))))


def summarise(runs: pd.DataFrame) -> pd.DataFrame:
    """One row a configuration. It counts all runs, and averages the shared problems."""
    groups, compared = runs.groupby("configuration"), shared(scores(runs))
    averaged = means(compared)
    gaps = [name for name in percentages_of(runs) if name != "test_accuracy"]
    columns = {
        "runs": groups.size(),
        "proved": groups["proved"].sum(),
        "errors": groups["status"].agg(lambda statuses: (statuses == "error").sum()),
        **{title: averaged[name] for name, title in MEANS.items()},
        **{f"mean {PERCENTAGES[name]}": averaged[name] for name in gaps},
    }
    if "proof" in runs:
        columns["checked proofs"] = groups["proof"].agg(lambda states: (states == "checked").sum())
    if len(compared) < len(runs):
        columns[PROVED_OF_COMPARED] = averaged["proved"]
    table = pd.DataFrame(columns).loc[configurations(runs)]
    return table.rename_axis("configuration").reset_index()


def _proof_times(runs: pd.DataFrame) -> pd.DataFrame:
    """One row a shared problem, one column a configuration; ∞ unless every seed has a proof."""
    scored = shared(scores(runs))
    seconds = scored["seconds"].clip(lower=_SHORTEST).where(scored["proved"] == 1, np.inf)
    times = scored.assign(seconds=seconds).pivot(
        index="problem", columns="configuration", values="seconds"
    )
    return times[[name for name in configurations(runs) if name in times]]


def _counts(table: pd.DataFrame, whole: int) -> Curves:
    ordered = {str(name): np.sort(column[np.isfinite(column)]) for name, column in table.items()}
    return {name: (x, np.arange(1.0, len(x) + 1) / whole) for name, x in ordered.items()}


def proved_over_time(runs: pd.DataFrame) -> Curves:
    return _counts(_proof_times(runs), 1)


def performance_profile(runs: pd.DataFrame) -> Curves:
    """Dolan and Moré's: the share of problems proved within a factor of the fastest time."""
    times = _proof_times(runs)
    return _counts(times.div(times.min(axis=1), axis=0), len(times))
