"""Built models: users' additions, and files that other solvers read."""

from pathlib import Path

import highspy
import numpy as np
import pyomo.environ as pyo
import pyscipopt
import pytest
from oracle import enumerated_optimum
from samples import ROOT, A, B, blobs, write_csv
from test_formulations import LOSS_OPTIONS, VARIANTS, small_problem

from rampsvm import InputError, Problem, build_model, export_model, solve, solve_model
from rampsvm.mip.abilities import formulations, is_quadratic

ROUTES = [("scip", "big-m"), ("scip", "indicator"), ("highs", "big-m")]


@pytest.mark.parametrize(("solver", "formulation"), ROUTES)
def test_an_unchanged_model_gives_the_optimum_and_holds_it(solver, formulation):
    model = build_model(Problem(*B), formulation)
    assert pyo.value(model.objective) == pytest.approx(2.5)
    result = solve_model(model.clone(), solver)
    assert (result.status, result.details["restricted"]) == ("optimal", False)
    assert solve_model(model, solver).objective == pytest.approx(2.5)
    assert (model.w[0].value, model.z[4].value) == pytest.approx((1, 1))


@pytest.mark.parametrize("most", [0, 1, 2])
@pytest.mark.parametrize(("solver", "formulation"), ROUTES)
def test_a_cap_on_the_outliers(solver, formulation, most):
    X, y = blobs(10, 2, distance=8, flips=3)
    model = build_model(Problem(X, y, loss="step", C=5), formulation)
    model.few = pyo.Constraint(expr=sum(model.z.values()) <= most)
    expected = enumerated_optimum(
        X, y, np.full(10, 5), "step", allowed=lambda out: out.sum() <= most
    )
    result = solve_model(model, solver)
    if np.isinf(expected):
        assert result.objective is None
        assert result.status == ("infeasible" if formulation == "indicator" else "inaccurate")
    else:
        assert result.status == "optimal" and len(result.outliers) <= most
        assert result.objective == pytest.approx(expected, rel=1e-4)


@pytest.mark.parametrize(("solver", "formulation"), ROUTES)
def test_a_sign_on_a_weight_undoes_the_tightening(solver, formulation):
    """With w ≤ 0 the constant classifier is best: it pays 2 for each of the two positive rows."""
    model = build_model(Problem(*B), formulation)
    model.w[0].setub(0)
    result = solve_model(model, solver)
    assert result.status == "optimal" and result.objective == pytest.approx(4, rel=1e-4)
    assert result.w[0] <= 1e-6 and model.w[0].value == pytest.approx(result.w[0], abs=1e-5)


@pytest.mark.parametrize(("solver", "formulation"), ROUTES)
def test_a_solution_far_outside_the_first_ranges_is_found(solver, formulation):
    model = build_model(Problem(*B), formulation)
    model.steep = pyo.Constraint(expr=model.w[0] >= 30)
    result = solve_model(model, solver)
    assert result.status == "optimal" and result.objective == pytest.approx(452, rel=1e-4)


def test_a_row_forced_out_pays_its_price():
    model = build_model(Problem(*A))
    model.z[0].fix(1)
    assert solve_model(model).objective == pytest.approx(2.5, rel=1e-4)


def test_a_constraint_on_b_needs_bounds_or_indicators():
    """With b ≥ 50, meeting any negative row takes w > 25, so both are given up."""
    for formulation in ("big-m", "indicator"):
        model = build_model(Problem(*A), formulation)
        model.far = pyo.Constraint(expr=model.b >= 50)
        if formulation == "big-m":
            with pytest.raises(InputError, match="Give b bounds"):
                solve_model(model)
            model.b.bounds = (-100, 100)
        result = solve_model(model)
        assert result.status == "optimal" and result.objective == pytest.approx(4, rel=1e-4)


@pytest.mark.parametrize("solver", ["scip", "highs"])
def test_a_convex_model_takes_constraints(solver):
    model = build_model(Problem(*A, loss="hinge"))
    model.flat = pyo.Constraint(expr=model.w[0] <= 0.5)
    result = solve_model(model, solver)
    assert result.status == "optimal" and result.objective == pytest.approx(1.125, rel=1e-4)


