"""Figures. They are plain Matplotlib figures, made without pyplot and so without a screen."""
