"""Merges identical rows. A *sample* is such a merged row, and has their total cost."""

from typing import NamedTuple

import numpy as np

from rampsvm.core.limits import densify
from rampsvm.core.problem import Problem
from rampsvm.numerics.arrays import (
    Bools,
    Floats,
    Ints,
    has_identical_rows,
    identical_rows,
    is_sparse,
    take_columns,
)
from rampsvm.presolve.features import kernel_features
from rampsvm.presolve.rows import Rows


class Merged(NamedTuple):
    samples: Rows
    sample_of_row: Ints
    """For each of the problem's rows, its sample. It is −1 for a row that costs nothing."""
    contradictions: Ints
    """The pairs of samples that are equal but for their label, and neither of which is trusted."""


def merge_rows(problem: Problem, columns: Ints) -> Merged:
    """The distinct samples, with dense features. A linear problem keeps only these columns."""
    features = _dense_features(problem, columns)
    # A kernel's features of equal rows differ by rounding, so such rows are compared as given.
    is_given_dense = not problem.kernel.linear and not is_sparse(problem.X)
    compared = problem.X if is_given_dense else features

    live = problem.costs.nonzero()[0]
    first_of_live, sample_of_live = identical_rows(compared[live], _merge_keys(problem)[live])
    first = live[first_of_live]
    sample_of_row = np.full(problem.n, -1)
    sample_of_row[live] = sample_of_live

    ones = np.ones(len(first))
    X = features[first]
    if problem.bias == "penalized":
        X = np.column_stack([X, ones])
    trusted = problem.trusted[first]
    counts = np.zeros(len(first))
    if problem.max_outliers is not None:
        counts[~trusted] = np.bincount(sample_of_live)[~trusted]
    samples = Rows(
        X=X,
        y=problem.y[first],
        targets=ones,
        units=ones,
        costs=np.bincount(sample_of_live, problem.costs[live]).astype(float),
        trusted=trusted,
        counts=counts,
        limits=np.zeros(len(first), np.int64),
        scales=ones,
    )
    return Merged(samples, sample_of_row, _contradictions(problem, compared[first], trusted))


def _contradictions(problem: Problem, X: Floats, trusted: Bools) -> Ints:
    if problem.loss.regression or not has_identical_rows(X):
        return np.empty((0, 2), np.int64)
    capped = np.flatnonzero(~trusted)
    _, site = identical_rows(X[capped], np.zeros(len(capped)))
    order = np.argsort(site)
    shares_its_site = np.flatnonzero(np.diff(site[order]) == 0)
    return capped[np.column_stack([order[shares_its_site], order[shares_its_site + 1]])]


def _dense_features(problem: Problem, columns: Ints) -> Floats:
    if not problem.kernel.linear:
        return kernel_features(problem)
    return densify(take_columns(problem.X, columns)) if is_sparse(problem.X) else problem.X


def _merge_keys(problem: Problem) -> Floats:
    """Equal only for rows that have the same label or value, and are both trusted or both not."""
    if problem.loss.regression:
        positive = np.unique(problem.y, return_inverse=True)[1] + 1.0
    else:
        positive = problem.y + 2
    return np.where(problem.trusted, -positive, positive)
