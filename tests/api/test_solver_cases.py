"""Cases that break other SVM and MIP tools, on every solver."""

from pathlib import Path

import numpy as np
import pytest
from samples import GENERAL, A, B, blobs, hard
from scipy.sparse import coo_matrix, csr_matrix

from rampsvm import InputError, Problem, read_problem, solve

EXACT = ["native", *GENERAL]
SOLVERS = [*EXACT, "heuristic"]


@pytest.mark.parametrize("solver", EXACT)
def test_the_far_outlier_is_given_up(solver):
    result = solve(Problem(*B), solver)
    assert (result.status, result.solver, result.outliers.tolist()) == ("optimal", solver, [4])
    assert (result.objective, result.w[0], result.b) == pytest.approx((2.5, 1, 0), abs=1e-6)


@pytest.mark.parametrize("solver", GENERAL)
@pytest.mark.parametrize(("M", "cause"), [(5, "not proved large enough"), (1e8, "too large")])
def test_nothing_is_optimal_under_a_bad_big_m(solver, M, cause):
    result = solve(Problem(*B), solver, big_m=M)
    assert result.status == "inaccurate" and cause in result.message
    assert result.bound == 0 and result.objective == pytest.approx(2.5)
    assert all(bound == 0 for _, _, bound in result.trace)


@pytest.mark.parametrize("solver", GENERAL)
def test_a_big_m_that_is_proved_large_enough_earns_optimal(solver):
    assert solve(Problem(*B), solver, big_m=100).status == "optimal"


@pytest.mark.parametrize("solver", SOLVERS)
def test_a_tiny_time_limit_keeps_an_incumbent(solver):
    X, y = hard()
    result = solve(Problem(X, y), solver, time_limit=1e-5)
    assert result.status == "time_limit"
    assert 0 <= result.bound <= result.objective <= 2 * min((y > 0).sum(), (y < 0).sum())


@pytest.mark.parametrize("gap", [0, 0.5])
@pytest.mark.parametrize("solver", SOLVERS)
def test_one_gap_formula(solver, gap):
    result = solve(Problem(*B), solver, gap=gap)
    assert result.bound <= 2.5 + 1e-12 and result.objective >= 2.5 - 1e-12
    assert result.gap == (result.objective - result.bound) / result.objective
    assert (result.status == "optimal") == (result.gap <= max(gap, 1e-9))


@pytest.mark.parametrize(
    ("solver", "options"),
    [
        ("scip", {"display/verblevel": 5, "display/freq": 1}),
        ("highs", {}),
        ("gurobi", {}),
        ("cplex", {}),
    ],
)
@pytest.mark.grid(4)
def test_a_long_log_goes_to_stderr_and_does_not_hang(solver, options, capfd):
    settings = {"time_limit": 1.5, "tighten": False, "log": True, "solver_options": options}
    result = solve(Problem(*hard()), solver, **settings)
    out, err = capfd.readouterr()
    assert result.status == "time_limit"
    assert out == "" and "presolv" in err.lower()


@pytest.mark.parametrize("solver", SOLVERS)
def test_a_start_is_used(solver):
    result = solve(Problem(*B), solver, start=([1.0], 0.0), node_limit=0, time_limit=0)
    assert (result.objective, result.details["start"]) == (2.5, "used")


@pytest.mark.parametrize("solver", EXACT)
def test_shifted_data_is_as_exact(solver):
    X, y = B
    result = solve(Problem(X + 1e6, y), solver)
    assert result.status == "optimal" and result.objective == pytest.approx(2.5, rel=1e-6)


@pytest.mark.parametrize("loss", ["ramp", "step"])
def test_large_features_are_as_exact(loss):
    X, y = blobs(30, flips=3)
    tame = solve(Problem(X, y, loss=loss, C=1))
    large = solve(Problem(X * 1e6, y, loss=loss, C=1e-12))
    assert large.status == "optimal" and large.objective * 1e12 == pytest.approx(tame.objective)
    assert solve(Problem(X * 1e6, y, loss=loss)).status == "optimal"


def test_a_useless_optimum_comes_with_a_remedy():
    constant = solve(Problem(*B, C=0.1))
    assert constant.objective == pytest.approx(0.4)
    assert "constant" in constant.warnings[0] and "larger C" in constant.warnings[0]
    lopsided = solve(Problem([[-3], [-2], [-1], [0], [0.5], [1]], [0, 0, 0, 0, 0, 1]))
    assert lopsided.objective == pytest.approx(1.875)
    assert "class 1" in lopsided.warnings[0] and "balanced" in lopsided.warnings[0]


