"""Linear constraints on ``θ = (w, b)``, from any of the forms in which they are given."""

from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from rampsvm.core import limits
from rampsvm.core.errors import InputError, check_limit, check_number
from rampsvm.core.inputs import fold
from rampsvm.core.options import read_signs
from rampsvm.core.records import pack_vector, plain, unpack_vector
from rampsvm.numerics.arrays import EPSILON, Bools, Floats, Ints

ENDS = ("lower", "upper")

_NEAR = 1e-5  # of a constraint's terms: beyond any solver's tolerance
_ROUNDS = 8  # of mending; each may run into another constraint
_CANCELLED = 1e-9  # of an entry: what a step that should make it 0 leaves of it
_CELLS = 50_000_000  # in A, which is dense
_ENDS_OF_SIGNS = {"+": (0, np.inf), "-": (-np.inf, 0)}


@dataclass(frozen=True, eq=False)
class Constraints:
    """``lb ≤ A θ ≤ ub``, under the names that SciPy's LinearConstraint has."""

    A: Floats
    lb: Floats
    ub: Floats

    @staticmethod
    def of(given: Any, d: int, names: Sequence[Any] | None = None) -> "Constraints | None":
        """`given` is a LinearConstraint, a record's form of one, or a list of those or of rows.

        A row maps the `names` of features, ``b``, ``lower`` and ``upper`` to numbers.
        """
        if given is None:
            return None
        listed = given if isinstance(given, list | tuple) else [given]
        check_limit(len(listed) * d, _CELLS, "constraints times features")
        columns = _Columns(d, names)
        return Constraints.joined([_part(each, columns) for each in listed])

    @staticmethod
    def of_signs(sign: Any, d: int, names: Sequence[Any] | None) -> "Constraints | None":
        signs = read_signs(sign)
        check_limit(len(signs) * d, _CELLS, "constraints times features")
        columns = _Columns(d, names)
        return Constraints.joined([_signed(*item, columns) for item in signs.items()])

    @staticmethod
    def joined(parts: "Sequence[Constraints | None]") -> "Constraints | None":
        """None if they have no rows between them."""
        present = [part for part in parts if part is not None and len(part.A)]
        if not present:
            return None
        whole = Constraints(
            np.concatenate([part.A for part in present]),
            np.concatenate([part.lb for part in present]),
            np.concatenate([part.ub for part in present]),
        )
        whole._check()
        return whole

    def _check(self) -> None:
        ends = np.where(self.lb == -np.inf, 0, self.lb), np.where(self.ub == np.inf, 0, self.ub)
        extremes = np.column_stack([self.A.min(axis=1), self.A.max(axis=1), *ends])
        is_tame = (np.abs(extremes) <= limits.MAGNITUDE).all(axis=1)
        if not is_tame.all():
            raise InputError(f"constraint {is_tame.argmin() + 1} has a missing or infinite number")
        if (is_empty := self.lb > self.ub).any():
            raise InputError(
                f"constraint {is_empty.argmax() + 1} has its lower end above its upper"
            )

    def one_sided(self) -> tuple[Floats, Floats]:
        """G and h for ``G θ ≥ h``."""
        G, h = np.vstack([self.A, -self.A]), np.concatenate([self.lb, -self.ub])
        return G[np.isfinite(h)], h[np.isfinite(h)]

    def hold(self, theta: Floats) -> bool:
        """Exactly, but for the rounding of θ and of each sum. An entry of 0 lends no slip."""
        used = np.flatnonzero(theta)
        A, entries = self.A[:, used], theta[used]
        values, slip = A @ entries, (len(used) + 2) * EPSILON * (np.abs(A) @ np.abs(entries))
        return bool(((values >= self.lb - slip) & (values <= self.ub + slip)).all())

    def clip(self, theta: Floats) -> Floats:
        """Meets exactly those that are on one entry, such as signs."""
        theta = theta.copy()
        for k in np.flatnonzero(np.count_nonzero(self.A, axis=1) == 1):
            j = np.flatnonzero(self.A[k])[0]
            theta[j] = np.clip(theta[j], *sorted([self.lb[k], self.ub[k]] / self.A[k, j])) + 0.0
        return theta

    def mend(self, theta: Floats, units: Floats, is_free: Bools) -> Floats:
        """Moves a θ that misses by a solver's tolerance onto the constraints that it misses.

        `units` are the entries' usual sizes, and only the free entries move. Those that are 0 stay
        so if they can. A θ that is far off, or cannot be mended, comes back as it is.
        """
        G, h = self.one_sided()
        near = _NEAR * (np.abs(G) @ (np.abs(theta) + units))
        if (G @ theta - h < -near).any():
            return theta
        for movable in (is_free & (theta != 0), is_free):
            mended, is_met = self.clip(theta), np.zeros(len(h), dtype=bool)
            for _ in range(_ROUNDS):
                if self.hold(mended):
                    return mended
                is_met |= G @ mended <= h
                mended = self.clip(_project(G[is_met], h[is_met], mended, units, movable))
        return theta

    def range_of_constants(self) -> tuple[float, float]:
        """The least and the greatest b that they allow with w = 0."""
        on_b = self.A[:, -1]
        ends = np.sort(np.array([self.lb, self.ub])[:, on_b != 0] / on_b[on_b != 0], axis=0)
        return float(ends[0].max(initial=-np.inf)), float(ends[1].min(initial=np.inf))

    def on_columns(self, columns: Ints) -> "Constraints":
        """For models whose other weights are 0. One unused column stands in for none."""
        on_w = self.A[:, columns] if len(columns) else np.zeros((len(self.A), 1))
        return replace(self, A=np.hstack([on_w, self.A[:, -1:]]))

    def after_scaling(self, centres: Floats, scales: Floats) -> "Constraints":
        """For a model of the features ``(x − centres) / scales``."""
        on_w, on_b = self.A[:, :-1], self.A[:, -1:]
        return replace(self, A=np.hstack([(on_w - on_b * centres) / scales, on_b]))

    def to_record(self) -> dict[str, Any]:
        """An open end is None."""
        ends = ([x if np.isfinite(x) else None for x in end.tolist()] for end in (self.lb, self.ub))
        return {
            "A": plain([pack_vector(row) for row in self.A]),
            **dict(zip(ENDS, ends, strict=True)),
        }


