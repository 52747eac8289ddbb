import numpy as np
import pytest
from oracle import enumerated_optimum
from samples import B, hard

from rampsvm import InputError, Problem, solve, solve_path

CS = [3, 0.1, 30, 1, 0.3, 10, 1]


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("loss", ["ramp", "step"])
def test_a_path_matches_enumeration_in_the_order_asked(loss, seed):
    X, y = hard(8, 2, seed)
    for C, result in zip(CS, solve_path(Problem(X, y, loss=loss), CS), strict=True):
        optimum = enumerated_optimum(X, y, np.full(8, C), loss)
        assert (result.status, result.C) == ("optimal", C)
        assert result.bound <= optimum * (1 + 1e-6) <= result.objective * (1 + 2e-6)


@pytest.mark.parametrize(
    ("options", "solver"),
    [({"loss": "hinge"}, "auto"), ({"kernel": "rbf"}, "auto"), ({"norm": "l1"}, "highs")],
)
def test_a_path_matches_single_solves(options, solver):
    X, y = hard(12, 2)
    for C, result in zip(CS, solve_path(Problem(X, y, **options), CS, solver=solver), strict=True):
        alone = solve(Problem(X, y, C=C, **options), solver)
        assert result.status == "optimal" and result.bound <= alone.objective
        assert result.objective == pytest.approx(alone.objective, rel=1e-4)


def test_a_value_between_two_with_one_model_needs_no_search():
    low, middle, high = solve_path(Problem(*hard(40, 3), loss="step"), [1e5, 2e5, 4e5])
    assert low.nodes and high.nodes and (middle.nodes, middle.status) == (0, "optimal")


def test_after_ctrl_c_the_rest_get_what_is_known():
    def interrupt(_):
        raise KeyboardInterrupt

    first, *rest = solve_path(Problem(*hard(300, 10)), [1, 2, 3], progress=interrupt)
    assert first.status == "interrupted"
    assert all(r.nodes == 0 and r.bound >= first.bound * (1 - 1e-9) for r in rest)


@pytest.mark.parametrize(
    ("Cs", "settings", "message"),
    [([], {}, "list of numbers"), ([1, 0], {}, "above 0"), ([1], {"start": 1}, "each setting")],
)
def test_bad_input_is_named(Cs, settings, message):
    with pytest.raises(InputError, match=message):
        solve_path(Problem(*B), Cs, **settings)
