"""True proofs hold. No false one does, judged by enumeration."""

import copy
import errno
import gzip
import json
import os
import shutil
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import vertices
from samples import KINDS, LOSS_OPTIONS, ROOT, A, B, blobs, hard, small_problem, write_csv
from scipy.optimize import LinearConstraint
from vertices import Enumeration, random_variant, small_variant

from rampsvm import InputError, Problem, checker, solve
from rampsvm.core.control import Control
from rampsvm.core.result import model_of
from rampsvm.core.settings import Settings
from rampsvm.solvers.proofs import parts
from rampsvm.solvers.proofs.writing import claim_of_data, claim_of_model, proving
from rampsvm.solvers.search.groups.partition import Partition

EQUAL = {"A": [[1, -2]], "lower": 0, "upper": 0}
CHOICES = [(), *vertices.CHOICES, *vertices.ROW_CHOICES]
MUTANTS = int(os.environ.get("EXACT_CASES", 40))


def read(path):
    return [json.loads(line) for line in gzip.decompress(Path(path).read_bytes()).splitlines()]


def holds(lines, folder):
    (path := folder / "trial.gz").write_bytes(parts.packed(lines))
    try:
        return bool(checker.check(path))
    except checker.Refusal:
        return False


def check_optimal(problem, folder, **settings):
    result = solve(problem, proof=folder, **settings)
    assert result.status == "optimal" and checker.check(result.proof).claim["bound"] == result.bound
    return result


@pytest.mark.parametrize("options", [o for o in LOSS_OPTIONS if len(o) == 1], ids=str)
@pytest.mark.parametrize("kernel", ["linear", "poly", "rbf", "laplacian"])
def test_every_loss_kernel_and_bias_is_proved(options, kernel, tmp_path):
    for bias in ("free", "none", "penalized"):
        check_optimal(
            small_problem({**options, "kernel": kernel, "coef0": 1, "bias": bias}), tmp_path
        )


@pytest.mark.parametrize("names", CHOICES, ids="+".join)
@pytest.mark.parametrize("search", ["box", "sample"])
@pytest.mark.grid(7)
def test_variants_and_degenerate_data_are_proved(names, search, tmp_path):
    for seed, kind in enumerate(KINDS):
        problem = small_variant(kind, names, seed + CHOICES.index(names), n=8).problem
        if problem.max_features != 0 and solve(problem).status != "infeasible":
            check_optimal(problem, tmp_path, search=search, threads=1 + seed % 2)


def test_a_solve_that_stops_early_proves_its_bound(tmp_path):
    result = solve(Problem(*hard(100, 14)), proof=tmp_path, node_limit=200, time_limit=None)
    assert result.status == "node_limit" and result.bound > 0.3 * result.objective
    assert checker.check(result.proof).claim["bound"] == result.bound


@pytest.mark.parametrize(
    "options", [{}, {"loss": "step", "kernel": "rbf"}, {"norm": "l1"}], ids=str
)
def test_the_bound_of_groups_is_proved_in_parts(options, tmp_path):
    control = Control(Problem(*hard(120, 3), **options), Settings(proof=tmp_path, time_limit=None))
    with proving(control) as evidence:
        control.offer_constants()
        partition = Partition(control, evidence)
        while not partition.groups:
            partition.advance(1e7, 1, 1e7)
    assert checker.check(control.notes.proof).claim["bound"] == pytest.approx(partition.proved)
    assert sum("share" in line for line in read(control.notes.proof)) > 1


def test_a_solve_with_no_time_proves_its_model_alone(tmp_path):
    result = solve(Problem(*B), proof=tmp_path, time_limit=0)
    assert (result.status, checker.check(result.proof).claim["bound"]) == ("time_limit", 0)
    assert list(tmp_path.iterdir()) == [Path(result.proof)]


def numbers_in(value, path=()):
    if isinstance(value, dict | list):
        for key in value if isinstance(value, dict) else range(len(value)):
            yield from numbers_in(value[key], (*path, key))
    elif isinstance(value, int | float):
        yield path


