"""Merges identical rows. A *sample* is such a merged row, and has their total cost."""

from itertools import pairwise
from typing import NamedTuple

import numpy as np

from rampsvm.core.limits import densify
from rampsvm.core.problem import Problem
from rampsvm.numerics.arrays import (
    Bools,
    Floats,
    Ints,
    Matrix,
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
    """The pairs of samples that are equal but for their label, and may each go either way."""
    kept: Bools
    given_up: Bools
    """The samples that the problem keeps, and those that it gives up."""


def merge_rows(problem: Problem, columns: Ints) -> Merged:
    """The distinct samples, with dense features. A linear problem keeps only these columns."""
    features = _dense_features(problem, columns)
    # A kernel's features are rounded: those of equal rows can differ, and those of different rows
    # can be equal. So its rows are compared as they were given.
    compared = features if problem.kernel.linear else _comparable(problem.X)
    if problem.restrictions.give_up:  # where such rows lie does not matter, so they merge
        compared = np.where(problem.given_up[:, None], 0.0, compared)

    live = problem.costs.nonzero()[0]
    first_of_live, sample_of_live = identical_rows(compared[live], _merge_keys(problem)[live])
    first = live[first_of_live]
    sample_of_row = np.full(problem.n, -1)
    sample_of_row[live] = sample_of_live

    ones = np.ones(len(first))
    X = features[first]
    if problem.bias == "penalized":
        X = np.column_stack([X, ones])
    kept, given_up = problem.kept[first], problem.given_up[first]
    trusted = problem.trusted[first] | kept
    counts, limits = np.zeros(len(first)), np.zeros(len(first), np.int64)
    for number, limit in enumerate(problem.outlier_limits):
        members = limit.rows[first] & ~kept
        counts[members] = np.bincount(sample_of_live)[members]
        limits[members] = number
    samples = Rows(
        X=X,
        y=problem.y[first],
        targets=ones,
        units=ones,
        costs=np.bincount(sample_of_live, problem.costs[live]).astype(float),
        trusted=trusted,
        counts=counts,
        limits=limits,
        scales=ones,
    )
    contradictions = _contradictions(problem, compared[first], trusted | given_up)
    return Merged(samples, sample_of_row, contradictions, kept, given_up)


def _comparable(X: Matrix) -> Floats:
    """Dense rows that are equal only where those of X are. A sparse row becomes one number."""
    if not is_sparse(X):
        return X
    numbers: dict[tuple[bytes, bytes], int] = {}
    number_of_row = np.empty((X.shape[0], 1))
    for row, (start, end) in enumerate(pairwise(X.indptr)):
        entries = X.indices[start:end].tobytes(), X.data[start:end].tobytes()
        number_of_row[row] = numbers.setdefault(entries, len(numbers))
    return number_of_row


def _contradictions(problem: Problem, X: Floats, is_decided: Bools) -> Ints:
    if problem.loss.regression or not has_identical_rows(X):
        return np.empty((0, 2), np.int64)
    undecided = np.flatnonzero(~is_decided)
    _, site = identical_rows(X[undecided], np.zeros(len(undecided)))
    order = np.argsort(site)
    shares_its_site = np.flatnonzero(np.diff(site[order]) == 0)
    return undecided[np.column_stack([order[shares_its_site], order[shares_its_site + 1]])]


def _dense_features(problem: Problem, columns: Ints) -> Floats:
    if not problem.kernel.linear:
        return kernel_features(problem)
    return densify(take_columns(problem.X, columns)) if is_sparse(problem.X) else problem.X


def _merge_keys(problem: Problem) -> Floats:
    """Equal only for rows of one label or value that are trusted, kept and given up alike."""
    if problem.loss.regression:
        positive = np.unique(problem.y, return_inverse=True)[1] + 1.0
    else:
        positive = problem.y + 2
    if problem.restrictions.keep or problem.restrictions.give_up:
        kinds = np.column_stack([positive, problem.kept, problem.given_up])
        positive = np.unique(kinds, axis=0, return_inverse=True)[1].ravel() + 1.0
    return np.where(problem.trusted, -positive, positive)
