"""Our own branch-and-bound for the ramp and step losses."""
