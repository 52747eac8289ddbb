"""Checks a proof that a model costs at most its objective, and that none costs less than a bound.

    python checker.py PROOF...

This file stands alone, and trusts nothing in a proof. ``docs/proof-format.md`` has the format.

All arithmetic is in whole numbers. A number x is held as ``x × one``, for a power of 2 so large
that the claim's numbers, and products of two of them, are whole. A product of k numbers carries
``one**k``. Each division is rounded against the proof, and each choice of the proof is rounded
to some other choice, which is as valid.
"""

import gzip
import hashlib
import itertools
import json
import math
import sys
import zlib
from collections import Counter
from decimal import Context
from fractions import Fraction
from typing import Any, NamedTuple

import numpy as np

FORMAT = 2

# Limits, so that no proof can take unbounded time or memory for its size.
LINE_BYTES = 1 << 26
CELLS = 2_000_000
L1_COLUMNS = 1_000
KERNEL_ROWS = 1_000
KERNEL_WORK = 4_000_000  # rows² × degree
DEGREE = 64
BOX_CELLS = 1 << 26
BOX_DEPTH = 10_000
BOX_SIDES = 13

SLIP = Fraction(2, 10**9)
"""By how much the model may miss a margin or the kink. The bound allows nothing."""
ROUNDING = Fraction(1, 2**51)
"""Of its terms, for each term, by how much the model may miss a constraint."""
CLASSIFIERS = ("ramp", "step", "hinge", "squared-hinge", "hard-margin")
REGRESSIONS = ("ramp-regression", "epsilon-insensitive", "laplacian", "gaussian", "huber")
CAPPED = ("ramp", "ramp-regression", "step")
OF_LOSSES = {
    "ramp": ["cap"],
    "ramp-regression": ["cap", "epsilon"],
    "epsilon-insensitive": ["epsilon"],
    "huber": ["sigma"],
}
OF_KERNELS = {
    "linear": [],
    "rbf": ["gamma"],
    "laplacian": ["gamma"],
    "poly": ["gamma", "degree", "coef0"],
}
NO_CONSTRAINTS: dict[str, list[Any]] = {"A": [], "lower": [], "upper": []}

INF = math.inf
Array = Any  # of Python's own integers


class Refusal(Exception):
    """The proof does not hold, or cannot be read."""


def need(condition: Any, fault: str) -> None:
    if not condition:
        raise Refusal(fault)


def exact(number: Any) -> Fraction:
    return Fraction(*number.as_integer_ratio())


def distinct(indices: Any, count: int) -> list[int]:
    is_valid = all(type(i) is int and 0 <= i < count for i in indices)
    need(is_valid and len(set(indices)) == len(indices), "a row is unknown or repeated")
    return list(indices)


def root_above(square: int) -> int:
    return math.isqrt(max(square, 0)) + 1


def small_integer(text: str) -> int:
    need(len(text) < 20 and abs(int(text)) <= 2**53, "an integer is too large to be a double")
    return int(text)


class Lines:
    def __init__(self, file: Any) -> None:
        self.file, self.number = file, 0

    def next(self) -> Any:
        line, self.number = self.file.readline(LINE_BYTES), self.number + 1
        need(len(line) < LINE_BYTES, f"the line is longer than {LINE_BYTES:,} bytes")
        need(line.endswith(b"\n"), "the proof ends before it is complete")
        return json.loads(line, parse_int=small_integer)


