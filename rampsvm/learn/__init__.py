"""Learning from data: estimators, preprocessing, model files and suspect rows."""
