"""Step 2 of learning: fit the SVM to the rows that are probably right, and calibrate it."""
