"""Writes the report on a result folder."""

from collections.abc import Mapping, Sequence
from importlib.resources import files
from pathlib import Path
from typing import Any

import pandas as pd
from jinja2 import Environment

from rampsvm.batch import metrics, tables
from rampsvm.batch.accuracy import accuracy_table
from rampsvm.batch.comparison import side_by_side
from rampsvm.batch.runs import best_known, contradictions
from rampsvm.batch.trace import as_trace
from rampsvm.data import latex, sheets
from rampsvm.data.ownership import write_own
from rampsvm.data.solu import Known, solu_text
from rampsvm.data.source import REPORT_TABLES
from rampsvm.plots import curves

CSV_FILES = tuple(f"{name}.csv" for name in REPORT_TABLES)


def faults(runs: pd.DataFrame, known: Mapping[str, Known]) -> list[str]:
    """The contradictions, and the proofs that do not hold."""
    refused = runs["problem"][runs["proof"] == "refused"] if "proof" in runs else []
    return contradictions(runs, known) + [
        f"{name}: a proof is missing or refused" for name in refused
    ]


def write_report(runs: pd.DataFrame, wrong: list[str], folder: Path, by: Sequence[str]) -> None:
    """Write the pages, the tables and the figures. `wrong` has the `faults` of all the runs."""
    made = (
        tables.summary(runs),
        side_by_side(runs, by),
        tables.setups(runs),
        tables.left_out(runs),
        tables.listing(runs),
        accuracy_table(runs),
    )
    named = dict(zip(REPORT_TABLES, made, strict=True))
    charts = {
        "profile": curves.step_chart(
            metrics.performance_profile(runs),
            "time, as a multiple of the fastest",
            "share of problems proved",
        ),
        "proved": curves.step_chart(metrics.proved_over_time(runs), "seconds", "problems proved"),
    }
    ours = runs[runs["source"].isna()]
    facts = _facts(runs, ours)
    facts |= {"title": folder.resolve().name, "sheets": named, "contradictions": wrong}
    texts = {"results.solu": solu_text(best_known(ours)), "results.trc": as_trace(runs)}
    for name, sheet in named.items():
        if name == "accuracy" and not sheet.height:
            continue
        columns = tables.for_programs(runs) if name == "runs" else sheet.columns
        texts[f"{name}.csv"] = sheets.as_csv(columns)
        texts[f"{name}.md"] = sheets.as_markdown(sheet)
        texts[f"{name}.tex"] = latex.as_latex(sheet, name)
    drawn = {name: curves.as_svg(chart) for name, chart in charts.items()}
    page = Environment(autoescape=True).from_string(_template("report.html"))
    texts["report.html"] = page.render(**facts, charts=drawn, spans=sheets.spans)
    paper = Environment(
        "<%",
        "%>",
        "<<",
        ">>",
        "<#",
        "#>",
        finalize=lambda x: latex.escaped(str(x)),
        trim_blocks=True,
    )
    texts["report.tex"] = paper.from_string(_template("report.tex")).render(**facts) + "\n"
    contents = {name: text.encode(errors="backslashreplace") for name, text in texts.items()}
    contents |= {f"{name}.pdf": curves.as_pdf(chart) for name, chart in charts.items()}
    write_own(folder, contents)


def _template(name: str) -> str:
    return files("rampsvm.batch").joinpath(name).read_text("utf-8")


def _facts(runs: pd.DataFrame, ours: pd.DataFrame) -> dict[str, Any]:
    errors = ours[ours["status"] == "error"]
    return {
        "count": len(runs),
        "problems": runs["problem"].nunique(),
        "errors": dict.fromkeys(
            str(run.message).replace(str(run.instance), run.name) for run in errors.itertuples()
        ),
        "machines": ours["machine"].dropna().unique(),
        "sources": runs["source"].dropna().unique(),
        "versions": sorted({f"{k} {v}" for each in ours["versions"] for k, v in each.items()}),
    }
