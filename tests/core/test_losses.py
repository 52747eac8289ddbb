"""What every loss declares must agree, since the solvers read one part and the verdict another."""

import numpy as np
import pytest
from samples import LOSS_OPTIONS, A

from rampsvm import ConvexSVC, InputError, Problem
from rampsvm.core.options import LOSSES


@pytest.mark.parametrize("options", LOSS_OPTIONS, ids=str)
def test_a_loss_agrees_with_its_terms_or_its_price_and_slope(options):
    rng = np.random.default_rng(0)
    y, scores, costs = rng.choice([-1.0, 1], 50), 3 * rng.standard_normal(50), rng.random(50)
    loss = Problem(*A, cap=1.5, sigma=0.7, **options).loss
    values = loss.of_rows(y, scores)
    if loss.capped:
        short = loss.terms(y, costs).shortfall(scores).max(axis=0)
        assert values == pytest.approx(np.clip(loss.slope * short, 0, loss.height))
    elif loss.terms(y, costs).hard:
        assert np.array_equal(np.isinf(values), loss.terms(y, costs).shortfall(scores)[0] > 0)
    else:
        assert costs @ values == pytest.approx(loss.terms(y, costs).loss(scores))


def test_each_file_holds_the_loss_of_its_name():
    assert [LOSSES[name].name for name in LOSSES.names] == list(LOSSES.names)


@pytest.mark.parametrize("name", ["rump", "squared_hinge", "../loss", None])
def test_an_unknown_loss_is_an_error(name):
    with pytest.raises(InputError, match="loss must be one of"):
        Problem(*A, loss=name)
    with pytest.raises(InputError, match="loss must be one of"):
        ConvexSVC(loss=name).fit(*A)
