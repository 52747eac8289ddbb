"""Inputs on which a plausible shortcut would claim too much."""

import numpy as np
import pytest
from samples import GENERAL, A, blobs
from scipy.sparse import csr_array

from rampsvm import InputError, Problem, build_model, solve, solve_model

CUBIC = {"kernel": "poly", "gamma": 1, "coef0": 1}
ROUTES = [{"solver": s, "formulation": f} for s in GENERAL for f in ("primal", "dual")]


def test_an_addition_may_need_a_column_that_the_data_leaves_empty():
    """w = (2/3, 2) and b = 1/3 meet rows 0, 2 and 3, and row 1 is made to pay 2."""
    model = build_model(Problem(csr_array(np.column_stack([A[0], np.zeros(4)])), A[1]))
    model.w[1].fix(2)
    model.z[1].fix(1)
    assert solve_model(model).objective == pytest.approx(4 + 2 / 9, rel=1e-4)


def test_a_heavy_row_does_not_widen_the_budget():
    result = solve(Problem(*A, loss="hinge", budget=0.5, sample_weight=[1, 1, 1, 1e9]))
    assert result.objective == pytest.approx(0.75**2 / 2, rel=1e-4)


@pytest.mark.parametrize("route", [{}, *ROUTES], ids=str)
@pytest.mark.parametrize(
    ("X", "y", "options"),
    [
        ([[-1], [0], [1], [1000]], [1, -1, 1, 1], CUBIC),
        ([[1e8, 1], [2e8, 1], [1e8, -1], [2e8, -1]], [1, 1, -1, -1], {"kernel": "poly"}),
        ([[1, 1e-8], [2, 1e-8], [1, -1e-8], [2, -1e-8]], [1, 1, -1, -1], {**CUBIC, "degree": 2}),
        ([[k, k + e] for e in (1e-9, 0) for k in range(3)], [1, 1, 1, -1, -1, -1], {}),
        ([[-1e-10], [1e-10]], [-1, 1], {}),
        ([[1, 1e-10], [1, -1e-10], [0, 1e-10], [0, -1e-10]], [1, -1, 1, -1], {}),
    ],
)
def test_separable_data_is_never_infeasible(X, y, options, route):
    result = solve(Problem(X, y, loss="hard-margin", **options), time_limit=2, **route)
    assert result.status in ("optimal", "inaccurate", "time_limit")


def test_rows_that_look_alike_to_smo_are_not_infeasible():
    X = np.r_[1e4, 1e4 + 1e-4, np.linspace(1e4 + 1, 1e4 + 2, 1000)][:, None]
    problem = Problem(X, np.arange(1002) > 0, loss="hard-margin", kernel="poly", degree=1, gamma=1)
    assert solve(problem, time_limit=2).status in ("inaccurate", "time_limit")


def test_a_kernel_of_clear_rank_can_be_infeasible():
    problem = Problem(*blobs(40, flips=10), loss="hard-margin", degree=2, **CUBIC)
    assert {solve(problem, **route).status for route in [{}, *ROUTES]} == {"infeasible"}


def test_a_feasible_model_refutes_an_infinite_bound():
    X = [[0], [1e-6], [1e6], [1e6 + 1], [1e6 + 2]]
    assert solve(Problem(X, [-1, 1, 1, 1, 1], loss="hard-margin")).bound <= 2e12


def test_a_solvers_bound_allows_for_the_kernels_rounding():
    problem = Problem([[-0.03], [0], [0.03], [40]], [1, -1, 1, 1], loss="hinge", C=1e5, **CUBIC)
    assert solve(problem, "scip").bound <= solve(problem).objective


def test_a_huge_start_does_not_spoil_the_bound():
    X, y = [[0], [0], [1], [2], [3]], [1, -1, 1, -1, 1]
    options = {"loss": "squared-hinge", "kernel": "rbf"}
    start = solve(Problem(X, y, C=1e13, **options), time_limit=0.3)
    problem = Problem(X, y, **options)
    assert solve(problem, start=start).bound <= solve(problem, gap=0).objective


@pytest.mark.parametrize("solver", GENERAL)
def test_rows_that_nearly_meet_fool_no_solver_into_optimal(solver):
    X = [
        [0.21760060921947388, -0.057989987866526184, -2.3189360947215656],
        [0.21759158339550747, -0.05799533719667992, -2.3189316179831225],
        [0.6059655730064136, 0.8300566485784159, 0.8276983437153878],
    ]
    problem = Problem(X, [1, -1, 1], loss="hard-margin")
    assert solve(problem, solver).bound <= solve(problem).objective < 1.6e10


def test_a_checkpoint_of_a_limit_on_the_other_class_is_refused(tmp_path):
    X, options = [[3], [4], [-2]], {"loss": "step", "bias": "none", "max_outliers": {1: 0}}
    solve(Problem(X, [1, 2, 1], **options), checkpoint=tmp_path)
    with pytest.raises(InputError, match="limit by class"):
        solve(Problem(X, [0, 1, 0], **options), checkpoint=tmp_path)


def test_a_checkpoint_that_cannot_be_saved_loses_no_model(tmp_path, monkeypatch):
    def full_disk(*_, **__):
        raise OSError(28, "No space left on device")

    monkeypatch.setattr(np, "savez", full_disk)
    result = solve(Problem([[-1], [1]], [0, 1]), checkpoint=tmp_path)
    assert result.objective == pytest.approx(0.5) and "No space" in result.warnings[0]


@pytest.mark.parametrize("solver", GENERAL)
def test_a_bound_counts_only_under_options_that_are_known_to_leave_it_valid(solver):
    options = {
        "scip": {"numerics/dualfeastol": 1e-4},
        "highs": {"dual_feasibility_tolerance": 0.1},
        "gurobi": {"OptimalityTol": 0.01},
        "cplex": {"mip.tolerances.relobjdifference": 0.99},
    }[solver]
    result = solve(Problem(*blobs(12, flips=2)), solver, cold=True, solver_options=options)
    assert result.bound == 0 and next(iter(options)) in result.message


def test_an_optimum_beyond_scips_infinity_is_not_infeasible(capfd):
    y = 1e11 * np.array([1.0, -1, 1, -1])
    problem = Problem([[0], [0], [1], [1]], y, loss="gaussian", sign={0: "+"})
    assert solve(problem, "scip", time_limit=2).status != "infeasible"
    assert not capfd.readouterr().err