def perturb(lines, path, rng):
    *way, last = path
    for key in way:
        lines = lines[key]
    old = lines[last]
    if isinstance(old, float):
        lines[last] = old * float(rng.choice([-1, 0, 0.5, 0.99, 1.01, 2, 100]))
    else:
        lines[last] = not old if isinstance(old, bool) else old + int(rng.choice([-1, 1]))


def mutate(lines, rng):
    """The claim is made doubtful, and then the reasoning may be changed to suit it."""
    claim, heads = lines[0], [line for line in lines if "share" in line]
    match rng.integers(4):
        case 0:
            factor = float(rng.choice([1.001, 1.02, 1.5]))
            for line in (claim, *heads[: rng.integers(2) * len(heads)]):
                line["bound"] *= factor
        case 1:
            claim["C"] *= float(rng.choice([0.5, 0.99]))
        case 2:
            claim["y"][rng.integers(len(claim["y"]))] *= -1
        case 3:
            perturb(
                claim, ("X", *list(numbers_in(claim["X"]))[rng.integers(np.size(claim["X"]))]), rng
            )
    claim["objective"] *= 1000  # so that the model does not give the mutant away
    for _ in range(rng.integers(3)):
        i, j = rng.integers(1, len(lines), 2)
        match rng.integers(5):
            case 0 if len(lines) > 2:
                del lines[i]
            case 1:
                lines.insert(i, copy.deepcopy(lines[i]))
            case 2:
                lines[i], lines[j] = lines[j], lines[i]
            case _ if paths := list(numbers_in(lines[i])):
                perturb(lines[i], paths[rng.integers(len(paths))], rng)


MUTATED = [
    {"loss": "ramp"},
    {"loss": "step", "bias": "none"},
    {"loss": "ramp", "norm": "l1", "trusted": [4]},
    {"loss": "ramp", "max_outliers": 1},
    {"loss": "step", "max_features": 1},
    {"loss": "ramp-regression", "cap": 0.5, "constraints": LinearConstraint([1, 1, 1], 0.5)},
]


@pytest.mark.parametrize("options", MUTATED, ids=lambda options: "+".join(options))
@pytest.mark.parametrize("search", ["box", "sample"])
@pytest.mark.grid(3)
def test_no_mutant_that_claims_something_false_holds(options, search, tmp_path):
    X, y = blobs(5, 2, seed=2, distance=3, flips=1)
    lines = read(check_optimal(Problem(X, y, C=2, **options), tmp_path, search=search).proof)
    rng, refused = np.random.default_rng(MUTATED.index(options)), 0
    for _ in range(MUTANTS):
        mutate(mutant := copy.deepcopy(lines), rng)
        if not holds(mutant, tmp_path):
            refused += 1
        elif len(set((claim := mutant[0])["y"])) > 1:
            data = np.array(claim["X"]), np.array(claim["y"])
            assert claim["bound"] <= Enumeration(*data, C=claim["C"], **options).optimum
    assert refused > MUTANTS / 2


@pytest.mark.parametrize(
    "change", [{"objective": 2.4999}, {"b": 0.1}, {"w": [0.9]}, {"max_outliers": 0}]
)
def test_a_model_that_misses_its_objective_is_refused(change, tmp_path):
    claim, *rest = read(check_optimal(Problem(*B), tmp_path).proof)
    assert holds([claim, *rest], tmp_path) and not holds([claim | change, *rest], tmp_path)


def dearer(reduced):
    return replace(reduced, costs=reduced.costs * 1.2)


def shorter(reduced):
    return replace(reduced, X=reduced.X * 0.6)


def narrower(reduced):
    vars(reduced)["bias_limit"] = 1e-3, 1e-3
    return reduced


def stricter(reduced):
    return replace(reduced, counts=reduced.counts * 3)


PLANTED = [
    *((fault, {}, True, off) for fault in (dearer, shorter) for off in ([], ["corners"])),
    *((fault, {}, False, off) for fault in (dearer, shorter) for off in ([], ["cores"])),
    *((dearer, {"loss": "step"}, by_boxes, []) for by_boxes in (True, False)),
    *((dearer, {"norm": "l1"}, by_boxes, []) for by_boxes in (True, False)),
    (narrower, {}, True, []),
    (stricter, {"max_outliers": 2}, False, []),
    (dearer, {"kernel": "rbf"}, False, []),
]


