"""Draws the pictures of the docs. Run it from the root of the clone."""

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from rampsvm import audit, plot_fit, read_problem, solve
from rampsvm.plots.curves import step_chart
from rampsvm.plots.style import COLOURS, styled


def ramp_and_hinge() -> Figure:
    problem = read_problem("instances/cluster-n60-d2.txt")
    return plot_fit(problem, solve(problem))


def closing_the_gap() -> Figure:
    problem = read_problem("instances/flipped-n120-d4.csv", kernel="rbf", gamma=1)
    figure = Figure(figsize=(6, 3.2))
    panel = figure.subplots()
    runs = {"lower bound": [], "without the perspective bound": ["perspective"]}
    for colour, (name, disable) in zip(COLOURS[1:], runs.items(), strict=False):
        seconds, objective, bound = np.array(solve(problem, time_limit=5, disable=disable).trace).T
        if not disable:
            panel.step(seconds, objective, where="post", color=COLOURS[0], label="best model")
        panel.step(seconds, bound, where="post", color=colour, label=name)
    panel.set(xscale="log", xlim=(0.01, 5), ylim=(0, 1.1 * objective[-1]))
    panel.set(xlabel="seconds", ylabel="objective")
    panel.xaxis.set_major_formatter("{x:g}")
    panel.legend(loc="lower right")
    return figure


def suspects() -> Figure:
    pumps = pd.read_csv("docs/pumps/dirty.csv").dropna(subset="state")
    listed = pumps.loc[audit(pumps.drop(columns=["pump_id", "state"]), pumps["state"]).index]
    figure = Figure(figsize=(6.5, 3.8))
    panel, axes = figure.subplots(), ("vibration", "flow")
    for colour, (state, rows) in zip(COLOURS, pumps.groupby("state"), strict=False):
        panel.scatter(*axes, data=rows, s=14, color=colour, label=state)
    panel.scatter(*axes, data=listed, s=70, facecolor="none", edgecolor="black", label="suspect")
    panel.set(xlabel=axes[0], ylabel=axes[1])
    figure.legend(loc="outside right upper")
    return figure


def proved_over_time() -> Figure:
    problems = [
        read_problem(f"instances/{kind}-n{n}-d2.txt")
        for kind in ("cluster", "diffuse")
        for n in (40, 60, 100)
    ]
    curves = {}
    for name, settings in {"native": {}, "scip": {}, "scip cold": {"cold": True}}.items():
        results = [solve(each, name.split()[0], time_limit=3, **settings) for each in problems]
        seconds = np.sort([each.seconds for each in results if each.status == "optimal"])
        curves[name] = seconds, np.arange(1.0, len(seconds) + 1)
    return step_chart(curves, "seconds", "problems proved")


if __name__ == "__main__":
    for draw in (ramp_and_hinge, closing_the_gap, suspects, proved_over_time):
        with styled():
            draw().savefig(f"docs/{draw.__name__.replace('_', '-')}.png", dpi=100)
