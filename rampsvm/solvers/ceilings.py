"""Ceilings to assume for a problem of which no model is known yet.

Big-Ms and presolve hold only for the models below some ceiling, which is usually the incumbent's
objective. Without an incumbent a ceiling is assumed, and widened until a model lies below it.
"""

from collections.abc import Iterator


def widening_ceilings(first: float, factor: float = 30, count: int = 5) -> Iterator[float]:
    """By default they stop where a big-M would be too large to be trusted."""
    for widenings in range(count):
        yield first * factor**widenings


def no_solution_below(bound: float) -> str:
    """The message for a big-M model that has no solution below any of the ceilings."""
    return (
        f"no solution has an objective below {bound:g}. Only the indicator formulation can prove "
        "that there is none"
    )
