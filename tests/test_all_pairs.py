"""Every two options together give a clear refusal, or a result that an independent check accepts.

The choices come from the options' declarations, so a new loss, kernel, variant or solver joins by
itself. A seeded part of the pairs is run; with ALL_PAIRS=1, all of them.
"""

import io
import itertools
import os
import random
import re
from pathlib import Path

import click
import numpy as np
import pandas as pd
import pytest
from samples import GENERAL, REGRESSION_LOSSES, blobs
from scipy.optimize import LinearConstraint
from sklearn.metrics.pairwise import pairwise_kernels
from sklearn.svm import SVC, SVR

from rampsvm import InputError, Problem, solve
from rampsvm.cli import main
from rampsvm.core.option import Count, Number, OneOf, Switch
from rampsvm.core.options import ACCELERATIONS, BACKENDS, PROBLEM_OPTIONS
from rampsvm.core.settings import SETTINGS
from rampsvm.core.variant import variants

ROWS, FEATURES, WRONG = 130, 6, 6
DECLARED = PROBLEM_OPTIONS | {name: each.option for name, each in variants().items()} | SETTINGS
VALUES = {
    **{"C": [0.3], "cap": [1.5], "power": [3], "budget": [150], "epsilon": [0.3], "sigma": [0.5]},
    **{"gamma": [0.1], "degree": [1], "coef0": [0.5], "class_weight": ["balanced"]},
    "constraints": [LinearConstraint(np.eye(1, FEATURES + 1), -0.05, 0.05)],
    **{"sign": [{0: "+"}], "max_outliers": [70, {1: 40}], "max_features": [FEATURES - 1]},
    **{"keep": [[0]], "give_up": [list(range(50))], "trusted": [[1, 2]]},
    "sample_weight": [np.resize([1, 2, 0.5, 0], ROWS)],
    **{"gap": [0.05], "threads": [2], "seed": [1], "node_limit": [50], "cache_mb": [0.01]},
    **{"big_m": [0.5], "solver_options": [{"limits/nodes": 3}], "checkpoint": ["state"]},
    **{"proof": ["proofs"], "time_limit": [0], "scheduler": []},
    "disable": [["groups"], [name for name in ACCELERATIONS if name != "groups"]],
}
"""For the options whose declarations list no values."""
FLAGS = {
    **{"-C": "1", "--cap": "1.9", "--power": "2", "--budget": "50", "--epsilon": "0.5"},
    **{"--sigma": "0.5", "--gamma": "0.2", "--degree": "1", "--coef0": "0.5", "--seed": "1"},
    **{"--class-weight": "balanced", "--sign": "x0=+", "--constraints": "limits.csv"},
    **{"--max-outliers": "20", "--max-features": "2", "--effort": "0", "--time-limit": "5"},
    **{"--threads": "2", "--categorical": "site", "--ignore": "x2", "--id": "site"},
    **{"--group": "site", "--weight": "weight", "--trusted": "checked", "--trust": "100"},
    **{"--trust-class": "-1", "--corrections": "answers.csv", "--threshold": "0"},
    **{"--scoring": "accuracy", "--libsvm-model": "model.txt", "--text": "note"},
}
OF_FILES_OR_SPEED = {
    *(
        "--output",
        "--model",
        "--probabilities",
        "--jobs",
        "--format",
        "--label",
        "--header",
        "--encoding",
    ),
    *("--decimal", "--sheet", "--delimiter", "--day-first", "--feature"),
}


def a_number_for(option):
    """For an option that has been added since."""
    assert isinstance(option.kind, Number | Count), "give this option a value in VALUES"
    return 2


def values_of(name):
    option = DECLARED.get(name)
    if option and isinstance(option.kind, OneOf):
        absent = set(BACKENDS.names) - set(GENERAL)
        return [each for each in option.kind.choices if each not in (option.default, *absent)]
    if option and isinstance(option.kind, Switch):
        return [not option.default]
    return VALUES[name] if name in VALUES else [a_number_for(option)]


def words_of(parameter):
    flag = parameter.opts[-1]
    if not isinstance(parameter, click.Option) or flag in OF_FILES_OR_SPEED:
        return []
    if parameter.is_flag:
        return [parameter.secondary_opts if parameter.default is True else [flag]]
    if isinstance(parameter.type, click.Choice):
        return [[flag, choice] for choice in parameter.type.choices]
    return [[flag, FLAGS.get(flag, "2")]]


def pairs(choices, count):
    """Of (option, value), for different options."""
    every = [(a, b) for a, b in itertools.combinations(choices, 2) if a[0] != b[0]]
    chosen = every if os.environ.get("ALL_PAIRS") else random.Random(0).sample(every, count)
    return [pytest.param(dict(pair), id=re.sub(r"0x\w+|\s", "", str(pair))[:90]) for pair in chosen]


def objective(problem, options, scores, penalty, b):
    """From the definitions in the README. Infinite if a margin that must be met is missed."""
    loss, y = options.get("loss", "ramp"), problem.y
    cap, epsilon, sigma = (options.get(k, DECLARED[k].default) for k in ("cap", "epsilon", "sigma"))
    slack, size = np.maximum(1 - y * scores, 0), np.abs(y - scores)
    losses = {
        "ramp": np.minimum(slack, cap),
        "step": 1.0 * (slack > 1e-8),
        "hinge": slack ** options.get("power", 1) * ("budget" not in options),
        "squared-hinge": slack**2,
        "hard-margin": np.where(slack > 1e-6, np.inf, 0),
        "ramp-regression": np.clip(size - epsilon, 0, cap),
        "epsilon-insensitive": np.maximum(size - epsilon, 0),
        "laplacian": size,
        "gaussian": size**2 / 2,
        "huber": np.where(size < sigma, size**2 / 2 / sigma, size - sigma / 2),
    }[loss]
    if problem.loss.capped:
        uncapped = np.maximum(size - epsilon, 0) if problem.loss.regression else slack
        losses = np.where(problem.trusted, uncapped, losses)
        losses[options.get("give_up", [])] = 1 if loss == "step" else cap
    if options.get("bias") == "penalized":
        penalty += abs(b) if options.get("norm") == "l1" else b**2 / 2
    counted = problem.weights > 0
    return penalty + problem.C * problem.weights[counted] @ losses[counted]


