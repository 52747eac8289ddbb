"""The heuristic on more rows than its local search sees, against proved optima."""

import pytest

from rampsvm import Problem, solve
from rampsvm.data.generate import generate
from rampsvm.solvers.heuristics import primal


@pytest.mark.parametrize("coarse_rows", [1_200, 50_000], ids=["coarse", "direct"])
@pytest.mark.parametrize("outliers", ["cluster", "diffuse"])
def test_the_heuristic_alone_comes_close_to_the_optimum(coarse_rows, outliers, monkeypatch):
    problem = Problem(*generate(6_000, 2, outliers))
    optimum = solve(problem)
    monkeypatch.setattr(primal, "_COARSE_ROWS", coarse_rows)
    found = solve(problem, solver="heuristic")
    assert optimum.status == "optimal"
    assert optimum.bound <= found.objective < 1.002 * optimum.objective
