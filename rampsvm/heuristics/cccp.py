"""The concave-convex procedure, over any convex solver (Collobert et al., ICML 2006).

Give up the rows beyond the kink and solve the hinge problem on the rest. That problem's objective,
plus the prices, lies above the ramp objective and touches it at the present model, so the ramp
objective never rises.
"""

from collections.abc import Callable, Iterator

import numpy as np

from rampsvm.arrays import Floats
from rampsvm.convex.terms import Fit, Terms, hinge_terms
from rampsvm.losses import Loss

Refit = Callable[[Terms, Fit], Fit]
"""Solves the terms, starting from an earlier fit."""

_STEP_SLOPES = (1.0, 8.0, 64.0)


def descend(
    refit: Refit, loss: Loss, y: Floats, costs: Floats, fit: Fit, rounds: int, progress: float
) -> Iterator[Fit]:
    """Yield fits from `fit` on, until a round gains less than the fraction `progress`.

    The step loss has no slope to follow. It is approached by ever steeper ramps of its height;
    pass their fits through `best_scale`.
    """
    if loss.name == "ramp":
        yield from _descend_ramp(refit, hinge_terms(y, costs), loss.cap, fit, rounds, progress)
        return
    for slope in _STEP_SLOPES:
        terms = hinge_terms(y, slope * costs)
        latest = fit
        for latest in _descend_ramp(refit, terms, 1.0, fit, max(1, rounds // 3), progress):
            yield latest
        fit = latest


def _descend_ramp(
    refit: Refit, terms: Terms, cap: float, fit: Fit, rounds: int, progress: float
) -> Iterator[Fit]:
    value, kept = np.inf, None
    for _ in range(rounds):
        previous, kept = kept, terms.shortfall(fit.scores)[0] < cap
        if np.array_equal(kept, previous) or not (kept & (terms.upper[0] > 0)).any():  # type: ignore[arg-type]
            return
        fit = refit(terms.only(kept), fit)
        yield fit
        penalty = fit.primal - terms.only(kept).loss(fit.scores)
        before = value
        value = penalty + float(np.vdot(terms.upper, np.clip(terms.shortfall(fit.scores), 0, cap)))
        if value >= before * (1 - progress):
            return


def best_scale(margins: Floats, costs: Floats, penalty: float) -> float:
    """The multiple of a model with the least step objective, given its ``½‖w‖²``.

    That multiple puts some row exactly on the margin, so each positive margin is a candidate.
    """
    order = np.argsort(margins)
    ascending = margins[order]
    paid = np.cumsum(costs[order]) - costs[order]
    usable = ascending > 1e-100
    if not usable.any():
        return 1.0
    values = penalty / ascending[usable] ** 2 + paid[usable]
    return float(1 / ascending[usable][values.argmin()])
