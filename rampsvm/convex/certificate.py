"""Turns the active-set solver's multipliers into a proved bound.

For α ≥ 0 a demand costs at least ``gain − α·g``, where α gains the demand's level up to its slope,
and its wall beyond. Summing, with ``G = Σ α·sign·x`` and ``s = Σ α·sign``, the cost is at least
``Σ gain + ½‖w‖² − G·w − s·b``. Some optimum has ``|b| ≤ 1 + radius·‖w‖``, and all bounds are for
such models only. For them that is at least ``Σ gain − |s| − ½(‖G‖ + radius·|s|)²``.

Rounding is added to ``|s|`` and ``‖G‖``, and taken from the gains. A kernel's remainder δ adds
``δ‖α‖²`` to ``‖G‖²``, and δ to the radius's square.
"""

import math

from rampsvm.convex.active_set import ActiveSet, optimise, optimise_afresh
from rampsvm.convex.demands import Rows
from rampsvm.jit import compiled
from rampsvm.vectors import block_add, block_dot, fill

_OVERSHOOT = 1 + 1e-9  # lets a recomputed value reach the limit that the running one did


@compiled
def certified_value(qp: ActiveSet, rows: Rows) -> float:
    """A lower bound on the cost of the demands, recomputed from the multipliers alone."""
    demands, facts, G = qp.demands, rows.facts, qp.hull.remainder
    fill(G, 0.0, len(G))
    gain = gain_size = s = total = squares = reach = 0.0
    for p in range(qp.state.height):
        alpha = demands.alpha[p]
        if alpha > 0:
            row, soft = demands.row[p], min(alpha, demands.slope[p])
            hard = (alpha - soft) * demands.wall[p] if alpha > soft else 0.0
            gain += soft * demands.level[p] + hard
            gain_size += abs(soft * demands.level[p]) + abs(hard)
            s += alpha * demands.sign[p]
            total += alpha
            squares += alpha * alpha
            reach += alpha * rows.norms[row]
            block_add(G, alpha * demands.sign[p], rows.X[row])
        elif alpha != 0:
            return 0.0  # not a number
    s = abs(s) + facts.rounding * total if facts.free_bias else 0.0
    norm = math.sqrt(block_dot(G, G) + facts.remainder * squares) + facts.rounding * reach
    norm += math.sqrt(facts.radius**2 + facts.remainder) * s
    quadratic = norm * norm / 2 * (1 + facts.rounding)
    qp.state.work += 40 + 4 * qp.state.height + 0.2 * len(G) * qp.hull.state.count
    value = gain - facts.rounding * gain_size - s - quadratic
    return value if value > 0 else 0.0


@compiled
def solve_up_to(qp: ActiveSet, rows: Rows, limit: float) -> float:
    """A proved bound on the demands' cost, which need not be tight above the limit."""
    optimise(qp, rows, limit * _OVERSHOOT)
    value = certified_value(qp, rows)
    if value < min(limit, qp.state.value * (1 - 1e-6)) or value < limit <= qp.state.value:
        optimise_afresh(qp, rows, 2 * limit)
        value = max(value, certified_value(qp, rows))
    return value
