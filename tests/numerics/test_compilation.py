"""The compiled loops also run interpreted, and without our use of Numba's private parts."""

import json
import os
import subprocess
import sys

import pytest
from samples import ROOT, blobs

from rampsvm import Problem, solve

CASES = [
    ({"loss": "ramp"}, "box"),
    ({"loss": "step"}, "box"),
    ({"loss": "ramp"}, "sample"),
    ({"loss": "hinge", "kernel": "rbf"}, "auto"),
]
PROGRAM = """
import json, sys
{}
from samples import blobs
from rampsvm import Problem, solve
problems = [(Problem(*blobs(12, flips=2), **each), s) for each, s in json.loads(sys.argv[1])]
results = [solve(problem, search=search, time_limit=None) for problem, search in problems]
print(json.dumps([(result.status, result.objective) for result in results]))
"""


def check(cases, setup="", **variables):
    words = [sys.executable, "-W", "error::RuntimeWarning", "-c", PROGRAM.format(setup)]
    variables = {**os.environ, "PYTHONPATH": str(ROOT / "tests/support"), **variables}
    found = json.loads(subprocess.check_output([*words, json.dumps(cases)], env=variables))
    expected = [solve(Problem(*blobs(12, flips=2), **each)).objective for each, _ in cases]
    assert found == [["optimal", pytest.approx(value, rel=1e-4)] for value in expected]


def test_every_solver_runs_interpreted():
    check(CASES, NUMBA_DISABLE_JIT="1")


def test_a_numba_that_is_not_known_compiles_by_its_public_interface(tmp_path):
    setup = "import numba; numba.version_info = numba.version_info._replace(short=(9, 9))\n"
    setup += "from rampsvm.numerics import linking; assert not linking.ONLY_LINKED"
    check(CASES[-1:], setup, NUMBA_CACHE_DIR=str(tmp_path))


def test_compile_reports_every_part(run):
    outcome = run("compile")
    assert outcome.exit_code == 0 and "(6 of 6)" in outcome.stderr
