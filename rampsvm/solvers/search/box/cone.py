"""The box search for the step loss, in coordinates that spare it one dimension.

Along a ray from 0 the step loss hardly changes, yet boxes in θ must cover the ray's whole length.
So write ``θ = v / τ``, with v on a face of the cube ``[−1, 1]^D`` and τ > 0. Row i meets its margin
if ``a_i·v − τ ≥ 0``, which is still linear. A box in (v, τ) is a piece of a cone, and when C is
large τ is tiny and seldom needs a branching. `cone_penalty` bounds ``½‖w‖²`` there.

Each coordinate is first scaled by its column's typical size, so that the cube suits the data.
"""

import numpy as np

from rampsvm.core.settings import Settings
from rampsvm.numerics.arrays import median
from rampsvm.presolve.reduced import Reduced
from rampsvm.solvers.search.box.search import BoxSearch
from rampsvm.solvers.search.dive import Dive, Limits, Node


class ConeSearch(BoxSearch):
    """A node's content is a box's, and then its face: ±(1 + the coordinate that is ±1)."""

    def __init__(
        self, reduced: Reduced, settings: Settings, other: BoxSearch | None = None
    ) -> None:
        super().__init__(reduced, settings, other)
        table, d = self.space.table, reduced.X.shape[1]
        # No useful |w_j| exceeds √(2ΣC), which limits the scale of a column that is nearly 0.
        self.scales = np.maximum(1.5 * median(np.abs(table.A).T), (2 * table.price.sum()) ** -0.5)
        self.scales[d:] = 1.0
        self.rows = table.A / self.scales[:, None]
        self.prices, self.norms = table.price.copy(), table.norm / self.scales[:d].min() + 1
        self.all_prices = float(self.prices.sum()) * (1 - reduced.rounding)
        self.stiffness = (np.arange(self.size) < d) / self.scales**2
        table.facts.features, table.facts.face = self.size - 1, 1.0
        self.space.dive.cone = True
        self.face = 0

    def roots(self, objective: float) -> list[Node]:
        """Beyond the largest τ no row meets its margin. Each dive's closed bound counts that."""
        upper = np.append(np.ones(self.size - 1), 1 + np.abs(self.rows).sum(axis=0).max())
        box = np.concatenate([np.append(-upper[:-1], 0.0), upper, np.zeros(self.size)])
        faces = [sign * (j + 1) for j in range(self.size) for sign in (1, -1)]
        return [Node(0.0, np.append(box, face)) for face in faces]

    def dive(self, node: Node, limits: Limits) -> Dive:
        face = int(node.content[-1])
        if face != self.face:
            self._turn_to(face)
        return super().dive(Node(node.bound, node.content[:-1]), limits)

    def _run(self) -> Dive:
        dive, face = super()._run(), self.face
        left = [Node(child.bound, np.append(child.content, face)) for child in dive.left]
        dive = dive._replace(left=left, closed_bound=min(dive.closed_bound, self.all_prices))
        if dive.found is None:
            return dive
        v, tau = dive.found[: self.size - 1], dive.found[self.size - 1]
        point = np.zeros_like(dive.found)
        point[: self.size] = np.insert(v, abs(face) - 1, np.sign(face)) / (tau * self.scales)
        return dive._replace(found=point)

    def _turn_to(self, face: int) -> None:
        """Fill the table so that a row's margin there, ``1 + a·v − τ``, is met at 1 as usual."""
        table, fixed, self.face = self.space.table, abs(face) - 1, face
        others = np.arange(self.size) != fixed
        table.A[:-1], table.A[-1] = self.rows[others], -1.0
        table.offset[:] = 1 + np.sign(face) * self.rows[fixed]
        table.price[:], table.norm[:] = self.prices, self.norms
        table.multiplier[:] = 0.0
        self.space.stiffness[:] = np.append(self.stiffness[others], self.stiffness[fixed])
