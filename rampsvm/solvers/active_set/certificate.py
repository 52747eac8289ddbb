"""Turns the active-set solver's multipliers into a proved bound.

For α ≥ 0 a constraint costs at least ``gain − α·g``, where α gains its target up to its slope,
and its wall beyond. With ``G = Σ α·sign·x`` and ``s = Σ α·sign·unit``, they all cost at least
``Σ gain + ½‖w‖² − G·w − s·b``. Some optimum has ``|b| ≤ B + radius·‖w‖``, and all bounds are for
such models only. For them that is at least ``Σ gain − B|s| − ½(‖G‖ + radius·|s|)²``.

Rounding is added to ``|s|`` and ``‖G‖``, and taken from the gains. A kernel's remainder δ adds
``δ‖α‖²`` to ``‖G‖²``, and δ to the radius's square.
"""

import math

from rampsvm.numerics.jit import compiled
from rampsvm.numerics.vectors import block_add, block_dot, fill
from rampsvm.solvers import effort
from rampsvm.solvers.active_set.constraints import PaddedRows
from rampsvm.solvers.active_set.solver import ActiveSet, optimise, optimise_afresh
from rampsvm.solvers.effort import work_of

_OVERSHOOT = 1 + 1e-9  # lets a recomputed value reach the limit that the running one did


@compiled
def certified_value(qp: ActiveSet, rows: PaddedRows) -> float:
    """A lower bound on the cost of the constraints, recomputed from the multipliers alone."""
    constraints, facts, G = qp.constraints, rows.facts, qp.combination
    fill(G, 0.0, len(G))
    gain = gain_size = s = total = squares = reach = 0.0
    for p in range(qp.state.height):
        alpha = constraints.alpha[p]
        if alpha > 0:
            row, soft = constraints.row[p], min(alpha, constraints.slope[p])
            hard = (alpha - soft) * constraints.wall[p] if alpha > soft else 0.0
            gain += soft * constraints.target[p] + hard
            gain_size += abs(soft * constraints.target[p]) + abs(hard)
            s += alpha * constraints.sign[p] * constraints.unit[p]
            total += alpha * constraints.unit[p]
            squares += alpha * alpha
            reach += alpha * rows.norms[row]
            block_add(G, alpha * constraints.sign[p], rows.X[row])
        elif alpha != 0:
            return 0.0  # not a number
    s = abs(s) + facts.rounding * total if facts.free_bias else 0.0
    norm = math.sqrt(block_dot(G, G) + facts.remainder * squares) + facts.rounding * reach
    norm += math.sqrt(facts.radius**2 + facts.remainder) * s
    quadratic = norm * norm / 2 * (1 + facts.rounding)
    qp.state.work += work_of(effort.CERTIFICATE, qp.state.height, len(G) * qp.basis.state.count)
    value = gain - facts.rounding * gain_size - facts.least_b * s - quadratic
    return value if value > 0 else 0.0


@compiled
def solve_up_to(qp: ActiveSet, rows: PaddedRows, limit: float) -> float:
    """A proved bound on the constraints' cost, which need not be tight above the limit."""
    optimise(qp, rows, limit * _OVERSHOOT)
    value = certified_value(qp, rows)
    if value < min(limit, qp.state.value * (1 - 1e-6)) or value < limit <= qp.state.value:
        optimise_afresh(qp, rows, 2 * limit)
        value = max(value, certified_value(qp, rows))
    return value
