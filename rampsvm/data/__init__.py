"""Reading, writing and generating data files."""
