"""SciPy's MILP solver, which takes the problems under the l1 norm."""

from collections.abc import Mapping
from typing import Any

import scipy
from scipy.optimize import milp
from scipy.sparse import csr_array

from rampsvm.core.errors import InputError
from rampsvm.runtime.child import PARENT
from rampsvm.solvers.mip.backend import Ability, Backend, Outcome, Program, Request


class Milp(Backend):
    name, title, package, abilities = "milp", "SciPy", "scipy", frozenset({Ability.INTEGERS})

    def version(self) -> str:
        return scipy.__version__

    def check_options(self, options: Mapping[str, Any]) -> None:
        raise InputError("SciPy's solver takes no options")

    def run(self, program: Program, request: Request) -> Outcome:
        A = csr_array(*program.compressed).toarray()
        found = milp(
            program.cost,
            integrality=program.integer,
            bounds=(program.lower, program.upper),
            constraints=(A, program.row_lower, program.row_upper),
            options={"mip_rel_gap": request.gap, "time_limit": request.seconds},
        )
        if found.x is not None:
            PARENT.send("solution", found.x)
        if not found.success:
            return Outcome(found.message, limit="time" if found.status == 1 else None)
        return Outcome(found.message, (found.mip_dual_bound or found.fun) + program.offset)
