"""Restates a problem of a capped loss as a small, dense, linear one.

- Rows of weight zero are dropped, and identical rows are merged; see `merging`.
- A kernel becomes explicit features, by a factor of its Gram matrix.
- A penalised bias becomes the weight of a column of ones. A free bias lets the data be centred.
- A regression's sample becomes two rows, one for each side of the tube. Each ``|w_j|`` of the l1
  norm becomes two hinges, and each end of a constraint a row that must be met; see `rows`.
- The data is rotated to its principal axes, along which boxes fit it best. ``‖w‖`` is unchanged.
"""

import math
from dataclasses import replace

import numpy as np

from rampsvm.core.losses.ramp import Ramp
from rampsvm.core.problem import Problem
from rampsvm.numerics.arrays import Floats, Ints, is_sparse, median, squared_norms, used_columns
from rampsvm.presolve.coordinates import Coordinates, choose_axes, power_of_two
from rampsvm.presolve.merging import merge_rows
from rampsvm.presolve.reduced import Reduced, cannot_give_up_a_side
from rampsvm.presolve.rows import (
    Rows,
    constraint_rows,
    kink_rows,
    l1_rows,
    l1_stretch,
    sides_of,
    with_rows_given_up,
)

_MOST_KERNEL_ROWS = 1_000  # their Gram matrix is decomposed in a fifth of a second
_MOST_CELLS = 50_000_000  # 400 MB for each dense copy of sparse data
_MOST_RANK = 1_000  # each step of the active-set solver costs the square of this
_MOST_L1_RANK = 100  # that solver then takes a step for every weight, too many for a time limit
_MOST_ROWS = 16_000_000  # the search that branches on rows numbers them in single precision
_CENTRE_ROWS = 10_000  # any centre is valid, so the median of a sample will do


def is_reducible(problem: Problem) -> bool:
    """Whether `presolve` takes the problem: it must be small enough, and its kernel definite."""
    if not problem.kernel.linear:
        return problem.n <= _MOST_KERNEL_ROWS and problem.definite
    d = len(used_features(problem))
    rows = problem.n + len(problem.restrictions.keep or ())
    if problem.loss.regression:
        rows *= 2
    most_rank = _MOST_RANK
    if problem.norm == "l1":
        rows += 2 * d
        most_rank = _MOST_L1_RANK
    if problem.constraints:
        rows += 2 * len(problem.constraints.A)
    fits_in_memory = rows * d <= _MOST_CELLS or not is_sparse(problem.X)
    return fits_in_memory and min(rows, d) <= most_rank and rows <= _MOST_ROWS


def used_features(problem: Problem) -> Ints:
    """An empty column's weight is best left at 0, unless a constraint has a use for it."""
    if not is_sparse(problem.X):
        return np.arange(problem.d)
    used = used_columns(problem.X)
    if problem.constraints is None:
        return used
    return np.union1d(used, np.flatnonzero(problem.constraints.A[:, :-1].any(axis=0)))


def presolve(
    problem: Problem, ceiling: float = math.inf, l1_reduction: float = 0.0, may_rotate: bool = True
) -> Reduced:
    """The problem as the searches see it.

    Variants become extra rows. Building those needs a bound on ``‖w‖``, which follows from an
    objective of at most `ceiling`. So for a variant the ceiling must be finite, and the result
    holds only for the models below it.

    The searches need a strictly convex penalty. So the l1 norm becomes
    ``(1 − l1_reduction) ‖w‖₁ + ½ρ‖w‖²``, with a ρ so small that this never exceeds ``‖w‖₁``.
    """
    columns = used_features(problem)
    samples, sample_of_row, contradictions, kept, given_up = merge_rows(problem, columns)
    frame = Coordinates(centre=_centre(problem, samples.X))
    np.subtract(samples.X, frame.centre, out=samples.X)

    loss = problem.capped_loss
    of_data = [samples]
    if loss.regression:
        frame = _with_targets_scaled(frame, problem, samples)
        of_data = sides_of(samples, problem, frame.offset)
        loss = Ramp(cap=loss.height * frame.gain)

    of_variants = []
    if problem.norm == "l1":
        frame = replace(frame, stretch=l1_stretch(ceiling, l1_reduction))
        of_variants += l1_rows(samples.X, 1 - l1_reduction)
    if problem.constraints:
        of_variants.append(_centred_constraints(problem, columns, frame, of_data, ceiling))

    if may_rotate:
        frame = replace(frame, axes=choose_axes(samples.X, [rows.X for rows in of_variants]))
    if problem.restrictions.keep:
        of_variants += kink_rows(of_data, kept, problem.capped_loss.width)
    if problem.restrictions.give_up:
        of_data = with_rows_given_up(of_data, given_up, problem.capped_loss.height)
    rows = Rows.joined(of_data + of_variants)
    rows = rows._replace(
        X=frame.rows(rows.X), targets=rows.targets * frame.gain, costs=rows.costs / frame.gain
    )
    return Reduced(
        **rows._asdict(),
        problem=problem,
        loss=loss,
        samples=len(samples.y),
        sample_of_row=sample_of_row,
        contradictions=contradictions,
        columns=columns,
        coordinates=frame,
        ceiling=ceiling,
        l1_reduction=l1_reduction,
    )


def _centre(problem: Problem, X: Floats) -> Floats:
    """Only a free b can make up for a shift of the data."""
    if problem.bias != "free":
        return np.zeros(X.shape[1])
    return median(X[:: max(1, len(X) // _CENTRE_ROWS)])


def _with_targets_scaled(frame: Coordinates, problem: Problem, samples: Rows) -> Coordinates:
    """Centre a regression's targets, and scale them by a power of 2 to a spread near 2."""
    offset = float(np.median(samples.y)) if problem.bias == "free" else 0.0
    return replace(frame, offset=offset, gain=2 / power_of_two(problem.unit))


def _centred_constraints(
    problem: Problem, columns: Ints, frame: Coordinates, of_data: list[Rows], ceiling: float
) -> Rows:
    """The linear constraints as rows, shifted as the samples are."""
    longest_w = ceiling if problem.norm == "l1" else math.sqrt(2 * ceiling)
    largest_b = math.inf
    if cannot_give_up_a_side(problem, ceiling):  # or else nothing bounds b
        largest_b = _largest_b(problem, frame, of_data, longest_w)
    rows = constraint_rows(problem, longest_w, largest_b, frame.offset)
    if problem.bias == "penalized":
        columns = np.append(columns, -1)  # a penalised b is one more weight
    return rows._replace(X=rows.X[:, columns] - np.outer(rows.units, frame.centre))


def _largest_b(
    problem: Problem, frame: Coordinates, of_data: list[Rows], longest_w: float
) -> float:
    """A bound on ``|b|``, doubled to leave room for rounding.

    With a larger b, a whole class, or every row of a regression, would pay the cap. The bound
    is ``largest target + height + 1 + ‖x‖ ‖w‖``, for the longest row x and the longest w.
    """
    longest_row = math.sqrt(squared_norms(of_data[0].X).max()) + float(np.linalg.norm(frame.centre))
    largest_target = max(np.abs(rows.targets).max() for rows in of_data) + abs(frame.offset)
    return 2 * (largest_target + problem.capped_loss.height + 1 + longest_row * longest_w)
