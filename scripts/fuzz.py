"""Fuzzes the readers. Any exception but `InputError` is a finding.

Install atheris into .venv, then: .venv/bin/python scripts/fuzz.py CORPUS_DIR -max_total_time=600
"""

import contextlib
import sys
import warnings

import atheris

with atheris.instrument_imports(include=["rampsvm.data"]):
    from rampsvm.core.errors import InputError
    from rampsvm.data import arff, containers  # noqa: F401 (loaded lazily, and so else not instrumented)
    from rampsvm.data.dataset import assign_roles
    from rampsvm.data.reader import parse
    from rampsvm.data.table import ReadOptions


def read(data: bytes) -> None:
    options = ReadOptions(label="last" if len(data) % 3 == 0 else None)
    with contextlib.suppress(InputError), warnings.catch_warnings(action="ignore"):
        dataset = assign_roles(parse(data, options), options, regression=len(data) % 5 == 0)
        dataset.describe(None)
        assert dataset.matrix().shape[0] == len(dataset.labels) == len(dataset.table.lines)


if __name__ == "__main__":
    atheris.Setup(sys.argv, read)
    atheris.Fuzz()
