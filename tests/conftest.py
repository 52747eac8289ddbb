import gc
import json
import os
import signal
from collections import Counter

import pytest
from click.testing import CliRunner

from rampsvm.cli import main

# A shell's background job ignores Ctrl-C, and would pass that on to the commands under test.
signal.signal(signal.SIGINT, signal.default_int_handler)
APART = {"mix_stderr": False} if hasattr(CliRunner(), "mix_stderr") else {}  # before Click 8.2


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """Marks most of a grid's cases as volume. A run that asks for more cases gets them all."""
    seen = Counter()
    for item in items:
        grid, test = item.get_closest_marker("grid"), item.nodeid.partition("[")[0]
        if grid and seen[test] % grid.args[0] and not {"EXACT_CASES", "ALL_PAIRS"} & {*os.environ}:
            item.add_marker("volume")
        seen[test] += 1


def pytest_collection_finish():
    """The libraries are loaded by now, and searching them for garbage would slow every test."""
    gc.freeze()


@pytest.fixture
def run(tmp_path, monkeypatch):
    """Runs a command in a scratch folder, and fails on a traceback."""
    monkeypatch.chdir(tmp_path)

    def invoke(*words, input=None):
        outcome = CliRunner(**APART).invoke(
            main, list(map(str, words)), input, catch_exceptions=False
        )
        if "--json" in words:
            outcome.records = [json.loads(line) for line in outcome.stdout.splitlines()]
        return outcome

    return invoke
