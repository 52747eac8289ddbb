"""Rechecks a saved record against its data."""

from typing import Any, NamedTuple

import numpy as np
from scipy.sparse import csr_array

from rampsvm import checker
from rampsvm.batch import places
from rampsvm.batch.jobs import Job, Record, load_problem
from rampsvm.core.errors import InputError
from rampsvm.core.model import Model
from rampsvm.core.problem import Problem, hash_of_data
from rampsvm.core.records import plain, unpack_vector
from rampsvm.core.restrictions import RESTRICTIONS
from rampsvm.core.result import relative_gap
from rampsvm.data import source
from rampsvm.data.table import ReadOptions
from rampsvm.solvers.proofs.writing import claim_of_data, claim_of_model

_ROUNDING = 1e-7  # relative; room for another machine's order of summing
_DAMAGE = (ValueError, TypeError, LookupError)


class Finding(NamedTuple):
    wrong: list[str]
    unchecked: str | None = None
    """Why the model could not be checked, if so."""


def check_proof(record: Record, results: str, data_folder: str | None = None) -> list[str]:
    """The faults of the record's proof: it must hold, and be of this record's data and result."""
    if (named := record.get("proof")) is None:
        return []
    if (path := next(places.candidates(str(named), results), None)) is None:
        return [f"its proof {named} is not there"]
    try:
        claim = checker.check(path).claim
    except checker.Refusal as refusal:
        return [f"its proof {path} is refused: {refusal}"]
    try:
        stated = claim_of_model(
            record["problem"], record["classes"], _model(record), record["objective"]
        )
    except _DAMAGE:
        return ["its model does not fit its proof"]
    stated |= {"bound": record["bound"], "n": record["n"], "d": record["d"]}
    stated |= {name: stated.get(name) for name in RESTRICTIONS}
    if limits := stated["constraints"]:
        stated["constraints"] = limits | {"A": plain(list(map(unpack_vector, limits["A"])))}
    claim |= {"n": len(claim["X"]), "d": len(claim["X"][0])}
    differing = [name for name, value in stated.items() if claim.get(name) != value]
    if not _is_of_the_data(claim, record, results, data_folder):
        differing.append("data set")
    return [f"its proof is of another {differing[0]}"] if differing else []


def _is_of_the_data(
    claim: dict[str, Any], record: Record, results: str, data_folder: str | None
) -> bool:
    X, rest = np.array(claim["X"], dtype=float), (claim["y"], claim["weights"], claim["trusted"])
    if record["data_hash"] in (hash_of_data(X, *rest), hash_of_data(csr_array(X), *rest)):
        return True
    # A sparse file may spell out some zeros, which its hash counts. Only the file tells which.
    try:
        problem = _problem(record, places.find_data(record, results, data_folder) or "")
    except InputError:
        return False
    stated = claim_of_data(problem)
    return problem.data_hash() == record["data_hash"] and all(claim[k] == stated[k] for k in stated)


def proof_state(record: Record, results: str, check: bool) -> str:
    if record.get("proof") is None:
        return "none"
    if not check:
        return "unchecked"
    return "refused" if check_proof(record, results) or _check_claims(record) else "checked"


def has_been_edited(record: Record, results: str) -> bool:
    """Whether the record's data file is there, and no longer holds the data that was solved."""
    if not record.get("file_hash") or record["data_hash"] is None:
        return False
    path = places.find_data(record, results)
    if path is None or places.is_unchanged(record, path):
        return False
    try:
        return bool(_problem(record, path).data_hash() != record["data_hash"])
    except InputError:
        return True


def check_record(record: Record, results: str, data_folder: str | None = None) -> Finding:
    """`data_folder` holds the instance, if it has moved away from the results."""
    if record["b"] is None:
        claim = "it has no model" if record["status"] != "optimal" else None
        return Finding([] if claim else ["is called optimal, but has no model"], claim)
    wrong = _check_claims(record)
    if (path := places.find_data(record, results, data_folder)) is None:
        return Finding(wrong, "its data file is not there (--data names the folder)")
    try:
        problem = _problem(record, path)
    except InputError as error:
        return Finding([*wrong, f"its data can no longer be read: {error}"])
    if problem.data_hash() != record["data_hash"]:
        return Finding([*wrong, "the data has changed: its hash differs"])
    facts = {"n": problem.n, "d": problem.d, "classes": plain(problem.classes)}
    wrong += [f"its {k} is {record[k]}, not {facts[k]}" for k in facts if record[k] != facts[k]]
    try:
        return Finding(wrong + _check_model(record, problem))
    except _DAMAGE:
        return Finding([*wrong, "its model does not fit the data"])


def _problem(record: Record, path: str) -> Problem:
    reading: dict[str, Any] = {
        k: tuple(v) if isinstance(v, list) else v for k, v in record.get("reading", {}).items()
    }
    options = {**record["problem"], "class_weight": reading.pop("class_weight", None)}
    return load_problem(Job(path, ReadOptions(**reading), options), source.load(path))[0]


def _model(record: Record) -> Model:
    w = unpack_vector(record["w"])
    return Model.from_parts(record["n"], w, record["b"], record["support"], record["dual_coef"])


def _check_claims(record: Record) -> list[str]:
    """What the record says twice must agree."""
    for name in ("C", "loss"):
        if record[name] != (solved := record["problem"].get(name)):
            return [f"its {name} is {record[name]}, but its problem's is {solved}"]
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


def _check_model(record: Record, problem: Problem) -> list[str]:
    model = problem.mended(_model(record))
    scores, wrong = problem.scores(model), []
    least, objective, most = problem.value(model, scores)
    if not least - _ROUNDING * abs(least) <= record["objective"] <= most + _ROUNDING * abs(most):
        wrong.append(f"its model's objective is {objective!r}, not {record['objective']!r}")
    if differing := sorted(set(problem.outliers(scores).tolist()) ^ set(record["outliers"])):
        wrong.append(f"its outliers differ in the rows {differing[:8]}")
    return wrong
