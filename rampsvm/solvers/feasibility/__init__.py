"""Whether a variant has any model at all: one is found, or it is proved that there is none."""
