"""Writes the report on a result folder."""

from collections.abc import Mapping
from importlib.resources import files
from pathlib import Path
from typing import Any

import pandas as pd
from jinja2 import Environment

from rampsvm.batch import metrics
from rampsvm.batch.runs import best_known, contradictions
from rampsvm.batch.trace import as_trace
from rampsvm.data import printing
from rampsvm.data.output import write_text
from rampsvm.data.solu import Known, solu_text
from rampsvm.plots.curves import step_chart

_RUN_COLUMNS = [
    *("instance", "loss", "C", "configuration", "seed", "status"),
    *("objective", "bound", "gap", "nodes", "seconds", "integral"),
]


def write_report(runs: pd.DataFrame, known: Mapping[str, Known], folder: Path) -> list[str]:
    """Write the page and the tables. Returns the contradictions."""
    summary: Any = metrics.summarise(runs).to_dict("records")
    listed: Any = runs[_RUN_COLUMNS + ["proof"] * ("proof" in runs)].to_dict("records")
    wrong = contradictions(runs, known)
    if "proof" in runs:
        wrong += [
            f"{name}: a proof is missing or refused"
            for name in runs["problem"][runs["proof"] == "refused"]
        ]
    texts = {"results.solu": solu_text(best_known(runs)), "results.trc": as_trace(runs)}
    for name, table in (("summary", summary), ("runs", listed)):
        texts[f"{name}.csv"] = printing.as_csv(table)
        texts[f"{name}.md"] = printing.as_markdown(table)
        texts[f"{name}.tex"] = printing.as_latex(table)
    template = Environment(autoescape=True).from_string(
        files("rampsvm.batch").joinpath("report.html").read_text("utf-8")
    )
    profile, over_time = metrics.performance_profile(runs), metrics.proved_over_time(runs)
    texts["report.html"] = template.render(
        title=folder.resolve().name,
        contradictions=wrong,
        problems=runs["problem"].nunique(),
        summary=summary,
        runs=listed,
        errors=runs.loc[runs["status"] == "error", "message"].unique(),
        profile=step_chart(
            profile, "time, as a multiple of the fastest", "share of problems proved"
        ),
        over_time=step_chart(over_time, "seconds", "problems proved"),
        machines=runs["machine"].dropna().unique(),
        versions=sorted({f"{name} {v}" for each in runs["versions"] for name, v in each.items()}),
        shown=printing.shown,
    )
    for name, text in texts.items():
        write_text(folder / name, text)
    return wrong
