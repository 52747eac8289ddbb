"""Seeded instances, after J. P. Brooks (Operations Research 59, 2011)."""

import numpy as np

from rampsvm.core import limits
from rampsvm.core.errors import check_limit
from rampsvm.numerics.arrays import Floats, Ints


def generate(
    n: int, d: int, recipe: str = "diffuse", outliers: float = 0.1, flip: float = 0.0, seed: int = 0
) -> tuple[Floats, Ints]:
    """Features and ±1 labels.

    Class +1 is N(0, I) and class −1 is N((2/√d)·1, I), so no classifier beats 84.1% on clean rows.
    A share `outliers` of the rows is then replaced. In the recipe ``diffuse`` they have variance
    100 about their class's centre. In ``cluster`` they are labelled +1 and lie at (10/√d)·1 with
    variance 0.01, far on the wrong side. Last, a share `flip` of the labels is flipped at random.
    """
    check_limit(n * d, limits.DENSE_CELLS, "cells to generate")
    rng = np.random.default_rng(seed)
    y = rng.permutation(np.where(np.arange(n) % 2, -1, 1))
    centres = np.where(y < 0, 2 / np.sqrt(d), 0.0)
    spreads = np.ones(n)
    replaced = rng.permutation(n)[: round(outliers * n)]
    if recipe == "diffuse":
        spreads[replaced] = 10.0
    elif recipe == "cluster":
        y[replaced], centres[replaced], spreads[replaced] = 1, 10 / np.sqrt(d), 0.1
    X = centres[:, None] + spreads[:, None] * rng.standard_normal((n, d))
    y[rng.permutation(n)[: round(flip * n)]] *= -1
    return X, y


def instance_text(X: Floats, y: Ints, kind: str) -> str:
    """The instance as ``brooks``, ``libsvm`` or ``csv`` text, to eight digits."""
    n, d = X.shape
    if kind == "csv":
        head = ",".join(["label", *(f"x{j + 1}" for j in range(d))]) + "\n"
        line = "%d" + ",%.8g" * d
    elif kind == "libsvm":
        head, line = "", "%d" + "".join(f" {j + 1}:%.8g" for j in range(d))
    else:
        head, line = f"{n}\n{d}\n", "%d" + " %.8g" * d
    return head + "".join(line % (label, *row) + "\n" for label, row in zip(y, X, strict=True))
