"""Step 1 of learning: how likely each label is to be right, by models that did not see it."""
