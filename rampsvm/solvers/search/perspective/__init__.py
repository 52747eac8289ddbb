"""The perspective bound, and a tree on it: for kernels and for many features."""
