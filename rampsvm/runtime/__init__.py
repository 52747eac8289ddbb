"""The clock, child processes, and stopping on request."""
