"""`keep`, `give_up` and limits by class, beyond the enumeration in `test_variants`."""

import gzip
import json
from pathlib import Path

import numpy as np
import pandas as pd
import pyomo.environ as pyo
import pytest
from samples import B, blobs, write_csv

from rampsvm import (
    InputError,
    Problem,
    RampSVC,
    audit,
    build_model,
    checker,
    export_model,
    solve,
    solve_model,
    solve_path,
)
from rampsvm.core.control import Control
from rampsvm.core.settings import Settings
from rampsvm.solvers.proofs.parts import packed
from rampsvm.solvers.search.groups.group import Group

X, y = blobs(24, 2, distance=3, flips=4)
ASKED = [{"keep": [0]}, {"give_up": [6, 9]}, {"max_outliers": {1: 1, -1: 3}}]


def test_values_worked_by_hand():
    assert solve(Problem(*B, keep=[4])).objective == pytest.approx(4, rel=1e-4)
    assert solve(Problem(*B, max_outliers={-1: 0})).objective == pytest.approx(4, rel=1e-4)
    assert solve(Problem(*B, max_outliers={1: 0})).objective == pytest.approx(2.5, rel=1e-4)
    result = solve(Problem(*B, give_up=[1]))  # 2 and 20 meet their margins at w = −1/9
    assert result.objective == pytest.approx(4 + 1 / 162) and result.outliers.tolist() == [0, 1]
    assert solve(Problem(*B, loss="step", keep=[0, 2, 4])).status == "infeasible"
    assert solve(Problem(*B, give_up=[0, 4], max_outliers=1)).status == "infeasible"


@pytest.mark.parametrize("kernel", ["linear", "rbf"])
@pytest.mark.parametrize("asked", ASKED, ids=str)
@pytest.mark.grid(3)
def test_scip_agrees_and_the_proof_holds(asked, kernel, tmp_path):
    problem = Problem(X[:16], y[:16], kernel=kernel, C=3, **asked)
    ours, theirs = solve(problem, proof=tmp_path), solve(problem, "scip", cold=True)
    assert ours.status == theirs.status == "optimal"
    assert theirs.details["solver_bound"] == pytest.approx(ours.objective, rel=3e-4)
    assert checker.check(ours.proof).claim["bound"] == ours.bound


@pytest.mark.parametrize(
    ("asked", "loosened"),
    [({"keep": [4]}, []), ({"give_up": [2]}, []), ({"max_outliers": {-1: 0}}, [1, None])],
    ids=str,
)
def test_a_proof_does_not_hold_without_its_restriction(asked, loosened, tmp_path):
    path = Path(solve(Problem(*B, **asked), proof=tmp_path).proof)
    claim, *rest = map(json.loads, gzip.decompress(path.read_bytes()).splitlines())
    path.write_bytes(packed([claim | dict.fromkeys(asked, loosened), *rest]))
    with pytest.raises(checker.Refusal):
        checker.check(path)


def test_fixed_z_and_class_sums_reach_the_native_solver():
    model = build_model(Problem(X, y))
    model.z[0].fix(0)
    model.z[6].fix(1)
    model.nine = pyo.Constraint(expr=2 * model.z[9] >= 1)
    model.few = pyo.Constraint(expr=sum(model.z[i] for i in model.rows if y[i] < 0) <= 2)
    ours = solve_model(model)
    assert (ours.solver, ours.problem["keep"], ours.problem["give_up"]) == ("native", (0,), (6, 9))
    assert ours.problem["max_outliers"] == {-1: 2}
    assert pyo.value(model.objective) == pytest.approx(ours.objective)
    for cold in (True, False):
        theirs = solve_model(model, "scip", cold=cold)
        assert theirs.status == "optimal" and theirs.given["tightening"] <= (not cold)
        assert theirs.objective == pytest.approx(ours.objective, rel=3e-4)

    model.pair = pyo.Constraint(expr=model.z[1] + model.z[2] <= 1)
    assert solve_model(model).solver == "scip"