@pytest.mark.parametrize("fault, options, by_boxes, off", PLANTED)
def test_an_error_in_a_bound_leads_to_a_proof_that_is_refused(
    fault, options, by_boxes, off, tmp_path, monkeypatch
):
    X, y = blobs(14, 2, distance=4, flips=2)
    X[y > 0] += 1.5 * (np.arange(14) % 4 == 3)[y > 0, None]
    result = solve(problem := Problem(X, y, **options))
    goal = parts.Goal(1.01 * result.objective, np.arange(14), np.arange(2))
    if fault is narrower:
        monkeypatch.setattr(parts, "_first_box", narrowed(parts._first_box))
    else:
        monkeypatch.setattr(parts, "presolve", lambda *a, real=parts.presolve: fault(real(*a)))
    steps = parts.prove(problem, goal, by_boxes, Settings(disable=off), tmp_path)
    with pytest.raises(StopIteration) as end:
        for _ in range(1000):
            next(steps)
    head, body = end.value.value
    assert head["bound"] > result.objective  # the solver believes what is false
    claim = claim_of_model(problem.options(), problem.classes, model_of(result), result.objective)
    claim |= {"format": checker.FORMAT, "bound": head["bound"], **claim_of_data(problem)}
    assert not holds([claim | {"choices": False}, head, *read(body)], tmp_path)


def narrowed(first_box):
    return lambda reduced, goal, head: first_box(narrower(reduced), goal, head)


def test_parts_may_share_neither_rows_nor_the_penalty(tmp_path):
    claim, head, *tree = read(check_optimal(Problem(*A), tmp_path, search="sample").proof)
    twice = claim | {"bound": 1.9 * claim["bound"]}
    assert not holds([twice, head, *tree, head, *tree], tmp_path)
    assert not holds([twice, head | {"share": 2.0}, *tree], tmp_path)
    half = [head | {"share": 0.5}, *tree]
    assert not holds([claim, *half, *half], tmp_path)


def test_the_checker_runs_alone_and_refuses_damaged_files(tmp_path):
    whole = Path(check_optimal(Problem(*B), tmp_path).proof).read_bytes()
    text = gzip.decompress(whole)
    files = {
        "cannot be read": text,
        "ended before the end-of-stream": whole[:-5],
        "ends before it is complete": gzip.compress(text[: text.rindex(b"\n", 0, -1) + 1]),
        "more after": whole + gzip.compress(b"{}\n"),
        "is damaged": gzip.compress(b"[" * 10**5 + b"\n"),
        "longer than": gzip.compress(b" " * checker.LINE_BYTES, 1),
        "formats up to 2": gzip.compress(text.replace(b'"format":2', b'"format":3')),
        "too large to be a double": gzip.compress(text.replace(b"20.0", b"9007199254740993", 1)),
        "holds: 5 × 1, ramp loss": whole,
    }
    for k, content in enumerate(files.values()):
        (tmp_path / str(k)).write_bytes(content)
    shutil.copy(checker.__file__, tmp_path)
    script = "import sys, runpy; sys.modules['rampsvm'] = None;"
    script += "runpy.run_path('checker.py', run_name='__main__')"
    command = [sys.executable, "-c", script, *map(str, range(len(files)))]
    ran = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert (ran.returncode, ran.stderr) == (1, "")
    assert [words in line for words, line in zip(files, ran.stdout.splitlines(), strict=True)] == [
        True
    ] * len(files)


@pytest.mark.parametrize("name", ["box", "rows", "kernel"])
def test_format_1_proofs_still_hold(run, name):
    assert run("check", ROOT / f"tests/fixtures/proof-format-1/{name}.jsonl.gz").exit_code == 0


