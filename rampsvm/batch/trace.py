"""A GAMS trace file."""

import math
from typing import Any

import pandas as pd

from rampsvm.core.options import LOSSES

_TRACE_FIELDS = (
    "InputFileName,SolverName,Direction,ModelStatus,SolverStatus,"
    "ObjectiveValue,ObjectiveValueEstimate,SolverTime,NumberOfNodes"
)
_SOLVER_STATUS = {"node_limit": 2, "time_limit": 3, "inaccurate": 4, "interrupted": 8, "error": 10}


def as_trace(runs: pd.DataFrame) -> str:
    """For PAVER. Runs with different seeds appear as different solvers.

    It takes one line for each problem and solver, so of repeated runs the last is listed.
    """
    lines = ["* Trace Record Definition", "* GamsSolve", f"* {_TRACE_FIELDS}", "*"]
    seeded = runs["seed"].nunique() > 1
    for run in runs.drop_duplicates(["problem", "solver_name", "seed"], keep="last").itertuples():
        values = (
            repr(v) if math.isfinite(v) else "NA" for v in (run.objective, run.bound, run.seconds)
        )
        solver = f"{run.solver_name}_seed{run.seed}" if seeded else run.solver_name
        statuses = _model_status(run), _SOLVER_STATUS.get(run.status, 1)
        nodes = "NA" if math.isnan(run.nodes) else int(run.nodes)
        lines.append(",".join(map(str, [run.problem, solver, 0, *statuses, *values, nodes])))
    return "\n".join([*lines, ""])


def _model_status(run: Any) -> int:
    """GAMS's codes: optimal, infeasible, error, no solution, integer solution, feasible."""
    if code := {"optimal": 1, "infeasible": 19, "error": 13}.get(run.status):
        return code
    return 14 if math.isnan(run.objective) else 8 if run.loss in LOSSES.that(capped=True) else 7