@pytest.mark.parametrize("order", [1, -1])
@pytest.mark.parametrize("labels", [(-1, 1), (0, 1), (2, 7), ("a", "b"), ("9", "10")])
def test_the_label_that_sorts_last_is_positive(labels, order):
    result = solve(Problem(A[0][::order], np.repeat(labels, 2)[::order]))
    assert result.w[0] + result.b == pytest.approx(1) and result.classes == list(labels)


def test_rows_keep_their_numbers_under_zero_weights():
    X, y = np.r_[[[0.0], [50.0]], B[0]], np.r_[1, -1, B[1]]
    result = solve(Problem(X, y, sample_weight=[0, 0, 1, 1, 1, 1, 1]))
    assert (result.outliers.tolist(), result.support.tolist()) == ([6], [3, 4])


def test_class_weights_multiply_sample_weights():
    X, y = blobs(21, flips=3)
    by_class = solve(Problem(X, y, class_weight={1: 3}, sample_weight=np.full(21, 2)))
    assert by_class.objective == pytest.approx(
        solve(Problem(X, y, sample_weight=4 + 2 * y)).objective
    )
    balanced = Problem(X, y, class_weight="balanced").weights
    assert balanced[y > 0].sum() == pytest.approx(balanced[y < 0].sum()) == 10.5


def test_odd_sparse_containers_are_solved_and_left_alone():
    X = csr_matrix(([1.0, -2, -1, 1, 2, 20], [1, 0, 0, 0, 0, 0], [0, 2, 3, 4, 5, 6]), shape=(5, 2))
    X.indices, X.indptr = X.indices.astype(np.int64), X.indptr.astype(np.int64)
    for part in (X.data, X.indices, X.indptr):
        part.flags.writeable = False
    expected = solve(Problem(X.toarray(), B[1])).objective
    assert solve(Problem(X, B[1])).objective == pytest.approx(expected)
    assert X.indices.tolist() == [1, 0, 0, 0, 0, 0]


@pytest.mark.parametrize(
    ("X", "y", "options", "message"),
    [
        (*A, {"C": 0}, "C must be above 0"),
        (*A, {"C": float("nan")}, "C must be a finite number"),
        (*A, {"loss": "rump"}, "loss must be one of"),
        (*A, {"sample_weight": [1, -1, 1, 1]}, "row 1: -1 is negative"),
        (*A, {"sample_weight": [0, 0, 0, 0]}, "every sample weight is zero"),
        (*A, {"sample_weight": [1, 1, 0, 0]}, "only one class, -1"),
        (*A, {"class_weight": {5: 1}}, "class_weight names 5"),
        (*A, {"budget": 1}, "budget applies to the hinge"),
        (*A, {"norm": "l1", "kernel": "rbf"}, "needs the linear kernel"),
        (*A, {"kernel": "precomputed"}, "must be square"),
        (A[0], [1, 1, 1, 1], {}, "only one class, 1"),
        (A[0], [1, 2, 3, 3], {}, "rampsvm fit"),
        (A[0], [1, 2], {}, r"shape \(4,\)"),
        (A[0], [1, 2, np.nan, 1], {}, "row 2: the label is missing"),
        ([[1], [np.nan]], [0, 1], {}, "row 1, column 0: nan is not a finite"),
        ([["a"], ["b"]], [0, 1], {}, "real numbers"),
        ([1, 2], [0, 1], {}, "rows and columns"),
        (coo_matrix(([1.0], ([0], [5 * 10**9])), (2, 6 * 10**9)), [0, 1], {}, "past the limit"),
        ([[-1e5], [1e5]], [0, 1], {"kernel": "poly", "degree": 40, "gamma": 1}, "poly kernel"),
    ],
)
def test_a_bad_problem_is_refused(X, y, options, message):
    with pytest.raises(InputError, match=message):
        Problem(X, y, **options)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"solver": "xpress"}, "solver must be one of"),
        ({"gap": -1}, "gap must be at least 0"),
        ({"threads": 0}, "threads must be"),
        ({"start": ([1, 2], 0)}, "the start's w"),
        ({"solver": "native", "big_m": 5}, "use scip or cplex or gurobi or highs"),
        ({"solver": "highs", "formulation": "indicator"}, "use scip"),
        ({"formulation": "dual"}, "use big-m or indicator"),
        ({"solver": "scip", "solver_options": {"limits/tme": 1}}, "no option 'limits/tme'"),
        ({"solver": "highs", "solver_options": {"presolv": "on"}}, "no option 'presolv'"),
        ({"solver": "highs", "solver_options": {"presolve": "yes please"}}, "cannot be"),
        ({"solver": "gurobi", "solver_options": {"MIPFocs": 1}}, "no option 'MIPFocs'"),
        ({"solver": "gurobi", "solver_options": {"MIPFocus": 9}}, "cannot be 9"),
        ({"solver": "cplex", "solver_options": {"emphasis": 1}}, "no option 'emphasis'"),
        ({"solver": "cplex", "solver_options": {"emphasis.mip": "x"}}, "cannot be 'x'"),
        ({"solver": "scip", "cold": True, "start": ([1], 0)}, "takes no start"),
        ({"cold": "no"}, "cold must be true or false"),
    ],
)
def test_bad_settings_are_refused(settings, message):
    with pytest.raises(InputError, match=message):
        solve(Problem(*B), **settings)


