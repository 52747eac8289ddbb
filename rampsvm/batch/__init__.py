"""Many solves: jobs, their runners, result folders and reports."""
