"""One file a loss, named after it. A new file here is a new loss."""
