"""Each row's regret, against enumeration. EXACT_CASES=2000 runs so many seeds."""

import math
import os
import warnings
from dataclasses import replace
from fractions import Fraction

import numpy as np
import pytest
from samples import KINDS, A, B, blobs, degenerate, hard
from vertices import Enumeration, random_variant

from rampsvm import InputError, Problem, audit, plot_fit, sensitivity, solve
from rampsvm.solvers.regrets import levels, outside

SEEDS = range(int(os.environ.get("EXACT_CASES", 48)))
STALLS_THE_BOX_SEARCH = 814
CHOICES = [(), (), (), ("regression",), ("norm",), ("constraints",), ("max_outliers",)]
CHOICES += [("keep",), ("give_up",), ("by_class",), ()]


def quietly(problem, result, **options):
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        return sensitivity(problem, result, **options)


def true_regrets(truth, table):
    is_fixed = truth.trusted | truth.kept | truth.given_up
    for row in table.itertuples():
        if truth.costs[row.row] == 0:
            assert math.isnan(row.regret_lower) and math.isnan(row.regret_upper)
        elif is_fixed[row.row]:
            assert row.regret_lower == row.regret_upper == math.inf
        else:
            yield row, truth.flipped(row.row, row.outlier) - truth.optimum


@pytest.fixture
def boxes_decide(monkeypatch):
    """A tiny problem leaves the search outside the optimum's box something to do."""
    monkeypatch.setattr(outside, "_UNDECIDED", 0)


@pytest.mark.parametrize("seed", sorted({*SEEDS, STALLS_THE_BOX_SEARCH}))
@pytest.mark.grid(3)
def test_the_intervals_close_on_the_enumerated_regrets(seed, boxes_decide):
    rng, kind = np.random.default_rng(seed), KINDS[seed % len(KINDS)]
    X, y = degenerate(kind, rng, 5)
    X = X[:3, :4] if kind == "wide" else X
    y, options = random_variant(rng, X, y[: len(X)], CHOICES[seed % len(CHOICES)])
    truth = Enumeration(X, y, **options)
    if (result := solve(truth.problem)).status == "infeasible":
        return
    table = quietly(truth.problem, result, time_limit=5)
    for row, regret in true_regrets(truth, table):
        room = 1e-7 * (1 + truth.optimum + regret) if regret < math.inf else 0
        assert row.regret_lower - room <= regret <= row.regret_upper + room
        if regret < math.inf:
            assert row.regret_lower == pytest.approx(
                regret, abs=1e-4 * (truth.optimum + regret) + 1e-9
            )
            assert (regret > 1e-5 * (1 + truth.optimum)) <= (
                row.row not in table.attrs["tied_rows"]
            )


@pytest.mark.parametrize("seed", SEEDS[::2])
def test_no_lower_end_is_false_in_rational_arithmetic(seed, boxes_decide):
    """On rows with an offset or a far row, which are hard on floating point."""
    rng = np.random.default_rng(seed)
    X = rng.standard_normal((4, 1))
    X[: rng.choice([0, 1, 4])] += 10 ** rng.uniform(0, 10)
    y, options = random_variant(rng, X, np.resize([1, -1], 4), ())
    truth = Enumeration(X, y, exact=True, **options)
    table = quietly(truth.problem, solve(truth.problem, node_limit=3000))
    for row, regret in true_regrets(truth, table):
        assert Fraction(row.regret_lower) <= regret


@pytest.mark.parametrize("loss", ["ramp", "step"])
def test_the_box_search_settles_most_rows_and_agrees_with_the_probes(loss, monkeypatch):
    problem, probed = Problem(*blobs(60, 2, flips=6), loss=loss), []
    result, probe = solve(problem), levels._Pass._probe
    monkeypatch.setattr(
        levels._Pass, "_probe", lambda *given: [probed.append(given), probe(*given)]
    )
    quick = sensitivity(problem, result)
    first_pass = [each for each in probed if each[0] is probed[0][0]]
    assert (quick["regret_lower"] > 0).all() and len(first_pass) < 20
    for row in result.outliers[:4]:
        kept = solve(Problem(*blobs(60, 2, flips=6), loss=loss, keep=[row]), gap=1e-7)
        regret = kept.objective - result.objective
        assert quick["regret_lower"][row] - 1e-6 <= regret <= quick["regret_upper"][row] + 1e-6


