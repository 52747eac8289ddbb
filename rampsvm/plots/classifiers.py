"""Pictures of any classifier, of any number of classes."""

from collections.abc import Callable, Iterable, Sequence
from typing import Any

import numpy as np
from matplotlib.colors import ListedColormap
from matplotlib.figure import Figure

from rampsvm.core.limits import densify
from rampsvm.numerics.arrays import Floats, Ints, Matrix
from rampsvm.plots.plane import Plane, grid_around, rows_to_show
from rampsvm.plots.style import COLOURS, styled

_MARKERS = "os^Dv"  # for the classes after the colours have run out


def scatter_classes(panel: Any, points: Floats, codes: Ints, classes: Sequence[Any]) -> None:
    for code, name in enumerate(classes):
        turn, place = divmod(code, len(COLOURS))
        look = {"color": COLOURS[place], "marker": _MARKERS[turn % len(_MARKERS)], "linewidths": 0}
        panel.scatter(*points[codes == code].T, s=18, label=f"class {name}", **look)


def cross_out(panel: Any, points: Floats, label: str) -> None:
    panel.scatter(*points.T, label=label, marker="x", s=30, color="black", linewidths=0.8)


@styled()
def regions(
    X: Matrix,
    codes: Ints,
    classes: Sequence[Any],
    predict: Callable[[Floats], Ints],
    normals: Iterable[Floats],
    names: Sequence[str],
    title: str,
) -> Figure:
    """Where each class is predicted in a plane, and the rows whose labels the model disputes."""
    shown = rows_to_show(len(codes))
    X, codes = densify(X[shown]), codes[shown]
    plane = Plane.through(X, normals, names)
    u, v = grid_around(points := plane.project(X))
    lines = (plane.origin + np.column_stack(line) @ plane.axes for line in zip(u, v, strict=True))
    found = np.array([predict(line) for line in lines]) % len(COLOURS)
    figure = Figure(figsize=(7, 5))
    panel = figure.subplots()
    palette: dict[str, Any] = {
        "cmap": ListedColormap(COLOURS),
        "vmin": -0.5,
        "vmax": len(COLOURS) - 0.5,
    }
    panel.pcolormesh(u, v, found, alpha=0.12, rasterized=True, **palette)
    scatter_classes(panel, points, codes, classes)
    cross_out(panel, points[predict(X) != codes], "predicted otherwise")
    panel.set(title=title, xlabel=plane.names[0], ylabel=plane.names[1])
    figure.legend(loc="outside right upper", ncols=1 + len(classes) // 20)
    return figure


@styled()
def histogram(
    margins: Floats, codes: Ints, classes: Sequence[Any], title: str, kink: float | None = None
) -> Figure:
    """Of the margins, by class. Rows below the `kink` are given up."""
    figure = Figure(figsize=(7, 4))
    panel = figure.subplots()
    edges = np.linspace(min(margins.min(), -1.5), max(margins.max(), 1.5), 60)
    by_class = [margins[codes == code] for code in range(len(classes))]
    colours = [COLOURS[code % len(COLOURS)] for code in range(len(classes))]
    labels = [f"class {name}" for name in classes]
    panel.hist(by_class, edges.tolist(), stacked=True, color=colours, label=labels)
    panel.axvline(0, color="black", linewidth=1.5, label="boundary")
    panel.axvline(1, color="black", linewidth=0.8, linestyle="--", label="margin met")
    if kink is not None:
        panel.axvspan(edges[0], kink, color="0.9", zorder=0, label="given up")
    panel.set(xlabel="margin", ylabel="rows", title=title)
    panel.legend(ncols=1 + len(classes) // 12)
    return figure
