"""The search that branches on rows."""
