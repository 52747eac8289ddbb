"""The search that branches on the model."""
