"""Built models: users' additions, and files that other solvers read."""

import io
from pathlib import Path

import cplex
import gurobipy
import highspy
import numpy as np
import pyomo.environ as pyo
import pyscipopt
import pytest
from oracle import enumerated_optimum
from samples import GENERAL, LOSS_OPTIONS, ROOT, VARIANTS, A, B, blobs, small_problem, write_csv

from rampsvm import InputError, Problem, build_model, export_model, solve, solve_model
from rampsvm.solvers.mip.abilities import formulations, is_quadratic
from rampsvm.solvers.mip.changes import is_feasible

ROUTES = [(s, "big-m") for s in GENERAL] + [(s, "indicator") for s in GENERAL if s != "highs"]


@pytest.mark.parametrize(("solver", "formulation"), ROUTES)
@pytest.mark.parametrize("tighten, start", [(True, 2.5), (False, 4)])
def test_an_unchanged_model_gives_the_optimum_and_holds_it(solver, formulation, tighten, start):
    model = build_model(Problem(*B), formulation, tighten=tighten)
    assert pyo.value(model.objective) == pytest.approx(start)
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
                solve_model(model, "scip")
            model.b.bounds = (-100, 100)
        result = solve_model(model, "scip")
        assert result.status == "optimal" and result.objective == pytest.approx(4, rel=1e-4)


@pytest.mark.parametrize("solver", GENERAL)
def test_a_convex_model_takes_constraints(solver):
    model = build_model(Problem(*A, loss="hinge"))
    model.flat = pyo.Constraint(expr=model.w[0] <= 0.5)
    result = solve_model(model, solver)
    assert result.status == "optimal" and result.objective == pytest.approx(1.125, rel=1e-4)


def replace_margins(model):
    model.del_component("margin")
    model.margin = pyo.Constraint(expr=model.w[0] >= 0)


EDITS = {
    "the objective has been changed": lambda m: m.objective.set_value(m.b),
    "objective has been changed": lambda m: m.objective.set_sense(pyo.maximize),
    "objective second has been added": lambda m: m.add_component("second", pyo.Objective(expr=m.b)),
    r"margin\[0\] is deactivated": lambda m: m.margin[0].deactivate(),
    r"margin\[1\] has been changed": lambda m: m.margin[1].set_value(m.w[0] >= 3),
    r"margin\[2\] has been removed": lambda m: m.margin.__delitem__(2),
    r"margin\[0\] has been removed or replaced": replace_margins,
    r"score\[4\] has been changed": lambda m: m.score[4].set_value(-m.w[0]),
    r"xi\[0\] has been relaxed": lambda m: m.xi[0].setlb(-1),
    r"z\[4\] has been relaxed": lambda m: setattr(m.z[4], "domain", pyo.UnitInterval),
    r"z\[3\] has been relaxed": lambda m: m.z[3].set_value(0.5, True) or m.z[3].fix(),
    "implied.mine has been put": lambda m: m.implied.add_component(
        "mine", pyo.Constraint(expr=m.w[0] <= 0)
    ),
    "never: it can never hold": lambda m: m.add_component(
        "never", pyo.Constraint(expr=pyo.Constraint.Infeasible)
    ),
    "b: it is fixed at 3, outside": lambda m: m.b.fix(3) or m.b.setub(1),
    "domain has gaps": lambda m: setattr(m.w[0], "domain", pyo.RangeSet(-4, 4, 2)),
    "type 1 or 2": lambda m: m.add_component("three", pyo.SOSConstraint(var=m.xi, sos=3)),
    "between: ": lambda m: m.add_component(
        "between", pyo.Constraint(expr=pyo.inequality(-m.b, m.w[0], m.b))
    ),
    "tiny coefficient of t": lambda m: (
        m.add_component("t", pyo.Var()),
        m.add_component("steep", pyo.Constraint(expr=1e-10 * m.t + m.w[0] >= 3)),
    ),
    "model is deactivated": lambda m: m.deactivate(),
}


