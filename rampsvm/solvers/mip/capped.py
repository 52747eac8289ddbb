"""Solves a ramp or step problem through its Pyomo model, from the control's incumbent."""

from collections.abc import Callable

import numpy as np

from rampsvm.core.control import Control
from rampsvm.core.model import Model
from rampsvm.core.settings import BigM
from rampsvm.solvers.mip.formulations import PyomoModel, build, state_ranges
from rampsvm.solvers.mip.layout import Layout
from rampsvm.solvers.mip.ranges import Ranges, textbook
from rampsvm.solvers.mip.session import Session
from rampsvm.solvers.mip.tighten import tighten
from rampsvm.solvers.mip.values import read_model, write_start

TRUSTED_M = 1e6
"""Beyond this, ``M × the integrality tolerance`` waives a whole margin."""


def find_ranges(
    layout: Layout, control: Control, objective: float, may_fix: bool = True
) -> tuple[Ranges, float]:
    """Ranges for the models that are no worse than `objective`, and our own lower bound."""
    settings = control.settings
    plain = textbook(layout, objective)
    if not settings.tighten or settings.big_m is not None:
        return plain, 0.0
    with control.statistics.phase("tighten"):
        ranges, bound = tighten(layout, plain, objective, control, may_fix)
    rows = layout.rows
    control.notes.given["tightening"] = True
    control.notes.details["tightening"] = {
        "seconds": control.statistics.phases["tighten"],
        "rows": len(rows),
        "fixed": int((ranges.fixed[rows] >= 0).sum()),
        "mean_big_m_before": float(plain.big_m[rows].mean()),
        "mean_big_m": float(ranges.big_m[rows].mean()),
        "mean_width_before": float((plain.upper - plain.lower).mean()),
        "mean_width": float((ranges.upper - ranges.lower).mean()),
        "bound": bound,
    }
    return ranges, bound


def objection_to_m(layout: Layout, ranges: Ranges, big_m: BigM | None) -> str | None:
    """Why a solver's bound on this model proves nothing, if that is so."""
    if layout.formulation != "big-m":
        return None
    needed = ranges.big_m[layout.rows]
    given = needed if big_m is None else np.broadcast_to(big_m, layout.problem.n)[layout.rows]
    if layout.problem.max_features is not None:  # the largest M limits the weights too
        for_weights = np.abs([ranges.lower[:-1], ranges.upper[:-1]]).max()
        given = np.append(given, for_weights if big_m is None else np.max(big_m))
        needed = np.append(needed, for_weights)
    if (given < needed).any():
        worst = np.argmax(needed - given)
        return (
            f"M = {given[worst]:g} is not proved large enough ({needed[worst]:.4g} is), so the "
            "solver's bound holds only for the restricted model"
        )
    if (largest := given.max()) > TRUSTED_M:
        return (
            f"M = {largest:.3g} is too large for the solver's tolerances, so its bound is not "
            "used. Scale the features, or use the native solver"
        )
    return None


def complete(model: PyomoModel, layout: Layout, control: Control) -> tuple[Ranges, float]:
    """Add the ranges and the start that the incumbent gives."""
    assert control.incumbent.model is not None
    ranges, bound = find_ranges(layout, control, control.incumbent.objective)
    with control.statistics.phase("build"):
        state_ranges(model, layout, ranges, control.settings.big_m)
        write_start(model, layout, control.incumbent.model)
    return ranges, bound


def solve_capped(
    session: Session, layout: Layout, model: PyomoModel | None, take: Callable[[Model], None]
) -> None:
    """`take` is given each of the solver's solutions."""
    control = session.control
    if model is None:
        with control.statistics.phase("build"):
            model = build(layout)
    ranges, own_bound = complete(model, layout, control)
    control.notes.message = objection = objection_to_m(layout, ranges, control.settings.big_m)

    def on_solution() -> None:
        take(read_model(model, layout))

    try:
        session.run(model, on_solution, warm=True, ceiling=0.0 if objection else np.inf)
    finally:
        if not control.settings.relax:
            control.raise_bound(own_bound)
