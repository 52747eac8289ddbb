"""Each loss against values worked out by hand."""

import math

import numpy as np
import pytest
from samples import A

from rampsvm import ConvexSVC, InputError, Problem
from rampsvm.core.options import LOSSES

SCORES = np.array([3, 1, 0.5, 0, -4.0])
"""For rows whose label, or target, is 1. So the shortfalls are −2, 0, ½, 1 and 5."""

BY_HAND = [
    ({"loss": "ramp"}, [0, 0, 0.5, 1, 2]),
    ({"loss": "ramp", "cap": 0.75}, [0, 0, 0.5, 0.75, 0.75]),
    ({"loss": "step"}, [0, 0, 1, 1, 1]),
    ({"loss": "hinge"}, [0, 0, 0.5, 1, 5]),
    ({"loss": "hinge", "power": 3}, [0, 0, 0.125, 1, 125]),
    ({"loss": "squared-hinge"}, [0, 0, 0.25, 1, 25]),
    ({"loss": "hard-margin"}, [0, 0, math.inf, math.inf, math.inf]),
    ({"loss": "ramp-regression", "epsilon": 0.25, "cap": 3}, [1.75, 0, 0.25, 0.75, 3]),
    ({"loss": "epsilon-insensitive", "epsilon": 0.75}, [1.25, 0, 0, 0.25, 4.25]),
    ({"loss": "laplacian"}, [2, 0, 0.5, 1, 5]),
    ({"loss": "gaussian"}, [2, 0, 0.125, 0.5, 12.5]),
    ({"loss": "huber", "sigma": 2}, [1, 0, 0.0625, 0.25, 4]),
]


@pytest.mark.parametrize(("options", "expected"), BY_HAND, ids=str)
def test_the_values_of_a_loss(options, expected):
    loss = Problem(*A, **options).loss
    assert loss.of_rows(np.ones(5), SCORES) == pytest.approx(expected)


def test_each_file_holds_the_loss_of_its_name():
    assert [LOSSES[name].name for name in LOSSES.names] == list(LOSSES.names)


@pytest.mark.parametrize("name", ["rump", "squared_hinge", "../loss", None])
def test_an_unknown_loss_is_an_error(name):
    with pytest.raises(InputError, match="loss must be one of"):
        Problem(*A, loss=name)
    with pytest.raises(InputError, match="loss must be one of"):
        ConvexSVC(loss=name).fit(*A)
