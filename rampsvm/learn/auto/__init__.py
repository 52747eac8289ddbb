"""Held-out evidence for each label, and the choice of a kernel that follows from it."""
