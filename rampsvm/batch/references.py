"""Measures each run against the best value known for its problem, and picks the runs to show."""

import math
from collections.abc import Mapping, Sequence
from fnmatch import fnmatchcase

import numpy as np
import pandas as pd

from rampsvm.batch.runs import RELAXED, TOLERANCE, classified, look_up
from rampsvm.core.errors import InputError
from rampsvm.data.solu import Known

_RUN = ["problem", "configuration", "seed"]


def with_gaps_to_the_best(runs: pd.DataFrame, known: Mapping[str, Known]) -> pd.DataFrame:
    """With the primal gap and the root gap. A run without a model has a primal gap of 1.

    A user's method whose bound is above the best value has proved nothing.
    """
    runs = _with_roots_joined(runs)
    entries = (look_up(run, known) for run in runs.itertuples())
    published = [entry.best if entry else math.nan for entry in entries]
    best = np.fmin(runs.groupby("problem")["objective"].transform("min"), published)
    primal_gap = (1 - best / runs["objective"]).mask(runs["objective"] == best, 0.0)
    has_no_model = runs["objective"].isna() & runs["source"].isna()  # a paper may just not give it
    is_refuted = runs["method"].notna() & (runs["bound"] > best * (1 + TOLERANCE))
    return runs.assign(
        status=runs["status"].mask(is_refuted, "contradicted"),
        bound=runs["bound"].mask(is_refuted),
        gap=runs["gap"].mask(is_refuted),
        primal_gap=primal_gap.mask(has_no_model & np.isfinite(best), 1.0),
        root_gap=(1 - runs["root_bound"] / best).clip(lower=0),
    )


def _with_roots_joined(runs: pd.DataFrame) -> pd.DataFrame:
    """A relaxation is no run of its own where the whole model was solved too, but its root."""
    is_relaxed = runs["is_relaxed"].eq(True)  # which a table from elsewhere does not say
    twins = runs.assign(configuration=runs["configuration"].str.removesuffix(RELAXED))[is_relaxed]
    roots = twins.groupby(_RUN)["root_bound"].first()
    of_twin = pd.Series(roots.reindex(pd.MultiIndex.from_frame(runs[_RUN])).to_numpy(), runs.index)
    is_joined = twins["configuration"].isin(runs["configuration"][~is_relaxed])
    joined = runs.assign(root_bound=runs["root_bound"].fillna(of_twin))
    return joined.drop(index=twins.index[is_joined])


def selected(runs: pd.DataFrame, only: Sequence[str], renames: Sequence[str]) -> pd.DataFrame:
    """`only` has names or patterns of configurations, and each of `renames` is ``OLD=NEW``."""
    names = list(dict.fromkeys(runs["configuration"]))
    if only:
        chosen = {name for pattern in only for name in _matching(pattern, names, "--only")}
        runs = runs[runs["configuration"].isin(chosen)]
    new_names: dict[str, str] = {}
    for text in renames:
        old, new = _old_and_new(text, names)
        if not (old and new):
            raise InputError(f"--rename takes OLD=NEW; got {text!r}")
        new_names |= dict.fromkeys(_matching(old, names, "--rename"), new)
    renamed = runs["configuration"].replace(new_names)
    if renamed.nunique() < runs["configuration"].nunique():
        raise InputError("--rename would give two configurations the same name")
    return classified(runs.assign(configuration=renamed))


def _old_and_new(text: str, names: list[str]) -> tuple[str, str]:
    """Either name may hold a ``=``, so the longest known name at the start is the old one."""
    known = [name for name in names if text.startswith(f"{name}=")]
    old = max(known, key=len) if known else text.rpartition("=")[0]
    return old.strip(), text[len(old) + 1 :].strip()


def _matching(pattern: str, names: list[str], flag: str) -> list[str]:
    found = [pattern] if pattern in names else [n for n in names if fnmatchcase(n, pattern)]
    if not found:
        raise InputError(f"{flag} {pattern}: the configurations are {', '.join(map(repr, names))}")
    return found
