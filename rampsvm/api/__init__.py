"""The public functions: solve, diagnose, and the way to Pyomo."""
