"""A copy of the package gains losses, a variant, a solver and a back end, from one file each."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from samples import ROOT, write_csv

from rampsvm import InputError
from rampsvm.core.loss import check_shape
from rampsvm.core.losses.hinge import Hinge
from rampsvm.core.losses.ramp import Ramp


@pytest.fixture
def extended(tmp_path):
    package, here = tmp_path / "rampsvm", Path(__file__).parent
    shutil.copytree(ROOT / "rampsvm", package, ignore=shutil.ignore_patterns("__pycache__"))
    shutil.copy(here / "smooth_hinge.py", package / "core/losses")
    shutil.copy(here / "steep_ramp.py", package / "core/losses")
    shutil.copy(here / "max_weight.py", package / "core/variants")
    write_csv(tmp_path / "five.csv", np.array([[-2.0], [-1], [1], [2], [20]]), [0, 0, 1, 1, 0])
    shutil.copy(here / "milp.py", package / "solvers/mip/backends")
    shutil.copy(here / "centroids.py", package / "solvers/methods")
    write_csv(tmp_path / "two.csv", np.array([[-1.0], [1.0]]), [0, 1])

    def run(*words):
        command = [sys.executable, "-m", "rampsvm", *map(str, words)]
        variables = {**os.environ, "NUMBA_DISABLE_JIT": "1"}  # a copy would compile all again
        return subprocess.run(command, cwd=tmp_path, env=variables, capture_output=True, text=True)

    return run


def outcome(ran):
    record = json.loads(ran.stdout)
    return record["status"], pytest.approx(record["objective"], rel=1e-4)


@pytest.mark.parametrize("solver", ["native", "scip", "highs"])
@pytest.mark.grid(3)
def test_a_new_loss(extended, solver):
    """With σ = 1 the objective is w²/2 + (1 − w)², which is least at w = 2/3."""
    ran = extended("solve", "two.csv", "--loss", "smooth-hinge", "--solver", solver, "--json")
    assert outcome(ran) == ("optimal", 1 / 3)


@pytest.mark.parametrize(
    ("words", "optimum"),
    [
        # w = 1 meets four margins, and the fifth row costs the height: ½ + C.
        (["--loss", "steep-ramp", "-C", 0.5], 1.0),
        # At w = ½ the two inner rows are short by ½ each, and the fifth costs 2: ⅛ + 1 + 2.
        (["--max-weight", 0.5], 3.125),
    ],
    ids=["a capped loss of another slope", "a variant"],
)
@pytest.mark.grid(2)
def test_a_new_problem_is_solved_natively_on_scip_and_with_a_proof(extended, words, optimum):
    words = ["solve", "five.csv", *words, "--json"]
    assert outcome(extended(*words, "--solver", "scip", "--cold")) == ("optimal", optimum)
    assert outcome(extended(*words, "--proof", "proofs", "--out", "out")) == ("optimal", optimum)
    assert "Checked the proofs of 1 " in extended("verify", "out").stdout


def test_a_new_solver(extended):
    """Its plane has w = 1 and no loss. That is the optimum, but it proves nothing."""
    words = ["solve", "two.csv", "--solver", "centroids", "--json"]
    assert outcome(extended(*words)) == ("heuristic", 1 / 2)
    assert "a proof does not cover the centroids solver" in extended(*words, "--proof", "p").stderr
    assert "two classes, with no bound" in extended("solvers").stdout


def test_a_new_back_end(extended):
    words = ["solve", "two.csv", "--solver", "milp", "--no-tighten", "--json"]
    assert outcome(extended(*words, "--norm", "l1")) == ("optimal", 1)
    assert "SciPy has no quadratic objectives" in extended(*words).stderr
    assert all(name in extended("solve", "--help").stdout for name in ("milp", "smooth-hinge"))


class Steep(Ramp):
    def of_rows(self, y, scores):
        return np.clip(3 * (1 - y * scores), 0, self.cap)


class Rounded(Ramp):
    def of_rows(self, y, scores):
        return np.minimum(np.maximum(1 - y * scores, 0) ** 2, self.cap)


class Clipped(Hinge):
    def of_rows(self, y, scores):
        return np.clip(1 - y * scores, 0, 2)


@pytest.mark.parametrize("kind", [Steep, Rounded, Clipped])
def test_a_loss_of_another_shape_than_it_declares_is_refused(kind):
    with pytest.raises(InputError, match="cannot take"):
        check_shape(kind())
