"""Every formulation, on every solver that declares it."""

import itertools

import numpy as np
import pytest
from oracle import enumerated_optimum, hinge_optimum
from samples import GENERAL, LOSS_OPTIONS, ROOT, VARIANTS, A, B, blobs, small_problem
from sklearn.svm import SVC, SVR

from rampsvm import InputError, Problem, solve
from rampsvm.api.choice import choose_solver
from rampsvm.core.options import BACKENDS, BIASES, FORMULATIONS
from rampsvm.core.settings import Settings


def declared_routes(problem):
    routes = [{"solver": s, "formulation": f} for s in BACKENDS.names for f in FORMULATIONS]
    for route in [*routes, {"solver": "native"}]:
        try:
            choose_solver(problem, Settings(**route))
        except InputError:
            continue
        yield route


@pytest.mark.parametrize("bias", BIASES)
@pytest.mark.parametrize("variant", VARIANTS, ids=str)
@pytest.mark.parametrize("options", LOSS_OPTIONS, ids=str)
@pytest.mark.grid(7)
def test_all_routes_agree(options, variant, bias):
    problem = small_problem({**options, **variant, "bias": bias})
    routes = list(declared_routes(problem))
    if problem.loss.capped:
        routes += [{**route, "tighten": False} for route in routes if "formulation" in route]
    results = {str(route): solve(problem, **route) for route in routes}
    assert {name: result.status for name, result in results.items()} == dict.fromkeys(
        results, "optimal"
    )
    for one, other in itertools.product(results.values(), repeat=2):
        assert one.bound <= other.objective * (1 + 1e-7)


def test_the_declared_routes_are_the_documented_ones():
    """The table of docs/pyomo.md has a row for each formulation, and a column for the solvers."""
    lines = (ROOT / "docs/pyomo.md").read_text().partition("| `--formulation` |")[2].splitlines()
    header, _, *rows = ([cell.strip(" `") for cell in line.split("|")] for line in lines[:6])
    solvers = [names.lower().split(", ") for names in header[1:-1]]
    takes = {
        "ramp and step": lambda p: p.loss.capped,
        "every convex loss": lambda p: not p.loss.capped,
        "losses of power 1 or 2": lambda p: p.loss.power in (1, 2),
        "convex losses of power 1 or 2, with the l2 norm and no slack budget": lambda p: (
            not p.loss.capped
            and p.loss.power in (1, 2)
            and p.norm == "l2"
            and p.loss.budget is None
        ),
        "the l1 norm directly, and the l2 norm by outer approximation": lambda p: True,
        "yes": lambda p: True,
        "no": lambda p: False,
    }
    for options, norm in itertools.product(LOSS_OPTIONS, ("l2", "l1")):
        problem = small_problem({**options, "norm": norm})
        documented = {
            (solver, formulation)
            for _, formulation, losses, *cells, _ in rows
            for names, cell in zip(solvers, cells, strict=True)
            for solver in names
            if takes[losses](problem) and takes[cell](problem)
        }
        routes = (tuple(route.values()) for route in declared_routes(problem))
        assert {route for route in routes if route != ("native",)} == documented, options


TWO = [[-1.0], [1.0]]
BY_HAND = [
    # The two rows are symmetric, so b = 0 and the objective is a function of w alone.
    (TWO, [0, 1], {"loss": "hard-margin"}, 1 / 2, 1),
    (TWO, [0, 1], {"loss": "hinge", "C": 0.25}, 3 / 8, 1 / 2),  # no multiplier is free
    (TWO, [0, 1], {"loss": "squared-hinge", "C": 1}, 2 / 5, 4 / 5),
    (TWO, [0, 1], {"loss": "hinge", "power": 3, "C": 1 / 3}, 5 / 24, 1 / 2),
    (TWO, [0, 1], {"loss": "hinge", "budget": 1.0}, 1 / 8, 1 / 2),
    (TWO, [0, 1], {"loss": "hinge", "norm": "l1"}, 1, 1),
    (TWO, [-3, 3], {"loss": "epsilon-insensitive", "epsilon": 0.5, "C": 5}, 25 / 8, 5 / 2),
    (TWO, [-3, 3], {"loss": "laplacian"}, 4, 2),
    (TWO, [-3, 3], {"loss": "gaussian"}, 3, 2),
    (TWO, [-3, 3], {"loss": "huber", "sigma": 0.5}, 7 / 2, 2),
    (*B, {"loss": "step"}, 3 / 2, 1),
    (*B, {"loss": "ramp", "cap": 1}, 3 / 2, 1),
    (*B, {"loss": "ramp", "norm": "l1"}, 3, 1),
]


