"""Pictures of one fit."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.figure import Figure

from rampsvm.api.dispatch import solve
from rampsvm.core.errors import InputError
from rampsvm.core.inputs import check_length
from rampsvm.core.limits import densify
from rampsvm.core.model import Model
from rampsvm.core.problem import Problem
from rampsvm.core.result import Result, model_of
from rampsvm.numerics.arrays import Floats
from rampsvm.plots.classifiers import cross_out, histogram, scatter_classes
from rampsvm.plots.plane import Plane, grid_around, rows_to_show
from rampsvm.plots.style import COLOURS, styled


def _check(problem: Problem, result: Result) -> Model:
    if problem.classes is None:
        raise InputError("this picture is of a classifier, not of a regression")
    return model_of(result, problem)


@styled()
def plot_fit(
    problem: Problem, result: Result, names: Sequence[str] | None = None, regrets: Any = None
) -> Figure:
    """The boundary, margins, support vectors and outliers, beside the hinge SVM's if capped.

    More than two features are projected. For a linear model the plane holds both models' w, so
    each point is on its true side of both boundaries. For a kernel it holds the two principal
    axes, and the boundary is its slice through the mean. `names` are those of the features.
    With `regrets`, the table from `sensitivity`, the outliers of every optimum are boxed.
    """
    _check(problem, result)
    if problem.kernel.name == "precomputed":
        raise InputError("a precomputed kernel has no features to draw; plot the margins instead")
    X, results = densify(problem.X), [result]
    if problem.loss.capped:
        options = {**problem.plain().options(), "loss": "hinge", "kernel": problem.kernel.kind}
        results.append(solve(Problem(X, problem.y, sample_weight=problem.weights, **options)))
    plane = Plane.through(X, [each.w for each in results if each.w is not None], names)
    figure = Figure(figsize=(5.2 * len(results), 5))
    panels = figure.subplots(1, len(results), sharex=True, sharey=True, squeeze=False)[0]
    for panel, each in zip(panels, results, strict=True):
        _draw(panel, problem, X, each, plane)
    if regrets is not None:
        is_proved = np.asarray(regrets["outlier"] & (regrets["regret_lower"] > 0))
        check_length("regrets", is_proved, problem.n)
        box = {"s": 75, "marker": "s", "facecolors": "none", "edgecolors": COLOURS[4]}
        panels[0].scatter(*plane.project(X[is_proved]).T, label="proved outlier", **box)
    panels[0].set_ylabel(plane.names[1])
    figure.legend(*panels[0].get_legend_handles_labels(), loc="outside lower center", ncols=5)
    return figure


def _draw(panel: Any, problem: Problem, X: Floats, result: Result, plane: Plane) -> None:
    assert problem.classes is not None
    u, v = grid_around(points := plane.project(X))
    grid = np.column_stack([u.ravel(), v.ravel()])
    if result.w is None:
        places = plane.origin + grid @ plane.axes
        scores = problem.kernel.expand(places, X[result.support], result.dual_coef)
    else:
        scores = grid @ (plane.axes @ result.w) + plane.origin @ result.w
    scores = (scores + model_of(result).b).reshape(u.shape)
    panel.contourf(u, v, scores, [-1e300, 0, 1e300], colors=COLOURS[:2], alpha=0.08)
    if np.ptp(scores) > 1e-6:
        styles = {"linestyles": ["--", "-", "--"], "linewidths": [0.8, 1.8, 0.8]}
        panel.contour(u, v, scores, [-1, 0, 1], colors="black", **styles)
    shown = rows_to_show(problem.n)
    scatter_classes(panel, points[shown], 1 * (problem.y[shown] > 0), problem.classes)
    ring = {"s": 55, "facecolors": "none", "edgecolors": "0.4", "linewidths": 0.6}
    panel.scatter(*points[np.intersect1d(result.support, shown)].T, label="support vector", **ring)
    if problem.loss.capped:
        cross_out(panel, points[np.intersect1d(result.outliers, shown)], "outlier")
    given_up = f", {len(result.outliers)} rows given up" if len(result.outliers) else ""
    if np.ptp(scores) <= 1e-6:
        given_up += ", constant"
    panel.set(title=f"{result.loss} loss ({result.status}{given_up})", xlabel=plane.names[0])


@styled()
def plot_margins(problem: Problem, result: Result) -> Figure:
    """The histogram of the margins, by class."""
    margins = problem.y * problem.scores(_check(problem, result))
    assert problem.classes is not None
    kink = problem.capped_loss.kink if problem.loss.capped else None
    title = f"Margins under the {result.loss} loss"
    return histogram(margins, 1 * (problem.y > 0), problem.classes, title, kink)


@styled()
def plot_progress(result: Result) -> Figure:
    """The incumbent and the bound over time."""
    if not result.trace:
        raise InputError("the result has no trace")
    seconds, objectives, bounds = np.array(result.trace, dtype=float).T
    figure = Figure(figsize=(7, 4))
    panel = figure.subplots()
    panel.step(seconds, objectives, where="post", color=COLOURS[0], label="incumbent")
    panel.step(seconds, bounds, where="post", color=COLOURS[1], label="lower bound")
    panel.fill_between(seconds, bounds, objectives, step="post", color="0.93")
    panel.set(xlabel="seconds", ylabel="objective", title=f"{result.solver}: {result.status}")
    panel.set_ylim(bottom=0)
    panel.legend()
    return figure
