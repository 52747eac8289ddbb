"""Convex linear SVMs on dense data: the interior point, run on the rows that matter.

Near the optimum most terms are far from their kink, so their α is 0 or `upper`. Given a rough
model (a warm start or a sample's fit, after a few Newton steps), those are fixed and the interior
point sees only the rest. Rows that turn out to be on the wrong side join, and it runs again. The
primal and dual values always come from all rows, so a wrong guess costs time and nothing else.
"""

from collections.abc import Callable

import numpy as np

from rampsvm.core.terms import Terms
from rampsvm.numerics.arrays import Bools, Floats
from rampsvm.solvers.convex.duality import Design
from rampsvm.solvers.convex.fit import Fit, primal_value
from rampsvm.solvers.convex.interior import Iterate, central_path, newton_direction

_ROWS_WITHOUT_SCREENING = 8_000  # fewer are solved sooner than they are screened
_SAMPLE_STRIDE = 6  # each rough model sees a sixth of the rows of the next
_BANDS = (16, 8, 4, 2, 1)  # the smoothed kink narrows by halves, in units of the rows kept
_STALL = 0.01  # with this share of the gap left in complementarity, the rest is rounding
_ROUNDED_GAP = 1e-6  # with every row on its right side, what is left of a gap is rounding


def fit_dense(
    design: Design,
    terms: Terms,
    gap: float,
    should_stop: Callable[[], bool],
    start: Fit | None = None,
) -> Fit:
    """Solve to a relative duality gap, or as far as rounding and `should_stop` allow."""
    live = terms.upper[0] > 0
    many = np.count_nonzero(live) > max(_ROWS_WITHOUT_SCREENING, 100 * design.d)
    if many and terms.knee is None and not terms.hard:
        start = start or _fit_sample(design, terms, should_stop)
        return _fit_screened(design, terms, gap, should_stop, start)
    if live.all():
        return _follow_path(design, terms, gap, should_stop)
    part = _follow_path(design.take(live), terms.take(live), gap, should_stop)
    alpha = np.zeros_like(terms.upper)
    alpha[:, live] = part.alpha
    return part._replace(alpha=alpha, scores=design.X @ part.w + part.b)


def _evaluate(design: Design, terms: Terms, theta: Floats, alpha: Floats) -> Fit:
    w, b = theta[:-1], float(theta[-1])
    scores = design.X @ w + b
    primal = primal_value(terms, design.squared_norm(w, b), scores)
    return Fit(w, b, alpha, scores, primal, design.dual_value(terms, alpha))


def _better(old: Fit, new: Fit) -> Fit:
    """The better model of the two, with the better multipliers."""
    model, multipliers = (new if new.primal <= old.primal else old), max(new, old, key=_dual)
    return model._replace(alpha=multipliers.alpha, dual=multipliers.dual)


def _dual(fit: Fit) -> float:
    return fit.dual


def _follow_path(design: Design, terms: Terms, gap: float, should_stop: Callable[[], bool]) -> Fit:
    best = _evaluate(design, terms, np.zeros(design.d + 1), np.zeros_like(terms.upper))
    for point in central_path(design, terms):
        left = point.complementarity()
        stopping = should_stop()
        if stopping or terms.hard or left < max(1e3 * gap, 1e-4) * best.primal:
            alpha = np.minimum(point.alpha, terms.upper)
            best = _better(best, _evaluate(design, terms, point.theta, alpha))
            stalled = best.primal < np.inf and left < _STALL * gap * best.dual
            if stopping or stalled or best.within(gap):
                break
    return best


def _fit_sample(design: Design, terms: Terms, should_stop: Callable[[], bool]) -> Fit:
    """A rough model from a share of the rows, each weighted up to stand for the others."""
    rows = np.flatnonzero(np.random.default_rng(0).random(design.n) < 1 / _SAMPLE_STRIDE)
    fit = fit_dense(design.take(rows), terms.take(rows).weighted(_SAMPLE_STRIDE), 1e-3, should_stop)
    return fit._replace(scores=design.X @ fit.w + fit.b)