@pytest.mark.parametrize(("X", "y", "options", "objective", "w"), BY_HAND)
def test_cases_solved_by_hand(X, y, options, objective, w):
    problem = Problem(X, y, **options)
    for route in declared_routes(problem):
        result = solve(problem, gap=1e-6, **route)
        assert result.status == "optimal", route
        assert result.objective == pytest.approx(objective, rel=2e-6), route
        if options.get("norm") != "l1":
            assert result.w[0] == pytest.approx(w, abs=3e-3), route


@pytest.mark.parametrize("solver", GENERAL)
def test_the_dual_centres_b_when_no_multiplier_is_free(solver):
    result = solve(
        Problem([[4.0], [6.0]], [0, 1], loss="hinge", C=0.25), solver, formulation="dual"
    )
    assert result.dual_coef == pytest.approx([-0.25, 0.25], abs=1e-6)
    assert (result.w[0], result.b) == pytest.approx((0.5, -2.5), abs=1e-5)


@pytest.mark.parametrize("options", [{"loss": "hard-margin"}, {"loss": "hinge", "budget": 1.0}])
@pytest.mark.parametrize("bias", BIASES)
def test_inseparable_data_is_infeasible(options, bias):
    problem = Problem(*blobs(20, flips=5), bias=bias, **options)
    for route in declared_routes(problem):
        result = solve(problem, **route)
        assert (result.status, result.objective, result.w) == ("infeasible", None, None), route


def test_convex_models_match_other_solvers():
    X, y = blobs(30, 3, flips=3)
    linear = Problem(X, y, loss="hinge", C=2)
    for route in declared_routes(linear):
        assert solve(linear, **route).objective == pytest.approx(
            hinge_optimum(X, y, np.full(30, 2)), rel=1e-4
        )
    peers = {"hinge": (SVC, y), "epsilon-insensitive": (SVR, np.sin(X[:, 0]))}
    for loss, (kind, targets) in peers.items():
        peer = kind(gamma=0.5, tol=1e-9).fit(X, targets)
        ours = solve(
            Problem(X, targets, loss=loss, kernel="rbf", gamma=0.5), "highs", formulation="dual"
        )
        dense = np.zeros((2, 30))
        dense[0, ours.support], dense[1, peer.support_] = ours.dual_coef, peer.dual_coef_[0]
        assert dense[0] == pytest.approx(dense[1], abs=1e-4)
        assert ours.b == pytest.approx(peer.intercept_[0], abs=1e-4)


@pytest.mark.parametrize("d", [2, 8])
@pytest.mark.parametrize("loss", ["ramp", "step"])
def test_tightening_shrinks_the_model_and_keeps_the_optimum(loss, d):
    X, y = blobs(10, d, flips=2)
    result = solve(Problem(X, y, loss=loss, C=3), "scip")
    report = result.details["tightening"]
    assert result.objective == pytest.approx(
        enumerated_optimum(X, y, np.full(10, 3), loss), rel=1e-5
    )
    assert report["fixed"] > 5 and report["mean_big_m"] < report["mean_big_m_before"] / 2
    assert "tightening" not in solve(Problem(*A), "scip", tighten=False).details


@pytest.mark.parametrize("solver", GENERAL)
@pytest.mark.grid(4)
def test_the_solvers_improve_a_poor_start_and_trace_it(solver, monkeypatch):
    monkeypatch.setattr("rampsvm.solvers.mip.route.find_start", lambda *_: None)
    problem = Problem(*blobs(20, flips=3), C=2)
    expected = solve(problem).objective
    for tighten in (True, False):
        result = solve(problem, solver, tighten=tighten)
        assert result.status == "optimal" and result.objective == pytest.approx(expected, rel=1e-4)
        seconds, objectives, bounds = np.array(result.trace).T
        assert (np.diff(seconds) >= 0).all() and objectives[0] > objectives[
            -1
        ] >= bounds.max() - 1e-6