def _project(G: Floats, h: Floats, theta: Floats, units: Floats, movable: Bools) -> Floats:
    """The nearest point with ``G θ = h``, where an entry that is not 0 is its own unit."""
    sizes = np.where(theta != 0, np.abs(theta), units) * movable
    scaled = G * sizes
    lengths = np.linalg.norm(scaled, axis=1) + 1e-300
    step = np.linalg.lstsq(scaled / lengths[:, None], (h - G @ theta) / lengths)[0]
    moved = theta + sizes * step
    return np.where(np.abs(moved) < _CANCELLED * np.abs(theta), 0.0, moved)


def with_constraints_resolved(
    options: Mapping[str, Any], d: int, names: Callable[[], Sequence[Any] | None]
) -> dict[str, Any]:
    """Keywords of `Problem` that no longer need the features' names."""
    rest = dict(options)
    given, sign = rest.pop("constraints", None), rest.pop("sign", None)
    if given is None and sign is None:
        return rest
    known = names()
    parts = [Constraints.of(given, d, known), Constraints.of_signs(sign, d, known)]
    return rest | {"constraints": Constraints.joined(parts)}


class _Columns:
    """Finds a feature by its name or, for a whole number that is no name, by its place."""

    def __init__(self, d: int, names: Sequence[Any] | None) -> None:
        self.d, self.names = d, [] if names is None else names
        self._places: dict[str, list[int]] = defaultdict(list)
        for j, name in enumerate([] if isinstance(self.names, range) else self.names):
            self._places[fold(str(name))].append(j)

    def matches(self, name: Any) -> list[int]:
        found = self._places.get(key := fold(str(name)), [])
        if isinstance(self.names, range) and key.isdecimal() and int(key) in self.names:
            found = [self.names.index(int(key))]
        is_place = isinstance(name, int | np.integer) and 0 <= name < self.d
        if not found and is_place:
            return [name]
        return found

    def find(self, name: Any) -> int:
        if len(found := self.matches(name)) != 1:
            shown = ", ".join(map(str, self.names[:12])) or f"the numbers 0 to {self.d - 1}"
            fault = "names several features" if found else f"is not among the features: {shown}"
            raise InputError(f"a constraint is on {name!r}, which {fault}")
        return found[0]


def _signed(name: Any, sign: str, columns: _Columns) -> Constraints:
    return _matrix(np.eye(1, columns.d + 1, columns.find(name)), *_ENDS_OF_SIGNS[sign], columns.d)


def _part(given: Any, columns: _Columns) -> Constraints:
    if all(hasattr(given, name) for name in ("A", "lb", "ub")):
        return _matrix(limits.densify(given.A), given.lb, given.ub, columns.d)
    if not isinstance(given, Mapping):
        raise InputError("constraints must be a scipy.optimize.LinearConstraint, or a list of them")
    is_matrix = bool(np.ndim(given.get("A", 0)))
    if not given.keys() & ENDS or (is_matrix and given.keys() - {"A", *ENDS}):
        raise InputError(
            f"a constraint has the keys {list(given)[:6]}. It needs 'lower' or 'upper', and "
            "either 'A' or the features' names; or pass a scipy.optimize.LinearConstraint"
        )
    lower, upper = (
        np.where(np.equal(given.get(end), None), far, given.get(end))  # type: ignore[call-overload, arg-type]
        for end, far in zip(ENDS, (-np.inf, np.inf), strict=True)
    )
    if is_matrix:
        return _matrix([unpack_vector(row) for row in given["A"]], lower, upper, columns.d)
    row = np.zeros((1, columns.d + 1))
    for name, factor in given.items():
        if name in ("b", *ENDS) and columns.matches(name):
            raise InputError(f"in a constraint, {name!r} could also be the feature; rename that")
        if name not in ENDS:
            check_number(f"a constraint's factor of {name!r}", factor)
            row[0, -1 if name == "b" else columns.find(name)] += factor
    return _matrix(row, lower, upper, columns.d)


def _matrix(A: Any, lower: Any, upper: Any, d: int) -> Constraints:
    try:
        A = np.array(A, dtype=float, ndmin=2)
        lower, upper = (np.broadcast_to(np.asarray(e, float), len(A)) for e in (lower, upper))
    except (TypeError, ValueError):
        raise InputError("constraints need a matrix A, and two ends for each of its rows") from None
    if A.shape[1:] != (d + 1,):
        raise InputError(f"constraints need {d + 1} columns, the last for b; got shape {A.shape}")
    return Constraints(A, lower, upper)