@pytest.mark.parametrize(
    "options", pairs([(k, v) for k in DECLARED | VALUES for v in values_of(k)], 60)
)
@pytest.mark.grid(3)
def test_solve(options, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    X, y = blobs(ROWS, FEATURES, distance=0.5)  # so many outliers that groups join in at once
    is_regression = options.get("loss") in REGRESSION_LOSSES
    y = X[:, 1] + 2.0 * y if is_regression else y
    given = X @ X.T if options.get("kernel") == "precomputed" else X
    settings = {"time_limit": 0.15} | {k: v for k, v in options.items() if k in SETTINGS}
    try:
        problem = Problem(given, y, **{k: v for k, v in options.items() if k not in SETTINGS})
        result = solve(problem, **settings)
    except InputError as refusal:
        assert len(str(refusal).split()) > 3
        return
    if result.status == "infeasible":
        assert options.get("loss") == "hard-margin"
    if result.b is None or problem.repaired:
        return
    kernel = problem.kernel
    parameters = {"gamma": kernel.gamma, "degree": kernel.degree, "coef0": kernel.coef0}
    K = pairwise_kernels(given, metric=kernel.name, filter_params=True, **parameters)

    def value(w, coef, b):
        if w is None:
            return objective(problem, options, K @ coef + b, coef @ K @ coef / 2, b)
        penalty = np.abs(w).sum() if problem.norm == "l1" else w @ w / 2
        return objective(problem, options, X @ w + b, penalty, b)

    coef = np.bincount(result.support, result.dual_coef, ROWS)
    assert result.objective == pytest.approx(value(result.w, coef, result.b), rel=1e-6)
    if result.bound is None:
        return
    assert result.bound <= result.objective
    if problem.restrictions.kinds or problem.bias == "none" or "budget" in options:
        rival = solve(problem, "heuristic" if problem.loss.capped else "auto", time_limit=0.15)
        assert result.bound <= (rival.objective or np.inf) * (1 + 1e-6)
        return
    svm = (SVR if is_regression else SVC)(kernel="precomputed", C=problem.C).fit(K, y)
    coef = np.bincount(svm.support_, svm.dual_coef_[0], ROWS)
    w = X.T @ coef if kernel.linear else None
    assert result.bound <= value(w, coef, svm.intercept_[0]) * (1 + 1e-9)


def command_pairs(command):
    parameters = main.commands[command].params
    return pairs([(each.name, words) for each in parameters for words in words_of(each)], 15)


def run_on_planted_errors(run, command, chosen, output):
    """The true labels, or None after a refusal. The first rows' labels are wrong."""
    X, truth = blobs(ROWS, 3, distance=7)
    if chosen.get("loss", [""])[-1] in REGRESSION_LOSSES:
        truth = X.sum(axis=1).round(2)
        labels = truth + 30 * (np.arange(ROWS) < WRONG)
    else:
        labels = np.where((np.arange(ROWS) < 2 * WRONG) & (truth < 0), 1, truth)
    table = pd.DataFrame(X.round(2), columns=["x0", "x1", "x2"]).assign(label=labels)
    named = {word for words in chosen.values() for word in words}
    more = {"site": np.arange(ROWS) // 2 % 9, "weight": 1 + np.arange(ROWS) % 3}
    more |= {"checked": np.arange(ROWS) > 120, "note": np.resize(["a b", "on time", "late"], ROWS)}
    table.assign(**{k: v for k, v in more.items() if k in named}).to_csv("d.csv", index=False)
    Path("answers.csv").write_text("line,trusted\n101,yes\n")
    Path("limits.csv").write_text("x0,x1,lower\n1,1,0\n")
    outcome = run(command, "d.csv", *itertools.chain(*chosen.values()), "-o", output)
    if outcome.exit_code:
        assert outcome.stderr.splitlines()[-1].startswith("Error: ")
        return None
    return truth, labels


@pytest.mark.parametrize("chosen", command_pairs("audit"))
@pytest.mark.grid(5)
def test_audit(chosen, run):
    if {"C", "max_outliers"} & chosen.keys():  # only that model's outliers are suspects
        chosen = chosen | {"all_rows": ["--all-rows"]}
    if found := run_on_planted_errors(run, "audit", chosen, "list.csv"):
        truth, labels = found
        worst = pd.read_csv("list.csv")["line"][: 2 * WRONG] - 2
        assert np.sum(truth[worst] != labels[worst]) >= WRONG - 1


@pytest.mark.parametrize("chosen", command_pairs("fit"))
@pytest.mark.grid(5)
def test_fit(chosen, run):
    if found := run_on_planted_errors(run, "fit", chosen, "model.json"):
        predicted = pd.read_csv(io.StringIO(run("predict", "model.json", "d.csv").stdout))
        errors = np.abs(predicted["predicted"] - found[0])
        assert np.quantile(errors, 0.8) < 0.75 * found[0].std()
