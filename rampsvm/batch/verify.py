"""Rechecks a saved record against its data."""

from pathlib import Path
from typing import Any, NamedTuple

from rampsvm import checker
from rampsvm.batch.jobs import Job, Record, load_problem
from rampsvm.core.errors import InputError
from rampsvm.core.model import Model
from rampsvm.core.options import VARIANTS
from rampsvm.core.problem import Problem
from rampsvm.core.result import relative_gap, unpack_vector
from rampsvm.data import source
from rampsvm.data.table import ReadOptions
from rampsvm.solvers.proofs.writing import claim_of

_ROUNDING = 1e-7  # relative; room for another machine's order of summing


class Finding(NamedTuple):
    wrong: list[str]
    unchecked: str | None = None
    """Why the model could not be checked, if so."""


def check_proof(record: Record, results: str) -> tuple[dict[str, Any] | None, list[str]]:
    """What the record's proof claims, if it has one that holds; and the faults.

    A proof that is not where the record says is looked for in and beside the results.
    """
    if (named := record.get("proof")) is None:
        return None, []
    given, folder = Path(str(named)), Path(results)
    places = [
        given,
        folder.parent / given,
        folder / given.parent.name / given.name,
        folder / given.name,
    ]
    if (path := next(filter(Path.is_file, places), None)) is None:
        return None, [f"its proof {given} is not there"]
    try:
        claim = checker.check(path).claim
    except checker.Refusal as refusal:
        return None, [f"its proof {path} is refused: {refusal}"]
    stated = {**record["problem"], "bound": record["bound"], "b": record["b"]}
    stated |= {name: stated.get(name) for name in VARIANTS}
    if differing := [name for name, value in stated.items() if claim.get(name) != value]:
        return None, [f"its proof is of another {differing[0]}"]
    return claim, []


def proof_state(record: Record, results: str, check: bool) -> str:
    if record.get("proof") is None:
        return "none"
    return "unchecked" if not check else "refused" if check_proof(record, results)[1] else "checked"


def check_record(
    record: Record, data_folder: str | None = None, proved: dict[str, Any] | None = None
) -> Finding:
    """`data_folder` holds the instance if it has moved, and `proved` is from `check_proof`."""
    if record["b"] is None:
        claim = "it has no model" if record["status"] != "optimal" else None
        return Finding([] if claim else ["is called optimal, but has no model"], claim)
    path = str(record["instance"])
    if data_folder is not None:
        path = str(Path(data_folder) / Path(path).name)
    wrong = _check_claims(record)
    if not Path(path).is_file():
        return Finding(wrong, "its data file is not there (--data names the folder)")
    reading: dict[str, Any] = {
        k: tuple(v) if isinstance(v, list) else v for k, v in record["reading"].items()
    }
    options = {**record["problem"], "class_weight": reading.pop("class_weight")}
    try:
        problem, _ = load_problem(Job(path, ReadOptions(**reading), options), source.load(path))
    except InputError as error:
        return Finding([*wrong, f"its data can no longer be read: {error}"])
    if problem.data_hash() != record["data_hash"]:
        return Finding([*wrong, "the data has changed: its hash differs"])
    try:
        return Finding(wrong + _check_model(record, problem, proved))
    except (ValueError, TypeError, LookupError):
        return Finding([*wrong, "its model does not fit the data"])


def _check_claims(record: Record) -> list[str]:
    objective, bound = record["objective"], record["bound"]
    if objective is None or bound is None:
        return ["is called optimal without a bound"] if record["status"] == "optimal" else []
    gap = relative_gap(objective, bound)
    faults = {
        f"its bound {bound} is above its objective {objective}": gap < 0,
        f"its gap is {gap:.3g}, not {record['gap']}": abs(gap - (record["gap"] or 0)) > 1e-12,
        f"is called optimal with a gap of {gap:.3g}": (
            record["status"] == "optimal" and gap > record["settings"]["gap"]
        ),
    }
    return [fault for fault, found in faults.items() if found]


def _check_model(record: Record, problem: Problem, proved: dict[str, Any] | None) -> list[str]:
    w = unpack_vector(record["w"])
    model = Model.from_parts(problem.n, w, record["b"], record["support"], record["dual_coef"])
    scores, wrong = problem.scores(model), []
    least, objective, most = problem.value(model, scores)
    if not least - _ROUNDING * abs(least) <= record["objective"] <= most + _ROUNDING * abs(most):
        wrong.append(f"its model's objective is {objective!r}, not {record['objective']!r}")
    if differing := sorted(set(problem.outliers(scores).tolist()) ^ set(record["outliers"])):
        wrong.append(f"its outliers differ in the rows {differing[:8]}")
    expected = claim_of(problem, model, record["objective"], record["bound"]) if proved else {}
    if proved and (others := [name for name in expected if proved[name] != expected[name]]):
        wrong.append(f"its proof is of another {others[0]}")
    return wrong
