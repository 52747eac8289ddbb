"""Restates a problem for the solvers, and maps their models back."""
