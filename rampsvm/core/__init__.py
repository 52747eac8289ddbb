"""What is asked and answered. `control` and `verdict` alone decide what is optimal."""
