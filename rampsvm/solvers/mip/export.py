"""Writes a Pyomo model as LP, MPS or NL, mending what other solvers would misread."""

import re
import tempfile
from collections.abc import Iterable
from pathlib import Path

import pyomo.environ as pyo
from pyomo.common.errors import PyomoException
from pyomo.repn import generate_standard_repn

from rampsvm.core.errors import InputError
from rampsvm.core.options import BACKENDS
from rampsvm.data.output import STANDARD_OUTPUT, write_text
from rampsvm.data.ownership import write_own
from rampsvm.solvers.mip.backend import NamedStart
from rampsvm.solvers.mip.changes import is_feasible
from rampsvm.solvers.mip.formulations import PyomoModel, indicator_rows
from rampsvm.solvers.mip.layout import Layout


def file_kind(path: str | Path, quadratic: bool) -> str:
    kind = "lp" if path == STANDARD_OUTPUT else Path(path).suffix.lower().removeprefix(".")
    if kind not in ("lp", "mps", "nl"):
        raise InputError(f"cannot tell the format of {path}: end its name in .lp, .mps or .nl")
    if kind != "nl" and not quadratic:
        raise InputError(f"{kind.upper()} files cannot hold this power of the slack; export as .nl")
    return kind


def write(
    model: PyomoModel, layout: Layout, path: str | Path, kind: str, solvers: Iterable[str]
) -> list[Path]:
    """Write the model, an NL file's lists of names, and for each solver a feasible start."""
    if len(list(model.component_data_objects(pyo.Objective, active=True))) != 1:
        raise InputError("a model must have exactly one active objective to be exported")
    indicators = [] if kind == "nl" else indicator_rows(model)  # NL keeps the SOS1 pairs
    texts = _texts(model, kind, indicators)
    if layout.problem.loss.capped and is_feasible(model):
        start = _named_start(model, kind, indicators, texts.get("col", texts[kind]))
        for backend in (BACKENDS[name]() for name in solvers):
            if backend.start_suffix and kind in backend.reads:
                texts[backend.start_suffix] = backend.start_text(start)
    if path == STANDARD_OUTPUT:
        write_text(path, texts[kind])
        return [Path(path)]
    text, target = texts.pop(kind), Path(path)
    beside = {target.with_suffix(f".{suffix}"): each for suffix, each in texts.items()}
    contents = {file.name: each.encode() for file, each in beside.items()}
    write_own(target.parent, contents)
    write_text(target, text)
    return [target, *beside]


def files_beside(path: Path) -> list[Path]:
    """All that an export to this path may write besides."""
    starts = filter(None, (BACKENDS[name].start_suffix for name in BACKENDS.names))
    return [path.with_suffix(f".{suffix}") for suffix in ("row", "col", *starts)]


def _texts(model: PyomoModel, kind: str, indicators: list[int]) -> dict[str, str]:
    if not indicators:
        return _pyomo_texts(model, kind)
    if hasattr(model, "if_kept"):
        raise InputError("the name if_kept is needed for the indicators; rename that component")
    model.if_kept = pyo.Constraint(indicators, rule=lambda m, i: m.waived[i] <= 0)
    try:
        for i in indicators:
            model.indicator[i].deactivate()
        return {kind: _with_indicators(_pyomo_texts(model, kind)[kind], kind, indicators)}
    finally:
        model.del_component("if_kept")
        for i in indicators:
            model.indicator[i].activate()


def _pyomo_texts(model: PyomoModel, kind: str) -> dict[str, str]:
    with tempfile.TemporaryDirectory() as folder:
        try:
            model.write(f"{folder}/model.{kind}", io_options={"symbolic_solver_labels": True})
        except (ValueError, RuntimeError, PyomoException) as error:
            cause = " ".join(str(error).split())
            raise InputError(f"the model cannot be written as {kind.upper()}: {cause}") from None
        texts = {file.suffix[1:]: file.read_text() for file in sorted(Path(folder).iterdir())}
    if kind == "lp":
        texts[kind] = texts[kind].replace(" ^ 2", "^2")  # SCIP cannot read the spaced form
    return {kind: texts.pop(kind), **texts}


def _with_indicators(text: str, kind: str, indicators: list[int]) -> str:
    """Make the rows `if_kept` conditional, in the syntax that CPLEX introduced."""
    if kind == "lp":
        return re.sub(r"c_u_if_kept\((\d+)\)_:\n", r"\g<0>kept(\1) = 1 -> ", text)
    section = "".join(f" IF c_u_if_kept({i})_ kept({i}) 1\n" for i in indicators)
    return text.replace("ENDATA", f"INDICATORS\n{section}ENDATA")


def _named_start(model: PyomoModel, kind: str, indicators: list[int], text: str) -> NamedStart:
    """Of the variables that the text names, since a solver may refuse any other."""
    label = pyo.TextLabeler() if kind != "nl" else lambda variable: variable.name
    values = {label(each): each.value for each in model.component_data_objects(pyo.Var)}
    values["ONE_VAR_CONSTANT"] = 1.0  # how Pyomo writes a constant in the objective
    named = {*text.splitlines()} if kind == "nl" else {*text.split()}
    (objective,) = model.component_data_objects(pyo.Objective, active=True)
    curved = generate_standard_repn(objective.expr, quadratic=False).nonlinear_expr
    return NamedStart(
        kind,
        {name: float(value or 0.0) for name, value in values.items() if name in named},
        {f"c_u_if_kept({i})_": model.waived[i].value for i in indicators},
        0.0 if curved is None else pyo.value(curved, exception=False) or 0.0,
    )
