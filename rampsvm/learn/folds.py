"""Samples of the rows, and folds that split no group."""

from collections.abc import Sequence

import numpy as np

from rampsvm.core.errors import InputError
from rampsvm.learn.task import Task
from rampsvm.numerics.arrays import Ints

Fold = tuple[Ints, Ints]
"""The rows to fit on, and those that are held out."""
Folds = Sequence[Fold]

FOLDS = 5  # as in scikit-learn
ROWS = 3_000  # enough to rank eight values of C
_MOST_HELD_OUT = 10_000
_MANY_ROWS = 1_500  # of which one fold is enough for a score, or a calibration


def sample_rows(task: Task, size: int, seed: int) -> Ints:
    """About so many rows of positive weight, by class, and in random order within each."""
    rows = np.random.default_rng(seed).permutation(np.flatnonzero(task.weights > 0))
    rows = rows[np.argsort(task.y[rows], kind="stable")]
    return rows[np.linspace(0, len(rows) - 1, min(size, len(rows))).round().astype(int)]


def make_folds(task: Task, count: int, seed: int, size: int = ROWS) -> Folds:
    """Stratified folds that split no group, of a sample of the rows if there are many."""
    rows = sample_rows(task, size, seed)
    groups = None if task.groups is None else task.groups[rows]
    fold = _dealt(task.y[rows], groups, count, task.classes is None)
    return usable(task, [(np.sort(rows[fold != k]), rows[fold == k]) for k in range(count)])


def deal_folds(
    y: np.ndarray, groups: Ints | None, count: int, seed: int, are_numbers: bool
) -> Ints:
    """Each row's fold, of stratified ones that split no group."""
    rows = np.random.default_rng(seed).permutation(len(y))
    rows = rows[np.argsort(y[rows], kind="stable")]
    fold = np.empty(len(y), dtype=np.int64)
    fold[rows] = _dealt(y[rows], None if groups is None else groups[rows], count, are_numbers)
    return fold


def _dealt(y: np.ndarray, groups: Ints | None, count: int, are_numbers: bool) -> Ints:
    """For rows in the order of y. Within a class, the largest group is dealt first."""
    if groups is None:
        return np.arange(len(y)) % count
    _, first, group, sizes = np.unique(
        groups, return_index=True, return_inverse=True, return_counts=True
    )
    order = np.lexsort((first, -sizes, np.zeros(len(first)) if are_numbers else y[first]))
    return np.argsort(order)[group] % count


def full_size_folds(task: Task, seed: int, count: int = FOLDS) -> Folds:
    """Folds of all the rows, so that their models are like the final one. Only enough of them."""
    folds = make_folds(task, count, seed, size=len(task.y))
    if len(task.y) <= _MANY_ROWS:
        return folds
    return [(fit, held[:: 1 + len(held) // _MOST_HELD_OUT]) for fit, held in folds[:1]]


def usable(task: Task, folds: Folds) -> Folds:
    """Those with rows to judge, and enough classes to train on."""
    needed = 1 if task.classes is None else 2
    return [
        (fit, held)
        for fit, held in folds
        if task.weights[held].any() and len(np.unique(task.y[fit][task.weights[fit] > 0])) >= needed
    ]


def groups_per_class(y: Ints, groups: Ints) -> Ints:
    """For each class, in how many groups it occurs."""
    count = groups.max() + 1
    return np.bincount(np.unique(y * count + groups) // count)


def check_groups(task: Task) -> None:
    """Refuse the user's groups if a model without one of them could never be judged on it."""
    if task.groups is None:
        return
    counted = task.weights > 0
    groups = task.groups[counted]
    if len(np.unique(groups)) < 2:
        raise InputError("all rows are in one group, so none can be held out")
    if task.classes is None:
        return
    if groups_per_class(task.y[counted], groups).max() < 2 or not make_folds(task, FOLDS, 0):
        raise InputError(
            "too few groups to hold any out: the other groups would lack its classes. "
            "Use smaller groups, or none"
        )
