"""Everything that finds a model or a bound."""
