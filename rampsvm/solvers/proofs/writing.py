"""What a proof can cover, its claim, and its file. ``docs/proof-format.md`` has the format."""

import hashlib
import math
import shutil
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import fields
from pathlib import Path
from typing import Any

import numpy as np

from rampsvm import checker
from rampsvm.core.control import Control
from rampsvm.core.errors import InputError, check_limit
from rampsvm.core.limits import densify
from rampsvm.core.model import Model
from rampsvm.core.options import LOSSES
from rampsvm.core.problem import Problem
from rampsvm.core.records import plain
from rampsvm.core.result import Status
from rampsvm.data.output import replacing
from rampsvm.numerics.arrays import Floats
from rampsvm.presolve.restate import is_reducible
from rampsvm.runtime.stopping import Stopped, stoppable
from rampsvm.solvers.proofs.attempts import Attempt, best_attempt
from rampsvm.solvers.proofs.lines import Line
from rampsvm.solvers.proofs.parts import Part, margin, packed
from rampsvm.solvers.search.collaborators import Evidence

_SOLVING = 0.4  # of the time limit. Writing a tree takes longer than searching it
_ROUNDED = 1 + 2e-10  # the reported objective is within half of this of the exact one


def check_covered(problem: Problem) -> None:
    loss, kernel = problem.loss, problem.kernel
    is_known = loss.capped or loss.name in checker.CLASSIFIERS + checker.REGRESSIONS
    is_definite = kernel.surely_definite and kernel.degree <= checker.DEGREE
    faults = {
        f"the {loss.name} loss": not is_known,
        "a power or a budget of the hinge loss": loss.power != 1 or loss.budget is not None,
        f"this {kernel.name} kernel": not is_definite,
        "max_features=0": problem.max_features == 0,
    }
    for fault in filter(faults.get, faults):
        raise InputError(f"a proof does not cover {fault}")
    check_limit(
        (problem.n + len(problem.constraints.A if problem.constraints else ())) * (problem.d + 3),
        checker.CELLS,
        "numbers in a proof's data",
    )
    if not kernel.linear:
        check_limit(problem.n, checker.KERNEL_ROWS, "rows of a kernel in a proof")
        work = problem.n**2 * (kernel.degree if kernel.name == "poly" else 1)
        check_limit(work, checker.KERNEL_WORK, "rows squared, times the degree, in a proof")
    if problem.norm == "l1":
        check_limit(problem.d, checker.L1_COLUMNS, "features under the l1 norm in a proof")
    if loss.capped and problem.max_features is None and not is_reducible(problem):
        raise InputError("a proof does not cover data of this rank")


def claim_of_model(
    options: Mapping[str, Any], classes: Sequence[Any] | None, model: Model, objective: float
) -> Line:
    """The part of a claim that a record has too. A claim knows the classes only by their order."""
    if isinstance(by_label := plain(options.get("max_outliers")), dict):
        options = {**options, "max_outliers": [by_label.get(str(label)) for label in classes or ()]}
    parts = {"w": model.w, "b": model.b, "coef": model.coef if model.w is None else None}
    return plain({**_with_unit_slope(options), "objective": objective * _ROUNDED, **parts})


def _with_unit_slope(options: Mapping[str, Any]) -> Mapping[str, Any]:
    """The checker knows three capped losses. Any other is one of those at another C and cap."""
    kind = LOSSES[options["loss"]]
    if not kind.capped:
        return options
    loss = kind(**{each.name: options[each.name] for each in fields(kind)})
    known = loss.with_unit_slope()
    return {**options, "loss": known.name, "cap": known.cap, "C": options["C"] * loss.scale}


def claim_of_data(problem: Problem) -> Line:
    return {
        "trusted": np.flatnonzero(problem.trusted).tolist(),
        "weights": problem.weights.tolist(),
        "y": problem.y.tolist(),
        "X": densify(problem.X).tolist(),
    }


