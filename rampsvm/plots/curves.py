"""Step curves that compare solvers, as SVG to put into a page and as PDF."""

import io
import math
from collections import Counter
from collections.abc import Mapping
from typing import Any

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter, LogLocator, MaxNLocator, NullFormatter

from rampsvm.numerics.arrays import Floats
from rampsvm.plots.style import COLOURS, styled

_DASHES = ("-", "--", ":", "-.")
_MARKERS = "os^Dv<>PX*hpd8"
_MARKER_GAP = 0.25  # of the panel's diagonal
_LEGEND_LINE = 0.19  # inches


@styled()
def step_chart(curves: Mapping[str, tuple[Floats, Floats]], x_name: str, y_name: str) -> Figure:
    """Each curve rises from 0 at its x values, on a logarithmic axis.

    Curves whose names begin with the same word share a colour, while their dashes last. If there
    are many, each has a marker of its own too.
    """
    every = np.concatenate([[], *(x for x, _ in curves.values())])
    first, last = (every.min(), 1.5 * every.max()) if every.size else (1.0, 10.0)
    columns = max(1, min(4, 70 // (8 + max(map(len, curves), default=0))))
    figure = Figure(figsize=(5, 3.6 + _LEGEND_LINE * math.ceil(len(curves) / columns)))
    panel, seen, colours = figure.subplots(), Counter[str](), dict[tuple[str, int], int]()
    for number, (name, (x, y)) in enumerate(curves.items()):
        lap, dashes = divmod(seen[family := name.split()[0]], len(_DASHES))
        seen[family] += 1
        colour = COLOURS[colours.setdefault((family, lap), len(colours)) % len(COLOURS)]
        look: dict[str, Any] = {"color": colour, "linestyle": _DASHES[dashes], "linewidth": 1.2}
        if len(curves) > len(_DASHES):  # staggered, so that curves that coincide can both be seen
            marks = {"marker": _MARKERS[number % len(_MARKERS)], "markersize": 4}
            look |= marks | {"markevery": (_MARKER_GAP * number / len(curves), _MARKER_GAP)}
        # The steps are spelt out in many points, since a marker can only stand on one.
        x_values = np.union1d(np.geomspace(first, last, 60), x)
        y_values = np.append(0, y)[np.searchsorted(x, x_values, side="right")]
        panel.step([first, *x_values], [0, *y_values], where="post", label=name, **look)
    panel.set(xscale="log", xlabel=x_name, ylabel=y_name)
    panel.xaxis.set(
        major_formatter=FuncFormatter(lambda x, _: f"{x:g}"), minor_formatter=NullFormatter()
    )
    if last < 1000 * first:
        panel.xaxis.set_major_locator(LogLocator(subs=(1, 2, 5)))
    panel.set_ylim(bottom=0)
    panel.yaxis.set_major_locator(MaxNLocator(6, steps=(1, 2, 5), integer=panel.get_ylim()[1] > 2))
    if curves:
        figure.legend(loc="outside lower center", ncols=columns, fontsize="small", handlelength=3)
    return figure


@styled()
def as_svg(figure: Figure) -> str:
    text = io.StringIO()
    figure.savefig(
        text, format="svg", metadata=dict.fromkeys(("Creator", "Date", "Format", "Type"))
    )
    return "<svg" + text.getvalue().partition("<svg")[2]


@styled()
def as_pdf(figure: Figure) -> bytes:
    content = io.BytesIO()
    figure.savefig(content, format="pdf", metadata={"CreationDate": None})
    return content.getvalue()