class Claim:
    """Line 1: the problem, the model and the bound."""

    def __init__(self, given: dict[str, Any]) -> None:
        need(given["format"] in (1, FORMAT), f"this checker reads formats up to {FORMAT}")
        self.given = given
        self._read_kinds()
        self._read_data()
        self._read_parameters()
        self._read_variants()
        self.gram: Array = None if self.is_linear else self._gram()

    def _read_kinds(self) -> None:
        given = self.given
        self.loss = given["loss"]
        self.bias = given["bias"]
        need(self.loss in CLASSIFIERS + REGRESSIONS, "the loss is unknown")
        need(given["power"] == 1 and given["budget"] is None, "the loss is not covered")
        need(self.bias in ("free", "none", "penalized"), "the bias is unknown")
        need(given["norm"] in ("l2", "l1"), "the norm is unknown")
        self.is_regression = self.loss in REGRESSIONS
        self.is_linear = given["kernel"] == "linear"
        self.is_l1 = given["norm"] == "l1"

    def _read_data(self) -> None:
        given = self.given
        n = self.n = len(given["X"])
        d = self.d = len(given["X"][0])
        constraints = len((given.get("constraints") or NO_CONSTRAINTS)["A"])
        need((n + constraints) * d <= CELLS, "too much data")
        need(not self.is_l1 or d <= L1_COLUMNS, "too much data for the l1 norm")
        self._choose_one([given])
        self.X = self.whole(given["X"], n, d)
        self.y = self.whole(given["y"], n)
        need(self.is_regression or set(abs(self.y)) == {self.one}, "a label is not ±1")
        need(len(given["weights"]) == n, "there is not one weight for each row")
        need(given["C"] > 0, "C is not positive")
        self.costs = [exact(given["C"]) * exact(weight) for weight in given["weights"]]
        need(min(self.costs) >= 0, "a weight is negative")
        self.trusted = set(distinct(given["trusted"], n))

    def _read_parameters(self) -> None:
        """The cap and the tube are 0 for a loss that has none."""
        given, used = self.given, OF_LOSSES.get(self.loss, [])
        need(given["cap"] > 0, "the cap is not positive")
        need(given["sigma"] > 0, "sigma is not positive")
        self.cap = self.whole(given["cap"]) if "cap" in used else 0
        epsilon = self.whole(given["epsilon"])  # a claim has one under every loss
        self.tube = epsilon if "epsilon" in used else 0
        need(self.tube >= 0, "epsilon is negative")

    def _read_variants(self) -> None:
        """Each finite end of a constraint becomes one inequality, ``a·(w, b) ≥ end``."""
        limits = self.given.get("constraints") or NO_CONSTRAINTS
        self.constraints = [
            (sign * self.whole(row, self.d + 1), sign * self.whole(end))
            for sign, name in ((1, "lower"), (-1, "upper"))
            for row, end in zip(limits["A"], limits[name], strict=True)
            if end is not None
        ]
        self._read_outliers()
        self.max_features = self.given.get("max_features", self.d)
        is_plain = not (self.is_l1 or self.constraints) and self.max_features >= self.d
        need(self.is_linear or is_plain, "a kernel has no w")

    def _read_outliers(self) -> None:
        """Rows count towards the first limit, or with a limit for each class towards their own."""
        given = self.given
        self.keep = set(distinct(given.get("keep", []), self.n))
        self.give_up = set(distinct(given.get("give_up", []), self.n))
        need(self.give_up.isdisjoint(self.keep | self.trusted), "a row is kept and given up")
        need(self.loss in CAPPED or not (self.keep or self.give_up), "the loss has no outliers")
        stated = given.get("max_outliers", INF)
        self.has_class_limits = isinstance(stated, list)
        need(not (self.has_class_limits and self.is_regression), "a regression has no classes")
        first, second = stated if self.has_class_limits else (stated, None)
        self.max_outliers = [INF if most is None else most for most in (first, second)]

    def limit_of(self, i: int) -> int:
        return int(self.has_class_limits and self.y[i] > 0)

    def allows(self, outliers: Counter[int]) -> bool:
        """`outliers` has the count under each limit."""
        return all(outliers[limit] <= most for limit, most in enumerate(self.max_outliers))

    def kind_of(self, i: int) -> tuple[Any, ...]:
        """Rows that are merged agree in this, and unless they are given up in x too."""
        return self.y[i], i in self.trusted, i in self.keep, i in self.give_up

    def _choose_one(self, waiting: list[Any]) -> None:
        bits = 0
        while waiting:
            if isinstance(each := waiting.pop(), dict | list):
                waiting += each.values() if isinstance(each, dict) else each
            elif isinstance(each, float):
                bits = max(bits, each.as_integer_ratio()[1].bit_length())
        self.half = 1 << (bits + 32)
        self.one = self.half**2

    def whole(self, values: Any, *shape: int, step: int = 1) -> Array:
        """Times `one`, and rounded down to a multiple of `step`. The claim's are not changed."""
        if not shape:
            top, bottom = values.as_integer_ratio()
            return top * self.one // (bottom * step) * step
        need(len(values) == shape[0], "a list has the wrong length")
        cells = [self.whole(each, *shape[1:], step=step) for each in values]
        return np.array(cells, dtype=object).reshape(shape)

    def _gram(self) -> Array:
        """Each entry is within 2 of the truth. All these kernels are positive semidefinite."""
        self._check_kernel()
        # Division and exp are correctly rounded, and x exp(−x) < 1, so 2 more digits are enough.
        decimals = Context(prec=self.one.bit_length() // 3 + 3)
        of_bias = self.one if self.bias == "penalized" else 0
        gram = np.zeros((self.n, self.n), dtype=object)
        for i, j in itertools.combinations_with_replacement(range(self.n), 2):
            value = self._kernel(self.X[i], self.X[j], decimals)
            gram[i, j] = gram[j, i] = self.whole(value) + of_bias
        return gram

    def _check_kernel(self) -> None:
        given = self.given
        need(given["kernel"] in OF_KERNELS, "the kernel is not covered")
        need(self.n <= KERNEL_ROWS, "the kernel is too large")
        need(given["gamma"] > 0, "the kernel's gamma is not positive")
        work = self.n**2 * max(self.one, abs(self.X).max()).bit_length()
        if given["kernel"] == "poly":
            is_definite = given["degree"] in range(1, DEGREE + 1) and given["coef0"] >= 0
            need(is_definite, "the kernel is not covered")
            work *= given["degree"]
        need(work <= 600 * KERNEL_WORK, "the kernel has too many digits")

    def _kernel(self, x: Array, z: Array, decimals: Context) -> Any:
        given, one = self.given, self.one
        gamma = exact(given["gamma"])
        if given["kernel"] == "poly":
            return (gamma * Fraction(x @ z, one**2) + exact(given["coef0"])) ** int(given["degree"])
        power = 2 if given["kernel"] == "rbf" else 1
        distance = gamma * Fraction(sum(abs(x - z) ** power), one**power)
        if distance > one.bit_length():  # so the value is below 1 / one
            return 0
        return decimals.exp(decimals.divide(-distance.numerator, distance.denominator))

    def sides(self, i: int) -> list[tuple[int, int]]:
        """Sample i is short by ``target − sign × score``, for each of these signs and targets."""
        if self.is_regression:
            return [(sign, sign * self.y[i] - self.tube) for sign in (1, -1)]
        return [(self.y[i] // self.one, self.one)]

    def terms(self, i: int, cost: Fraction) -> tuple[Any, Any, Any]:
        """Slope, price and knee: ξ > 0 costs ``min(price, max αξ − α²/2knee)`` over α ≤ slope."""
        if self.loss in CAPPED and i not in self.trusted:
            return (
                (INF, cost, INF) if self.loss == "step" else (cost, cost * self.cap / self.one, INF)
            )
        knees: dict[str, Any] = {
            "squared-hinge": 2,
            "gaussian": 1,
            "huber": 1 / exact(self.given["sigma"]),
        }
        slope = INF if self.loss in ("hard-margin", "squared-hinge", "gaussian") else cost
        return slope, INF, cost * knees[self.loss] if self.loss in knees else INF

    def objective(self, slip: Fraction) -> Any:
        """At least what the model costs, and infinite if it is not allowed."""
        one, b = self.one, self.whole(self.given["b"])
        unit = self._unit()
        total, scores, error = self._linear(b, slip, unit) if self.is_linear else self._expansion(b)
        outliers, slip = Counter[int](), slip * unit
        for i in (i for i in range(self.n) if self.costs[i] > 0):
            most = max(t * one - sign * (scores[i] + b * one) for sign, t in self.sides(i)) + error
            short, (slope, price, knee) = Fraction(most, one**2), self.terms(i, self.costs[i])
            is_beyond = short > Fraction(self.cap, one) + slip
            if is_beyond and i in self.keep:
                return INF
            outliers[self.limit_of(i)] += i in self.give_up or (is_beyond and price < INF)
            if i in self.give_up:
                total += price
            elif short > 0 and knee < INF:
                alpha = min(knee * short, slope)
                total += alpha * short - alpha**2 / (2 * knee)
            elif short > (slip if slope == INF else 0):
                total += price if slope == INF else min(price, slope * short)
        return INF if not self.allows(outliers) or (self.bias == "none" and b) else total

    def _unit(self) -> Any:
        """Of a decision value: 1, or in a ramp regression the targets' spread, up to the cap."""
        if self.loss != "ramp-regression":
            return 1
        spread = Fraction(sum(abs(self.y - sorted(self.y)[self.n // 2])), self.n) or self.one
        return min(spread, Fraction(self.cap)) / self.one

    def _meets(self, a: Array, end: int, theta: Array, slip: Fraction, unit: Any) -> bool:
        """Whether ``a·θ ≥ end``. With a slip, but for the rounding of θ."""
        terms = sum(map(bool, theta)) + 2
        room = terms * ROUNDING * (abs(a) @ abs(theta)) if slip else 0
        if self.given["format"] == 1:  # whose models were allowed a slip in the scores too
            largest = [*np.maximum(abs(self.X).max(axis=0), self.one), self.one]
            units = [self.one**2 * unit / Fraction(size) for size in largest]
            units[-1] *= self.bias != "none"
            room = slip * (abs(a) @ (abs(theta) + np.array(units, dtype=object)))
        return bool(a @ theta + room >= end * self.one)

    def _linear(self, b: int, slip: Fraction, unit: Any) -> tuple[Any, Array, int]:
        """The penalty; and the scores without b and their error, times ``one**2``."""
        one, w = self.one, self.whole(self.given["w"], self.d)
        theta: Array = np.array([*w, b], dtype=object)
        weights = theta if self.bias == "penalized" else w
        twice = 2 * one * sum(abs(weights)) if self.is_l1 else weights @ weights
        holds = all(self._meets(a, end, theta, slip, unit) for a, end in self.constraints)
        is_allowed = holds and np.count_nonzero(w) <= self.max_features
        return Fraction(twice, 2 * one**2) if is_allowed else INF, self.X @ w, 0

    def _expansion(self, b: int) -> tuple[Any, Array, int]:
        coef, on_b = self.whole(self.given["coef"], self.n), self.one * (self.bias == "penalized")
        scores, error = (self.gram - on_b) @ coef, 2 * sum(abs(coef))
        twice = coef @ scores + error * sum(abs(coef)) + b * b * on_b
        return Fraction(twice, 2 * self.one**3), scores, error


class Row(NamedTuple):
    """It is short by ``target − x·w − unit·b``. With a kernel, x is a sign and a sample."""

    x: Any
    unit: int
    target: int
    slope: Any
    price: Any = INF
    knee: Any = INF
    copies: int = 0
    limit: int = 0
    """Giving the row up counts as so many outliers, under this limit."""


class Core(NamedTuple):
    """Undecided rows that cannot all be kept for nothing. `Part.value` explains D and W."""

    price: int
    D: int
    W: int
    members: list[int]

    def cost(self, g: int, top: int) -> int:
        """At least what its rows cost a model with this g, for any g up to `top`."""
        if self.W:
            return min(self.price, self.price * (self.D - g) // self.W)
        return self.price if top <= self.D else 0


class Part:
    """``½ ridge ‖w‖²`` and some rows, on some columns. It is shown to cost at least its bound."""

    def __init__(self, claim: Claim, head: dict[str, Any], columns: list[int]) -> None:
        self.claim = claim
        self.one = claim.one
        self.share = exact(head["share"])
        self.bound = claim.whole(head["bound"]) + 1
        self.ridge = claim.whole(head["ridge"]) if claim.is_l1 else claim.one
        need(self.share > 0, "a part's share is not positive")
        need(head["bound"] > 0, "a part's bound is not positive")
        need(self.ridge > 0, "a part's ridge is not positive")
        self.width = len(columns) + (claim.bias == "penalized")
        self.samples = distinct([i for copies in head["samples"] for i in copies], claim.n)

        self.rows = self._data_rows(head["samples"], columns)
        data = len(self.rows)
        if claim.is_l1:
            self.rows += self._l1_rows(claim.whole(head["l1"]))
        for row, end in claim.constraints:
            self.rows.append(Row(*self._place(row[columns], row[-1]), end, INF))
        self.rows += self._kink_rows(head["samples"], data)

        self.least_b = self.radius = 0
        if claim.bias == "free":
            self._centre(head)
            self._limit_b(data)

    def _data_rows(self, samples: list[list[int]], columns: list[int]) -> list[Row]:
        """Every sample's first side, and then in a regression every sample's second."""
        of_samples = [self._rows_of(copies, columns) for copies in samples]
        return [row for side in zip(*of_samples, strict=True) for row in side]

    def _kink_rows(self, samples: list[list[int]], data: int) -> list[Row]:
        """Each side of a kept sample may be short by at most the cap."""
        sides = zip(self.rows[:data], itertools.cycle(samples))
        kept = [row for row, copies in sides if copies[0] in self.claim.keep]
        return [Row(row.x, row.unit, row.target - self.claim.cap, INF) for row in kept]

    def _l1_rows(self, slope: int) -> list[Row]:
        """``slope × ‖w‖₁``, as two rows for each weight.

        A model below the bound has ``‖w‖² ≤ bound × ‖w‖₁``. So if ``slope + ridge × bound / 2`` is
        at most 1, these rows and the ridge together cost no more than its l1 norm.
        """
        room = 2 * self.one**2 - self.ridge * self.bound
        need(0 <= 2 * slope * self.one <= room, "the l1 norm is raised")
        axes = np.eye(self.width, dtype=int).astype(object) * self.one
        return [Row(sign * axis, 0, 0, slope) for sign in (1, -1) for axis in axes]

    def _place(self, x: Array, unit: int) -> tuple[Array, int]:
        """A penalised b is one more weight."""
        x = np.array([*x, unit], dtype=object) if self.claim.bias == "penalized" else x
        return x, unit * (self.claim.bias == "free")

    def _rows_of(self, copies: list[int], columns: list[int]) -> list[Row]:
        """A kept sample pays its hinge, as it does down to the kink. One given up has no score."""
        claim, first = self.claim, copies[0]
        is_given_up = first in claim.give_up
        for i in copies:
            is_alike = is_given_up or (claim.X[i] == claim.X[first])[columns].all()
            is_copy = is_alike and claim.kind_of(i) == claim.kind_of(first)
            need(is_copy and claim.costs[i] > 0, "rows are merged that differ, or have no weight")
        cost = sum(claim.costs[i] for i in copies) / self.share
        terms = (cost, INF, INF) if first in claim.keep else claim.terms(first, cost)
        slope, price, knee = (INF if each == INF else claim.whole(each) for each in terms)
        sides = claim.sides(first)
        if is_given_up:  # whose first side is short by twice the height, and whose second is met
            height = claim.cap or self.one
            sides = [(0, 2 * height), (0, -height)][: len(sides)]
        x, unit = self._place(claim.X[first, columns], self.one)
        rest = slope, price, knee, len(copies), claim.limit_of(first)
        return [
            Row(sign * x if claim.is_linear else (sign, first), sign * unit, target, *rest)
            for sign, target in sides
        ]

    def _centre(self, head: dict[str, Any]) -> None:
        """b becomes ``b + w·centre − level``, which is as free. The divisions are exact."""
        claim, one = self.claim, self.one
        level = claim.whole(head["level"], step=claim.half)
        centre = claim.whole(head["centre"], self.width, step=claim.half) if claim.is_linear else 0
        for k, row in enumerate(self.rows):
            x = row.x - row.unit * centre // one if claim.is_linear else row.x
            self.rows[k] = row._replace(x=x, target=row.target - row.unit * level // one)

    def _limit_b(self, data: int) -> None:
        """If any model is below the bound, one is that has ``|b| ≤ least_b + radius × ‖w‖``.

        Beyond every row's target, b can move towards 0 and make no row shorter. And a full height
        beyond the data's targets, all rows of one sign pay. If that reaches the bound, the
        constraints, which may be far, need not be counted.
        """
        claim, rows, one = self.claim, [row for row in self.rows if row.unit], self.one
        height = (claim.cap or one) if claim.constraints else 0
        paid = [
            sum(
                min(row.price, INF if row.slope == INF else row.slope * height // one)
                for row in side
            )
            for side in ([r for r in self.rows[:data] if r.unit == u] for u in (one, -one))
            if all(row.knee == INF and min(row.price, row.slope) < INF for row in side)
        ]
        if len(paid) == 2 and min(paid) >= self.bound:
            rows = [row for row in self.rows[:data] if row.unit]
        targets = [abs(row.target) * one // abs(row.unit) + 1 for row in rows]
        lengths = [self._length([row], [one]) // abs(row.unit) + 1 for row in rows]
        self.least_b, self.radius = height + max(targets, default=0), max(lengths, default=0)

    def _length(self, rows: list[Row], factors: list[int]) -> int:
        """At least ``‖Σ factor × x‖``, times ``one**2``."""
        if not rows:
            return 0
        if self.claim.is_linear:
            total = np.array(factors, dtype=object) @ np.array([row.x for row in rows])
            return root_above(total @ total)
        beta = np.array([row.x[0] * k for row, k in zip(rows, factors, strict=True)], dtype=object)
        gram = self.claim.gram[np.ix_(*[[row.x[1] for row in rows]] * 2)]
        return root_above((beta @ gram @ beta + 2 * sum(abs(beta)) ** 2) * self.one)

    def multipliers(self, line: dict[str, Any]) -> list[tuple[int, int]]:
        numbers = distinct(line["rows"], len(self.rows))
        alphas = [self.claim.whole(alpha) for alpha in line["alpha"]]
        need(min(alphas, default=0) >= 0, "a multiplier is negative")
        return list(zip(numbers, alphas, strict=True))

    # A tree that branches on rows. At a node, g is the penalty and the kept rows' loss.

    def value(self, line: dict[str, Any], kept: dict[int, bool], slope: Any) -> tuple[int, int]:
        """D and W: unless it gives up one of the undecided rows here, ``g + W Σξ / cap ≥ D``.

        A kept row is short by at most the cap, and a row given up by at least that. Undecided rows
        count as kept, at the given slope. Each α turns that into a linear bound, and their sum with
        the penalty is least at ``w = G / ridge``.
        """
        one, cap, gain, steepest = self.one, self.claim.cap, 0, 0
        rows, factors = list[Row](), list[int]()
        for k, alpha in self.multipliers(line):
            row = self.rows[k]
            need(k in kept or slope is not None, "a multiplier is on an undecided row")
            soft = min(alpha, row.slope if k in kept else slope)
            steepest = steepest if k in kept else max(steepest, soft)
            if not kept.get(k, True):
                alpha, gain = -alpha, gain + alpha * cap
            elif row.price < INF:
                gain -= (alpha - soft) * cap
            else:
                alpha = soft
                gain -= 0 if row.knee == INF else alpha * alpha * one // (2 * row.knee) + 1
            gain += alpha * row.target
            rows.append(row)
            factors.append(alpha)
        on_b = abs(sum(row.unit * k for row, k in zip(rows, factors, strict=True)))
        length = self._length(rows, factors) + self.radius * on_b // one + 1
        lost = self.least_b * on_b // one + length**2 // (2 * self.ridge * one) + 2
        return (gain - lost) // one, -(-cap * steepest // one)

    def raise_level(
        self, node: dict[str, Any], kept: dict[int, bool], level: int, room: int
    ) -> int:
        """The node's models with g below the level cost at least the bound. Returns a new level."""
        level = max(level, self.value(node, kept, None)[0])
        cores: list[Core] = []
        for step in node.get("steps", ()):
            cores = [cores[k] for k in distinct(step["old"], len(cores))]
            cores += [self._core(line, kept) for line in step["new"]]
            self._check_prices(cores)
            top = self.claim.whole(step["top"])
            if top > level:
                for g in (level, top):  # the sum is concave in g, so the ends decide
                    cost = g + sum(core.cost(g, top) for core in cores)
                    need(cost >= room, "the cores cost too little")
                level = top
        return level

    def _core(self, line: dict[str, Any], kept: dict[int, bool]) -> Core:
        price = self.claim.whole(line["price"])
        slope = INF if line["slope"] is None else self.claim.whole(line["slope"])
        need(min(price, slope) >= 0, "a core's price or slope is negative")
        D, W = self.value(line, kept, slope)
        return Core(price, D, W, [k for k in line["rows"] if k not in kept])

    def _check_prices(self, cores: list[Core]) -> None:
        """The cores' costs add up only if those that share a row also share its price."""
        sold: Counter[int] = Counter()
        for core in cores:
            sold.update(dict.fromkeys(core.members, core.price))
        need(all(sold[k] <= self.rows[k].price for k in sold), "a row's price is sold twice")

    def check_rows(self, lines: Lines) -> None:
        kept = {k: True for k, row in enumerate(self.rows) if row.price == INF}
        waiting, level, paid, outliers = [], 0, 0, Counter[int]()
        while True:
            if self.claim.allows(outliers):
                level = self.raise_level(node := lines.next(), kept, level, self.bound - paid)
                if "branch" in node:
                    (k,) = distinct([node["branch"]], len(self.rows))
                    need(k not in kept, "a row is decided twice")
                    row = self.rows[k]
                    more = outliers + Counter({row.limit: row.copies})
                    waiting.append((len(kept), k, level, paid + row.price, more))
                    kept[k] = True
                    continue
                need(level + paid >= self.bound, "a leaf is below the bound")
            if not waiting:
                return
            depth, k, level, paid, outliers = waiting.pop()
            while len(kept) > depth:
                kept.popitem()
            kept[k] = False


class Boxes:
    """A tree that halves boxes of ``p = (v, b)``, where ``w = axes @ v``."""

    def __init__(self, part: Part, head: dict[str, Any]) -> None:
        claim = part.claim
        self.part = part
        self.size = part.width + (claim.bias == "free")
        is_covered = claim.is_linear and all(row.knee == INF for row in part.rows)
        need(is_covered, "boxes are not covered")
        is_small = self.size <= BOX_SIDES and len(part.rows) << self.size <= BOX_CELLS
        need(is_small, "too many corners")
        self.axes = claim.whole(head["axes"], part.width, part.width)
        self.reach = claim.whole(head["reach"], self.size)
        need(all(self.reach >= self._reach_needed()), "the first box is too small")

        lines = [[*(row.x @ self.axes), row.unit * part.one][: self.size] for row in part.rows]
        self.A = np.array(lines, dtype=object)
        self.targets = np.array([row.target * part.one**2 for row in part.rows], dtype=object)
        self.corners = np.array([(1, *z) for z in itertools.product((0, 1), repeat=self.size)]).T

    def _reach_needed(self) -> Array:
        """The half-widths of a box that holds a model below the bound, if there is any.

        Such a model has ``½ ridge ‖w‖² < bound``, and ``‖w‖² ≥ least ‖v‖²`` by Gershgorin.
        """
        part, one = self.part, self.part.one
        products = self.axes.T @ self.axes
        least = min(2 * products[j, j] - sum(abs(products[j])) for j in range(part.width))
        need(least > 0, "the axes are not independent")
        longest_w = root_above(2 * part.bound * one**2 // part.ridge)
        longest_v = root_above((longest_w * one) ** 2 // least)
        largest_b = part.least_b + part.radius * longest_w // one + 1
        return np.array([*[longest_v] * part.width, largest_b][: self.size], dtype=object)

    def check(self, lines: Lines) -> None:
        waiting = [(-self.reach, self.reach)]
        while waiting:
            (lower, upper), node = waiting.pop(), lines.next()
            if "split" not in node:
                need(self._holds(lower, upper, node), "a leaf is below the bound")
                continue
            (j,), at = distinct([node["split"]], self.size), self.part.claim.whole(node["at"])
            need(lower[j] <= at <= upper[j] and len(waiting) < BOX_DEPTH, "a split is out of range")
            top, bottom = upper.copy(), lower.copy()
            top[j] = bottom[j] = at
            waiting += [(lower, top), (bottom, upper)][:: -1 if node["lower first"] else 1]

    def _holds(self, lower: Array, upper: Array, leaf: dict[str, Any]) -> bool:
        """A loss is at least ``min(price, α ξ)``, and ½‖w‖² at least any tangent.

        Their sum is concave, so it is least at a corner. Each line of `shortfalls` has a row's ξ at
        the lowest corner, and then its change along each side.
        """
        part = self.part
        shortfalls = np.column_stack([self.targets - self.A @ lower, self.A * (lower - upper)])
        alphas = {k: min(alpha, part.rows[k].slope) for k, alpha in part.multipliers(leaf)}
        paid = 0
        least = shortfalls[:, 0] + np.minimum(shortfalls[:, 1:], 0).sum(axis=1)
        for k in np.flatnonzero(least > 0).tolist():
            row = part.rows[k]  # which is short all over the box
            alphas[k] = 0 if row.slope == INF else row.slope
            if row.slope == INF and row.price >= part.bound:
                return True
            paid += row.price if row.slope == INF else 0
        rows = [k for k in alphas if alphas[k]]
        terms = [shortfalls[k] * alphas[k] for k in rows]
        prices = [part.rows[k].price for k in rows]
        terms.append(self._tangent(lower, upper, leaf) * part.ridge)
        prices.append(INF)
        return self._least_at_a_corner(terms, prices) + paid >= part.bound

    def _tangent(self, lower: Array, upper: Array, leaf: dict[str, Any]) -> Array:
        """``u·w − ½‖u‖²``, at most ``½‖w‖²``: at the lowest corner, and along each side."""
        part = self.part
        u = self.axes @ part.claim.whole(leaf["tangent"], part.width) // part.one
        slopes = np.array([*(u @ self.axes), 0][: self.size], dtype=object)
        at_lowest = slopes @ lower - (u @ u + 1) * part.one // 2
        return np.array([at_lowest, *(slopes * (upper - lower))], dtype=object)

    def _least_at_a_corner(self, terms: list[Array], prices: list[Any]) -> int:
        """The least ``Σ min(price, term)`` over the corners, rounded down."""
        # In units of 2⁻⁵⁰ of the bound, the sums nearly always fit in 64 bits.
        unit = (self.part.bound >> 50) + 1
        table = np.array(terms) // (unit * self.part.one**3)
        most = abs(table).sum()  # no term is above this, so it can stand for an infinite price
        kind = np.int64 if most < 1 << 61 else object
        caps = np.array([min(price, most * unit) // unit for price in prices], kind)
        values = np.minimum(table.astype(kind) @ self.corners.astype(kind), caps[:, None])
        return int(values.sum(axis=0).min()) * unit


def check_bound(claim: Claim, columns: list[int], lines: Lines) -> None:
    """Parts with disjoint samples, and shares of the penalty, add up to a bound."""
    proved, shares, used = Fraction(0), Fraction(0), set[int]()
    while proved < exact(claim.given["bound"]):
        part = Part(claim, head := lines.next(), columns)
        need(shares + part.share <= 1 and used.isdisjoint(part.samples), "the parts overlap")
        if "axes" in head:
            Boxes(part, head).check(lines)
        else:
            part.check_rows(lines)
        proved, shares = proved + part.share * exact(head["bound"]), shares + part.share
        used.update(part.samples)


class Proved(NamedTuple):
    claim: dict[str, Any]
    needs_slip: bool

    def __str__(self) -> str:
        claim = self.claim
        gap = 1 - claim["bound"] / claim["objective"] if claim["objective"] else 0
        result = (
            f"{len(claim['X'])} × {len(claim['X'][0])}, {claim['loss']} loss, C = {claim['C']:g}: "
            f"no model costs less than {claim['bound']!r}, and the given one costs at most "
            f"{claim['objective']!r} (gap {gap:.2g})"
        )
        if self.needs_slip:
            result += f", if limits may slip by {float(SLIP):g} of their scale"
        return "; ".join([result, *describe(claim)])


def describe(claim: dict[str, Any]) -> list[str]:
    """Everything that the claim depends on."""
    loss, kernel, weights = claim["loss"], claim["kernel"], claim["weights"]
    names = ["C", *OF_LOSSES.get(loss, ()), "norm", "bias", "kernel", *OF_KERNELS[kernel]]
    names += [name for name in ("max_outliers", "max_features", "keep", "give_up") if name in claim]
    digest, shape = hashlib.sha256(), (len(claim["X"]), len(claim["X"][0]))
    for part in (shape, claim["y"], weights, claim["trusted"], claim["X"]):
        digest.update(np.array(part, dtype="<f8").tobytes())
    lines = [
        "problem: " + ", ".join(f"{k} = {claim[k]!a}" for k in names),
        f"data: weights from {min(weights)!r} to {max(weights)!r}, "
        f"{len(claim['trusted'])} trusted rows, SHA-256 {digest.hexdigest()}",
    ]
    limits = claim.get("constraints") or NO_CONSTRAINTS
    variables = [*(f"w[{j}]" for j in range(shape[1])), "b"]
    for row, lower, upper in zip(limits["A"], limits["lower"], limits["upper"], strict=True):
        terms = " + ".join(f"{a!r} {name}" for a, name in zip(row, variables, strict=True) if a)
        ends = -INF if lower is None else lower, INF if upper is None else upper
        lines.append(f"constraint: {ends[0]!r} <= {terms or 0} <= {ends[1]!r}")
    return lines


def check_lines(lines: Lines) -> Proved:
    """The model attains the objective, and for each choice of features the bound holds."""
    given = lines.next()
    claim = Claim(given)
    objective = exact(given["objective"])
    needs_slip = claim.objective(Fraction(0)) > objective
    is_attained = not needs_slip or claim.objective(SLIP) <= objective
    need(is_attained, "the model is not allowed, or costs more than its objective")
    size = min(claim.max_features, claim.d) if given["choices"] else claim.d
    if exact(given["bound"]) > 0:
        for columns in itertools.combinations(range(claim.d), size):
            check_bound(claim, list(columns), lines)
    need(not lines.file.read(1), "there is more after the proof's end")
    return Proved(given, needs_slip)


def check(path: Any) -> Proved:
    """Raises a `Refusal` unless the proof holds."""
    lines = Lines(None)
    try:
        with gzip.open(path) as lines.file:
            return check_lines(lines)
    except Refusal as refusal:
        raise Refusal(f"line {lines.number}: {refusal}") from None
    except (OSError, EOFError, MemoryError, zlib.error) as error:
        raise Refusal(f"cannot be read: {error}") from None
    except KeyError as error:
        raise Refusal(f"line {lines.number} is damaged: it has no {error!s:.80}") from None
    except (
        ArithmeticError,
        AttributeError,
        LookupError,
        RecursionError,
        TypeError,
        ValueError,
    ) as error:
        raise Refusal(f"line {lines.number} is damaged ({error!r:.80})") from None


def main(paths: list[str]) -> int:
    refused = 0
    for path in paths:
        try:
            print(f"{path!a} holds: {check(path)}", flush=True)
        except Refusal as refusal:
            print(f"{path!a} is REFUSED: {refusal}", flush=True)
            refused += 1
    return int(refused > 0 or not paths)


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