@pytest.mark.parametrize("message", EDITS)
def test_an_edit_is_refused_by_name_in_solving_and_in_export(message, tmp_path):
    model = build_model(Problem(*B))
    solve_model(model)
    EDITS[message](model)
    with pytest.raises(InputError, match=message):
        solve_model(model)
    with pytest.raises(InputError, match=message):
        export_model(model, tmp_path / "m.lp")
    assert not list(tmp_path.iterdir())


def test_only_a_built_model_and_an_able_solver_will_do():
    model = build_model(Problem(*B))
    model.disc = pyo.Constraint(expr=model.w[0] ** 2 <= 1)
    with pytest.raises(
        InputError, match="no nonlinear terms, which the constraint disc needs; use scip"
    ):
        solve_model(model, "highs")
    with pytest.raises(InputError, match="build_model"):
        solve_model(pyo.ConcreteModel())


@pytest.mark.parametrize(
    "limit",
    [
        lambda w: w**2 <= 0.25,
        lambda w: pyo.exp(w) <= np.exp(0.5),
        lambda w: abs(w) / 2 <= 0.25,
        lambda w: pyo.tanh(w) <= np.tanh(0.5),
        lambda w: -(2**w) >= -(2**0.5),
    ],
)
@pytest.mark.parametrize("solver", ["scip", "gurobi"])
def test_nonlinear_additions(limit, solver):
    """Each says w ≤ ½, which costs ⅛ + 1."""
    model = build_model(Problem(*A, loss="hinge"))
    model.limit = pyo.Constraint(expr=limit(model.w[0]))
    result = solve_model(model, solver)
    assert result.status == "optimal" and result.objective == pytest.approx(1.125, rel=1e-4)


@pytest.mark.parametrize("solver", ["scip", "gurobi", "cplex"])
def test_a_users_special_ordered_set_binds_the_start_too(solver):
    X, y = blobs(12, 2, distance=5, flips=1)
    model = build_model(Problem(X, y, C=5))
    model.one_feature = pyo.SOSConstraint(var=model.w, sos=1)
    expected = min(enumerated_optimum(X[:, [j]], y, np.full(12, 5)) for j in range(2))
    assert expected > 1.01 * solve(Problem(X, y, C=5)).objective
    assert solve_model(model, solver).objective == pytest.approx(expected, rel=1e-4)


@pytest.mark.parametrize("kind", ["lp", "mps", "nl"])
@pytest.mark.parametrize("formulation", ["big-m", "indicator"])
def test_an_export_honours_an_addition_and_its_removal(formulation, kind, tmp_path):
    model, path = build_model(Problem(-B[0], B[1]), formulation), tmp_path / f"m.{kind}"
    model.w[0].setlb(0)
    assert optimum_by_scip(export_model(model, path)[0]) == pytest.approx(4, rel=1e-4)
    model.w[0].setlb(None)
    assert optimum_by_scip(export_model(model, path)[0]) == pytest.approx(2.5, rel=1e-4)


@pytest.mark.parametrize(
    "options", [{"implied": False}, {"implied": False, "big_m": 100}, {"formulation": "indicator"}]
)
def test_an_objective_can_be_changed_where_no_big_m_rests_on_ours(options, tmp_path):
    """With 5|w| added, the constant model's 4 beats the 7.5 of w = 1."""
    model = build_model(Problem(*B), **options)
    if not options.get("implied", True):
        assert solve_model(model).objective == pytest.approx(2.5)
        assert not list(model.implied.component_data_objects(pyo.Constraint))
    model.t = pyo.Var()
    model.absolute = pyo.Constraint([-1, 1], rule=lambda m, sign: m.t >= sign * m.w[0])
    model.objective.expr += 5 * model.t
    assert optimum_by_scip(export_model(model, tmp_path / "m.lp")[0]) == pytest.approx(4, rel=1e-4)


