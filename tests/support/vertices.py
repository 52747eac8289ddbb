"""The optimum of any linear variant, by enumeration in w and b. Shares no product code.

An optimum lies on some of the planes where the objective bends or a limit binds, and is there the
least of ``½‖w‖²`` plus the rows that are on their slopes. Every such pattern is solved for. With
`exact`, that is done in rational arithmetic.
"""

import itertools
import math
from fractions import Fraction
from functools import cached_property

import numpy as np
from exact import inverse, rational
from samples import degenerate
from scipy.optimize import LinearConstraint

from rampsvm import Problem


class Enumeration:
    def __init__(self, X, y, exact=False, **options):
        self.exact, self.options = exact, {"loss": "ramp", "cap": 2, "epsilon": 0.1, **options}
        self.number = number = rational if exact else lambda values: np.asarray(values, float)
        (n, self.d), get = X.shape, self.options.get
        self.costs = number(get("C", 1) * np.asarray(get("sample_weight", np.ones(n))))
        self.trusted = np.isin(np.arange(n), get("trusted", ()))
        self.kept = np.isin(np.arange(n), get("keep", ())) & (self.costs > 0)
        self.given_up = np.isin(np.arange(n), get("give_up", ())) & (self.costs > 0)
        self.X, self.y = X, y
        self.cap = number(0 if get("loss") == "step" else get("cap"))
        rows, y = number(np.column_stack([X, np.ones(n)])), number(y)
        if get("loss") == "ramp-regression":
            self.sides = [(way * rows, way * y - number(get("epsilon"))) for way in (1, -1)]
        else:
            self.sides = [(rows * y[:, None], y * y)]
        limits = get("constraints") or LinearConstraint(np.zeros((0, self.d + 1)))
        G, h = np.vstack([limits.A, -limits.A]), np.r_[limits.lb, -limits.ub]
        self.G, self.h = number(G[np.isfinite(h)]), number(h[np.isfinite(h)])
        self.penalised = number(np.r_[np.ones(self.d), get("bias") == "penalized"])

    @cached_property
    def problem(self):
        return Problem(self.X, self.y, **self.options)

    def values(self, thetas, slip):
        """Of each row of `thetas`; infinite if it is not allowed."""
        get = self.options.get
        short = np.maximum(np.max([ends - thetas @ rows.T for rows, ends in self.sides], 0), 0)
        beyond = (short > self.cap + slip).astype(bool) & ~self.trusted & (self.costs > 0)
        breaks_a_kept_row = ((short > self.cap + slip).astype(bool) & self.kept).any(axis=1)
        beyond |= self.given_up
        losses = beyond * 1 if get("loss") == "step" else np.minimum(short, self.cap)
        losses = np.where(self.given_up, self.cap or 1, losses)
        sizes = abs(thetas) if get("norm") == "l1" else thetas * thetas / 2
        totals = sizes @ self.penalised + np.where(self.trusted, short, losses) @ self.costs
        room = slip * ((abs(thetas) + 1) @ abs(self.G.T))
        allowed = (thetas @ self.G.T >= self.h - room).astype(bool).all(axis=1)
        allowed &= ~breaks_a_kept_row
        if isinstance(most := get("max_outliers", math.inf), dict):
            for label in most:
                allowed &= beyond[:, self.y == label].sum(axis=1) <= most[label]
        else:
            allowed &= beyond.sum(axis=1) <= most
        allowed &= (abs(thetas[:, :-1]) > slip / 1000).sum(axis=1) <= get("max_features", math.inf)
        return [total if ok else math.inf for total, ok in zip(totals, allowed, strict=True)]

    def cost_of(self, result):
        slip = Fraction(2, 10**9) * max(self.cap, 1)
        return self.values(
            self.number([[*result.w, result.b]]), slip if self.exact else float(slip)
        )[0]

    @cached_property
    def optimum(self):
        get, size = self.options.get, self.d + 1
        axes = [(line, line[0] * 0) for line in self.number(np.eye(size))]
        planes = [*zip(self.G, self.h, strict=True), axes[-1]]
        planes += axes[:-1] * (get("norm") == "l1" or "max_features" in self.options)
        slopes = [[axes[0][0] * 0] for _ in self.costs]
        for rows, ends in self.sides:
            planes += zip(rows, ends, strict=True)
            held = self.kept | ("max_outliers" in self.options)
            if self.cap:
                planes += zip(rows[held], ends[held] - self.cap, strict=True)
            for i in np.flatnonzero(self.trusted | (get("loss") != "step")):
                slopes[i] += [self.costs[i] * rows[i]] * (get("norm") != "l1")
        pulls = np.array([sum(choice) for choice in itertools.product(*slopes)])
        always = axes[-1:] * (get("bias") == "none")
        counts = range((size - len(always)) * (get("norm") == "l1"), size + 1 - len(always))
        choices = (held for k in counts for held in itertools.combinations(planes, k))
        thetas = np.vstack([self._least_on([*always, *held], pulls) for held in choices])
        return min(self.values(thetas, 0 if self.exact else 1e-9), default=math.inf)

    def flipped(self, row, is_outlier):
        """The optimum with this row, and so its copies, on the other side of the kink."""
        copies = np.flatnonzero((self.X[row] == self.X).all(axis=1) & (self.y == self.y[row]))
        copies = [i for i in copies if not (self.trusted[i] or self.kept[i] or self.given_up[i])]
        options, name = self.options, "keep" if is_outlier else "give_up"
        options = options | {name: sorted([*options.get(name, ()), *copies])}
        if is_outlier:
            return self._with(options).optimum
        optima = []
        for rows, ends in self.sides:
            other = self._with(options)
            other.G = np.vstack([self.G, -rows[row]])
            other.h = np.append(self.h, self.cap - ends[row])
            optima.append(other.optimum)
        return min(optima)

    def _with(self, options):
        return Enumeration(self.X, self.y, self.exact, **options)

    def _least_on(self, held, pulls):
        """For each pull, the model that is best on the planes that are held."""
        size, k = self.d + 1, len(held)
        system = self.number(np.zeros((size + k, size + k)))
        system[range(size), range(size)] = self.penalised
        for at, (line, _) in enumerate(held, size):
            system[at, :size] = system[:size, at] = line
        if self.exact:
            solver = inverse(system)
        else:
            solver = np.linalg.inv(system) if np.linalg.cond(system) < 1e11 else None
        if solver is None:
            return pulls[:0]
        pulls = pulls[:1] if k == size else pulls
        return pulls @ solver[:size, :size].T + solver[:size, size:] @ [end for _, end in held]


