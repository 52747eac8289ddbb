"""Writes the proofs that `rampsvm.checker` reads."""
