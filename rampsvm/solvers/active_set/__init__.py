"""The small SVM that the heuristics and the sample search share."""