def _fit_screened(
    design: Design, terms: Terms, gap: float, should_stop: Callable[[], bool], start: Fit
) -> Fit:
    live = terms.upper[0] > 0
    best = _evaluate(design, terms, np.append(start.w, start.b), np.zeros_like(terms.upper))
    count = int(2 * np.sqrt(design.n * (design.d + 1)))
    for band in _BANDS:
        if not should_stop():
            best = _newton_step(design, terms, best, band * count)
    free = np.zeros(design.n, dtype=bool)
    while not should_stop():
        shortfall = terms.shortfall(best.scores)
        free |= _nearest(np.where(live, np.abs(shortfall).min(axis=0), np.inf), count) & live
        for _ in range(3):
            fixed = np.where((shortfall > 0) & ~free, terms.upper, 0.0)
            fit = _fit_free_rows(design, terms, free, fixed, best.primal * gap, should_stop)
            best = _better(best, fit)
            wrong = ((terms.shortfall(fit.scores) > 0) != (shortfall > 0)).any(axis=0)
            wrong &= live & ~free
            settled = not wrong.any() and best.within(_ROUNDED_GAP)
            if best.within(gap) or settled or (free == live).all():
                return best
            if not 0 < np.count_nonzero(wrong) <= count:
                break
            free |= wrong
        count *= 2
    return best


def _newton_step(design: Design, terms: Terms, fit: Fit, count: int) -> Fit:
    """Improve a rough model by rounding the kinks off, over a band that holds `count` rows."""
    shortfall = terms.shortfall(fit.scores)
    distances = np.where(terms.upper[0] > 0, np.abs(shortfall).min(axis=0), np.inf)
    band = _nearest(distances, count) & np.isfinite(distances)
    width = distances[band].max() + 1e-9
    alpha = terms.upper * np.clip(0.5 + shortfall / (2 * width), 0, 1)
    weight = (terms.upper * (np.abs(shortfall) < width))[:, band] / (2 * width)
    theta = np.append(fit.w, fit.b)
    step = newton_direction(design, band, weight.sum(axis=0), terms.signed(alpha), theta)
    change = design.X @ step[:-1] + step[-1]
    for length in (1.0, 0.3, 0.1):
        trial, scores = theta + length * step, fit.scores + length * change
        primal = primal_value(terms, design.squared_norm(trial[:-1], trial[-1]), scores)
        if primal < fit.primal:
            return fit._replace(w=trial[:-1], b=float(trial[-1]), scores=scores, primal=primal)
    return fit


def _nearest(distances: Floats, count: int) -> Bools:
    if count >= len(distances):
        return np.ones(len(distances), dtype=bool)
    return distances <= np.partition(distances, count)[count]


def _fit_free_rows(
    design: Design,
    terms: Terms,
    free: Bools,
    fixed: Floats,
    tolerance: float,
    should_stop: Callable[[], bool],
) -> Fit:
    """Solve for the free rows, while the others' multipliers stay fixed."""
    beta, part = terms.signed(fixed), terms.take(free)
    linear = np.append(beta @ design.X, beta.sum() * (design.bias != "none"))
    last: Iterate | None = None
    if design.bias != "free" or _can_balance(part, linear[-1]):
        for last in central_path(design.take(free), part, linear):
            if last.complementarity() < tolerance / 20 or should_stop():
                break
    if last is None:
        return _evaluate(design, terms, np.zeros(design.d + 1), fixed)
    fixed[:, free] = np.minimum(last.alpha, part.upper)
    return _evaluate(design, terms, last.theta, fixed)


def _can_balance(terms: Terms, linear_in_b: float) -> bool:
    """Whether the terms can offset the fixed rows' slope in a free b. Else b runs away."""
    return bool(terms.upper[terms.sign * linear_in_b <= 0].sum() > abs(linear_in_b))
