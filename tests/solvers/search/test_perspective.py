"""The perspective bound, on problems large enough for it to matter. See also test_exact.py."""

import numpy as np
import pytest
from samples import blobs
from scipy.sparse import csr_array

from rampsvm import Problem, solve
from rampsvm.core.control import Control
from rampsvm.core.settings import Settings
from rampsvm.solvers.search.collaborators import Evidence
from rampsvm.solvers.search.groups.near import NearPartition
from rampsvm.solvers.search.groups.partition import Partition
from rampsvm.solvers.search.perspective.search import PerspectiveSearch

ROWS = np.arange(22)
OPTIONS = [
    {},
    {"loss": "step", "C": 3},
    {"bias": "none"},
    {"bias": "penalized", "cap": 1.2},
    {"trusted": [0, 1], "sample_weight": ROWS % 4},
    {"keep": [0], "give_up": [5]},
    {"loss": "ramp-regression", "cap": 0.7},
    {"loss": "ramp-regression", "cap": 0.7, "trusted": [0], "epsilon": 0},
    {"kernel": "linear", "C": 0.2},
]


@pytest.mark.parametrize("options", OPTIONS, ids=str)
def test_alone_it_proves_what_the_sample_search_proves(options):
    X, y = blobs(22, 14 if options.get("kernel") else 3, flips=3)
    y = X[:, 0] + y if "regression" in options.get("loss", "") else y
    problem = Problem(csr_array(X), y, **{"kernel": "rbf", "gamma": 0.5, **options})
    expected = solve(problem, search="sample")
    control = Control(problem, Settings())
    control.offer_constants()
    PerspectiveSearch(control).advance(2e9, 1, 0)
    assert expected.status == "optimal" and control.proved
    assert expected.bound <= control.incumbent.objective and control.bound <= expected.objective


def test_a_narrow_kernel_is_proved_with_it_and_not_without():
    problem = Problem(*blobs(60, 10), kernel="rbf", gamma=1.0)
    assert solve(problem, node_limit=3000).status == "optimal"
    assert solve(problem, node_limit=3000, disable=["perspective"]).gap > 0.1


@pytest.mark.parametrize("threads", [1, 2])
def test_it_goes_on_from_a_checkpoint(tmp_path, threads):
    problem = Problem(*blobs(130, 8, flips=6), kernel="rbf", C=0.7)
    settings = {"threads": threads, "disable": ["groups", "ladder"], "checkpoint": tmp_path}
    first = solve(problem, node_limit=15, **settings)
    last = solve(problem, **settings)
    assert 0 < first.bound < last.bound and last.status == "optimal"
    assert last.objective == pytest.approx(solve(problem).objective, rel=1e-4)


def test_groups_of_near_rows_prove_more_under_a_narrow_kernel():
    problem = Problem(*blobs(400, 2, flips=60), kernel="rbf", gamma=5)
    bounds = []
    for kind in (Partition, NearPartition):
        control = Control(problem, Settings())
        control.offer_constants()
        (partition := kind(control, Evidence())).advance(1e8, 1, 0)
        bounds.append(partition.proved)
    assert 1.5 * bounds[0] < bounds[1] < solve(problem, "heuristic").objective


def test_a_limit_on_features_that_the_optimum_meets_costs_no_search():
    X, y = blobs(60, 20, distance=8, flips=3)
    free = solve(Problem(X, y, norm="l1", C=0.1))
    limit = np.count_nonzero(free.w) + 2
    limited = solve(
        Problem(X, y, norm="l1", C=0.1, max_features=limit), node_limit=3 * free.nodes + 9
    )
    assert limit < 20 and limited.status == "optimal"
