"""One file for each solver of our own, named after it. A new file here is a new solver."""