def test_changes_that_are_not_additions_are_refused():
    changes = {
        "objective has been changed": lambda m: m.objective.set_value(m.b),
        "deactivated": lambda m: m.margin[0].deactivate(),
        "use scip": lambda m: m.add_component("disc", pyo.Constraint(expr=m.w[0] ** 2 <= 1)),
    }
    for message, change in changes.items():
        model = build_model(Problem(*B))
        change(model)
        with pytest.raises(InputError, match=message):
            solve_model(model, "highs")
    with pytest.raises(InputError, match="build_model"):
        solve_model(pyo.ConcreteModel())


def read_by_scip(path):
    scip = pyscipopt.Model()
    scip.hideOutput()
    scip.readProblem(str(path))
    return scip


def optimum_by_scip(path):
    scip = read_by_scip(path)
    scip.setParams({"limits/gap": 1e-5, "limits/time": 60})
    scip.optimize()
    assert scip.getStatus() in ("optimal", "gaplimit")
    return scip.getObjVal()


@pytest.mark.parametrize("variant", VARIANTS, ids=str)
@pytest.mark.parametrize("options", LOSS_OPTIONS, ids=str)
def test_other_solvers_read_each_export(options, variant, tmp_path):
    problem = small_problem({**options, **variant})
    optimum = pytest.approx(solve(problem, "scip").objective, rel=2e-4)
    for formulation in formulations(problem):
        model = build_model(problem, formulation, tighten=formulation == "big-m")
        for kind in ("lp", "mps", "nl") if is_quadratic(problem) else ("nl",):
            path = export_model(model, tmp_path / f"{formulation}.{kind}")[0]
            assert optimum_by_scip(path) == optimum, path.name
            quadratic_mip = problem.loss.capped and problem.norm == "l2"
            if kind != "nl" and formulation != "indicator" and not quadratic_mip:
                highs = highspy.Highs()
                highs.silent()
                assert highs.readModel(str(path)) != highspy.HighsStatus.kError
                highs.run()
                assert highs.getObjectiveValue() == optimum, path.name


@pytest.mark.parametrize("kind", ["lp", "mps", "nl"])
@pytest.mark.parametrize("words", [[], ["--norm", "l1"], ["--no-tighten", "--loss", "step"]])
def test_scip_accepts_the_exported_start(run, kind, words):
    path = write_csv(Path("b.csv"), B[0] + 1, B[1])
    assert run("export", path, "-o", f"b.{kind}", *words).exit_code == 0
    scip = read_by_scip(f"b.{kind}")
    start = scip.readSolFile("b.sol")
    assert scip.checkSol(start, original=True)
    assert scip.getSolObjVal(start) == pytest.approx(optimum_by_scip(f"b.{kind}"), rel=1e-4)


def test_export_refuses_what_a_format_cannot_hold(run):
    path = write_csv(Path("b.csv"), *B)
    assert (
        "export as .nl" in run("export", path, "-o", "b.lp", "--loss", "hinge", "--power", 3).stderr
    )
    assert ".lp, .mps or .nl" in run("export", path, "-o", "b.gms").stderr
    assert list(Path().iterdir()) == [path]


def test_the_files_in_models_are_current(run):
    commands = (ROOT / "models/commands.txt").read_text().splitlines()
    for command in commands:
        words = [ROOT / "models" / w if w.endswith(".csv") else w for w in command.split()]
        assert run(*words).exit_code == 0
        name = words[words.index("-o") + 1]
        assert tokens(Path(name)) == tokens(ROOT / "models" / name), f"run: rampsvm {command}"
        assert f"`{name}`" in (ROOT / "models/README.md").read_text()
    assert len(commands) == len([*ROOT.glob("models/*.lp"), *ROOT.glob("models/*.nl")])


def tokens(path):
    def token(word):
        try:
            return pytest.approx(float(word), rel=1e-6, abs=1e-9)
        except ValueError:
            return word

    return [token(word) for word in path.read_text().split()]
