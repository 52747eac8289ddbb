"""Step curves that compare solvers, as SVG to put into a page and as PDF."""

import io
from collections import Counter
from collections.abc import Mapping

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter, LogLocator, MaxNLocator, NullFormatter

from rampsvm.numerics.arrays import Floats
from rampsvm.plots.style import COLOURS, styled

_DASHES = ("-", "--", ":", "-.")


@styled()
def step_chart(curves: Mapping[str, tuple[Floats, Floats]], x_name: str, y_name: str) -> Figure:
    """Each curve rises from 0 at its x values, on a logarithmic axis.

    Curves whose names begin with the same word share a colour, while their dashes last.
    """
    every = np.concatenate([[], *(x for x, _ in curves.values())])
    first, last = (every.min(), 1.5 * every.max()) if every.size else (1.0, 10.0)
    figure = Figure(figsize=(5, 3.8))
    panel, seen, colours = figure.subplots(), Counter[str](), dict[tuple[str, int], int]()
    for name, (x, y) in curves.items():
        lap, dashes = divmod(seen[family := name.split()[0]], len(_DASHES))
        seen[family] += 1
        colour = COLOURS[colours.setdefault((family, lap), len(colours)) % len(COLOURS)]
        x_values, y_values = [first, *x, last], [0, *y, y.max(initial=0)]
        panel.step(x_values, y_values, _DASHES[dashes], where="post", label=name, color=colour)
    panel.set(xscale="log", xlabel=x_name, ylabel=y_name)
    panel.xaxis.set(
        major_formatter=FuncFormatter(lambda x, _: f"{x:g}"), minor_formatter=NullFormatter()
    )
    if last < 1000 * first:
        panel.xaxis.set_major_locator(LogLocator(subs=(1, 2, 5)))
    panel.set_ylim(bottom=0)
    panel.yaxis.set_major_locator(MaxNLocator(6, steps=(1, 2, 5), integer=panel.get_ylim()[1] > 2))
    if curves:
        columns = max(1, min(4, 60 // (6 + max(map(len, curves)))))
        figure.legend(loc="outside lower center", ncols=columns, fontsize="small")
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
