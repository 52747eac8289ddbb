"""One file a general solver, named after it. A new file here is a new solver."""