@pytest.mark.parametrize("solver", GENERAL)
@pytest.mark.parametrize("loss", ["ramp", "hinge"])
def test_a_row_of_tiny_coefficients_binds_like_any_other(loss, solver):
    model = build_model(Problem(*A, loss=loss))
    model.steep = pyo.Constraint(expr=1e-12 * model.w[0] >= 2e-12)
    result = solve_model(model, solver)
    assert result.status == "optimal" and result.objective == pytest.approx(2, rel=1e-4)


def test_a_row_that_highs_refuses_proves_nothing():
    model = build_model(Problem(*A, loss="hinge"))
    model.steep = pyo.Constraint(expr=1e16 * model.w[0] >= 2e16)
    result = solve_model(model, "highs")
    assert (result.status, result.bound) == ("inaccurate", 0) and "HiGHS" in result.message


def test_an_addition_is_not_mistaken_for_ours_by_its_name():
    model = build_model(Problem(*B), "indicator")
    model.M = pyo.Constraint(expr=model.z[4] == 0)
    assert [solve_model(model).objective for _ in range(2)] == pytest.approx([4, 4], rel=1e-4)


def test_meeting_margins_does_not_undo_a_fixing():
    model = build_model(Problem(*B, loss="step"))
    model.w[0].fix(0.99995)
    assert solve_model(model).w[0] == pytest.approx(0.99995, abs=1e-6)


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


def optimum_by_gurobi(path, start=None):
    """With a start, it may look for nothing else."""
    with gurobipy.Env(params={"OutputFlag": 0}) as env, gurobipy.read(str(path), env) as model:
        if start:
            model.read(start)
            for variable in model.getVars():
                assert variable.Start != gurobipy.GRB.UNDEFINED, variable
                variable.LB = variable.UB = variable.Start
        model.optimize()
        return model.ObjVal


def optimum_by_cplex(path, start=None):
    with cplex.Cplex() as model:
        model.set_results_stream(log := io.StringIO())
        model.read(str(path))
        if start:
            model.MIP_starts.read(start)
            model.parameters.mip.limits.solutions.set(1)
        model.solve()
        assert not start or "1 of 1 MIP starts provided solutions" in log.getvalue()
        return model.solution.get_objective_value()


@pytest.mark.parametrize("variant", VARIANTS, ids=str)
@pytest.mark.parametrize("options", LOSS_OPTIONS, ids=str)
@pytest.mark.grid(7)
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
            for read in (optimum_by_gurobi, optimum_by_cplex) if kind != "nl" else ():
                assert read(path) == optimum, (read.__name__, path.name)


@pytest.mark.parametrize("kind", ["lp", "mps", "nl"])
@pytest.mark.parametrize(
    "words",
    [
        [],
        ["--norm", "l1"],
        ["--loss", "step"],
        ["--formulation", "indicator"],
        ["--formulation", "indicator", "--loss", "step", "--norm", "l1"],
    ],
    ids=str,
)
def test_each_solver_accepts_its_exported_start(run, kind, words):
    path = write_csv(Path("b.csv"), B[0] + 1, B[1])
    assert run("export", path, "-o", f"b.{kind}", "--tighten", *words).exit_code == 0
    scip = read_by_scip(f"b.{kind}")
    start = scip.readSolFile("b.sol")
    assert scip.checkSol(start, original=True)
    optimum = pytest.approx(optimum_by_scip(f"b.{kind}"), rel=1e-4)
    assert scip.getSolObjVal(start) == optimum
    if kind == "nl":
        assert not list(Path().glob("*.mst"))
        return
    assert optimum_by_gurobi(f"b.{kind}", "b.gurobi.mst") == optimum
    assert optimum_by_cplex(f"b.{kind}", "b.cplex.mst") == optimum
    if words == ["--norm", "l1"]:
        highs = highspy.Highs()
        highs.readModel(f"b.{kind}")
        assert highs.readSolution("b.highs.sol", 0) == highspy.HighsStatus.kOk
        assert np.dot(highs.getSolution().col_value, highs.getLp().col_cost_) == optimum


