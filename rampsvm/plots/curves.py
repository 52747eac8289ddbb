"""Step curves that compare solvers, as SVG to put into a page."""

import io
from collections.abc import Mapping
from typing import Any

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter, LogLocator, NullFormatter

from rampsvm.numerics.arrays import Floats
from rampsvm.plots.style import COLOURS, styled


@styled()
def step_chart(curves: Mapping[str, tuple[Floats, Floats]], x_name: str, y_name: str) -> str:
    """Each curve rises from 0 at its x values, on a logarithmic axis."""
    every = np.concatenate([x for x, _ in curves.values()])
    first, last = (every.min(), 1.5 * every.max()) if every.size else (1.0, 10.0)
    figure = Figure(figsize=(6, 4))
    panel = figure.subplots()
    for k, (name, (x, y)) in enumerate(curves.items()):
        style: dict[str, Any] = {
            "color": COLOURS[k % len(COLOURS)],
            "linestyle": ("-", "--", ":")[k % 3],
        }
        panel.step([first, *x, last], [0, *y, y.max(initial=0)], where="post", label=name, **style)
    panel.set(xscale="log", xlabel=x_name, ylabel=y_name)
    panel.xaxis.set(
        major_formatter=FuncFormatter(lambda x, _: f"{x:g}"), minor_formatter=NullFormatter()
    )
    if last < 1000 * first:
        panel.xaxis.set_major_locator(LogLocator(subs=(1, 2, 5)))
    panel.set_ylim(bottom=0)
    figure.legend(loc="outside lower center", ncols=2, fontsize="small")
    text = io.StringIO()
    figure.savefig(
        text, format="svg", metadata=dict.fromkeys(("Creator", "Date", "Format", "Type"))
    )
    return "<svg" + text.getvalue().partition("<svg")[2]
