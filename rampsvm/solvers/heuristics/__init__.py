"""Good models for the ramp and step losses, without proof."""
