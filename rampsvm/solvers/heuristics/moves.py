"""The compiled loop of the local search.

A *move* rebuilds the current model by insertion, with the rows in a perturbed order of their
margins. It is accepted even if it is slightly worse. After many moves without a gain the search
restarts, from a model that a few random rows define. *Polishing* fixes a model's outliers, and
solves the convex rest exactly.
"""

import math
from typing import NamedTuple

from rampsvm.numerics.arrays import Bools, Floats, Ints
from rampsvm.numerics.chance import Generator, bell, below, uniform
from rampsvm.numerics.jit import Record, compiled, entry_point
from rampsvm.numerics.sorting import order_by
from rampsvm.numerics.vectors import block_dot, copy, fill
from rampsvm.presolve.reduced import NEARLY
from rampsvm.solvers import effort
from rampsvm.solvers.active_set.constraints import PaddedRows, fill_margins
from rampsvm.solvers.active_set.snapshots import Snapshots
from rampsvm.solvers.active_set.solver import ActiveSet
from rampsvm.solvers.effort import work_of
from rampsvm.solvers.heuristics.insertion import (
    excess_outliers,
    fit_hinge,
    fit_kept,
    insert_in_order,
    objective_at,
)

BEST, CURRENT, TRIAL, POLISHED = MODELS = range(4)
"""The places of the models in a `Memory`. A model that is given comes in as the trial."""

NO_START, FROM_HINGE, FROM_KEPT, FROM_TRIAL, POLISH_ONLY = range(5)

_POLISHING_ROUNDS = 30  # only a guard: the outliers settle sooner
_PATIENCE = 60  # moves without a gain, after which a restart is the better bet
_BACK_TO_THE_BEST = 0.5  # how often the search then returns to its best model instead
_TEMPERATURE = 0.5  # of a price: the mean by which an accepted move may be worse
_NOISE = 0.4  # in the order, at most, as a share of a typical row's distance from its margin
_DELAY = 4.0  # at most so many times the noise, for the row with the largest multiplier
_RISE = 2.0  # of the surcharge, after a move that exceeds a limit on outliers
_FALL = 1.4  # after one that does not, so that a third of the moves exceed it
_LEAST_SURCHARGE = 0.1  # of a typical price


class Plan(Record):
    """What the next call is to do, and what the search remembers between calls."""

    start: int
    restarts: int
    moves: int
    until: float  # the work at which the moves end
    samples: int
    data_rows: int
    first_class: int  # the samples of the first class, which in a regression are all
    fewest_rows: int  # of each class, in a restart
    is_scalable: bool  # whether it is the plain step loss, under which a model may be scaled
    price: float  # a typical one
    surcharge: float  # what a place under a limit on outliers is taken to be worth
    best_since_restart: float
    stale: int  # moves since that improved
    needs_polish: bool  # of the best model
    has_multipliers: bool  # of the polished one


class Memory(NamedTuple):
    values: Floats
    points: Floats
    margins: Floats
    multipliers: Floats
    """These four have one entry for each of the `MODELS`."""
    by_class: Ints
    """The samples, the first class first."""
    kept: Bools
    keys: Floats
    order: Ints
    spare: Ints
    outliers: Floats
    """Room for a count under each limit on outliers."""
    generator: Generator
    plan: Plan


@entry_point
def search(qp: ActiveSet, rows: PaddedRows, saved: Snapshots, memory: Memory) -> None:
    """Start, restart and move as the plan says. If the best model changes, it is polished."""
    plan = memory.plan
    if plan.start != NO_START:
        _make_start(qp, rows, memory)
        _polish(qp, rows, memory, TRIAL)
        if plan.start == POLISH_ONLY:
            return
        _adopt(memory, POLISHED)
        _rebuild(qp, rows, saved, memory, memory.margins[TRIAL], math.inf)
    for _ in range(plan.restarts):
        _restart(qp, rows, saved, memory)
    if plan.restarts:
        _copy_model(memory, CURRENT, BEST)
    while plan.moves > 0 and qp.state.work < plan.until:
        plan.moves -= 1
        if plan.stale < _PATIENCE:
            _move(qp, rows, saved, memory)
        elif uniform(memory.generator) < _BACK_TO_THE_BEST:
            _copy_model(memory, CURRENT, BEST)
            plan.stale = 0
        else:
            _restart(qp, rows, saved, memory)
    if plan.needs_polish:
        _polish(qp, rows, memory, BEST)
        _copy_model(memory, BEST, POLISHED)