@pytest.mark.parametrize(
    ("solver", "option", "value", "status"),
    [
        ("scip", "limits/time", 0.2, "time_limit"),
        ("scip", "limits/nodes", 3, "node_limit"),
        ("scip", "limits/totalnodes", 3, "node_limit"),
        ("scip", "limits/memory", 1, "heuristic"),
        ("highs", "time_limit", 0.2, "time_limit"),
        ("highs", "mip_max_nodes", 3, "node_limit"),
        ("gurobi", "TimeLimit", 0.2, "time_limit"),
        ("gurobi", "node_limit", 3, "node_limit"),
        ("gurobi", "MIPGap", 0.999, "heuristic"),
        ("gurobi", "Cutoff", 0.1, "heuristic"),
        ("cplex", "timelimit", 0.2, "time_limit"),
        ("cplex", "mip.limits.nodes", 3, "node_limit"),
        ("cplex", "mip.tolerances.mipgap", 0.999, "heuristic"),
        ("cplex", "mip.tolerances.uppercutoff", 0.1, "heuristic"),
    ],
)
def test_a_limit_among_the_solvers_options_is_kept_and_named(solver, option, value, status):
    settings = {"tighten": False, "solver_options": {option: value}, "time_limit": None}
    result = solve(Problem(*hard()), solver, **settings)
    assert result.status == status and f"{option}={value}" in result.message
    assert result.bound < result.objective


@pytest.mark.parametrize("solver", SOLVERS)
def test_a_huge_limit_is_no_limit(solver):
    result = solve(Problem(*B), solver, node_limit=10**30, time_limit=1e300, seed=10**30)
    assert result.objective == pytest.approx(2.5)


@pytest.mark.parametrize(
    ("loss", "settings", "ignored"),
    [
        ("ramp", {"log": True, "tighten": False, "search": "box"}, ["tighten"]),
        ("ramp", {"solver": "scip", "search": "box", "node_limit": 99}, ["search"]),
        ("ramp", {"cold": True}, ["cold"]),
        ("ramp", {"solver": "scip", "cold": True, "disable": ["cores"]}, ["disable=cores"]),
        ("hinge", {"node_limit": 9, "disable": ["cores"]}, ["node_limit", "disable=cores"]),
        ("hinge", {"disable": ["shrinking"]}, []),
    ],
)
def test_an_option_that_the_solver_ignores_is_reported(loss, settings, ignored):
    warnings = solve(Problem(*A, loss=loss), **settings).warnings
    assert [warning.split("option ")[1].split()[0] for warning in warnings] == ignored


def test_read_problem_makes_the_problem_that_the_command_solves(run):
    Path("d.csv").write_text("kind,u,v,w\na,-2,0,1\na,-1,5,2\nb,1,3,1\nb,2,1,3\na,20,2,1\n")
    flags = ["--label", "kind", "--ignore", "v", "--weight", "w", "--sign", "u=+", "-C", 2]
    (record,) = run("solve", "d.csv", *flags, "--json").records
    problem = read_problem("d.csv", label="kind", ignore="v", weight="w", sign={"u": "+"}, C=2)
    assert problem.data_hash() == record["data_hash"]
    assert solve(problem).objective == pytest.approx(record["objective"]) == 4.5
