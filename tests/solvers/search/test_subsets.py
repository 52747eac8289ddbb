"""The search over choices of features, against solving every choice by itself."""

import itertools

import numpy as np
import pytest

from rampsvm import Problem, solve
from rampsvm.solvers.search import subsets


def two_useful_features(seed):
    rng = np.random.default_rng(seed)
    X = rng.standard_normal((40, 8))
    return X, np.sign(X[:, seed % 7] + X[:, 7] + 0.3 * rng.standard_normal(40))


@pytest.mark.parametrize("threads", [1, 2])
@pytest.mark.parametrize("seed", range(4))
@pytest.mark.grid(3)
def test_skipping_families_leaves_the_optimum_alone(seed, threads, monkeypatch):
    X, y = two_useful_features(seed)
    options = {"loss": ["ramp", "step"][seed % 2], "bias": ["free", "penalized"][seed // 2]}
    each = [Problem(X[:, choice], y, **options) for choice in itertools.combinations(range(8), 3)]
    optimum = min(solve(problem).objective for problem in each)

    skipped, skip = [], subsets._Enumeration._skip_a_family
    monkeypatch.setattr(subsets, "_LEAST_FAMILY", 2)
    monkeypatch.setattr(subsets, "_FAMILY_SHARE", 10)
    monkeypatch.setattr(
        subsets._Enumeration, "_skip_a_family", lambda e: skipped.append(skip(e)) or skipped[-1]
    )
    result = solve(Problem(X, y, max_features=3, **options), threads=threads)
    assert (result.status, result.objective) == ("optimal", pytest.approx(optimum, rel=1e-4))
    assert result.bound <= optimum and any(skipped)


@pytest.mark.parametrize("size", [1, 2, 3, 4])
def test_a_family_is_exactly_the_subsets_that_it_skips(size, monkeypatch):
    monkeypatch.setattr(subsets, "_LEAST_FAMILY", 1)
    every = [list(each) for each in itertools.combinations(range(9), size)]
    assert [subsets.nth_subset(number, 9, size) for number in range(len(every))] == every
    families = {
        k: family for k, each in enumerate(every) if (family := subsets._family_at(each, 9))
    }
    assert families
    for first, (ranks, count) in families.items():
        assert len(skipped := every[first : first + count]) == count
        assert set(itertools.chain(*skipped)) == set(ranks)
