"""Solvers for the convex SVMs."""
