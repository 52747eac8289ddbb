"""Every back end, warm and cold: agreement, what its record says, and what it refuses."""

import math
import sys
from datetime import UTC, datetime
from pathlib import Path

import numpy as np
import pytest
from samples import GENERAL, B, blobs, hard, write_csv
from vertices import VARIANTS, random_variant

from rampsvm import InputError, Problem, solve, solve_path
from rampsvm.core.options import BACKENDS
from rampsvm.solvers.mip import session


def seeded_problem(seed):
    """A fifth are plain, and the others have one variant or two."""
    rng = np.random.default_rng(seed)
    X, y = blobs(10, 2 + seed % 2, seed, distance=3, flips=1)
    names = rng.choice(VARIANTS, (0, 1, 1, 1, 2)[seed % 5], replace=False).tolist()
    y, options = random_variant(rng, X, y, names)
    options.pop("trusted", None)  # which no Pyomo model has
    return Problem(X, y, **options)


@pytest.mark.parametrize("seed", range(50))
@pytest.mark.grid(7)
def test_every_back_end_agrees_with_the_native_solver_warm_and_cold(seed):
    ours = solve(problem := seeded_problem(seed), "native")
    assert ours.status in ("optimal", "infeasible")
    for solver in GENERAL:
        formulation = "indicator" if seed % 3 == 0 and solver != "highs" else "big-m"
        for cold in (False, True):
            theirs = solve(problem, solver, cold=cold, formulation=formulation)
            if ours.status == "optimal":
                assert theirs.status == "optimal", (solver, cold)
                assert theirs.objective == pytest.approx(ours.objective, rel=1.01e-4, abs=1e-9)
                assert theirs.bound <= ours.objective * (1 + 1e-9)
                assert theirs.details["solver_bound"] == pytest.approx(ours.objective, 2e-4, 1e-9)
            elif cold and formulation == "big-m":
                assert theirs.objective is None and "Only the indicator" in theirs.message
            else:
                assert theirs.status == "infeasible", (solver, cold)


@pytest.fixture
def calls(monkeypatch):
    """Each program and request that reaches a solver."""
    seen, run_apart = [], session.run_apart

    def spy(function, *arguments, **more):
        seen.extend([arguments] if arguments else [])
        return run_apart(function, *arguments, **more)

    monkeypatch.setattr(session, "run_apart", spy)
    return seen


@pytest.mark.parametrize("solver", GENERAL)
def test_a_cold_solver_gets_the_textbook_model_alone(solver, calls):
    """The constant model costs 4, so ‖w‖ ≤ √8, and two rows are 22 apart."""
    result = solve(Problem(*B), solver, cold=True)
    ((program, request),) = calls
    assert request.start is None and len(program.row_lower) == len(B[1])
    assert np.isinf([program.lower[:2], program.upper[:2]]).all()
    assert result.given["largest_big_m"] == pytest.approx(2 + 22 * math.sqrt(8), rel=1e-5)
    assert [result.given[key] for key in ("start", "tightening", "ranges")] == [None, False, False]
    assert not {"heuristic", "tighten", "polish"} & result.phases.keys()
    assert (result.status, result.objective) == ("optimal", pytest.approx(2.5, rel=1e-4))


@pytest.mark.parametrize("solver", GENERAL)
def test_a_cold_solve_widens_its_big_m_until_a_solution_fits(solver):
    """No constant model is allowed, and the only models need w ≥ 100."""
    problem = Problem([[-0.01], [0.01]], [-1, 1], loss="step", max_outliers=0)
    result = solve(problem, solver, cold=True)
    assert (result.status, result.objective) == ("optimal", pytest.approx(5000, rel=1e-4))


def test_a_cold_solvers_false_optimum_is_refuted(monkeypatch):
    from rampsvm.solvers.mip.cold import textbook

    monkeypatch.setattr("rampsvm.solvers.mip.cold.textbook", lambda lay, _: textbook(lay, 1e-3))
    result = solve(Problem(*B), "scip", cold=True)
    assert (result.status, result.bound) == ("inaccurate", 0) and "2.5" in result.message


def test_a_cold_path_shares_nothing(calls):
    results = solve_path(Problem(*B), [1, 2, 4], solver="scip", cold=True)
    assert [r.objective for r in results] == pytest.approx([2.5, 4.5, 8.5], rel=1e-4)
    assert [request.start for _, request in calls] == [None] * 3