def test_export_model_writes_the_starts_that_are_asked_for(tmp_path):
    model, path = build_model(Problem(*B)), tmp_path / "m.lp"
    assert {"m.lp", "m.sol", "m.cplex.mst"} < {file.name for file in export_model(model, path)}
    assert [file.name for file in export_model(model, path, starts=["scip"])] == ["m.lp", "m.sol"]
    assert export_model(model, path, starts=["cplex"])[1:] == [tmp_path / "m.cplex.mst"]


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


def add_a_budget(model):
    model.few = pyo.Constraint(expr=sum(model.z.values()) <= 2)


def add_limits(model):
    model.w[0].setub(0.2)
    model.b.bounds = (-3, 3)
    model.fair = pyo.Constraint(expr=(-0.5, model.score[4] - model.score[5], 0.5))


@pytest.mark.parametrize("add", [add_a_budget, add_limits])
def test_additions_that_are_variants_go_to_the_native_solver(add):
    model = build_model(Problem(*blobs(20, 2, distance=3, flips=3), C=2))
    add(model)
    ours = solve_model(model, "auto")
    assert (ours.solver, ours.status) == ("native", "optimal")
    assert is_feasible(model) and pyo.value(model.objective) == pytest.approx(ours.objective)
    theirs = solve_model(model, "scip", start=ours)
    assert theirs.details["solver_bound"] == pytest.approx(ours.objective, rel=2e-4)
    model.some = pyo.Constraint(expr=model.z[0] + model.z[1] <= 1)
    assert solve_model(model, "auto").solver == "scip"
    with pytest.raises(InputError, match="cannot take some"):
        solve_model(model, "native")


@pytest.mark.parametrize("solver", ["auto", "scip"])
def test_a_users_components_may_have_the_names_of_those_that_the_model_lacks(solver):
    model = build_model(Problem(*blobs(12, 2, distance=4), bias="none"))
    model.zero = pyo.Constraint(expr=model.w[0] == 0)
    for _ in range(2):
        assert solve_model(model, solver).w[0] == pytest.approx(0, abs=1e-7)
    model.b = pyo.Var(bounds=(3, 4))
    model.above = pyo.Constraint(expr=model.w[1] >= model.b)
    assert solve_model(model, solver).w == pytest.approx([0, 3], abs=1e-5)


def test_the_ranges_hold_an_optimum_that_gives_up_a_class_or_leaves_the_rows_span():
    far = Problem([[-1], [1]], [0, 1], constraints={"A": [0, 1], "lower": 100})
    wide = Problem([[2, 1, 0, 0], [0, 0, 2, 1]], [1, 0], C=100, norm="l1", bias="none")
    for problem, optimum in (far, 2), (wide, 1):
        assert is_feasible(model := build_model(problem, tighten=True))
        assert pyo.value(model.objective) == pytest.approx(optimum)


@pytest.mark.parametrize("solver", [None, "auto", "scip"])
def test_the_default_model_is_the_users_to_edit_before_and_after_a_solve(solver):
    """A dearer w[0] is a smaller first feature."""
    X, y = blobs(20, 2, distance=3, flips=3)
    model = build_model(Problem(X, y))
    if solver:
        assert solve_model(model, solver).status == "optimal"
    assert not list(model.implied.component_data_objects(pyo.Constraint))
    model.objective.expr += 49.5 * model.w[0] ** 2
    pyo.SolverFactory("gurobi_direct").solve(model)
    truth = solve(Problem(X * [0.1, 1], y)).objective
    assert pyo.value(model.objective) == pytest.approx(truth, rel=1e-3)


@pytest.mark.parametrize(
    "solver, name",
    [("gurobi", "Cutoff"), ("cplex", "mip.tolerances.uppercutoff"), ("scip", "limits/dual")],
)
def test_a_solvers_option_is_in_the_objectives_units(solver, name):
    problem = Problem(*blobs(16, distance=4, flips=2), C=0.02)
    truth = solve(problem).objective
    found = solve(problem, solver, cold=True, solver_options={name: 1.5 * truth})
    assert (found.status, found.objective) == ("optimal", pytest.approx(truth, rel=1e-3))
    assert found.given["settings"][name] == 1.5 * truth
