"""Small data sets for the tests."""

from pathlib import Path

import numpy as np

from rampsvm import Problem
from rampsvm.core.options import BACKENDS, LOSSES

ROOT = Path(__file__).parents[2]

A = np.array([[-2.0], [-1], [1], [2]]), np.array([-1, -1, 1, 1])
"""Separable: the optimum is 0.5, at w = 1 and b = 0."""
B = np.array([[-2.0], [-1], [1], [2], [20]]), np.array([-1, -1, 1, 1, -1])
"""A and one far outlier: the ramp optimum is 2.5, at the same model."""

GENERAL = [name for name in BACKENDS.names if BACKENDS[name].is_installed()]
REGRESSION_LOSSES = LOSSES.that(regression=True)
KINDS = ("normal", "duplicates", "contradictions", "grid", "constant", "wide", "noise", "far")


def hard(n=80, d=3, seed=0):
    """Random labels, which general solvers cannot prove."""
    rng = np.random.default_rng(seed)
    return rng.standard_normal((n, d)), rng.choice([-1, 1], n)


def blobs(n=40, d=2, seed=0, distance=2.0, flips=0):
    rng = np.random.default_rng(seed)
    y = np.where(np.arange(n) % 2, 1, -1)
    X = rng.standard_normal((n, d)) + distance / 2 / np.sqrt(d) * y[:, None]
    y[:flips] *= -1
    return X, y


def degenerate(kind, rng, n=8):
    d = int(rng.integers(1, 4))
    y = np.r_[1, -1, rng.choice([-1, 1], n - 2)]
    X = rng.standard_normal((n, d)) + 0.7 * y[:, None]
    if kind == "duplicates":
        X[-3:], y[-3:] = X[:3], y[:3]
    elif kind == "contradictions":
        X[-3:], y[-3:] = X[:3], -y[:3]
    elif kind == "grid":
        X = rng.integers(-1, 2, (n, d)).astype(float)
    elif kind == "constant":
        X = np.column_stack([X[:, :1], np.full(n, 3.0), 2 * X[:, :1]])
    elif kind == "wide":
        X, y = rng.standard_normal((4, 6)), y[:4]
    elif kind == "noise":  # the optimum has w = 0
        X *= 0.01
    elif kind == "far":
        X[0] = -30 * X[0]
    return X, y


def write_csv(path, X, y):
    header = ",".join([*(f"x{j}" for j in range(X.shape[1])), "label"])
    rows = (
        ",".join([*map(repr, row), str(label)]) for row, label in zip(X.tolist(), y, strict=True)
    )
    path.write_text("\n".join([header, *rows]) + "\n")
    return path


LOSS_OPTIONS = [
    *({"loss": loss} for loss in LOSSES.names),
    {"loss": "hinge", "power": 1.5},
    {"loss": "hinge", "power": 3},
    {"loss": "hinge", "budget": 7.0},
]
VARIANTS = [{}, {"norm": "l1"}, {"kernel": "rbf", "gamma": 0.7}]


def small_problem(options):
    rng = np.random.default_rng(3)
    separable = options["loss"] == "hard-margin"
    X, y = blobs(9, 2, seed=5, distance=7 if separable else 3, flips=0 if separable else 1)
    if options["loss"] in REGRESSION_LOSSES:
        y = X @ [1, -2] + 3 + 2 * rng.standard_normal(len(y))
    weights = np.r_[1, 0, rng.choice([0.5, 1, 2], len(y) - 2)]
    return Problem(X + 0.3, y, C=1.5, sample_weight=weights, **options)
