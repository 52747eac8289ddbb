"""Arrays, compilation and vector instructions."""