def test_two_optima_that_give_up_different_rows_are_named():
    problem = Problem([[-2], [0], [0], [2]], [-1, -1, 1, 1], loss="step", C=10)
    with pytest.warns(UserWarning, match="two optima give up different rows"):
        table = sensitivity(problem, solve(problem))
    assert table.attrs["tied_rows"] == [1, 2]
    assert (table["regret_lower"] > 0).tolist() == [True, False, False, True]


def test_a_kernels_regrets_agree_with_keeping_the_row():
    X, y = blobs(16, 2, flips=3)
    problem = Problem(X, y, kernel="rbf", gamma=0.1, C=3, loss="step")
    result = solve(problem)
    table = sensitivity(problem, result, time_limit=20)
    assert len(result.outliers)
    for row in result.outliers:
        kept = solve(Problem(X, y, kernel="rbf", gamma=0.1, C=3, loss="step", keep=[row]))
        assert table["regret_lower"][row] == pytest.approx(
            kept.objective - result.objective, abs=0.01
        )


def test_an_unproved_result_gets_valid_intervals_and_a_warning():
    problem = Problem(*hard(150, 12))
    with pytest.warns(UserWarning, match="not settled"):
        table = sensitivity(problem, solve(problem, "heuristic"), time_limit=0.2)
    assert (table["regret_lower"] <= table["regret_upper"]).all()


def test_what_it_does_not_cover_is_refused():
    for problem, other, fault in [
        (Problem(*B, loss="hinge"), None, "give rows up"),
        (Problem(*blobs(), max_features=1), None, "max_features"),
        (Problem(*B), Problem(*A), "not of this problem's data"),
        (Problem(*B), Problem(*B, C=5), "other options"),
    ]:
        with pytest.raises(InputError, match=fault):
            sensitivity(problem, solve(other or problem))


def test_the_command_audit_and_the_picture_show_the_proved_outliers(run, tmp_path):
    (tmp_path / "b.csv").write_text("x,label\n-2,a\n-1,a\n1,b\n2,b\n20,a\n")
    (record,) = run("solve", "b.csv", "--sensitivity", "--json").records
    assert record["sensitivity"]["regret_lower"][4] == pytest.approx(1.5, abs=1e-4)
    assert "outlier, proved" in run("solve", "b.csv", "--sensitivity").stdout
    assert run("solve", "b.csv", "--sensitivity", "--loss", "hinge").exit_code == 2
    assert run("plot", "b.csv", "--sensitivity").exit_code == 0

    assert audit(B[0], B[1], C=10)["proved"].tolist() == [True]
    tied = audit([[-2], [0], [0], [2]], list("aabb"), C=10, loss="step")
    assert tied["proved"].tolist() == [False]

    result = solve(problem := Problem(*B))
    panel = plot_fit(problem, result, regrets=sensitivity(problem, result)).axes[0]
    assert panel.collections[-1].get_offsets().tolist() == [[20, 0]]


def test_a_model_that_slips_within_the_tolerance_proves_no_tied_row():
    problem = Problem([[-1], [2], [-1], [1], [0]], [-1, 1, -1, -1, 1], loss="step", C=10)
    result = solve(problem)
    table = quietly(problem, replace(result, w=result.w * (1 - 5e-10), b=result.b * (1 - 5e-10)))
    assert table.attrs["tied_rows"] == [3, 4] and not table["regret_lower"][3:].any()


def test_a_result_that_is_not_an_optimum_has_no_ties():
    with pytest.warns(UserWarning, match="not an optimum"):
        table = sensitivity(Problem(*B), solve(Problem(*B), time_limit=0))
    assert table.attrs["tied_rows"] == [] and table["regret_upper"][4] < 1e-5