@compiled
def _make_start(qp: ActiveSet, rows: PaddedRows, memory: Memory) -> None:
    start, hopeless = memory.plan.start, 2 * memory.values[BEST]
    if start == FROM_HINGE:
        fit_hinge(qp, rows, hopeless)
    elif start == FROM_KEPT:
        fit_kept(qp, rows, memory.kept, hopeless)
    else:
        _load(qp, memory.points[TRIAL], 1.0)
    _store(qp, rows, memory, TRIAL)


@compiled
def _move(qp: ActiveSet, rows: PaddedRows, saved: Snapshots, memory: Memory) -> None:
    plan, values = memory.plan, memory.values
    acceptable = values[CURRENT] - _TEMPERATURE * plan.price * math.log(uniform(memory.generator))
    _perturb(rows, memory)
    plan.stale += 1
    _rebuild(qp, rows, saved, memory, memory.keys, acceptable + plan.price)
    if values[TRIAL] < acceptable:
        _copy_model(memory, CURRENT, TRIAL)
    if values[TRIAL] < plan.best_since_restart * (1 - 1e-9):
        plan.best_since_restart = values[TRIAL]
        plan.stale = 0


@compiled
def _perturb(rows: PaddedRows, memory: Memory) -> None:
    """Fill the keys with the current margins and noise.

    One outlier goes to the front. Rows with large multipliers go later, since what keeping them
    costs shows only once the others are in.
    """
    margins, generator = memory.margins[CURRENT], memory.generator
    a = abs(margins[below(generator, len(margins))] - 1)
    b = abs(margins[below(generator, len(margins))] - 1)
    c = abs(margins[below(generator, len(margins))] - 1)
    typical_distance = max(min(a, b), min(max(a, b), c))  # the median of the three
    noise = _NOISE * (typical_distance + 0.1) * uniform(generator) ** 2
    multipliers, largest = memory.multipliers[CURRENT], 1e-300
    for i in range(len(margins)):
        largest = max(largest, abs(multipliers[i]))
    delay = _DELAY * uniform(generator) * noise / largest
    outliers = 0
    for i in range(len(margins)):
        memory.keys[i] = margins[i] + noise * bell(generator) - delay * abs(multipliers[i])
        if margins[i] < rows.facts.kink - NEARLY:
            memory.spare[outliers] = i
            outliers += 1
    if outliers:  # of two random ones, the one that is nearer to its margin
        one = memory.spare[below(generator, outliers)]
        other = memory.spare[below(generator, outliers)]
        memory.keys[one if margins[one] > margins[other] else other] = 1e300


@compiled
def _restart(qp: ActiveSet, rows: PaddedRows, saved: Snapshots, memory: Memory) -> None:
    """Go on from the model of a few random samples of each class, which may all be clean."""
    plan, generator = memory.plan, memory.generator
    for row in range(len(rows.y)):
        memory.kept[row] = row >= plan.data_rows
    for first, end in ((0, plan.first_class), (plan.first_class, plan.samples)):
        count = plan.fewest_rows + below(generator, len(rows.columns) + 3 - plan.fewest_rows)
        for _ in range(min(count, end - first)):
            sample = memory.by_class[first + below(generator, end - first)]
            for side in range(sample, plan.data_rows, plan.samples):
                memory.kept[side] = True
    fit_kept(qp, rows, memory.kept, 2 * memory.values[BEST])
    _store(qp, rows, memory, TRIAL)
    _rebuild(qp, rows, saved, memory, memory.margins[TRIAL], math.inf)
    if memory.values[TRIAL] < math.inf:
        _copy_model(memory, CURRENT, TRIAL)
    plan.best_since_restart = memory.values[CURRENT]
    plan.stale = 0


@compiled
def _rebuild(
    qp: ActiveSet, rows: PaddedRows, saved: Snapshots, memory: Memory, keys: Floats, hopeless: float
) -> None:
    """Make the trial by inserting the rows with the highest keys first. Adopt it if it is best."""
    plan = memory.plan
    for row in range(plan.data_rows, len(keys)):  # the penalty and the constraints come first
        keys[row] = math.inf
    _sort(qp, memory, keys)
    if not insert_in_order(
        qp, rows, saved, memory.order, plan.surcharge, hopeless, memory.outliers
    ):
        memory.values[TRIAL] = math.inf
    else:
        _store(qp, rows, memory, TRIAL)
    if memory.values[TRIAL] < math.inf and excess_outliers(rows, memory.margins[TRIAL]) > 0:
        plan.surcharge = min(plan.surcharge * _RISE, rows.facts.infeasible_cost)
        _polish(qp, rows, memory, TRIAL)
        _copy_model(memory, TRIAL, POLISHED)
    else:
        plan.surcharge = max(plan.surcharge / _FALL, _LEAST_SURCHARGE * plan.price)
    _adopt(memory, TRIAL)


