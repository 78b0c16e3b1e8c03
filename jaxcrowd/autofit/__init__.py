"""The search and the ensemble behind `fit`."""
