"""Searches with a frozen cut-off and no incumbent, in which nothing hides a bound that is wrong."""

import math

from rampsvm.solvers.search.dive import Limits


def lowest_bound(search, cutoff, nodes=10**9):
    """Of a search that never lowers its cut-off, and starts a new dive every few nodes."""
    waiting, floor = search.roots(cutoff), math.inf
    while waiting and nodes > 0:
        dive = search.dive(waiting.pop(), Limits(cutoff, -math.inf, 7, math.inf))
        waiting, floor, nodes = waiting + dive.left, min(floor, dive.floor), nodes - dive.nodes
    return min([floor, *(node.bound for node in waiting)])
