"""`read_problem`: a data file as a problem."""

from collections.abc import Mapping
from dataclasses import fields
from os import PathLike, fspath
from typing import Any

from rampsvm.core.constraints import with_constraints_resolved
from rampsvm.core.options import LOSS, LOSSES
from rampsvm.core.problem import Problem
from rampsvm.data.constraints import read_constraints
from rampsvm.data.dataset import Dataset
from rampsvm.data.reader import naming_file, read
from rampsvm.data.table import ReadOptions


def read_problem(path: str | PathLike[str], **options: Any) -> Problem:
    """The problem that ``rampsvm solve`` would make of a file.

    Parameters
    ----------
    path : str or path
        In any format that the commands read.
    **options
        Keywords of `Problem`, and the flags that say how to read a file: ``format``, ``label``,
        ``ignore``, ``weight``, ``header``, ``encoding``, ``delimiter``, ``decimal`` and ``sheet``.
        ``constraints`` may be the path of their table.

    Examples
    --------
    >>> read_problem("instances/cluster-n60-d2.txt", C=10)
    Problem(60 × 2, loss='ramp', C=10, kernel='linear', bias='free')
    """
    names = {each.name for each in fields(ReadOptions)} - {"trusted"}
    reading = {name: options.pop(name) for name in names & options.keys()}
    for name in {"label", "weight"} & reading.keys():
        reading[name] = reading[name] if reading[name] is None else str(reading[name])
    ignored = reading.get("ignore") or ()
    reading["ignore"] = tuple(map(str, [ignored] if isinstance(ignored, str | int) else ignored))
    if isinstance(options.get("constraints"), str | PathLike):
        options["constraints"] = read_constraints(fspath(options["constraints"]))
    regression = LOSSES[options.get("loss", LOSS)].regression
    dataset = read(fspath(path), ReadOptions(**reading), regression)
    with naming_file(fspath(path)):
        return problem_of(dataset.without_dates(), options)


def problem_of(dataset: Dataset, options: Mapping[str, Any]) -> Problem:
    """`options` are keywords of `Problem`, whose constraints may name the file's columns."""
    X = dataset.kernel_matrix() if options.get("kernel") == "precomputed" else dataset.matrix()
    d = X.shape[1]
    options = with_constraints_resolved(options, d, lambda: dataset.feature_names(d))
    return Problem(X, dataset.labels, **{"sample_weight": dataset.weights, **options})
