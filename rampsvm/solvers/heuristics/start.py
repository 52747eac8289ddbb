"""The heuristic that every exact solver starts from."""

from collections.abc import Mapping
from itertools import chain
from typing import Any

import numpy as np

from rampsvm.core.control import Control
from rampsvm.core.problem import Problem
from rampsvm.core.terms import Terms
from rampsvm.presolve.reduced import Reduced
from rampsvm.presolve.restate import is_reducible, presolve
from rampsvm.solvers.convex.engines import choose_engine
from rampsvm.solvers.convex.fit import Fit
from rampsvm.solvers.convex.native import warm_start
from rampsvm.solvers.effort import PIVOT, PRICING
from rampsvm.solvers.heuristics.cccp import best_scale, descend
from rampsvm.solvers.heuristics.features import FeatureChoice, must_choose
from rampsvm.solvers.heuristics.first import find_first_model
from rampsvm.solvers.heuristics.local import MOST_RANK, useful_moves
from rampsvm.solvers.heuristics.primal import PrimalHeuristic

QUICK = 0.0
"""The work of the local search before a tree, which asks for more if it turns out long."""
THOROUGH = 3e8
"""The same without a tree, or before a general solver, which will not improve the model."""

_SWAPS = 20  # of features, each of which is a fit
_USUAL_SHARE, _MOST_REDUCTION = 0.01, 0.01  # the first is of ‖w‖₁ in the objective
_PIVOTS_A_ROW = 4  # for each support vector
_ROUNDS = 9  # each is a convex fit of large data, and the first few gain most
_PROGRESS = 1e-3  # a round that gains less is not worth another fit


def find_start(control: Control, work: float) -> PrimalHeuristic | None:
    """Improve the incumbent, for a solver that has no tree of ours. Returns the means to go on."""
    problem = control.problem
    if control.should_stop():
        return None
    if must_choose(problem):
        choose_features(control).swap(_SWAPS if work else 0)
        return None
    find_first(control)
    needs_presolve = is_narrow(problem) or (is_reducible(problem) and problem.variants)
    if not needs_presolve or control.incumbent.objective == np.inf or control.should_stop():
        return None
    with control.statistics.phase("presolve"):
        reduced = restate(control)
    return start_on(reduced, control, work)


def is_narrow(problem: Problem) -> bool:
    """Whether the local search suits it, each of whose steps costs the square of the rank."""
    return _most_rank(problem) <= MOST_RANK and is_reducible(problem)


def find_first(control: Control) -> None:
    """The models that presolve needs for its ceiling, and on wide data those of CCCP."""
    problem, had_model = control.problem, control.incumbent.objective < np.inf
    with control.statistics.phase("heuristic"):
        if not had_model and is_reducible(problem):
            find_first_model(control)
        if control.incumbent.model is None:
            return
        if not is_narrow(problem):
            _descend_from_hinge(control)
        elif problem.norm == "l1" or not had_model:
            _lower_the_ceiling(control)


def start_on(reduced: Reduced, control: Control, work: float) -> PrimalHeuristic:
    """An objective without a model is a ceiling, which few models are below. It gets no start."""
    with control.statistics.phase("heuristic"):
        heuristic = PrimalHeuristic(reduced, control)
        if control.incumbent.model is None:
            return heuristic
        if is_narrow(control.problem):
            heuristic.start()
            if work:
                heuristic.start_again()
                heuristic.improve(work, useful_moves(reduced))
        elif control.problem.variants:
            heuristic.descend_from_hinge()
    return heuristic


def _most_rank(problem: Problem) -> int:
    return min(problem.n, problem.d) if problem.kernel.linear else problem.n


def cost_of_a_node(control: Control) -> float:
    """Roughly, the work of one convex solve in a search, which cannot be cut short."""
    problem, model = control.problem, control.incumbent.model
    if model is None or is_narrow(problem):
        return 0.0
    rank = _most_rank(problem)
    pivots = _PIVOTS_A_ROW * (rank if model.coef is None else np.count_nonzero(model.coef))
    return pivots * (PRICING.per_cell * problem.n + PIVOT.per_cell * min(pivots, rank)) * rank


def choose_features(control: Control) -> FeatureChoice:
    choice = FeatureChoice(control, lambda side: find_start(side, QUICK))
    with control.statistics.phase("heuristic"):
        choice.eliminate()
    return choice


def restate(
    control: Control,
    earlier: Mapping[str, Any] | None = None,
    least_reduction: bool = False,
    ceiling: float = np.inf,
) -> Reduced:
    """For the models that are no worse than the incumbent, nor above the ceiling.

    `earlier` is a checkpoint's search, whose open nodes need the same coordinates again.

    The l1 norm's reduction costs the bound ``reduction × ‖w‖₁``, and a small one costs digits. The
    least is small enough for any w, and the usual one for a w ten times the incumbent's.
    """
    problem = control.problem
    if not problem.variants:
        return presolve(problem)
    if earlier and "ceiling" in earlier:
        return presolve(problem, earlier["ceiling"], earlier["rebate"])
    model = control.incumbent.model
    ceiling = max(min(control.incumbent.objective, ceiling), 1e-100)
    l1_reduction = control.settings.gap / 20
    if not least_reduction and problem.norm == "l1":
        share = np.abs(np.append(model.w, 0)).sum() / ceiling if model else _USUAL_SHARE  # type: ignore[arg-type]
        l1_reduction /= min(max(10 * share, l1_reduction / _MOST_REDUCTION), 1.0)
    return presolve(problem, ceiling, l1_reduction)


def _lower_the_ceiling(control: Control) -> None:
    """By the l2 problem's models, which are good under the l1 norm too, and valued under it."""
    assert control.incumbent.model is not None
    under_l2 = control.problem.with_l2_norm()
    ceiling = max(under_l2.objective(control.incumbent.model), 1e-100)
    PrimalHeuristic(presolve(under_l2, ceiling), control).start()


def _descend_from_hinge(control: Control) -> None:
    """CCCP over the warm-started convex solver that suits the data, at any size."""
    problem, engine = control.problem, choose_engine(control)
    y, hinge = problem.y, problem.terms()

    def refit(terms: Terms, start: Fit | None) -> Fit:
        return engine.fit(terms, control.target_gap, start)

    first = warm_start(control, hinge) or refit(hinge, None)
    best, least = None, np.inf
    for fit in chain(
        [first], descend(refit, problem, problem.capped_loss, first, _ROUNDS, _PROGRESS)
    ):
        model, scale = engine.model(hinge, fit), 1.0
        if problem.loss.jumps:
            penalty = problem.squared_norm(model, fit.scores) / 2
            scale = best_scale(y * fit.scores, problem.costs, penalty)
        value = problem.objective(model.scaled(scale), fit.scores * scale)
        if value < least:
            best, least = model.scaled(scale), value
        if control.should_stop():
            break
    if best is not None:  # only now valued on the data, which takes as long as a warm fit
        control.offer(problem.meet_margins(best) if problem.loss.jumps else best)
