"""Bounds from groups of rows, for problems whose tree cannot be finished."""
