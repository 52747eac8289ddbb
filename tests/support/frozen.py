"""Searches with a frozen cut-off and no incumbent, in which nothing hides a bound that is wrong."""

import math

from rampsvm.solvers.search.dive import DepthFirst, Limits


def lowest_bound(search, cutoff, nodes=10**9):
    """Of a search that never lowers its cut-off, in dives that begin with only a few nodes."""
    tree = DepthFirst(search, search.roots(cutoff))
    while tree.waiting and tree.nodes < nodes:
        tree.dive(Limits(cutoff, -math.inf, 7 + tree.nodes // 20, math.inf))
    return tree.bound
