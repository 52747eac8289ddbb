"""Which of the searches may suit a problem."""

from rampsvm.core.errors import InputError
from rampsvm.core.settings import Settings
from rampsvm.presolve.reduced import Reduced
from rampsvm.solvers.search.box.cone import ConeSearch
from rampsvm.solvers.search.box.search import BoxSearch
from rampsvm.solvers.search.sample.search import SampleSearch

SearchKind = type[BoxSearch] | type[SampleSearch]

FEW_FEATURES = 3  # with so few, the box search wins
_FEW_ROWS = 40  # unless the rows are as few as this
_BOX_FEATURES = 12  # its trees grow exponentially with them


def searches_for(reduced: Reduced, settings: Settings) -> list[SearchKind]:
    """The likelier one comes first."""
    d, is_linear = reduced.X.shape[1], reduced.problem.kernel.linear
    suits_cones = reduced.loss.jumps and reduced.is_plain and not reduced.trusted.any()
    box = ConeSearch if suits_cones and settings.uses("cones") else BoxSearch
    if settings.search == "box":
        if not is_linear:
            raise InputError("the box search takes no kernels; use search auto or sample")
        return [box]
    if settings.search == "sample" or not is_linear or d > _BOX_FEATURES:
        return [SampleSearch]
    if d > FEW_FEATURES:
        return [SampleSearch, box]
    return [box, SampleSearch] if reduced.samples <= _FEW_ROWS else [box]
