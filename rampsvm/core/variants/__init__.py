"""One file for each variant, named after it. A new file here is a new variant."""