def test_verify_and_report_tie_each_proof_to_its_record(run):
    write_csv(Path("a.csv"), *B)
    Path("plan.toml").write_text('instances = ["a.csv"]\nC = [1, 2]\nproof = "proofs"\n')
    run("bench", "plan.toml", "--out", "out")
    assert len(list(Path("proofs").iterdir())) == 2
    assert "Checked the proofs of 2 records" in run("verify", "out").stdout
    assert run("report", "out").exit_code == 0 and ",checked" in Path("out/runs.csv").read_text()
    one, other = map(json.loads, (store := Path("out/results.jsonl")).read_text().splitlines())
    write_csv(Path("b.csv"), B[0] * [[1], [1], [1], [1], [2]], B[1])
    (moved,) = run("solve", "b.csv", "--proof", "proofs", "--json").records
    for change, fault in [
        ({"proof": other["proof"]}, "another C"),
        ({"proof": moved["proof"]}, "another data set"),
        ({"bound": one["objective"], "gap": 0}, "another bound"),
        ({"proof": "lost"}, "is not there"),
    ]:
        store.write_text(json.dumps(one | change) + "\n")
        assert (outcome := run("verify", "out")).exit_code == 1 and fault in outcome.stdout
    assert run("report", "out").exit_code == 1


@pytest.mark.parametrize(
    "options, solver",
    [
        ({}, "scip"),
        ({}, "heuristic"),
        ({"kernel": "sigmoid"}, "auto"),
        ({"loss": "hinge", "power": 3}, "auto"),
    ],
)
def test_what_a_proof_does_not_cover_is_refused_before_solving(options, solver, tmp_path):
    with pytest.raises(InputError, match="a proof does not cover"):
        solve(Problem(*A, **options), solver, proof=tmp_path / "proofs")
    assert not list(tmp_path.iterdir())


def test_an_infeasible_problem_has_no_proof_and_says_so(tmp_path):
    result = solve(Problem(*B, loss="step", max_outliers=0), proof=tmp_path)
    assert (result.status, result.proof) == ("infeasible", None) and "no proof" in result.warnings[
        0
    ]


@pytest.mark.parametrize("seed", range(MUTANTS))
def test_the_proof_of_a_badly_scaled_problem_checks(seed, tmp_path):
    rng, names = np.random.default_rng(seed), CHOICES[seed % len(CHOICES)]
    n, d = rng.integers(3, 9), rng.integers(1, 4)
    X = rng.standard_normal((n, d)) * 10 ** rng.uniform(-4, 5, d)
    X[: rng.choice([0, 0, 1, n])] += 10 ** rng.uniform(0, 6)
    y, options = random_variant(rng, X, np.resize([1, -1], n), names)
    options |= {name: 10 ** rng.uniform(-3, 6) for name in ("cap", "C") if rng.random() < 0.3}
    options |= {"max_features": 1} if "max_features" in names else {}
    result = solve(Problem(X, y, **options), time_limit=2, proof=tmp_path)
    assert (result.proof is None) == (result.objective is None)
    assert result.proof is None or checker.check(result.proof).claim["bound"] == result.bound


def test_check_names_all_that_the_claim_depends_on(run):
    limits = {"sign": {0: "+"}, "max_outliers": 1, "cap": 3, "bias": "penalized", "trusted": [0]}
    result = solve(Problem(*B, **limits), proof="proofs")
    said = run("check", result.proof).stdout
    for words in ("cap = 3", "'penalized'", "max_outliers = 1", "1 trusted", "0.0 <= 1.0 w[0]"):
        assert words in said
    assert result.data_hash in said


@pytest.mark.parametrize("format", [1, 2])
def test_a_fixed_b_lends_a_proofs_model_no_slip(format, tmp_path):
    """w = 2b = 0, so the optimum is 3. With w = −1e-9 a model would cost 2."""
    problem = Problem([[1e9]] * 3, [1, -1, -1], bias="none", constraints=EQUAL)
    claim, *_ = read(solve(problem, proof=tmp_path).proof)
    claim |= {"format": format, "bound": 0.0}
    assert claim["objective"] == pytest.approx(3) and holds([claim], tmp_path)
    assert not holds([claim | {"w": [-1e-9], "objective": 2.001}], tmp_path)


def test_a_full_disk_costs_the_proof_and_not_the_model(tmp_path, monkeypatch):
    def fail(_):
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(parts, "packed", fail)
    result = solve(Problem(*B), proof=tmp_path)
    assert (result.status, result.proof, list(tmp_path.iterdir())) == ("optimal", None, [])
    assert "No space left" in result.warnings[0]
