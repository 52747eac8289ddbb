"""The concave-convex procedure, over any convex solver (Collobert et al., ICML 2006).

Give up the rows beyond the kink and solve the hinge problem on the rest. That problem's objective,
plus the prices, lies above the ramp objective and touches it at the present model, so the ramp
objective never rises.
"""

from collections.abc import Callable, Iterator
from typing import Protocol

import numpy as np

from rampsvm.core.loss import CappedLoss
from rampsvm.core.terms import Terms
from rampsvm.numerics.arrays import Bools, Floats
from rampsvm.solvers.convex.fit import Fit

Refit = Callable[[Terms, Fit], Fit]
"""Solves the terms, starting from an earlier fit."""

_STEP_SLOPES = (1.0, 8.0, 64.0)  # each ramp starts near the next one's solution


class WeightedRows(Protocol):
    @property
    def trusted(self) -> Bools: ...
    def terms(self) -> Terms: ...


def descend(
    refit: Refit,
    rows: WeightedRows,
    loss: CappedLoss,
    fit: Fit,
    rounds: int,
    progress: float,
    leap: Callable[[Fit, Fit], Fit] = lambda old, new: new,
) -> Iterator[Fit]:
    """Yield fits from `fit` on, until a round gains less than the fraction `progress`.

    `leap` is given a round's start and end, and may return a better start for the next.

    The step loss has no slope to follow. It is approached by ever steeper ramps of its height;
    pass their fits through `best_scale`.
    """
    caps = np.where(rows.trusted, np.inf, loss.height)
    slopes = _STEP_SLOPES if loss.jumps else (1.0,)
    for slope in slopes:
        terms, value, kept = rows.terms().weighted(slope), np.inf, np.empty(0, bool)
        for _ in range(max(1, rounds // len(slopes))):
            previous = kept
            kept = (terms.shortfall(fit.scores) < caps).all(0) & (terms.upper[0] > 0)
            if np.array_equal(kept, previous) or not kept.any():
                break
            old, fit = fit, refit(terms.only(kept), fit)
            yield fit
            penalty = fit.primal - terms.only(kept).loss(fit.scores)
            losses = np.clip(terms.shortfall(fit.scores), 0, caps)
            before, value = value, penalty + float(np.vdot(terms.upper, losses))
            if value >= before * (1 - progress):
                break
            fit = leap(old, fit)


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
