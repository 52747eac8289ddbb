"""The figures by which configurations are compared."""

import numpy as np
import pandas as pd

from rampsvm.numerics.arrays import Floats

TIME_SHIFT = 1.0  # the shifts usual in MIP benchmarks, so that easy runs do not dominate
NODE_SHIFT = 100.0  # likewise
_SHORTEST = 1e-3  # seconds; ratios of shorter times are noise

Curves = dict[str, tuple[Floats, Floats]]


def shifted_geometric_mean(values: pd.Series, shift: float) -> float:
    return float(np.exp(np.log(values + shift).mean()) - shift)


def summarise(runs: pd.DataFrame) -> pd.DataFrame:
    """One row a configuration. A run without proof is charged its time limit, or a gap of 100%."""
    charged = runs["seconds"].where(runs["proved"], runs[["seconds", "limit"]].max(axis=1))
    gaps = runs["gap"].fillna(1.0 - runs["proved"])
    groups = runs.assign(charged=charged, gap=100 * gaps).groupby("configuration")
    columns = {
        "runs": groups.size(),
        "proved": groups["proved"].sum(),
        "errors": groups["status"].agg(lambda statuses: (statuses == "error").sum()),
        f"seconds (SGM, shift {TIME_SHIFT:g})": groups["charged"].agg(
            shifted_geometric_mean, TIME_SHIFT
        ),
        f"nodes (SGM, shift {NODE_SHIFT:g})": groups["nodes"].agg(
            shifted_geometric_mean, NODE_SHIFT
        ),
        "mean final gap (%)": groups["gap"].mean(),
        "mean primal-dual integral (s)": groups["integral"].mean(),
    }
    if "proof" in runs:
        columns["checked proofs"] = groups["proof"].agg(lambda states: (states == "checked").sum())
    return pd.DataFrame(columns).reset_index()


def _proof_times(runs: pd.DataFrame) -> pd.DataFrame:
    """One row for each problem and seed, one column a configuration; ∞ without a proof."""
    seconds = runs["seconds"].clip(lower=_SHORTEST).where(runs["proved"], np.inf)
    times = runs.assign(seconds=seconds).groupby(["problem", "seed", "configuration"])["seconds"]
    return times.min().unstack(fill_value=np.inf)


def _counts(table: pd.DataFrame, unit: float) -> Curves:
    ordered = {str(name): np.sort(column[np.isfinite(column)]) for name, column in table.items()}
    return {
        name: (x, unit * np.arange(1, len(x) + 1, dtype=np.float64)) for name, x in ordered.items()
    }


def proved_over_time(runs: pd.DataFrame) -> Curves:
    return _counts(_proof_times(runs), 1.0)


def performance_profile(runs: pd.DataFrame) -> Curves:
    """Dolan and Moré's: the share of problems proved within a factor of the fastest time."""
    times = _proof_times(runs)
    return _counts(times.div(times.min(axis=1), axis=0), 1 / len(times))