def test_rows_are_named_as_trusted_ones_are():
    frame = pd.DataFrame(B[0], index=list("abcde"))
    for rows in ([4], np.arange(5) == 4, pd.Index(["e"])):
        assert Problem(frame, B[1], keep=rows).options()["keep"] == (4,)
    assert Problem(*B, keep=[], give_up=[], max_outliers={}).variants == []


@pytest.mark.parametrize(
    ("asked", "fault"),
    [
        ({"keep": [1, 2], "give_up": [2]}, "row 2 is both kept and given up"),
        ({"trusted": [2], "give_up": [2]}, "row 2 is both trusted and given up"),
        ({"give_up": [0, 1, 2, 3, 4]}, "every row is given up"),
        ({"keep": [5]}, "row numbers from 0 to 4"),
        ({"keep": [1], "loss": "hinge"}, "keep needs one of the losses"),
        ({"max_outliers": {"spam": 1}}, r"names 'spam'; the classes are \[-1, 1\]"),
        ({"max_outliers": {1: -1}}, "max_outliers of 1"),
        ({"max_outliers": {1: 1}, "loss": "ramp-regression"}, "a regression has none"),
    ],
)
def test_bad_input_is_refused(asked, fault):
    with pytest.raises(InputError, match=fault):
        Problem(*B, **asked)


def test_the_command_takes_them_and_its_records_verify(run, tmp_path):
    write_csv(tmp_path / "b.csv", B[0], np.where(B[1] > 0, "ham", "spam"))
    words = [
        "--keep",
        "0,3",
        "--give-up",
        "2",
        "--max-outliers",
        "spam=0",
        "--max-outliers",
        "ham=2",
    ]
    (record,) = run("solve", "b.csv", *words, "--proof", "p", "--out", "r", "--json").records
    assert record["status"] == "optimal" and record["problem"]["max_outliers"] == {
        "ham": 2,
        "spam": 0,
    }
    assert run("verify", "r").exit_code == run("report", "r").exit_code == 0
    assert "eggs" in run("solve", "b.csv", "--max-outliers", "eggs=1").stderr
    assert run("solve", "b.csv", "--keep", "one").exit_code == 2


def test_an_estimator_limits_each_class_in_each_pair():
    points = np.r_[B[0], [[-30], [-31]]]
    labels = np.array(list("aabbacc"))
    assert 4 in RampSVC().fit(points, labels).outliers_
    assert "a" not in labels[RampSVC(max_outliers={"a": 0}).fit(points, labels).outliers_]


def test_a_group_of_rows_that_are_all_given_up_proves_their_prices():
    control = Control(Problem(X, y, give_up=list(range(10))), Settings())
    control.offer_constants()
    group = Group(control, np.arange(10), 0.5, seed=0)
    group.search(Settings(), 1e8, lambda dive: 7)
    assert 19.8 < group.bound <= 20


@pytest.mark.parametrize("asked", ASKED, ids=str)
def test_a_checkpoint_a_path_and_an_export_take_them(asked, tmp_path):
    problem = Problem(*blobs(40, 4, flips=4), **asked)
    optimum = solve(problem).objective
    assert solve(problem, checkpoint=tmp_path / "c", node_limit=2).status == "node_limit"
    resumed = solve(problem, checkpoint=tmp_path / "c")
    assert resumed.details["runs"] == 2 and resumed.objective == pytest.approx(optimum, rel=2e-4)
    assert solve_path(problem, [0.1, 1])[-1].objective == pytest.approx(optimum, rel=2e-4)
    export_model(build_model(problem), tmp_path / "model.lp")
    assert next(iter(asked)) in (tmp_path / "model.lp").read_text()


def test_audit_refuses_rows_to_keep():
    with pytest.raises(InputError, match="mark rows as trusted"):
        audit(*B, keep=[4])