@compiled
def _polish(qp: ActiveSet, rows: PaddedRows, memory: Memory, model: int) -> None:
    """Give up the model's outliers and solve the rest, until that gains nothing."""
    plan, values, fitted = memory.plan, memory.values, memory.keys
    scale = _best_scale(qp, rows, memory, model) if plan.is_scalable else 1.0
    _load(qp, memory.points[model], scale)
    _store(qp, rows, memory, POLISHED)
    plan.has_multipliers = False
    for _ in range(_POLISHING_ROUNDS):
        before = values[POLISHED]
        _choose_kept(qp, rows, memory)
        fit_kept(qp, rows, memory.kept, 2 * before)
        fill_margins(fitted, rows, qp.w, qp.state.b)
        if not objective_at(qp, rows, fitted) <= before * (1 + 1e-7):
            return
        _store(qp, rows, memory, POLISHED)
        plan.has_multipliers = True
        if values[POLISHED] >= before * (1 - 1e-9):
            return


@compiled
def _choose_kept(qp: ActiveSet, rows: PaddedRows, memory: Memory) -> None:
    """Keep all but the rows beyond the kink. Under a limit on outliers, only the lowest go."""
    margins, kink = memory.margins[POLISHED], rows.facts.kink
    threshold = kink - NEARLY if kink == 1 else kink
    for row in range(len(margins)):
        memory.kept[row] = margins[row] > threshold or rows.prices[row] == math.inf
    if len(rows.max_outliers) == 0:
        return
    _sort(qp, memory, margins)
    fill(memory.outliers, 0.0, len(memory.outliers))
    for row in memory.order[::-1]:
        if rows.counts[row] and not memory.kept[row]:
            limit = rows.limits[row]
            memory.outliers[limit] += rows.counts[row]
            memory.kept[row] = memory.outliers[limit] > rows.max_outliers[limit]


@compiled
def _best_scale(qp: ActiveSet, rows: PaddedRows, memory: Memory, model: int) -> float:
    """As `cccp.best_scale`: the best multiple under the step loss puts some row on its margin."""
    margins = memory.margins[model]
    _load(qp, memory.points[model], 1.0)
    penalty = block_dot(qp.w, qp.w) / 2
    _sort(qp, memory, margins)
    scale, least, paid = 1.0, math.inf, 0.0
    for row in memory.order[::-1]:
        if margins[row] > 1e-100 and penalty / margins[row] ** 2 + paid < least:
            scale, least = 1 / margins[row], penalty / margins[row] ** 2 + paid
        paid += min(rows.prices[row], rows.slopes[row])
    return scale


@compiled
def _sort(qp: ActiveSet, memory: Memory, keys: Floats) -> None:
    order_by(memory.order, keys, memory.spare)
    qp.state.work += work_of(effort.SORTING, len(keys), 0)


@compiled
def _load(qp: ActiveSet, point: Floats, scale: float) -> None:
    """Make a multiple of the point the solver's model, only so that it can be valued."""
    for j in range(len(point) - 1):
        qp.w[j] = scale * point[j]
    qp.state.b = scale * point[-1]
    qp.state.height = 0


@compiled
def _store(qp: ActiveSet, rows: PaddedRows, memory: Memory, model: int) -> None:
    """Put the solver's model in this place, with its margins and its objective."""
    d, margins = len(rows.columns), memory.margins[model]
    copy(memory.points[model], qp.w, d)
    memory.points[model, d] = qp.state.b
    fill_margins(margins, rows, qp.w, qp.state.b)
    memory.values[model] = objective_at(qp, rows, margins)
    fill(memory.multipliers[model], 0.0, len(margins))
    for p in range(qp.state.height):
        signed = qp.constraints.sign[p] * qp.constraints.alpha[p]
        memory.multipliers[model, qp.constraints.row[p]] = signed
    qp.state.work += work_of(effort.MARGINS, len(margins), len(margins) * d)


@compiled
def _adopt(memory: Memory, model: int) -> None:
    """Go on from this model if it is the best so far."""
    plan = memory.plan
    if memory.values[model] < memory.values[BEST] * (1 - 1e-10):
        _copy_model(memory, BEST, model)
        _copy_model(memory, CURRENT, model)
        plan.best_since_restart = memory.values[model]
        plan.stale = 0
        plan.needs_polish = True


@compiled
def _copy_model(memory: Memory, target: int, source: int) -> None:
    memory.values[target] = memory.values[source]
    copy(memory.points[target], memory.points[source], memory.points.shape[1])
    copy(memory.margins[target], memory.margins[source], memory.margins.shape[1])
    copy(memory.multipliers[target], memory.multipliers[source], memory.margins.shape[1])
