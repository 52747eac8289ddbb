"""Tables as CSV, Markdown and LaTeX, and as a GAMS trace file. Names stay text in each."""

import math
import re
from typing import Any

import pandas as pd

from rampsvm.choices import CAPPED_LOSSES
from rampsvm.data.output import csv_text

_LATEX = {
    **{special: f"\\{special}" for special in "&%$#_{}"},
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    '"': r"\texttt{\char34}",
    "`": r"\textasciigrave{}",
}
_TRACE_FIELDS = (
    "InputFileName,SolverName,Direction,ModelStatus,SolverStatus,"
    "ObjectiveValue,ObjectiveValueEstimate,SolverTime,NumberOfNodes"
)
_SOLVER_STATUS = {"node_limit": 2, "time_limit": 3, "inaccurate": 4, "interrupted": 8, "error": 10}


def shown(value: Any, column: str = "") -> str:
    if not isinstance(value, float):
        return " ".join(str(value).split())
    if math.isnan(value):
        return "-"
    digits = 8 if column in ("objective", "bound") else 4
    return f"{value:.0f}" if 10**digits <= abs(value) < 1e12 else f"{value:.{digits}g}"


def _cells(table: pd.DataFrame) -> list[list[str]]:
    rows = table.to_dict("records")
    return [list(table.columns), *([shown(v, str(k)) for k, v in row.items()] for row in rows)]


def _numeric(table: pd.DataFrame) -> list[bool]:
    return [kind.kind in "if" for kind in table.dtypes]


def as_csv(table: pd.DataFrame) -> str:
    return csv_text(
        list(table.columns), table.astype(object).where(table.notna(), None).values.tolist()
    )


def as_markdown(table: pd.DataFrame) -> str:
    header, *rows = (
        [re.sub(r"[\\`*_\[\]<>|&~$!]", r"\\\g<0>", c) for c in row] for row in _cells(table)
    )
    rule = ["---:" if numeric else "---" for numeric in _numeric(table)]
    return "".join(f"| {' | '.join(row)} |\n" for row in (header, rule, *rows))


def as_latex(table: pd.DataFrame) -> str:
    """Needs no package. Each cell is a group, so that a leading ``[`` or ``*`` is no argument."""
    escape = str.maketrans(_LATEX)
    header, *rows = (
        " & ".join(f"{{{c.translate(escape)}}}" for c in row) + r" \\" for row in _cells(table)
    )
    alignment = "".join("r" if numeric else "l" for numeric in _numeric(table))
    return "\n".join(
        [rf"\begin{{tabular}}{{{alignment}}}", header, r"\hline", *rows, "\\end{tabular}\n"]
    )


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
        lines.append(",".join(map(str, [run.problem, solver, 0, *statuses, *values, run.nodes])))
    return "\n".join([*lines, ""])


def _model_status(run: Any) -> int:
    """GAMS's codes: optimal, infeasible, error, no solution, integer solution, feasible."""
    if code := {"optimal": 1, "infeasible": 19, "error": 13}.get(run.status):
        return code
    return 14 if math.isnan(run.objective) else 8 if run.loss in CAPPED_LOSSES else 7
