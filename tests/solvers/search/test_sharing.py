"""How work is shared, on ways whose progress is a formula."""

import math
from types import SimpleNamespace

import pytest

from rampsvm.solvers.search.deepening import Deepening
from rampsvm.solvers.search.sharing import Sharing


class Strategy:
    is_spent = False

    def __init__(self, start, gain, needs=math.inf):
        self.start, self.gain, self.needs, self.work = start, gain, needs, 0.0

    @property
    def proved(self):
        return self.start + self.gain * math.log2(1 + self.work)

    @property
    def forecast(self):
        return self.needs - self.work

    def advance(self, work, threads, work_left):
        self.work += work


def share(*strategies):
    sharing = Sharing(list(strategies))
    while (spent := sum(strategy.work for strategy in strategies)) < 1000:
        sharing.advance(1, 1, 1000 - spent)
    return [strategy.work for strategy in strategies]


def test_work_goes_to_the_way_that_will_end_higher():
    early, late = share(Strategy(50, 1), Strategy(0, 10))
    assert late > 750 and early > 40


def test_a_proof_within_the_limit_goes_before_a_higher_bound():
    assert share(Strategy(50, 10), Strategy(0, 1, needs=900))[1] > 850
    assert share(Strategy(50, 10), Strategy(0, 1, needs=9000))[1] < 250


class Tree:
    """Exhausting it below a ceiling c takes the work ``1e6 × 10^(5c)``. The optimum is 1."""

    name, bound = "formula", 0.0
    heuristic, control = SimpleNamespace(value=1.0), SimpleNamespace(statistics=SimpleNamespace())

    def __init__(self, ceiling=math.inf):
        self.ceiling, self.work, self.size = ceiling, 0.0, 1e6 * 10 ** (5 * min(ceiling, 1))

    below = classmethod(lambda cls, ceiling: cls(ceiling))
    exhausted = property(lambda self: self.work >= self.size)

    def grow(self, work, threads):
        self.work = min(self.work + work, self.size)


def test_the_passes_forecast_the_full_tree_and_cost_little_beside_it():
    strategy = Deepening(full := Tree())
    while strategy.tree is not full:
        strategy.advance(1e8, 1, math.inf)
    assert strategy.forecast == pytest.approx(full.size, rel=0.05)
    assert 0.6 <= strategy.proved < 1 and strategy.work < 0.2 * full.size


def test_a_full_tree_beyond_the_limit_is_not_begun():
    strategy = Deepening(full := Tree())
    while strategy.work < 1e10:
        strategy.advance(1e8, 1, 1e10 - strategy.work)
    assert full.work == 0 and strategy.proved > 0.65