@pytest.mark.parametrize("solver", GENERAL)
def test_a_record_says_what_the_solver_was_given(run, solver):
    before = datetime.now(UTC).replace(microsecond=0)
    words = ["solve", write_csv(Path("b.csv"), *B), "--solver", solver, "--seed", 77, "--json"]
    (warm,), (cold,) = run(*words).records, run(*words, "--cold").records
    assert (warm["given"]["start"], warm["given"]["tightening"]) == ("heuristic", True)
    assert warm["given"]["start_objective"] == pytest.approx(2.5)
    assert (cold["settings"]["cold"], cold["given"]["start"]) == (True, None)
    tuned = warm["given"]["settings"].keys() - cold["given"]["settings"].keys()
    assert ("nlp/disable" in tuned) if solver == "scip" else not tuned
    for record in (warm, cold):
        assert 77 in record["given"]["settings"].values()
        assert (
            record["solver_version"] == f"{BACKENDS[solver].title} {BACKENDS[solver]().version()}"
        )
        assert before <= datetime.fromisoformat(record["timestamp"]) <= datetime.now(UTC)
        assert record["cpu_seconds"] > 0


def test_the_processor_time_includes_the_solvers_process(monkeypatch):
    monkeypatch.setattr("time.process_time", lambda: 0.0)  # here, but not there
    assert solve(Problem(*B)).cpu_seconds == 0 < solve(Problem(*B), "scip").cpu_seconds


@pytest.mark.parametrize("solver", GENERAL)
def test_a_cold_solver_reports_as_it_goes_and_stops_on_request(solver):
    def progress(now):
        if now.bound > 0:
            now.stop()

    result = solve(Problem(*hard()), solver, cold=True, progress=progress)
    assert result.status == "interrupted" and 0 < result.bound < result.objective


@pytest.mark.parametrize("solver", ["gurobi", "cplex"])
def test_a_licence_that_refuses_the_size_gets_one_line(run, solver):
    path = write_csv(Path("big.csv"), *hard(600, 2))
    outcome = run("solve", path, "--solver", solver, "--cold", "--node-limit", 1)
    if outcome.exit_code == 0:
        pytest.skip("this is a full licence")
    (line,) = [line for line in outcome.stderr.splitlines() if "licence" in line]
    assert "size-limited licence refuses this quadratic model of 1,203 variables" in line
    assert solve(Problem(*B), solver).status == "optimal"


@pytest.mark.parametrize(("solver", "package"), [("gurobi", "gurobipy"), ("cplex", "cplex")])
def test_a_missing_package_gets_one_line(run, solver, package, monkeypatch):
    assert BACKENDS[solver]().version() in run("solvers").stdout
    monkeypatch.setitem(sys.modules, package, None)
    with pytest.raises(InputError, match=f"^\\w+ is not installed; run: pip install {package}$"):
        solve(Problem(*B), solver)
    assert run("solve", "absent.csv", "--solver", solver).exit_code == 2
    assert f"not installed: pip install {package}" in run("solvers").stdout
    write_csv(Path("b.csv"), *B)
    Path("p.toml").write_text(f'instances = "b.csv"\nsolvers = ["native", "{solver}"]')
    outcome = run("bench", "p.toml")
    assert outcome.exit_code == 0 and "is not installed" in outcome.stderr
    assert run("export", "b.csv", "-o", "b.lp").exit_code == 0 and Path(f"b.{solver}.mst").exists()


@pytest.mark.parametrize("solver", GENERAL)
@pytest.mark.parametrize("route", [{"cold": True}, {"tighten": False}], ids=str)
def test_a_solver_that_stops_at_its_root_has_proved_nothing(solver, route):
    result = solve(Problem(*hard(50, 3)), solver, node_limit=1, **route)
    assert result.status == "node_limit" and 0 <= result.bound <= result.details["solver_bound"]


def test_a_solvers_last_word_replaces_the_bounds_that_it_reported_before(monkeypatch):
    listen = session._Call._listen

    def inflated(call, kind, value):
        return listen(call, kind, (1e3, value[1]) if kind == "bound" else value)

    monkeypatch.setattr(session._Call, "_listen", inflated)
    result = solve(Problem(*hard(50, 3)), "scip", tighten=False, node_limit=1)
    assert result.status == "node_limit"
    assert max(bound for _, _, bound in result.trace) <= result.details["solver_bound"]
