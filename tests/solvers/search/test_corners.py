"""The corner bound against rational arithmetic, and against the sample search."""

import itertools
import math
from fractions import Fraction

import numpy as np
import pytest
from exact import rational
from frozen import lowest_bound
from samples import blobs, hard

from rampsvm import Problem, solve
from rampsvm.core.options import BIASES
from rampsvm.core.settings import Settings
from rampsvm.presolve.restate import presolve
from rampsvm.solvers.search.box.cone import ConeSearch
from rampsvm.solvers.search.box.relaxation import UNSETTLED
from rampsvm.solvers.search.box.search import BoxSearch
from rampsvm.solvers.search.dive import Limits, Node


def random_problem(seed, loss, n):
    rng = np.random.default_rng(seed)
    X, y = hard(n * 2 // 3, 3, seed) if seed % 2 else blobs(n, 2 + seed % 3, seed, flips=n // 6)
    options = {"C": 10 ** rng.uniform(-1.5, 2), "bias": rng.choice(BIASES)}
    options |= {"cap": rng.choice([0.5, 2, 4]), "trusted": [len(y) - 1] * (seed % 4 == 3)}
    return Problem(X, y, loss=loss, sample_weight=np.exp(rng.standard_normal(len(y))), **options)


def exact_minorant(space, lower, upper):
    """At each corner, from the multipliers and the tangent that the search has left."""
    table, unsettled = space.table, int(space.box.scalars[UNSETTLED])
    A, u, d = rational(table.A), rational(space.box.theta), table.facts.features
    alpha = rational(np.minimum(table.multiplier, table.slope)[:unsettled])
    for corner in itertools.product(*zip(lower[::-1], upper[::-1], strict=True)):
        theta = rational(np.array(corner[::-1]))
        short = 1 - theta @ A
        losses = [*(alpha * short[:unsettled])]
        for s, slope in zip(short[unsettled:], table.slope[unsettled:], strict=True):
            losses.append(0 if s <= 0 else slope if slope == math.inf else Fraction(slope) * s)
        paid = sum(Fraction(min(*pair)) for pair in zip(losses, table.price, strict=True))
        yield paid + u[:d] @ (theta[:d] - u[:d] / 2)


@pytest.mark.parametrize("seed", range(8))
@pytest.mark.parametrize("loss", ["ramp", "step"])
def test_each_corner_is_just_below_what_its_multipliers_prove(loss, seed):
    reduced, rng = presolve(random_problem(seed, loss, 45)), np.random.default_rng(seed)
    search, checked = BoxSearch(reduced, Settings()), 0
    values = search.space.corners.minorant.values
    for width in 10 ** rng.uniform(-1, 0.5, 20):
        lower = 2 * rng.standard_normal(search.size)
        upper = lower + width * rng.uniform(0.3, 1, search.size)
        cutoff = rng.uniform(0.05, 0.5) * reduced.value(np.r_[lower, 0][: reduced.X.shape[1] + 1])
        values[:] = 0
        search.dive(Node(0.0, np.r_[lower, upper, lower]), Limits(cutoff, -math.inf, 1, math.inf))
        if values.min() >= 1:  # then no step has followed the last scan
            exact, checked = list(exact_minorant(search.space, lower, upper)), checked + 1
            assert (rational(values) * Fraction(cutoff) <= exact).all()
            assert values * cutoff == pytest.approx(np.array(exact, float), rel=1e-3)
    assert checked


@pytest.mark.parametrize("seed", range(12))
@pytest.mark.parametrize("loss", ["ramp", "step"])
def test_corners_never_rule_out_the_optimum_that_the_sample_search_finds(loss, seed):
    problem = random_problem(seed, loss, 33)
    best = solve(problem, search="sample", gap=1e-6)
    assert best.status == "optimal"
    for kind in [BoxSearch, ConeSearch][: 1 + (loss == "step" and not problem.trusted.any())]:
        search = kind(presolve(problem), Settings())
        bound = lowest_bound(search, best.objective * (1 + 1e-5), 50_000)
        assert bound <= best.objective and search.space.corners.minorant.values.any()
