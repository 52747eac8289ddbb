"""Writes a Pyomo model as LP, MPS or NL, mending what other solvers would misread."""

import re
import tempfile
from pathlib import Path

import pyomo.environ as pyo

from rampsvm.data.output import write_text
from rampsvm.errors import InputError
from rampsvm.mip.formulations import PyomoModel, penalised
from rampsvm.mip.layout import Layout
from rampsvm.mip.scip import without_indicators

_SCIP_OBJECTIVE = {"lp": "quadobjvar", "mps": "qmatrixvar", "nl": "nlobjvar"}
"""SCIP moves a nonlinear objective into a variable of this name, which a start must set."""


def file_kind(path: str | Path, quadratic: bool) -> str:
    kind = Path(path).suffix.lower().removeprefix(".")
    if kind not in _SCIP_OBJECTIVE:
        raise InputError(f"cannot tell the format of {path}: end its name in .lp, .mps or .nl")
    if kind != "nl" and not quadratic:
        raise InputError(f"{kind.upper()} files cannot hold this power of the slack; export as .nl")
    return kind


def write(model: PyomoModel, layout: Layout, path: Path, kind: str) -> list[Path]:
    """Write the model, an NL file's lists of names, and the start. Returns the files written."""
    texts = _texts(model, kind)
    if layout.problem.loss.capped:
        texts["sol"] = _start_text(model, layout, kind)
    files = {suffix: path if suffix == kind else path.with_suffix(f".{suffix}") for suffix in texts}
    for suffix, text in texts.items():
        write_text(files[suffix], text)
    return list(files.values())


def _texts(model: PyomoModel, kind: str) -> dict[str, str]:
    if kind == "nl" or not hasattr(model, "indicator"):
        texts = _pyomo_texts(model, kind)  # NL has no indicators, and keeps the SOS1 pairs
    else:
        model.if_kept = pyo.Constraint(model.rows, rule=lambda m, i: m.waived[i] <= 0)
        try:
            with without_indicators(model):
                texts = {kind: _with_indicators(model, _pyomo_texts(model, kind)[kind], kind)}
        finally:
            model.del_component("if_kept")
    if kind == "lp":
        texts[kind] = texts[kind].replace(" ^ 2", "^2")  # SCIP cannot read the spaced form
    return texts


def _pyomo_texts(model: PyomoModel, kind: str) -> dict[str, str]:
    with tempfile.TemporaryDirectory() as folder:
        model.write(f"{folder}/model.{kind}", io_options={"symbolic_solver_labels": True})
        texts = {file.suffix[1:]: file.read_text() for file in sorted(Path(folder).iterdir())}
    return {kind: texts.pop(kind), **texts}


def _with_indicators(model: PyomoModel, text: str, kind: str) -> str:
    """Make the rows `if_kept` conditional, in the syntax that CPLEX introduced."""
    if kind == "lp":
        return re.sub(r"c_u_if_kept\((\d+)\)_:\n", r"\g<0>kept(\1) = 1 -> ", text)
    section = "".join(f" IF c_u_if_kept({i})_ kept({i}) 1\n" for i in model.rows)
    return text.replace("ENDATA", f"INDICATORS\n{section}ENDATA")


def _start_text(model: PyomoModel, layout: Layout, kind: str) -> str:
    """One ``name value`` a line. A variable that is left out is 0."""
    brackets = str.maketrans("[]", "[]" if kind == "nl" else "()")
    values = {v.name.translate(brackets): v.value for v in model.component_data_objects(pyo.Var)}
    if layout.problem.norm == "l2":
        values[_SCIP_OBJECTIVE[kind]] = sum(v.value**2 for v in penalised(model, layout)) / 2
    return "".join(f"{name} {value!r}\n" for name, value in values.items() if value)