@contextmanager
def proving(control: Control) -> Iterator[Evidence]:
    """Around a solve. Afterwards the control's bound is the one that its proof file holds."""
    settings, limits, evidence = control.settings, control.limits, Evidence()
    if settings.proof is None:
        yield evidence
        return
    try:
        (folder := Path(settings.proof)).mkdir(parents=True, exist_ok=True)
        scratch = tempfile.TemporaryDirectory(prefix=".unfinished-", dir=folder)
    except OSError as error:
        raise InputError(f"cannot write proofs in {settings.proof}: {error.strerror}") from None
    with scratch:
        all_seconds = limits.seconds
        if control.problem.loss.capped:
            limits.seconds *= _SOLVING
        yield evidence
        if not control.proved and limits.seconds_left == 0:
            limits.solvers_own = Status.TIME_LIMIT
        limits.seconds = all_seconds
        if control.incumbent.model is None:
            control.notes.warnings.append("no proof was written, because there is no model")
            return
        try:
            with control.statistics.phase("proof"):
                _write(control, _reasoning(control, evidence, Path(scratch.name)), folder)
        except (OSError, InputError) as error:  # such as a full disk
            cause = getattr(error, "strerror", None) or error
            control.notes.warnings.append(f"no proof was written, and the model is kept: {cause}")


def _reasoning(control: Control, evidence: Evidence, scratch: Path) -> Attempt:
    problem = control.problem.dense()
    attempt = Attempt(problem, (), False)
    if control.contradicted or math.isinf(control.bound):
        return attempt
    if problem.loss.capped:
        with suppress(Stopped):
            attempt = best_attempt(control, evidence, problem, scratch)
    elif evidence.multipliers is not None and control.bound > 0:
        with stoppable(lambda: False, 1):
            attempt.parts = [_dual_point(control, problem, evidence.multipliers, scratch / "leaf")]
    if control.proved and attempt.bound < control.incumbent.objective * (1 - control.settings.gap):
        control.notes.message = (
            f"the solver's bound is {control.bound:.9g}, but its proof was not completed"
        )
    return attempt


def _dual_point(control: Control, problem: Problem, alpha: Floats, body: Path) -> Part:
    """A convex problem's tree is one leaf, in which every row is kept."""
    terms, live = problem.terms(), np.flatnonzero(problem.costs)
    if problem.bias == "free":
        alpha = terms.balanced(alpha)
    if terms.hard:  # its best multiple
        beta = terms.signed(alpha)
        model = Model(problem.X.T @ beta, 0.0) if problem.kernel.linear else Model(None, 0.0, beta)
        squares = problem.squared_norm(model, problem.scores(model))
        alpha = alpha * alpha.sum() / (squares + (problem.bias == "penalized") * beta.sum() ** 2)
    rows = np.flatnonzero(alpha := alpha[:, live].ravel())
    body.write_bytes(packed([{"rows": rows.tolist(), "alpha": alpha[rows].tolist()}]))
    bound = min(control.bound, control.incumbent.objective) * (1 - margin(control.settings))
    head = {"share": 1.0, "samples": live[:, None], "bound": bound}
    head |= {"centre": np.median(problem.X, axis=0), "level": np.median(problem.y)}
    return Part(plain(head), body)


def _write(control: Control, attempt: Attempt, folder: Path) -> None:
    """The file is named after its claim, so no other solve's proof is lost to it."""
    problem, incumbent = control.problem, control.incumbent
    assert incumbent.model is not None
    bound = max(attempt.bound, 0.0)
    claim = {
        "format": checker.FORMAT,
        **claim_of_model(problem.options(), problem.classes, incumbent.model, incumbent.objective),
        "bound": bound,
        "choices": attempt.choices,
        **claim_of_data(problem),
    }
    if limits := problem.constraints:
        claim["constraints"] |= {"A": limits.A.tolist()}  # in full, as the data is
    first = packed([claim])
    path = folder / f"{hashlib.sha256(first).hexdigest()[:16]}.jsonl.gz"
    with replacing(path) as scratch, scratch.open("wb") as file:
        file.write(first)
        for part in attempt.parts if bound else ():
            file.write(packed([part.head]))
            with part.body.open("rb") as body:
                shutil.copyfileobj(body, file)
    control.notes.proof = str(path)
    if not control.contradicted:
        control.retract_bound(bound)
