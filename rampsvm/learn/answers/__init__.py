"""The list of suspects as a file: what goes out to be checked, and what comes back."""
