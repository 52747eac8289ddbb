"""How much the optimum rises if a row must lie on the other side of the kink."""
