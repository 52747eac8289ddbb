"""Pyomo models, and their solution by general solvers. The only importer of either."""