VARIANTS = ("constraints", "norm", "max_outliers", "max_features", "regression")
OF_ROWS = ("keep", "give_up", "by_class")
CHOICES = [names for k in (1, 2) for names in itertools.combinations(VARIANTS, k)]
ROW_CHOICES = [
    *(names for k in (1, 2, 3) for names in itertools.combinations(OF_ROWS, k)),
    *itertools.product(OF_ROWS[:2], VARIANTS),
    *(("by_class", name) for name in ("constraints", "norm", "max_features")),
]


def random_variant(rng, X, y, names):
    """The targets and the options of a problem that has these variants."""
    n, d = X.shape
    options = {"loss": rng.choice(["ramp", "step"]), "C": 2.0 ** rng.integers(-3, 8)}
    options["bias"] = rng.choice(["free", "free", "none", "penalized"])
    options["sample_weight"] = np.r_[1, 1, rng.choice([0, 0.5, 1, 1, 1, 4], n - 2)]
    options["cap"] = rng.choice([0.5, 2, 2, 3])
    if rng.random() < 0.15:
        options["trusted"] = [n - 1]
    if "regression" in names:
        y = y + np.round(rng.normal(0, 2, n), rng.integers(0, 3)) + rng.choice([0, 50])
        options |= {"loss": "ramp-regression", "epsilon": rng.choice([0, 0.25])}
    if "constraints" in names:
        A = rng.integers(-2, 3, (m := rng.integers(1, 3), d + 1)) * (rng.random((m, d + 1)) < 0.7)
        A, lower = A * rng.choice([1, 0.3]), rng.choice([0, 0, 1, -0.5], m)
        options["constraints"] = LinearConstraint(A, lower, lower + rng.choice([0, 1, np.inf], m))
    limits = {
        "norm": "l1",
        "max_outliers": rng.integers(0, 3),
        "max_features": rng.integers(0, d + 1),
    }
    rows = rng.permutation(n - 1)  # the last may be trusted
    if "keep" in names:
        options["keep"] = rows[: rng.integers(1, n - 1)].tolist()
    if "give_up" in names:
        options["give_up"] = [i for i in rows[-2:].tolist() if i not in options.get("keep", ())]
        options["give_up"] = options["give_up"][-1 - (0 not in rows[-2:]) :]
    if "by_class" in names:
        labels = [[-1], [1], [-1, 1], [-1, 1]][rng.integers(4)]
        options["max_outliers"] = {label: int(rng.integers(0, 3)) for label in labels}
    return y, options | {name: limits[name] for name in names if name in limits}


def small_variant(kind, names, seed, n=6):
    rng = np.random.default_rng(seed)
    X, y = degenerate(kind, rng, n)
    X = X[:3, :4] if kind == "wide" else X
    y, options = random_variant(rng, X, y[: len(X)], names)
    return Enumeration(X, y, **options)
